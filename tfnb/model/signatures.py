"""Makes and changes the signatures that are stored with a graph."""

from collections.abc import Callable, Iterable, Mapping

from tfnb import proto
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.signature_def import Signature, TensorSpec, name_fields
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
            if not info.name and all(part in specs for part, _, _ in name_fields({key: info})):
                infos[key].CopyFrom(info)
                for part, holder, field in name_fields({key: infos[key]}):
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
    for key, holder, field in name_fields(result.outputs):
        if key in moved:
            setattr(holder, field, names.with_port(moved[key]))
    return result


def of_siblings(graph: Graph) -> list[str]:
    """Returns words for the signatures of each other meta graph in a graph's SavedModel."""
    return [f"those tagged {','.join(other.tags)}" for other in graph.siblings.values()]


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
