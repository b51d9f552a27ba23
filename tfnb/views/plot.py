"""Plots the error along a network as SVG: a line for the total, and bars for each layer's own."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tfnb.display import MimeBundle
from tfnb.errors import TfnbError
from tfnb.io import atomic
from tfnb.views import formatting
from tfnb.views.formatting import escape

WIDTH = 860
_HEIGHT = 276
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, WIDTH - 14, 34, _HEIGHT - 58
_MAX_COLUMNS = 400
# Up to this many layers are each named, at about this many pixels to a letter.
_MAX_NAMED, _LETTER = 12, 6.4
_TEXT, _GRID, _LINE, _BAR, _WORST = "#737f8e", "#8896a844", "#2f7ed8", "#f0b95e", "#e0524d"
# The axis covers no more than this many decibels, from the worst layer on.
_MAX_SPAN = 100


class Point(NamedTuple):
    """One layer: its total and its own signal-to-noise in decibels, and the text of its tooltip.

    A figure is infinite where there is no error, and NaN where it is unknown.
    """

    name: str
    total: float
    own: float
    tooltip: str


@dataclass(frozen=True)
class Plot:
    """A picture of the error along a network. The higher a mark, the more error."""

    _points: Sequence[Point]
    _worst: Sequence[str]

    @cached_property
    def svg(self) -> str:
        """The picture as SVG."""
        parts = (*self._axes(), *self._marks(), *self._callouts(), *self._legend())
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {_HEIGHT}" '
            f'width="{WIDTH}" height="{_HEIGHT}" role="img" aria-label="Error along the network" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="11">{"".join(parts)}</svg>'
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the picture to an `.svg` file, and returns its path."""
        return save_svg(self.svg, path)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> MimeBundle:
        return {"image/svg+xml": self.svg, "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<Plot of the error in {len(self._points):,} layers>"

    @cached_property
    def _columns(self) -> list[Sequence[Point]]:
        """The points, in groups of neighbours where there are too many to draw."""
        size = max(-(-len(self._points) // _MAX_COLUMNS), 1)
        return [self._points[at : at + size] for at in range(0, len(self._points), size)]

    @cached_property
    def _range(self) -> tuple[int, int]:
        """The decibels at the top of the axis and at its bottom."""
        known = [v for p in self._points for v in (p.total, p.own) if math.isfinite(v)] or [0, 50]
        top = math.floor(min(known) / 10) * 10
        return top, min(math.floor(max(known) / 10) * 10 + 10, top + _MAX_SPAN)

    def _x(self, column: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * column / max(len(self._columns), 1)

    def _y(self, decibels: float) -> float:
        top, bottom = self._range
        return _TOP + (_BOTTOM - _TOP) * min(max((decibels - top) / (bottom - top), 0), 1)

    def _axes(self) -> Iterator[str]:
        top, bottom = self._range
        for tick in range(top, bottom + 1, 10 if bottom - top <= 60 else 20):
            y = self._y(tick)
            yield f'<path d="M{_LEFT} {y:.1f}H{_RIGHT}" stroke="{_GRID}"/>'
            yield _text(_LEFT - 6, y + 4, f"{tick} dB", "end")
        if len(self._points) <= _MAX_NAMED:
            letters = int((self._x(1) - self._x(0)) / _LETTER)
            for at, point in enumerate(self._points):
                name = formatting.clip_start(point.name, letters)
                yield _text(self._x(at + 0.5), _BOTTOM + 16, name, "middle")
        else:
            first, last = (formatting.clip_start(self._points[at].name, 36) for at in (0, -1))
            yield _text(_LEFT, _BOTTOM + 16, first) + _text(_RIGHT, _BOTTOM + 16, last, "end")
        size = len(self._columns[0]) if self._columns else 1
        grouped = f"; a column shows the worst of {size}" if size > 1 else ""
        caption = f"{len(self._points):,} layers, in the order of the run{grouped}"
        yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 32, caption, "middle")

    def _marks(self) -> Iterator[str]:
        """Yields each column's bar and tooltip, and then the line."""
        line, width = [], self._x(1) - self._x(0)
        for at, points in enumerate(self._columns):
            worst = min(points, key=lambda p: math.inf if math.isnan(p.own) else p.own)
            if worst.own < math.inf:
                y, bar = min(self._y(worst.own), _BOTTOM - 1), min(width * 0.75, 28)
                fill = _WORST if worst.name in self._worst else _BAR
                yield (
                    f'<rect x="{self._x(at + 0.5) - bar / 2:.1f}" y="{y:.1f}" width="{bar:.1f}" '
                    f'height="{_BOTTOM - y:.1f}" fill="{fill}"/>'
                )
            yield (
                f'<rect x="{self._x(at):.1f}" y="{_TOP}" width="{width:.1f}" '
                f'height="{_BOTTOM - _TOP}" fill-opacity="0">'
                f"<title>{escape(formatting.clip_start(worst.tooltip, 200))}</title></rect>"
            )
            if totals := [p.total for p in points if not math.isnan(p.total)]:
                line.append(f"{self._x(at + 0.5):.1f} {self._y(min(totals)):.1f}")
        style = f'fill="none" stroke="{_LINE}" stroke-linecap="round" pointer-events="none"'
        if line:
            yield f'<path d="M{"L".join(line)}" stroke-width="2" stroke-linejoin="round" {style}/>'
        if 0 < len(line) <= 60:
            yield f'<path d="M{"h0M".join(line)}h0" stroke-width="6" {style}/>'

    def _callouts(self) -> Iterator[str]:
        """Yields the rank of each of the worst layers above its bar, and their names below."""
        for at, points in enumerate(self._columns):
            if ranks := [self._worst.index(p.name) + 1 for p in points if p.name in self._worst]:
                yield _text(self._x(at + 0.5), _TOP - 4, str(min(ranks)), "middle", _WORST)
        for at, name in enumerate(self._worst):
            label = f"{at + 1}  {formatting.clip_start(name, 42)}"
            yield _text(_LEFT + at * (_RIGHT - _LEFT) / 3, _HEIGHT - 6, label, colour=_WORST)

    def _legend(self) -> Iterator[str]:
        yield _text(_LEFT, 11, "Signal-to-noise: higher up is more error")
        yield f'<path d="M{_RIGHT - 400} 7h16" stroke="{_LINE}" stroke-width="2"/>'
        yield _text(_RIGHT - 379, 11, "total so far")
        for x, fill, label in (
            (_RIGHT - 290, _BAR, "what the layer adds by itself"),
            (_RIGHT - 100, _WORST, "adds the most"),
        ):
            yield f'<rect x="{x}" y="2" width="10" height="10" fill="{fill}"/>'
            yield _text(x + 15, 11, label)


def save_svg(svg: str, path: str | os.PathLike[str]) -> Path:
    """Writes a plot to an `.svg` file, and returns its path."""
    if Path(path).suffix.lower() != ".svg":
        raise TfnbError(f"a plot is written as SVG, so end {path} in .svg")
    return atomic.write(path, [svg.encode()])


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = _TEXT) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(text)}</text>'
