"""Draws a tensor as the picture that it holds, or as a mask of classes over that picture."""

import colorsys

import numpy as np
from PIL import Image

from tfnb.core.dtypes import Array
from tfnb.views.pictures.canvas import LETTER, LINE, Canvas
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.roles import Role
from tfnb.views.pictures.scale import NAN_COLOUR, OFF_COLOUR, Scale, hex_colour, percent

_MAX_SIDE = 400
_MAX_NAMED = 12
_PIXEL_RANGES = ((0, 1), (-1, 1), (0, 255))
_BACKGROUND = (28, 32, 44)


def pixels_of(part: Part) -> tuple[Array, Scale]:
    """Returns a picture's colours, and its scale from black to white."""
    bands = part.take_channel(part.of_rank(3))
    if bands.shape[-1] not in (1, 3):
        bands = bands[..., : 3 if bands.shape[-1] > 3 else 1]
        part.remarks.append(f"only the first {bands.shape[-1]} of {part.channels:,} channels")
    elif bands.shape[-1] == 3 and part.subject.name and part.subject.role is not Role.INPUT:
        part.remarks.append("its three channels are red, green and blue here")
    scale = _pixel_scale(bands)
    shares = np.broadcast_to(scale.shares(bands), (*bands.shape[:2], 3))
    colours = np.where(np.isinf(bands).any(-1, keepdims=True), OFF_COLOUR, (shares * 255).round())
    colours = np.where(np.isnan(bands).any(-1, keepdims=True), NAN_COLOUR, colours)
    return colours.astype(np.uint8), scale


def _pixel_scale(bands: Array) -> Scale:
    """Returns a usual range of pixels that some values fill a good part of, or else their own."""
    finite = bands[np.isfinite(bands)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    for black, white in _PIXEL_RANGES[-1 if bands.dtype == np.uint8 else 0 :]:
        if black <= low and high <= white and (high - black > (white - black) / 4 or low == high):
            return Scale(black, white)
    return Scale(low, high)


def resized(pixels: Array, width: float, height: float, is_smooth: bool = True) -> Array:
    """Returns colours at another size."""
    how = Image.Resampling.LANCZOS if is_smooth else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(pixels).resize((round(width) or 1, round(height) or 1), how))


def _size(pixels: Array, room: float) -> tuple[float, float]:
    """Returns the width and height at which to show some pixels."""
    rows, columns = pixels.shape[:2]
    zoom = min(min(room, _MAX_SIDE * 1.6) / columns, _MAX_SIDE / rows, 24)
    return columns * zoom, rows * zoom


def image(canvas: Canvas, part: Part) -> None:
    """Draws a picture in grey or in colour."""
    pixels, scale = pixels_of(part)
    width, height = _size(pixels, canvas.width - 2)
    canvas.image(
        1, 1, width, height, resized(pixels, width, height) if len(pixels) > height else pixels
    )
    canvas.top += height + 1
    canvas.colour_bar(scale, part.subject.channels_last)


def class_colours(indices: Array) -> Array:
    """Returns a colour for each class. Neighbours differ most, and class 0 is dark."""
    present, places = np.unique(indices, return_inverse=True)
    hues = (colorsys.hsv_to_rgb(index * 0.382 % 1, 0.72, 250) for index in present.tolist())
    table = np.where(present[:, None] == 0, _BACKGROUND, list(hues)).astype(np.uint8)
    colours: Array = table[places.reshape(indices.shape)]
    return colours


def classes_of(part: Part) -> tuple[Array, int | None]:
    """Returns each pixel's class, as stored or as its highest channel, and any count of classes."""
    array = part.subject.channels_last
    is_whole = array.dtype.kind in "iub"
    if is_whole and array.ndim < 4 and array.shape[-1:] != (1,):
        return part.of_rank(2).astype(np.int64), part.subject.classes
    scores = part.of_rank(3) if array.ndim > 3 else part.of_rank(2)[..., None]
    if scores.shape[-1] > 1:
        part.remarks.append("each pixel's class is its highest channel")
        part.channels = scores.shape[-1] if part.channel is None else 1
        return np.asarray(scores.argmax(-1)), scores.shape[-1]
    if is_whole:
        return scores[..., 0].astype(np.int64), part.subject.classes
    part.remarks.append("class 1 is what is over 0.5")
    return (scores[..., 0] > 0.5).astype(np.int64), 2


def mask(canvas: Canvas, part: Part) -> None:
    """Draws each pixel's class in a colour, alone and over the picture that was fed."""
    (indices, count), backdrop = classes_of(part), part.subject.backdrop
    colours, photo = class_colours(indices), None
    if backdrop is not None:
        batch = len(backdrop.array) if backdrop.array.ndim > 3 else 1
        photo, _ = pixels_of(Part(backdrop, min(part.sample or 0, batch - 1), None))
        if abs(np.log(len(photo) * indices.shape[1] / (photo.shape[1] * len(indices)))) > 0.05:
            photo = None  # The model has cropped or padded it, so the two would not line up.
    width, height = _size(colours, canvas.width - 2 if photo is None else canvas.width / 2 - 4)
    shown = resized(colours, width, height, is_smooth=False)
    canvas.image(1, 1, width, height, shown if len(colours) > height else colours)
    if photo is not None:
        under = resized(photo, width, height).astype(np.float32)
        is_background = (shown == _BACKGROUND).all(-1, keepdims=True)
        blend = np.where(is_background, under * 0.6, under * 0.5 + shown * 0.5)
        canvas.image(width + 6, 1, width, height, blend.astype(np.uint8))
    canvas.top += height + 6
    _draw_key(canvas, part, indices, count)


def _draw_key(canvas: Canvas, part: Part, indices: Array, count: int | None) -> None:
    """Names the commonest classes, each with its colour and its share of the pixels."""
    present, counts = np.unique(indices, return_counts=True)
    x, commonest = 0.0, np.argsort(-counts, kind="stable")[:_MAX_NAMED]
    for at, name in zip(
        commonest, part.class_names(present[commonest].tolist(), count), strict=True
    ):
        text = f"{name}: {percent(counts[at] / indices.size)}"
        if x and x + len(text) * LETTER + 14 > canvas.width:
            x, canvas.top = 0, canvas.top + LINE
        canvas.rect(x, 1, 12, 12, "#8896a8")
        canvas.rect(x + 1, 2, 10, 10, hex_colour(class_colours(present[at, None])[0]))
        canvas.text(x + 16, 11, text)
        x += len(text) * LETTER + 22
    canvas.top += LINE + 2
    if len(present) > _MAX_NAMED:
        canvas.paragraph(f"and {len(present) - _MAX_NAMED:,} more classes")
