"""What the page is sent: the picture, its colours and highlights, and the side panel."""

import itertools
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tfnb.errors import counted
from tfnb.views import words
from tfnb.views.diagram import dot, render
from tfnb.views.diagram.labels import name_of
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.units import Leaf, Mark
from tfnb.views.explorer import details
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.marks import Marks

Data = dict[str, Any]

_MAX_HITS = 30
_pictures = itertools.count()

laid_out = lru_cache(maxsize=8)(render.svg)


def _items(navigator: Navigator) -> dict[str, Box | Frame]:
    """By the classes that they have in SVG."""
    picture = navigator.graph_view.picture
    boxes: dict[str, Box | Frame] = {f"n{at}": box for at, box in enumerate(picture.boxes)}
    return boxes | {f"f{at}": frame for at, frame in enumerate(picture.frames())}


def item(navigator: Navigator, key: object) -> Box | Frame | None:
    return _items(navigator).get(str(key))


def last_node(box: Box) -> str:
    """Returns the node that gives a box's result."""
    assert box.unit
    return max(box.unit.leaves(), key=lambda leaf: leaf.order).name


def _marked(navigator: Navigator, colors: Any) -> list[Box]:
    return colors.gravest(navigator.graph_view.picture.boxes) if isinstance(colors, Marks) else []


def view(navigator: Navigator, direction: str, colors: Any) -> Data:
    graph_view, items = navigator.graph_view, _items(navigator)
    (colour, _), _ = navigator.colouring(colors)
    inputs = (box for box in graph_view.picture.boxes if box.mark is Mark.INPUT)
    starts = set(_marked(navigator, colors) or inputs)
    drawn = laid_out(dot.source(graph_view.picture, direction, colour))

    def described(shown: Box | Frame) -> Data:
        if isinstance(shown, Frame):
            return {"name": shown.title, "opens": "copies" if shown.copies > 1 else ""}
        opens = "group" if shown.is_group or shown.copies > 1 else "layer"
        if isinstance(shown.unit, Leaf):
            opens = "function" if graph_view.inside(shown.unit.node) else ""
        name = name_of(shown.unit) if shown.unit and opens == "group" else shown.nodes[0].name
        return {
            "name": name,
            "title": shown.title,
            "opens": opens,
            "starts": shown in starts,
        }

    notes = (f"{note.text}." for note in graph_view.picture.notes)
    return {
        "picture": next(_pictures),
        "of": f"{id(graph_view)} {direction}",
        "svg": drawn.text,
        "size": [drawn.width, drawn.height],
        "items": {key: described(shown) for key, shown in items.items()},
        "anchor": next(
            (key for key, shown in items.items() if shown.unit is navigator.anchor), None
        ),
        "crumbs": [
            words.printable(words.shorten(location.label, 48)) for location in navigator.locations
        ],
        "notes": " ".join(notes),
    }


def paint(navigator: Navigator, colors: Any) -> Data:
    graph_view, items = navigator.graph_view, _items(navigator)
    (colour, legend), remark = navigator.colouring(colors)
    keys = {shown: key for key, shown in items.items()}

    def boxes(nodes: Iterable[str]) -> list[str]:
        return [keys[box] for box in dict.fromkeys(map(graph_view.box_of, nodes)) if box]

    group = [key for key, shown in items.items() if shown.unit is navigator.chosen]
    is_traced = navigator.trace and navigator.selection
    return {
        "fills": {keys[box]: colour(box) for box in graph_view.picture.boxes},
        "legend": legend,
        "remark": remark,
        "selected": group or boxes(navigator.selection),
        "names": navigator.selection[:20],
        "moves": navigator.moves,
        "marked": [keys[box] for box in _marked(navigator, colors)],
        "hits": boxes(hit.node.name for hit in navigator.hits if hit.function is None),
        "trace": navigator.trace,
        "lit": boxes(graph_view.traced(list(navigator.selection), navigator.trace == "up"))
        if is_traced
        else None,
    }


def panel(navigator: Navigator) -> Data:
    graph_view, content = navigator.graph_view, Data()
    nodes = [graph_view.node(name) for name in navigator.selection]
    if navigator.chosen or nodes[1:]:
        title = name_of(navigator.chosen) if navigator.chosen else counted(len(nodes), "node")
        content = details.of_nodes(graph_view, title, nodes)
    elif nodes:
        content = details.of_node(graph_view, nodes[0])
    if navigator.query:
        first = navigator.hit_at - navigator.hit_at % _MAX_HITS
        listed = navigator.hits[first : first + _MAX_HITS]
        content["search"] = {
            "query": navigator.query,
            "count": len(navigator.hits),
            "at": navigator.hit_at,
            "first": first,
            "hits": [[hit.node.name, hit.node.op, hit.function] for hit in listed],
        }
    return content
