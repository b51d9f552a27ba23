"""Reads a TensorFlow.js graph model: a GraphDef in JSON, with its weights in other files."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from google.protobuf import json_format

from tfnb import proto
from tfnb.core import limits, names, ports
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, listing, warn
from tfnb.io import text, wrong_files
from tfnb.io.source import Source
from tfnb.io.tfjs import initializer, weights
from tfnb.io.tfjs.unfuse import unfuse

# Metadata, such as a list of class names, may come before the model.
_SEARCHED_BYTES = 1 << 20
# The JSON may have any value anywhere, and checking each would only repeat these errors.
# Protobuf raises SystemError at a field's name that is not valid Unicode.
_WRONG_VALUE = (
    *(json_format.Error, AttributeError, KeyError, OverflowError),
    *(SystemError, TypeError, ValueError),
)


def recognises(source: Source) -> bool:
    """Returns whether a file is the JSON of a TensorFlow.js model, of any kind."""
    if not text.decode(source.head()).lstrip().startswith("{"):
        return False
    start = text.decode(source.read(0, _SEARCHED_BYTES))
    return bool(re.search(r'"(modelTopology|weightsManifest)"\s*:', start))


def read(source: Source, index: int) -> list[Graph]:
    """Returns a graph model as a graph of TensorFlow's own ops. `index` is unused."""
    try:
        return [_graph(json.loads(text.read(source)), source)]
    except json.JSONDecodeError as error:
        raise TfnbError(
            f"{source.label} is a TensorFlow.js model that is cut off or damaged: {error}"
        ) from None
    except RecursionError:
        raise limits.nesting_error(source.label) from None
    except TfnbError:
        raise
    except _WRONG_VALUE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300]
        raise TfnbError(f"{source.label} is not a sound TensorFlow.js model: {reason}") from None


def shard_paths(source: Source) -> list[str]:
    """Returns the shards that a graph model's JSON names. Any other file names none."""
    with suppress(*_WRONG_VALUE, RecursionError):
        if recognises(source) and (model := json.loads(text.read(source)))["modelTopology"]["node"]:
            return [str(path) for group in model["weightsManifest"] for path in group["paths"]]
    return []  # `read` says what is wrong with it.


def _with_base64(data: Any, is_text: bool = False) -> Any:
    """Respells the attributes' texts that early converters wrote as lists of bytes."""
    if isinstance(data, dict):
        return {key: _with_base64(value, key == "s") for key, value in data.items()}
    if not isinstance(data, list):
        return data
    if is_text and data and isinstance(data[0], int):
        return base64.b64encode(bytes(data)).decode()
    return [_with_base64(item, is_text) for item in data]


def _graph(model: Mapping[str, Any], source: Source) -> Graph:
    topology = model.get("modelTopology") or {}
    if model.get("format") == "layers-model" or {"model_config", "class_name"} & set(topology):
        raise TfnbError(
            f"{source.label} is a TensorFlow.js layers model, which lists Keras layers and holds "
            "no graph. With `tensorflowjs_converter`, convert it from the format "
            "tfjs_layers_model to tfjs_graph_model, which opens here"
        )
    message = _message(topology, proto.GraphDef, source)
    if not message.node:
        raise wrong_files.no_nodes_error(source.label)
    # Early converters put the signature among the user's metadata.
    signature = (model.get("userDefinedMetadata") or {}).get("signature") or model.get("signature")
    stored = weights.read(model.get("weightsManifest") or (), source)
    if model.get("modelInitializer"):
        setup = _message(model["modelInitializer"], proto.GraphDef, source)
        captured = _captured(signature, model.get("initializerSignature"))
        renamed = initializer.merge(message, setup, captured)
        stored |= {new: stored[old] for old, new in renamed.items() if old in stored}
    missing: list[str] = []

    def to_node(node: proto.Message) -> Node:
        if node.op == "Const" and node.name in stored:
            dtype = DType.from_number(node.attr["dtype"].type or node.attr["value"].tensor.dtype)
            return Node.from_proto(node, {"dtype": dtype, "value": stored[node.name].tensor(dtype)})
        if node.op == "Const" and _lacks_values(node):
            missing.append(node.name)
        return Node.from_proto(node)

    graph = Graph.from_proto(message, source.origin("TensorFlow.js graph model"), to_node)
    if missing:
        warn(f"{source.label} lists no weights for {listing(missing)}, so they read as zeros")
    nodes, _ = unfuse(graph.nodes, in_function=False)
    graph = Graph(nodes, map(_plain_function, graph.library), graph.rest, graph.origin)
    return _with_signature(graph, signature, source) if signature else graph


