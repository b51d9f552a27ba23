"""Keeps large weights out of protobuf messages, which would copy each several times.

A hollow message has a short token in place of each. Reading leaves the weight where it lies, as a
`Payload`, and writing copies it to the token's place a piece at a time.
"""

import secrets
from collections.abc import Iterable, Iterator

from tfnb import proto
from tfnb.core import varint, wire
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.payload import Payload
from tfnb.core.tensor import CONTENT_FIELD, FLOAT_VAL_FIELD, Tensor

# The attribute in which a node holds a whole graph, with its weights.
EMBEDDED_ATTR = "serialized_remote_fused_graph_execute_info"
STRING_FIELD = 2
_MIN_BYTES = 4096

# The fields that lead from each message to a weight.
_ROUTES = {
    "SavedModel": {2: "MetaGraphDef"},
    "MetaGraphDef": {2: "GraphDef"},
    "RemoteFusedGraphExecuteInfo": {1: "GraphDef"},
    "GraphDef": {1: "NodeDef", 2: "library"},
    "library": {1: "FunctionDef"},
    "FunctionDef": {3: "NodeDef"},
    "NodeDef": {5: "attr"},
    "attr": {2: "AttrValue"},
    "AttrValue": {8: "TensorProto"},
}
_ATTRS = ("value", EMBEDDED_ATTR)
_KEYS = tuple(varint.delimited(1, name.encode()) for name in _ATTRS)

# A stretch of a serialised message.
Part = bytes | Payload


class Tokens:
    """The payloads that have been taken out of some messages, by their tokens."""

    def __init__(self) -> None:
        # Random, so that no graph's own content can pass for a token.
        self.prefix = secrets.token_hex(16).encode()
        self.payloads: dict[bytes, Payload] = {}

    def add(self, payload: Payload) -> bytes:
        """Records a payload, and returns the token that stands for it."""
        token = b"%s%d" % (self.prefix, len(self.payloads))
        self.payloads[token] = payload
        return token


class Reader:
    """Parses one source. `to_node` then makes nodes that know where their weights are."""

    def __init__(self, source: wire.Readable) -> None:
        self._source, self._tokens = source, Tokens()

    def parse(self, kind: str) -> proto.Message:
        """Returns the source as a hollow message. Raises `DecodeError` or `WireError` at damage."""
        return getattr(proto, kind).FromString(self._copy(kind, 0, self._source.size))

    def to_node(self, message: proto.Message) -> Node:
        """Returns the node for a NodeDef, with any token replaced by its `Payload`."""
        payloads, found = self._tokens.payloads, dict[str, Tensor | Payload]()
        for name in _ATTRS if payloads else ():
            if name in message.attr:
                value = message.attr[name]
                if payload := payloads.get(value.tensor.tensor_content):
                    value.tensor.ClearField("tensor_content")
                    found[name] = Tensor(value.tensor, payload)
                elif payload := payloads.get(value.s):
                    found[name] = payload
        return Node.from_proto(message, found)

    def _copy(self, kind: str, start: int, end: int) -> bytes:
        """Returns the message in a range of the source, with a token for each large weight."""
        read = self._source.read
        if kind == "attr" and not read(start, max(map(len, _KEYS))).startswith(_KEYS):
            return read(start, end - start)
        routes = _ROUTES.get(kind, {})
        bulk = self._bulk_field(start, end) if kind == "TensorProto" else None
        parts, copied = [], start
        for field in wire.fields(self._source, start, end):
            if field.end > end:
                raise wire.WireError
            if field.size < _MIN_BYTES or field.wire_type != wire.DELIMITED:
                continue
            if field == bulk:
                replacement = varint.delimited(CONTENT_FIELD, self._token(field))
            elif (kind, field.number) == ("AttrValue", STRING_FIELD):
                replacement = varint.delimited(STRING_FIELD, self._token(field))
            elif field.number in routes:
                inner = self._copy(routes[field.number], field.start, field.end)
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
        source = self._source

        def read(start: int = 0, size: int = field.size) -> bytes:
            return source.read(field.start + start, size)

        return self._tokens.add(Payload(field.number, field.size, read, read))


class Writer(Tokens):
    """Makes graphs hollow, and puts the weights back when their messages are serialised."""

    def graph(self, graph: Graph) -> Graph:
        """Returns a graph with a token for each large weight, in its siblings too."""
        library = (f.with_nodes(map(self.node, f.nodes)) for f in graph.library)
        siblings = {index: self.graph(other) for index, other in graph.siblings.items()}
        return Graph(map(self.node, graph), library, graph.rest, graph.origin, siblings)

    def node(self, node: Node) -> Node:
        """Returns a node with a token for each large weight."""
        changes = dict[str, Tensor | bytes]()
        for name, payload in node.payloads.items():
            if payload.size < _MIN_BYTES:
                continue
            if payload.field == STRING_FIELD:
                changes[name] = self.add(payload)
            else:
                message = node.attrs[name].bare_proto()
                message.tensor_content = self.add(payload)
                changes[name] = Tensor(message)
        return node.replace(attrs=changes) if changes else node

    def parts(self, message: proto.Message) -> list[Part]:
        """Returns a hollow message serialised, with each token's payload in its place."""
        data = message.SerializeToString(deterministic=True)
        return self._fill(message.DESCRIPTOR.name, data) if self.prefix in data else [data]

    def _fill(self, kind: str, data: bytes) -> list[Part]:
        parts, copied = list[Part](), 0
        for field in wire.fields(wire.Span.of(data), 0, len(data)):
            if data.find(self.prefix, field.start, field.end) < 0:
                continue
            content = data[field.start : field.end]
            if payload := self.payloads.get(content):
                number, inner = payload.field, list[Part]([payload])
            else:
                number, inner = field.number, self._fill(_ROUTES[kind][field.number], content)
            parts += [data[copied : field.head], varint.header(number, size_of(inner)), *inner]
            copied = field.end
        return [*parts, data[copied:]]


def size_of(parts: Iterable[Part]) -> int:
    """Returns how many bytes some parts have, without reading any."""
    return sum(len(part) if isinstance(part, bytes) else part.size for part in parts)


def chunks(parts: Iterable[Part]) -> Iterator[bytes]:
    """Yields the bytes of some parts, a few megabytes at a time."""
    for part in parts:
        yield from [part] if isinstance(part, bytes) else part.chunks()
