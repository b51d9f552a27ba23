"""Reading and changing shapes."""

import math

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, broadcast, normalize_axis, require
from tfnb.ops.registry import OpFunction, op
from tfnb.ops.support.arrays import check_indices, reshape_dims, unknown_dims, with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo


def _sizes_as_array(values: int | tuple[int, ...], out_type: str) -> Array:
    counts = np.array(values, np.int64)
    require(out_type != "int32" or counts.max(initial=0) < 2**31, "a size is too large for int32")
    return counts


def shape_info(x: TensorInfo) -> TensorInfo:
    return TensorInfo((None,)) if x.dims is None else TensorInfo.of_ints(x.dims)


@op("Shape", shape=shape_info)
def shape_of(x: Array, *, out_type: str = "int32") -> Array:
    return _sizes_as_array(x.shape, out_type)


@op("ShapeN", shape=lambda xs: list(map(shape_info, xs)))
def shapes_of(xs: list[Array], *, out_type: str = "int32") -> list[Array]:
    return [_sizes_as_array(x.shape, out_type) for x in xs]


def _size_info(x: TensorInfo) -> TensorInfo:
    size = x.size
    return TensorInfo.of_ints(size if size is not None and size < 2**63 else None)


@op("Size", shape=_size_info)
def size_of(x: Array, *, out_type: str = "int32") -> Array:
    return _sizes_as_array(math.prod(x.shape), out_type)


@op("Rank", shape=lambda x: TensorInfo.of_ints(x.rank))
def rank_of(x: Array) -> int:
    return len(x.shape)


def _reshape_dims(x: TensorInfo, shape: TensorInfo) -> Dims | None:
    require(shape.rank in (None, 0, 1), "a shape must be a vector")
    sizes = shape.ints()
    return None if sizes is None else reshape_dims(x.dims, sizes)


def _reshape_shortcut(x: TensorInfo, *how: TensorInfo, out: TensorInfo) -> OpFunction | None:
    """Leaves a shape or an axis that may change to the kernel, which checks it each time."""
    dims = out.fully_defined_dims
    if dims is None or any(info.value is None for info in how):
        return None
    return lambda x, *how: x.reshape(dims)


@op("Reshape", shape=_reshape_dims, shortcut=_reshape_shortcut, moves=(0,))
def reshape(x: Array, shape: Array) -> Array:
    sizes = shape.ravel().tolist()
    # NumPy takes any negative size for -1, and refuses -1 beside 0.
    if not x.size or min(sizes, default=0) < -1:
        sizes = [size or 0 for size in reshape_dims(x.shape, tuple(sizes))]
    return x.reshape(sizes)


def _expand_dims(x: TensorInfo, axis: TensorInfo) -> Dims | None:
    at = axis.scalar()
    if x.dims is None:
        return None
    if at is None:
        return unknown_dims(len(x.dims) + 1) if x.dims else (1,)
    at = normalize_axis(at, len(x.dims) + 1)
    return (*x.dims[:at], 1, *x.dims[at:])


@op("ExpandDims", shape=_expand_dims, shortcut=_reshape_shortcut, moves=(0,))
def expand(x: Array, axis: Array) -> Array:
    at = normalize_axis(axis.item(), x.ndim + 1)
    return x.reshape(*x.shape[:at], 1, *x.shape[at:])


def _squeeze_dims(x: TensorInfo, *, squeeze_dims: tuple[int, ...] = ()) -> Dims | None:
    if x.dims is None:
        return None
    if not squeeze_dims:
        return None if None in x.dims else tuple(dim for dim in x.dims if dim != 1)
    axes = {normalize_axis(axis, len(x.dims)) for axis in squeeze_dims}
    for axis in axes:
        require(x.dims[axis] in (1, None), f"axis {axis} cannot be squeezed, as its size is not 1")
    return tuple(dim for axis, dim in enumerate(x.dims) if axis not in axes)


@op("Squeeze", shape=_squeeze_dims, shortcut=_reshape_shortcut, moves=(0,))
def squeeze(x: Array, *, squeeze_dims: tuple[int, ...] = ()) -> Array:
    return x.squeeze(tuple({axis % x.ndim for axis in squeeze_dims}) or None)


def _broadcast_args_info(a: TensorInfo, b: TensorInfo) -> TensorInfo:
    for shape in (a, b):
        shape.with_rank(1, "a shape")
    dims = broadcast(a.ints(), b.ints())
    return TensorInfo((None,)) if dims is None else TensorInfo.of_ints(dims)


@op("BroadcastArgs", shape=_broadcast_args_info)
def broadcast_args(a: Array, b: Array) -> Array:
    return np.array(broadcast(tuple(a.tolist()), tuple(b.tolist())), np.int64)


def _gradient_args_dims(a: TensorInfo, b: TensorInfo) -> list[Dims]:
    _broadcast_args_info(a, b)
    return [(None,), (None,)]


@op("BroadcastGradientArgs", shape=_gradient_args_dims)
def broadcast_gradient_args(a: Array, b: Array) -> list[Array]:
    """Returns for each shape the axes over which its gradient is summed.

    Unless the shapes are equal, every axis of size 1 counts, stretched or not.
    """
    rank = len(broadcast_args(a, b))
    if np.array_equal(a, b):
        return [a[:0], b[:0]]
    return [np.flatnonzero(np.r_[np.ones(rank - len(s), s.dtype), s] == 1) for s in (a, b)]


@op("InvertPermutation", shape=lambda x: x.with_rank(1, "a permutation"))
def invert_permutation(x: Array) -> Array:
    check_indices(x, len(x))
    inverse = np.full_like(x, -1)
    inverse[x] = np.arange(len(x))
    require((inverse >= 0).all(), "an index occurs twice in the permutation")
    return inverse


def _check_formats(source: str, target: str) -> None:
    is_permuted = sorted(source) == sorted(target) and len(set(source)) == len(source)
    require(len(source) in (4, 5) and is_permuted, f"{source!r} cannot be turned into {target!r}")


def _format_order(count: int, source: str, target: str) -> list[int]:
    """Returns the permutation from one data format to another.

    A vector that is two short has only the spatial axes.
    """
    if count == len(source) - 2:
        spatial = "HW" if count == 2 else "DHW"
        source, target = ("".join(c for c in name if c in spatial) for name in (source, target))
    require(count == len(source), f"{count} numbers do not fit the format {source!r}")
    return [source.index(letter) for letter in target]


def _format_permute_dims(x: TensorInfo, *, src_format: str, dst_format: str) -> Dims | None:
    _check_formats(src_format, dst_format)
    with_rank_at_least(x, 1)
    if x.dims is not None:
        require(x.dims[1:] in ((), (2,), (None,)), "it takes a vector, or a matrix of two columns")
        if x.dims[0] is not None:
            _format_order(x.dims[0], src_format, dst_format)
    return x.dims


@op("DataFormatVecPermute", shape=_format_permute_dims, moves=(0,))
def format_permute(x: Array, *, src_format: str, dst_format: str) -> Array:
    return x[_format_order(len(x), src_format, dst_format)]


@op("DataFormatDimMap", shape=lambda x: x.dims)
def format_axes(x: Array, *, src_format: str, dst_format: str) -> Array:
    _check_formats(src_format, dst_format)
    return np.take([dst_format.index(letter) for letter in src_format], x % len(src_format))
