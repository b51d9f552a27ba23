"""Counts the multiply-adds of TensorFlow Lite's ops, as those of TensorFlow's are counted."""

from collections.abc import Sequence
from typing import Any

from tfnb.core import bodies, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.node import Node
from tfnb.ops.dims import Dim, dim_product, dim_sum
from tfnb.ops.tensor_info import TensorInfo

# The axes of each op's second input that one element of its result is summed over.
_SUMMED = {
    "CONV_2D": slice(1, 4),
    "CONV_3D": slice(0, 4),
    "DEPTHWISE_CONV_2D": slice(1, 3),
    "FULLY_CONNECTED": slice(1, 2),
}
_TRANSPOSED = frozenset({"TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"})
_OPAQUE = frozenset({"CUSTOM", "DELEGATE", "STABLEHLO_CUSTOM_CALL"})


def multiply_adds(
    graph: Graph,
    node: Node,
    inputs: Sequence[TensorInfo],
    outputs: Sequence[TensorInfo],
    call: Any,
) -> Dim:
    """Returns the cost of running a node once, or None. `call.cost` gives that of a subgraph."""
    op = node.op
    if op in _SUMMED:
        return _times(outputs[0].size, inputs[1].dims and dim_product(inputs[1].dims[_SUMMED[op]]))
    if op in _TRANSPOSED:
        return _times(_rows(inputs[2]), inputs[1].size)
    if op == "BATCH_MATMUL":
        depth = inputs[0].dims and inputs[0].dims[-2 if node.attrs.get("adj_x") else -1]
        return _times(outputs[0].size, depth)
    if op in traits.LITE_RECURRENT_OPS:
        named = zip(node.attrs[ops.INPUT_NAMES], inputs, strict=True)
        sizes = (x.size for name, x in named if name.endswith("weights") and x.rank != 1)
        return _times(_rows(inputs[0]), dim_sum(sizes))
    if op in traits.LAYER_OPS | _OPAQUE or op.startswith("BUILTIN_") or ops.IS_CUSTOM in node.attrs:
        return None
    if op == "CALL_ONCE":  # It is no part of any run but the first.
        return 0
    functions = bodies.function_refs(graph, node)
    costs: set[Dim] = {call.cost(f, _arguments(graph, node, f, inputs)) for f in functions}
    # How often a loop runs, and which branch does, is decided by values.
    runs_one = op in traits.BRANCH_OPS or op == "STABLEHLO_COMPOSITE"
    return costs.pop() if runs_one and len(costs) == 1 else 0 if costs <= {0} else None


def _arguments(
    graph: Graph, node: Node, function: FunctionRef, inputs: Sequence[TensorInfo]
) -> list[TensorInfo]:
    """Returns what is known of the arguments of one of a node's subgraphs."""
    if node.op in traits.BRANCH_OPS:
        return list(inputs[1:])
    if node.op == "STABLEHLO_COMPOSITE":
        return list(inputs)
    return [TensorInfo() for _ in graph.function(function.name).signature.inputs]


def _rows(info: TensorInfo) -> Dim:
    """Returns how many vectors a tensor has along its last axis."""
    return dim_product(info.dims[:-1]) if info.dims else None


def _times(count: Dim, each: object) -> Dim:
    return count * each if count is not None and isinstance(each, int) else None
