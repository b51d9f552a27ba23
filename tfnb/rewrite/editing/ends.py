"""Changes where a model begins and ends, and keeps its signatures in step."""

from collections.abc import Collection, Iterable, Mapping

from tfnb import proto, spelling
from tfnb.analysis.inference import infer
from tfnb.core import edits, frames, mentions, names, traits
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing
from tfnb.export import serving
from tfnb.model import boundary, flat, initializers, nested, signatures, variables
from tfnb.model.resolver import Names, Resolver
from tfnb.model.updates import with_updates
from tfnb.rewrite.passes.stripping import strip_unused_nodes
from tfnb.rewrite.pipeline.context import PassContext


def served(graph: Graph) -> set[str]:
    """Returns the tensors that a model's signatures give."""
    return {names.plain(t.name) for s in graph.signatures.values() for t in s.outputs.values()}


def signatures_without(graph: Graph, tensor: str) -> list[str]:
    """Returns the signatures whose outputs do not come from a tensor, if those of another do."""
    if len(graph.signatures) < 2:
        return []
    name = names.node_of(tensor)
    path = nested.holders(graph, name)
    outermost = path[0][0].name if path else name
    missed = [
        key
        for key, signature in graph.signatures.items()
        if outermost
        not in edits.ancestors(graph, (names.node_of(s.name) for s in signature.outputs.values()))
    ]
    return missed if len(missed) < len(graph.signatures) else []


def with_outputs_moved(graph: Graph, moved: Mapping[str, str]) -> Graph:
    """Returns a model whose signatures give other tensors in place of some."""
    if served(graph).isdisjoint(moved):
        return graph
    messages = signatures.messages(graph)
    for name, signature in graph.signatures.items():
        tensors = {key: names.plain(spec.name) for key, spec in signature.outputs.items()}
        changes = {key: moved[tensor] for key, tensor in tensors.items() if tensor in moved}
        messages[name] = signatures.with_outputs(messages[name], changes)
    return signatures.replaced(graph, messages)


def loose_ends(graph: Graph) -> list[str]:
    """Returns the nodes of a model with signatures that compute something which nothing takes."""
    if not graph.signatures:
        return []
    taken = mentions.mentioned(graph.origin.meta).union(*(node.sources for node in graph))
    return [n.name for n in graph if n.name not in taken and n.inputs and not acts(graph, n)]


def with_loose_ends_served(graph: Graph, but: Collection[str]) -> Graph:
    """Returns a model in which each signature also gives the loose ends that its inputs lead to."""
    loose = [name for name in loose_ends(graph) if name not in but]
    if not loose:
        return graph
    inferred, messages = infer(graph).top, signatures.messages(graph)
    inputs = {node.name for node in graph if node.op == "Placeholder"}.union(
        names.node_of(spec.name) for s in graph.signatures.values() for spec in s.inputs.values()
    )
    for name, signature in graph.signatures.items():
        fed = {names.node_of(spec.name) for spec in signature.inputs.values()}
        outputs = dict(signature.outputs)
        for end in loose:
            if inputs.isdisjoint(edits.ancestors(graph, [end], fed) - fed):
                for port, info in enumerate(inferred.outputs[end]):
                    tensor = names.join(end, port)
                    key = names.unique(tensor.replace(":", "_"), outputs)
                    outputs[key] = TensorSpec(tensor, info.dtype, Shape(info.dims))
        messages[name] = _with_tensors(messages[name], signature.inputs, outputs)
    return signatures.replaced(graph, messages)


def with_inputs_refitted(before: Graph, after: Graph) -> Graph:
    """Returns an edited model whose signatures take the placeholders that their outputs need."""

    def is_input(name: str) -> bool:
        was_placeholder = before[name].op in traits.PLACEHOLDER_OPS
        return name in after and (after[name].op in traits.PLACEHOLDER_OPS or not was_placeholder)

    messages = signatures.messages(after)
    for name, signature in after.signatures.items():
        if not signatures.is_whole(before, before.signatures[name]):
            continue
        inputs = {k: s for k, s in signature.inputs.items() if is_input(names.node_of(s.name))}
        fed = {names.node_of(spec.name) for spec in inputs.values()}
        results = (names.node_of(spec.name) for spec in signature.outputs.values())
        needed = edits.ancestors(after, results, fed) - fed
        for node in after:
            if node.op == "Placeholder" and node.name in needed and boundary.is_input(node):
                inputs[names.unique(node.name, inputs)] = boundary.spec_of(after, node)
        if inputs != dict(signature.inputs):
            messages[name] = _with_tensors(messages[name], inputs, signature.outputs)
    return signatures.replaced(after, messages) if messages else after


def _with_tensors(
    old: proto.Message, inputs: Mapping[str, TensorSpec], outputs: Mapping[str, TensorSpec]
) -> proto.Message:
    """Returns a SignatureDef with other tensors, and the same method."""
    new = signatures.message_for(inputs, outputs, old)
    new.method_name = old.method_name
    return new


def cut(graph: Graph, inputs: Names, outputs: Names) -> Graph:
    """Returns the part of a model from some tensors to others."""
    if not (inputs or outputs):
        raise TfnbError(f"give {spelling.parameter('inputs')} or {spelling.parameter('outputs')}")
    if isinstance(inputs, Mapping) or isinstance(outputs, Mapping):
        raise TfnbError("give a list of tensors, not a dict; `rename` then gives them other keys")
    resolver = Resolver(graph)
    fed = list(map(names.plain, resolver.inputs(inputs or [])))
    graph, fetched = with_updates(graph, resolver.named_outputs(outputs, allow_ops=True))
    ends = [tensor for _, tensor in fetched]
    conditions, looped = frames.Conditions(graph), frames.nodes_in_loops(graph)
    if inside := [tensor for tensor in (*fed, *ends) if names.node_of(tensor) in looped]:
        raise TfnbError(f"{listing(inside)} is inside a loop; cut before the loop or after it")
    if inside := [tensor for tensor in fed if conditions.of_tensor(tensor)]:
        raise TfnbError(f"{listing(inside)} is inside a branch; cut before the branch or after it")
    result = between(graph, fed, ends)
    if not graph.signatures:
        return result
    return serving.with_ends(result, None, fetched)


def between(graph: Graph, inputs: Iterable[str], outputs: Iterable[str]) -> Graph:
    """Returns what some tensors need, with placeholders for others, and its variables' values."""
    given, ends = tuple(inputs), tuple(outputs)
    stops = set(map(names.node_of, given))
    needed = edits.ancestors(graph, map(names.node_of, ends), stops)
    if idle := [tensor for tensor in given if names.node_of(tensor) not in needed]:
        raise TfnbError(f"the outputs, {listing(ends)}, do not depend on {listing(idle)}")
    starting = flat.unsaved_assignments(graph, needed - stops)
    result = strip_unused_nodes(graph, PassContext(given, (*ends, *starting)))
    saved = variables.variables(graph).values
    if not (mentions.mentioned(graph.origin.meta) & graph.by_name.keys()) <= result.by_name.keys():
        at_load = [node.name for node in initializers.at_load(graph) if node.name in result]
        meta = signatures.bare_meta(graph, signatures.messages(graph), at_load)
        result = result.with_origin(meta=meta)
    kept = {
        n.name: saved[n.name] for n in result if n.op in traits.VARIABLE_OPS and n.name in saved
    }
    return variables.with_values(result, kept)
