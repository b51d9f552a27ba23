"""Makes and changes the signatures that are stored with a graph."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from tfnb import proto
from tfnb.core import bodies, limits, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.errors import TfnbError
from tfnb.model import initializers

DEFAULT = "serving_default"
_PREDICT = "tensorflow/serving/predict"


def message_for(
    inputs: Mapping[str, TensorSpec],
    outputs: Mapping[str, TensorSpec],
    like: proto.Message | None = None,
) -> proto.Message:
    """Returns the SignatureDef with some tensors under their keys.

    The parts of a tensor that is sparse or ragged in the SignatureDef `like` are joined again.
    """
    message = proto.SignatureDef(method_name=_PREDICT)
    for side, given in (("inputs", inputs), ("outputs", outputs)):
        infos, specs = getattr(message, side), dict(given)
        for key, info in getattr(like, side).items() if like else ():
            if not info.name and all(part in specs for part, _, _ in _name_fields({key: info})):
                infos[key].CopyFrom(info)
                for part, holder, field in _name_fields({key: infos[key]}):
                    setattr(holder, field, names.with_port(specs.pop(part).name))
        for key, spec in specs.items():
            infos[key].name = names.with_port(spec.name)
            infos[key].dtype = spec.dtype.number if spec.dtype else 0
            infos[key].tensor_shape.CopyFrom(spec.shape.to_proto())
    return message


def messages(graph: Graph) -> dict[str, proto.Message]:
    """Returns the SignatureDef of each of a graph's signatures, the default one first."""
    meta = graph.origin.meta
    return {} if meta is None else {name: meta.signature_def[name] for name in graph.signatures}


def tensors(signature: Signature) -> list[str]:
    """Returns the names of a signature's inputs and outputs."""
    return [spec.name for spec in (*signature.inputs.values(), *signature.outputs.values())]


def is_whole(graph: Graph, signature: Signature) -> bool:
    """Returns whether a graph has all of a signature's tensors."""
    return all(names.node_of(tensor) in graph.by_name for tensor in tensors(signature))


def with_outputs(message: proto.Message, moved: Mapping[str, str]) -> proto.Message:
    """Returns a copy of a SignatureDef in which some outputs, by key, are other tensors."""
    result = proto.copy(message)
    for key, holder, field in _name_fields(result.outputs):
        if key in moved:
            setattr(holder, field, names.with_port(moved[key]))
    return result


def _name_fields(infos: Mapping[str, proto.Message]) -> Iterator[tuple[str, proto.Message, str]]:
    """Yields each tensor's key as `Signature` has it, and the message and field that name it."""
    for key, info in infos.items():
        if info.HasField("coo_sparse"):
            for part in ("indices", "values", "dense_shape"):
                yield f"{key}.{part}", info.coo_sparse, f"{part}_tensor_name"
        elif info.HasField("composite_tensor"):
            parts = enumerate(info.composite_tensor.components)
            yield from _name_fields({f"{key}.{index}": part for index, part in parts})
        else:
            yield key, info, "name"


def of_siblings(graph: Graph) -> list[str]:
    """Returns words for the signatures of each other meta graph in a graph's SavedModel."""
    return [f"those tagged {','.join(other.tags)}" for other in graph.siblings.values()]


def are_twins(graph: Graph, first: Signature, second: Signature) -> bool:
    """Returns whether two signatures compute the same, as the two that Keras exports do.

    They do if equal nodes lead from inputs of the same keys to outputs of the same keys.
    """

    def described(signature: Signature) -> object:
        inputs = {key: (spec.dtype, spec.shape) for key, spec in signature.inputs.items()}
        return signature.method, inputs, signature.outputs.keys()

    if described(first) != described(second):
        return False
    ours, theirs = (
        {names.split(s.name): key for key, s in x.inputs.items()} for x in (first, second)
    )
    pending = [(spec.name, second.outputs[key].name) for key, spec in first.outputs.items()]
    seen: set[tuple[str, str]] = set()
    while pending:
        (a, port), (b, other_port) = tensors = tuple(map(names.split, pending.pop()))
        if ours.get(tensors[0]) != theirs.get(tensors[1]):
            return False
        if tensors[0] in ours or (port == other_port and (a, b) in seen):
            continue
        if port != other_port or not _are_alike(graph, a, b):
            return False
        seen.add((a, b))
        if a != b or ours != theirs:
            pending += zip(graph[a].inputs, graph[b].inputs, strict=True)
            pending += zip(graph[a].control_inputs, graph[b].control_inputs, strict=True)
    return True


