"""Gives a constant or a variable another value."""

from contextlib import suppress

from numpy.typing import ArrayLike

from tfnb.core import bodies, coerce, names, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import nested, variables
from tfnb.rewrite.editing import parts
from tfnb.rewrite.editing.parts import Part

_HOLDING = traits.CONSTANT_OPS | traits.VARIABLE_OPS
_PASSING = traits.READ_OPS | traits.ENTER_OPS | traits.SWITCH_OPS


def with_weight(graph: Graph, name: str, value: ArrayLike | Tensor) -> Graph:
    """Returns a model in which the constant or variable behind a node has another value."""
    node = behind(graph, name)
    array = value.numpy() if isinstance(value, Tensor) else value
    tensor = coerce.tensor(array, node.attrs["dtype"].base)
    part = Part(graph, node.name)
    if node.op in traits.CONSTANT_OPS:
        part.put(part[node.name].replace(attrs={"value": tensor}).without("_output_shapes"))
        return part.model()
    if node.name not in graph.by_name:
        raise TfnbError(f"the variable {node.name!r} is made in a function, so it has no value yet")
    stated = node.attrs.get("shape")
    if isinstance(stated, Shape) and not stated.admits(tensor.shape):
        part.put(node.replace(attrs={"shape": Shape(tensor.shape)}).without("_output_shapes"))
    return variables.with_values(part.model(), {node.name: tensor})


def read_by(graph: Graph, nodes: list[str]) -> list[str]:
    """Returns the constants and variables that some nodes are or read."""
    found: dict[str, None] = {}
    for name in nodes:
        with suppress(TfnbError):
            found[behind(graph, name).name] = None
    return list(found)


def behind(graph: Graph, name: str) -> Node:
    """Returns the constant or variable that a node is or reads, or raises if there is none."""
    part = parts.around(graph, name)
    node = inner = part[name]
    while node.op not in _HOLDING:
        if node.op in _PASSING and node.inputs:
            node = part[names.node_of(node.inputs[0])]
        elif node.op == bodies.ARGUMENT and (path := nested.holders(graph, inner.name)):
            part = parts.around(graph, path[-1][0].name)
            inner = part[path[-1][0].name]
            node = part[names.node_of(bodies.passed(inner)[node.attrs["index"]])]
        else:
            raise TfnbError(f"{node.name!r} is a {node.op}, and no constant or variable")
    return node
