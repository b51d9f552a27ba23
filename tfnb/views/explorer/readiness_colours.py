"""Colours the explorer's boxes by what a target would refuse."""

import warnings
from collections.abc import Collection
from typing import Any

from tfnb.core import names, ports
from tfnb.core.graph import Graph, derived
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, TfnbWarning
from tfnb.model.resolver import ResolvedShapes
from tfnb.targets import TARGETS
from tfnb.targets.api import readiness
from tfnb.targets.report import Blocker, Readiness
from tfnb.views.diagram import palette
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.highlights import Highlights
from tfnb.views.results.readiness import highlights

MODES = {f"{title} readiness": name for name, title in TARGETS.items()}
# The DSP's rules hold for each node alone, so they apply to any view, even while shapes are open.
_BY_NODE = "hexagon"


def colouring(graph_view: GraphView, mode: str) -> palette.Colouring:
    """Returns a view's colours for one of `MODES`, with the verdict or why there is none."""
    found = _of_view(graph_view, MODES[mode])
    if isinstance(found, str):
        labels, remark = Highlights({}, {}, "not assessed"), found
    else:
        labels = highlights(found)
        remark = "" if MODES[mode] == _BY_NODE else f"a prediction: {found.verdict}"
    return palette.colouring(graph_view.picture, labels)._replace(remark=remark)


def blockers(graph_view: GraphView, colors: Any, nodes: Collection[str]) -> list[Blocker]:
    """Returns why the boxes of some nodes would be refused, if the colours are of `MODES`."""
    target = MODES.get(colors) if nodes and isinstance(colors, str) else None
    found = _of_view(graph_view, target) if target else ""
    if isinstance(found, str):
        return []
    boxes = set(filter(None, map(graph_view.box_of, nodes)))
    chosen = {*nodes, *(node.name for box in boxes for node in box.nodes)}
    return [blocker for blocker in found.blockers if blocker.node in chosen]


def refused(graph: Graph, input_shapes: ResolvedShapes | None, colors: Any) -> frozenset[str]:
    """Returns the nodes of a whole model that some colours mark as refused."""
    target = MODES.get(colors, _BY_NODE) if isinstance(colors, str) else _BY_NODE
    found = "" if target == _BY_NODE else _of_model(graph, input_shapes, target)
    return frozenset() if isinstance(found, str) else frozenset(b.node for b in found.blockers)


def _of_view(graph_view: GraphView, target: str) -> Readiness | str:
    """Returns the report that colours a view, or why there is none."""
    if target == _BY_NODE and not graph_view.stored.origin.lite:
        return _for_dsp(graph_view)
    return _of_model(graph_view.stored, graph_view.options.input_shapes, target)


@derived
def _answers(graph: Graph) -> dict[object, Readiness | str]:
    """Returns where a graph's reports are kept, by target and input shapes."""
    return {}


def _of_model(graph: Graph, given: ResolvedShapes | None, target: str) -> Readiness | str:
    shapes = {names.join(*tensor): shape for tensor, shape in (given or {}).items()}
    if (key := (target, *shapes.items())) not in _answers(graph):
        try:
            with warnings.catch_warnings(action="ignore", category=TfnbWarning):
                _answers(graph)[key] = readiness(graph, target, input_shapes=shapes)
        except TfnbError as error:
            _answers(graph)[key] = str(error)
    return _answers(graph)[key]


def _for_dsp(graph_view: GraphView) -> Readiness:
    """Returns what the DSP would refuse of the nodes in a view."""
    from tfnb.targets.hexagon.readiness import assess
    from tfnb.targets.hexagon.request import Request

    graph, tensors = graph_view.nodes, {}
    for node in graph:
        count = len(ports.output_ports(graph, node) or ())
        infos = ((port, graph_view.drawn_graph.info(node.name, port)) for port in range(count))
        tensors[node.name] = [
            TensorSpec(names.join(node.name, at), info.dtype, Shape(info.dims))
            for at, info in infos
        ]
    return assess(graph, Request((), ()), tensors, experimental=False)
