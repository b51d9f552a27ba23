"""The graph inside a RemoteFusedGraphExecute node."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import bodies, hollow, names, wire
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.payload import Payload
from tfnb.core.shape import Shape
from tfnb.core.sharing import sharing_reader
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError

OP = "RemoteFusedGraphExecute"
INFO = hollow.EMBEDDED_ATTR
# Each embedded node states its outputs in these attributes.
DTYPES = "_default_remote_graph_output_data_types"
SHAPES = "_default_remote_output_shapes"
_DAMAGED = "the graph inside it is damaged"


class Remote(NamedTuple):
    """An embedded graph, with its inputs, its outputs and the name of what executes it."""

    graph: Graph
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    executor: str

    def as_body(self) -> Graph:
        """Returns the graph as if it were a function's, for `splice`."""
        fed = [names.node_of(spec.name) for spec in self.inputs]
        unique_name = names.Namer(self.graph.by_name)
        return self.graph.with_nodes(
            [
                *(Node(name, bodies.ARGUMENT) for name in fed),
                *(node for node in self.graph if node.name not in fed),
                *(Node(unique_name("result"), bodies.RESULT, [spec.name]) for spec in self.outputs),
            ]
        )

    def packed(self) -> Payload:
        """Returns the serialised RemoteFusedGraphExecuteInfo that the node's attribute holds."""
        info = proto.RemoteFusedGraphExecuteInfo(executor_name=self.executor)
        writer = hollow.Writer()
        info.remote_graph.CopyFrom(writer.graph(self.graph).to_proto())
        for side, specs in (("input", self.inputs), ("output", self.outputs)):
            for spec in specs:
                getattr(info, f"graph_{side}_node_name").append(spec.name)
                getattr(info, f"default_graph_{side}_tensor_shape").add(
                    dtype=spec.dtype and spec.dtype.number, shape=spec.shape.to_proto()
                )
        return Payload.of(hollow.STRING_FIELD, hollow.chunks(writer.parts(info)))


_unpacked: WeakKeyDictionary[Node, Remote] = WeakKeyDictionary()


def unpack(node: Node) -> Remote:
    """Returns the graph that is embedded in a node, or raises if it is damaged."""
    if node not in _unpacked:
        _unpacked[node] = _parse(hollow.Reader(_info_bytes(node)))
    return _unpacked[node]


def _info_bytes(node: Node) -> wire.Span:
    """Returns the node's attribute, which is a string where its bytes happen to be text."""
    payload = node.payloads.get(INFO)
    if payload and payload.field == hollow.STRING_FIELD and payload.read_range:
        return wire.Span(payload.read_range, payload.size)
    data = node.attrs.get(INFO)
    if not isinstance(data, str | bytes):
        raise TfnbError(_DAMAGED)
    return wire.Span.of(data.encode() if isinstance(data, str) else data)


def _parse(reader: hollow.Reader) -> Remote:
    try:
        info = reader.parse("RemoteFusedGraphExecuteInfo")
    except (DecodeError, wire.WireError):
        raise TfnbError(_DAMAGED) from None

    def specs(side: str) -> tuple[TensorSpec, ...]:
        stated = getattr(info, f"default_graph_{side}_tensor_shape")
        return tuple(
            TensorSpec(
                name, DType.from_number(stated[at].dtype), Shape.from_proto(stated[at].shape)
            )
            if at < len(stated)
            else TensorSpec(name, None, Shape(None))
            for at, name in enumerate(getattr(info, f"graph_{side}_node_name"))
        )

    origin = Origin(label="the embedded graph")
    graph = Graph.from_proto(info.remote_graph, origin, sharing_reader(reader.to_node))
    return Remote(graph, specs("input"), specs("output"), info.executor_name)


def inside(node: Node) -> Remote:
    """Returns the graph that is embedded in a node, or raises an error that names the node."""
    try:
        return unpack(node)
    except TfnbError as error:
        raise TfnbError(f"cannot open {node.name!r}: {error}") from None
