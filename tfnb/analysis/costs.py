"""Estimates of what each node takes to store and to run."""

from collections.abc import Iterable
from typing import NamedTuple

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.weights import weight_of
from tfnb.core import names, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model import roles
from tfnb.ops.dims import dim_sum
from tfnb.ops.tensor_info import TensorInfo


class Cost(NamedTuple):
    """The cost of one node, or of several together. None means unknown.

    Attributes:
        parameters: Those of the model's weights.
        weight_bytes: Of every constant and variable.
        multiply_adds: In convolutions and matrix products.
        activation_bytes: Of the numeric outputs that are not weights.
    """

    parameters: int = 0
    weight_bytes: int = 0
    multiply_adds: int | None = 0
    activation_bytes: int | None = 0


def costs(graph: Graph, inferred: InferredGraph) -> dict[Node, Cost]:
    """Returns the cost of running each node once."""
    role_of, found = roles.roles(graph), {}
    for node in graph:
        if weight := weight_of(graph, node):
            parameters = weight.parameters if role_of[node] == roles.MODEL else 0
            found[node] = Cost(parameters, weight.nbytes or 0)
        elif _reads_weight(graph, node):
            found[node] = Cost()
        else:
            outputs = inferred.outputs.get(node.name, ())
            found[node] = Cost(0, 0, inferred.cost(node), dim_sum(map(_bytes, outputs)))
    return found


def sum_costs(parts: Iterable[Cost]) -> Cost:
    """Returns the sum of some costs. A figure is unknown if it is unknown for any part."""
    parameters, weight_bytes, multiply_adds, activation_bytes = zip(Cost(), *parts, strict=True)
    return Cost(
        sum(parameters), sum(weight_bytes), dim_sum(multiply_adds), dim_sum(activation_bytes)
    )


def per_run(graph: Graph, inferred: InferredGraph) -> dict[Node, Cost]:
    """Returns each node's cost in one run of the graph, for adding up.

    It differs from `costs` for a node in a loop, since how often that runs is unknown.
    """
    return {
        node: cost._replace(multiply_adds=None)
        if cost.multiply_adds and node.name in inferred.looped
        else cost
        for node, cost in costs(graph, inferred).items()
    }


def _reads_weight(graph: Graph, node: Node) -> bool:
    if node.op not in traits.READ_OPS or not node.inputs:
        return False
    source = graph.by_name.get(names.node_of(node.inputs[0]))
    return node.op != "Identity" or bool(
        source and source.op in traits.CONSTANT_OPS | traits.VARIABLE_OPS
    )


def _bytes(info: TensorInfo) -> int | None:
    """Returns the size of a tensor's numbers in bytes, or None if it is unknown."""
    if info.is_dead or (info.dtype and not info.dtype.is_numeric):
        return 0
    return (
        None if info.dtype is None or info.size is None else info.size * info.dtype.numpy.itemsize
    )
