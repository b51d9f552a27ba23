"""Sums up the values that one tensor takes during a run."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array

_UNSEEN = np.dtype(object)


@dataclass(slots=True)
class Tally:
    """Running statistics of a tensor's values. Complex values count by magnitude.

    Attributes:
        values: How many there have been.
        dtype: That of the last value, as `shape` is.
        count: How many numbers all the values had.
        min: The least of those, leaving out NaN. It is NaN if there is none, as `max` is.
        total: The sum of the finite ones.
        is_alive: For each channel, whether it has held anything but zero. It is None for a tensor
            with fewer than two axes.
    """

    values: int = 0
    dtype: np.dtype[Any] = _UNSEEN
    shape: tuple[int, ...] = ()
    count: int = 0
    min: float = math.nan
    max: float = math.nan
    total: float = 0.0
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    is_alive: Array | None = None

    @classmethod
    def of(cls, array: Array) -> "Tally":
        """Returns the statistics of one value."""
        tally = cls()
        tally.add(array)
        return tally

    @property
    def mean(self) -> float:
        """The mean of the finite numbers, or NaN if there are none."""
        finite = self.count - self.nans - self.infinities
        return self.total / finite if finite else math.nan

    @property
    def sparsity(self) -> float:
        """The share of the numbers that are zero, or NaN if there are none."""
        return self.zeros / self.count if self.count else math.nan

    def add(self, array: Array, channel_axis: int = -1) -> None:
        """Takes in one more value."""
        self.values += 1
        self.dtype, self.shape = array.dtype, array.shape
        if array.dtype == object or not array.size:
            return
        array = np.abs(array) if array.dtype.kind == "c" else array
        low, high, finite = float(array.min()), float(array.max()), array
        if not (math.isfinite(low) and math.isfinite(high)):
            self.nans += int(np.isnan(array).sum())
            self.infinities += int(np.isinf(array).sum())
            low, high = (float(f.reduce(array, axis=None)) for f in (np.fmin, np.fmax))
            finite = array[np.isfinite(array)]
        if low < self.min or math.isnan(self.min):
            self.min = low
        if high > self.max or math.isnan(self.max):
            self.max = high
        is_set = array != 0
        self.count += array.size
        self.total += float(finite.sum(dtype=np.float64))
        self.zeros += array.size - int(np.count_nonzero(is_set))
        if array.ndim > 1:
            alive = is_set.any(tuple(np.delete(range(array.ndim), channel_axis)))
            is_as_before = self.is_alive is not None and self.is_alive.shape == alive.shape
            self.is_alive = alive | self.is_alive if is_as_before else alive
