"""Tells whether two of a stored graph's signatures compute the same."""

from tfnb.core import bodies, limits, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.signature_def import Signature


def are_twins(graph: Graph, first: Signature, second: Signature) -> bool:
    """Returns whether two signatures compute the same, as the two that Keras exports do.

    They do if equal nodes lead from inputs of the same keys to outputs of the same keys.
    """

    def described(signature: Signature) -> object:
        inputs = {key: (spec.dtype, spec.shape) for key, spec in signature.inputs.items()}
        return signature.method, inputs, signature.outputs.keys()

    if described(first) != described(second):
        return False
    ours, theirs = (
        {names.split(s.name): key for key, s in x.inputs.items()} for x in (first, second)
    )
    pending = [(spec.name, second.outputs[key].name) for key, spec in first.outputs.items()]
    seen: set[tuple[str, str]] = set()
    while pending:
        (a, port), (b, other_port) = tensors = tuple(map(names.split, pending.pop()))
        if ours.get(tensors[0]) != theirs.get(tensors[1]):
            return False
        if tensors[0] in ours or (port == other_port and (a, b) in seen):
            continue
        if port != other_port or not _are_alike(graph, a, b):
            return False
        seen.add((a, b))
        if a != b or ours != theirs:
            pending += zip(graph[a].inputs, graph[b].inputs, strict=True)
            pending += zip(graph[a].control_inputs, graph[b].control_inputs, strict=True)
    return True


def _are_alike(graph: Graph, first: str, second: str) -> bool:
    """Returns whether two nodes give the same for the same inputs. A source is only like itself."""
    if first not in graph.by_name or second not in graph.by_name:
        return False
    a, b = graph[first], graph[second]
    if a is b or not (a.inputs or bodies.callee(graph, a)):
        return a is b
    edges = [(len(node.inputs), len(node.control_inputs)) for node in (a, b)]
    return edges[0] == edges[1] and _have_one_effect(graph, a, b, 0)


def _have_one_effect(graph: Graph, a: Node, b: Node, depth: int) -> bool:
    """Returns whether two nodes have one op and equal attributes, or call equal functions."""

    def settings(node: Node) -> object:
        stated = dict(node.to_proto().attr)
        for value in stated.values():
            for function in (value.func, *value.list.func):
                if function.name:
                    function.name = "_"
        return node.op in graph.functions or node.op, stated

    def are_equal(first: FunctionRef, second: FunctionRef) -> bool:
        if first.name == second.name or depth > limits.CALL_DEPTH.default:
            return first.name == second.name
        f, g = graph.function(first.name), graph.function(second.name)
        wiring = [
            [x.returns, *((n.name, n.inputs, n.control_inputs) for n in x.nodes)] for x in (f, g)
        ]
        return wiring[0] == wiring[1] and all(
            _have_one_effect(graph, *pair, depth + 1) for pair in zip(f.nodes, g.nodes, strict=True)
        )

    refs = bodies.function_refs(graph, a), bodies.function_refs(graph, b)
    return settings(a) == settings(b) and all(map(are_equal, *refs))
