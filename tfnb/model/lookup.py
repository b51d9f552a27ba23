"""A stored graph that can also be asked for the nodes of its other views."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfnb.core.graph import Graph
from tfnb.core.node import Node


class GraphWithViews(Graph):
    """A graph whose `[]` and `in` look in some views first, such as its flat model.

    In every other way it is the stored graph, which is what `load` makes of it.
    """

    stored: Graph
    _views: Sequence[Graph | Mapping[str, Node]]

    def __init__(self, stored: Graph, views: Sequence[Graph | Mapping[str, Node]]) -> None:
        super().__init__(stored.nodes, stored.library, stored.rest, stored.origin, stored.siblings)
        vars(self).update(stored=stored, _views=views)

    def __getitem__(self, name: str) -> Node:
        holder: Any = next((view for view in self._views if name in view), self.stored)
        node: Node = holder[name]
        return node

    def edit(self) -> Any:
        """Starts changing a copy of the stored graph, where only its own names count."""
        return self.stored.edit()

    def __contains__(self, name: object) -> bool:
        return name in self.stored or any(name in view for view in self._views)
