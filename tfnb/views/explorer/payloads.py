"""Builds what the page is sent: the picture, its colours and highlights, and the side panel."""

import itertools
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tfnb.errors import counted
from tfnb.rewrite.patterns.match import Match
from tfnb.views import formatting
from tfnb.views.diagram import dot, palette, render
from tfnb.views.diagram.labels import name_of
from tfnb.views.diagram.picture import Box, Frame, State
from tfnb.views.diagram.units import Leaf, Mark
from tfnb.views.explorer import details, readiness_colours, stepping, value_panel
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.highlights import Highlights
from tfnb.views.results import matches

Data = dict[str, Any]

_MAX_HITS = 30
_pictures = itertools.count()

cached_layout = lru_cache(maxsize=8)(render.svg)


def items_of(navigator: Navigator) -> dict[str, Box | Frame]:
    """Returns the current boxes and frames, by the classes that they have in SVG."""
    picture = navigator.graph_view.picture
    boxes: dict[str, Box | Frame] = {f"n{at}": box for at, box in enumerate(picture.boxes)}
    return boxes | {f"f{at}": frame for at, frame in enumerate(picture.frames())}


def find_item(navigator: Navigator, key: object) -> Box | Frame | None:
    """Returns the box or frame that has a class in SVG, or None."""
    return items_of(navigator).get(str(key))


def last_node(box: Box) -> str:
    """Returns the name of the node that gives a box's result."""
    assert box.unit
    return box.unit.last_leaf().name


def _highlighted_boxes(navigator: Navigator, colors: Any) -> list[Box]:
    """Returns the boxes with the most important highlight, if `colors` are highlights."""
    return (
        colors.top_priority_boxes(navigator.graph_view.picture.boxes)
        if isinstance(colors, Highlights)
        else []
    )


def view(navigator: Navigator, direction: str, colors: Any) -> Data:
    """Returns the viewer's `view` trait: the SVG, and what each box and frame in it is."""
    graph_view, items = navigator.graph_view, items_of(navigator)
    colour = navigator.colouring(colors).colour
    inputs = (box for box in graph_view.picture.boxes if box.mark is Mark.INPUT)
    nans = [box for box in graph_view.picture.boxes if box.state is State.NAN]
    starts = set(_highlighted_boxes(navigator, colors) or nans or inputs)
    source = dot.source(graph_view.picture, direction, colour)
    drawn = cached_layout(source, tuple(graph_view.picture.thumbnails()))

    def describe(shown: Box | Frame) -> Data:
        if isinstance(shown, Frame):
            return {"name": shown.title, "opens": "copies" if shown.copies > 1 else ""}
        opens = "group" if shown.is_group or shown.copies > 1 else "layer"
        if isinstance(shown.unit, Leaf):
            opens = "function" if graph_view.step_in_targets(shown.unit.node) else ""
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
        "of": f"{id(navigator.locations[-1])} {graph_view.as_stored} {direction}",
        "revision": navigator.revision,
        "svg": drawn.text,
        "size": [drawn.width, drawn.height],
        "items": {key: describe(shown) for key, shown in items.items()},
        "anchor": next(
            (key for key, shown in items.items() if shown.unit is navigator.anchor), None
        ),
        "crumbs": [
            formatting.printable(formatting.clip_start(location.label, 48))
            for location in navigator.locations
        ],
        "notes": " ".join(notes),
    }


def paint(navigator: Navigator, colors: Any) -> Data:
    """Returns the viewer's `paint` trait: colours, selection, hits and trace.

    These change without a new layout.
    """
    graph_view, items = navigator.graph_view, items_of(navigator)
    colour, legend, remark = navigator.colouring(colors)
    keys = {shown: key for key, shown in items.items()}

    def boxes(nodes: Iterable[str]) -> list[str]:
        return [keys[box] for box in dict.fromkeys(map(graph_view.box_of, nodes)) if box]

    group = [key for key, shown in items.items() if shown.unit is navigator.selected_group]
    is_traced = navigator.trace and navigator.selection
    return {
        "fills": {keys[box]: colour(box) for box in graph_view.picture.boxes},
        "legend": [(*entry, isinstance(entry, palette.Stroke)) for entry in legend],
        "remark": remark,
        "selected": group or boxes(navigator.selection),
        "moves": navigator.moves,
        "marked": [keys[box] for box in _highlighted_boxes(navigator, colors)],
        "hits": boxes(
            name
            for hit in navigator.results.places
            if hit.is_in(navigator.locations[-1])
            for name in (hit.node.name, *hit.lit)
        ),
        "current": [keys[box] for box in graph_view.picture.boxes if box.state is State.CURRENT],
        "steps": stepping.controls(graph_view),
        "trace": navigator.trace,
        "lit": boxes(graph_view.trace_from(list(navigator.selection), navigator.trace == "up"))
        if is_traced
        else None,
    }


def page(navigator: Navigator) -> Data:
    """Returns the viewer's `page` trait: one page of the table, with its selected rows."""
    content, selected = navigator.node_table.page(), set(navigator.selection)
    return content | {"selected": [name for name, *_ in content["rows"] if name in selected]}


def panel(navigator: Navigator, colors: Any = None) -> Data:
    """Returns the viewer's `panel` trait: the selection's details and values, and any hits."""
    graph_view, content = navigator.graph_view, details_of(navigator)
    if (name := result_of(navigator)) is not None:
        node, is_alone = graph_view.node(name), not navigator.selected_group
        if values := value_panel.of_node(graph_view, node, navigator.choice, with_inputs=is_alone):
            content["values"] = values
    if refused := readiness_colours.blockers(graph_view, colors, navigator.selection):
        content["sections"] = [details.of_blockers(refused), *content["sections"]]
    if navigator.query:
        content["search"] = _search(navigator)
    return content


def details_of(navigator: Navigator) -> Data:
    """Returns the details of the selected group, nodes or node."""
    graph_view, group = navigator.graph_view, navigator.selected_group
    nodes = [graph_view.node(name) for name in navigator.selection]
    if group or nodes[1:]:
        title = name_of(group) if group else counted(len(nodes), "node")
        return details.of_nodes(graph_view, title, nodes)
    return details.of_node(graph_view, nodes[0]) if nodes else {}


def result_of(navigator: Navigator) -> str | None:
    """Returns the node whose values stand for the selection: a group's last, or the only one."""
    if group := navigator.selected_group:
        return group.last_leaf().name
    return navigator.selection[0] if len(navigator.selection) == 1 else None


def _bindings(match: Match) -> list[list[str]]:
    """Returns each name in a pattern with what it stands for, as `find` shows them."""
    header, (row,) = matches.cells([match], match)
    return [[k, text] for k, text in zip(header, row, strict=True) if k not in ("node", "function")]


def _search(navigator: Navigator) -> Data:
    """Returns a page of the search's hits, or what there is to say of its having none."""
    (hits, miss, reason, hint), at = navigator.results, navigator.hit_at
    first = at - at % _MAX_HITS
    match = hits[at].match if hits and not navigator.is_before_hit else None
    return {
        "query": navigator.query,
        "count": len(hits),
        "at": None if navigator.is_before_hit else at,
        "first": first,
        "hits": [[h.node.name, h.node.op, h.function] for h in hits[first : first + _MAX_HITS]],
        "names": _bindings(match) if match else [],
        "miss": miss and {"fits": list(miss.lit), "node": miss.node.name, "reason": reason},
        "hint": hint,
    }
