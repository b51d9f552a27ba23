"""Estimates of what each node takes to store and to run."""

from collections.abc import Iterable
from typing import NamedTuple

from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.weights import stored_once, weight_of, weights_of
from tfnb.core import bodies, names, traits
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import boundary, roles
from tfnb.model.resolver import ResolvedShapes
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


def parameters(graph: Graph) -> int:
    """Returns the number of elements in a model's learnt weights, those in its functions too."""
    used = bodies.with_called(graph, roles.model_nodes(graph))
    return sum(weight.parameters for weight in stored_once(weights_of(graph, used).values()))


def one_example(graph: Graph, given: ResolvedShapes) -> ResolvedShapes | None:
    """Returns the input shapes with a batch of 1 wherever only the batch is open.

    Returns None if it is open nowhere, or if the open dimension proves to be no batch.
    """
    before = infer(graph, given).top
    tensors = (spec.name for spec in boundary.inputs(graph))
    shapes = {
        names.split(tensor): Shape((1, *dims[1:]))
        for tensor in tensors
        if (dims := before[tensor].dims) and dims[0] is None and None not in dims[1:]
    }
    if not shapes:
        return None
    after = infer(graph, {**given, **shapes}).top
    # One sample of a waveform is too short for any window.
    is_empty = any(after[name].size == 0 != before[name].size for name in before.outputs)
    return None if is_empty or after.clashes.keys() - before.clashes.keys() else {**given, **shapes}


def costs(graph: Graph, inferred: InferredGraph, with_functions: bool = True) -> dict[Node, Cost]:
    """Returns the cost of running each node once.

    `with_functions` counts each function's own weights at the first node that uses it.
    """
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
    counted: set[Function] = set()
    for node in roles.model_nodes(graph) if with_functions and graph.library else ():
        reached = set(bodies.functions_reached(graph, [node])) - counted
        counted |= reached
        inner = weights_of(graph, (other for function in reached for other in function.nodes))
        held = (Cost(weight.parameters, weight.nbytes or 0) for weight in inner.values())
        found[node] = sum_costs([found[node], *held])
    return found


def sum_costs(parts: Iterable[Cost]) -> Cost:
    """Returns the sum of some costs. A figure is unknown if it is unknown for any part."""
    parameters, weight_bytes, multiply_adds, activation_bytes = zip(Cost(), *parts, strict=True)
    return Cost(
        sum(parameters), sum(weight_bytes), dim_sum(multiply_adds), dim_sum(activation_bytes)
    )


def per_run(graph: Graph, inferred: InferredGraph, with_functions: bool = True) -> dict[Node, Cost]:
    """Returns each node's cost in one run of the graph, for adding up.

    It differs from `costs` for a node in a loop, since how often that runs is unknown.
    """
    return {
        node: cost._replace(multiply_adds=None)
        if cost.multiply_adds and node.name in inferred.looped
        else cost
        for node, cost in costs(graph, inferred, with_functions).items()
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
