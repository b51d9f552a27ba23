"""Watches a run: each node's time, and the range of its values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfnb.core.node import Node


@dataclass
class Record:
    """What was seen of one node over all its runs. The range is of its first output's numbers."""

    runs: int = 0
    seconds: float = 0.0
    shape: tuple[int, ...] | None = None
    min: float = math.nan
    max: float = math.nan
    nans: int = 0
    infinities: int = 0


class Recorder:
    """An observer that keeps a `Record` for each node.

    `records` go by function, or "", and node, in the order that nodes finished.
    """

    def __init__(self) -> None:
        self.records: dict[tuple[str, Node], Record] = {}
        self.first_nan: tuple[str, Node] | None = None

    def __call__(self, function: str, node: Node, values: list[Any], seconds: float) -> None:
        record = self.records.setdefault((function, node), Record())
        record.runs += 1
        record.seconds += seconds
        arrays = [value for value in values if isinstance(value, np.ndarray)]
        for port, array in enumerate(arrays):
            if not port:
                record.shape = array.shape
            if array.dtype != object and array.size:
                self._measure(record, np.abs(array) if array.dtype.kind == "c" else array, port)
        if record.nans and self.first_nan is None:
            self.first_nan = function, node

    @staticmethod
    def _measure(record: Record, array: Any, port: int) -> None:
        """Adds an output's NaNs and infinities to a record, and the first output's range."""
        low, high = float(array.min()), float(array.max())
        if not (math.isfinite(low) and math.isfinite(high)):
            record.nans += int(np.isnan(array).sum())
            record.infinities += int(np.isinf(array).sum())
            low, high = (float(f.reduce(array, axis=None)) for f in (np.fmin, np.fmax))
        if not port:
            record.min, record.max = np.fmin(record.min, low), np.fmax(record.max, high)
