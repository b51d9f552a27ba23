"""Works with rows of unequal lengths, as ragged and sparse tensors hold them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import require
from tfnb.ops.support.arrays import check_size


def lengths_to_splits(lengths: Sequence[int] | Array) -> Array:
    """Returns the row splits for rows of these lengths: where each starts, and the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def splits_to_lengths(splits: Array, count: int) -> Array:
    """Returns the lengths of the rows into which `splits` cuts `count` things."""
    lengths: Array = np.diff(splits)
    is_valid = len(splits) and splits[0] == 0 and splits[-1] <= count and (lengths >= 0).all()
    require(is_valid, f"the row splits must rise from 0 to {count} at most")
    return lengths


def split_rows(values: Array, splits: Array) -> list[list[Any]]:
    """Returns the values as a list for each row."""
    splits_to_lengths(splits, len(values))
    return [values[start:stop].tolist() for start, stop in pairwise(splits)]


def rows_and_columns(lengths: Sequence[int] | Array) -> tuple[Array, Array]:
    """Returns each item's row, and its place in that row."""
    splits = lengths_to_splits(lengths)
    check_size([int(splits[-1])], splits.dtype)
    rows = np.repeat(np.arange(len(lengths)), np.diff(splits))
    return rows, np.arange(len(rows)) - splits[rows]


def rows_to_sparse(rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Returns the indices, values and shape of a sparse matrix."""
    lengths = list(map(len, rows))
    values = np.array([item for row in rows for item in row], object)
    return [np.stack(rows_and_columns(lengths), 1), values, [len(rows), max(lengths, default=0)]]
