"""Slices."""

from typing import Any

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, broadcast, merge_shapes
from tfnb.ops.registry import OpFunction, op
from tfnb.ops.support.arrays import common_length, unknown_dims, vector_as_dims, zeros
from tfnb.ops.support.strided_slice import strided_dims, strided_index
from tfnb.ops.tensor_info import TensorInfo


def _slice_size(dim: Dim, start: Dim, size: Dim) -> Dim:
    """Returns the length of a slice along one axis. A size of -1 takes all that is left."""
    first, least = start or 0, max(size or 0, 0)
    if first < 0 or (size or 0) < -1 or (dim is not None and first + least > dim):
        start_text, size_text, dim_text = ("?" if n is None else n for n in (start, size, dim))
        raise OpError(f"{size_text} elements from {start_text} on are not among {dim_text}")
    if size == -1:
        return None if dim is None or start is None else dim - start
    return size


def _slice_dims(x: TensorInfo, begin: TensorInfo, size: TensorInfo) -> Dims | None:
    blank = unknown_dims(common_length(x.rank, begin, size, what="begin and size"))
    if blank is None:
        return None
    return tuple(map(_slice_size, x.dims or blank, begin.ints() or blank, size.ints() or blank))


@op("Slice", shape=_slice_dims, moves=(0,))
def slice_of(x: Array, begin: Array, size: Array) -> Array:
    starts = begin.tolist()
    sizes = map(_slice_size, x.shape, starts, size.tolist())
    index: list[Any] = [slice(at, at + n) for at, n in zip(starts, sizes, strict=True)]
    part: Array = x[tuple(index)] if index else x
    return part


def _strided_slice_dims(x: TensorInfo, *bounds: TensorInfo, **masks: Any) -> Dims | None:
    return strided_dims(x.dims, *bounds, **masks)


def _strided_slice_shortcut(x: TensorInfo, *bounds: TensorInfo, **masks: Any) -> OpFunction | None:
    values = [bound.value for bound in bounds if bound.value is not None]
    if len(values) < len(bounds):
        return None
    index = strided_index(*values, **masks)
    return lambda x, *bounds: x[index]


@op("StridedSlice", shape=_strided_slice_dims, shortcut=_strided_slice_shortcut, moves=(0,))
def strided_slice(x: Array, begin: Array, end: Array, strides: Array, **masks: Any) -> Array:
    part: Array = x[strided_index(begin, end, strides, **masks)]
    return part


def _gradient_dims(
    shape: TensorInfo,
    begin: TensorInfo,
    end: TensorInfo,
    strides: TensorInfo,
    dy: TensorInfo,
    **masks: Any,
) -> Dims | None:
    dims = vector_as_dims(shape)
    merge_shapes(strided_dims(dims, begin, end, strides, **masks), dy.dims)
    return dims


@op("StridedSliceGrad", shape=_gradient_dims)
def strided_slice_gradient(
    shape: Array, begin: Array, end: Array, strides: Array, dy: Array, **masks: Any
) -> Array:
    dx = zeros(shape.tolist(), dy.dtype)
    part = dx[strided_index(begin, end, strides, **masks)]
    merge_shapes(part.shape, dy.shape)
    part[...] = dy
    return dx


def _update_dims(
    x: TensorInfo,
    begin: TensorInfo,
    end: TensorInfo,
    strides: TensorInfo,
    value: TensorInfo,
    **masks: Any,
) -> Dims | None:
    part = strided_dims(x.dims, begin, end, strides, **masks)
    both = broadcast(part, value.dims)
    if part and both and not Shape(part).admits(both[-len(part) :]):
        raise OpError(f"{Shape(value.dims)} does not broadcast to the slice, {Shape(part)}")
    return x.dims


@op("TensorStridedSliceUpdate", shape=_update_dims, moves=(0, 4))
def strided_update(
    x: Array, begin: Array, end: Array, strides: Array, value: Array, **masks: Any
) -> Array:
    result = x.copy()
    result[strided_index(begin, end, strides, **masks)] = value
    return result
