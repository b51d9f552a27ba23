"""Searches a whole model, through the views along the explorer's breadcrumb."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfnb.core.node import Node
from tfnb.rewrite.patterns.match import Match
from tfnb.views.explorer.location import Location


class Found(NamedTuple):
    """A search's hit: a node, the function that holds it, and the view that it was found from.

    For a pattern, `lit` has the names of all the nodes that fit it there.
    """

    node: Node
    function: str | None
    locations: tuple[Location, ...]
    as_stored: bool
    lit: tuple[str, ...] = ()
    match: Match | None = None

    def is_in(self, location: Location) -> bool:
        """Returns whether the node is in a location's own graph or function."""
        if self.function:
            return self.function == location.function
        return self.locations[-1] is location

    def breadcrumb(self) -> list[Location]:
        """Returns the locations that lead to the node, each set to the view that shows it."""
        start = self.locations[-1]
        start.as_stored = self.as_stored
        if not self.function:
            return list(self.locations)
        model, name = start.view(self.as_stored).drawn_graph.model, self.function
        inside = Location(name, model, name, start.input_shapes, True, is_found=True)
        return [*self.locations, inside]


class Results(NamedTuple):
    """What a search has found.

    Attributes:
        miss: The node at which a pattern with no matches parts from its nearest miss.
        reason: How it does, in words that follow the node's name.
        hint: What to say if there is nothing to show.
    """

    hits: Sequence[Found] = ()
    miss: Found | None = None
    reason: str = ""
    hint: str = ""

    @property
    def places(self) -> Sequence[Found]:
        """The hits, or else the nearest miss."""
        return [self.miss] if self.miss else self.hits


def find(locations: Sequence[Location], query: str) -> list[Found]:
    """Returns the hits in the views that the user has chosen, from the innermost one outwards.

    A view that an earlier search has led to is tried only if those have no hit.
    """
    chosen = [(depth, at.prefers_stored) for depth, at in enumerate(locations) if not at.is_found]
    current = len(locations) - 1, locations[-1].as_stored
    found = _in_views(locations, reversed(chosen), query)
    return found if found or current in chosen else _in_views(locations, [current], query)


def _in_views(
    locations: Sequence[Location], views: Iterable[tuple[int, bool]], query: str
) -> list[Found]:
    """Returns the hits from some views, each given by its depth and whether it is as stored."""
    found: dict[tuple[str | None, str], Found] = {}
    for depth, as_stored in views:
        path, location = tuple(locations[: depth + 1]), locations[depth]
        # A flat model's names are unique, and its overview shows its functions' nodes too.
        is_flat = location.view(as_stored).drawn_graph.model.origin.flattening
        for node, function in location.index(as_stored).find(query):
            key = None if is_flat else function or location.function, node.name
            found.setdefault(key, Found(node, function, path, as_stored))
    return list(found.values())
