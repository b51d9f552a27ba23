"""The graph inside a RemoteFusedGraphExecute node."""

from functools import lru_cache
from typing import NamedTuple

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import bodies, names
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError

OP = "RemoteFusedGraphExecute"
INFO = "serialized_remote_fused_graph_execute_info"
# Each embedded node states its outputs in these attributes.
DTYPES = "_default_remote_graph_output_data_types"
SHAPES = "_default_remote_output_shapes"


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

    def packed(self) -> bytes:
        """Returns the serialised RemoteFusedGraphExecuteInfo that the node's attribute holds."""
        info = proto.RemoteFusedGraphExecuteInfo(executor_name=self.executor)
        info.remote_graph.CopyFrom(self.graph.to_proto())
        for side, specs in (("input", self.inputs), ("output", self.outputs)):
            for spec in specs:
                getattr(info, f"graph_{side}_node_name").append(spec.name)
                getattr(info, f"default_graph_{side}_tensor_shape").add(
                    dtype=spec.dtype and spec.dtype.number, shape=spec.shape.to_proto()
                )
        return bytes(info.SerializeToString(deterministic=True))


@lru_cache(maxsize=2)
def unpack(data: str | bytes) -> Remote:
    """Returns the embedded graph in the node's attribute, or raises if it is damaged.

    The attribute is a string where its bytes happen to be text.
    """
    try:
        stored = data.encode() if isinstance(data, str) else data
        info = proto.RemoteFusedGraphExecuteInfo.FromString(stored)
    except (DecodeError, TypeError):
        raise TfnbError("the graph inside it is damaged") from None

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

    graph = Graph.from_proto(info.remote_graph, Origin(label="the embedded graph"))
    return Remote(graph, specs("input"), specs("output"), info.executor_name)


def inside(node: Node) -> Remote:
    """Returns the graph that is embedded in a node, or raises an error that names the node."""
    try:
        return unpack(node.attrs.get(INFO))
    except TfnbError as error:
        raise TfnbError(f"cannot open {node.name!r}: {error}") from None
