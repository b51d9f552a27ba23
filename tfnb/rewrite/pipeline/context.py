"""The context that a pass gets besides the graph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.compare.rows import Batching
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
    # What the pass has to tell besides, for its step in the report.
    notes: list[str] = field(default_factory=list)
    # Set once a pass has changed the batch size.
    batching: Batching | None = None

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

    def rename(self, old: str, new: str, keys: Collection[str] = ()) -> None:
        """Follows a node to its new name. Samples may also go by `keys`, which stay."""

        def follow(tensor: str) -> str:
            return new + tensor[len(old) :] if names.node_of(tensor) == old else tensor

        self.inputs = tuple(map(follow, self.inputs))
        self.outputs = tuple(map(follow, self.outputs))
        self.input_shapes = {
            (follow(name), port): shape for (name, port), shape in self.input_shapes.items()
        }
        self.samples = [
            {name if name in keys else follow(name): value for name, value in feeds.items()}
            for feeds in self.samples
        ]

    def infer(self, graph: Graph) -> InferredGraph:
        """Infers shapes without trusting the values of constants that will be fed."""
        given = map(names.split, (*self.inputs, *assets.paths(graph)))
        fed = (tensor for tensor in given if tensor[0] in graph)
        shapes = {tensor: self.input_shapes.get(tensor, Shape(None)) for tensor in fed}
        return infer(graph, shapes).top
