"""Copies a function's nodes into its caller."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfnb.core import bodies, names
from tfnb.core.graph import Graph
from tfnb.core.node import Node

# Scopes that say nothing about the model.
_NAMELESS = ("StatefulPartitionedCall", "PartitionedCall")


class SpliceResult(NamedTuple):
    """A function's nodes as copied into a caller, and the tensors that are its results.

    `nodes` go by their names in the body. A result that the function lacks is "".
    """

    nodes: dict[str, Node]
    results: list[str]


def scope_for(call: Node) -> str:
    """Returns the scope for a call's inlined nodes: the call's name, unless that says nothing."""
    scope, _, last = call.name.rpartition("/")
    return scope if last.rstrip("_0123456789") in _NAMELESS else call.name


def scope_of_part(node: Node, label: str) -> str:
    """Returns the scope for the nodes of one of a loop's or a branch's `bodies.parts`."""
    return node.name if label == "body" else f"{node.name}/{label}"


def splice(
    body: Graph, scope: str, arguments: Sequence[str], unique_name: Callable[[str], str]
) -> SpliceResult:
    """Moves a body's nodes under a scope, where they read `arguments`."""
    given = dict(zip((n.name for n in bodies.arguments(body)), arguments, strict=False))
    inner = [node for node in body if node.name not in given and node.op != bodies.RESULT]
    renamed = {node.name: unique_name(names.under(scope, node.name)) for node in inner}

    def rewire(tensor: str) -> str:
        name, port = names.split(tensor)
        return given.get(name) or names.join(renamed.get(name, name), port)

    nodes = {
        node.name: node.replace(
            name=renamed[node.name],
            inputs=map(rewire, node.inputs),
            control_inputs=[renamed[name] for name in node.control_inputs if name in renamed],
        )
        for node in inner
    }
    results = [n.inputs[0] if n.inputs else "" for n in bodies.results(body)]
    return SpliceResult(nodes, [tensor and rewire(tensor) for tensor in results])
