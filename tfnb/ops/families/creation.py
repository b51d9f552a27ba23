"""Filled tensors, ranges and one-hot codes."""

import math
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support import variants
from tfnb.ops.support.arrays import full, vector_as_dims, zeros
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo


def _fill_dims(shape: TensorInfo, value: TensorInfo) -> Dims | None:
    # Old graphs give the value as a vector of one.
    require(value.dims in (None, (), (1,), (None,)), "the value must be a scalar")
    return vector_as_dims(shape)


@op("Fill", shape=_fill_dims, moves=(1,))
def fill(shape: Array, value: Array) -> Array:
    return full(shape.ravel().tolist(), value)


@op("Empty", shape=vector_as_dims, evaluated=False)
def empty(shape: Array, *, dtype: DType) -> Array:
    return zeros(shape.ravel().tolist(), dtype.numpy)


def _zeros_or_ones_info(x: TensorInfo, *, op: str) -> TensorInfo:
    """Returns the input's shape, and for a small integer tensor the value too.

    That is known whatever the input holds. Such integers serve as the corners of slices.
    """
    dims = x.fully_defined_dims
    if (
        dims is not None
        and x.dtype
        and x.dtype.is_integer
        and 0 < math.prod(dims) <= MAX_EVALUATED_ELEMENTS
    ):
        return TensorInfo.of(np.full(dims, op == "OnesLike", x.dtype.numpy))
    return TensorInfo(x.dims, handle_data=x.handle_data)


@op("ZerosLike", shape=_zeros_or_ones_info)
def zeros_like(x: Any) -> Any:
    return variants.zeros_like(x)


@op("OnesLike", shape=_zeros_or_ones_info)
def ones_like(x: Array) -> Array:
    return np.ones(x.shape, x.dtype)


def _range_length(start: Array, limit: Array, delta: Array) -> int:
    require(delta != 0, "the step is 0")
    require(start <= limit if delta > 0 else start >= limit, "the step leads away from the limit")
    if delta.dtype.kind in "iu":
        return -((int(start.item()) - int(limit.item())) // int(delta.item()))
    # The rounding of the inputs' own type decides whether the last step is taken.
    with np.errstate(all="ignore"):
        steps = float(((limit - start) / delta).item())
    require(steps < 2**63, "the range is too long")
    return math.ceil(steps)


def _range_dims(start: TensorInfo, limit: TensorInfo, delta: TensorInfo) -> Dims:
    for info in (start, limit, delta):
        require(info.dims in (None, (), (1,), (None,)), "start, limit and step must be scalars")
    if start.value is None or limit.value is None or delta.value is None:
        return (None,)
    return (_range_length(start.value, limit.value, delta.value),)


@op("Range", shape=_range_dims)
def arange(start: Array, limit: Array, delta: Array) -> Array:
    length = _range_length(start, limit, delta)
    steps: Array = np.arange(length).astype(start.dtype, copy=False) * delta + start
    return steps


def _lin_space_dims(start: TensorInfo, stop: TensorInfo, count: TensorInfo) -> Dims:
    for info in (start, stop, count):
        info.with_rank(0, "each of start, stop and num")
    length = count.scalar()
    require(length is None or length > 0, "num must be positive")
    return (length,)


@op("LinSpace", shape=_lin_space_dims)
def lin_space(start: Array, stop: Array, count: Array) -> Array:
    require(count > 0, "num must be positive")
    points = full([int(count)], start)
    if count > 1:
        step = (stop - start) / (count - 1).astype(start.dtype)
        points += np.arange(len(points)).astype(start.dtype) * step
        points[-1] = stop
    return points


def _broadcast_to_dims(x: TensorInfo, shape: TensorInfo) -> Dims | None:
    shape.with_rank(1, "a shape")
    sizes = vector_as_dims(shape)
    if sizes is None or x.dims is None:
        return sizes
    extra = len(sizes) - len(x.dims)
    pairs = list(zip((1,) * extra + x.dims, sizes, strict=False))
    if extra < 0 or any(dim not in (1, None, size) and size is not None for dim, size in pairs):
        raise OpError(f"{Shape(x.dims)} does not broadcast to {Shape(sizes)}")
    return tuple(size if dim in (1, None) else dim for dim, size in pairs)


@op("BroadcastTo", shape=_broadcast_to_dims, moves=(0,))
def broadcast_to(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, shape.tolist())


def _one_hot_dims(
    indices: TensorInfo, depth: TensorInfo, on: TensorInfo, off: TensorInfo, *, axis: int
) -> Dims | None:
    for info in (depth, on, off):
        info.with_rank(0, "each of depth, on_value and off_value")
    require(axis >= -1, "the only negative axis allowed is -1")
    if indices.dims is None:
        return None
    at = normalize_axis(axis, len(indices.dims) + 1)
    return (*indices.dims[:at], depth.scalar(), *indices.dims[at:])


@op("OneHot", shape=_one_hot_dims)
def one_hot(indices: Array, depth: Array, on: Array, off: Array, *, axis: int) -> Array:
    """Returns a one-hot code for each index. An index that is out of range turns nothing on."""
    codes = full([indices.size, int(depth)], off)
    places = indices.ravel().astype(np.int64)
    rows = np.flatnonzero((places >= 0) & (places < depth))
    codes[rows, places[rows]] = on[()]
    return np.moveaxis(codes.reshape(*indices.shape, int(depth)), -1, axis)
