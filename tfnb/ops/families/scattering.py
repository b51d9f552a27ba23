"""Scattering, partitioning and stitching."""

from collections import Counter

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    check_indices,
    merge_leading_axes,
    ravel_indices,
    repeat_shape,
    vector_as_dims,
    with_rank_at_least,
    zeros,
)
from tfnb.ops.tensor_info import TensorInfo

_COMBINERS: dict[str, np.ufunc] = {
    "TensorScatterAdd": np.add,
    "TensorScatterSub": np.subtract,
    "TensorScatterMin": np.minimum,
    "TensorScatterMax": np.maximum,
    "ScatterNdNonAliasingAdd": np.add,
    "InplaceAdd": np.add,
    "InplaceSub": np.subtract,
}


def _combine(result: Array, rows: Array, updates: Array, combiner: np.ufunc | None) -> None:
    """Changes rows of a contiguous array. Without a combiner, the last update of each wins."""
    if combiner is None:
        result[rows] = updates
    elif updates.size:
        # `at` is many times as fast on vectors as on rows.
        width = updates.size // len(rows)
        places = (rows[:, None] * width + np.arange(width)).ravel()
        combiner.at(result.reshape(-1), places, updates.ravel())


def _scatter_dims(x: TensorInfo, indices: TensorInfo, updates: TensorInfo) -> Dims | None:
    for info, what in ((x, "the tensor"), (indices, "the indices"), (updates, "the updates")):
        with_rank_at_least(info, 1, what)
    if indices.dims is None or x.dims is None:
        return x.dims
    *outer, depth = indices.dims
    if depth is None or (not outer and indices.size == updates.size == 0):
        return x.dims
    require(depth <= len(x.dims), f"an index of {depth} numbers is longer than the rank")
    wanted = Shape((*outer, *x.dims[depth:]))
    if updates.dims is not None and not wanted.admits(updates.dims):
        raise OpError(f"the updates must be {wanted}, but are {Shape(updates.dims)}")
    return x.dims


def _scatter_into(
    result: Array, indices: Array, updates: Array, combiner: np.ufunc | None, policy: str
) -> Array:
    if indices.size or updates.size:
        _scatter_dims(
            TensorInfo(result.shape), TensorInfo(indices.shape), TensorInfo(updates.shape)
        )
        rows, inside = ravel_indices(indices, result.shape, policy)
        updates = merge_leading_axes(updates, indices.ndim - 1)
        if not inside.all():
            rows, updates = rows[inside], updates[inside]
        _combine(merge_leading_axes(result, indices.shape[-1]), rows, updates, combiner)
    return result


def _scatter_nd_dims(indices: TensorInfo, updates: TensorInfo, shape: TensorInfo) -> Dims | None:
    shape.with_rank(1, "a shape")
    return _scatter_dims(TensorInfo(vector_as_dims(shape)), indices, updates)


@op("ScatterNd", shape=_scatter_nd_dims)
def scatter_nd(
    indices: Array, updates: Array, shape: Array, *, bad_indices_policy: str = ""
) -> Array:
    blank = zeros(shape.tolist(), updates.dtype)
    return _scatter_into(blank, indices, updates, np.add, bad_indices_policy)


@op("TensorScatterUpdate", shape=_scatter_dims, moves=(0, 2))
def scatter_update(
    x: Array, indices: Array, updates: Array, *, bad_indices_policy: str = ""
) -> Array:
    return _scatter_into(x.copy(), indices, updates, None, bad_indices_policy)


@op(*(name for name in _COMBINERS if "Scatter" in name), shape=_scatter_dims)
def scatter_combining(
    x: Array, indices: Array, updates: Array, *, op: str, bad_indices_policy: str = ""
) -> Array:
    return _scatter_into(x.copy(), indices, updates, _COMBINERS[op], bad_indices_policy)


def _inplace_dims(x: TensorInfo, rows: TensorInfo, updates: TensorInfo) -> Dims | None:
    with_rank_at_least(x, 1)
    count = rows.with_rank(1, "the row numbers")
    merge_shapes(x.dims and count + x.dims[1:], updates.dims)
    return x.dims


@op("InplaceUpdate", "InplaceAdd", "InplaceSub", shape=_inplace_dims)
def inplace(x: Array, rows: Array, updates: Array, *, op: str) -> Array:
    """Updates, adds to or subtracts from some rows of a copy of `x`.

    Row numbers wrap around. Unlike in TensorFlow, other readers of `x` see no change.
    """
    result = x.copy()
    if x.size:
        _combine(result, rows.astype(np.int64) % len(x), updates, _COMBINERS.get(op))
    return result


def _item_dims(data: TensorInfo, indices: TensorInfo) -> Dims | None:
    """Returns the shape of the part of `data` that goes with one index."""
    if data.dims is None or indices.dims is None:
        return None
    if not Shape(indices.dims).admits(data.dims[: len(indices.dims)]):
        raise OpError(f"{Shape(data.dims)} must begin with the indices' {Shape(indices.dims)}")
    return data.dims[len(indices.dims) :]


def _partition_dims(
    data: TensorInfo, partitions: TensorInfo, *, num_partitions: int
) -> list[Dims | None]:
    item = _item_dims(data, partitions)
    shapes = repeat_shape(None if item is None else (None, *item), num_partitions)
    if item is None or partitions.value is None:
        return shapes
    counts = Counter(partitions.value.ravel().tolist())
    return [(counts[part], *item) for part in range(num_partitions)]


@op("DynamicPartition", shape=_partition_dims, moves=(0,))
def partition(data: Array, partitions: Array, *, num_partitions: int) -> list[Array]:
    check_indices(partitions, num_partitions, "partition")
    chosen = partitions.ravel()
    grouped = merge_leading_axes(data, partitions.ndim)[np.argsort(chosen, kind="stable")]
    return np.split(grouped, np.bincount(chosen, minlength=num_partitions).cumsum()[:-1])


def _stitched_length(indices: list[Array]) -> int:
    return max(int(part.max(initial=-1)) for part in indices) + 1


def _stitch_dims(indices: list[TensorInfo], data: list[TensorInfo]) -> Dims | None:
    item = merge_shapes(*map(_item_dims, data, indices))
    known = [part.value for part in indices if part.value is not None]
    length = _stitched_length(known) if len(known) == len(indices) else None
    return None if item is None else (length, *item)


@op("DynamicStitch", "ParallelDynamicStitch", shape=_stitch_dims, moves=(1,))
def stitch(indices: list[Array], data: list[Array]) -> Array:
    """Interleaves rows from several tensors at their indices.

    Rows that no index names are zero. TensorFlow leaves them undefined.
    """
    result = zeros([_stitched_length(indices), *data[0].shape[indices[0].ndim :]], data[0].dtype)
    for rows, part in zip(indices, data, strict=True):
        check_indices(rows, len(result))
        result[rows.ravel()] = merge_leading_axes(part, rows.ndim)
    return result
