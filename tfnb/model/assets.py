"""Ties a SavedModel's assets, such as its vocabularies, to the tensors that name them.

An asset's path is always `assets/NAME`, wherever the model is. A stored graph declares the tensors
that a loader feeds with those paths. A flat model holds them as constants.
"""

from collections.abc import Mapping

import numpy as np
from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import edits, names
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph, derived
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.io import side_files

COLLECTION = "saved_model_assets"
PREFIX = f"{side_files.ASSETS}/"


def files(graph: Graph) -> Mapping[str, bytes]:
    """Returns the files that were beside a SavedModel's graph, by their paths in its folder."""
    return side_files.files_of(graph.origin)


@derived
def paths(graph: Graph) -> Mapping[str, str]:
    """Maps each node that gives an asset's path to that path."""
    if flattening := graph.origin.flattening:
        texts = ((n.name, _text(n)) for n in graph if flattening.assets and n.op == "Const")
        return {name: text for name, text in texts if text in flattening.assets}
    declared = ((names.node_of(a.tensor_info.name), a.filename) for a in _declared(graph))
    return {name: PREFIX + file for name, file in declared if name in graph}


def _text(node: Node) -> str:
    """Returns the text of a constant that is one string, or else ""."""
    value = node.attrs.get("value")
    is_text = isinstance(value, Tensor) and value.dtype == "string" and value.shape == ()
    return value.item(0).decode(errors="replace") if value and is_text else ""


def _declared(graph: Graph) -> list[proto.Message]:
    """Returns the AssetFileDefs of a graph's meta graph, from their field or their collection."""
    meta = graph.origin.meta
    if meta is None or meta.asset_file_def or COLLECTION not in meta.collection_def:
        return [] if meta is None else list(meta.asset_file_def)
    try:
        packed = meta.collection_def[COLLECTION].any_list.value
        return [proto.AssetFileDef.FromString(item.value) for item in packed]
    except DecodeError:
        raise TfnbError(f"the list of assets in {graph.origin.label} is damaged") from None


def feeds(graph: Graph) -> dict[TensorId, Array]:
    """Returns what a loader feeds to a graph's initializers."""
    return {(name, 0): np.array(path.encode(), object) for name, path in paths(graph).items()}


def as_constants(graph: Graph) -> Graph:
    """Returns a graph with a constant for each asset's path."""
    made = {
        name: edits.constant(name, path, DType("string")) for name, path in paths(graph).items()
    }
    return graph.with_nodes(made.get(node.name, node) for node in graph) if made else graph


def read(graph: Graph, path: bytes) -> bytes:
    """Returns the content of one of a model's assets, or raises for any other path."""
    name = path.decode(errors="replace")
    if not name.startswith(PREFIX):
        raise TfnbError(f"{name!r} is not one of the model's assets, and tfnb reads no other file")
    if name not in files(graph):
        raise TfnbError(f"the model's folder lacks {name}; copy or download all of it again")
    return files(graph)[name]
