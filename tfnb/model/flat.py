"""Turns a stored graph into the flat model: what one signature computes, with its calls inlined.

Diagrams, tables and rewrites all take their names from here. Loops and branches stay. Each gets
functions of its own, whose nodes have names that are unique in the whole model.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tfnb import proto
from tfnb.core import bodies, edits, garbage_collection, inline, names, ports, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.define import define
from tfnb.core.effects import acts, without_idle_controls
from tfnb.core.function import Function
from tfnb.core.graph import Graph, derived
from tfnb.core.inline import inline_calls, without_call_plumbing
from tfnb.core.node import Node
from tfnb.core.origin import Flattening, Origin
from tfnb.core.signature_def import Signature
from tfnb.core.splice import scope_of_part
from tfnb.errors import MissingKeyError, TfnbError, choices
from tfnb.model import assets, initializers, resources, roles, saved_functions, signatures
from tfnb.model.twins import are_twins
from tfnb.model.variables import restore_keys, variables


def offered(graph: Graph) -> list[str]:
    """Returns what `signature` chooses from: the signatures, or else the saved functions."""
    return list(graph.signatures or saved_functions.offered(graph))


@derived
def _models(graph: Graph) -> dict[str | None, Graph]:
    """Returns where a stored graph's flat models are kept, by signature."""
    return {}


def flat_model(graph: Graph, signature: str | None = None, also: Collection[str] = ()) -> Graph:
    """Returns what a signature computes, by default the first that is `offered`.

    With none on offer, it is the whole graph. `also` are nodes of the stored graph to include.
    """
    if flattening := graph.origin.flattening:
        if signature is None or signature == flattening.signature:
            return graph
        return _as_default(graph, flattening, signature)
    known = dict.fromkeys([*graph.signatures, *saved_functions.offered(graph)])
    if signature is not None and signature not in known:
        hint = choices(signature, known) or "; it has no signatures"
        raise MissingKeyError(f"no signature {signature!r} in {graph.origin.label}{hint}")
    signature = signature or next(iter(known), None)
    if signature not in _models(graph):
        flatten = _lite_signature if graph.origin.lite else _flatten
        _models(graph)[signature] = flatten(graph, signature)
    model = _models(graph)[signature]
    if graph.origin.lite or all(name in model for name in also):
        return model
    return _flatten(graph, signature, also)


def _lite_signature(graph: Graph, signature: str | None) -> Graph:
    """Returns the subgraph that a `.tflite` file's signature runs, which is flat as it is."""
    lite = graph.origin.lite
    if not lite or signature is None or len(lite.signatures) == 1:
        return graph
    own = {node.name for node in lite.entries[signature].nodes}
    nodes = [node for node in graph if node.name in own]
    reached = bodies.functions_reached(graph, nodes)
    return graph.with_nodes(nodes).with_functions(reached).with_origin(lite=lite.only(signature))


def with_every_signature(graph: Graph) -> Graph:
    """Returns the flat model of a stored graph's default signature, with the others beside it.

    Signatures that call one function each get their own copy of its nodes.
    """
    distinct: dict[str, Signature] = {}
    for name, signature in graph.signatures.items():
        is_new = not any(are_twins(graph, signature, s) for s in distinct.values())
        if is_new and (not distinct or signatures.is_whole(graph, signature)):
            distinct[name] = signature
    if len(distinct) < 2:
        return flat_model(graph)
    default, *others = distinct
    return _flatten(graph, default, (), others)


def _as_default(model: Graph, flattening: Flattening, signature: str) -> Graph:
    """Returns a flat model with another of the signatures that it has kept as its default."""
    if signature in flattening.left_out:
        raise MissingKeyError(
            f"this is the model of the signature {flattening.signature!r}, without {signature!r}; "
            f"load {model.origin.label} again for that"
        )
    model.signature(signature)  # Raises for an unknown name.
    return model.with_origin(flattening=replace(flattening, signature=signature))


