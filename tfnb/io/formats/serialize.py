"""Serialises a graph as a binary GraphDef, without making a message for each node.

Protobuf writes a message's fields in the order of their numbers. A NodeDef is therefore its name,
its op, its inputs and then a tail, which like nodes have in common.
"""

from collections.abc import Iterator
from functools import lru_cache

from tfnb.core import hollow, varint
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node

_NODE_FIELD = 1
_NAME_FIELD, _OP_FIELD, _INPUT_FIELD = 1, 2, 3
# A longer tail holds a weight, which would be in memory twice if it were kept.
_MAX_KEPT_BYTES = 1024
_PART_BYTES = 1 << 16

_header = lru_cache(maxsize=4096)(varint.header)


def graph_def(graph: Graph) -> Iterator[hollow.Part]:
    """Yields the bytes of a graph's GraphDef in parts, leaving large weights where they are."""
    writer, pending = hollow.Writer(), bytearray()
    for node in graph.nodes:
        if (node.attrs.changed and node.payloads) or (
            node.control_inputs and node.has_misplaced_control_input
        ):
            parts = writer.parts(writer.node(node).to_proto())
            yield bytes(pending) + _header(_NODE_FIELD, hollow.size_of(parts))
            yield from parts
            pending.clear()
            continue
        data = _node_def(node)
        pending += _header(_NODE_FIELD, len(data))
        pending += data
        if len(pending) > _PART_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)
    yield from writer.parts(writer.graph(Graph((), graph.library, graph.rest)).to_proto())


@derived
def stored_bytes(graph: Graph) -> int:
    """Returns the size of the graph as a binary GraphDef, or that of its `.tflite` file."""
    if graph.origin.lite:
        return graph.origin.lite.content.size
    return hollow.size_of(graph_def(graph))


def _node_def(node: Node) -> bytes:
    """Returns a node's NodeDef, serialised."""
    attrs, device, op, tail = node.op_config.memo.get(_node_def) or (None, "", b"", b"")
    if attrs is not node.attrs or device != node.device:
        op, tail = _op_and_tail(node)
        if len(tail) <= _MAX_KEPT_BYTES:
            node.op_config.memo[_node_def] = node.attrs, node.device, op, tail
    name = node.name.encode()
    fields = [_header(_NAME_FIELD, len(name)), name, op] if name else [op]
    for tensor in node.inputs:
        text = tensor.encode()
        fields += _header(_INPUT_FIELD, len(text)), text
    for other in node.control_inputs:
        text = f"^{other}".encode()
        fields += _header(_INPUT_FIELD, len(text)), text
    fields.append(tail)
    return b"".join(fields)


def _op_and_tail(node: Node) -> tuple[bytes, bytes]:
    """Returns the field of a node's NodeDef that holds its op, and the fields after its inputs."""
    message = node.to_proto()
    for field in ("name", "op", "input"):
        message.ClearField(field)
    op = varint.delimited(_OP_FIELD, node.op.encode()) if node.op else b""
    return op, message.SerializeToString(deterministic=True)
