"""The context that a pass gets besides the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import assets
from tfnb.model.resolver import ResolvedShapes


@dataclass
class PassContext:
    """The second argument of a pass, which says how the graph will be used.

    Attributes:
        inputs: The names of the tensors that will be fed.
        outputs: The names of the tensors that will be fetched.
        samples: Typical feeds, each a dict by name, for passes that calibrate.
        declined: Each match that the pass left alone: the node's name, and why.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    input_shapes: ResolvedShapes = field(default_factory=dict)
    samples: Sequence[Mapping[str, Any]] = ()
    declined: list[tuple[str, str]] = field(default_factory=list)
    # The nodes that fill the tables which the outputs need.
    initializers: tuple[str, ...] = ()

    @property
    def kept(self) -> frozenset[str]:
        """The nodes that must keep their names and values."""
        return frozenset(map(names.node_of, (*self.inputs, *self.outputs, *self.initializers)))

    @property
    def fed(self) -> frozenset[str]:
        """The names of the nodes that will be fed."""
        return frozenset(map(names.node_of, self.inputs))

    def decline(self, node: Node, reason: str) -> None:
        """Records that the pass left a node alone, and why, for its step in `transform_report`."""
        self.declined.append((node.name, reason))

    def infer(self, graph: Graph) -> InferredGraph:
        """Infers shapes without trusting the values of constants that will be fed."""
        given = map(names.split, (*self.inputs, *assets.paths(graph)))
        fed = (tensor for tensor in given if tensor[0] in graph)
        shapes = {tensor: self.input_shapes.get(tensor, Shape(None)) for tensor in fed}
        return infer(graph, shapes).top
