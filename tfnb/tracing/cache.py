"""Keeps the values of a trace that were used last, within a bound on their bytes."""

from collections import OrderedDict
from typing import Any

from tfnb.core import limits
from tfnb.runtime.memory import bytes_held

# A node's name, and which of its runs.
Run = tuple[str, int]

_MAX_BYTES = 512 << 20
# What Python takes for an entry, however small its values are.
_ENTRY_BYTES = 1000


class ValueCache:
    """The outputs of some nodes' runs. It takes a quarter of what a run may hold, at the most.

    Attributes:
        limit: The bound on `nbytes`.
    """

    def __init__(self) -> None:
        self.limit = min(limits.RUN_BYTES.value // 4, _MAX_BYTES)
        self.nbytes = 0
        self._entries: OrderedDict[Run, tuple[list[Any], int]] = OrderedDict()

    def get(self, run: Run) -> list[Any] | None:
        """Returns a run's outputs, or None if they have been dropped."""
        if run not in self._entries:
            return None
        self._entries.move_to_end(run)
        return self._entries[run][0]

    def put(self, run: Run, values: list[Any]) -> int:
        """Keeps a run's outputs if they fit at all, and returns their size."""
        size = bytes_held(values) + _ENTRY_BYTES
        if size <= self.limit and self.get(run) is None:
            self.shrink_to(self.limit - size)
            self._entries[run] = values, size
            self.nbytes += size
        return size

    def shrink_to(self, nbytes: int) -> None:
        """Drops what was used longest ago, until no more than so many bytes are left."""
        while self.nbytes > nbytes:
            self.nbytes -= self._entries.popitem(last=False)[1][1]
