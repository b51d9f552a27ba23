"""Graphs of any size on which a careless pass takes quadratic time."""

import numpy as np

from tfnb import Graph, Node
from tfnb.core import edits
from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape

FLOAT = {"T": DType("float32")}
RECIPES = ("remove_nodes(op=Identity)", "fold_constants quantize_nodes")


def wide(count):
    """Yields `count` tensors and one node that reads them all."""
    for at in range(count):
        yield edits.constant(f"c{at}", np.float32([[at, 0], [0, 1]]))
        yield Node(f"n{at}", "Identity", [f"c{at}" if at % 2 else "x"], FLOAT)
    yield Node("y", "AddN", [f"n{at}" for at in range(count)], FLOAT | {"N": count})


def tied(count):
    """Yields `count` layers that share one constant."""
    yield edits.constant("w", np.eye(2, dtype="float32"))
    for at in range(count):
        yield Node(f"m{at}", "MatMul", [f"n{at - 1}" if at else "x", "w"], FLOAT)
        yield Node(f"n{at}", "Mul", [f"m{at}", "w"], FLOAT)
    yield Node("y", "Neg", [f"n{count - 1}"], FLOAT)


def ordered(count):
    """Yields a chain of `count` Identity nodes, each with a control input."""
    for at in range(count):
        yield Node(f"k{at}", "Neg", [last := f"n{at - 1}" if at else "x"], FLOAT)
        yield Node(f"n{at}", "Identity", [last], FLOAT, control_inputs=[f"k{at}"])
    yield Node("y", "Neg", [f"n{count - 1}"], FLOAT)


KINDS = (wide, tied, ordered)


def build(kind, count):
    """Returns a graph of one of `KINDS`, from `x` to `y`."""
    x = Node("x", "Placeholder", attrs={"dtype": FLOAT["T"], "shape": Shape((2, 2))})
    return Graph([x, *kind(count)])
