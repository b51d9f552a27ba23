"""Tells the nodes that only compute from those whose running matters."""

from tfnb.core import bodies, names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node


def is_effectful(graph: Graph, node: Node) -> bool:
    """Returns whether it matters if and when a node runs.

    An unknown op is taken to have effects.
    """

    def is_stateful(other: Node) -> bool:
        signature = graph.op_signature(other.op)
        if other.op in (bodies.ARGUMENT, bodies.RESULT) or bodies.function_refs(graph, other):
            return False
        return signature is None or signature.is_stateful or any(a.is_ref for a in signature.inputs)

    inner = (n for function in bodies.functions_reached(graph, [node]) for n in function.nodes)
    return is_stateful(node) or any(map(is_stateful, inner))


def constant_nodes(graph: Graph) -> set[str]:
    """Returns the nodes whose values follow from constants alone, whenever they run."""
    found: set[str] = set()
    for node in walk.execution_order(walk.producers(graph)):
        if (
            found.issuperset(map(names.node_of, node.inputs))
            and node.op not in traits.INPUT_OPS
            and node.op not in traits.CONTROL_FLOW_OPS
            and not is_effectful(graph, node)
        ):
            found.add(node.name)
    return found


def without_idle_controls(graph: Graph) -> Graph:
    """Returns the graph without the control edges that order nothing.

    It keeps those that come from an effect, a branch or a loop, however indirectly.
    """
    if not any(node.control_inputs for node in graph):
        return graph
    before = walk.producers(graph)
    causes = (n for n in graph if n.op in traits.CONTROL_FLOW_OPS or is_effectful(graph, n))
    matter = {node.name for node in walk.reachable(causes, walk.invert_edges(before).__getitem__)}
    return graph.with_nodes(
        node.replace(control_inputs=[name for name in node.control_inputs if name in matter])
        if node.control_inputs
        else node
        for node in graph
    )
