"""Says what each drawn node had done at one moment of a run."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tfnb.core import names, traits
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.tracing.recording import Recording
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.flow.reader import Output


class Timeline(NamedTuple):
    """A recording as one drawn graph shows it, at a `moment` or, with None, at its end."""

    recording: Recording
    drawn_graph: DrawnGraph
    moment: int | None = None

    def recorded(self, name: str, port: int = 0) -> TensorId:
        """Returns the tensor behind a drawn node's output.

        A While is drawn with nodes that never run. Its Merges stand for its variables, and the
        others pass a value on.
        """
        stands_for = self.drawn_graph.stands_for
        while name in stands_for:
            node = self.drawn_graph.whole[name]
            is_merge = node.op in traits.MERGE_OPS
            name, port = names.split(stands_for[name] if is_merge else node.inputs[0])
            if is_merge:
                break
        return name, port

    def input_of(self, node: Node, index: int) -> TensorId:
        """Returns the recorded tensor that a drawn node reads.

        A While's result is drawn as coming from its body, which may have had no iteration.
        """
        records = self.recording.records
        ran = records[node.name].node if node.name in records else node
        if len(ran.inputs) == len(node.inputs):
            name, port = names.split(ran.inputs[index])
            if name in records and records[name].node.op in traits.LOOP_OPS:
                return name, port
        return self.recorded(*names.split(node.inputs[index]))

    def knows(self, name: str) -> bool:
        """Returns whether a drawn node is one of the model that ran."""
        name = self.recorded(name)[0]
        return name in self.recording.records or name in self.recording.program.graph

    def run_of(self, name: str, may_be_stale: bool = False) -> int | None:
        """Returns the latest run of a recorded node, or None if it has had none.

        A run is stale, and does not count, once its loop has gone on to another iteration.
        """
        if (record := self.recording.records.get(name)) is None:
            return None
        if self.moment is None:
            return len(record.moments) - 1
        if (run := record.run_by(self.moment)) is None or may_be_stale:
            return run
        then, now = map(self.recording.position_at, (record.moments[run], self.moment))
        is_stale = any(a[0] == b[0] and a != b for a, b in zip(then, now, strict=False))
        return None if is_stale else run

    def has_run(self, name: str) -> bool:
        """Returns whether a drawn node has had a run that counts."""
        return self.run_of(self.recorded(name)[0]) is not None

    def last_output(self, tensor: TensorId, readers: Iterable[str] = ()) -> Output | None:
        """Returns a recorded tensor's last value in the whole run, or the last that was read.

        `readers` are drawn nodes. A loop's body does not get the value with which the loop ends.
        """
        records = self.recording.records
        if (record := records.get(tensor[0])) is None or tensor[1] not in record.last_runs:
            return None
        ran = (records.get(self.recorded(name)[0]) for name in readers)
        read = record.run_by(max((r.moments[-1] for r in ran if r), default=self.recording.length))
        return *tensor, min(record.last_runs[tensor[1]], read or 0)

    def output(self, tensor: TensorId, may_be_stale: bool = False) -> Output | None:
        """Returns the value that a recorded tensor has now, if any. It may be dead."""
        if self.moment is None:
            return self.last_output(tensor)
        run = self.run_of(tensor[0], may_be_stale)
        return None if run is None else (*tensor, run)

    def is_current(self, name: str) -> bool:
        """Returns whether a drawn node is the one that ran at this moment."""
        if (node := self._running(name)) is None or (run := self.run_of(node)) is None:
            return False
        return self.recording.records[node].moments[run] == self.moment

    def moments_of(self, drawn: Iterable[str]) -> Array:
        """Returns the moments at which any of some drawn nodes ran, in order."""
        records, running = self.recording.records, set(map(self._running, drawn))
        found = [records[name].moments for name in running if name in records]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *found]))

    def _running(self, name: str) -> str | None:
        """Returns the recorded node whose runs are a drawn node's, if it does more than pass on."""
        if name not in self.drawn_graph.stands_for:
            return name
        is_merge = self.drawn_graph.whole[name].op in traits.MERGE_OPS
        return self.recorded(name)[0] if is_merge else None
