"""Decides what signatures a graph is served under, and keeps them true after a rewrite."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from tfnb import proto, spelling
from tfnb.analysis.inference import infer
from tfnb.core import names, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing, warn
from tfnb.model import boundary, signatures
from tfnb.model.choose import model_for
from tfnb.model.resolver import Resolver
from tfnb.model.updates import with_updates
from tfnb.runtime.plan import needed_nodes

# Tensors by key: a dict, or names in a list or a string with commas, each `TENSOR` or `KEY=TENSOR`.
Keyed: TypeAlias = Mapping[str, str] | str | Iterable[str] | None


def with_signatures(graph: Graph, inputs: Keyed, outputs: Keyed) -> Graph:
    """Returns a graph with the signatures to write, and warns of each that is dropped.

    Those are its own, unless it has none or other inputs or outputs are given.
    """
    fed, fetched, before = _pairs(inputs), _pairs(outputs), graph.signatures
    whole = {
        name: message
        for name, message in signatures.messages(graph).items()
        if signatures.is_whole(graph, before[name])
    }
    if len(whole) < len(before):
        graph = signatures.replaced(graph, whole)
    if fed is not None or fetched is not None or not whole:
        graph = _with_named_ends(graph, fed, fetched or [])
    flattening = graph.origin.flattening
    dropped = [*before, *(flattening.left_out if flattening else ())]
    dropped += signatures.of_siblings(graph)
    if dropped := [name for name in dict.fromkeys(dropped) if name not in graph.signatures]:
        warn(
            f"the SavedModel has the signature {listing(list(graph.signatures))}, but no longer "
            f"{listing(dropped, limit=len(dropped))}"
        )
    return graph


def _with_named_ends(
    graph: Graph, fed: list[tuple[str, str]] | None, fetched: list[tuple[str, str]]
) -> Graph:
    """Returns the graph that has a user's keyed names, with one signature made of them."""
    graph = model_for(graph, [t for _, t in fed or ()], fetches=[t for _, t in fetched])
    resolver = Resolver(graph)
    results = [] if fetched else resolver.named_outputs(None)
    for key, tensor in fetched:
        results += (
            (key + name.removeprefix(names.unquoted(tensor)) if key else name, found)
            for name, found in resolver.named_outputs([tensor])
        )
    given = fed and [
        (key or found, found) for key, name in fed for found in resolver.inputs([name])
    ]
    graph, results = with_updates(graph, results)
    return with_ends(graph, given, results, [key for key, _ in (*(fed or ()), *fetched)])


def _pairs(given: Keyed) -> list[tuple[str, str]] | None:
    """Returns each key and its tensor's name. A key that is not given is ""."""
    if isinstance(given, Mapping):
        return list(given.items())
    if not given:
        return None
    parts = (names.unquoted(str(item)).rpartition("=") for item in names.listed(given))
    return [(names.unquoted(key), tensor) for key, _, tensor in parts]


