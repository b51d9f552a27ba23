"""Makes zeros and sums of variants, which the gradients of loops and branches need."""

from typing import Any

import numpy as np

from tfnb.ops.dims import OpError, merge_shapes, require
from tfnb.ops.state import Handle
from tfnb.ops.support.arrays import zeros
from tfnb.ops.support.tensor_list import TensorList


class Optional(Handle):
    """Holds some values, or None."""

    def __init__(self, values: list[Any] | None) -> None:
        self.values = values

    def contents(self) -> list[Any]:
        return self.values or []


def zeros_like(x: Any) -> Any:
    """Returns an array, a list or an optional with zeros in the place of its values."""
    if isinstance(x, np.ndarray):
        return zeros(x.shape, x.dtype)
    if isinstance(x, TensorList):
        return x.with_values(map(zeros_like, x.contents()))
    if isinstance(x, Optional) and x.values:
        return Optional(list(map(zeros_like, x.values)))
    return x


def add(a: Any, b: Any) -> Any:
    """Adds two arrays, lists or optionals. None is a list's unwritten element, and adds nothing."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        merge_shapes(a.shape, b.shape)
        return np.asarray(a + b)
    if isinstance(a, TensorList) and isinstance(b, TensorList):
        require(len(a) == len(b), f"lists of {len(a)} and {len(b)} elements cannot be added")
        total = a.with_values(map(add, a.contents(), b.contents()))
        total.dims = merge_shapes(a.dims, b.dims)
        return total
    if isinstance(a, Optional) and isinstance(b, Optional):
        require(len(a.contents()) == len(b.contents()), "the optionals hold different values")
        return Optional(a.values and list(map(add, a.values, b.contents())))
    raise OpError("it can add only numbers, lists to lists, and optionals to optionals")
