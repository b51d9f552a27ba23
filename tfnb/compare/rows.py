"""Finds the rows of a batch in a result, and runs a graph of a fixed batch on any number."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId


class Layout(NamedTuple):
    """Where the batch is in a tensor.

    Attributes:
        axis: The axis that has it, maybe merged with others.
        outer: The size of what is merged into that axis ahead of the batch.
        is_added: Whether the original graph, which took one row, lacks that axis.
    """

    axis: int = 0
    outer: int = 1
    is_added: bool = False

    def fits(self, array: Array, count: int) -> bool:
        """Returns whether an array can hold `count` rows in this way."""
        return self.axis < array.ndim and array.shape[self.axis] % (self.outer * count) == 0

    def rows(self, array: Array, count: int) -> list[Array]:
        """Returns each row of an array, shaped as in a batch of one."""
        before, (merged, *after) = array.shape[: self.axis], array.shape[self.axis :]
        inner = merged // (self.outer * count) * math.prod(after)
        split = array.reshape(math.prod(before) * self.outer, count, inner)
        return [split[:, row].reshape(*before, merged // count, *after) for row in range(count)]

    def joined(self, rows: Sequence[Array]) -> Array:
        """Returns the array that has these rows, in the original graph's shape."""
        shape = list(rows[0].shape)
        if self.is_added and len(rows) == 1:
            return rows[0].reshape(shape[1:])
        outer = math.prod(shape[: self.axis]) * self.outer
        shape[self.axis] *= len(rows)
        parts = [row.reshape(outer, row.size // max(outer, 1)) for row in rows]
        return np.stack(parts, axis=1).reshape(shape)


class Batching(NamedTuple):
    """How a graph whose batch size was changed takes the original's feeds.

    Attributes:
        size: Its batch size, or None if that is open.
        inputs: The places, among all the inputs, of those that have the batch.
        outputs: Where the batch is in each output, or None for one that has none.
    """

    size: int | None
    inputs: tuple[int, ...]
    outputs: tuple[Layout | None, ...]


def run_in_batches(
    run: Callable[[Mapping[TensorId, Array]], dict[str, Array]],
    fed: Mapping[TensorId, Array],
    batched: Collection[TensorId],
    size: int | None,
    layouts: Mapping[str, Layout | None],
) -> dict[str, Array]:
    """Returns the results for all the rows that are fed, from runs of `size` rows each.

    A short batch is filled up with repeats, whose results are left out.
    """
    count = next((len(fed[key]) for key in batched if key in fed and fed[key].ndim), 0)
    if not count:
        return run(fed)
    size = size or count
    rows: dict[str, list[Array]] = {}
    for start in range(0, count, size):
        chosen = np.arange(start, start + size) % count
        results = run({k: value[chosen] if k in batched else value for k, value in fed.items()})
        for name, value in results.items():
            if (layout := layouts.get(name)) and layout.fits(value, size):
                rows.setdefault(name, []).extend(layout.rows(value, size)[: count - start])
    for name, parts in rows.items():
        if (layout := layouts[name]) and len({part.shape for part in parts}) == 1:
            results[name] = layout.joined(parts)
    return results
