"""Tells from a graph what a tensor is to its model, where that decides its picture."""

from enum import Enum, auto

from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.lite.ops import UNPACKING_OPS
from tfnb.core.node import Node
from tfnb.views.families import family

_PASSING_OPS = traits.READ_OPS | {"Cast", "Dequantize", "Reshape", "Squeeze", "ExpandDims"}
_PASSING_OPS |= {"ResizeNearestNeighbor", "Slice"} | UNPACKING_OPS
_SPECTRAL_OPS = frozenset({"AudioSpectrogram", "Mfcc", "RFFT", "ComplexAbs"})
# These may make a mel or a log spectrogram of a spectrogram.
_SPECTRUM_KEEPING_OPS = _PASSING_OPS | traits.ADD_OPS | {"Log", "Square", "Mul", "Maximum"}
_SPECTRUM_KEEPING_OPS |= {"MatMul", "BatchMatMulV2", "StridedSlice", "Real"}
_MASKING_OPS = traits.BROADCASTING_OPS | {"Identity", "Cast", "Select", "SelectV2"}
# These may mask, drop out or rescale a softmax's results.
_SCALING_OPS = _PASSING_OPS | traits.FAKE_QUANT_OPS | {"Mul", "RealDiv", "Select", "SelectV2"}


class Role(Enum):
    """What a tensor is to its model."""

    NONE = auto()
    INPUT = auto()
    WEIGHT = auto()
    FILTER = auto()  # A convolution's weight, or its gradient.
    TRANSPOSED_FILTER = auto()  # A transposed convolution's, with its outputs before its inputs.
    LITE_FILTER = auto()  # TensorFlow Lite's, with its outputs on the first axis.
    SCORES = auto()
    ATTENTION = auto()  # Before its softmax or after.
    SPECTRUM = auto()
    POWER_SPECTRUM = auto()
    CHOICE = auto()  # The place of each greatest value.

    @property
    def is_weight(self) -> bool:
        """Whether it is learnt or constant, and so has no batch."""
        return self in (Role.WEIGHT, Role.FILTER, Role.TRANSPOSED_FILTER, Role.LITE_FILTER)


def role_of(graph: Graph, node: Node) -> Role:
    """Returns the role of a node's outputs, looking back through the ops that only pass them on."""
    origin = origin_of(graph, node)
    if family(origin.op) == "weight":
        return _filters(graph).get(origin, Role.WEIGHT)
    if origin.op.endswith("BackpropFilter"):
        return Role.FILTER
    if family(origin.op) == "input" or origin.op.startswith("Decode"):
        return Role.INPUT
    if origin in _attention(graph):
        return Role.ATTENTION
    if origin.op in ("Softmax", "LogSoftmax"):
        return Role.SCORES
    if origin.op in ("ArgMax", "ArgMin"):
        return Role.CHOICE
    if origin.op == "AudioSpectrogram" and origin.attrs.get("magnitude_squared"):
        return Role.POWER_SPECTRUM
    is_spectral = origin_of(graph, node, _SPECTRUM_KEEPING_OPS).op in _SPECTRAL_OPS
    return Role.SPECTRUM if is_spectral else Role.NONE


def origin_of(graph: Graph, node: Node, through: frozenset[str] = _PASSING_OPS) -> Node:
    """Returns the node that made a node's values, going back along some ops' first inputs."""
    return walk.postorder([node], lambda n: _sources(graph, n)[: n.op in through])[0]


def _sources(graph: Graph, node: Node) -> list[Node]:
    return [graph[name] for name in map(names.node_of, node.inputs) if name in graph]


@derived
def _filters(graph: Graph) -> dict[Node, Role]:
    """Returns the weights that convolutions read. A gradient's transposed one does not count."""
    found: dict[Node, Role] = {}
    for node in graph:
        if family(node.op) == "convolution" and (sources := _sources(graph, node))[1:]:
            weight = origin_of(graph, sources[1])
            is_transposed = "BackpropInput" in node.op and found.get(weight) is not Role.FILTER
            found[weight] = Role.TRANSPOSED_FILTER if is_transposed else Role.FILTER
            if node.op in ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"):
                found[weight] = Role.LITE_FILTER
    return found


@derived
def _attention(graph: Graph) -> set[Node]:
    """Returns each softmax that weighs what is no weight, its scores, and its masked results."""
    factors = []
    for node in graph:
        if node.op == "Einsum" or node.op.startswith("BatchMatMul"):
            sources = _sources(graph, node)
            if all(family(origin_of(graph, source).op) != "weight" for source in sources):
                factors += sources

    def unscaled(node: Node) -> list[Node]:
        return _sources(graph, node) if node.op in _SCALING_OPS or node.op == "Transpose" else []

    def scores(node: Node) -> list[Node]:
        return _sources(graph, node) if node.op in _MASKING_OPS or node.op == "Softmax" else []

    found: set[Node] = set()
    for node in walk.postorder(factors, unscaled):
        # After a Transpose, a row may no longer be a query.
        if node.op == "Softmax" or (node.op != "Transpose" and found.intersection(unscaled(node))):
            found.add(node)
    return found | walk.reachable((node for node in found if node.op == "Softmax"), scores)
