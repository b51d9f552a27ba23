"""The explorer's ways to colour boxes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfnb.analysis.weights import weight_of
from tfnb.core import names, ports
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, choices
from tfnb.model import boundary
from tfnb.views.diagram import palette
from tfnb.views.diagram.picture import Box
from tfnb.views.diagram.subject import Subject, choose
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.marks import Marks

MODES = ("family", "dtype", "device", "parameters", "multiply-adds", "Hexagon readiness")

Colouring = tuple[Callable[[Box], str], palette.Legend]


def colouring(graph_view: GraphView, colors: Any) -> tuple[Colouring, str]:
    """Takes one of `MODES`, or what `diagram` takes. Also returns a remark for the legend."""
    boxes, graph = graph_view.picture.boxes, graph_view.nodes
    shown = [node for box in boxes for node in box.nodes]
    if not isinstance(colors, str):
        # Values for the top level say nothing of a function that has been stepped into.
        is_elsewhere = hasattr(colors, "items") and not any(node.name in colors for node in shown)
        if is_elsewhere:
            return palette.colouring(boxes, Marks({}, {}, "no value")), "colours go by node name"
        return palette.colouring(boxes, colors), ""
    match colors:
        case "family":
            return palette.colouring(boxes, None), ""
        case "dtype":
            dtypes = {n.name: graph_view.subject.info(n.name, 0).dtype or "none" for n in shown}
            return palette.colouring(boxes, dtypes or None), ""
        case "device":
            return palette.colouring(boxes, {n.name: n.device or "any" for n in shown} or None), ""
        case "parameters":
            weights = {box: (weight_of(graph, node) for node in box.nodes) for box in boxes}
            counts = {box: sum(w.parameters for w in found if w) for box, found in weights.items()}
            return palette.by_amount(counts), "parameters"
        case "multiply-adds":
            subject, remark = _for_one_example(graph_view)
            costs = {box: [subject.multiply_adds(node) for node in box.nodes] for box in boxes}
            known = {
                box: sum(filter(None, found)) for box, found in costs.items() if None not in found
            }
            return palette.by_amount(known), remark + "; grey may be unknown" * (
                len(known) < len(costs)
            )
        case "Hexagon readiness":
            return palette.colouring(boxes, _readiness(graph_view)), ""
    raise TfnbError(f"cannot colour by {colors!r}{choices(colors, MODES)}")


def _for_one_example(graph_view: GraphView) -> tuple[Subject, str]:
    """Costs would be unknown with an open batch size."""
    shapes = {
        names.split(spec.name): Shape((1, *spec.shape.dims[1:]))
        for spec in boundary.inputs(graph_view.stored)
        if spec.shape.dims and spec.shape.dims[0] is None
    }
    if not shapes or graph_view.options.input_shapes:
        return graph_view.subject, "multiply-adds"
    return choose(
        graph_view.stored, replace(graph_view.options, input_shapes=shapes)
    ), "multiply-adds for a batch of 1"


def _readiness(graph_view: GraphView) -> Marks:
    from tfnb.targets.hexagon.readiness import assess
    from tfnb.targets.hexagon.request import Request
    from tfnb.views.results.readiness import marks

    graph, tensors = graph_view.nodes, {}
    for node in graph:
        count = len(ports.output_ports(graph, node) or ())
        infos = ((port, graph_view.subject.info(node.name, port)) for port in range(count))
        tensors[node.name] = [
            TensorSpec(names.join(node.name, at), f.dtype, Shape(f.dims)) for at, f in infos
        ]
    return marks(assess(graph, Request((), ()), tensors, experimental=False))
