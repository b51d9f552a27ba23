"""Ragged tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, dim_sum, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import check_indices, check_size, with_rank_at_least, zeros
from tfnb.ops.support.ragged_rows import lengths_to_splits, rows_and_columns, splits_to_lengths
from tfnb.ops.tensor_info import TensorInfo


def _range_dims(*bounds: TensorInfo) -> list[Dims]:
    require(all(x.rank in (None, 0, 1) for x in bounds), "the bounds must be scalars or vectors")
    vectors = [x.dims for x in bounds if x.dims != ()]
    (count,) = (merge_shapes(*vectors) or (None,)) if vectors else (1,)
    return [(dim_sum([count, 1]),), (None,)]


@op("RaggedRange", shape=_range_dims, evaluated=False)
def ragged_range(*bounds: Array) -> list[Array]:
    starts, limits, deltas = np.broadcast_arrays(*map(np.atleast_1d, bounds))
    require(deltas.all(), "a step is 0")
    lengths = np.ceil((limits - starts) / deltas).clip(0)
    check_size([int(lengths.sum())], starts.dtype)
    rows, steps = rows_and_columns(counts := lengths.astype(np.int64))
    return [lengths_to_splits(counts), starts[rows] + steps * deltas[rows]]


def _gather_dims(
    splits: list[TensorInfo], values: TensorInfo, indices: TensorInfo, *, OUTPUT_RAGGED_RANK: int
) -> list[Dims | None]:
    with_rank_at_least(values, 1, "the values")
    indices.with_rank(OUTPUT_RAGGED_RANK - len(splits) + 1, "the indices")
    return [*[(None,)] * OUTPUT_RAGGED_RANK, values.dims and (None, *values.dims[1:])]


def _nested_lengths(nested: list[Array], values: Array) -> list[Array]:
    counts = [*(len(splits) - 1 for splits in nested[1:]), len(values)]
    return list(map(splits_to_lengths, nested, counts))


@op("RaggedGather", shape=_gather_dims, evaluated=False)
def gather(nested: list[Array], values: Array, indices: Array) -> list[Array]:
    check_indices(indices, len(nested[0]) - 1)
    shape, chosen = indices.shape, indices.ravel()
    result = [np.arange(np.prod(shape[:at]) + 1) * shape[at] for at in range(1, len(shape))]
    for splits, lengths in zip(nested, _nested_lengths(nested, values), strict=True):
        result.append(lengths_to_splits(lengths[chosen]))
        rows, steps = rows_and_columns(lengths[chosen])
        chosen = splits[chosen][rows] + steps
    return [*result, values[chosen]]


def _dense_indices(nested: list[Array], values: Array) -> tuple[Array, list[int]]:
    """Returns where each value is in the smallest dense tensor that holds all, and its shape."""
    shape = [len(nested[0]) - 1]
    points = np.arange(shape[0])[:, None]
    for lengths in _nested_lengths(nested, values):
        rows, steps = rows_and_columns(lengths)
        points = np.column_stack([points[rows], steps])
        shape.append(int(lengths.max(initial=0)))
    return points, shape


def _sparse_dims(splits: list[TensorInfo], values: TensorInfo) -> list[Dims]:
    with_rank_at_least(values, 1, "the values")
    rank = dim_sum([len(splits), values.rank])
    return [(values.size, rank), (values.size,), (rank,)]


@op("RaggedTensorToSparse", shape=_sparse_dims, evaluated=False)
def to_sparse(nested: list[Array], values: Array) -> list[Any]:
    points, shape = _dense_indices(nested, values)
    inner = np.argwhere(np.ones(values.shape, bool))
    indices = np.column_stack([points[inner[:, 0]], inner[:, 1:]])
    return [indices, values.ravel(), [*shape, *values.shape[1:]]]


def _dense_dims(
    shape: TensorInfo,
    values: TensorInfo,
    default: TensorInfo,
    parts: list[TensorInfo],
    *,
    row_partition_types: Any,
) -> Dims | None:
    """Returns the dense tensor's shape.

    A shape that is a scalar states nothing, and neither does a size of -1.
    """
    with_rank_at_least(values, 1, "the values")
    outer = 1 + sum(kind != "FIRST_DIM_SIZE" for kind in row_partition_types)
    sizes = shape.ints() if shape.rank == 1 else None
    stated = sizes and tuple(None if size == -1 else size for size in sizes)
    return merge_shapes(stated, values.dims and (None,) * outer + values.dims[1:])


@op("RaggedTensorToTensor", shape=_dense_dims, evaluated=False)
def to_dense(
    shape: Array,
    values: Array,
    default: Array,
    parts: list[Array],
    *,
    row_partition_types: Sequence[str],
) -> Array:
    nested, count = [], 0
    for kind, part in zip(row_partition_types, parts, strict=True):
        if kind == "FIRST_DIM_SIZE":
            check_size([count := part.item()], part.dtype)
            continue
        if kind == "VALUE_ROWIDS":
            require((np.diff(part) >= 0).all(), "the row ids must be sorted")
            nested.append(np.searchsorted(part, np.arange(count + 1)))
        else:
            nested.append(part)
        count = int(nested[-1][-1])
    points, sizes = _dense_indices(nested, values)
    if shape.ndim:
        sizes = [b if a < 0 else a for a, b in zip(shape.tolist(), sizes, strict=False)]
    result = zeros([*sizes, *values.shape[1:]], values.dtype)
    result[...] = default
    inside = np.flatnonzero((points < sizes).all(1))
    result[tuple(points[inside].T)] = values[inside]
    return result
