"""Gives each of a SavedModel's signatures its own copy of any loop over tensor lists.

TensorFlow Lite's converter loses the lists' shapes in a loop that two signatures share, as Keras's
`serve` and `serving_default` do in a flat model, and then refuses the model.
"""

from tfnb.core import bodies, edits, names, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model import signatures


def with_own_loops(graph: Graph) -> Graph:
    """Returns a graph in which a later signature has copies of the shared loops and their readers.

    Weights and all else before the loops stay shared.
    """
    messages, taken = signatures.messages(graph), set[Node]()
    for name, signature in graph.signatures.items():
        outputs = {key: spec.name for key, spec in signature.outputs.items()}
        served = edits.ancestors(graph, map(names.node_of, outputs.values()))
        loops = {node for node in graph if node.name in served and _carries_lists(graph, node)}
        if shared := loops & taken:
            after = walk.reachable(shared, walk.consumers(graph).__getitem__)
            copied = [node for node in graph if node in after and node.name in served]
            graph, renamed = _with_copies(graph, copied)
            moved = {
                key: names.join(renamed[node], port)
                for key, (node, port) in zip(
                    outputs, map(names.split, outputs.values()), strict=True
                )
                if node in renamed
            }
            messages[name] = signatures.with_outputs(messages[name], moved)
        taken |= loops
    return signatures.replaced(graph, messages) if taken else graph


def _carries_lists(graph: Graph, node: Node) -> bool:
    """Returns whether a node is a loop over tensor lists, or a loop or a branch that holds one."""
    return bool(bodies.parts(node)) and any(
        inner.op in traits.LOOP_OPS and "variant" in inner.attrs.get("T", ())
        for inner in bodies.with_called(graph, [node])
    )


def _with_copies(graph: Graph, nodes: list[Node]) -> tuple[Graph, dict[str, str]]:
    """Returns a graph that also has copies of some nodes and their functions, and their names."""
    node_name, function_name = names.Namer(graph.by_name), names.Namer(graph.functions)
    renamed = {node.name: node_name(f"twin/{node.name}") for node in nodes}
    made: list[Function] = []

    def with_own_functions(node: Node) -> Node:
        parts = {}
        for label, ref in bodies.parts(node).items():
            function = graph.function(ref.name).named(function_name(ref.name))
            made.append(function.with_nodes(map(with_own_functions, function.nodes)))
            parts[label] = FunctionRef(function.name, ref.attrs)
        return bodies.with_parts(node, parts) if parts else node

    copies = list(map(with_own_functions, edits.rename_nodes(graph.with_nodes(nodes), renamed)))
    return graph.with_nodes([*graph, *copies]).with_functions([*graph.library, *made]), renamed
