"""What the kernels of arithmetic share."""

import math
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, broadcast, require, same
from tfnb.ops.tensor_info import TensorInfo


def widened(x: Array) -> Array:
    """TensorFlow computes narrow floats in float32, which NumPy also does far faster."""
    kind = x.dtype.kind
    return x.astype(np.float32) if kind == "V" or (kind == "f" and x.itemsize < 4) else x


def is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


def finite_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """Returns the lowest and the highest number that a dtype holds."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    import ml_dtypes

    describe: Any = ml_dtypes.finfo
    highest = float(describe(dtype).max)
    return -highest, highest


def truncated_quotient(x: Array, y: Array) -> Any:
    """Divides integers as C does, towards zero."""
    return (x - np.fmod(x, y)) // y


def as_rows(x: Array) -> Array:
    """Merges all axes but the last. Unlike a size of -1, this works for empty tensors."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def unchanged(x: TensorInfo) -> Dims | None:
    return x.dims


def broadcast_dims(x: TensorInfo, y: TensorInfo) -> Dims | None:
    return broadcast(x.dims, y.dims)


def equal_dims(x: TensorInfo, y: TensorInfo) -> Dims | None:
    return same(x.dims, y.dims)


def at_least(x: TensorInfo, rank: int, what: str = "the input") -> Dims | None:
    """Returns the dimensions of a tensor that must have some rank or more."""
    require(x.dims is None or len(x.dims) >= rank, f"{what} must have rank {rank} or more")
    return x.dims


def count_in(x: TensorInfo, what: str) -> int | None:
    """Returns the value of a scalar that must not be negative."""
    x.ranked(0, what)
    count = x.scalar()
    require((count or 0) >= 0, f"{what} must not be negative, but is {count}")
    return count
