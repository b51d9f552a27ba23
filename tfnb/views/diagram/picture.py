"""A diagram as data: boxes, the frames around them, and arrows. It knows nothing of Graphviz."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tfnb.core.node import Node
from tfnb.views.diagram.units import Leaf, Mark, Unit


@dataclass(eq=False)
class Box:
    """An op, or a closed group.

    Attributes:
        title: The op, or the scope's own name.
        steps: Under the title: the ops that follow in a layer, or the main ops in a group.
        details: Weights, settings and counts.
        copies: How many times the thing shown is repeated.
        nodes: Every node that the box stands for: the main ops first, folded weights last.
    """

    title: str
    name: str
    family: str
    steps: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    tooltip: list[str] = field(default_factory=list)
    copies: int = 1
    is_group: bool = False
    is_focus: bool = False
    mark: Mark | None = None
    nodes: list[Node] = field(default_factory=list)
    unit: Unit | None = None


@dataclass(eq=False)
class Frame:
    """An open scope or repeat."""

    title: str
    contents: list["Box | Frame"]
    remark: str = ""
    copies: int = 1
    caveat: str = ""
    unit: Unit | None = None


@dataclass
class Arrow:
    source: Box
    target: Box
    is_control: bool
    is_back: bool
    label: str = ""


class Note(NamedTuple):
    """Something that a picture leaves out. `advice` names the option that would show it."""

    text: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.advice})." if self.advice else f"{self.text}."


@dataclass(eq=False)
class Picture:
    """Everything that one diagram shows, and `notes` on what it leaves out."""

    contents: list[Box | Frame]
    boxes: list[Box]
    arrows: list[Arrow]
    notes: list[Note]
    box_of: dict[Leaf, Box]

    def frames(self) -> list[Frame]:
        """Returns every frame, each before those inside it."""
        found = [item for item in self.contents if isinstance(item, Frame)]
        for frame in found:
            found += [item for item in frame.contents if isinstance(item, Frame)]
        return found
