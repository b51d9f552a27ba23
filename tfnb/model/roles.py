"""Tells the model in a graph from the machinery that trains, saves and feeds it."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import filterfalse

from tfnb.core import bodies, garbage_collection, names, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node

MODEL = "model"
GRADIENT = "gradient"
OPTIMIZER = "optimizer"
SAVER = "saver"
INITIALIZER = "initializer"
SUMMARY = "summary"
PIPELINE = "input pipeline"

_ROLE_OF_OP = {
    **dict.fromkeys(traits.SAVE_OPS | traits.RESTORE_OPS, SAVER),
    **dict.fromkeys(traits.OPTIMIZER_OPS, OPTIMIZER),
    **dict.fromkeys(traits.INITIALIZER_OPS, INITIALIZER),
    **dict.fromkeys(traits.SUMMARY_OPS, SUMMARY),
    **dict.fromkeys(traits.ENQUEUE_OPS | traits.QUEUE_CONTROL_OPS, PIPELINE),
}
_GRADIENT_SCOPE = re.compile(r"(^|/)(gradients(_\d+)?|gradient_tape)/")
_MOVING_AVERAGE = re.compile(r"(^|/)(AssignMovingAvg|AssignNewValue)(_\d+)?(/|$)")


@derived
@garbage_collection.paused()
def machinery(graph: Graph) -> Mapping[Node, str]:
    """Returns the role of each node that is not part of the model.

    A graph with nothing but machinery is all model.
    """
    found = {} if graph.origin.lite else _RoleFinder(graph).machinery()
    if len(found) == len(graph):
        return {}
    meta = graph.origin.meta
    if meta is not None and meta.object_graph_def.nodes and not graph.signatures:
        # Its model is in saved functions, so only the saver seems to use its variables.
        return {node: role for node, role in found.items() if node.op not in traits.VARIABLE_OPS}
    return found


@derived
def roles(graph: Graph) -> Mapping[Node, str]:
    """Returns each node's role, in file order."""
    found = dict.fromkeys(graph.nodes, MODEL)
    found.update(machinery(graph))
    return found


def model_nodes(graph: Graph) -> list[Node]:
    """Returns the nodes that belong to the model itself, in file order."""
    return list(filterfalse(machinery(graph).__contains__, graph.nodes))


