"""Joining and splitting."""

import itertools
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import (
    Dim,
    Dims,
    OpError,
    dim_sum,
    merge_dim,
    merge_shapes,
    normalize_axis,
    require,
)
from tfnb.ops.registry import OpFunction, op
from tfnb.ops.support.arrays import (
    axis_index,
    divide_dim,
    repeat_shape,
    replace_dim,
    unknown_dims,
    with_rank_at_least,
)
from tfnb.ops.tensor_info import TensorInfo


def _concat_dims(xs: list[TensorInfo], axis: TensorInfo) -> Dims | None:
    rank, at = None, axis.scalar()
    for x in xs:
        with_rank_at_least(x, 1, "each input")
        rank = merge_dim(rank, x.rank, "the ranks")
    if rank is None or at is None:
        return unknown_dims(rank)
    at = normalize_axis(at, rank)
    shapes = [x.with_rank(rank) for x in xs]
    others = merge_shapes(*(replace_dim(dims, at, None) for dims in shapes)) or ()
    return replace_dim(others, at, dim_sum(dims[at] for dims in shapes))


@op("ConcatV2", shape=_concat_dims, moves=(0,))
def concat(xs: list[Array], axis: Array) -> Array:
    return np.concatenate(xs, axis.item())


@op("Concat", shape=lambda axis, xs: _concat_dims(xs, axis), moves=(1,))
def concat_axis_first(axis: Array, xs: list[Array]) -> Array:
    return concat(xs, axis)


def _parallel_concat_dims(xs: list[TensorInfo], *, shape: Shape) -> Dims | None:
    rows = merge_shapes(*(with_rank_at_least(x, 1, "each input") for x in xs))
    if rows is None:
        return shape.dims
    merge_dim(rows[0], 1, "each input's first dimension and 1")
    return merge_shapes(shape.dims, (len(xs), *rows[1:]))


@op("ParallelConcat", shape=_parallel_concat_dims, moves=(0,))
def parallel_concat(xs: list[Array]) -> Array:
    return np.concatenate(xs)


def _offset_dims(axis: TensorInfo, shapes: list[TensorInfo]) -> list[Dims | None]:
    axis.scalar()
    return repeat_shape(
        merge_shapes(*(shape.with_rank(1, "a shape") for shape in shapes)), len(shapes)
    )


@op("ConcatOffset", shape=_offset_dims)
def concat_offset(axis: Array, shapes: list[Array]) -> list[Array]:
    at = normalize_axis(axis.item(), len(shapes[0]))
    merge_shapes(*(replace_dim(tuple(shape.tolist()), at, None) for shape in shapes))
    offsets = np.zeros((len(shapes), len(shapes[0])), np.int64)
    offsets[1:, at] = np.cumsum([shape[at] for shape in shapes[:-1]])
    return list(offsets)


def _split_dims(axis: TensorInfo, x: TensorInfo, *, num_split: int) -> list[Dims | None]:
    with_rank_at_least(x, 1)
    at = axis.scalar()
    if x.dims is None or at is None:
        return repeat_shape(unknown_dims(x.rank), num_split)
    at = normalize_axis(at, len(x.dims))
    size = divide_dim(x.dims[at], num_split, "the dimension")
    return repeat_shape(replace_dim(x.dims, at, size), num_split)


def _split_indices(axis: int, dims: Dims, count: int) -> list[Any]:
    """Returns the index of each of so many equal parts of an array."""
    at = normalize_axis(axis, len(dims))
    size = divide_dim(dims[at], count, "the dimension") or 0
    return [axis_index(at, slice(n * size, (n + 1) * size)) for n in range(count)]


def _split_shortcut(axis: TensorInfo, x: TensorInfo, *, num_split: int) -> OpFunction | None:
    if (at := axis.scalar()) is None or x.dims is None:
        return None
    parts = _split_indices(at, x.dims, num_split)
    return lambda axis, x: list(map(x.__getitem__, parts))


@op("Split", shape=_split_dims, shortcut=_split_shortcut, moves=(1,))
def split(axis: Array, x: Array, *, num_split: int) -> list[Array]:
    return [x[index] for index in _split_indices(axis.item(), x.shape, num_split)]


def _part_sizes(dim: Dim, sizes: Dims) -> Dims:
    """Returns the size of each part. One of `sizes` may be -1, for what the others leave."""
    require(sizes.count(-1) <= 1, "only one size can be -1")
    require(all(size is None or size >= -1 for size in sizes), "a size is negative")
    parts = tuple(None if size == -1 else size for size in sizes)
    if dim is None:
        return parts
    left = dim - sum(filter(None, parts))
    if left < 0 or (left and None not in parts):
        raise OpError(f"the sizes add up to {dim - left}, but the dimension is {dim}")
    return tuple(left if part is None and parts.count(None) == 1 else part for part in parts)


def _split_sizes_dims(
    x: TensorInfo, sizes: TensorInfo, axis: TensorInfo, *, num_split: int
) -> list[Dims | None]:
    with_rank_at_least(x, 1)
    merge_dim(sizes.with_rank(1, "the sizes")[0], num_split, "num_split and the number of sizes")
    at, given = axis.scalar(), sizes.ints()
    if x.dims is None or at is None:
        return repeat_shape(unknown_dims(x.rank), num_split)
    at = normalize_axis(at, len(x.dims))
    if given is None:
        return repeat_shape(x.dims if num_split == 1 else replace_dim(x.dims, at, None), num_split)
    return [replace_dim(x.dims, at, size) for size in _part_sizes(x.dims[at], given)]


@op("SplitV", shape=_split_sizes_dims, moves=(0,))
def split_sizes(x: Array, sizes: Array, axis: Array) -> list[Array]:
    at = normalize_axis(axis.item(), x.ndim)
    parts = (size or 0 for size in _part_sizes(x.shape[at], tuple(sizes.tolist())))
    edges = itertools.accumulate(parts, initial=0)
    return [x[axis_index(at, slice(*ends))] for ends in itertools.pairwise(edges)]


def _pack_dims(xs: list[TensorInfo], *, axis: int = 0) -> Dims | None:
    dims = merge_shapes(*(x.dims for x in xs))
    if dims is None:
        return None
    at = normalize_axis(axis, len(dims) + 1)
    return (*dims[:at], len(xs), *dims[at:])


@op("Pack", shape=_pack_dims, moves=(0,))
def pack(xs: list[Array], *, axis: int = 0) -> Array:
    # Shapes are packed from scalars at every step of a loop, and this is several times as fast.
    if not xs[0].ndim and xs[0].dtype.kind == "i":
        return np.array(xs)
    return np.stack(xs, axis)


def _unpack_dims(x: TensorInfo, *, num: int, axis: int = 0) -> list[Dims | None]:
    if x.dims is None:
        return repeat_shape(None, num)
    at = normalize_axis(axis, len(x.dims))
    require(x.dims[at] in (num, None), f"axis {at} of {Shape(x.dims)} does not have {num} parts")
    return repeat_shape(replace_dim(x.dims, at), num)


@op("Unpack", shape=_unpack_dims, moves=(0,))
def unpack(x: Array, *, axis: int = 0) -> list[Array]:
    return [x[axis_index(axis % x.ndim, n)] for n in range(x.shape[axis])]
