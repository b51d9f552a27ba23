"""Draws a tensor as a grid of its numbers or strings."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.views import formatting
from tfnb.views.diagram.palette import INK, NEUTRAL
from tfnb.views.pictures.canvas import LETTER, Canvas
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.scale import Scale, hex_colour, number

MAX_ROWS = 24
_MAX_COLUMNS = 32
_ROW = 21
_MAX_BINARY = 16


def element(item: Any, digits: int = 3) -> str:
    """Formats one element of any dtype."""
    if isinstance(item, bytes):
        text = item.decode(errors="replace")
        is_file = len(item) > _MAX_BINARY and ("\ufffd" in text or "\0" in text)
        return f"{len(item):,} bytes" if is_file else formatting.value(text)
    return number(item, digits)


def draw(canvas: Canvas, part: Part) -> None:
    """Draws a cell for each element, in a row for each line along the last axis."""
    array = part.subject.array
    if array.ndim > 1:
        array = part.take_sample(part.take_channel(array) if array.ndim > 2 else array)
        array = array[..., 0] if part.channel is not None and part.channels > 1 else array
    if not array.size:
        canvas.paragraph("It has no elements.")
        return
    leading = [size for size in array.shape[:-1] if size > 1]
    lines = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    first = lines[:MAX_ROWS, : _MAX_COLUMNS * (1 if leading else MAX_ROWS)]
    left = len(",".join(map(str, leading or [first.size]))) * LETTER + 8 if array.size > 1 else 0
    room = int((canvas.width - left - 12) / LETTER)
    digits = 6 if array.size == 1 else 3
    texts = [[formatting.clip(element(x, digits), room) for x in row] for row in first.tolist()]
    width = max(max(len(text) for row in texts for text in row) * LETTER + 12, 26)
    count = min(int((canvas.width - left) // width) or 1, _MAX_COLUMNS)
    if leading:
        places = [(row, 0) for row in range(len(first))]
        heads = [",".join(map(str, np.unravel_index(row, leading))) for row, _ in places]
    else:  # A single line wraps.
        places = [(0, start) for start in range(0, first.size, count)][:MAX_ROWS]
        heads = [str(start) if array.size > 1 else "" for _, start in places]
    scale = None if array.dtype == object or array.size == 1 else Scale.of(_magnitudes(array))
    shown = 0
    for head, (row, start) in zip(heads, places, strict=True):
        canvas.text(left - 6, 14, head, "end")
        values = first[row, start : start + count]
        for at, (fill, ink) in enumerate(_colours(values, scale)):
            canvas.rect(left + at * width, 0, width - 1, _ROW - 1, fill)
            canvas.text(left + (at + 0.5) * width, 14, texts[row][start + at], "middle", ink)
        canvas.top, shown = canvas.top + _ROW, shown + len(values)
    if shown < array.size:
        part.remarks.append(f"only {shown:,} of {array.size:,} elements fit")
    if scale and scale.low < scale.high:
        canvas.colour_bar(scale, _magnitudes(array))


def _magnitudes(array: Array) -> Array:
    return np.abs(array) if array.dtype.kind == "c" else array.astype(np.float64)


def _colours(values: Array, scale: Scale | None) -> list[tuple[str, str]]:
    """Returns each cell's fill, with an ink that reads on it."""
    if scale is None or scale.low == scale.high:
        return [(NEUTRAL, INK)] * len(values)
    fills = scale.colours(_magnitudes(values))
    return [
        (hex_colour(fill), INK if fill @ (0.3, 0.6, 0.1) > 135 else "#ffffff") for fill in fills
    ]
