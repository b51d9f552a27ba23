"""Defines what a user can ask of a diagram. `tfnb.diagram` documents each option."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from tfnb.errors import TfnbError
from tfnb.model.resolver import ResolvedShapes

if TYPE_CHECKING:
    from tfnb.views.diagram.drawn_graph import DrawnGraph
    from tfnb.views.diagram.picture import Picture

Direction: TypeAlias = Literal["TB", "LR", "BT", "RL", "tb", "lr", "bt", "rl"]
DIRECTIONS = ("TB", "LR", "BT", "RL")
# A graph of this many ops or fewer is drawn op by op.
SMALL = 24
_OVERVIEW_BOXES = 90
_EXPLICIT_BOXES = 400


@dataclass(frozen=True)
class Options:
    """The settings of one diagram, which are checked when they are made."""

    depth: int | None = None
    scope: str | None = None
    around: str | None = None
    radius: int = 2
    function: str | None = None
    signature: str | None = None
    direction: str = "TB"
    max_nodes: int | None = None
    everything: bool = False
    fold: bool = True
    by_name: bool = False  # Scopes as they are named, with few open if all will not fit.
    named: frozenset[str] = frozenset()  # Nodes that the user has named, so their calls open.
    pinned: frozenset[str] = frozenset()  # Nodes that an overview draws even if they are plumbing.
    outputs: tuple[str, ...] = ()  # The tensors to mark as results, in place of the likely ones.
    only_needed: bool = False  # Draws what `outputs` need, whatever its role, and nothing else.
    unfolded: frozenset[str] = frozenset()  # Weights that keep boxes of their own.
    overlay: "Callable[[Picture, DrawnGraph], None] | None" = None  # Adds the values of a run.
    shapes: bool = True
    input_shapes: ResolvedShapes | None = None

    def __post_init__(self) -> None:
        if self.direction not in DIRECTIONS:
            raise TfnbError(f"direction is one of {', '.join(DIRECTIONS)}, not {self.direction!r}")
        for name, least in (("depth", 0), ("radius", 0), ("max_nodes", 4)):
            value = getattr(self, name)
            if value is not None and value < least:
                raise TfnbError(f"{name} must be at least {least}, not {value}")
        if self.scope is not None and self.around is not None:
            raise TfnbError("give either a scope or a node to draw around, not both")
        if self.function is not None and self.signature is not None:
            raise TfnbError("give either a function or a signature, not both")

    @property
    def is_explicit(self) -> bool:
        """Returns whether the user has said how much detail to show."""
        return self.depth is not None or self.around is not None or not self.fold

    @property
    def max_boxes(self) -> int:
        """Returns the limit on boxes: `max_nodes`, or else the default for this kind of view."""
        return self.max_nodes or (_EXPLICIT_BOXES if self.is_explicit else _OVERVIEW_BOXES)
