"""Follows handles through a graph and its functions, to find the resources that are changed."""

from collections.abc import Hashable, Iterable

from tfnb.core import bodies, names, ports, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.effects import acts
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.model import resources
from tfnb.runtime.plan import needed_nodes

# The names of the resources that each of a node's inputs or outputs may stand for, by its index.
_Handles = dict[int, frozenset[str]]


def changed_resources(graph: Graph, nodes: Iterable[Node]) -> set[str]:
    """Returns the variables, tables and other resources that some nodes change.

    The nodes must be in an order to run them. Each resource is named by `resources.name_of`.
    Filling a table does not count as changing it.
    """
    tracer = _Tracer()
    tracer.follow(graph, nodes, {})
    return tracer.changed


def running_nodes(body: Graph, function: Function) -> list[Node]:
    """Returns the nodes that a call runs, in order, without the body's arguments and results."""
    ends = [*(n.name for n in bodies.results(body)), *bodies.effects(body, function)]
    needed = needed_nodes(body, ((name, 0) for name in ends), ())
    return [node for node in needed if node.op not in (bodies.ARGUMENT, bodies.RESULT)]


class _Tracer:
    """Notes which resources each tensor stands for, and which of them are changed."""

    def __init__(self) -> None:
        self.changed: set[str] = set()
        self._returned: dict[Hashable, _Handles] = {}

    def follow(
        self, graph: Graph, nodes: Iterable[Node], held: dict[TensorId, frozenset[str]]
    ) -> None:
        """Adds to `held` the resources behind each handle that some nodes give."""
        for node in nodes:
            inputs = enumerate(map(names.split, node.inputs)) if held else ()
            taken = {at: held[tensor] for at, tensor in inputs if tensor in held}
            for port, found in self._handles_given(graph, node, taken).items():
                held[node.name, port] = found

    def _handles_given(self, graph: Graph, node: Node, taken: _Handles) -> _Handles:
        """Returns the handles among a node's outputs, and notes what the node changes."""
        if graph.library and bodies.function_refs(graph, node):
            return self._through_functions(graph, node, _as_handles(graph, node, taken))
        if resources.makes_resource(graph, node):
            return {0: frozenset([resources.name_of(node)])}
        taken = _as_handles(graph, node, taken)
        if not taken or node.op == "IdentityN":
            return taken
        reached = frozenset[str]().union(*taken.values())
        if acts(graph, node) and node.op not in traits.TABLE_FILLING_OPS:
            self.changed |= reached
        outputs = enumerate(ports.output_ports(graph, node) or ())
        return {at: reached for at, port in outputs if port.is_handle}

    def _through_functions(self, graph: Graph, node: Node, taken: _Handles) -> _Handles:
        """Returns the handles that a call, a branch or a loop gives."""
        passed = {at - bodies.first_passed(node): found for at, found in taken.items()}
        given: _Handles = {}
        for ref in bodies.function_refs(graph, node):
            if ref.name in graph.functions:
                for at, found in self._returned_by(graph, ref, passed).items():
                    given[at] = found.union(given.get(at, ()))
        return passed if node.op in traits.LOOP_OPS else given

    def _returned_by(self, graph: Graph, ref: FunctionRef, passed: _Handles) -> _Handles:
        """Returns the handles among a function's results. It follows like calls only once."""
        key = (repr(ref), *passed.items())
        if key not in self._returned:
            returned = self._returned[key] = {}
            function = graph.functions[ref.name]
            body = bodies.body(graph, function, ref.attrs)
            arguments = enumerate(bodies.arguments(body))
            held = {(n.name, 0): passed[at] for at, n in arguments if at in passed}
            self.follow(body, running_nodes(body, function), held)
            for at, result in enumerate(bodies.results(body)):
                if result.inputs and (source := names.split(result.inputs[0])) in held:
                    returned[at] = held[source]
        return self._returned[key]


def _as_handles(graph: Graph, node: Node, taken: _Handles) -> _Handles:
    """Leaves out the inputs at which a node only reads the value of a TF1 variable."""
    inputs = ports.input_ports(graph, node) if taken else None
    pairs = ((at, ports.port_at(inputs, at)) for at in taken)
    return {at: taken[at] for at, port in pairs if not (port and port.dtype) or port.is_handle}
