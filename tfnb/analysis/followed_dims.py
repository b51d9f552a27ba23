"""Reads and writes which dimensions of a custom op's outputs follow those of its inputs.

`_output_shapes` leaves an open batch size open. This fills it in once an input's is known.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfnb.core.node import Node
from tfnb.ops.dims import Dims
from tfnb.ops.tensor_info import TensorInfo

ATTR = "_output_dims_follow"


class Link(NamedTuple):
    """Says that a dimension of an output is a multiple of a dimension of an input."""

    output: int
    axis: int
    input: int
    input_axis: int
    factor: int


def encoded(links: Iterable[Link]) -> tuple[int, ...]:
    """Returns the attribute's value: the numbers of all the links in one list."""
    return tuple(number for link in links for number in link)


def filled_in(
    node: Node, recorded: list[Dims | None], inputs: Sequence[TensorInfo]
) -> list[Dims | None]:
    """Returns a node's recorded shapes, with each open dimension on which all its links agree."""
    numbers = node.attrs.get(ATTR)
    if not isinstance(numbers, tuple) or not all(type(n) is int and n >= 0 for n in numbers):
        return recorded
    sizes: dict[tuple[int, int], set[int | None]] = {}
    for link in map(Link._make, zip(*[iter(numbers)] * len(Link._fields), strict=False)):
        dims = (inputs[link.input].dims if link.input < len(inputs) else None) or ()
        size = dims[link.input_axis] if link.input_axis < len(dims) else None
        sizes.setdefault((link.output, link.axis), set()).add(size and size * link.factor)
    agreed = {place: found.pop() for place, found in sizes.items() if len(found) == 1}
    return [
        dims and tuple(agreed.get((at, axis)) if d is None else d for axis, d in enumerate(dims))
        for at, dims in enumerate(recorded)
    ]
