"""Draws a legend below a picture that is saved to a file.

Graphviz draws it with a diagram, so that PNG has it too. The explorer's picture is already laid
out, and gets the same rows as SVG.
"""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from tfnb.views import formatting
from tfnb.views.diagram import dot_text, palette

MIN_WIDTH = 320
_MARGIN, _GAP, _LINE_HEIGHT, _FONT_SIZE = 8, 5, 20, 11
_CHARACTER_WIDTH = 0.58 * _FONT_SIZE


class Chip(NamedTuple):
    """An entry of a legend. With `is_stroke` its colour is an outline, and else a fill."""

    label: str
    colour: str
    is_stroke: bool

    @property
    def width(self) -> int:
        """Returns an estimate in points."""
        return round(len(self.label) * _CHARACTER_WIDTH) + 14


class Legend:
    """Chips in rows, and then lines of remarks, wrapped to the width of a picture."""

    def __init__(self, chips: Iterable[Chip], remarks: str, width: float) -> None:
        room = max(width, MIN_WIDTH) - 2 * _MARGIN
        self._rows: list[list[Chip]] = []
        for chip in (chip._replace(label=formatting.clip(chip.label, 44)) for chip in chips):
            if not self._rows or sum(c.width + _GAP for c in self._rows[-1]) + chip.width > room:
                self._rows.append([])
            self._rows[-1].append(chip)
        self._lines = textwrap.wrap(remarks, int(room / _CHARACTER_WIDTH))

    @property
    def height(self) -> int:
        """Returns the height of `as_svg`, with a margin below."""
        return (len(self._rows) + len(self._lines)) * _LINE_HEIGHT + _MARGIN

    def as_svg(self, top: int) -> str:
        """Returns the legend as an SVG group that starts at the height `top`."""
        parts, y = [], top
        for row in self._rows:
            x = _MARGIN
            for chip in row:
                fill, outline = (
                    ("#ffffff", chip.colour) if chip.is_stroke else (chip.colour, "none")
                )
                parts.append(
                    f'<rect x="{x}" y="{y}" width="{chip.width}" height="16" rx="8" fill="{fill}" '
                    f'stroke="{outline}" stroke-width="2"/><text x="{x + chip.width / 2}" '
                    f'y="{y + 12}" text-anchor="middle" fill="{palette.INK}">'
                    f"{formatting.escape(chip.label)}</text>"
                )
                x += chip.width + _GAP
            y += _LINE_HEIGHT
        for line in self._lines:
            parts.append(
                f'<text x="{_MARGIN}" y="{y + 12}" fill="{palette.FRAME_TEXT}">'
                f"{formatting.escape(line)}</text>"
            )
            y += _LINE_HEIGHT
        return f'<g class="legend" font-size="{_FONT_SIZE}">{"".join(parts)}</g>'

    def added_to(self, dot: str) -> str:
        """Returns DOT source with the legend as the label of its graph."""
        rows = [_table(f"<TR>{''.join(map(_cell, row))}</TR>", 2) for row in self._rows]
        rows += [_text(line, palette.FRAME_TEXT) for line in self._lines]
        if not rows:
            return dot
        label = _table("".join(f"<TR><TD>{row}</TD></TR>" for row in rows), 0)
        return f"{dot.rstrip().removesuffix('}')}\tgraph [label=<{label}> labelloc=b]\n}}\n"


def _table(rows: str, spacing: int) -> str:
    return f'<TABLE BORDER="0" CELLPADDING="1" CELLSPACING="{spacing}">{rows}</TABLE>'


def _cell(chip: Chip) -> str:
    colours = f'BGCOLOR="{chip.colour}"'
    if chip.is_stroke:
        colours = f'BGCOLOR="#ffffff" BORDER="2" COLOR="{chip.colour}"'
    return f'<TD WIDTH="{chip.width}" HEIGHT="20" {colours}>{_text(chip.label, palette.INK)}</TD>'


def _text(text: str, colour: str) -> str:
    """Returns text for a cell. Graphviz refuses a font with nothing in it."""
    shown = dot_text.escape(text) if text.strip() else "&#160;"
    return f'<FONT POINT-SIZE="{_FONT_SIZE}" COLOR="{colour}">{shown}</FONT>'