@garbage_collection.paused()
def _flatten(
    stored: Graph, signature: str | None, also: Collection[str] = (), others: Collection[str] = ()
) -> Graph:
    """Builds a flat model, which also computes the `others` of the signatures."""
    graph = stored
    if len(graph.by_name) < len(graph):
        raise TfnbError(f"{graph.origin.label} cannot be flattened, as nodes share a name")
    if signature is not None and signature not in graph.signatures:
        graph = saved_functions.with_signature(graph, signature)
    served, at_load = _served(graph, signature), initializers.at_load(graph)
    ends = [*served, *also, *(name for other in others for name in _served(graph, other))]
    starting = initializers.for_outputs(graph, ends)
    starting += unsaved_assignments(stored, edits.ancestors(graph, [*ends, *starting]))
    graph = resources.with_named_tables(assets.as_constants(graph))
    calls = {name for name, node in graph.by_name.items() if bodies.callee(graph, node)}
    flattener = _Flattener(graph)
    part = edits.needed_part(graph, [*ends, *starting])
    inline.check_copies(graph, part, partial(bodies.function_refs, graph))
    # The signature's calls come first, so that nothing else that is included shifts their names.
    first = (
        edits.ancestors(graph, served) if signature else {n.name for n in roles.model_nodes(graph)}
    )
    part = inline_calls(part, ends, flattener.unique_name, only=first)
    if signature:
        part = inline_calls(part, ends, flattener.unique_name)
    part = flattener.with_own_functions(_tidy(part, graph, calls))
    starting = [name for name in _acting(part, starting) if name in part]
    if signature:
        kept = {
            name: message
            for chosen in (signature, *others)
            for name, message in _signatures(graph, chosen, part, calls).items()
        }
        part = part.with_origin(meta=signatures.bare_meta(part, kept, starting if at_load else ()))
        given = (
            t for name in (signature, *others) for t in signatures.tensors(part.signatures[name])
        )
        ends = [*map(names.node_of, given), *also]
    part = edits.prune(part, [*ends, *starting])
    before = walk.producers(part)
    order = walk.execution_order({part[name]: before[part[name]] for name in ends} | before)
    origin = _origin(stored, signature, part, calls, flattener.sources)
    return Graph(order, part.library, part.rest, origin)


def _signatures(
    graph: Graph, name: str, inlined: Graph, calls: Collection[str]
) -> dict[str, proto.Message]:
    """Returns a flat model's SignatureDefs: the chosen one, and any that compute the same.

    An output is the tensor that a call gave, and not the node that keeps the call's name.
    """
    chosen = graph.signatures[name]
    given = {key: names.split(spec.name) for key, spec in chosen.outputs.items()}
    moved = {
        key: inlined[node].inputs[port] for key, (node, port) in given.items() if node in calls
    }
    message = signatures.with_outputs(signatures.messages(graph)[name], moved)
    twins = (n for n, other in graph.signatures.items() if are_twins(graph, chosen, other))
    return dict.fromkeys(twins, message)


def _origin(
    stored: Graph,
    signature: str | None,
    model: Graph,
    calls: Collection[str],
    sources: dict[str, str],
) -> Origin:
    """Returns a flat model's origin, which binds it to the stored graph's checkpoint and assets."""
    flattening = Flattening(
        signature,
        restore_keys(stored),
        resources.table_keys(stored),
        resources.otherwise_restored(stored),
        frozenset(assets.paths(stored).values()),
        left_out=(
            *(name for name in offered(stored) if name not in model.signatures),
            *signatures.of_siblings(stored),
        ),
        stand_ins=frozenset(n for n in calls if n in model and not bodies.callee(model, model[n])),
        function_sources=sources,
    )
    return replace(model.origin, flattening=flattening)


