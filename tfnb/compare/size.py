"""Measures a model's size, as `diff` and the report of a transform give it."""

from tfnb.core.graph import Graph
from tfnb.io.formats.serialize import stored_bytes
from tfnb.model.variables import variables


def model_bytes(graph: Graph) -> int:
    """Returns the size of a graph as a binary file.

    A flat model's variables count too, so that it can be compared with its frozen form.
    """
    saved = variables(graph).values.values() if graph.origin.flattening else ()
    return stored_bytes(graph) + sum(value.nbytes for value in saved)
