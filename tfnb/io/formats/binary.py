"""Reads binary graphs, leaving the weights of large ones on disk.

The file is first copied with each large constant's bytes replaced by a token, and that hollow copy
is what protobuf parses. Each token then becomes a `Payload` that reads its range of the file.
"""

import secrets

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import limits, varint
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.tensor import CONTENT_FIELD, FLOAT_VAL_FIELD, Payload, Tensor
from tfnb.errors import TfnbError, counted
from tfnb.io import sniff, wire
from tfnb.io.formats.messages import graphs_in
from tfnb.io.source import Source

# Smaller files are read whole, and so no longer depend on the file.
LAZY_FILE_BYTES = 16 << 20
_LAZY_TENSOR_BYTES = 4096

# The fields that lead from each message to a constant's tensor.
_ROUTES = {
    "SavedModel": {2: "MetaGraphDef"},
    "MetaGraphDef": {2: "GraphDef"},
    "GraphDef": {1: "NodeDef", 2: "library"},
    "library": {1: "FunctionDef"},
    "FunctionDef": {3: "NodeDef"},
    "NodeDef": {5: "attr"},
    "attr": {2: "AttrValue"},
    "AttrValue": {8: "TensorProto"},
}
_VALUE_KEY = varint.delimited(1, b"value")


def recognises(source: Source) -> bool:
    """Returns whether a file is a binary GraphDef, MetaGraphDef or SavedModel."""
    return sniff.binary_kind(source) is not None


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graphs in a binary file. `index` is unused in this format."""
    kind = sniff.binary_kind(source) or "GraphDef"
    return read_as(source, kind, source.origin(kind))


def read_as(source: Source, kind: str, origin: Origin) -> list[Graph]:
    """Returns the graphs in a message whose kind is known."""
    parser = _Parser(source)
    return graphs_in(parser.parse(kind), origin, parser.to_node)


class _Parser:
    """Parses one source. `to_node` then makes nodes that know where their weights are."""

    def __init__(self, source: Source) -> None:
        self._source = source
        # Random, so that no file's own content can pass for a token.
        self._prefix = secrets.token_bytes(16)
        self._payloads: dict[bytes, Payload] = {}

    def parse(self, kind: str) -> proto.Message:
        """Returns the source as a message of that kind, or raises an error that says why not."""
        source = self._source
        limits.FILE_BYTES.check(source.size, source.label)
        try:
            lazy = source.size > LAZY_FILE_BYTES
            data = self._copy_without_weights(kind, 0, source.size) if lazy else source.whole()
            return getattr(proto, kind).FromString(data)
        except (DecodeError, wire.WireError) as error:
            if missing := wire.missing_bytes(source):
                raise TfnbError(
                    f"{source.label} is a {kind} that is cut off: at least "
                    f"{counted(missing, 'byte')} should follow the {source.size:,} it has. "
                    "Download or copy it again"
                ) from None
            if wire.is_too_deep(source, getattr(proto, kind).DESCRIPTOR):
                raise limits.nesting_error(source.label) from None
            detail = f" ({error})" if str(error) else ""
            raise TfnbError(
                f"{source.label} starts like a {kind} but is damaged{detail}. Copy it again, as "
                "binary: a text editor or a line-ending conversion corrupts such files"
            ) from None

    def to_node(self, message: proto.Message) -> Node:
        """Returns the node for a NodeDef, with any token replaced by its `Payload`."""
        if self._payloads and "value" in message.attr:
            tensor = message.attr["value"].tensor
            if payload := self._payloads.get(tensor.tensor_content):
                tensor.ClearField("tensor_content")
                return Node.from_proto(message, {"value": Tensor(tensor, payload)})
        return Node.from_proto(message)

    def _copy_without_weights(self, kind: str, start: int, end: int) -> bytes:
        """Returns the message in a range of the file, with a token for each large tensor."""
        read = self._source.read
        if kind == "attr" and read(start, len(_VALUE_KEY)) != _VALUE_KEY:
            return read(start, end - start)
        routes = _ROUTES.get(kind, {})
        bulk = self._bulk_field(start, end) if kind == "TensorProto" else None
        parts, copied = [], start
        for field in wire.fields(self._source, start, end):
            if field.end > end:
                raise wire.WireError
            if field.size < _LAZY_TENSOR_BYTES or field.wire_type != wire.DELIMITED:
                continue
            if field == bulk:
                replacement = varint.delimited(CONTENT_FIELD, self._token(field))
            elif field.number in routes:
                inner = self._copy_without_weights(routes[field.number], field.start, field.end)
                replacement = varint.delimited(field.number, inner)
            else:
                continue
            parts += [read(copied, field.head - copied), replacement]
            copied = field.end
        return b"".join([*parts, read(copied, end - copied)])

    def _bulk_field(self, start: int, end: int) -> wire.Field | None:
        """Returns the field with a tensor's raw elements, if it has exactly one."""
        numbers = (CONTENT_FIELD, FLOAT_VAL_FIELD)
        found = (f for f in wire.fields(self._source, start, end) if f.number in numbers)
        first, second = next(found, None), next(found, None)
        if first and first.number == FLOAT_VAL_FIELD and first.size % 4:
            raise wire.WireError
        return None if second else first

    def _token(self, field: wire.Field) -> bytes:
        """Records a field as a `Payload`, and returns the token that stands for it."""
        token = self._prefix + varint.encode(len(self._payloads))
        source = self._source

        def read(start: int = 0, size: int = field.size) -> bytes:
            return source.read(field.start + start, size)

        self._payloads[token] = Payload(field.number, field.size, read, read)
        return token
