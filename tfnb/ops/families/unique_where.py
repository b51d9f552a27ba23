"""Finding true, distinct and missing elements."""

import math

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    check_indices,
    check_size,
    replace_dim,
    unknown_dims,
    with_rank_at_least,
)
from tfnb.ops.tensor_info import TensorInfo


@op("Where", shape=lambda x: (0 if x.size == 0 else None, x.rank))
def where(x: Array) -> Array:
    require(x.ndim, "the input cannot be a scalar")
    check_size((int(np.count_nonzero(x)), x.ndim), np.dtype(np.int64))
    return np.argwhere(x)


def _factorize(x: Array) -> Array:
    """Numbers the elements, so that equal ones get the same. A NaN equals nothing."""
    if x.dtype.kind == "O":
        seen: dict[bytes, int] = {}
        return np.array([seen.setdefault(item, len(seen)) for item in x.flat], np.int64)
    # NumPy cannot sort the NaNs of the floats that it does not define itself.
    items = x.ravel() if x.dtype.kind in "biufc" else x.astype(np.float32).ravel()
    return np.unique(items, return_inverse=True, equal_nan=False)[1]


def _unique_dims(x: TensorInfo, axis: TensorInfo | None = None, *, op: str) -> list[Dims | None]:
    with_rank_at_least(x, 1)
    count = 0 if axis is None else axis.with_rank(1, "the axis")[0]
    require(count in (0, 1, None), "it takes one axis at most")
    at = 0 if axis is None or count == 0 else axis.scalar()
    dims = x.with_rank(1) if count == 0 else x.dims
    if dims is None or at is None:
        shapes = [unknown_dims(x.rank), (None,)]
    else:
        at = normalize_axis(at, len(dims))
        shapes = [replace_dim(dims, at, None), (dims[at],)]
    return [*shapes, (None,)] if "Counts" in op else shapes


@op("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2", shape=_unique_dims)
def unique(x: Array, axis: Array | None = None, *, op: str) -> list[Array]:
    """Finds the distinct elements or slices, in the order of their first occurrence."""
    at = normalize_axis(axis.item(), x.ndim) if axis is not None and axis.size else 0
    check_size([x.shape[at]], np.dtype(np.int64))
    if x.ndim == 1:
        keys = x if x.dtype.kind in "biu" else _factorize(x)
    elif x.size:
        rows = np.moveaxis(x, at, 0)
        keys = np.unique(_factorize(rows).reshape(len(rows), -1), axis=0, return_inverse=True)[1]
    else:
        keys = np.zeros(x.shape[at], np.int8)
    _, firsts, groups = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    order = firsts.argsort()
    places = order.argsort()[groups]
    results = [x.take(firsts[order], at), places]
    return [*results, np.bincount(places)] if "Counts" in op else results


def _list_diff_dims(x: TensorInfo, y: TensorInfo) -> list[Dims]:
    for info in (x, y):
        info.with_rank(1, "each input")
    return [(None,), (None,)]


@op("ListDiff", shape=_list_diff_dims)
def list_diff(x: Array, y: Array) -> list[Array]:
    codes = _factorize(np.concatenate([x, y]))
    kept = np.flatnonzero(~np.isin(codes[: len(x)], codes[len(x) :]))
    return [x[kept], kept]


def _unravel_dims(indices: TensorInfo, shape: TensorInfo) -> Dims | None:
    require(indices.rank in (None, 0, 1), "the indices must be a scalar or a vector")
    rank = shape.with_rank(1, "a shape")
    return None if indices.dims is None else rank + indices.dims


@op("UnravelIndex", shape=_unravel_dims)
def unravel_index(indices: Array, shape: Array) -> Array:
    sizes = shape.tolist()
    require(min(sizes, default=0) > 0, "each dimension must be positive")
    check_indices(indices, math.prod(sizes))
    return np.array(np.unravel_index(indices, sizes))
