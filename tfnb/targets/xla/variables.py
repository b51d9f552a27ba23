"""Finds the resource variables that a config has to declare."""

from collections.abc import Iterable
from typing import NamedTuple

from tfnb.core import bodies
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model.variables import variables
from tfnb.targets.handles import changed_resources


class Variable(NamedTuple):
    """A variable that the compiled class holds. tfcompile finds its handles by `shared_name`."""

    shared_name: str
    dtype: DType
    shape: Shape
    is_readonly: bool


def shared_name(handle: Node) -> str:
    """Returns the name that tfcompile knows a variable by, which a handle may lack."""
    return str(handle.attrs.get("shared_name") or "")


def to_declare(graph: Graph, nodes: Iterable[Node]) -> list[Variable]:
    """Returns the variables that some nodes use and that freezing would not do for.

    Those are the ones that the nodes change, and the ones that have no saved value.
    """
    nodes = list(nodes)
    handles = [node for node in bodies.with_called(graph, nodes) if node.op == "VarHandleOp"]
    if not handles:
        return []
    # tfcompile refuses a config whose `readonly` is wrong in either direction.
    changed, saved, found = changed_resources(graph, nodes), variables(graph).values, {}
    for node in handles:
        name, value = shared_name(node), saved.get(node.name)
        if name and (name in changed or value is None):
            shape = node.attrs.get("shape", Shape(None)) if value is None else Shape(value.shape)
            found[name] = Variable(name, node.attrs["dtype"], shape, name not in changed)
    return list(found.values())
