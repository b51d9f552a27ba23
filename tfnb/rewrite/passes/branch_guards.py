"""Decides whether a branch can do without the Identity that its constants wait for."""

import heapq
from functools import cached_property

from tfnb.core import frames, names, traits, walk
from tfnb.core.effects import is_effectful
from tfnb.core.node import Node
from tfnb.rewrite.pipeline.workspace import Workspace


class BranchGuards:
    """A check of which of a graph's branch pivots can be removed.

    A pivot is the Identity after a Switch that a branch's constants wait for. Nodes that no longer
    wait for it run whichever way the Switch goes.

    That is harmless as long as they only feed nodes that are in the branch for another reason.
    If one reaches a Merge, the graph gives wrong results or hangs.
    """

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._loosened: set[str] = set()

    @cached_property
    def _conditions(self) -> frames.Conditions:
        return frames.Conditions(self._work.original)

    @cached_property
    def _places(self) -> dict[str, int]:
        """Each node's position in execution order."""
        order = walk.in_order(self._work.original)
        return {node.name: at for at, node in enumerate(order)}

    def release(self, guard: Node) -> bool:
        """Returns whether a pivot can go. If so, the caller has to remove it."""
        work, loose = self._work, set[str]()
        needed = self._conditions.of_node(guard.name)

        def holds(tensor: str) -> bool:
            name = names.node_of(tensor)
            is_tight = name not in loose and name not in self._loosened
            return is_tight and needed <= self._conditions.of_tensor(tensor)

        waiting = [r for r in work.readers(guard.name) if guard.name in r.control_inputs]
        pending = sorted((self._places[node.name], node.name) for node in waiting)
        while pending:
            node = work[heapq.heappop(pending)[1]]
            if node.name in loose or (
                node.op not in traits.MERGE_OPS and any(map(holds, node.inputs))
            ):
                continue
            is_seen = node.op in traits.CONTROL_FLOW_OPS or node.name in work.kept
            if is_seen or is_effectful(work.original, node):
                return False
            loose.add(node.name)
            for reader in work.readers(node.name):
                heapq.heappush(pending, (self._places[reader.name], reader.name))
        self._loosened |= loose
        return True