def with_ends(
    graph: Graph,
    inputs: Iterable[tuple[str, str]] | None,
    outputs: Iterable[tuple[str, str]],
    chosen: Collection[str] = (),
) -> Graph:
    """Returns a graph whose default signature has these keys and tensors.

    So has any second name of that signature, such as Keras's `serve`. The others are dropped.

    With no inputs, they are the ones that the outputs need. A tensor that is given under its own
    name keeps the key that it had, unless that name is among the `chosen` keys.
    """
    name, old = next(iter(graph.signatures.items()), (signatures.DEFAULT, None))
    old_inputs, old_outputs = (old.inputs, old.outputs) if old else ({}, {})
    results = _specs(graph, outputs, old_outputs, chosen)
    usual = [(key, s.name) for key, s in old_inputs.items() if names.node_of(s.name) in graph]
    given = list(usual if inputs is None else inputs)
    reached = needed_nodes(
        graph,
        [names.split(spec.name) for spec in results.values()],
        [names.split(tensor) for _, tensor in given],
        stop=lambda node: node.op in traits.INPUT_OPS,
    )
    lacking = [n for n in graph if n in reached and n.op in traits.INPUT_OPS]
    # One with a default is a setting, unless there is no other input.
    plain = [node for node in lacking if node.op != "PlaceholderWithDefault"]
    if plain and inputs is not None:
        which = spelling.parameter("inputs")
        raise TfnbError(f"the outputs need {listing([n.name for n in plain])}; add it to {which}")
    for node in plain if plain or given else lacking:
        count = len(infer(graph).top.outputs[node.name])
        given += [(names.join(node.name, port),) * 2 for port in range(count)]
    kept = [other for other, signature in graph.signatures.items() if signature == old] or [name]
    if flattening := graph.origin.flattening:
        left_out = (*flattening.left_out, *(n for n in graph.signatures if n not in kept))
        graph = graph.with_origin(flattening=replace(flattening, left_out=left_out))
    like = signatures.messages(graph).get(name)
    message = signatures.message_for(_specs(graph, given, old_inputs, chosen), results, like)
    return signatures.replaced(graph, dict.fromkeys(kept, message))


def _specs(
    graph: Graph,
    pairs: Iterable[tuple[str, str]],
    old: Mapping[str, TensorSpec],
    chosen: Collection[str],
) -> dict[str, TensorSpec]:
    """Returns the inferred dtype and shape of each tensor, by its key."""
    known = {names.plain(spec.name): key for key, spec in old.items()}
    inferred, specs = infer(graph).top, {}
    for given, tensor in pairs:
        is_unkeyed = names.plain(given) == names.plain(tensor) and given not in (*old, *chosen)
        key = known.get(names.plain(tensor), names.plain(given)) if is_unkeyed else given
        if key in specs:
            raise TfnbError(f"the key {key!r} is given twice")
        specs[key] = TensorSpec(tensor, inferred[tensor].dtype, Shape(inferred[tensor].dims))
    return specs


def after_rewrite(
    before: Graph, after: Graph, inputs: Iterable[str], outputs: Iterable[tuple[str, str]]
) -> Graph:
    """Returns a rewritten flat model with signatures that fit it, and any other graph as it is.

    `inputs` and `outputs` are those that the rewrite kept. If they are the signature's, it stays
    as it is but for shapes, and gets back any input that nothing reads.
    """
    if not (before.origin.flattening and before.signatures and after.signatures):
        return after
    signature, fed, fetched = next(iter(after.signatures.values())), list(inputs), list(outputs)
    sides = (signature.inputs, fed), (signature.outputs, [tensor for _, tensor in fetched])
    if any(
        {names.plain(s.name) for s in old.values()} != set(map(names.plain, new))
        for old, new in sides
    ):
        usual = {names.plain(spec.name) for spec in signature.inputs.values()}
        present = [(tensor, tensor) for tensor in fed if names.node_of(tensor) in after]
        return with_ends(
            after, None if usual.issuperset(map(names.plain, fed)) else present, fetched
        )
    gone = [spec for spec in signature.inputs.values() if names.node_of(spec.name) not in after]
    unread = (
        Node(names.node_of(s.name), "Placeholder", attrs={"dtype": s.dtype, "shape": s.shape})
        for s in gone
    )
    after = after.with_nodes([*unread, *after]) if gone else after

    def stated(graph: Graph) -> list[Shape]:
        specs = next(iter(graph.signatures.values())).inputs.values()
        return [boundary.stated_shape(graph, graph[names.node_of(spec.name)]) for spec in specs]

    if stated(before) == stated(after):
        return after
    inferred = infer(after).top

    def reshape(info: proto.Message) -> None:
        if info.name:
            info.tensor_shape.CopyFrom(Shape(inferred[info.name].dims).to_proto())

    return signatures.restated(after, reshape)
