"""Records a run: statistics of every tensor, and its values as far as memory allows."""

import bisect
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfnb.core import names, ports
from tfnb.core.dtypes import Array
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.ops.state import DEAD, Handle, Position
from tfnb.runtime.api import as_result
from tfnb.runtime.statistics import Tally
from tfnb.tracing.cache import Run, ValueCache
from tfnb.tracing.program import Event, Finished, Program

# Stands for a list, a table or any other value that is not an array.
HANDLE = Handle()
_REARRANGING_OPS = frozenset({"Transpose", "Reshape", "Einsum", "BatchMatMul", "BatchMatMulV2"})


@dataclass(slots=True)
class NodeRecord:
    """What is known of one node over all its runs.

    Attributes:
        loops: The loops that it ran in, the outermost first. A While counts as in itself.
        channel_axis: That of its outputs: 1 or -1 in or after an op that says which, else None.
        moments: When it ran, counted in events.
        seconds: The time that it took, which for a loop or a branch includes its nodes'.
        tallies: The statistics of each output that was an array, by port.
        last_runs: The last run in which each output had a value, by port.
    """

    node: Node
    loops: tuple[str, ...]
    channel_axis: int | None
    moments: "array[int]" = field(default_factory=lambda: array("q"))
    seconds: float = 0.0
    tallies: dict[int, Tally] = field(default_factory=dict)
    last_runs: dict[int, int] = field(default_factory=dict)

    def run_by(self, moment: int) -> int | None:
        """Returns the last run at or before a moment, or None if there has been none."""
        count = bisect.bisect_right(self.moments, moment)
        return count - 1 if count else None


class Recording:
    """One run of a program. A value that has been dropped is computed again when it is asked for.

    Attributes:
        records: By node name, in the order in which the nodes first ran.
        length: How many events there were.
        positions: Each change of the position in the loops, after its moment.
        first_nan: The tensor that first held a NaN, and the moment, or None.
    """

    def __init__(self, program: Program) -> None:
        self.program, self.cache = program, ValueCache()
        self.records: dict[str, NodeRecord] = {}
        self.length = 0
        self.first_nan: tuple[str, int] | None = None
        self.positions: list[tuple[int, Position]] = [(0, ())]
        program.play(self._record, self.cache, self._add_time)

    def _record(self, event: Event) -> None:
        name = event.node.name
        if name not in self.records:
            loops = tuple(loop for loop, _ in event.position)
            self.records[name] = NodeRecord(event.node, loops, self._channel_axis(event))
        record, self.length = self.records[name], event.moment + 1
        record.moments.append(event.moment)
        if event.position != self.positions[-1][1]:
            self.positions.append((event.moment, event.position))
        for port, value in enumerate(event.values):
            if value is not DEAD:
                record.last_runs[port] = event.run
            if isinstance(value, np.ndarray):
                if (tally := record.tallies.get(port)) is None:
                    tally = record.tallies[port] = Tally()
                tally.add(value, record.channel_axis or -1)
                if tally.nans and self.first_nan is None:
                    self.first_nan = names.join(name, port), event.moment
        self._keep(event)

    def _add_time(self, name: str, seconds: float) -> None:
        self.records[name].seconds += seconds

    def _channel_axis(self, event: Event) -> int | None:
        """Returns where a node's channels are, by its `data_format` or else by its first input."""
        node, shape = event.node, getattr(next(iter(event.values), None), "shape", None) or ()
        signature = self.program.graph.op_signature(node.op)
        if stated := ports.attr_or_default(node, signature, "data_format"):
            return 1 if str(stated).startswith("NC") else -1
        source = self.records.get(names.node_of(next(iter(node.inputs), "")))
        before = source.tallies.get(0) if source else None
        is_alike = before and len(before.shape) == len(shape) and node.op not in _REARRANGING_OPS
        return source.channel_axis if source and is_alike else None

    def _keep(self, event: Event) -> int:
        """Offers an event's values to the cache, and returns their size."""
        return self.cache.put((event.node.name, event.run), _without_handles(event.values))

    def position_at(self, moment: int) -> Position:
        """Returns the loops that were under way at a moment, each with its iteration."""
        at = bisect.bisect_right(self.positions, moment, key=lambda change: change[0])
        return self.positions[at - 1][1]

    def is_dead(self, name: str, port: int, run: int) -> bool:
        """Returns whether one run of a node left an output without a value, as a Switch does."""
        found: list[bool] = []
        self.visit([(name, run)], lambda _, values: found.append(values[port] is DEAD))
        return found[0]

    def visit(self, runs: Iterable[Run], take: Callable[[Run, list[Any]], object]) -> None:
        """Passes the outputs of some runs to a function, after one more run if any were dropped.

        An output is an array, `DEAD` or `HANDLE`.
        """
        lacking = set()
        for run in runs:
            if (values := self.cache.get(run)) is None:
                lacking.add(run)
            else:
                take(run, values)

        def listen(event: Event) -> None:
            self._keep(event)
            if (run := (event.node.name, event.run)) in lacking:
                lacking.remove(run)
                take(run, _without_handles(event.values))
            if not lacking:
                raise Finished

        if lacking:
            self.program.play(listen, self.cache)
        if lacking:
            raise _unrepeatable(min(lacking))

    def value(self, name: str, port: int, run: int) -> Array:
        """Returns a copy of one output, as `run` would give it.

        If it takes another run, that goes on for a while, since what follows is often wanted next.
        """
        kept, tensor = self.cache.get((name, run)), names.join(name, port)
        if kept is not None and kept[port] is not HANDLE:
            return as_result(tensor, kept[port])
        found: list[Array] = []
        room = self.cache.limit // 2

        def listen(event: Event) -> None:
            nonlocal room
            size = self._keep(event)
            if (event.node.name, event.run) == (name, run):
                found.append(as_result(tensor, event.values[port]))
            room -= size if found else 0
            if room < 0:
                raise Finished

        self.program.play(listen, self.cache)
        if not found:
            raise _unrepeatable((name, run))
        return found[0]


def _without_handles(values: list[Any]) -> list[Any]:
    """Returns values with `HANDLE` for each handle, since what those hold may change."""
    return [HANDLE if isinstance(v, Handle) and v is not DEAD else v for v in values]


def _unrepeatable(run: Run) -> TfnbError:
    return TfnbError(
        f"the value of {run[0]!r} was dropped, and a second run did not reach it; a kernel of your "
        "own may give other results each time"
    )
