"""Draws a tensor small enough for an edge of a diagram."""

import numpy as np
from PIL import Image

from tfnb.core.dtypes import Array
from tfnb.views.diagram.picture import Thumbnail
from tfnb.views.pictures import charts, maps, photos
from tfnb.views.pictures.canvas import data_url
from tfnb.views.pictures.kinds import kind_for
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.scale import Scale, number, percent
from tfnb.views.pictures.subject import Subject

_PHOTO_SIDE = 72
_TILE_SIDE = 36
_TILES = 4
_STRIP = 120, 12


def top_class(subject: Subject, sample: int) -> str:
    """Returns the class that a sample scores highest, or "" if it holds no scores."""
    if kind_for(subject, 0) != "classes":
        return ""
    names, scores, are_shares = charts.ranked(_part(subject, sample))
    score = percent(scores[0]) if are_shares else number(scores[0])
    return "" if np.isnan(scores[0]) else f"{names[0]}: {score}"


@np.errstate(all="ignore")
def thumbnail(subject: Subject, sample: int) -> Thumbnail | None:
    """Returns a small picture of one of a tensor's samples, or None if it holds no numbers."""
    if subject.array.dtype == object or subject.array.size < 2:
        return None
    part = _part(subject, sample)
    match kind_for(subject, 0):
        case "image":
            return _photo(photos.pixels_of(part)[0], is_smooth=True)
        case "mask":
            return _photo(photos.class_colours(photos.classes_of(part)[0]), is_smooth=False)
        case "feature maps" | "attention":
            return _tiles(part.of_rank(3))
        case "kernels":
            return _tiles(maps.filters_of(part)[:, :, 0])
        case "spectrogram":
            plane, _ = maps.spectrum_of(part)
            return _plane(plane - np.nanmin(plane))
        case "classes":
            return _plane(part.of_rank(1)[None])
        case "waveform":
            return _plane(charts.signal(part)[None])
    return _plane(maps.plane_of(part))


def _part(subject: Subject, sample: int) -> Part:
    """Returns one sample of a tensor that has it. A matrix shows all its rows, unless of scores."""
    shape = subject.channels_last.shape
    has_batch = not subject.role.is_weight and (shape[2:] or kind_for(subject, 0) == "classes")
    return Part(subject, sample if has_batch and shape[1:] and sample < shape[0] else None, None)


def _photo(pixels: Array, is_smooth: bool) -> Thumbnail:
    zoom = _PHOTO_SIDE / max(pixels.shape[:2])
    width, height = (max(round(side * zoom), 8) for side in pixels.shape[1::-1])
    small = photos.resized(pixels, width, height, is_smooth) if zoom < 1 else pixels
    return Thumbnail(data_url(small), width, height)


def _tiles(planes: Array) -> Thumbnail:
    """Returns the channels that vary most, side by side and each on a scale of its own."""
    coarse = planes[:: len(planes) // 32 or 1, :: planes.shape[1] // 32 or 1].astype(np.float64)
    spread = np.nan_to_num(coarse.std((0, 1)), nan=np.inf)
    height = min(max(round(_TILE_SIDE * len(planes) / planes.shape[1]), 8), 2 * _TILE_SIDE)
    tiles, is_signed = [], bool((coarse < 0).any())
    for channel in sorted(np.argsort(-spread, kind="stable")[:_TILES]):
        plane = Image.fromarray(planes[..., channel].astype(np.float32))
        small = np.asarray(plane.resize((_TILE_SIDE, height), Image.Resampling.BOX))
        tile = Scale.of(small, is_signed).colours(small)
        tiles.append(np.pad(tile, [(0, 0), (1, 0), (0, 0)], constant_values=150))
    pixels = np.concatenate(tiles, 1)[:, 1:]
    return Thumbnail(data_url(pixels), pixels.shape[1], height)


def _plane(plane: Array) -> Thumbnail:
    rows, columns = plane.shape
    width, height = min(max(columns * 8, 24), _STRIP[0]), min(max(rows * 4, _STRIP[1]), 44)
    small = maps.shrunk(plane, height, width)
    return Thumbnail(data_url(Scale.of(small).colours(small)), width, height)