def _served(graph: Graph, signature: str | None) -> list[str]:
    """Returns the nodes of a signature's tensors or, with none, all but the calls that are read."""
    if signature is None:
        read = {name for node in graph for name in node.sources}
        return [n.name for n in graph if n.name not in read or not bodies.callee(graph, n)]
    tensors = signatures.tensors(graph.signatures[signature])
    for tensor in tensors:
        try:
            ports.find(graph, tensor)
        except MissingKeyError as error:
            raise MissingKeyError(f"the signature {signature!r} is broken: {error}") from None
    return list(dict.fromkeys(map(names.node_of, tensors)))


def unsaved_assignments(stored: Graph, needed: Collection[str]) -> list[str]:
    """Returns the nodes that give variables their first values, where no checkpoint does."""
    assignments = initializers.first_assignments(stored)
    saved: Collection[str] = ()
    with suppress(TfnbError):
        saved = variables(stored).values if assignments else ()
    return [node.name for name, node in assignments.items() if name in needed and name not in saved]


def _acting(graph: Graph, ends: Iterable[str]) -> list[str]:
    """Returns some nodes, with the nodes that an inlined call waits for in place of its NoOp."""

    def waited_for(name: str) -> Iterable[str]:
        return graph[name].control_inputs if graph[name].op == "NoOp" else ()

    return [name for name in walk.postorder(ends, waited_for) if graph[name].op != "NoOp"]


def _tidy(inlined: Graph, stored: Graph, calls: Collection[str]) -> Graph:
    """Returns an inlined graph without the edges and Identity nodes that only served its calls.

    A stored node keeps the control edges that its author gave it.
    """
    if not calls:
        return inlined
    pairs = zip(inlined, without_idle_controls(inlined), strict=True)
    nodes = (old if old.name in stored and old.name not in calls else new for old, new in pairs)
    return without_call_plumbing(inlined.with_nodes(nodes), stored.by_name)


class _Flattener:
    """Gives each loop and branch flat functions of its own.

    Attributes:
        sources: The stored function that each of them is a copy of.
    """

    def __init__(self, graph: Graph) -> None:
        self.sources: dict[str, str] = {}
        self.unique_name = names.Namer(graph.by_name)
        self._function_name = names.Namer(graph.functions)
        self._made: list[Function] = []
        self._inside: list[str] = []

    def with_own_functions(self, graph: Graph) -> Graph:
        """Returns a graph whose loops and branches, at any depth, use functions made for them."""
        nodes = [self._with_own_parts(graph, node) for node in graph]
        return graph.with_nodes(nodes).with_functions([*graph.library, *self._made])

    def _with_own_parts(self, graph: Graph, node: Node) -> Node:
        parts = {
            label: self._define(graph, target, scope_of_part(node, label))
            for label, target in bodies.parts(node).items()
        }
        return bodies.with_parts(node, parts) if parts else node

    def _define(self, graph: Graph, target: FunctionRef, scope: str) -> FunctionRef:
        """Adds a flat copy of a function, with its nodes named under a scope."""
        inline.check_nesting(target.name, self._inside)
        inline.check_size(self.unique_name)
        function = graph.function(target.name)
        body = bodies.body(graph, function, target.attrs)
        boundary = set(bodies.boundary(body))
        inner = (node.name for node in body if node.name not in boundary)
        renamed = {name: self.unique_name(names.under(scope, name)) for name in inner}
        effects = [renamed[name] for name in bodies.effects(body, function)]
        body = inline_calls(edits.rename_nodes(body, renamed), (), self.unique_name)
        body = without_idle_controls(body)
        effects = [name for name in _acting(body, effects) if acts(body, body[name])]
        body = without_call_plumbing(body, {*boundary, *effects})
        body = edits.needed_part(body, [*boundary, *effects])
        self._inside.append(target.name)
        body = body.with_nodes([self._with_own_parts(graph, node) for node in body])
        self._inside.pop()
        self._made.append(define(self._function_name(target.name), body, effects, function))
        self.sources[self._made[-1].name] = target.name
        return FunctionRef(self._made[-1].name)
