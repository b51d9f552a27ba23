"""Finds the node or scope that `around` or `scope` means, where nothing has that very name.

A picture names things relative to their frames, so the end of a name is enough if it is unique.
"""

from collections.abc import Collection

from tfnb import spelling
from tfnb.core import names, traits
from tfnb.core.graph import Graph
from tfnb.errors import MissingKeyError, listing
from tfnb.model.resolver import Resolver, unaliased
from tfnb.views.diagram.picture import Note
from tfnb.views.families import family


def scope_named(drawn: Graph, name: str) -> str | None:
    """Returns the scope, or else the node, whose name ends in `name`. Raises if several do."""
    found = _ending_in(name, _scopes(drawn)) or _ending_in(name, drawn.by_name)
    return _only(name, found, drawn)


def node_named(drawn: Graph, model: Graph, name: str, signature: str | None) -> str:
    """Returns the node that a name stands for, or else the name. Raises if it could be several.

    The name may be a signature's key, a tensor, an alias, a layer, or the end of a layer's or a
    node's name. `drawn` is the default picture's graph, which was made from `model`.
    """
    name = names.unquoted(name).removeprefix("^")
    resolver = Resolver(model, signature if signature in model.signatures else None)
    if resolver.signature and name in resolver.signature.outputs:
        return names.node_of(resolver.outputs([name])[0])
    if resolver.signature and name in resolver.signature.inputs:
        return names.node_of(resolver.input(name))
    name = names.node_of(unaliased(model, name))
    if name in drawn or name in model:
        return name
    layers = _scopes(_without_weights(drawn))
    found = [name] if name in layers else _ending_in(name, [*layers, *drawn.by_name])
    full = _only(name, found, drawn) or name
    if full in drawn or full not in _scopes(drawn):
        return full
    return names.node_of(Resolver(drawn).outputs([full], allow_ops=True)[0])


def layer_note(drawn: Graph, scope: str) -> Note | None:
    """Returns a note that names the layer, for a scope that holds only that layer's weights."""
    layers = _scopes(_without_weights(drawn))
    if scope in layers or not (found := _ending_in(scope, layers)):
        return None
    return Note(
        f"The scope {scope!r} is not the layer {listing(found)}",
        f"{spelling.arguments(scope=found[0])} draws that",
    )


def _without_weights(graph: Graph) -> Graph:
    return graph.with_nodes(
        node for node in graph if family(node.op) != "weight" and node.op not in traits.READ_OPS
    )


def _scopes(graph: Graph) -> Collection[str]:
    return dict.fromkeys(scope for node in graph for scope in names.scopes_of(node.name))


def _ending_in(name: str, known: Collection[str]) -> list[str]:
    return [other for other in dict.fromkeys(known) if other.endswith(f"/{name}")]


def _only(name: str, found: list[str], graph: Graph) -> str | None:
    """Returns the one name that was found, or None. Raises if there are several."""
    if len(found) > 1:
        raise MissingKeyError(
            f"{name!r} ends several names in {graph.origin.label}; give one of {listing(found)}"
        )
    return next(iter(found), None)
