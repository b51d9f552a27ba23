"""Maxima's positions, top-k, searches and counts."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_sum, merge_dim, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import scalar_count, upcast
from tfnb.ops.support.arrays import check_indices, merge_leading_axes, with_rank_at_least
from tfnb.ops.support.ragged_rows import rows_and_columns, splits_to_lengths
from tfnb.ops.tensor_info import TensorInfo

# In longer rows, finding the candidates before sorting pays for a Python loop over the rows.
_LONGEST_SORTED_ROW = 512


def _arg_dims(x: TensorInfo, axis: TensorInfo) -> Dims | None:
    at, dims = axis.scalar(), with_rank_at_least(x, 1)
    if dims is None or at is None:
        return dims and (None,) * (len(dims) - 1)
    at = normalize_axis(at, len(dims))
    require(dims[at] != 0, f"axis {at} is empty")
    return dims[:at] + dims[at + 1 :]


@op("ArgMax", "ArgMin", shape=_arg_dims)
def arg_max_or_min(x: Array, axis: Array, *, op: str) -> Any:
    """Returns the position of the largest or the smallest element along an axis.

    NumPy would pick a NaN, and TensorFlow passes over it.
    """
    x, at = upcast(x), normalize_axis(axis.item(), x.ndim)
    find, worst = (np.argmax, -np.inf) if op == "ArgMax" else (np.argmin, np.inf)
    if x.dtype.kind == "f" and np.isnan(x).any():
        x = np.where(np.isnan(x), worst, x)
    return find(x, at)


def _check_k(k: Dim, length: Dim) -> None:
    require((k or 0) >= 0, f"k must not be negative, but is {k}")
    require(length is None or (k or 0) <= length, f"it wants {k} of only {length} elements")


def _top_dims(x: TensorInfo, *, k: Dim) -> list[Dims | None]:
    dims = with_rank_at_least(x, 1)
    _check_k(k, dims[-1] if dims else None)
    return [dims and (*dims[:-1], k)] * 2


def _argsort_descending(x: Array) -> Array:
    """Returns the indices that sort the last axis from largest to smallest.

    Of equal elements, the earlier comes first. Negating would fail for integers.
    """
    order: Array = x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]
    return order


@op("TopK", shape=_top_dims)
def top_k(x: Array, *, k: int) -> tuple[Array, Array]:
    """Returns the `k` largest elements of each row, and their indices.

    The result is always sorted, which is one of the orders that `sorted=False` allows.
    """
    _check_k(k, x.shape[-1])
    rows = merge_leading_axes(upcast(x), -1)
    if k == 0 or x.shape[-1] <= _LONGEST_SORTED_ROW:
        indices = _argsort_descending(rows)[:, :k]
    else:
        indices = np.empty((len(rows), k), np.intp)
        for row, found in zip(rows, indices, strict=True):
            candidates = np.flatnonzero(~(row < np.partition(row, -k)[-k]))
            found[:] = candidates[_argsort_descending(row[candidates])[:k]]
    indices = indices.reshape(*x.shape[:-1], k)
    return np.take_along_axis(x, indices, -1), indices


@op("TopKV2", shape=lambda x, k: _top_dims(x, k=scalar_count(k, "k")))
def top_k_v2(x: Array, k: Array) -> tuple[Array, Array]:
    return top_k(x, k=int(k))


def _in_top_dims(scores: TensorInfo, targets: TensorInfo, k: TensorInfo | None = None) -> Dims:
    require(k is None or not k.rank, "k must be a scalar")
    rows, count = scores.with_rank(2, "the predictions")[0], targets.with_rank(1, "the targets")[0]
    return (merge_dim(rows, count, "the counts of predictions and targets"),)


@op("InTopK", shape=_in_top_dims)
def in_top_k(scores: Array, targets: Array, *, k: int) -> Any:
    """Returns whether each target is among the `k` best scores of its row.

    A tie counts as in. A target out of range, or a row that is not finite, counts as out.
    """
    is_in = (targets >= 0) & (targets < scores.shape[1]) & np.isfinite(scores).all(1)
    rows = np.flatnonzero(is_in)
    is_in[rows] = (scores[rows] > scores[rows, targets[rows], None]).sum(1) < k
    return is_in


@op("InTopKV2", shape=_in_top_dims)
def in_top_k_v2(scores: Array, targets: Array, k: Array) -> Any:
    return in_top_k(scores, targets, k=int(k))


def _nth_dims(x: TensorInfo, n: TensorInfo) -> Dims | None:
    scalar_count(n, "n")
    dims = with_rank_at_least(x, 1)
    return dims and dims[:-1]


@op("NthElement", shape=_nth_dims)
def nth_element(x: Array, n: Array, *, reverse: bool) -> Array:
    require(0 <= n < x.shape[-1], f"there is no element {n} in a row of {x.shape[-1]}")
    at = -1 - int(n) if reverse else int(n)
    return np.partition(upcast(x), at)[..., at]


def _bound_dims(rows: TensorInfo, values: TensorInfo) -> Dims:
    count, width = values.with_rank(2, "the values")
    return merge_dim(rows.with_rank(2, "the sorted input")[0], count, "the counts of rows"), width


@op("LowerBound", "UpperBound", shape=_bound_dims)
def search_sorted(rows: Array, values: Array, *, op: str) -> Array:
    pairs = zip(upcast(rows), upcast(values), strict=True)
    found = [row.searchsorted(v, "left" if op == "LowerBound" else "right") for row, v in pairs]
    return np.reshape(found, values.shape)


@op("Bincount", shape=lambda x, size, weights: (scalar_count(size, "the size"),))
def bincount(x: Array, size: Array, weights: Array) -> Array:
    """Sums the weights for each value.

    Values of `size` or more are left out. No weights stand for ones.
    """
    require(size >= 0 and (x >= 0).all(), "the values and the size must not be negative")
    require(weights.size in (0, x.size), "there must be a weight for each value, or none")
    kept, bins = x.ravel() < size, np.zeros(int(size), upcast(weights).dtype)
    np.add.at(bins, x.ravel()[kept], upcast(weights).ravel()[kept] if weights.size else 1)
    return bins


def _dense_bincount_dims(x: TensorInfo, size: TensorInfo, weights: TensorInfo) -> Dims | None:
    require((x.rank or 0) <= 2, "the input must have rank 2 or less")
    count = scalar_count(size, "the size")
    return None if x.dims is None else (*x.dims[:-1], count)


@op("DenseBincount", shape=_dense_bincount_dims)
def dense_bincount(x: Array, size: Array, weights: Array, *, binary_output: bool) -> Any:
    require(weights.size == 0 or weights.shape == x.shape, "the weights must match the values")
    weights = np.zeros(0, bool) if binary_output else weights
    if x.ndim < 2:
        return bincount(x, size, weights)
    rows = [bincount(row, size, weights[at : at + 1]) for at, row in enumerate(x)]
    return np.reshape(rows, (len(x), int(size)))


def _bincount_rows(
    rows: Array, height: int, x: Array, width: int, weights: Array, is_binary: bool
) -> Array:
    require((x >= 0).all(), "the values must not be negative")
    check_indices(rows, height, "row")
    bins, size = np.where(x < width, rows * width + x, height * width), np.array(height * width)
    counts: Array = dense_bincount(bins, size, weights.ravel(), binary_output=is_binary)
    return counts.reshape(height, width)


def _ragged_bincount_dims(
    splits: TensorInfo, x: TensorInfo, size: TensorInfo, weights: TensorInfo
) -> Dims:
    return (dim_sum([*splits.with_rank(1, "the row splits"), -1]), scalar_count(size, "the size"))


@op("RaggedBincount", shape=_ragged_bincount_dims)
def ragged_bincount(
    splits: Array, x: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    rows, _ = rows_and_columns(splits_to_lengths(splits, x.size))
    return _bincount_rows(rows, len(splits) - 1, x.ravel(), int(size), weights, binary_output)


def _sparse_bincount_dims(
    at: TensorInfo, x: TensorInfo, shape: TensorInfo, size: TensorInfo, weights: TensorInfo
) -> Dims | None:
    sizes = shape.ints()
    return sizes and (*sizes[:-1][:1], scalar_count(size, "the size"))


@op("SparseBincount", shape=_sparse_bincount_dims)
def sparse_bincount(
    at: Array, x: Array, shape: Array, size: Array, weights: Array, *, binary_output: bool
) -> Any:
    if len(shape) == 1:
        return dense_bincount(x, size, weights, binary_output=binary_output)
    return _bincount_rows(at[:, 0], int(shape[0]), x, int(size), weights, binary_output)


def _histogram_dims(x: TensorInfo, span: TensorInfo, bins: TensorInfo) -> Dims:
    merge_dim(span.with_rank(1, "the range")[0], 2, "the range's length and 2")
    return (scalar_count(bins, "the number of bins"),)


@op("HistogramFixedWidth", shape=_histogram_dims)
def histogram(x: Array, span: Array, bins: Array) -> Array:
    """Counts the values in bins of equal width.

    Values outside the range count towards the bins at its ends.
    """
    low, high = span.astype(np.float64)
    require(low < high and bins > 0, "it needs a rising range and at least one bin")
    require(not np.isnan(x).any(), "a value is NaN")
    steps = (x.astype(np.float64).ravel() - low) / ((high - low) / int(bins))
    return np.bincount(np.clip(steps, 0, int(bins) - 1).astype(np.intp), minlength=int(bins))
