"""Sparse tensors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, dim_product, merge_dim, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    check_indices,
    check_size,
    common_length,
    full,
    merge_leading_axes,
    ravel_indices,
    reshape_dims,
    vector_as_dims,
    with_rank_at_least,
)
from tfnb.ops.support.ragged_rows import rows_to_sparse
from tfnb.ops.tensor_info import TensorInfo

_SET_OPERATIONS: dict[str, Callable[[set[Any], set[Any]], set[Any]]] = {
    "a-b": set.difference,
    "b-a": lambda a, b: b - a,
    "intersection": set.intersection,
    "union": set.union,
}


def _to_dense_dims(
    indices: TensorInfo, shape: TensorInfo, values: TensorInfo, default: TensorInfo
) -> Dims | None:
    default.with_rank(0, "the default")
    (rank,) = shape.with_rank(1, "a shape")
    require(values.rank in (None, 0, 1), "the values must be a scalar or a vector")
    if indices.dims is not None:
        require(len(indices.dims) <= 2, "the indices must have rank 2 at most")
        count, depth = (*indices.dims, 1, 1)[:2]
        merge_dim(depth, rank, "the rank and the length of an index")
        if values.dims:
            merge_dim(count, values.dims[0], "the numbers of indices and values")
    return vector_as_dims(shape)


@op("SparseToDense", shape=_to_dense_dims, moves=(2, 3))
def to_dense(
    indices: Array, shape: Array, values: Array, default: Array, *, validate_indices: bool = True
) -> Array:
    dense = full(shape.tolist(), default)
    places, _ = ravel_indices(indices.reshape((*indices.shape, 1, 1)[:2]), dense.shape)
    if validate_indices:
        require((np.diff(places) > 0).all(), "the indices are repeated or out of order")
    dense.reshape(-1)[places] = values
    return dense


def _count_and_rank(
    indices: TensorInfo, shape: TensorInfo, values: TensorInfo | None = None
) -> tuple[Dim, Dim]:
    """Returns the number of entries, and the rank."""
    count, rank = indices.with_rank(2, "the indices")
    if values is not None:
        count = merge_dim(count, values.with_rank(1, "the values")[0], "the numbers of entries")
    return count, merge_dim(rank, shape.with_rank(1, "a shape")[0], "the ranks")


def _reshape_infos(
    indices: TensorInfo, shape: TensorInfo, new_shape: TensorInfo
) -> list[Dims | TensorInfo]:
    count, _ = _count_and_rank(indices, shape)
    (rank,) = new_shape.with_rank(1, "a shape")
    sizes = new_shape.ints()
    if sizes is None or (shape.value is not None and new_shape.value is not None):
        return [(count, rank), (rank,)]
    return [(count, rank), TensorInfo.of_ints(reshape_dims(vector_as_dims(shape), sizes))]


@op("SparseReshape", shape=_reshape_infos)
def reshape_sparse(indices: Array, shape: Array, new_shape: Array) -> list[Array]:
    old, wanted = tuple(shape.tolist()), tuple(new_shape.tolist())
    require(min(old, default=0) >= 0, "a dimension is negative")
    require(not (0 in wanted and -1 in wanted), "-1 has no meaning beside a size of 0")
    new = [size or 0 for size in reshape_dims(old, wanted)]
    require(math.prod(old) < 2**63, f"{Shape(old)} has too many elements")
    require(all(old) or not len(indices), "an empty tensor cannot have entries")
    places, _ = ravel_indices(indices, old, "IGNORE")
    moved = np.empty((len(indices), len(new)), np.int64)
    for axis in reversed(range(len(new))):
        places, moved[:, axis] = np.divmod(places, new[axis]) if axis else (places, places)
    return [moved, np.array(new, np.int64)]


def _reorder_dims(indices: TensorInfo, values: TensorInfo, shape: TensorInfo) -> list[Dims]:
    count, rank = _count_and_rank(indices, shape, values)
    return [(count, rank), (count,)]


@op("SparseReorder", shape=_reorder_dims)
def reorder(indices: Array, values: Array, shape: Array) -> list[Array]:
    order = np.lexsort(indices.T[::-1])
    return [indices[order], values[order]]


def _fill_rows_dims(
    indices: TensorInfo, values: TensorInfo, shape: TensorInfo, default: TensorInfo
) -> list[Dims]:
    default.with_rank(0, "the default")
    count, rank = _count_and_rank(indices, shape, values)
    require(rank != 0, "a scalar has no rows")
    return [(None, rank), (None,), (vector_as_dims(shape) or (None,))[:1], (count,)]


@op("SparseFillEmptyRows", shape=_fill_rows_dims)
def fill_empty_rows(indices: Array, values: Array, shape: Array, default: Array) -> list[Array]:
    """Adds an entry with the default value to each row that has none.

    Entries are grouped by row, and keep their order within one.
    """
    rows, height = indices[:, 0], int(shape[0])
    check_size([height, len(shape)], indices.dtype)
    check_indices(rows, height, "row")
    is_empty = np.bincount(rows, minlength=height) == 0
    added = np.zeros((is_empty.sum(), len(shape)), indices.dtype)
    added[:, 0] = np.flatnonzero(is_empty)
    indices = np.concatenate([indices, added])
    values = np.concatenate([values, full([len(added)], default)])
    order = np.argsort(indices[:, 0], kind="stable")
    return [indices[order], values[order], is_empty, order.argsort()[: len(rows)]]


def _fill_rows_gradient_dims(places: TensorInfo, dy: TensorInfo) -> list[Dims]:
    dy.with_rank(1, "the gradient")
    return [places.with_rank(1, "the index map"), ()]


@op("SparseFillEmptyRowsGrad", shape=_fill_rows_gradient_dims)
def fill_empty_rows_gradient(places: Array, dy: Array) -> list[Array]:
    check_indices(places, len(dy))
    return [dy[places], np.delete(dy, places).sum()]


def _slice_dims(
    indices: TensorInfo, values: TensorInfo, shape: TensorInfo, start: TensorInfo, size: TensorInfo
) -> list[Dims]:
    rank = common_length(_count_and_rank(indices, shape, values)[1], start, size, what="a bound")
    return [(None, rank), (None,), (rank,)]


@op("SparseSlice", shape=_slice_dims)
def sparse_slice(
    indices: Array, values: Array, shape: Array, start: Array, size: Array
) -> list[Array]:
    inside = ((indices >= start) & (indices - start < size)).all(1)
    return [indices[inside] - start, values[inside], np.minimum(size, shape - start).clip(0)]


def _product_dims(
    indices: TensorInfo,
    values: TensorInfo,
    shape: TensorInfo,
    b: TensorInfo,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Dims:
    merge_dim(_count_and_rank(indices, shape, values)[1], 2, "the sparse matrix's rank and 2")
    left, right = vector_as_dims(shape) or (None, None), b.with_rank(2, "the dense matrix")
    rows, inner = left[::-1] if adjoint_a else left
    other, columns = right[::-1] if adjoint_b else right
    merge_dim(inner, other, "the inner dimensions")
    return (rows, columns)


@op(
    "SparseTensorDenseMatMul",
    shape=_product_dims,
    cost=lambda indices, values, shape, b, *, out: dim_product(
        [values.size, *out.with_rank(2)[1:]]
    ),
)
def sparse_dense_matmul(
    indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool, adjoint_b: bool
) -> Array:
    ravel_indices(indices, shape.tolist())
    rows, columns = indices.T[::-1] if adjoint_a else indices.T
    values, b = values.conj() if adjoint_a else values, b.conj().T if adjoint_b else b
    result = np.zeros((shape[1 if adjoint_a else 0], b.shape[1]), b.dtype)
    np.add.at(result, rows, values[:, None] * b[columns])
    return result


def _sum_dims(
    indices: TensorInfo, values: TensorInfo, shape: TensorInfo, b: TensorInfo
) -> Dims | None:
    merge_dim(_count_and_rank(indices, shape, values)[1], b.rank, "the ranks")
    return merge_shapes(vector_as_dims(shape), b.dims)


@op("SparseTensorDenseAdd", shape=_sum_dims)
def sparse_dense_add(indices: Array, values: Array, shape: Array, b: Array) -> Array:
    merge_shapes(tuple(shape.tolist()), b.shape)
    result = b.flatten()
    np.add.at(result, ravel_indices(indices, b.shape)[0], values)
    return result.reshape(b.shape)


def _set_dims(a: TensorInfo, b: TensorInfo) -> list[Dims]:
    shapes = [with_rank_at_least(x, 2, "each input") for x in (a, b)]
    groups = merge_shapes(*(dims and dims[:-1] for dims in shapes))
    rank = None if groups is None else len(groups) + 1
    return [(None, rank), (None,), (rank,)]


@op("DenseToDenseSetOperation", shape=_set_dims, evaluated=False)
def set_operation(a: Array, b: Array, *, set_operation: str) -> list[Any]:
    """Combines the sets that lie along the last axis, into a sparse tensor with sorted rows."""
    name = set_operation.lower()
    require(name in _SET_OPERATIONS, f"{set_operation!r} is none of {', '.join(_SET_OPERATIONS)}")
    pairs = zip(*(merge_leading_axes(x, -1).tolist() for x in (a, b)), strict=True)
    sets = [sorted(_SET_OPERATIONS[name](set(left), set(right))) for left, right in pairs]
    points, values, (_, width) = rows_to_sparse(sets)
    groups = np.unravel_index(points[:, 0], a.shape[:-1])
    return [np.column_stack([*groups, points[:, 1]]), values, [*a.shape[:-1], width]]
