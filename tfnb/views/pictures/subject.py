"""Holds a tensor to draw, with what its graph says about how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from tfnb.core import traits, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.views.families import family

_PASSING_OPS = traits.READ_OPS | {"Cast", "Dequantize", "Reshape", "Squeeze", "ExpandDims"}
_PASSING_OPS |= {"ResizeNearestNeighbor", "Slice"}
_SPECTRAL_OPS = frozenset({"AudioSpectrogram", "Mfcc", "RFFT", "ComplexAbs"})
_IMAGE_CHANNELS = (1, 3)


class Role(Enum):
    """What a tensor is to its model, where that decides its picture."""

    NONE = auto()
    INPUT = auto()
    WEIGHT = auto()  # Or the gradient of a filter.
    SCORES = auto()
    ATTENTION = auto()
    SPECTRUM = auto()
    POWER_SPECTRUM = auto()
    CHOICE = auto()  # The place of each greatest value.


@dataclass(frozen=True)
class Subject:
    """A tensor to draw.

    Attributes:
        channel_axis: 1 or -1 if its graph says where the channels are.
        labels: The names of the classes.
        classes: How many classes its whole numbers were chosen among, if that is known.
        backdrop: The picture that the model was fed, to lay a mask over.
        dtype: Its dtype in the graph, where NumPy's may have another name.
    """

    array: Array
    name: str = ""
    role: Role = Role.NONE
    channel_axis: int | None = None
    labels: Sequence[str] | None = None
    classes: int | None = None
    backdrop: "Subject | None" = None
    dtype: DType | None = None

    @property
    def description(self) -> str:
        """Its dtype and shape."""
        return f"{self.dtype or DType.of(self.array.dtype)} {Shape(self.array.shape)}"

    @cached_property
    def channels_last(self) -> Array:
        """Its values with the channels on the last axis, and a complex one as its magnitude."""
        array = np.abs(self.array) if self.array.dtype.kind == "c" else self.array
        return np.moveaxis(array, 1, -1) if self._has_channels_first else array

    @property
    def _has_channels_first(self) -> bool:
        """Whether the graph says so, or else the shape does, by ending in a larger plane."""
        if self.array.ndim < 4 or self.role is Role.WEIGHT:
            return False
        if self.channel_axis or self.role is Role.ATTENTION:
            return self.channel_axis == 1 or self.role is Role.ATTENTION
        second, height, width = self.array.shape[1], *self.array.shape[-2:]
        is_picture = (
            second in _IMAGE_CHANNELS and min(height, width) > 4 and self.role is Role.INPUT
        )
        is_square = height == width != second and width > 1
        return is_picture or is_square

    @property
    def is_picture(self) -> bool:
        """Whether it has a picture's shape, with or without a batch."""
        shape, is_bytes = self.channels_last.shape, self.array.dtype == np.uint8
        if len(shape) not in (3, 4) or min(shape[-3:-1]) < 4 or self.role is Role.WEIGHT:
            return False
        return shape[-1] in _IMAGE_CHANNELS or (shape[-1] == 4 and is_bytes)


def role_of(graph: Graph, node: Node) -> Role:
    """Returns the role of a node's outputs, looking back through the ops that only pass them on."""
    origin = passed_from(graph, node)[-1]
    kind = family(origin.op)
    if kind == "weight" or origin.op.endswith("BackpropFilter"):
        return Role.WEIGHT
    if kind == "input" or origin.op.startswith("Decode"):
        return Role.INPUT
    if origin.op in ("Softmax", "LogSoftmax"):
        return Role.ATTENTION if _weighs_values(graph, origin) else Role.SCORES
    if origin.op in ("ArgMax", "ArgMin"):
        return Role.CHOICE
    if origin.op == "AudioSpectrogram" and origin.attrs.get("magnitude_squared"):
        return Role.POWER_SPECTRUM
    return Role.SPECTRUM if origin.op in _SPECTRAL_OPS else Role.NONE


def passed_from(graph: Graph, node: Node) -> list[Node]:
    """Returns a node, and those before it up to the one that made its values."""

    def source(reader: Node) -> list[Node]:
        first = reader.sources[:1] if reader.op in _PASSING_OPS and reader.inputs else ()
        return [graph[name] for name in first if name in graph]

    return walk.postorder([node], source)[::-1]


def _weighs_values(graph: Graph, softmax: Node) -> bool:
    """Returns whether a softmax goes on into a product with what is no weight, as in attention."""
    for node in graph:
        if node.op == "Einsum" or node.op.startswith("BatchMatMul"):
            chains = [passed_from(graph, graph[name]) for name in node.sources if name in graph]
            if any(softmax in chain for chain in chains):
                return all(family(chain[-1].op) != "weight" for chain in chains)
    return False
