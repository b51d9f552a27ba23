"""Finds the tensors whose values can reach a graph's outputs, even in its loops and branches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tfnb.core import bodies, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.runtime.steps import CONTROL


class _Need(NamedTuple):
    """A tensor that the outputs depend on.

    Attributes:
        scope: The function that computes it, or "".
        values: Whether they depend on its values, and not only on its shape.
    """

    scope: str
    node: str
    port: int
    values: bool


def influential(graph: Graph, fetches: Iterable[TensorId]) -> set[TensorId]:
    """Returns the tensors whose values may affect some fetches. Any doubt counts as an effect."""
    starts = (_Need("", name, port, True) for name, port in fetches)
    needs = walk.reachable(starts, _Dependencies(graph).of)
    return {(need.node, need.port) for need in needs if need.values}


class _Dependencies:
    """The dependencies between the tensors of a graph and of its loops and branches."""

    def __init__(self, graph: Graph) -> None:
        self._graphs = {"": graph}
        self._callers = defaultdict[str, list[tuple[str, Node]]](list)
        scopes = [""]
        for scope in scopes:
            for node in self._graphs[scope]:
                for target in bodies.parts(node).values():
                    self._callers[target.name].append((scope, node))
                    if target.name in graph.functions and target.name not in self._graphs:
                        function = graph.function(target.name)
                        self._graphs[target.name] = bodies.body(graph, function, target.attrs)
                        scopes.append(target.name)

    def of(self, need: _Need) -> Iterator[_Need]:
        """Yields what a tensor depends on directly."""
        graph = self._graphs[need.scope]
        if (node := graph.by_name.get(need.node)) is None:
            return
        yield from (_Need(need.scope, name, CONTROL, True) for name in node.control_inputs)
        if node.op == bodies.ARGUMENT:
            yield from self._passed(need, node.attrs["index"])
        elif bodies.parts(node):
            yield from self._in_parts(need, node)
        elif node.op not in traits.REPORTING_OPS:
            for tensor in node.inputs:
                values = need.values or _may_decide_shape(graph, node, tensor)
                is_read = values and node.op not in traits.MEASURING_OPS
                yield _Need(need.scope, *names.split(tensor), is_read)

    def _passed(self, need: _Need, index: int) -> Iterator[_Need]:
        """Yields what becomes a function's argument: a loop's variable, or a branch's input."""
        for scope, caller in self._callers[need.scope]:
            if caller.op in traits.LOOP_OPS:
                yield _Need(scope, caller.name, index, need.values)
            else:
                for tensor in bodies.passed(caller)[index : index + 1]:
                    yield _Need(scope, *names.split(tensor), need.values)

    def _in_parts(self, need: _Need, node: Node) -> Iterator[_Need]:
        """Yields what one result of a loop or a branch depends on, apart from its arguments."""
        if node.op not in traits.LOOP_OPS:
            yield from (_Need(need.scope, *names.split(t), True) for t in node.inputs[:1])
        elif 0 <= need.port < len(node.inputs):
            yield _Need(need.scope, *names.split(node.inputs[need.port]), need.values)
        for label, target in bodies.parts(node).items():
            if (body := self._graphs.get(target.name)) is None:
                continue
            for name in bodies.effects(body, body.function(target.name)):
                yield _Need(target.name, name, CONTROL, True)
            for result in walk.with_op(body, [bodies.RESULT]):
                if label == "cond" or result.attrs["index"] == need.port:
                    yield _Need(target.name, result.name, 0, need.values or label == "cond")


def _may_decide_shape(graph: Graph, node: Node, tensor: str) -> bool:
    """Returns whether the values of an input may decide the shape of a node's results."""
    signature, dtype = graph.op_signature(node.op), ports.dtype_of(graph, tensor)
    if not signature or signature.is_stateful or node.op in traits.SIZED_BY_FLOATS_OPS:
        return True
    if node.op in traits.BROADCASTING_OPS | {"Cast", "Identity"}:
        return False
    return not (dtype and dtype.is_floating) or bool(bodies.function_refs(graph, node))
