"""Paints the explorer's view into an SVG file: its colours, selection, hits, trace and legend.

It does for a file what `drawing.js` does on the page. All is set as attributes, which every SVG
viewer understands.
"""

import html
import re
from collections.abc import Iterator
from typing import Any

from tfnb.views import formatting
from tfnb.views.diagram.legend import MIN_WIDTH, Chip, Legend

Data = dict[str, Any]

_SELECTED, _FOUND = "#1976d2", "#e8a200"
_DIMMED = "0.18"
# Graphviz writes these groups one after another, and escapes every angle bracket that is no tag's.
_ITEM = re.compile(r'(?=<g class="(?:node|cluster|edge) )')
_SHAPE = re.compile(r"<(?:path|polygon) [^>]*>")
_TAG = re.compile(r"<[^>]*>")


def painted(view: Data, paint: Data) -> str:
    """Returns the SVG in the viewer's `view` trait, with its `paint` trait applied."""
    head, *items = _ITEM.split(view["svg"])
    width, top = max(view["size"][0], MIN_WIDTH), view["size"][1]
    legend = Legend(_chips(paint), _remarks(view, paint), width)
    height = top + legend.height
    size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    marks = {key: set(paint.get(key) or ()) for key in ("selected", "hits", "lit")}
    text = _set(head, _TAG, size, 1) + "".join(_painted_item(item, paint, marks) for item in items)
    return f"{text.rstrip().removesuffix('</svg>')}{legend.as_svg(top)}</svg>\n"


def _painted_item(text: str, paint: Data, marks: dict[str, set[str]]) -> str:
    """Returns the SVG of one box, frame or edge with its fill, outline and fading."""
    kind, _, key = html.unescape(text.split('"', 2)[1]).partition(" ")
    if key.startswith("title"):
        return text
    ends = set(key.split("-"))
    if key in paint["fills"]:
        text = _set(text, _SHAPE, {"fill": paint["fills"][key]}, 1)
    if ends & marks["selected"]:
        width = "1.8" if kind == "edge" else "3.5"
        text = _set(text, _SHAPE, {"stroke": _SELECTED, "stroke-width": width})
    elif key in marks["hits"]:
        text = _set(text, _SHAPE, {"stroke": _FOUND, "stroke-width": "3"})
    if paint.get("lit") is not None and kind != "cluster" and not ends <= marks["lit"]:
        text = _set(text, _TAG, {"opacity": _DIMMED}, 1)
    return text


def _set(text: str, tags: re.Pattern[str], attributes: dict[str, str], count: int = 0) -> str:
    """Sets attributes on the first `count` tags of a kind, or on them all."""
    stated = re.compile(rf'\s(?:{"|".join(attributes)})="[^"]*"')
    added = "".join(f' {name}="{formatting.escape(value)}"' for name, value in attributes.items())

    def changed(tag: re.Match[str]) -> str:
        kept, end = stated.sub("", tag[0]), "/>" if tag[0].endswith("/>") else ">"
        return kept.removesuffix(end) + added + end

    return tags.sub(changed, text, count)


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
