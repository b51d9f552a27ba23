"""Provides the helpers and shape rules that arithmetic ops share."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, broadcast, merge_shapes, require
from tfnb.ops.tensor_info import TensorInfo


def is_narrow(x: Array) -> bool:
    """Returns whether an array holds floats that are narrower than float32."""
    kind = x.dtype.kind
    return kind == "V" or (kind == "f" and x.itemsize < 4)


def upcast(x: Array) -> Array:
    """Returns floats narrower than float32 as float32, and any other array as it is.

    TensorFlow computes them in float32, which NumPy also does far faster and with less error.
    """
    return x.astype(np.float32) if is_narrow(x) else x


def sigmoid(x: Array) -> Any:
    """Computes the logistic function."""
    return 1 / (1 + np.exp(-x))


def is_integer(x: Array) -> bool:
    """Returns whether an array holds signed or unsigned integers."""
    return x.dtype.kind in "iu"


def finite_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """Returns the lowest and the highest number that a dtype holds."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    import ml_dtypes

    describe: Any = ml_dtypes.finfo
    highest = float(describe(dtype).max)
    return -highest, highest


def truncate_divide(x: Array, y: Array) -> Any:
    """Divides integers as C does, towards zero."""
    return (x - np.fmod(x, y)) // y


def unchanged_dims(x: TensorInfo) -> Dims | None:
    """Returns the output's shape for an op that keeps its input's."""
    return x.dims


def broadcast_dims(x: TensorInfo, y: TensorInfo) -> Dims | None:
    """Returns the output's shape for an op that broadcasts its two inputs."""
    return broadcast(x.dims, y.dims)


def equal_dims(x: TensorInfo, y: TensorInfo) -> Dims | None:
    """Returns the output's shape for an op whose two inputs must have the same shape."""
    return merge_shapes(x.dims, y.dims)


def scalar_or_equal_dims(*inputs: TensorInfo) -> Dims | None:
    """Returns the output's shape for an op whose inputs each have that shape or are scalars."""
    shapes = [x.dims for x in inputs if x.dims != ()]
    return merge_shapes(*shapes) if shapes else ()


def scalar_count(x: TensorInfo, what: str) -> int | None:
    """Returns the value of a scalar that must not be negative."""
    x.with_rank(0, what)
    count = x.scalar()
    require((count or 0) >= 0, f"{what} must not be negative, but is {count}")
    return count
