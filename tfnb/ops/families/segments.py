"""Reductions over segments of rows."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.arithmetic import (
    finite_range,
    is_integer,
    scalar_count,
    truncate_divide,
    upcast,
)
from tfnb.ops.support.arrays import check_indices, check_size, with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

_COMBINE: dict[str, np.ufunc] = {"Prod": np.multiply, "Max": np.maximum, "Min": np.minimum}


def _kinds_by_op(pattern: str, *kinds: str) -> dict[str, str]:
    return {pattern.format(kind): kind for kind in kinds}


_SORTED = _kinds_by_op("Segment{}", "Sum", "Mean", *_COMBINE)
_UNSORTED = _kinds_by_op("UnsortedSegment{}", "Sum", *_COMBINE) | _kinds_by_op(
    "Segment{}V2", "Sum", *_COMBINE
)
_SPARSE = _kinds_by_op("SparseSegment{}", "Sum", "Mean", "SqrtN")
_SPARSE_GRADIENTS = _kinds_by_op("SparseSegment{}Grad", *_SPARSE.values())
_SPARSE |= _kinds_by_op("SparseSegment{}WithNumSegments", *_SPARSE.values())


def _reduce_segments(kind: str, rows: Array, ids: Array, count: int, empty: Any) -> Array:
    """Reduces the rows of each segment to one.

    The ids must be sorted. `empty` fills the segments that have no rows.
    """
    require(count >= 0, f"the number of segments must not be negative, but is {count}")
    require(ids.size == 0 or (ids[0] >= 0 and ids[-1] < count), f"an id is outside [0, {count})")
    require((ids[:-1] <= ids[1:]).all(), "the segment ids must be sorted")
    rows, shape = upcast(rows), (count, *rows.shape[1:])
    check_size(shape, rows.dtype)
    result = np.full(shape, empty, rows.dtype)
    present, starts, sizes = np.unique(ids, return_index=True, return_counts=True)
    totals = _COMBINE.get(kind, np.add).reduceat(rows, starts, 0, rows.dtype)
    sizes = sizes.reshape(sizes.shape + (1,) * (rows.ndim - 1))
    if kind == "Mean":
        totals = truncate_divide(totals, sizes) if is_integer(rows) else totals / sizes
    result[present] = totals / np.sqrt(sizes) if kind == "SqrtN" else totals
    return result


def _segment_count(ids: Array) -> int:
    return max(int(ids[-1]) + 1, 0) if ids.size else 0


def _with_row_count(data: TensorInfo, count: int | None) -> Dims | None:
    dims = with_rank_at_least(data, 1, "the data")
    return dims and (count, *dims[1:])


def _sorted_dims(data: TensorInfo, ids: TensorInfo) -> Dims | None:
    (length,) = ids.with_rank(1, "the segment ids")
    merge_dim(data.dims[0] if data.dims else None, length, "the counts of rows and segment ids")
    return _with_row_count(data, None if ids.value is None else _segment_count(ids.value))


@op(*_SORTED, shape=_sorted_dims)
def segment(data: Array, ids: Array, *, op: str) -> Array:
    return _reduce_segments(
        _SORTED[op], data, ids, _segment_count(ids), empty=1 if op == "SegmentProd" else 0
    )


def _unsorted_dims(data: TensorInfo, ids: TensorInfo, segments: TensorInfo) -> Dims | None:
    count = scalar_count(segments, "the number of segments")
    if data.dims is None or ids.dims is None:
        return None
    merge_shapes(data.dims[: len(ids.dims)], ids.dims)
    return count, *data.dims[len(ids.dims) :]


@op(*_UNSORTED, shape=_unsorted_dims)
def unsorted_segment(data: Array, ids: Array, count: Array, *, op: str) -> Array:
    """Reduces segments whose ids come in any order. Rows with a negative id are left out."""
    rows, ids, kind = data.reshape(ids.size, *data.shape[ids.ndim :]), ids.ravel(), _UNSORTED[op]
    order = np.argsort(ids, kind="stable")[np.count_nonzero(ids < 0) :]
    if kind in ("Min", "Max"):
        lowest, highest = finite_range(data.dtype)
        empty = highest if kind == "Min" else lowest
    else:
        empty = 1 if kind == "Prod" else 0
    return _reduce_segments(kind, rows[order], ids[order], int(count), empty)


def _sparse_dims(
    data: TensorInfo, indices: TensorInfo, ids: TensorInfo, count: TensorInfo | None = None
) -> Dims | None:
    merge_shapes(indices.with_rank(1, "the indices"), ids.with_rank(1, "the segment ids"))
    if count is not None:
        return _with_row_count(data, scalar_count(count, "the number of segments"))
    return _with_row_count(data, None if ids.value is None else _segment_count(ids.value))


def _gather_rows(data: Array, indices: Array) -> Array:
    check_indices(indices, len(data))
    return upcast(data[indices])


@op(*_SPARSE, shape=_sparse_dims)
def sparse_segment(
    data: Array, indices: Array, ids: Array, count: Array | None = None, *, op: str
) -> Array:
    segments = _segment_count(ids) if count is None else int(count)
    return _reduce_segments(_SPARSE[op], _gather_rows(data, indices), ids, segments, empty=0)


@op(*_SPARSE_GRADIENTS, shape=_sparse_dims)
def sparse_gradient(dy: Array, indices: Array, ids: Array, count: Array, *, op: str) -> Array:
    rows, power = _gather_rows(dy, ids), {"Sum": 0, "Mean": 1, "SqrtN": 0.5}[_SPARSE_GRADIENTS[op]]
    shares = (rows.T / np.bincount(ids)[ids] ** power).T
    order = np.argsort(indices, kind="stable")
    return _reduce_segments("Sum", shares[order], indices[order], int(count), empty=0)


@shape_only(*(f"{name}V2" for name in _SPARSE_GRADIENTS))
def sparse_gradient_rows(
    dy: TensorInfo, indices: TensorInfo, ids: TensorInfo, count: TensorInfo
) -> list[Dims | None]:
    return [_with_row_count(dy, None), (None,)]
