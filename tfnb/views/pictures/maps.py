"""Draws planes of numbers in colour: heat maps, and sheets of feature maps or kernels."""

import math

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.errors import counted
from tfnb.views.diagram.palette import ACCENT
from tfnb.views.pictures.canvas import LETTER, LINE, Canvas
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.roles import Role
from tfnb.views.pictures.scale import Scale, number

# A notebook holds a picture three times, and its output stays under a megabyte.
_MAX_PIXELS = 150_000
_MAX_MAPS = 64
_MAX_SIDE = 380
_MAX_CELL = 28
_GAP = 5
_DECIBELS = 80


def shrunk(plane: Array, rows: int, columns: int) -> Array:
    """Returns a plane of at most some size. Each block keeps its peak, or a NaN if it has one."""
    steps = -(-plane.shape[0] // max(rows, 1)), -(-plane.shape[1] // max(columns, 1))
    padding = [(0, -size % step) for size, step in zip(plane.shape, steps, strict=True)]
    padded = np.pad(plane, padding, "edge").astype(np.result_type(plane, np.float32), copy=False)
    height, width = padded.shape[0] // steps[0], padded.shape[1] // steps[1]
    blocks = padded.reshape(height, steps[0], width, steps[1]).swapaxes(1, 2)
    flat = blocks.reshape(height, width, -1)
    return np.take_along_axis(flat, np.abs(flat).argmax(-1, keepdims=True), -1)[..., 0]


def _fitted(part: Part, plane: Array, width: float, height: float, pixels: int) -> Array:
    """Returns a plane with no more pixels than fit, and remarks on it if that is fewer."""
    rows, columns = min(plane.shape[0], int(height)), min(plane.shape[1], int(width))
    share = min((pixels / (max(rows, 1) * max(columns, 1))) ** 0.5, 1)
    small = shrunk(plane, int(rows * share), int(columns * share))
    if small.size < plane.size:
        part.remarks.append("shrunk, with each pixel the peak of those that it covers")
    return small


def plane_of(part: Part) -> Array:
    """Returns a matrix: the tensor itself, or one channel of one of its samples."""
    array = part.subject.channels_last
    if part.subject.role.is_weight and array.ndim > 2:
        if sum(size > 1 for size in array.shape) > 2:
            part.remarks.append("a row holds all that is under one index of the first axis")
        return array.reshape(next((size for size in array.shape[:-1] if size > 1), 1), -1)
    if array.ndim > 3:
        part.channel = part.channel or 0
        return part.take_channel(part.of_rank(3))[..., 0]
    return np.atleast_2d(part.take_sample(array)) if array.ndim == 2 else part.of_rank(2)


def heat_map(canvas: Canvas, part: Part) -> None:
    """Draws a matrix with a colour for each number, and row 0 at the top."""
    plane = plane_of(part)
    _draw_plane(canvas, part, plane, Scale.of(plane), (0, len(plane) - 1))


def spectrum_of(part: Part) -> tuple[Array, str]:
    """Returns frames as columns with the lowest bin last, and their unit."""
    plane = plane_of(part).T[::-1].astype(np.float64)
    peak = np.max(plane, where=np.isfinite(plane), initial=0)
    if (plane < 0).any() or not peak:
        return plane, ""
    per_decade = 10 if part.subject.role is Role.POWER_SPECTRUM else 20
    return np.maximum(per_decade * np.log10(plane / peak), -_DECIBELS), " dB"


def spectrogram(canvas: Canvas, part: Part) -> None:
    """Draws frames from left to right, with the bins going up."""
    plane, unit = spectrum_of(part)
    part.remarks.append("frames run to the right, and bins upwards")
    part.remarks += ["in decibels below the peak"] if unit else []
    # The peak of a block is the value furthest from zero, and the loudest has to be that.
    lift = _DECIBELS if unit else 0
    _draw_plane(canvas, part, plane + lift, Scale.of(plane + lift), (len(plane) - 1, 0), unit, lift)


def _draw_plane(
    canvas: Canvas,
    part: Part,
    plane: Array,
    scale: Scale,
    ends: tuple[int, int],
    unit: str = "",
    lift: float = 0,
) -> None:
    """Draws one plane with the indices of its corners. Its scale is labelled `lift` lower."""
    (rows, columns), left = plane.shape, len(str(len(plane))) * LETTER + 8
    room = canvas.width - left - 2
    cell = min(room / columns, _MAX_SIDE / rows, _MAX_CELL)
    width, height = columns * cell, rows * cell
    if not 0.25 <= rows / columns <= 4:  # Square cells would make it a thin line.
        width, height = min(columns * _MAX_CELL, room), min(rows * _MAX_CELL, room * 0.42)
    canvas.image(
        left, 1, width, height, scale.colours(_fitted(part, plane, width, height, _MAX_PIXELS))
    )
    canvas.text(left - 4, 11, str(ends[0]), "end")
    canvas.text(left - 4, height, str(ends[1]) if rows > 1 else "", "end")
    canvas.text(left, height + 13, "0")
    canvas.text(left + width, height + 13, str(columns - 1) if columns > 1 else "", "end")
    canvas.top += height + LINE
    labelled = scale._replace(low=scale.low - lift, high=scale.high - lift)
    canvas.colour_bar(labelled, plane, unit)


def feature_maps(canvas: Canvas, part: Part) -> None:
    """Draws each channel as a tile, all on one scale, and marks those that are all zeros."""
    maps = part.take_channel(part.of_rank(3))
    if maps.shape[-1] == 1:
        _draw_plane(canvas, part, maps[..., 0], Scale.of(maps), (0, len(maps) - 1))
        return
    scale, is_dead = Scale.of(maps), np.asarray(~maps.any((0, 1)))
    count = min(maps.shape[-1], _MAX_MAPS, round(canvas.width / 75) ** 2)
    size = _tile_size(canvas, count, *maps.shape[:2])
    planes = (_fitted(part, maps[..., at], *size, _MAX_PIXELS // count) for at in range(count))
    _draw_tiles(canvas, [scale.colours(plane) for plane in planes], size, is_dead)
    if count < maps.shape[-1]:
        part.remarks.append(f"the first {count} of {maps.shape[-1]:,} channels")
    if dead := int(is_dead.sum()):
        marked = ", numbered in orange" if is_dead[:count].any() else ""
        part.remarks.append(f"it has {counted(dead, 'channel')} of all zeros{marked}")
    canvas.colour_bar(scale, maps)


def attention(canvas: Canvas, part: Part) -> None:
    """Draws a heat map for each head."""
    part.remarks.append("a channel is a head, a row is a query, and a column is a key")
    feature_maps(canvas, part)


def _tile_size(canvas: Canvas, count: int, rows: int, columns: int) -> tuple[float, float]:
    """Returns the width and height at which some tiles fill a sheet."""
    aspect = min(max(rows / columns, 0.25), 4)
    across = max(min(math.ceil((count * aspect * 2) ** 0.5), count, canvas.width // 36), 1)
    across = math.ceil(count / math.ceil(count / across))
    width = min((canvas.width - 2 + _GAP) // across - _GAP, 150, 200 / aspect)
    return width, width * aspect


def _draw_tiles(
    canvas: Canvas, tiles: list[Array], size: tuple[float, float], is_dead: Array
) -> None:
    """Draws tiles in rows, each with its number."""
    (width, height), across = size, int((canvas.width - 2 + _GAP) // (size[0] + _GAP))
    for at, tile in enumerate(tiles):
        x, y = 1 + at % across * (width + _GAP), at // across * (height + LINE + 1)
        if is_dead[at]:
            canvas.text(x, y + 11, str(at), colour=ACCENT)
        else:
            canvas.text(x, y + 11, str(at))
        canvas.image(x, y + 14, width, height, tile)
    canvas.top += math.ceil(len(tiles) / across) * (height + LINE + 1)


def filters_of(part: Part) -> Array:
    """Returns a filter as height, width, inputs and outputs. A depthwise one has one input.

    If its window is a single row, as a Conv1D's is, its inputs become the rows of one plane.
    """
    array = part.subject.channels_last
    while array.ndim > 4:
        part.remarks.append(f"slice {len(array) // 2} of {len(array):,}")
        array = array[len(array) // 2]
    array = array.reshape((1,) * (4 - array.ndim) + array.shape)
    array = array.swapaxes(2, 3) if array.shape[3] == 1 else array
    rows, columns, inputs, _ = array.shape
    if rows == 1 and min(columns, inputs) > 1:
        part.remarks.append("a row is an input, and a column is a place in the window")
        array = array.swapaxes(0, 2)
    return part.take_channel(array)


def kernels(canvas: Canvas, part: Part) -> None:
    """Draws a convolution's filters: in colour if they read a picture, and else in a grid."""
    filters = filters_of(part).astype(np.float64)
    scale, (rows, columns, inputs, outputs) = Scale.of(filters), filters.shape
    count = inputs if outputs == 1 else outputs
    shown = min(count, _MAX_MAPS // 2 if rows > 2 * columns else _MAX_MAPS)
    width, height = _tile_size(canvas, shown, rows, columns)
    share = min(columns * _MAX_CELL / width, 1)
    size = width * share, height * share
    if inputs == 3 and min(rows, outputs) > 1:
        reach = max(-scale.low, scale.high)
        scale = Scale(-reach, reach, is_clipped=scale.is_clipped)
        tiles = [scale.colours(filters[..., at])[..., 0] for at in range(shown)]
        part.remarks.append("a tile for each filter, with its three inputs as red, green and blue")
    elif min(inputs, outputs) == 1:
        part.remarks.append(f"a tile for each {'input' if outputs < inputs else 'filter'}")
        planes = np.moveaxis(filters.reshape(rows, columns, -1), -1, 0)[:shown]
        tiles = [scale.colours(_fitted(part, p, *size, _MAX_PIXELS // shown)) for p in planes]
    else:
        _draw_kernel_grid(canvas, part, filters, scale)
        return
    if shown < count:
        part.remarks.append(f"the first {shown} of {count:,}")
    is_dead = np.asarray(~filters.reshape(-1, count).any(0))
    _draw_tiles(canvas, tiles, size, is_dead)
    canvas.colour_bar(scale, filters)


def _draw_kernel_grid(canvas: Canvas, part: Part, filters: Array, scale: Scale) -> None:
    """Draws a column for each filter, and a row for each of its inputs."""
    rows, columns, inputs, outputs = filters.shape
    room = canvas.width - 22
    down, across = min(inputs, 96 // (rows + 1) or 1), min(outputs, room // 4 // (columns + 1) or 1)
    cells = scale.colours(filters[:, :, :down, :across]).transpose(2, 0, 3, 1, 4)
    large = cells.repeat(3, axis=1).repeat(3, axis=3)
    spaced = np.pad(large, [(0, 0), (0, 1), (0, 0), (0, 1), (0, 0)], constant_values=128)
    pixels = spaced.reshape(down * spaced.shape[1], -1, 3)[:-1, :-1]
    cell = min(room / pixels.shape[1], _MAX_SIDE * 1.3 / len(pixels), 5)
    width, height = pixels.shape[1] * cell, max(len(pixels) * cell, 2 * LINE)  # Two labels fit.
    canvas.image(20, 1, width, height, pixels)
    for x, y, index, anchor in (
        *((16, 11, 0, "end"), (16, height, down - 1, "end")),
        *((20, height + 13, 0, "start"), (20 + width, height + 13, across - 1, "end")),
    ):
        canvas.text(x, y, number(index), anchor)
    canvas.top += height + LINE
    part.remarks.append("a column for each filter, and a row for each input")
    if (down, across) != (inputs, outputs):
        part.remarks.append(f"{across} of {outputs:,} filters, and {down} of {inputs:,} inputs")
    canvas.colour_bar(scale, filters)
