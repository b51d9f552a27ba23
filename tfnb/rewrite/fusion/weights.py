"""Tells a region's operations from the weights and constants that they read."""

from collections.abc import Collection, Iterable, Sequence

from tfnb.analysis.weights import weight_of
from tfnb.core import names, ports, traits, walk
from tfnb.core.node import Node
from tfnb.rewrite.fusion.cut import Cut
from tfnb.rewrite.fusion.levels import Level
from tfnb.rewrite.fusion.region import Edge, Region


def parameters(region: Region) -> dict[str, int]:
    """Returns the number of parameters in each weight that the region computes with."""
    weights = (weight_of(region.graph, node) for node in region.nodes)
    return {weight.name: weight.parameters for weight in weights if weight and weight.parameters}


class Structure:
    """A region's operations, and the edges by which stored values reach them.

    The order of both follows from the wiring alone, and not from names or from the file's order.

    Attributes:
        operations: The members that cannot come before the custom op, each after its inputs.
        slots: The stored value that each such edge reads, as its layer does: after any Identity,
            Dequantize or read of a variable, and inside the layer's loop or branch.
    """

    def __init__(
        self, level: Level, ends: Cut, members: Collection[str], results: Sequence[str]
    ) -> None:
        self.level, self.ends, self.results = level, ends, results
        graph, fed = level.graph, set(map(names.plain, ends.inputs))
        outputs = set(map(names.node_of, ends.outputs))

        def is_operation(node: Node) -> bool:
            if node.name not in level.stored or node.op in traits.CONTROL_FLOW_OPS:
                return True
            return node.name in outputs or not fed.isdisjoint(map(names.plain, node.inputs))

        # A constant that waits for a part of the op, as in a loop, cannot come before the op.
        inner = walk.reachable(
            filter(is_operation, map(graph.__getitem__, members)),
            lambda node: (reader for reader in level.readers[node] if reader.name in members),
        )
        starts = [*map(level.node, results), *sorted(inner, key=lambda n: level.position[n.name])]
        self.operations = walk.postorder(
            (node for node in starts if node in inner),
            lambda node: (graph[name] for name in node.sources if graph[name] in inner),
        )
        self.slots: dict[Edge, str] = {
            (node.name, at): tensor
            for node in self.operations
            for at, tensor in enumerate(map(names.plain, node.inputs))
            if tensor not in fed and level.node(tensor) not in inner
        }

    def carriers(self) -> list[str]:
        """Returns the tensors that keep the weights in the graph if the custom op reads them."""
        inner, fed = set(self.operations), set(map(names.plain, self.ends.inputs))
        # A weight may be a result, too.
        given = (t for t in self.results if t not in fed and self.level.node(t) not in inner)
        slots = self.slots | {("", at): tensor for at, tensor in enumerate(given)}
        return list(dict.fromkeys(slots[edge] for edge in weight_slots(self.level, slots)))


def weight_slots(level: Level, slots: dict[Edge, str]) -> list[Edge]:
    """Returns those of some edges that read a weight, or a value that is not a constant here.

    An eight-bit weight comes with the constants beside it, which hold its range.
    """
    weights = {edge for edge, tensor in slots.items() if level.stored[names.node_of(tensor)]}
    ranged = {edge[0] for edge in weights if _is_eight_bit(level, slots[edge])}
    return [
        edge
        for edge, tensor in slots.items()
        if edge in weights or edge[0] in ranged or names.node_of(tensor) not in level.constants
    ]


def _is_eight_bit(level: Level, tensor: str) -> bool:
    dtype = ports.dtype_of(level.graph, tensor)
    return bool(dtype and dtype.is_quantized)


def behind(level: Level, tensors: Iterable[str]) -> set[str]:
    """Returns the names of the nodes that some constants are computed from."""
    return walk.reachable(
        map(names.node_of, tensors), lambda name: map(names.node_of, level.graph[name].inputs)
    )
