"""Reads the graphs in TensorBoard's event files."""

import hashlib
import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import limits
from tfnb.core.graph import Graph
from tfnb.core.origin import Origin
from tfnb.errors import TfnbError, counted, warn
from tfnb.io import archives, wrong_files
from tfnb.io.checksum import masked_crc
from tfnb.io.formats import binary
from tfnb.io.places import Place
from tfnb.io.source import Source

_HEADER = struct.Struct("<QI")
_TRACE_PLUGINS = ("graph_run_metadata", "graph_run_metadata_graph")
_HOW_TO_LOG = (
    "Log one with tf.summary.graph. Keras 3 logs none, even with write_graph=True. "
    f"{wrong_files.KERAS_EXPORT}"
)


class _Logged(NamedTuple):
    """One logged GraphDef or MetaGraphDef, still serialised."""

    kind: str
    data: bytes
    origin: Origin


class _BrokenRecord(Exception):
    """A record is damaged or cut off. The message says where."""


def recognises(source: Source) -> bool:
    """Returns whether a file starts with a TFRecord header, as event files do."""
    return _is_record_header(source.head())


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graph at that index among those that one file logs, in a list of one."""
    with suppress(_BrokenRecord):
        if not _event(next(_records(source))).file_version.startswith("brain.Event"):
            raise TfnbError(
                f"{source.label} is a TFRecord file of data, not an event file with a graph"
            )
    nothing = f"{source.label} is an event file with no graph in it"
    return [_pick([source], index, source.label, nothing)]


def read_all(files: Sequence[Place], index: int) -> list[Graph]:
    """Returns the graph at that index among those that all the files log, in a list of one."""
    sources = (archives.decompressed(Source.open(file)) for file in files)
    label = f"the log of {files[0]} and {counted(len(files) - 1, 'other file')}"
    return [_pick(sources, index, label, f"{label} has no graph in it")]


def _pick(sources: Iterable[Source], index: int, label: str, nothing: str) -> Graph:
    """Reads the files to their ends, and returns one of their different graphs."""
    found: dict[bytes, _Logged] = {}
    problems = []
    backwards: list[int] = []  # The places in `found`, with each file's from its last to its first.
    for source in sources:
        try:
            for logged in _logged_graphs(source):
                found.setdefault(_digest(logged), logged)
        except _BrokenRecord as problem:
            problems.append(f"{source.label} is an event file that is {problem}")
        backwards += reversed(range(len(backwards), len(found)))
    if problems and not found:
        raise TfnbError(f"{problems[0]}, before any graph. Copy it again, or wait for more")
    if not found:
        raise TfnbError(f"{nothing}. {_HOW_TO_LOG}")
    for message in problems:
        warn(f"{message}; only what comes before that was read")
    if not -len(found) <= index < len(found):
        raise TfnbError(f"no index {index}: {label} has {counted(len(found), 'graph')}")
    index = index if index >= 0 else backwards[-index - 1]
    kind, data, origin = list(found.values())[index]
    origin = replace(origin, logged=(index, len(found)))
    (graph,) = binary.read_as(Source.of(data, f"the graph in {origin.label}"), kind, origin)
    return graph


def _is_record_header(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == masked_crc(head[:8])


def _logged_graphs(source: Source) -> Iterator[_Logged]:
    """Yields a file's graphs in the order logged."""
    origin = source.origin("event file")
    for record in _records(source):
        yield from (_Logged(kind, data, origin) for kind, data in _graphs_in(_event(record)))


def _digest(logged: _Logged) -> bytes:
    """Returns what tells a graph from others.

    Training logs the same graph again and again, bare and as a MetaGraphDef, with its shapes and
    without. All of those have one digest.
    """
    try:
        message = getattr(proto, logged.kind).FromString(logged.data)
    except DecodeError:
        raise _BrokenRecord(f"damaged in a {logged.kind}") from None
    graph = getattr(message, "graph_def", message)
    functions = sorted(graph.library.function, key=lambda function: function.signature.name)
    for node in [*graph.node, *(node for function in functions for node in function.node_def)]:
        node.attr.pop("_output_shapes", None)
    digest = hashlib.sha256()
    for part in [*graph.node, *functions]:
        digest.update(part.SerializeToString(deterministic=True))
    return digest.digest()


def _records(source: Source) -> Iterator[bytes]:
    """Yields the records of a TFRecord file, verifying their checksums.

    A file that is still being written is read as far as it went when it was opened.
    """
    file, at = io.BufferedReader(source.stream(may_grow=True), 1 << 16), 0
    while header := file.read(_HEADER.size):
        if len(header) == _HEADER.size and not _is_record_header(header):
            raise _BrokenRecord(f"damaged at byte {at:,}")
        size = int.from_bytes(header[:8], "little")
        if at + _HEADER.size + size + 4 > source.size:
            raise _BrokenRecord(f"cut off, or still being written, at byte {at:,}")
        limits.FILE_BYTES.check(size, f"a record in {source.label}")
        record = file.read(size)
        if int.from_bytes(file.read(4), "little") != masked_crc(record):
            raise _BrokenRecord(f"damaged at byte {at:,}")
        yield record
        at += _HEADER.size + size + 4


def _event(record: bytes) -> proto.Message:
    """Parses a record as an Event, which is empty if the record is not one."""
    try:
        return proto.Event.FromString(record)
    except DecodeError:
        return proto.Event()


def _graphs_in(event: proto.Message) -> Iterator[tuple[str, bytes]]:
    """Yields the kind and the bytes of each graph in an event. A trace's largest comes first."""
    if event.graph_def:
        yield "GraphDef", event.graph_def
    if event.meta_graph_def:
        yield "MetaGraphDef", event.meta_graph_def
    for value in event.summary.value:
        if value.metadata.plugin_data.plugin_name in _TRACE_PLUGINS and value.tensor.string_val:
            try:
                traced = proto.RunMetadata.FromString(value.tensor.string_val[0]).function_graphs
            except DecodeError:
                raise _BrokenRecord(f"damaged in the trace {value.tag!r}") from None
            graphs = sorted((t.pre_optimization_graph for t in traced), key=len, reverse=True)
            yield from (("GraphDef", graph) for graph in graphs if graph)
