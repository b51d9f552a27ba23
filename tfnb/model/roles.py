"""Tells the model in a graph from the machinery that trains, saves and feeds it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse, islice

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


def model_part(graph: Graph) -> Graph:
    """Returns a graph of the model's own nodes, which is the graph itself if it has no others."""
    return _without_machinery(graph) if machinery(graph) else graph


@derived
def _without_machinery(graph: Graph) -> Graph:
    return graph.with_nodes(filterfalse(machinery(graph).__contains__, graph.nodes))


def model_nodes(graph: Graph) -> Sequence[Node]:
    """Returns the nodes that belong to the model itself, in file order."""
    return model_part(graph).nodes


class _RoleFinder:
    """Marks the nodes whose op or scope gives them away, then spreads along the edges."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.role: dict[Node, str] = {}
        self._data_sources: dict[Node, set[str]] = {}

    @cached_property
    def before(self) -> Mapping[Node, list[Node]]:
        return walk.producers(self.graph)

    @cached_property
    def after(self) -> Mapping[Node, list[Node]]:
        return walk.consumers(self.graph)

    def _reads(self, consumer: Node, node: Node) -> bool:
        """Returns whether one of a node's consumers takes data from it, and does not just wait."""
        if not consumer.control_inputs:
            return True
        if consumer not in self._data_sources:
            self._data_sources[consumer] = set(map(names.node_of, consumer.inputs))
        return node.name in self._data_sources[consumer]

    def _is_read(self, node: Node) -> bool:
        return any(self._reads(consumer, node) for consumer in self.after[node])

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
        border, settled = self._spread(self.role, self._takes_data), len(self.role)
        self._take_queue_fillers()
        self.role |= {node: OPTIMIZER for node in averages if node not in self.role}
        fed = self._downstream(walk.with_op(self.graph, traits.INPUT_OPS))
        for node in assigns:
            # An assignment from the model's inputs, or one that is read, is part of the model.
            if node not in self.role and not self._is_read(node):
                value = self.graph.by_name.get(
                    names.node_of(node.inputs[-1] if node.inputs else "")
                )
                if node not in fed or (value and value.op == "PlaceholderWithDefault"):
                    self.role[node] = INITIALIZER

        def follows(consumer: Node, node: Node) -> bool:
            """Returns whether a consumer only waits for machinery, as `init` and `train` do."""
            # A saver's result is its file name, which is an input like any other.
            return consumer not in fed or (self.role[node] == SAVER and consumer.op == "Identity")

        self._spread([*border, *islice(self.role, settled, None)], follows)
        computed = fed | self._downstream(self._trained_variables())
        self._spread(self._spread_to_suppliers(computed), follows)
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
        return self._is_read(node) or any(names.node_of(o.name) == node.name for o in outputs)

    def _downstream(self, starts: list[Node]) -> set[Node]:
        """Returns some nodes and all that is computed from them, as far as it has no role yet."""

        def readers(node: Node) -> list[Node]:
            return [n for n in self.after[node] if n not in self.role and self._reads(n, node)]

        return walk.reachable(starts, readers)

    def _trained_variables(self) -> list[Node]:
        """Returns the variables that optimizers update."""
        updates = (node for node in self.role if _ROLE_OF_OP.get(node.op) == OPTIMIZER)
        return [self.before[node][0] for node in updates if self.before[node]]

    def _spread(self, starts: Iterable[Node], inherits: Callable[[Node, Node], bool]) -> list[Node]:
        """Passes roles on from node to consumer, wherever `inherits(consumer, node)` allows.

        Returns the nodes at which it stopped, which have a consumer that it left without a role.
        """
        role, after, pending = self.role, self.after, list(starts)
        border: list[Node] = []
        for node in pending:
            for consumer in after[node]:
                if consumer in role:
                    continue
                if inherits(consumer, node):
                    role[consumer] = OPTIMIZER if role[node] == GRADIENT else role[node]
                    pending.append(consumer)
                elif node not in border[-1:]:
                    border.append(node)
        return border

    def _takes_data(self, consumer: Node, node: Node) -> bool:
        """Returns whether a consumer takes the machinery's data, and so belongs to it."""
        if self.role[node] == INITIALIZER and node in self._switched:
            return False  # A model reads its first value by asking whether it is initialised.
        return self._reads(consumer, node)

    @cached_property
    def _switched(self) -> set[Node]:
        """The nodes that a Switch reads or waits for."""
        return {
            node for switch in walk.with_op(self.graph, ["Switch"]) for node in self.before[switch]
        }

    def _spread_to_suppliers(self, computed: set[Node]) -> list[Node]:
        """Gives a role to what only the machinery reads, and returns those nodes.

        The model is never among them, although gradients read that too.
        """
        idle, settled = self._idle_reads(), len(self.role)
        before, after, role_of = self.before, self.after, self.role
        waiting = {node: len(others) for node, others in after.items() if node not in role_of}
        for node in idle:
            for supplier in filter(waiting.__contains__, before[node]):
                waiting[supplier] -= 1
        pending = list(role_of)
        for node in pending:
            for supplier in before[node]:
                if supplier not in waiting:
                    continue
                waiting[supplier] -= 1
                if waiting[supplier]:
                    continue
                found = {role_of[other] for other in after[supplier] if other not in idle}
                role = next(filter(found.__contains__, _PRECEDENCE))
                is_source = not supplier.inputs
                is_model = supplier in computed and not is_source and not found & {PIPELINE, SAVER}
                if is_model and not self._is_batch_statistic(supplier):
                    continue
                if supplier.op in traits.VARIABLE_OPS and role == GRADIENT:
                    role = OPTIMIZER
                role_of[supplier] = role
                pending.append(supplier)
        return pending[settled:]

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


# A variable is saved and initialised too, but what it is for says most about it.
_PRECEDENCE = (OPTIMIZER, GRADIENT, PIPELINE, SUMMARY, INITIALIZER, SAVER)
