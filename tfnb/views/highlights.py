"""Colours a diagram by labels on its nodes, such as `added` and `removed`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfnb.views.diagram.picture import Box

CONTROL_INPUT = "control input"


class Highlights(NamedTuple):
    """Labels on some nodes, with a colour for each label.

    Attributes:
        labels: The labels, by node name.
        colours: The colours, by label, with the most important label first.
        default_label: The label of all the other nodes.
        dashed_edges: What the legend calls a control edge.
        pinned: The nodes that an overview must not skip.
    """

    labels: Mapping[str, str]
    colours: Mapping[str, str]
    default_label: str
    dashed_edges: str = CONTROL_INPUT
    pinned: frozenset[str] = frozenset()

    def label_for(self, nodes: Iterable[str]) -> str:
        """Returns the label for a box of nodes.

        The first in `colours` wins, so that an important one is not hidden.
        """
        found = {self.labels.get(name) for name in nodes}
        return next((label for label in self.colours if label in found), self.default_label)

    def top_priority_boxes(self, boxes: Iterable[Box]) -> list[Box]:
        """Returns the boxes with the most important label that any has.

        They are where a reader should begin.
        """
        labels = {box: self.label_for(node.name for node in box.nodes) for box in boxes}
        first = next((label for label in self.colours if label in labels.values()), None)
        return [box for box, label in labels.items() if label == first]
