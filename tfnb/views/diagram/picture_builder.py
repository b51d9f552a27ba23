"""Makes boxes and frames of the units that are closed and open."""

from collections import defaultdict
from dataclasses import replace

from tfnb.views.diagram import expansion
from tfnb.views.diagram.copies import Copies, Places
from tfnb.views.diagram.labels import Labeller, dominant_scope, name_of
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.units import Kind, Leaf, Unit


class PictureBuilder:
    """Makes the parts of a picture, and remembers which box shows each op.

    A closed unit becomes a box. The open units that are in `framed` get a frame however small they
    are.
    """

    def __init__(self, labeller: Labeller, opened: set[Unit], framed: set[Unit]) -> None:
        self.labeller = labeller
        self.opened, self.framed = opened, framed
        self.boxes: list[Box] = []
        self.box_of: dict[Leaf, Box] = {}
        self.places = Places()

    def build(self, top: list[Unit]) -> list[Box | Frame]:
        """Returns the boxes and frames for a tree. Each box stands for its ops in every copy."""
        contents = self._contents(top, "")
        by_copy: dict[Box, dict[Copies, list[Leaf]]] = defaultdict(lambda: defaultdict(list))
        box_of, copies = self.box_of, self.places.copies
        for leaf, drawn in self.places.drawn.items():
            box = box_of[leaf] = box_of[drawn]
            by_copy[box][copies[leaf]].append(leaf)
        for box, leaves in by_copy.items():
            self.labeller.stand_for(box, list(leaves.values()))
        return contents

    def _contents(self, units: list[Unit], within: str) -> list[Box | Frame]:
        """Returns the boxes and frames for some sibling units in the scope `within`."""
        contents: list[Box | Frame] = []
        for unit in units:
            if unit not in self.opened:
                self.boxes.append(box := self.labeller.box(unit, within))
                self.box_of |= dict.fromkeys(unit.leaves(), box)
                box.unit = unit
                contents.append(box)
                if unit.kind is Kind.REPEAT:
                    self.places.add_closed(unit)
            elif unit.kind is Kind.REPEAT:
                first = unit.children[0]
                scope = first.name or dominant_scope(first) or within
                inside = self._contents(expansion.visible_children(unit), scope)
                self.places.add_open(unit)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            elif unit in self.framed or _is_framed(unit, within):
                inside = self._contents(unit.children, unit.name or within)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            else:
                contents += self._contents(unit.children, within)
        return contents


def _is_framed(unit: Unit, within: str) -> bool:
    """Returns whether an open group gets a frame.

    A scope does unless it is very small. A block of layers does where no scope does.
    """
    if unit.kind is Kind.SCOPE:
        return unit.size > 2 or unit.main != 1
    framed_inside = any(
        child.kind is Kind.SCOPE or (child.kind is Kind.BLOCK and child.main > 2)
        for child in unit.children
    )
    is_module = unit.kind is Kind.BLOCK and unit.main > 2 and not framed_inside
    return is_module and name_of(unit) != within
