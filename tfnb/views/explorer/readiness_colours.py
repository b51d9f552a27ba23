"""Colours the explorer's boxes by what a target would refuse."""

import warnings
from typing import Any

from tfnb.core import names, ports
from tfnb.core.graph import Graph, derived
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, TfnbWarning
from tfnb.model.resolver import ResolvedShapes
from tfnb.targets import TARGETS
from tfnb.targets.api import readiness
from tfnb.views.diagram import palette
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.highlights import Highlights
from tfnb.views.results.readiness import highlights

MODES = {f"{title} readiness": name for name, title in TARGETS.items()}
# The DSP's rules hold for each node alone, so they apply to any view, even while shapes are open.
_BY_NODE = "hexagon"


def colouring(graph_view: GraphView, mode: str) -> palette.Colouring:
    """Returns a view's colours for one of `MODES`, with the verdict or why there is none."""
    if MODES[mode] == _BY_NODE:
        return palette.colouring(graph_view.picture, _for_dsp(graph_view))
    labels, remark = _assessed(graph_view.stored, graph_view.options.input_shapes, MODES[mode])
    return palette.colouring(graph_view.picture, labels)._replace(remark=remark)


def refused(graph: Graph, input_shapes: ResolvedShapes | None, colors: Any) -> frozenset[str]:
    """Returns the nodes of a model that some colours mark as refused, if they are of `MODES`."""
    target = MODES.get(colors, _BY_NODE) if isinstance(colors, str) else _BY_NODE
    return frozenset() if target == _BY_NODE else _assessed(graph, input_shapes, target)[0].pinned


@derived
def _answers(graph: Graph) -> dict[object, tuple[Highlights, str]]:
    """Returns where a graph's labels and remarks are kept, by target and input shapes."""
    return {}


def _assessed(graph: Graph, given: ResolvedShapes | None, target: str) -> tuple[Highlights, str]:
    """Returns the labels for a model's nodes, and a remark for the legend."""
    shapes = {names.join(*tensor): shape for tensor, shape in (given or {}).items()}
    if (key := (target, *shapes.items())) not in _answers(graph):
        try:
            with warnings.catch_warnings(action="ignore", category=TfnbWarning):
                found = readiness(graph, target, input_shapes=shapes)
            _answers(graph)[key] = highlights(found), f"a prediction: {found.verdict}"
        except TfnbError as error:
            _answers(graph)[key] = Highlights({}, {}, "not assessed"), str(error)
    return _answers(graph)[key]


def _for_dsp(graph_view: GraphView) -> Highlights:
    """Labels each node of a view by whether the DSP would accept it."""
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
    return highlights(assess(graph, Request((), ()), tensors, experimental=False))
