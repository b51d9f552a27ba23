"""Transposing, reversing and rolling."""

from collections import Counter

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import check_indices, common_length, unknown_dims, with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo


def _distinct_axes(axes: Dims, rank: int) -> list[int]:
    """Returns the axes that are known, counted from the front. None may occur twice."""
    known = [normalize_axis(axis, rank) for axis in axes if axis is not None]
    require(len(set(known)) == len(known), "an axis is named twice")
    return known


def _transpose_dims(x: TensorInfo, permutation: TensorInfo) -> Dims | None:
    blank = unknown_dims(common_length(x.rank, permutation, what="the permutation"))
    if blank is None:
        return None
    dims, order = x.dims or blank, permutation.ints() or blank
    placed = _distinct_axes(order, len(dims))
    others = {dim for axis, dim in enumerate(dims) if axis not in placed}
    other = others.pop() if len(others) == 1 else None
    return tuple(other if axis is None else dims[axis] for axis in order)


@op("Transpose", shape=_transpose_dims, moves=(0,))
def transpose(x: Array, permutation: Array) -> Array:
    return x.transpose(permutation.tolist())


@op("ConjugateTranspose", shape=_transpose_dims, moves=(0,))
def conjugate_transpose(x: Array, permutation: Array) -> Array:
    return transpose(x.conj() if x.dtype.kind == "c" else x, permutation)


def _reverse_dims(x: TensorInfo, axes: TensorInfo) -> Dims | None:
    axes.with_rank(1, "the axes")
    if x.dims:
        _distinct_axes(axes.ints() or (), len(x.dims))
    return x.dims


@op("ReverseV2", shape=_reverse_dims, moves=(0,))
def reverse(x: Array, axes: Array) -> Array:
    return np.flip(x, tuple(axes.tolist())) if x.ndim else x


def _reverse_by_mask_dims(x: TensorInfo, marks: TensorInfo) -> Dims | None:
    rank = common_length(x.rank, marks, what="dims")
    return merge_shapes(x.dims, unknown_dims(rank))


@op("Reverse", shape=_reverse_by_mask_dims, moves=(0,))
def reverse_by_mask(x: Array, marks: Array) -> Array:
    return reverse(x, np.flatnonzero(marks))


def _sequence_dims(
    x: TensorInfo, lengths: TensorInfo, *, seq_dim: int, batch_dim: int = 0
) -> Dims | None:
    (count,) = lengths.with_rank(1, "the lengths")
    require(min(seq_dim, batch_dim) >= 0, "seq_dim and batch_dim cannot be negative")
    require(seq_dim != batch_dim, "seq_dim and batch_dim must differ")
    with_rank_at_least(x, max(seq_dim, batch_dim) + 1)
    if x.dims is None:
        return None
    batch = merge_dim(x.dims[batch_dim], count, "the batch size and the number of lengths")
    return (*x.dims[:batch_dim], batch, *x.dims[batch_dim + 1 :])


@op("ReverseSequence", shape=_sequence_dims, moves=(0,))
def reverse_sequence(x: Array, lengths: Array, *, seq_dim: int, batch_dim: int = 0) -> Array:
    check_indices(lengths, x.shape[seq_dim] + 1, "length")
    if not x.size:
        return x
    steps, ends = np.arange(x.shape[seq_dim]), lengths[:, None]
    sources = np.where(steps < ends, ends - 1 - steps, steps)
    rows = np.moveaxis(x, (batch_dim, seq_dim), (0, 1))[np.arange(len(ends))[:, None], sources]
    return np.moveaxis(rows, (0, 1), (batch_dim, seq_dim))


def _roll_dims(x: TensorInfo, shifts: TensorInfo, axes: TensorInfo) -> Dims | None:
    with_rank_at_least(x, 1)
    require(
        len(merge_shapes(shifts.dims, axes.dims) or ()) <= 1,
        "shift and axis must be at most vectors",
    )
    for axis in axes.ints() or ():
        if x.dims is not None and axis is not None:
            normalize_axis(axis, len(x.dims))
    return x.dims


@op("Roll", shape=_roll_dims, moves=(0,))
def roll(x: Array, shifts: Array, axes: Array) -> Array:
    sums: Counter[int] = Counter()
    for shift, axis in zip(shifts.ravel().tolist(), axes.ravel().tolist(), strict=True):
        sums[normalize_axis(axis, x.ndim)] += shift
    for axis, shift in sums.items():
        x = np.roll(x, shift % max(x.shape[axis], 1), axis)
    return x
