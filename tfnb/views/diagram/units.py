"""Defines the tree that a diagram is cut from: ops at the leaves, and groups of them above."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from tfnb.core.node import Node
from tfnb.views.families import family


class Kind(Enum):
    """The kind of a unit: an op, or one of the ways in which units are grouped."""

    OP = auto()
    SCOPE = auto()  # A name scope.
    CHAIN = auto()  # Units that follow one another with no branch.
    LAYER = auto()  # A main op and the small steps after it.
    BLOCK = auto()  # Branches with one way in and one way out.
    CONNECTOR = auto()  # The connected small steps between main ops.
    REPEAT = auto()  # Copies of one structure, one after another or side by side.
    SLICE = auto()  # A slice of a level that is too large and has no structure.


class Link(NamedTuple):
    """An edge into an op. `port` is None for a control edge."""

    source: "Leaf"
    port: int | None
    is_back: bool = False
    is_side: bool = False  # From a setting or a mask, rather than along the path of the data.


class Unit:
    """A node of the tree, which is an op or a group.

    Attributes:
        main: How many of its ops carry the architecture: convolutions, pooling and the like.
        notable: How many of its ops compute something, as opposed to moving or casting data.
        pattern: Equal for units of the same structure, whose atoms then correspond in order.
        form: As `pattern`, but equal too where only strides differ.
        is_head: Whether all its ops are in or after the network's heads.
        order: Its place in execution order.
    """

    __slots__ = (
        "children",
        "form",
        "is_head",
        "kind",
        "main",
        "name",
        "notable",
        "order",
        "pattern",
        "size",
    )

    def __init__(
        self, kind: Kind, children: list["Unit"], name: str = "", pattern: int = 0
    ) -> None:
        self.kind = kind
        self.children = children
        self.name = name
        # A layer is always one box, so the reshaping and quantizing in it may differ.
        parts = [leaf for leaf in self.leaves() if leaf.notable] if kind is Kind.LAYER else children
        self.pattern: int = hash((kind.value, pattern, *(part.pattern for part in parts)))
        self.form: int = hash((kind.value, pattern, *(part.form for part in parts)))
        self.main: int = sum(child.main for child in children)
        self.notable: int = sum(child.notable for child in children)
        self.is_head: bool = all(child.is_head for child in children)
        self.size: int = sum(child.size for child in children)
        self.order: int = max((child.order for child in children), default=0)

    def atoms(self) -> Iterator["Unit"]:
        """Yields the layers, and the ops that are in none."""
        pending = [self]
        while pending:
            unit = pending.pop()
            if unit.kind in (Kind.OP, Kind.LAYER):
                yield unit
            else:
                pending.extend(reversed(unit.children))

    def last_leaf(self) -> "Leaf":
        """Returns the op that comes last in the graph, and so gives the unit's result."""
        return max(self.leaves(), key=lambda leaf: leaf.order)

    def leaves(self) -> Iterator["Leaf"]:
        """Yields the unit's ops, in the order of its children."""
        pending = [self]
        while pending:
            unit = pending.pop()
            if isinstance(unit, Leaf):
                yield unit
            pending.extend(reversed(unit.children))


class Mark(Enum):
    """The reason why an op is drawn on its own, outside every group."""

    INPUT = auto()
    OUTPUT = auto()
    MISSING = auto()  # Named as an input, but not in the graph.
    OUTSIDE = auto()  # A neighbour of the part that was asked for.


class Leaf(Unit):
    """A unit that is one op.

    Attributes:
        family: Its op's family, but `matrix` for an embedding's lookup.
        links: Its incoming edges.
        predecessors: The ops that it follows, for finding structure: no back edges and no side
            inputs.
        successors: The ops that follow it, likewise.
        layers_after: The most convolutions and matrix products on any path after it.
        weights: The names of the weights that it reads, if it is a main op.
        layer_name: Its name, or its scope's if it is all that is drawn of that scope.
    """

    __slots__ = (
        "family",
        "layer_name",
        "layers_after",
        "links",
        "mark",
        "node",
        "predecessors",
        "successors",
        "weights",
    )

    def __init__(self, node: Node, order: int, mark: Mark | None = None) -> None:
        self.kind, self.children, self.name = Kind.OP, [], node.name
        self.node, self.order, self.mark = node, order, mark
        self.main = self.notable = self.pattern = self.form = 0
        self.size = 1
        self.family = family(node.op)
        self.layer_name = node.name
        self.layers_after, self.is_head = 0, False
        self.weights: tuple[str, ...] = ()
        self.links: list[Link] = []
        self.predecessors: list[Leaf] = []
        self.successors: list[Leaf] = []
