"""Chooses between a stored graph and its flat model, by the names that a user gives."""

from collections.abc import Collection, Iterable
from functools import partial

from tfnb import spelling
from tfnb.core import bodies, names
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.errors import TfnbError, listing, warn
from tfnb.model import layer_outputs, nested, signatures
from tfnb.model.flat import flat_model, offered, with_every_signature
from tfnb.model.resolver import InputShapes, ResolvedShapes, Resolver, unaliased

# Calls that stand for more nodes than this are inlined only when a signature is asked for.
_MAX_INLINED = 200_000


def usual_model(graph: Graph, signature: str | None = None, also: Iterable[str] = ()) -> Graph:
    """Returns the graph that diagrams draw, which is the flat model wherever there is one.

    A graph that cannot be flattened, as when a function calls itself, is returned as it is.
    """
    if signature is not None or graph.origin.flattening or graph.origin.lite:
        return flat_model(graph, signature, list(also))
    opened = (
        (n for n in graph if bodies.callee(graph, n) or bodies.parts(n)) if graph.library else ()
    )
    if graph.origin.saved_model is None and not any(opened):
        return graph
    if bodies.count_called_nodes(graph, graph, partial(bodies.function_refs, graph)) > _MAX_INLINED:
        return graph
    try:
        return flat_model(graph, None, list(also))
    except TfnbError:
        return graph


def editable(graph: Graph) -> Graph:
    """Returns the view that edits work on: the one that diagrams draw, with every signature."""
    model = usual_model(require_tensorflow(graph))
    return model if model is graph else with_every_signature(graph)


def model_for(
    graph: Graph,
    *given: object,
    fetches: object = None,
    signature: str | None = None,
    prefer_stored: bool = False,
    takes_lite: bool = False,
) -> Graph:
    """Returns the graph to work on, in which the names that a user has given can be resolved.

    For a SavedModel that is the flat model, with any stored nodes that are named. Any other graph
    stays as stored if it has all the names, and so with `prefer_stored` does a SavedModel.

    Each of `given` holds names: a string with commas, a list, or a dict's keys. So does `fetches`,
    whose nodes may also be inside loops and branches.

    A TensorFlow Lite model is refused, unless the caller says with `takes_lite` that it knows them.
    """
    if takes_lite and graph.origin.lite:
        return graph if prefer_stored and signature is None else flat_model(graph, signature)
    require_tensorflow(graph)
    fetched = _nodes(graph, fetches, signature)
    named = [*fetched, *(name for part in given for name in _nodes(graph, part, signature))]
    constants = graph.origin.aliases.constants
    if added := [constants[n] for n in dict.fromkeys(fetched) if n in constants and n not in graph]:
        graph = graph.with_nodes([*graph, *added])
    stored = [name for name in named if name in graph.by_name]
    on_offer = offered(graph)
    is_function = bool(on_offer) and (signature or on_offer[0]) not in graph.signatures
    if is_function:
        stays = signature is None and bool(fetched) and len(stored) == len(named)
    else:
        is_served = graph.origin.saved_model is not None and bool(graph.signatures)
        stays = len(stored) == len(named) and (prefer_stored or not (is_served or signature))
    if stays:
        return graph
    if is_function and signature is None and (others := on_offer[1:]):
        which = spelling.parameter("signature", of="load")
        warn(f"this is the function {on_offer[0]!r}; {which} picks {listing(others)}")
    model = usual_model(graph, signature, stored)
    keys = signatures.keys(graph)
    if any(name in keys and name not in model for name in named):
        return graph  # There the error says which signature has that key.
    for name in dict.fromkeys(fetched):
        if model.origin.flattening and name not in model:
            inner = layer_outputs.in_functions(model, layer_outputs.full_name(model, name))
            name = names.node_of(next(iter(inner), name))
        if name in model and name not in model.by_name:
            model = nested.exposed(model, name)
    return model


def shapes_for(
    graph: Graph, given: InputShapes | None, signature: str | None = None
) -> ResolvedShapes:
    """Resolves input shapes for showing a graph, whether as it is stored or as its flat model."""
    if given is None:
        return {}
    stored = [name for name in _nodes(graph, given, signature) if name in graph.by_name]
    return Resolver(usual_model(graph, signature, stored), signature).shapes(given)


def _nodes(graph: Graph, given: object, signature: str | None) -> list[str]:
    """Returns the nodes that some names stand for, leaving out the signature's keys.

    What is not a name is skipped here, and refused by the resolver.
    """
    chosen = graph.signatures.get(signature or next(iter(graph.signatures), ""))
    keys = {*chosen.inputs, *chosen.outputs} if chosen else set()
    listed = names.listed(given) if isinstance(given, Collection) else []
    plain = (n if n in graph else names.unquoted(n) for n in listed if isinstance(n, str))
    return [names.node_of(unaliased(graph, name)) for name in plain if name and name not in keys]
