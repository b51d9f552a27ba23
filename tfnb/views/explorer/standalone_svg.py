"""Paints the explorer's view into an SVG file: its colours, selection, hits, trace and legend.

It does for a file what `drawing.js` does on the page. All is set as attributes, which every SVG
viewer understands.
"""

import textwrap
from collections.abc import Iterator
from typing import Any, cast
from xml.dom import minidom

from tfnb.views import formatting
from tfnb.views.diagram import palette

Data = dict[str, Any]

_SELECTED, _FOUND = "#1976d2", "#e8a200"
_DIMMED = "0.18"
_MARGIN, _LINE_HEIGHT, _FONT_SIZE = 8, 20, 11
_CHARACTER_WIDTH = 0.58 * _FONT_SIZE
_MIN_WIDTH = 320


def painted(view: Data, paint: Data) -> str:
    """Returns the SVG in the viewer's `view` trait, with its `paint` trait applied."""
    root = cast(minidom.Element, minidom.parseString(view["svg"]).documentElement)
    selected, hits, lit = (
        set(paint.get("selected", ())),
        set(paint.get("hits", ())),
        paint.get("lit"),
    )
    for group in root.getElementsByTagName("g"):
        kind, _, key = group.getAttribute("class").partition(" ")
        if kind not in ("node", "cluster", "edge") or key.startswith("title"):
            continue
        ends = set(key.split("-"))
        shapes = [e for e in group.getElementsByTagName("*") if e.tagName in ("path", "polygon")]
        if key in paint["fills"]:
            shapes[0].setAttribute("fill", paint["fills"][key])
        if ends & selected:
            _outline(shapes, _SELECTED, "1.8" if kind == "edge" else "3.5")
        elif key in hits:
            _outline(shapes, _FOUND, "3")
        if lit is not None and kind != "cluster" and not ends.issubset(lit):
            group.setAttribute("opacity", _DIMMED)

    width = max(view["size"][0], _MIN_WIDTH)
    legend, height = _legend(view, paint, width)
    root.setAttribute("width", str(width))
    root.setAttribute("height", str(height))
    root.setAttribute("viewBox", f"0 0 {width} {height}")
    return f"{root.toxml().removesuffix('</svg>')}{legend}</svg>\n"


def _outline(shapes: list[minidom.Element], colour: str, width: str) -> None:
    for shape in shapes:
        shape.setAttribute("stroke", colour)
        shape.setAttribute("stroke-width", width)


def _chips(paint: Data) -> Iterator[tuple[str, str, str]]:
    """Yields the label, fill and outline of each chip in the legend."""
    for label, colour, is_stroke in paint["legend"]:
        fill, outline = ("#ffffff", colour) if is_stroke else (colour, "none")
        yield formatting.clip(label, 44), fill, outline
    if paint.get("selected"):
        yield "selected", "#ffffff", _SELECTED
    if paint.get("hits"):
        yield "found", "#ffffff", _FOUND


def _remarks(view: Data, paint: Data) -> str:
    traced = f"Faded: not {paint['trace']}stream" if paint.get("lit") is not None else ""
    return ". ".join(filter(None, [paint["remark"], traced, view["notes"]]))


def _legend(view: Data, paint: Data, width: int) -> tuple[str, int]:
    """Returns the SVG of a legend below the picture, wrapped at `width`, and where it ends."""
    parts, x, y = [], _MARGIN, view["size"][1]
    for label, fill, outline in _chips(paint):
        length = round(len(label) * _CHARACTER_WIDTH) + 14
        if x + length > width - _MARGIN:
            x, y = _MARGIN, y + _LINE_HEIGHT
        parts.append(
            f'<rect x="{x}" y="{y}" width="{length}" height="16" rx="8" fill="{fill}" '
            f'stroke="{outline}" stroke-width="2"/><text x="{x + length / 2}" y="{y + 12}" '
            f'text-anchor="middle" fill="{palette.INK}">{formatting.escape(label)}</text>'
        )
        x += length + 5
    for line in textwrap.wrap(_remarks(view, paint), int((width - 2 * _MARGIN) / _CHARACTER_WIDTH)):
        y += _LINE_HEIGHT
        parts.append(
            f'<text x="{_MARGIN}" y="{y + 12}" fill="{palette.FRAME_TEXT}">'
            f"{formatting.escape(line)}</text>"
        )
    group = f'<g class="legend" font-size="{_FONT_SIZE}">{"".join(parts)}</g>'
    return group, y + _LINE_HEIGHT + _MARGIN
