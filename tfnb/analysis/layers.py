"""Assigns a model's nodes and weights to its layers, which are its name scopes."""

from collections.abc import Mapping

from tfnb.analysis.weights import weight_of
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model import roles

# What prepares a weight for the op that uses it, if it reads nothing but weights.
_PREPARING = traits.READ_OPS | traits.ENTER_OPS | {"Cast", "Dequantize"}


def scopes_by_node(graph: Graph) -> Mapping[Node, list[str]]:
    """Returns the scopes that each node counts in, outermost first.

    Those are the scopes in its name. But a learnt weight counts where the first op that uses it
    is, with the nodes that read it, since TensorFlow often names the two apart.
    """
    scopes = {scope for node in graph for scope in names.scopes_of(node.name)}
    found = {node: names.scopes_of(node.name) for node in graph}
    for node in graph:
        if node.name in scopes:  # A node that has the name of a scope counts as inside it.
            found[node] = [*found[node], node.name]
    after, role_of = walk.consumers(graph), roles.roles(graph)

    def readers(node: Node) -> list[Node]:
        reading = (n for n in after[node] if node.name in map(names.node_of, n.inputs))
        return [other for other in reading if role_of[other] == roles.MODEL]

    place = {node: at for at, node in enumerate(graph)}
    for node in graph:
        if not ((weight := weight_of(graph, node)) and weight.parameters):
            continue
        chain = walk.reachable([node], lambda n: (r for r in readers(n) if r.op in _PREPARING))
        users = [other for link in chain for other in readers(link) if other not in chain]
        user = min(users, key=place.__getitem__, default=None)
        if (
            user
            and "/" in user.name
            and not any(names.is_within(node.name, names.scope_of(u.name)) for u in users)
        ):
            own = (link for link in chain if names.is_within(link.name, node.name))
            found |= dict.fromkeys(own, found[user])
    return found
