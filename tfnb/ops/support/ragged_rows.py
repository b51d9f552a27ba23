"""Rows of unequal lengths, as ragged and sparse tensors hold them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import require
from tfnb.ops.support.arrays import check_size


def splits_of(lengths: Sequence[int] | Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def lengths_in(splits: Array, count: int) -> Array:
    """Returns the lengths of the rows into which `splits` cuts `count` things."""
    lengths: Array = np.diff(splits)
    is_valid = len(splits) and splits[0] == 0 and splits[-1] <= count and (lengths >= 0).all()
    require(is_valid, f"the row splits must rise from 0 to {count} at most")
    return lengths


def cut(values: Array, splits: Array) -> list[list[Any]]:
    lengths_in(splits, len(values))
    return [values[start:stop].tolist() for start, stop in pairwise(splits)]


def places(lengths: Sequence[int] | Array) -> tuple[Array, Array]:
    """Returns each item's row, and its place in that row."""
    splits = splits_of(lengths)
    check_size([int(splits[-1])], splits.dtype)
    rows = np.repeat(np.arange(len(lengths)), np.diff(splits))
    return rows, np.arange(len(rows)) - splits[rows]


def as_sparse(rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Returns the indices, values and shape of a sparse matrix."""
    lengths = list(map(len, rows))
    values = np.array([item for row in rows for item in row], object)
    return [np.stack(places(lengths), 1), values, [len(rows), max(lengths, default=0)]]
