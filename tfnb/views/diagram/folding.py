"""Finds the weights, and the nodes that only read or prepare them, to fold into their users."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tfnb.analysis.weights import Weight, weight_of
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.lite.ops import UNPACKING_OPS
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import boundary
from tfnb.views.families import family

# These hand on their first input, whatever else they read.
_GATES = frozenset({"Enter", "RefEnter", "Switch", "RefSwitch"})
_SAME_VALUE = traits.READ_OPS | _GATES | {"StopGradient"}
_SAME_SHAPE = _SAME_VALUE | {"Dequantize", "QuantizeV2", "Cast"} | UNPACKING_OPS
_SAME_SHAPE |= {"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}
_REARRANGING = frozenset({"Reshape", "Squeeze", "ExpandDims", "Transpose"})
_WEIGHT_OPS = traits.CONSTANT_OPS | traits.VARIABLE_OPS
_PREPARING = ("math", "shape", "quantization", "activation")


class FoldedInput(NamedTuple):
    """An input that is shown as a line in its node's box.

    Attributes:
        index_: Its position among the node's inputs.
        source: The folded node that gives it.
        weight: The weight behind it, or None if it is computed.
        is_reshaped: Whether the weight is reshaped or transposed on its way to the node.
        is_unchanged: Whether the node gets the weight's own values, not cast or quantized ones.
    """

    index_: int
    source: Node
    weight: Weight | None
    is_reshaped: bool
    is_unchanged: bool


class Folding:
    """The set of a graph's nodes that are folded into the boxes of their users.

    The nodes in `kept` are never folded. With `enabled` off, none is.
    """

    def __init__(
        self, graph: Graph, order: list[Node], kept: Collection[Node], enabled: bool
    ) -> None:
        self.graph = graph
        self.folded: set[Node] = set()
        self._before = walk.producers(graph)
        self._inputs: dict[Node, list[FoldedInput]] = {}
        # The sources of each node that reads a weight, or what is computed from weights alone.
        self._reads: dict[Node, Sequence[Node | None]] = {}
        if enabled:
            self._fold(order, kept)

    def _sources(self, node: Node) -> Sequence[Node | None]:
        """Returns the node behind each data input, or None where it is missing."""
        found: Sequence[Node | None] = self._before[node]
        if node.control_inputs or len(found) < len(node.inputs):
            found = [self.graph.by_name.get(names.node_of(tensor)) for tensor in node.inputs]
        return found[:1] if node.op in _GATES else found

    def _fold(self, order: list[Node], kept: Collection[Node]) -> None:
        plain: set[Node] = set()  # Weights and their reads.
        fixed: dict[Node, list[Node]] = {}  # These and what is computed from them, to consumers.
        before, reads_none = self._before, fixed.keys().isdisjoint
        for node in order:
            is_plain = node.op in _WEIGHT_OPS or boundary.is_handle(node)
            is_fixed = False
            if not reads_none(before[node]):
                sources = self._reads[node] = self._sources(node)
                is_fixed = bool(sources)
                for source in sources:
                    if source in fixed:
                        fixed[source].append(node)
                    else:
                        is_fixed = False
                if node.op in traits.READ_OPS or node.op in _GATES:
                    is_plain = bool(sources) and sources[0] in plain
                elif is_fixed:
                    is_fixed = self._prepares(node)
            if (is_plain or is_fixed) and node not in kept:
                fixed[node] = []
                if is_plain:
                    plain.add(node)
        # A computation with nothing but constants after it is what the graph is for, so it stays.
        computed: set[Node] = set()
        for node, consumers in reversed(fixed.items()):
            for consumer in consumers:
                if consumer in computed or consumer not in fixed:
                    computed.add(node)
                    break
        self.folded = computed | {node for node in plain if fixed[node]}
        for node in plain - self.folded:
            if node.op not in _WEIGHT_OPS and self._root(node) in computed:
                self.folded.add(node)  # A read that nothing needs, of a weight that is in use.

    def _prepares(self, node: Node) -> bool:
        """Returns whether a node is a small stateless op, of a kind that prepares a weight."""
        signature = self.graph.op_signature(node.op)
        is_small = family(node.op) in _PREPARING or node.op == "L2Loss"
        is_stateless = signature and not signature.is_stateful
        return is_small and bool(is_stateless or node.op in UNPACKING_OPS)

    def _root(self, node: Node, through: frozenset[str] = _SAME_SHAPE) -> Node:
        """Returns the folded node that is reached by going back through the ops in `through`."""
        while node.op in through and node.inputs:
            source = self._sources(node)[0]
            if source is None or source not in self.folded:
                break
            node = source
        return node

    def _weight(self, node: Node) -> Weight | None:
        """Returns the weight that a node holds or is a handle to, or None."""
        if boundary.is_handle(node):
            dims = boundary.stated_shape(self.graph, node).dims  # A handle itself is a scalar.
            return Weight(node.name, True, None, Shape(dims or None), None)
        return weight_of(self.graph, node)

    def inputs(self, node: Node) -> list[FoldedInput]:
        """Returns those of a node's inputs that are folded into it."""
        if node not in self._inputs:
            if self.folded.isdisjoint(self._before.get(node, ())):
                return []
            self._inputs[node] = self._find_inputs(node)
        return self._inputs[node]

    def _find_inputs(self, node: Node) -> list[FoldedInput]:
        found = []
        for index, tensor in enumerate(node.inputs):
            name, port = names.split(tensor)
            source = self.graph.by_name.get(name)
            if source in self.folded:
                same = port == 0 or source.op in _GATES
                weight = self._weight(self._root(source)) if same else None
                stored = None
                if same and not weight:
                    stored = self._weight(self._root(source, _SAME_SHAPE | _REARRANGING))
                is_unchanged = self._root(source, _SAME_VALUE | _REARRANGING).op not in _SAME_SHAPE
                if stored and (stored.parameters or stored.is_variable):
                    found.append(FoldedInput(index, source, stored, True, is_unchanged))
                else:
                    found.append(FoldedInput(index, source, weight, False, is_unchanged))
        return found

    def learnt_inputs(self, node: Node) -> list[FoldedInput]:
        """Returns those of a node's folded inputs that are parameters or variables."""
        inputs = self.inputs(node)
        return [f for f in inputs if f.weight and (f.weight.parameters or f.weight.is_variable)]

    def is_lookup(self, node: Node) -> bool:
        """Returns whether a node picks rows from a learnt table, as an embedding does."""
        if node.op not in ("Gather", "GatherV2", "GATHER"):
            return False
        tables = (item.weight for item in self.inputs(node) if item.index_ == 0)
        return any(table and (table.parameters or table.is_variable) for table in tables)

    def with_folded(self, nodes: list[Node]) -> list[Node]:
        """Returns the nodes themselves, and then all that is folded into them."""
        reads, folded = self._reads, self.folded
        starts = [source for node in nodes for source in reads.get(node, ()) if source in folded]
        before = walk.postorder(starts, lambda n: [s for s in reads.get(n, ()) if s in folded])
        return [*nodes, *before]
