"""Paints the explorer's view into an SVG file: its colours, selection, hits, trace and legend.

It does for a file what `drawing.js` does on the page. All is set as attributes, which every SVG
viewer understands.
"""

from collections.abc import Iterator
from typing import Any, cast
from xml.dom import minidom

from tfnb.views.diagram.legend import MIN_WIDTH, Chip, Legend

Data = dict[str, Any]

_SELECTED, _FOUND = "#1976d2", "#e8a200"
_DIMMED = "0.18"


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

    width, top = max(view["size"][0], MIN_WIDTH), view["size"][1]
    legend = Legend(_chips(paint), _remarks(view, paint), width)
    height = top + legend.height
    root.setAttribute("width", str(width))
    root.setAttribute("height", str(height))
    root.setAttribute("viewBox", f"0 0 {width} {height}")
    return f"{root.toxml().removesuffix('</svg>')}{legend.as_svg(top)}</svg>\n"


def _outline(shapes: list[minidom.Element], colour: str, width: str) -> None:
    for shape in shapes:
        shape.setAttribute("stroke", colour)
        shape.setAttribute("stroke-width", width)


def _chips(paint: Data) -> Iterator[Chip]:
    """Yields the chips of the legend."""
    yield from (Chip(*entry) for entry in paint["legend"])
    if paint.get("selected"):
        yield Chip("selected", _SELECTED, is_stroke=True)
    if paint.get("hits"):
        yield Chip("found", _FOUND, is_stroke=True)


def _remarks(view: Data, paint: Data) -> str:
    traced = f"Faded: not {paint['trace']}stream" if paint.get("lit") is not None else ""
    return ". ".join(filter(None, [paint["remark"], traced, view["notes"]]))
