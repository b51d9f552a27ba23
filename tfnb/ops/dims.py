"""Does arithmetic on shapes that are partly unknown.

A dimension is an int or None. `Dims` is a tuple of them, and None in its place is an unknown rank.
"""

import itertools
import math
from collections.abc import Iterable
from typing import TypeAlias

from tfnb.core.shape import Shape
from tfnb.errors import TfnbError

Dim: TypeAlias = int | None
Dims: TypeAlias = tuple[Dim, ...]


class OpError(TfnbError):
    """Reports that an op cannot take its inputs.

    The caller adds the node's name and the inputs' shapes.
    """


def require(condition: object, reason: str) -> None:
    """Raises `OpError` with the reason unless the condition holds."""
    if not condition:
        raise OpError(reason)


def merge_dim(a: Dim, b: Dim, what: str = "the dimensions") -> Dim:
    """Returns what is known of two dimensions that must be equal."""
    if a is not None and b is not None and a != b:
        raise OpError(f"{what} must be equal, but are {a} and {b}")
    return b if a is None else a


def merge_shapes(*shapes: Dims | None) -> Dims | None:
    """Returns what is known of shapes that must be equal.

    >>> merge_shapes((None, 3), None, (2, None))
    (2, 3)
    """
    result = None
    for dims in shapes:
        if result is None or dims is None:
            result = dims if result is None else result
        elif dims != result:
            if not Shape(result).admits(dims):
                raise OpError(
                    f"the shapes must be equal, but are {Shape(result)} and {Shape(dims)}"
                )
            result = tuple(map(merge_dim, result, dims))
    return result


def common_shape(a: Dims | None, b: Dims | None) -> Dims | None:
    """Returns what is known of a tensor that has one shape or the other.

    >>> common_shape((1, 3), (2, 3))
    (None, 3)
    """
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def broadcast(a: Dims | None, b: Dims | None) -> Dims | None:
    """Broadcasts as NumPy does. An unknown dimension may be 1.

    >>> broadcast((None, 1, 3), (5, None)), broadcast((None,), (1,))
    ((None, 5, 3), (None,))
    """
    if a is None or b is None:
        return None
    if a == b or not b:
        return a
    result = []
    for x, y in itertools.zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x not in (1, None, y) and y not in (1, None):
            raise OpError(f"{Shape(a)} and {Shape(b)} do not broadcast")
        result.append(y if x == 1 or (x is None and y != 1) else x)
    return tuple(reversed(result))


def dim_product(dims: Iterable[Dim] | None) -> Dim:
    """Returns the product of dimensions, or None if it is unknown. A zero decides it alone."""
    if dims is None:
        return None
    listed = list(dims)
    known = [dim for dim in listed if dim is not None]
    return math.prod(known) if len(known) == len(listed) or 0 in known else None


def dim_sum(dims: Iterable[Dim]) -> Dim:
    """Returns the sum of dimensions, or None if any is unknown."""
    listed = list(dims)
    known = [dim for dim in listed if dim is not None]
    return sum(known) if len(known) == len(listed) else None


def normalize_axis(axis: int, rank: int) -> int:
    """Returns an axis counted from the front."""
    require(-rank <= axis < rank, f"there is no axis {axis} in a tensor of rank {rank}")
    return axis % rank