def _lacks_values(constant: proto.Message) -> bool:
    value = Node.from_proto(constant).attrs.get("value")
    return isinstance(value, Tensor) and value.size > 0 and not value.has_values


def _message(data: Any, kind: Any, source: Source) -> proto.Message:
    """Parses JSON as a message, skipping unknown fields with a warning."""
    data = _with_base64(data)
    try:
        return json_format.ParseDict(data, kind())
    except json_format.ParseError as error:
        if not (unknown := re.search(r'has no field named "(\w+)"', str(error))):
            raise
        warn(f"{source.label}: skipped unknown fields, such as {unknown[1]!r}")
        return json_format.ParseDict(data, kind(), ignore_unknown_fields=True)


def _captured(signature: Any, of_initializer: Any) -> dict[str, str]:
    """Maps each placeholder that stands for a table to the initializer's tensor for that table."""
    made = (of_initializer or {}).get("outputs", {}).values()
    tensors = {info["resourceId"]: info["name"] for info in made if "resourceId" in info}
    return {
        names.node_of(info["name"]): tensors[info["resourceId"]]
        for info in (signature or {}).get("inputs", {}).values()
        if info.get("resourceId") in tensors
    }


def _plain_function(function: Function) -> Function:
    """Returns a function with plain ops, and with every name in it leading to a node.

    The converter puts the function's name before each constant's, but not wherever that is used.
    """
    nodes, replaced = unfuse(function.nodes, in_function=True)
    known = {node.name for node in nodes} | {arg.name for arg in function.signature.inputs}
    prefix = f"{function.name}/"

    def mend(tensor: str) -> str:
        name, colon, output = tensor.partition(":")
        spellings = (name, prefix + name, name.removeprefix(prefix))
        name = next((spelling for spelling in spellings if spelling in known), name)
        return replaced[name] if colon and name in replaced else name + colon + output

    rest = function.to_proto()
    rest.ClearField("node_def")
    rest.ret.update({result: mend(tensor) for result, tensor in function.returns.items()})
    mended = (
        node.replace(inputs=map(mend, node.inputs), control_inputs=map(mend, node.control_inputs))
        for node in nodes
    )
    return Function(rest, mended)


def _with_signature(graph: Graph, stated: Mapping[str, Any], source: Source) -> Graph:
    """Gives a graph its signature, completed as TensorFlow.js completes it.

    Without stated inputs they are the placeholders, and without outputs what nothing reads.
    """
    read = {name for node in graph for name in node.sources}
    usual = {
        "inputs": [node for node in graph if node.op == "Placeholder"],
        "outputs": [node for node in graph if node.name not in read and node.op != "NoOp"],
    }
    sides = {
        side: {
            key: info
            for key, info in (stated.get(side) or {n.name: {"name": n.name} for n in nodes}).items()
            if "resourceId" not in info
        }
        for side, nodes in usual.items()
    }
    wrapped = {"signatureDef": {"serving_default": {**stated, **sides}}}
    meta = _message({"metaInfoDef": {"tags": ["serve"]}, **wrapped}, proto.MetaGraphDef, source)
    signature = meta.signature_def["serving_default"]
    for info in (*signature.inputs.values(), *signature.outputs.values()):
        name, port = names.split(info.name)
        if name in graph:
            info.name = f"{name}:{port}"
            if not info.dtype and (dtype := ports.dtype_of(graph, info.name)):
                info.dtype = dtype.number
            shape = graph[name].attrs.get("shape") if graph[name].op == "Placeholder" else None
            if not info.HasField("tensor_shape"):
                known = shape if isinstance(shape, Shape) else Shape(None)
                info.tensor_shape.CopyFrom(known.to_proto())
    return graph.with_origin(meta=meta)