def _are_alike(graph: Graph, first: str, second: str) -> bool:
    """Returns whether two nodes give the same for the same inputs. A source is only like itself."""
    if first not in graph.by_name or second not in graph.by_name:
        return False
    a, b = graph[first], graph[second]
    if a is b or not (a.inputs or bodies.callee(graph, a)):
        return a is b
    edges = [(len(node.inputs), len(node.control_inputs)) for node in (a, b)]
    return edges[0] == edges[1] and _have_one_effect(graph, a, b, 0)


def _have_one_effect(graph: Graph, a: Node, b: Node, depth: int) -> bool:
    """Returns whether two nodes have one op and equal attributes, or call equal functions."""

    def settings(node: Node) -> object:
        stated = dict(node.to_proto().attr)
        for value in stated.values():
            for function in (value.func, *value.list.func):
                if function.name:
                    function.name = "_"
        return node.op in graph.functions or node.op, stated

    def are_equal(first: FunctionRef, second: FunctionRef) -> bool:
        if first.name == second.name or depth > limits.CALL_DEPTH.default:
            return first.name == second.name
        f, g = graph.function(first.name), graph.function(second.name)
        wiring = [
            [x.returns, *((n.name, n.inputs, n.control_inputs) for n in x.nodes)] for x in (f, g)
        ]
        return wiring[0] == wiring[1] and all(
            _have_one_effect(graph, *pair, depth + 1) for pair in zip(f.nodes, g.nodes, strict=True)
        )

    refs = bodies.function_refs(graph, a), bodies.function_refs(graph, b)
    return settings(a) == settings(b) and all(map(are_equal, *refs))


def replaced(graph: Graph, signatures: Mapping[str, proto.Message]) -> Graph:
    """Returns a graph with other signatures, and the rest of its meta graph as it was."""
    meta = proto.copy(graph.origin.meta or proto.MetaGraphDef())
    for name in graph.signatures:
        del meta.signature_def[name]
    for name, message in signatures.items():
        meta.signature_def[name].CopyFrom(message)
    return graph.with_origin(meta=meta)


def restated(graph: Graph, change: Callable[[proto.Message], None]) -> Graph:
    """Returns a graph whose signatures have had `change` made to a copy of each TensorInfo."""
    copies = {name: proto.copy(message) for name, message in messages(graph).items()}
    for message in copies.values():
        for info in (*message.inputs.values(), *message.outputs.values()):
            change(info)
    return replaced(graph, copies) if copies else graph


def keys(graph: Graph) -> set[str]:
    """Returns the keys of the inputs and outputs of all a graph's signatures."""
    return {key for one in graph.signatures.values() for key in (*one.inputs, *one.outputs)}


def rekeyed(graph: Graph, old: str, new: str) -> Graph:
    """Returns a graph whose signatures have another key in place of one, wherever they have it."""
    changed = {name: proto.copy(message) for name, message in messages(graph).items()}
    sides = [
        s for message in changed.values() for s in (message.inputs, message.outputs) if old in s
    ]
    if not sides or old == new:
        return graph
    for side in sides:
        if new in side:
            raise TfnbError(f"the signature already has the key {new!r}")
        side[new].CopyFrom(side[old])
        del side[old]
    return replaced(graph, changed)


def bare_meta(
    graph: Graph, signatures: Mapping[str, proto.Message], at_load: Iterable[str]
) -> proto.Message:
    """Returns a MetaGraphDef with a graph's tags and list of ops, some signatures, and `at_load`.

    The saver, the collections and the tree of Python objects go, as they name the stored nodes.
    """
    meta = proto.MetaGraphDef(signature_def=signatures)
    if graph.origin.meta is not None:
        meta.meta_info_def.CopyFrom(graph.origin.meta.meta_info_def)
    if listed := list(at_load):
        meta.collection_def[initializers.MAIN_OP].node_list.value.extend(listed)
    return meta
