"""Guesses the range of pixel values that an input wants, which no graph states."""

from typing import NamedTuple

import numpy as np

from tfnb.core import names, traits, walk
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor

# These leave the scale of their first input's values as it is.
_KEEP_SCALE = traits.IDENTITY_OPS | {
    *("Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose", "StridedSlice", "Slice", "Pad"),
    *("ReverseV2", "ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"),
}


class PixelRange(NamedTuple):
    """The values of black and white, and the words that say why."""

    ends: tuple[float, float]
    reason: str


def guess(graph: Graph, tensor: str, dtype: DType) -> PixelRange:
    """Returns an integer dtype's usual range. Floats get 0 to 1, unless the graph scales bytes."""
    if not dtype.is_floating:
        return PixelRange((-128, 127) if dtype.numpy == np.int8 else (0, 255), "")
    readers = walk.invert_edges(walk.producers(graph))

    def next_at_this_scale(node: Node) -> list[Node]:
        return [reader for reader in readers[node] if reader.op in _KEEP_SCALE]

    start = graph.by_name.get(names.node_of(tensor))
    for node in walk.postorder([start] if start else [], next_at_this_scale):
        for reader in readers[node]:
            if _scales_bytes(graph, reader):
                return PixelRange((0, 255), f", since {reader.name!r} scales such values")
    return PixelRange((0, 1), ", which is a guess")


def _scales_bytes(graph: Graph, node: Node) -> bool:
    """Returns whether a node divides by about 128 or 255, or takes away a mean of bytes."""
    for tensor in node.inputs:
        source = walk.source(graph, tensor)[0]
        if source and source.op == "Cast" and source.inputs:
            source = walk.source(graph, source.inputs[0])[0]
        value = source.attrs.get("value") if source else None
        if isinstance(value, Tensor) and value.dtype.is_numeric and 0 < value.size <= 4:
            size = float(np.abs(value.numpy().astype(np.complex128)).mean())
            if node.op == "Mul":
                return 1 / 300 < size < 1 / 50
            return node.op in {"RealDiv", "Sub", "BiasAdd", *traits.ADD_OPS} and 50 < size < 300
    return False
