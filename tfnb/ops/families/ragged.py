"""Ragged tensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import Dims, dim_sum, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    check_indices,
    check_size,
    repeat_shape,
    size_in_bytes,
    with_rank_at_least,
    zeros,
)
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


@dataclass(frozen=True, eq=False)
class _Encoded:
    """Holds a ragged tensor as one element of a variant tensor. With no splits, it is dense."""

    nested: list[Array]
    values: Array

    def __length_hint__(self) -> int:
        """Returns its size in bytes, which a run counts as it does the length of a string."""
        return sum(map(size_in_bytes, (*self.nested, self.values)))

    def row(self, index: int) -> "_Encoded":
        """Returns one row, which has one ragged dimension less."""
        start, stop = self.nested[0][index : index + 2]
        nested = []
        for splits in self.nested[1:]:
            nested.append(splits[start : stop + 1] - splits[start])
            start, stop = splits[start], splits[stop]
        return _Encoded(nested, self.values[start:stop])


def _variant_dims(nested: list[TensorInfo], values: TensorInfo, *, batched_input: bool) -> Dims:
    lengths = [splits.with_rank(1, "the row splits")[0] for splits in nested]
    if nested or batched_input:
        with_rank_at_least(values, 1, "the values")
    if not batched_input:
        return ()
    return (dim_sum([lengths[0], -1]),) if nested else (values.dims or (None,))[:1]


@op("RaggedTensorToVariant", shape=_variant_dims, evaluated=False)
def to_variant(nested: list[Array], values: Array, *, batched_input: bool) -> Array:
    whole = _Encoded(nested, values)
    if not batched_input:
        return np.array(whole, object)
    if not nested:
        return np.array([_Encoded([], values[at, ...]) for at in range(len(values))], object)
    count = len(_nested_lengths(nested, values)[0])
    return np.array([whole.row(at) for at in range(count)], object)


def _decoded_dims(
    encoded: TensorInfo, *, input_ragged_rank: int, output_ragged_rank: int
) -> list[Dims | None]:
    if input_ragged_rank >= 0:
        encoded.with_rank(output_ragged_rank - input_ragged_rank, "the variants")
    return [*repeat_shape((None,), output_ragged_rank), None]


@op("RaggedTensorFromVariant", shape=_decoded_dims, evaluated=False)
def from_variant(
    encoded: Array, *, input_ragged_rank: int, output_ragged_rank: int, Tvalues: DType
) -> list[Array]:
    """Stacks the ragged tensors in a variant tensor, whose axes become the outer dimensions."""
    items = list(encoded.flat) if isinstance(encoded, np.ndarray) else [encoded]
    rank = max(output_ragged_rank - encoded.ndim, 0) if input_ragged_rank < 0 else input_ragged_rank
    for item in items:
        require(isinstance(item, _Encoded), "a variant does not hold a ragged tensor")
        require(len(item.nested) == rank, f"the ragged rank is {len(item.nested)}, not {rank}")
        require(item.values.dtype == Tvalues.numpy, f"the values are not {Tvalues}")
    if not encoded.ndim:
        return [*items[0].nested, items[0].values]
    if not output_ragged_rank:
        return [np.stack([item.values for item in items]) if items else np.empty(0)]
    shape = encoded.shape
    lengths = [np.full(math.prod(shape[:at]), shape[at]) for at in range(1, len(shape))]
    lengths.append(np.array([len(x.nested[0]) - 1 if rank else len(x.values) for x in items]))
    for level in range(rank):
        lengths.append(np.concatenate([[], *(np.diff(item.nested[level]) for item in items)]))
    values = np.concatenate([item.values for item in items]) if items else np.empty(0)
    return [*map(lengths_to_splits, lengths), values]
