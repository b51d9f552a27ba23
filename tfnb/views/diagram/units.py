"""Defines the tree that a diagram is cut from: ops at the leaves, and groups of them above."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, IntEnum, auto
from operator import attrgetter
from typing import Any, NamedTuple

from tfnb.core.node import Node
from tfnb.views.families import family


class Kind(IntEnum):
    """The kind of a unit: an op, or one of the ways in which units are grouped."""

    OP = auto()
    SCOPE = auto()  # A name scope.
    CHAIN = auto()  # Units that follow one another with no branch.
    LAYER = auto()  # A main op and the small steps after it.
    BLOCK = auto()  # Branches with one way in and one way out.
    CONNECTOR = auto()  # The connected small steps between main ops.
    REPEAT = auto()  # Copies of one structure, one after another or side by side.
    SLICE = auto()  # A slice of a level that is too large and has no structure.


# Reading a member of an enumeration is slow, and these are read for every op.
_OP, _LAYER = Kind.OP, Kind.LAYER
_NO_CHILDREN: list["Unit"] = []
by_order = attrgetter("order")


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
        "_leaves",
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
        leaves: list[Leaf] = []
        main = notable = 0
        is_head, order = True, children[0].order if children else 0
        for child in children:
            leaves += child.leaves()
            main += child.main
            notable += child.notable
            is_head = is_head and child.is_head
            if child.order > order:
                order = child.order
        self._leaves, self.size = tuple(leaves), len(leaves)
        self.main: int = main
        self.notable: int = notable
        self.is_head: bool = is_head
        self.order: int = order
        # A layer is always one box, so the reshaping and quantizing in it may differ.
        parts = [leaf for leaf in leaves if leaf.notable] if kind is _LAYER else children
        self.pattern: int = hash((kind, pattern, *[part.pattern for part in parts]))
        self.form: int = hash((kind, pattern, *[part.form for part in parts]))

    def copy_onto(self, counterparts: Mapping["Unit", Any], name: str) -> "Unit":
        """Returns the same group of other ops, given a counterpart for every unit inside it."""
        copy, counterpart = Unit.__new__(Unit), counterparts.__getitem__
        copy.kind, copy.name, copy.size = self.kind, name, self.size
        copy.pattern, copy.form = self.pattern, self.form
        copy.main, copy.notable, copy.is_head = self.main, self.notable, self.is_head
        copy.children = [*map(counterpart, self.children)]
        copy._leaves = tuple(map(counterpart, self._leaves))
        copy.order = max(map(by_order, copy.children))
        return copy

    def atoms(self) -> Iterator["Unit"]:
        """Yields the layers, and the ops that are in none."""
        pending = [self]
        while pending:
            unit = pending.pop()
            if unit.kind is _OP or unit.kind is _LAYER:
                yield unit
            else:
                pending.extend(reversed(unit.children))

    def last_leaf(self) -> "Leaf":
        """Returns the op that comes last in the graph, and so gives the unit's result."""
        last: Leaf = max(self.leaves(), key=by_order)
        return last

    def leaves(self) -> tuple["Leaf", ...]:
        """Returns the unit's ops, in the order of the children that it was made with."""
        return self._leaves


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
        self.kind, self.children, self.name = _OP, _NO_CHILDREN, node.name
        self.node, self.order, self.mark = node, order, mark
        self.main = self.notable = self.pattern = self.form = 0
        self.size = 1
        self.family = family(node.op)
        self.layer_name = node.name
        self.layers_after, self.is_head = 0, False
        self.weights: tuple[str, ...] = ()
        self.links: list[Link] = []
        self.predecessors: Sequence[Leaf] = ()
        self.successors: list[Leaf] = []

    def leaves(self) -> tuple["Leaf", ...]:
        return (self,)
