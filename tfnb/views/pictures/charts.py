"""Draws a tensor as a waveform, or as bars for its top classes."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.errors import counted
from tfnb.views import formatting
from tfnb.views.pictures.canvas import GRID, LETTER, Canvas
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.scale import NAN_COLOUR, Scale, hex_colour, number, percent

BLUE = "#2f7ed8"
_PALE_BLUE = "#86b4e8"
_HEIGHT = 130
_LEFT = 46
_MAX_CLASSES = 10
_ROW = 19


def signal(part: Part) -> Array:
    """Returns one channel of one sample, along the longer of a tensor's last two axes."""
    shape = part.subject.channels_last.shape
    if len(shape) < 2 or shape[-1] >= shape[-2]:
        return part.of_rank(1).astype(np.float64)
    part.channel = part.channel or 0
    return part.take_channel(part.of_rank(2))[:, 0].astype(np.float64)


def envelope(values: Array, columns: int) -> tuple[Array, Array]:
    """Returns the least and the greatest finite value in each of at most so many columns."""
    starts = np.unique(np.arange(columns) * len(values) // columns)
    finite = np.where(np.isfinite(values), values, np.nan)
    return np.fmin.reduceat(finite, starts), np.fmax.reduceat(finite, starts)


def waveform(canvas: Canvas, part: Part) -> None:
    """Draws values as a line, which keeps every peak however many there are."""
    values, width = signal(part), canvas.width - _LEFT - 2
    lows, highs = envelope(values, width)
    xs, known = _LEFT + np.linspace(0, width, len(lows)), ~np.isnan(lows)
    low, high = (float(lows[known].min()), float(highs[known].max())) if known.any() else (0, 0)

    def heights(found: Array) -> Array:
        return np.asarray(6 + _HEIGHT * (1 - Scale(low, high).shares(found)))

    has_zero = low < 0 < high and 0.12 < high / (high - low) < 0.88
    for tick in dict.fromkeys([low, high, 0.0] if has_zero else [low, high]):
        y = float(heights(np.array(tick)))
        canvas.rect(_LEFT, y, width, 0.8, GRID)
        canvas.text(_LEFT - 5, y + 4, number(tick), "end")
    ends = np.stack([highs, lows], 1)[known].ravel()
    canvas.line(xs[known].repeat(2), heights(ends), BLUE)
    if len(gaps := np.flatnonzero(~np.isfinite(values))):
        for column in np.unique(gaps * len(xs) // len(values)):
            canvas.rect(xs[column] - 1, 6, 2, _HEIGHT, hex_colour(NAN_COLOUR))
        part.remarks.append(f"pink marks {counted(len(gaps), 'value')} of NaN or infinity")
    canvas.text(_LEFT, _HEIGHT + 20, "0")
    canvas.text(_LEFT + width, _HEIGHT + 20, f"{len(values) - 1:,}", "end")
    canvas.top += _HEIGHT + 25


def ranked(part: Part) -> tuple[list[str], list[float], bool]:
    """Returns the top classes' names and scores, and whether those are probabilities."""
    scores = part.of_rank(1).astype(np.float64)
    best = np.argsort(-scores, kind="stable")[:_MAX_CLASSES]
    are_shares = bool(scores.min() >= 0 and abs(scores.sum() - 1) < 0.01)
    return part.class_names(best.tolist(), len(scores)), scores[best].tolist(), are_shares


def classes(canvas: Canvas, part: Part) -> None:
    """Draws a bar for each of the classes with the highest scores."""
    names, scores, are_shares = ranked(part)
    names = [formatting.clip(name, canvas.width // 16) for name in names]
    left = max(map(len, names)) * LETTER + 10
    room = min(canvas.width - left - 56, 380)
    finite = [0, *(score for score in scores if np.isfinite(score))]
    low, high = (0, 1) if are_shares else (min(finite), max(finite))
    for rank, (name, score) in enumerate(zip(names, scores, strict=True)):
        ends = Scale(low, high).shares(np.nan_to_num([0, score])) * room
        canvas.text(left - 6, 13, name, "end")
        canvas.rect(left, 2, room, _ROW - 5, "#8896a822")
        canvas.rect(left + ends.min(), 2, np.ptp(ends), _ROW - 5, _PALE_BLUE if rank else BLUE)
        canvas.text(left + room + 6, 13, percent(score) if are_shares else number(score))
        canvas.top += _ROW
    if (count := part.subject.channels_last.shape[-1]) > len(names):
        part.remarks.append(f"the top {len(names)} of {count:,} classes")
