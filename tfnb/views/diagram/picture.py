"""Describes a diagram as data: boxes, frames around them, and arrows.

It knows nothing of Graphviz.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tfnb import spelling
from tfnb.core.node import Node
from tfnb.views.diagram.units import Leaf, Link, Mark, Unit


class Thumbnail(NamedTuple):
    """A small picture as a data URL, with its size in points."""

    url: str
    width: int
    height: int


class Glimpse(NamedTuple):
    """What a diagram shows of a tensor's value.

    Attributes:
        value: The elements of a small tensor, or a large one's top class.
        facts: Lines for the shape and the range of a large one.
        room: The characters to leave room for, so that a loop's values do not move the boxes.
        is_hidden: Whether it only takes its room, as it has not been computed yet.
    """

    value: str = ""
    facts: tuple[str, ...] = ()
    thumbnail: Thumbnail | None = None
    room: int = 0
    is_hidden: bool = False


class State(Enum):
    """What sets a box apart in a run. Each value is its label in the legend."""

    IDLE = "did not run"
    WAITING = "has not run yet"
    CURRENT = "has just run"
    NAN = "first NaN"


@dataclass(eq=False)
class Box:
    """A box in a picture, which shows an op or a closed group.

    Attributes:
        title: The op, or the scope's own name.
        steps: Lines of the other ops in a layer, or of the main ops in a group.
        title_at: How many of those lines come before the title.
        details: Weights, settings and counts.
        copies: How many times the thing shown is repeated.
        remark: How those copies are arranged.
        leaves_by_copy: Its ops in each copy in turn. A box outside any repeat has one copy.
        nodes_of: Gives the nodes that some of those ops show.
        glimpses: Those of its values in a run that no arrow shows.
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
    leaves_by_copy: list[tuple[Leaf, ...]] = field(default_factory=list)
    nodes_of: Callable[[tuple[Leaf, ...]], list[Node]] = lambda leaves: []
    unit: Unit | None = None
    title_at: int = 0
    remark: str = ""
    state: State | None = None
    glimpses: list[Glimpse] = field(default_factory=list)

    @cached_property
    def nodes_by_copy(self) -> list[list[Node]]:
        """The nodes that it stands for in each copy: the main ops first, folded weights last."""
        return list(map(self.nodes_of, self.leaves_by_copy))

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node that it stands for, copy after copy."""
        return list(dict.fromkeys(chain.from_iterable(self.nodes_by_copy)))


@dataclass(eq=False)
class Frame:
    """A frame around the contents of an open group, which Graphviz calls a cluster.

    Attributes:
        remark: How a repeat's copies are arranged, or that a scope is a loop.
        caveat: A warning that a repeat's copies differ in size or in their constants.
    """

    title: str
    contents: list["Box | Frame"]
    remark: str = ""
    copies: int = 1
    caveat: str = ""
    unit: Unit | None = None


@dataclass
class Arrow:
    """An edge between two boxes, which stands for every link between their ops.

    `links` are those that carry data. With `is_idle`, nothing went along it in a run.
    """

    source: Box
    target: Box
    is_control: bool
    is_back: bool
    label: str
    links: list[Link]
    glimpse: Glimpse | None = None
    is_idle: bool = False


class Note(NamedTuple):
    """A remark on what a picture leaves out. `advice` names the option that would show it."""

    text: str
    advice: str = ""

    def __str__(self) -> str:
        is_useful = self.advice and spelling.has_diagram_options()
        return f"{self.text} ({self.advice})." if is_useful else f"{self.text}."


@dataclass(eq=False)
class Picture:
    """The whole content of one diagram, with `notes` on what it leaves out."""

    contents: list[Box | Frame]
    boxes: list[Box]
    arrows: list[Arrow]
    notes: list[Note]
    box_of: dict[Leaf, Box]

    def thumbnails(self) -> list[Thumbnail]:
        """Returns each different thumbnail on the arrows and in the boxes."""
        glimpses = [a.glimpse for a in self.arrows] + [g for b in self.boxes for g in b.glimpses]
        return list(dict.fromkeys(g.thumbnail for g in glimpses if g and g.thumbnail))

    def frames(self) -> list[Frame]:
        """Returns every frame, each before those inside it."""
        found = [item for item in self.contents if isinstance(item, Frame)]
        for frame in found:
            found += [item for item in frame.contents if isinstance(item, Frame)]
        return found
