"""Tells from the nodes after an input what pictures it wants, where the input does not say."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tfnb.core import names, traits, walk
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.model.boundary import stated_shape

_KEEP_BOTH = traits.IDENTITY_OPS | {
    *("Cast", "ExpandDims", "Pad", "MirrorPad", "ReverseV2"),
    *("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"),
}
# These leave the scale of their input's values as it is.
_KEEP_SCALE = _KEEP_BOTH | {
    *("Reshape", "Squeeze", "Transpose", "StridedSlice", "Slice", "Split", "Unpack")
}
_DIVISIONS = {"Div", "RealDiv"}
_SHIFTS = {"Sub", "BiasAdd", *traits.ADD_OPS}
# These leave the number of channels as it is.
_KEEP_CHANNELS = _KEEP_BOTH | _DIVISIONS | _SHIFTS | traits.BATCH_NORM_OPS | {"Mul"}


class PixelRange(NamedTuple):
    """The values of black and white, and the words that say why."""

    ends: tuple[float, float]
    reason: str


class Convolution(NamedTuple):
    """What a convolution asks of its input."""

    channels: int | None
    is_channels_first: bool


def pixel_range(graph: Graph, tensor: str, dtype: DType) -> PixelRange:
    """Returns an integer dtype's usual range. Floats get 0 to 1, unless the graph scales bytes."""
    if not dtype.is_floating:
        return PixelRange((-128, 127) if dtype.numpy == np.int8 else (0, 255), "")
    for reader in _readers(graph, tensor, _KEEP_SCALE):
        if _scales_bytes(graph, reader):
            return PixelRange((0, 255), f", since {reader.name!r} scales such values")
    return PixelRange((0, 1), ", which is a guess")


def convolution(graph: Graph, tensor: str) -> Convolution | None:
    """Returns a convolution that gets a tensor's channels as they are, if there is one."""
    for reader in _readers(graph, tensor, _KEEP_CHANNELS):
        if reader.op in ("Conv2D", "DepthwiseConv2dNative") and len(reader.inputs) == 2:
            dims = _weight_dims(graph, reader.inputs[1])
            if len(dims) == 4:
                return Convolution(dims[2], reader.attrs.get("data_format") == "NCHW")
    return None


def _readers(graph: Graph, tensor: str, through: Collection[str]) -> list[Node]:
    """Returns the nodes that read a tensor's node, at once or through some ops."""
    start = graph.by_name.get(names.node_of(tensor))
    if start is None:
        return []
    readers = walk.consumers(graph)
    passed = walk.postorder([start], lambda node: [n for n in readers[node] if n.op in through])
    return [reader for node in reversed(passed) for reader in readers[node]]


def _stored(graph: Graph, tensor: str) -> Node | None:
    """Returns the node that a tensor comes from, looking through one cast or read."""
    source = walk.source(graph, tensor)[0]
    if source and source.op in ("Cast", "ReadVariableOp") and source.inputs:
        return walk.source(graph, source.inputs[0])[0]
    return source


def _weight_dims(graph: Graph, tensor: str) -> tuple[int | None, ...]:
    """Returns the dimensions of a constant or a variable, or none if they are not stated."""
    if (source := _stored(graph, tensor)) is None:
        return ()
    value = source.attrs.get("value")
    return value.shape if isinstance(value, Tensor) else stated_shape(graph, source).dims or ()


def _scales_bytes(graph: Graph, node: Node) -> bool:
    """Returns whether a node divides by about 128 or 255, or takes away a mean of bytes."""
    for tensor in node.inputs:
        source = _stored(graph, tensor)
        value = source.attrs.get("value") if source else None
        if isinstance(value, Tensor) and value.dtype.is_numeric and 0 < value.size <= 4:
            size = float(np.abs(value.numpy().astype(np.complex128)).mean())
            if node.op == "Mul":
                return 1 / 300 < size < 1 / 50
            return node.op in _DIVISIONS | _SHIFTS and 50 < size < 300
    return False
