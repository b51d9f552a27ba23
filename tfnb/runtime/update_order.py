"""Decides what a node sees of a variable that the same run updates.

A graph often leaves that open: an optimizer's step does not wait for the loss, nor for the other
weights' gradients. In TensorFlow the reads are ready first and win the race, so here every update
runs as late as it can.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from tfnb.core import names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node

# These give the variable that is their first input.
_FORWARDING_OPS = (
    traits.VARIABLE_UPDATE_OPS | traits.ENTER_OPS | traits.SWITCH_OPS | {"Identity", "RefIdentity"}
)


class UpdateOrder:
    """The updates among some nodes, and what waits for them.

    Attributes:
        has_updates: Whether any of the nodes updates a variable.
        late: The updates that should run after all that does not wait for them. An assignment of a
            value that owes nothing to the variable, such as its first, is not among them.
    """

    def __init__(self, graph: Graph, before: dict[Node, list[Node]]) -> None:
        """Takes the nodes of a run, each with the nodes that it waits for."""
        self._graph, self._before = graph, before
        updates = [n for n in before if n.op in traits.VARIABLE_UPDATE_OPS and n.inputs]
        self.has_updates = bool(updates)
        changed = {node: list(self._changed_by(node)) for node in updates}
        # A set of variables is an integer, with a bit for each.
        variables = dict.fromkeys(variable for found in changed.values() for variable in found)
        self._bits = {variable: 1 << at for at, variable in enumerate(variables)}
        self._updated = self._spread(
            {node: sum({self._bits[v] for v in found}) for node, found in changed.items()}
        )
        used = self._spread(self._bits)

        def is_late(node: Node) -> bool:
            if node.op not in traits.ASSIGN_OPS:
                return True
            value = self._producer(node.inputs[-1])
            return bool(used.get(value, 0) & self._bits[changed[node][0]])

        self.late = set(filter(is_late, updates))

    def updated_behind(self, tensor: str, reader: Node | None) -> Node | None:
        """Returns the reference variable to read afresh in place of a tensor, if there is one.

        An Identity of such a variable shares its memory. So a reader that waits for an update sees
        the new value through an Identity that ran before it. So does a fetch, whose reader is None.
        """
        node, seen = self._producer(tensor), set()
        while node.op == "Identity" and not node.control_inputs and node not in seen:
            seen.add(node)
            # An Identity that is fed, or whose input is, waits for nothing.
            node = next(iter(self._before.get(node, ())), node)
        if not (seen and node.op in traits.REFERENCE_VARIABLE_OPS and node in self._bits):
            return None
        if reader is None:
            return node
        waited_for = (self._updated[source] for source in self._before[reader])
        return node if any(updated & self._bits[node] for updated in waited_for) else None

    def _producer(self, tensor: str) -> Node:
        return self._graph[names.node_of(tensor)]

    def _changed_by(self, update: Node) -> Iterator[Node]:
        """Yields the variable that a node updates, and any other that it takes by reference."""
        wanted = ports.input_ports(self._graph, update)
        for at, tensor in enumerate(update.inputs):
            if at == 0 or ((port := ports.port_at(wanted, at)) and port.arg.is_ref):
                yield self._variable(tensor)

    def _variable(self, tensor: str) -> Node:
        """Returns the node that a reference or a handle comes from."""
        node, seen = self._producer(tensor), set()
        while node.op in _FORWARDING_OPS and self._before.get(node) and node not in seen:
            seen.add(node)
            node = self._producer(node.inputs[0]) if node.inputs else node
        return node

    def _spread(self, own: dict[Node, int]) -> dict[Node, int]:
        """Returns for each node the union of its own set and those of all that it waits for."""
        found: dict[Node, int] = {}
        for node in walk.execution_order(self._before) if own else ():
            inherited = (found.get(source, 0) for source in self._before[node])
            found[node] = reduce(or_, inherited, own.get(node, 0))
        return found
