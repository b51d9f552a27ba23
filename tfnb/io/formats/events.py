"""Reads the graphs in a TensorBoard event file."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import limits
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted, warn
from tfnb.io.checksum import masked_crc
from tfnb.io.formats import binary
from tfnb.io.source import Source

_HEADER = struct.Struct("<QI")
_TRACE_PLUGINS = ("graph_run_metadata", "graph_run_metadata_graph")


class NoGraphError(TfnbError):
    """A sound event file that holds no graph."""


def recognises(source: Source) -> bool:
    """Returns whether a file starts with a TFRecord header, as event files do."""
    return _is_record_header(source.head())


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graph at that index among those logged, in a list of one."""
    logged = _logged_graphs(source)
    if not -len(logged) <= index < len(logged):
        raise TfnbError(f"no index {index}: {source.label} has {counted(len(logged), 'graph')}")
    kind, data = logged[index]
    origin = replace(source.origin("event file"), logged=(index % len(logged), len(logged)))
    return binary.read_as(Source.of(data, f"the graph in {source.label}"), kind, origin)


def _is_record_header(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == masked_crc(head[:8])


def _logged_graphs(source: Source) -> list[tuple[str, bytes]]:
    """Returns the kind and the bytes of each graph, in the order logged.

    Training logs the same graph again and again, bare and as a MetaGraphDef; it counts once.
    """
    found: dict[tuple[str, ...], tuple[str, bytes]] = {}
    try:
        for index, record in enumerate(_records(source)):
            event = _event(record)
            if index == 0 and not event.file_version.startswith("brain.Event"):
                raise NoGraphError(
                    f"{source.label} is a TFRecord file of data, not an event file with a graph"
                )
            if graph := _graph_in(event):
                found.setdefault(_node_names(*graph), graph)
    except _BrokenRecord as broken:
        problem = f"{source.label} is an event file that is {broken}"
        if not found:
            raise TfnbError(f"{problem}, before any graph. Copy it again") from None
        warn(f"{problem}; only what comes before that was read")
    if not found:
        raise NoGraphError(
            f"{source.label} is an event file with no graph in it. Log one with "
            "tf.summary.graph, or with write_graph=True in Keras's TensorBoard callback"
        )
    return list(found.values())


def _node_names(kind: str, data: bytes) -> tuple[str, ...]:
    try:
        message = getattr(proto, kind).FromString(data)
    except DecodeError:
        raise _BrokenRecord(f"damaged in a {kind}") from None
    return tuple(node.name for node in getattr(message, "graph_def", message).node)


class _BrokenRecord(Exception):
    """A record is damaged or cut off. The message says where."""


def _records(source: Source) -> Iterator[bytes]:
    """Yields the records of a TFRecord file, verifying their checksums."""
    at = 0
    while header := source.read(at, _HEADER.size):
        if len(header) == _HEADER.size and not _is_record_header(header):
            raise _BrokenRecord(f"damaged at byte {at:,}")
        size = int.from_bytes(header[:8], "little")
        if at + _HEADER.size + size + 4 > source.size:
            raise _BrokenRecord(f"cut off after byte {at:,}")
        limits.FILE_BYTES.check(size, f"a record in {source.label}")
        body = source.read(at + _HEADER.size, size + 4)
        record = body[:-4]
        if int.from_bytes(body[-4:], "little") != masked_crc(record):
            raise _BrokenRecord(f"damaged at byte {at:,}")
        yield record
        at += _HEADER.size + size + 4


def _event(record: bytes) -> proto.Message:
    """Parses a record as an Event, which is empty if the record is not one."""
    try:
        return proto.Event.FromString(record)
    except DecodeError:
        return proto.Event()


def _graph_in(event: proto.Message) -> tuple[str, bytes] | None:
    """Returns the kind and the bytes of the graph in an event, or None if it has none."""
    if event.graph_def:
        return "GraphDef", event.graph_def
    if event.meta_graph_def:
        return "MetaGraphDef", event.meta_graph_def
    for value in event.summary.value:
        if value.metadata.plugin_data.plugin_name in _TRACE_PLUGINS and value.tensor.string_val:
            try:
                traced = proto.RunMetadata.FromString(value.tensor.string_val[0]).function_graphs
            except DecodeError:
                raise _BrokenRecord(f"damaged in the trace {value.tag!r}") from None
            if graph := max((t.pre_optimization_graph for t in traced), key=len, default=b""):
                return "GraphDef", graph
    return None
