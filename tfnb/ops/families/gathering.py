"""Gathering by index."""

import math

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_shapes, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    axis_index,
    check_indices,
    merge_leading_axes,
    ravel_indices,
    unknown_dims,
    with_rank_at_least,
    zeros,
)
from tfnb.ops.tensor_info import TensorInfo


def _batch_rank(batch_dims: int, rank: int) -> int:
    require(abs(batch_dims) <= rank, f"batch_dims is {batch_dims}, for indices of rank {rank}")
    return batch_dims + rank if batch_dims < 0 else batch_dims


def _gather_axis(axis: int, rank: int, batch: int) -> int:
    at = normalize_axis(axis, rank)
    require(batch <= at, f"axis {at} is among the {batch} batch dimensions")
    return at


def gather_dims(
    params: TensorInfo, indices: TensorInfo, axis: TensorInfo | None = None, *, batch_dims: int = 0
) -> Dims | None:
    """Returns the output's shape. The default axis is the first after the batch dimensions."""
    with_rank_at_least(params, 1, "what is gathered from")
    if axis is not None:
        axis.with_rank(0, "the axis")
    if params.dims is None or indices.dims is None:
        return None
    batch = _batch_rank(batch_dims, len(indices.dims))
    with_rank_at_least(params, batch + 1, "what is gathered from")
    shared = merge_shapes(params.dims[:batch], indices.dims[:batch]) or ()
    at = batch if axis is None or len(params.dims) == batch + 1 else None
    if axis is not None and axis.value is not None:
        at = int(axis.value)
    if at is None:
        return shared + (unknown_dims(len(params.dims) + len(indices.dims) - 2 * batch - 1) or ())
    at = _gather_axis(at, len(params.dims), batch)
    return shared + params.dims[batch:at] + indices.dims[batch:] + params.dims[at + 1 :]


@op("Gather", "GatherV2", shape=gather_dims, moves=(0,))
def gather(
    params: Array, indices: Array, axis: Array | None = None, *, batch_dims: int = 0
) -> Array:
    batch = _batch_rank(batch_dims, indices.ndim)
    at = _gather_axis(batch if axis is None else int(axis), params.ndim, batch)
    before, count, after = params.shape[:at], params.shape[at], params.shape[at + 1 :]
    shape = (*before, *indices.shape[batch:], *after)
    if 0 in shape:
        return zeros(shape, params.dtype)
    check_indices(indices, count)
    found: Array
    if batch:
        batches = math.prod(before[:batch])
        starts = np.arange(math.prod(before)).reshape(batches, -1, 1) * count
        rows = starts + indices.reshape(batches, 1, -1)
        found = merge_leading_axes(params, at + 1)[rows.ravel()]
    elif params.flags.c_contiguous and params.flags.aligned:
        found = params.take(indices.ravel(), at)
    else:  # `take` is the faster, but would first copy the whole of such an array.
        found = params[axis_index(at, indices.ravel())]
    return found.reshape(shape)


def gather_nd_dims(params: TensorInfo, indices: TensorInfo) -> Dims | None:
    with_rank_at_least(params, 1, "what is gathered from")
    with_rank_at_least(indices, 1, "the indices")
    if params.dims is None or indices.dims is None or (depth := indices.dims[-1]) is None:
        return None
    require(depth <= len(params.dims), f"an index of {depth} numbers is longer than the rank")
    return indices.dims[:-1] + params.dims[depth:]


@op("GatherNd", shape=gather_nd_dims, moves=(0,))
def gather_nd(params: Array, indices: Array, *, bad_indices_policy: str = "") -> Array:
    depth = indices.shape[-1]
    rows, inside = ravel_indices(indices, params.shape, bad_indices_policy)
    if inside.all():
        found = merge_leading_axes(params, depth)[rows]
    else:
        found = zeros([len(rows), *params.shape[depth:]], params.dtype)
        found[inside] = merge_leading_axes(params, depth)[rows[inside]]
    return found.reshape(indices.shape[:-1] + params.shape[depth:])
