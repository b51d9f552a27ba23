"""Finds the nodes that `keep_float` names, for the passes that lead to eight bits."""

from collections.abc import Iterable

from tfnb.core import bodies, names
from tfnb.core.graph import Graph
from tfnb.errors import MissingKeyError, suggestion


def nodes_within(graph: Graph, name: str) -> list[str]:
    """Returns the nodes that the name of a node, a tensor or a scope covers, in functions too."""
    scope = names.node_of(names.unquoted(name)).rstrip("/")
    everything = (*graph, *graph.library.nodes)
    return [node.name for node in everything if names.is_within(node.name, scope)]


def float_nodes(graph: Graph, keep_float: Iterable[str]) -> set[str]:
    """Returns the nodes to leave in float, or raises for a name that covers none.

    A function's body is only a part of the graph that the names are for, and so it may lack them.
    """
    found = {name: nodes_within(graph, name) for name in keep_float}
    for name in (name for name, nodes in found.items() if not nodes):
        if not any(node.op == bodies.RESULT for node in graph):
            known = {*graph.by_name, *(s for node in graph for s in names.scopes_of(node.name))}
            raise MissingKeyError(
                f"there is no node or scope {name!r} to keep in float{suggestion(name, known)}"
            )
    return set().union(*found.values())
