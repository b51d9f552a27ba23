"""Watches a run: each node's time, and the range of its values."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfnb.core.node import Node
from tfnb.runtime.statistics import Tally


@dataclass
class Record:
    """What was seen of one node over all its runs. `outputs` are those that were arrays."""

    runs: int = 0
    seconds: float = 0.0
    outputs: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))

    @property
    def nans(self) -> int:
        return sum(tally.nans for tally in self.outputs.values())

    @property
    def infinities(self) -> int:
        return sum(tally.infinities for tally in self.outputs.values())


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
        for at, array in enumerate(value for value in values if isinstance(value, np.ndarray)):
            record.outputs[at].add(array)
        if self.first_nan is None and record.nans:
            self.first_nan = function, node
