"""Finds the resource variables that a config has to declare."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from tfnb.core import bodies, names, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model.variables import variables
from tfnb.runtime.plan import needed_nodes


class Variable(NamedTuple):
    """A variable that the compiled class holds. tfcompile finds its handles by `shared_name`."""

    shared_name: str
    dtype: DType
    shape: Shape
    is_readonly: bool


def shared_name(handle: Node) -> str:
    """Returns the name that tfcompile knows a variable by, which a handle may lack."""
    return str(handle.attrs.get("shared_name") or "")


def to_declare(graph: Graph, nodes: Iterable[Node]) -> list[Variable]:
    """Returns the variables that some nodes use and that freezing would not do for.

    Those are the ones that the nodes change, and the ones that have no saved value.
    """
    nodes = list(nodes)
    handles = [node for node in bodies.with_called(graph, nodes) if node.op == "VarHandleOp"]
    if not handles:
        return []
    tracer, saved, found = _Tracer(), variables(graph).values, {}
    tracer.follow(graph, nodes, {})
    for node in handles:
        name, value = shared_name(node), saved.get(node.name)
        if name and (name in tracer.changed or value is None):
            shape = node.attrs.get("shape", Shape(None)) if value is None else Shape(value.shape)
            found[name] = Variable(name, node.attrs["dtype"], shape, name not in tracer.changed)
    return list(found.values())


class _Tracer:
    """Follows handles through a graph and its functions, and notes which variables are changed.

    tfcompile refuses a config whose `readonly` is wrong in either direction.
    """

    def __init__(self) -> None:
        self.changed: set[str] = set()
        self._returned: dict[Hashable, dict[int, str]] = {}

    def follow(self, graph: Graph, nodes: Iterable[Node], held: dict[TensorId, str]) -> None:
        """Adds to `held` the variable behind each handle that some nodes, in order, give."""
        for node in nodes:
            inputs = enumerate(map(names.split, node.inputs))
            taken = {at: held[tensor] for at, tensor in inputs if tensor in held}
            given = self._handles_given(graph, node, taken)
            held |= {(node.name, port): name for port, name in given.items()}

    def _handles_given(self, graph: Graph, node: Node, taken: dict[int, str]) -> Mapping[int, str]:
        if node.op == "VarHandleOp":
            return {0: shared_name(node)}
        if graph.library and bodies.function_refs(graph, node):
            return self._through_functions(graph, node, taken)
        if not taken or node.op == "IdentityN":
            return taken
        if acts(graph, node):
            self.changed.update(taken.values())
        outputs = enumerate(ports.output_ports(graph, node) or ())
        return {at: next(iter(taken.values())) for at, port in outputs if port.dtype == "resource"}

    def _through_functions(self, graph: Graph, node: Node, taken: dict[int, str]) -> dict[int, str]:
        passed = {at - bodies.first_passed(node): name for at, name in taken.items()}
        given: dict[int, str] = {}
        for ref in bodies.function_refs(graph, node):
            key = (repr(ref), *passed.items())
            if key not in self._returned and ref.name in graph.functions:
                returned = self._returned[key] = {}
                function = graph.functions[ref.name]
                body = bodies.body(graph, function, ref.attrs)
                arguments = enumerate(n for n in body if n.op == bodies.ARGUMENT)
                held = {(n.name, 0): passed[at] for at, n in arguments if at in passed}
                results = [n for n in body if n.op == bodies.RESULT]
                ends = [*(n.name for n in results), *bodies.effects(body, function)]
                needed = needed_nodes(body, ((name, 0) for name in ends), ())
                self.follow(body, (n for n in needed if n.op != bodies.RESULT), held)
                for at, result in enumerate(results):
                    if result.inputs and (source := names.split(result.inputs[0])) in held:
                        returned[at] = held[source]
            given |= self._returned.get(key, {})
        return passed if node.op in traits.LOOP_OPS else given