class _RoleFinder:
    """Marks the nodes whose op or scope gives them away, then spreads along the edges."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.role: dict[Node, str] = {}

    @cached_property
    def before(self) -> Mapping[Node, list[Node]]:
        return walk.producers(self.graph)

    @cached_property
    def after(self) -> Mapping[Node, list[Node]]:
        return walk.consumers(self.graph)

    @cached_property
    def readers(self) -> Mapping[Node, list[Node]]:
        """The consumers that take data from each node, rather than just wait for it."""
        found = dict(self.after)
        waited_for = {name for node in self.graph for name in node.control_inputs}
        for node in filter(None, map(self.graph.by_name.get, waited_for)):
            found[node] = [
                other
                for other in found[node]
                if not other.control_inputs or node.name in map(names.node_of, other.inputs)
            ]
        return found

    def machinery(self) -> dict[Node, str]:
        """Returns the role of each node that is not part of the model."""
        assigns, averages = [], []
        for node in self.graph:
            if role := self._evident_role(node):
                self.role[node] = role
            elif "Assign" in node.name and _MOVING_AVERAGE.search(node.name):
                averages.append(node)
            elif node.op in traits.ASSIGN_OPS:
                assigns.append(node)
        if not (self.role or assigns):
            return {}
        self._spread_to_readers()
        self._take_queue_fillers()
        self.role |= {node: OPTIMIZER for node in averages if node not in self.role}
        fed = self._downstream(walk.with_op(self.graph, traits.INPUT_OPS))
        for node in assigns:
            # An assignment from the model's inputs, or one that is read, is part of the model.
            if node not in self.role and not self.readers[node]:
                value = self.graph.by_name.get(
                    names.node_of(node.inputs[-1] if node.inputs else "")
                )
                if node not in fed or (value and value.op == "PlaceholderWithDefault"):
                    self.role[node] = INITIALIZER
        self._spread_to_followers(fed)
        self._spread_to_suppliers(fed | self._downstream(self._trained_variables()))
        self._spread_to_followers(fed)
        return self.role

    def _evident_role(self, node: Node) -> str | None:
        """Returns the role that a node's op, scope or called function shows, if any does."""
        if "gradient" in node.name and _GRADIENT_SCOPE.search(node.name):
            return GRADIENT
        if self.graph.library and bodies.callee(self.graph, node):
            inside = {_ROLE_OF_OP.get(inner.op) for inner in bodies.with_called(self.graph, [node])}
            if SAVER in inside:
                return SAVER
            return INITIALIZER if INITIALIZER in inside and not self._is_served(node) else None
        return _ROLE_OF_OP.get(node.op)

    def _is_served(self, node: Node) -> bool:
        """Returns whether a node's result is read, or is an output of a signature."""
        outputs = (spec for s in self.graph.signatures.values() for spec in s.outputs.values())
        return bool(self.readers[node]) or any(names.node_of(o.name) == node.name for o in outputs)

    def _downstream(self, starts: list[Node]) -> set[Node]:
        """Returns some nodes and all that is computed from them, as far as it has no role yet."""
        has_role = self.role.__contains__
        return walk.reachable(starts, lambda node: filterfalse(has_role, self.readers[node]))

    def _trained_variables(self) -> list[Node]:
        """Returns the variables that optimizers update."""
        updates = (node for node in self.role if _ROLE_OF_OP.get(node.op) == OPTIMIZER)
        return [self.before[node][0] for node in updates if self.before[node]]

    def _spread_to_readers(self) -> None:
        """Gives a role to everything that takes data from the machinery."""
        pending = list(self.role)
        for node in pending:
            # Reading whether a variable is initialised is also how a model reads its first value.
            if self.role[node] == INITIALIZER and any(r.op == "Switch" for r in self.after[node]):
                continue
            for reader in self.readers[node]:
                if reader not in self.role:
                    self.role[reader] = self._inherited_role(node)
                    pending.append(reader)

    def _spread_to_followers(self, fed: set[Node]) -> None:
        """Gives a role to what only waits for machinery, like `init`, `train` and a step count."""
        pending = list(self.role)
        for node in pending:
            for other in filterfalse(self.role.__contains__, self.after[node]):
                # A saver's result is its file name, which is an input like any other.
                is_saved = self.role[node] == SAVER and other.op == "Identity"
                if is_saved or other not in fed:
                    self.role[other] = self._inherited_role(node)
                    pending.append(other)

    def _spread_to_suppliers(self, computed: set[Node]) -> None:
        """Gives a role to what only the machinery reads.

        The model is never among it, although gradients read that too.
        """
        idle = self._idle_reads()
        waiting = {node: len(after) for node, after in self.after.items()}
        for node in idle:
            for supplier in self.before[node]:
                waiting[supplier] -= 1
        pending = list(self.role)
        for node in pending:
            for supplier in self.before[node]:
                waiting[supplier] -= 1
                if waiting[supplier] or supplier in self.role:
                    continue
                found = {
                    self.role[consumer] for consumer in self.after[supplier] if consumer not in idle
                }
                role = min(found, key=_PRECEDENCE.index)
                is_source = not supplier.inputs
                is_model = supplier in computed and not is_source and not found & {PIPELINE, SAVER}
                if is_model and not self._is_batch_statistic(supplier):
                    continue
                if supplier.op in traits.VARIABLE_OPS and role == GRADIENT:
                    role = OPTIMIZER
                self.role[supplier] = role
                pending.append(supplier)

    def _is_batch_statistic(self, node: Node) -> bool:
        """Returns whether a node only hands a batch's mean or variance to a moving average."""
        averaged = all(_MOVING_AVERAGE.search(other.name) for other in self.after[node])
        return averaged and node.op in ("Merge", "Squeeze")

    def _idle_reads(self) -> set[Node]:
        """Returns the reads of variables that nothing uses.

        TensorFlow makes a read of every variable, whether or not anything needs it.
        """
        variables = walk.with_op(self.graph, traits.VARIABLE_OPS)
        reads = walk.postorder(
            variables, lambda n: (r for r in self.after[n] if r.op in traits.READ_OPS)
        )
        idle: set[Node] = set()
        for node in reads:
            if (
                node.op in traits.READ_OPS
                and node not in self.role
                and idle.issuperset(self.after[node])
            ):
                idle.add(node)
        return idle

    def _take_queue_fillers(self) -> None:
        """Marks as input pipeline the stages before the model's queue, with their loose ends."""
        enqueues = [node for node in self.role if node.op in traits.ENQUEUE_OPS]
        upstream = walk.reachable(enqueues, self.before.__getitem__)
        dequeues = walk.with_op(self.graph, traits.DEQUEUE_OPS)
        if last := [node for node in dequeues if node not in upstream]:
            earlier = self._downstream([node for node in dequeues if node in upstream])
            self.role |= dict.fromkeys(earlier - self._downstream(last), PIPELINE)

    def _inherited_role(self, node: Node) -> str:
        """Returns the role that a node passes on to its consumers."""
        return OPTIMIZER if self.role[node] == GRADIENT else self.role[node]


# A variable is saved and initialised too, but what it is for says most about it.
_PRECEDENCE = (OPTIMIZER, GRADIENT, PIPELINE, SUMMARY, INITIALIZER, SAVER)
