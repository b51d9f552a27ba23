"""A graph that is embedded for another processor, which runs here instead."""

from typing import Any

from tfnb.core import names, remote
from tfnb.core.dtypes import Array
from tfnb.core.node import Node
from tfnb.ops.dims import Dim, Dims, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.state import State
from tfnb.ops.tensor_info import TensorInfo


def _output_dims(inputs: list[TensorInfo], *, node: Node) -> list[Dims | None]:
    inner = remote.unpack(node)
    require(len(inputs) == len(inner.inputs), f"the graph inside takes {len(inner.inputs)} inputs")
    for info, spec in zip(inputs, inner.inputs, strict=True):
        merge_shapes(info.dims, spec.shape.dims)
    return [spec.shape.dims for spec in inner.outputs]


def _cost(inputs: list[TensorInfo], *, call: Any, node: Node) -> Dim:
    inner = remote.unpack(node)
    given = {names.split(spec.name): TensorInfo(spec.shape.dims) for spec in inner.inputs}
    count: Dim = call.graph(inner.graph, given).total_cost
    return count


@op(remote.OP, shape=_output_dims, cost=_cost)
def execute(inputs: list[Array], *, state: State, node: Node) -> list[Any]:
    inner = remote.unpack(node)
    feeds = {spec.name: value for spec, value in zip(inner.inputs, inputs, strict=True)}
    return state.session.run_graph(inner.graph, feeds, [spec.name for spec in inner.outputs])
