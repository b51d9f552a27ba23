"""What has to change in a node for another batch size, said without naming that size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from tfnb.core.node import Node

# A node's function, or "" at the top level, and its name.
Site: TypeAlias = tuple[str, str]

_RANDOM_SHAPED = """
    ParameterizedTruncatedNormal RandomGamma RandomPoisson RandomPoissonV2 RandomStandardNormal
    RandomUniform RandomUniformInt StatelessRandomNormal StatelessRandomNormalV2
    StatelessRandomUniform StatelessRandomUniformInt StatelessRandomUniformIntV2
    StatelessRandomUniformV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 TruncatedNormal
"""
RANDOM_OPS = frozenset(_RANDOM_SHAPED.split())
RESHAPE_OPS = frozenset({"Reshape", "QuantizedReshape"})
# For each op that is told a size for each axis of its result, the input that tells it.
SIZE_INPUT = {
    **dict.fromkeys((*RANDOM_OPS, "Fill", "Empty", "Conv2DBackpropInput"), 0),
    **dict.fromkeys(("Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"), 0),
    **dict.fromkeys((*RESHAPE_OPS, "BroadcastTo", "Tile", "Range", "SparseToDense"), 1),
    **dict.fromkeys(("Slice", "StridedSlice", "ScatterNd"), 2),
}


class PerRow(NamedTuple):
    """A size that is the batch size times `factor`."""

    factor: int


# The elements of a small integer input. None keeps the one that is there.
Sizes: TypeAlias = tuple[int | PerRow | None, ...]


@dataclass(frozen=True)
class Mend:
    """The change to one node. Inputs go by their places.

    Attributes:
        node: The node with another op or other attributes, or None if those stay.
        sizes: Inputs whose elements change.
        stretched: Inputs that are the same for every row, and the axis to repeat each along.
        first_row: Inputs of which the node is to see the first row alone.
    """

    node: Node | None = None
    sizes: Mapping[int, Sizes] = field(default_factory=dict)
    stretched: Mapping[int, int] = field(default_factory=dict)
    first_row: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.node or self.sizes or self.stretched or self.first_row)


class Obstacle(Exception):
    """A node prevents another batch size. The message names it.

    It is no `TfnbError`, since inference would note that as a clash and go on.

    Attributes:
        site: The node, or None if only the message knows it.
        is_final: No other reading of the nodes before it could help.
        is_shared: The node's result is one for the whole batch.
    """

    def __init__(
        self, site: Site | None, message: str, *, is_final: bool = False, is_shared: bool = False
    ) -> None:
        super().__init__(message)
        self.site, self.is_final, self.is_shared = site, is_final, is_shared
