"""Colours the explorer's boxes in each of the ways that it offers."""

from collections.abc import Mapping
from typing import Any

from tfnb.analysis.weights import weight_of
from tfnb.errors import TfnbError, choices
from tfnb.views.diagram import palette
from tfnb.views.explorer import readiness_colours
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.flow import value_colours
from tfnb.views.highlights import Highlights

MODES = ("family", "dtype", "device", "parameters", "multiply-adds", *readiness_colours.MODES)
# These need the values of a run.
VALUE_MODES = ("range", "sparsity", "time")
_OPEN_SHAPES = "If an input's shape is open, set it in Shapes"


def needs_values(colors: Any) -> bool:
    """Returns whether a choice of colours is one of `VALUE_MODES`."""
    return isinstance(colors, str) and colors in VALUE_MODES


def with_names(colors: Any, renames: Mapping[str, str]) -> Any:
    """Returns a user's Series or mapping of colours, with some nodes under new names."""
    if hasattr(colors, "rename"):
        return colors.rename(renames)
    return {renames.get(name, name): value for name, value in colors.items()}


def colouring(graph_view: GraphView, colors: Any) -> palette.Colouring:
    """Returns a view's colours for one of `MODES` or `VALUE_MODES`, or for what `diagram` takes."""
    picture, graph = graph_view.picture, graph_view.nodes
    shown = (node for box in picture.boxes for node in box.nodes)
    if not isinstance(colors, str):
        # Values for the top level say nothing of a function that has been stepped into.
        if hasattr(colors, "items") and not any(node.name in colors for node in shown):
            blank = palette.colouring(picture, Highlights({}, {}, "no value"))
            return blank._replace(remark="colours go by node name")
        return palette.colouring(picture, colors)
    match colors:
        case "family":
            return palette.colouring(picture, None)
        case "dtype":
            dtypes = {n.name: graph_view.drawn_graph.info(n.name, 0).dtype or "none" for n in shown}
            return palette.colouring(picture, dtypes or None)
        case "device":
            return palette.colouring(picture, {n.name: n.device or "any" for n in shown} or None)
        case "parameters":
            weights = {box: (weight_of(graph, n) for n in box.nodes) for box in picture.boxes}
            counts = {box: sum(w.parameters for w in found if w) for box, found in weights.items()}
            return palette.by_amount(picture, counts, "parameters")
        case "multiply-adds":
            drawn_graph, batch = graph_view.costed
            costs = {box: list(map(drawn_graph.multiply_adds, box.nodes)) for box in picture.boxes}
            sums = {
                box: None if None in found else sum(filter(None, found))
                for box, found in costs.items()
            }
            found = palette.by_amount(picture, sums, f"multiply-adds{batch}")
            if None in sums.values():
                return found._replace(remark=f"{found.remark}. {_OPEN_SHAPES}")
            return found
        case _ if colors in readiness_colours.MODES:
            return readiness_colours.colouring(graph_view, colors)
        case "range" | "sparsity" | "time":
            return value_colours.colouring(picture, graph_view.timeline, colors)
    raise TfnbError(f"cannot colour by {colors!r}{choices(colors, MODES + VALUE_MODES)}")
