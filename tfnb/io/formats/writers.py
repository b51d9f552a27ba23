"""Writes graphs in TensorFlow's messages, binary or text. A graph always gives the same bytes."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path, PurePath

from google.protobuf import text_encoding, text_format

from tfnb import proto
from tfnb.core import hollow, limits, varint
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.payload import Payload
from tfnb.core.tensor import FLOAT_VAL_FIELD
from tfnb.errors import TfnbError, warn
from tfnb.io import atomic
from tfnb.io.formats import serialize
from tfnb.io.side_files import SAVED_MODELS

_TEXT_SUFFIXES = (".pbtxt", ".txt", ".prototxt", ".textproto", ".txtpb")


def write(graph: Graph, target: Path, text: bool | None = None) -> Path:
    """Writes a graph in the format that the target's name calls for."""
    return atomic.write(target, encode(graph, kind_for(graph, target), target, text))


def encode(graph: Graph, kind: str, target: Path, text: bool | None) -> Iterator[bytes]:
    """Yields the content of a file of one kind. By default its name says whether it is text."""
    if text is None:
        text = is_text_name(target)
    if kind == "GraphDef" and not text:
        return _as_binary(serialize.graph_def(require_tensorflow(graph)), target)
    writer = hollow.Writer()
    messages = WRITERS[kind](writer.graph(graph))
    if text:
        return _as_text(messages, writer, target)
    return _as_binary(chain.from_iterable(map(writer.parts, messages)), target)


def is_text_name(target: PurePath) -> bool:
    """Returns whether a file's name calls for text format."""
    return target.suffix.lower() in _TEXT_SUFFIXES


def is_meta_name(target: PurePath) -> bool:
    """Returns whether a file's name calls for a MetaGraphDef."""
    return ".meta" in target.suffixes[-2:]


def kind_for(graph: Graph, target: Path) -> str:
    """Returns the name of the writer for a path."""
    origin = graph.origin
    if origin.path and os.path.realpath(origin.path) == os.path.realpath(target):
        if origin.kind not in WRITERS:
            raise TfnbError(
                f"saving over {target} would lose what else that {origin.kind} holds, "
                "since tfnb only reads its format; pick another name"
            )
        if target.name not in SAVED_MODELS:
            return origin.kind
    if target.name in SAVED_MODELS or (
        origin.saved_model is not None and target.stem == "saved_model"
    ):
        return "SavedModel"
    if origin.meta is not None and is_meta_name(target):
        return "MetaGraphDef"
    return "GraphDef"


def _graph_def(graph: Graph) -> Iterator[proto.Message]:
    """Yields a GraphDef in parts."""
    # One node at a time, so that the graph is not in memory twice.
    for node in graph:
        part = proto.GraphDef()
        node.write_into(part.node.add())
        yield part
    yield graph.with_nodes(()).to_proto()


def _meta_graph_def(graph: Graph) -> Iterator[proto.Message]:
    """Yields the MetaGraphDef around a graph."""
    meta = proto.copy(graph.origin.meta)
    meta.graph_def.CopyFrom(graph.to_proto())
    yield meta


def _saved_model(graph: Graph) -> Iterator[proto.Message]:
    """Yields a SavedModel in parts: what is outside its meta graphs, and then each of them."""
    yield graph.origin.saved_model
    for index in range(len(graph.siblings) + 1):
        yield proto.SavedModel(meta_graphs=list(_meta_graph_def(graph.siblings.get(index, graph))))


# Each writer yields messages that, written one after another, make up the file.
WRITERS: dict[str, Callable[[Graph], Iterator[proto.Message]]] = {
    "GraphDef": _graph_def,
    "MetaGraphDef": _meta_graph_def,
    "SavedModel": _saved_model,
}


def _as_binary(parts: Iterator[hollow.Part], target: Path) -> Iterator[bytes]:
    """Yields the parts' bytes, and refuses a file that would be too large for TensorFlow."""
    room = limits.FILE_BYTES.value
    for part in parts:
        room -= hollow.size_of([part])
        if room < 0:
            raise limits.FILE_BYTES.error(str(target))
        yield from hollow.chunks([part])


def _as_text(
    messages: Iterator[proto.Message], writer: hollow.Writer, target: Path
) -> Iterator[bytes]:
    """Yields the messages in text format, and warns of unknown fields that it cannot hold."""
    lost, token_line = 0, re.compile(rb'(?m)^( *)(\w+): "(%s\d+)"\n' % writer.prefix)
    for message in messages:
        known = proto.copy(message)
        known.DiscardUnknownFields()
        lost += message.ByteSize() - known.ByteSize()
        text, copied = _text_of(known), 0
        for line in token_line.finditer(text) if writer.prefix in text else ():
            yield text[copied : line.start()]
            yield from _payload_text(line[1], line[2], writer.payloads[line[3]])
            copied = line.end()
        yield text[copied:]
    if lost:
        warn(
            f"{target} lacks {lost:,} bytes of fields from another TensorFlow version, which text "
            "format cannot hold; a binary file keeps them"
        )


def _text_of(message: proto.Message, indent: int = 0) -> bytes:
    return text_format.MessageToString(
        message, as_utf8=False, indent=indent, descriptor_pool=proto.POOL
    ).encode()


def _payload_text(indent: bytes, field: bytes, payload: Payload) -> Iterator[bytes]:
    """Yields the lines of a payload in text format, a piece at a time."""
    if payload.field == FLOAT_VAL_FIELD:
        for chunk in payload.chunks():
            floats = proto.TensorProto.FromString(varint.delimited(FLOAT_VAL_FIELD, chunk))
            yield _text_of(floats, len(indent))
    else:
        yield b'%s%s: "' % (indent, field)
        yield from (text_encoding.CEscape(chunk, False).encode() for chunk in payload.chunks())
        yield b'"\n'
