"""Gathers what the explorer's scripts show on an exported page, the most useful first."""

from collections.abc import Iterator
from typing import Any

from tfnb.compare.diff import Diff
from tfnb.views import formatting
from tfnb.views.diagram.picture import Box
from tfnb.views.diagram.units import Mark
from tfnb.views.explorer import details, payloads, value_panel
from tfnb.views.explorer.colours import VALUE_MODES
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.page.budget import Budget, as_json
from tfnb.views.page.tables import tables_of

Data = dict[str, Any]

_MODES = ("family", "dtype", "parameters", "multiply-adds")
_MAX_PICTURES = 300


def content(navigator: Navigator, diff: Diff | None, budget: Budget) -> Data:
    """Returns the data that `page.js` reads."""
    graph_view, items = navigator.graph_view, payloads.items_of(navigator)
    view = payloads.view(navigator, "TB", _MODES[0])
    for item in view["items"].values():
        item |= {"name": formatting.clip_start(item["name"], 200), "opens": ""}
    # These two would differ between two exports of one model.
    view |= {"picture": 0, "of": "TB"}
    modes = _MODES + VALUE_MODES if graph_view.overlay else _MODES
    keys: dict[object, str] = {shown: key for key, shown in items.items()}
    data: Data = {
        "view": view,
        "paints": {mode: payloads.paint(navigator, mode) | {"steps": None} for mode in modes},
        "edges": [[keys[a.source], keys[a.target]] for a in graph_view.picture.arrows],
    }
    budget.room -= len(as_json(data))
    data["items"] = dict(budget.take(_selections(navigator), len(items), "boxes' details", 0.3))
    data["tables"] = []
    for table in tables_of(graph_view, diff):
        rows, is_nodes = table.rows, not data["tables"]
        what = f"rows of the table {table.title}"
        if is_nodes:  # A search goes through this one, and finds each row's box at its end.
            rows = ([*row, keys.get(graph_view.box_of(row[0]))] for row in rows)
            what += ", which a search cannot find"
        taken = budget.take(rows, table.length, what, 0.35 if is_nodes else 0.15)
        data["tables"].append({"title": table.title, "columns": table.columns, "rows": taken})
    ranked = _ranked(graph_view)
    data["pictures"] = _pictures(graph_view, ranked, budget)
    panels = ((name, _panel(graph_view, name)) for name in ranked)
    data["panels"] = budget.take(panels, len(ranked), "nodes' details")
    return data


def _selections(navigator: Navigator) -> Iterator[tuple[str, Data]]:
    """Yields what a click on each box or frame shows: a group's panel or a node, and its result."""
    for key, item in payloads.items_of(navigator).items():
        navigator.select_item(item, add=False)
        if navigator.selected_group:
            yield key, payloads.details_of(navigator) | {"result": payloads.result_of(navigator)}
        else:
            node = next(iter(navigator.selection), None)
            yield key, {"node": node, "result": isinstance(item, Box) and payloads.last_node(item)}
    navigator.dismiss()


def _ranked(graph_view: GraphView) -> list[str]:
    """Returns every node's name: inputs and outputs, results, what clicks select, the rest."""
    boxes = graph_view.picture.boxes
    ends = [box for box in boxes if box.mark in (Mark.INPUT, Mark.OUTPUT)]
    first = [*map(payloads.last_node, [*ends, *boxes]), *(box.nodes[0].name for box in boxes)]
    every = [*first, *graph_view.op_names, *graph_view.nodes.by_name]
    return [name for name in dict.fromkeys(every) if name in graph_view.nodes]


def _panel(graph_view: GraphView, name: str) -> Data:
    return details.of_node(graph_view, graph_view.node(name)) | {"inside": []}


def _pictures(graph_view: GraphView, ranked: list[str], budget: Budget) -> list[tuple[str, str]]:
    """Returns a picture of each op's first output in a run, or else of each filter."""
    ops, timeline, overlay = set(graph_view.op_names), graph_view.timeline, graph_view.overlay
    drawn = [name for name in ranked if name in ops]
    if timeline and overlay:
        outputs = {name: timeline.last_output(timeline.recorded(name)) for name in drawn}
        wanted = {name: output for name, output in outputs.items() if output}
        first = list(wanted.values())[:_MAX_PICTURES]
        svgs = overlay.reader.map(first, lambda subject: value_panel.plot(subject).svg)
        found = [(name, svgs[output]) for name, output in wanted.items() if svgs.get(output)]
        count = len(found) + len(list(wanted)[_MAX_PICTURES:])
        return budget.take(found, count, "pictures of values", 0.6)
    kernels = {name: value_panel.kernel_of(graph_view, graph_view.node(name)) for name in drawn}
    plots = ((name, value_panel.plot(kernel).svg) for name, kernel in kernels.items() if kernel)
    return budget.take(plots, sum(map(bool, kernels.values())), "pictures of kernels", 0.3)
