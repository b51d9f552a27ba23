"""The part that a fusion cuts out, as a graph that can be run in place of the custom op."""

from collections.abc import Sequence
from typing import Any

from tfnb.core import edits, names
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, counted
from tfnb.ops.state import Handle
from tfnb.rewrite.fusion.region import Region
from tfnb.runtime.feeds import as_array
from tfnb.runtime.runner import Runner


class Part:
    """A region's nodes, with a Placeholder for each of the custom op's inputs.

    One that `is_general` stands for copies of other sizes too, and so states no inner shapes.

    Attributes:
        graph: The nodes, as a graph.
        inputs: The names of its Placeholders, in the custom op's order.
        outputs: Its tensors that the custom op gives.
    """

    def __init__(
        self, region: Region, specs: Sequence[TensorSpec], is_general: bool = False
    ) -> None:
        self._specs = specs
        unique_name = names.Namer(region.members)
        self.inputs = [unique_name(names.plain(spec.name).replace(":", "_")) for spec in specs]
        pairs = list(zip(self.inputs, specs, strict=True))
        handed_on = {names.plain(spec.name): name for name, spec in reversed(pairs)}
        self.outputs = [handed_on.get(tensor, tensor) for tensor in region.results]
        nodes = [
            Node(
                name, "Placeholder", attrs={"dtype": s.dtype or DType("float32"), "shape": s.shape}
            )
            for name, s in pairs
        ]
        for node in region.nodes:
            places = (region.entries.get((node.name, at)) for at in range(len(node.inputs)))
            read = zip(node.inputs, places, strict=True)
            inner = node.replace(
                inputs=[tensor if at is None else self.inputs[at] for tensor, at in read],
                control_inputs=[name for name in node.control_inputs if name in region.members],
            )
            nodes.append(inner.without("_output_shapes") if is_general else inner)
        whole = region.graph
        origin = Origin(label="the fused part", checkpoint=whole.origin.checkpoint)
        self.graph = edits.clean_up(Graph(nodes, whole.library, whole.rest, origin))

    def run(self, inputs: Sequence[Any], seed: int = 0) -> list[Array]:
        """Returns the outputs for some inputs. Any beyond its own are ignored."""
        if len(inputs) < len(self.inputs):
            raise TfnbError(f"the custom op takes {counted(len(self.inputs), 'input')}")
        fed = {
            (name, 0): value if isinstance(value, Handle) else as_array(value, spec.dtype)
            for name, spec, value in zip(self.inputs, self._specs, inputs, strict=False)
        }
        return Runner(self.graph, seed=seed).run(list(map(names.split, self.outputs)), fed)
