"""Tells the nodes that only compute from those whose running matters."""

from tfnb.core import bodies, names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node


def _stateful_ops(graph: Graph, node: Node) -> set[str]:
    """Returns the ops with state that running a node runs. An unknown op is taken to have state."""

    def is_stateful(other: Node) -> bool:
        signature = graph.op_signature(other.op)
        if other.op in (bodies.ARGUMENT, bodies.RESULT) or bodies.function_refs(graph, other):
            return False
        return signature is None or signature.is_stateful or any(a.is_ref for a in signature.inputs)

    return {other.op for other in bodies.with_called(graph, [node]) if is_stateful(other)}


def is_effectful(graph: Graph, node: Node) -> bool:
    """Returns whether it matters if and when a node runs."""
    return bool(_stateful_ops(graph, node))


def acts(graph: Graph, node: Node) -> bool:
    """Returns whether running a node does more than read state."""
    return not _stateful_ops(graph, node) <= traits.STATE_READING_OPS


def constant_nodes(graph: Graph) -> set[str]:
    """Returns the nodes whose values follow from constants alone, whenever they run."""
    found: set[str] = set()
    for node in walk.in_order(graph):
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

    It keeps those that come from an action, a branch or a loop, and those that put a read of state
    before an action, however indirectly.
    """
    if not any(node.control_inputs for node in graph):
        return graph
    before = walk.producers(graph)
    after = walk.consumers(graph)
    stateful = [node for node in graph if is_effectful(graph, node)]
    actions = [node for node in stateful if acts(graph, node)]
    reads = [n for n in stateful if n.op != "VarHandleOp" and n.op not in traits.TABLE_OPS]
    flow = [node for node in graph if node.op in traits.CONTROL_FLOW_OPS]
    caused, read = (
        {node.name for node in walk.reachable(starts, after.__getitem__)}
        for starts in ([*actions, *flow], reads)
    )
    leading_to_action = walk.reachable(actions, before.__getitem__)

    def needed(node: Node) -> list[str]:
        is_early = node in leading_to_action
        return [
            name for name in node.control_inputs if name in caused or (is_early and name in read)
        ]

    return graph.with_nodes(
        node.replace(control_inputs=needed(node)) if node.control_inputs else node for node in graph
    )
