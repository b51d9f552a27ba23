"""The matches of a pattern in a whole model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import overload

from tfnb.core import garbage_collection
from tfnb.core.graph import Graph
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import TfnbError, type_of
from tfnb.rewrite.patterns.match import Match, calls_in
from tfnb.rewrite.patterns.matcher import SCORE
from tfnb.rewrite.patterns.places import Places
from tfnb.rewrite.patterns.search import Condition, Search
from tfnb.rewrite.patterns.terms import Pattern


@dataclass(frozen=True)
class NearMiss:
    """The place where most of a pattern fits.

    Attributes:
        matched: The names of the nodes that fit, outermost first.
        node: The name of the node at which the graph parts from the pattern.
        reason: How it does, in words that follow that name.
        function: The library function that it is in, or None at the top level.
    """

    matched: tuple[str, ...]
    node: str
    reason: str
    function: str | None

    def __str__(self) -> str:
        return f"the nearest miss parts at {self.node!r}, which {self.reason}"


@dataclass(frozen=True, eq=False)
class Matches(HasTable, HasDiagram, Sequence[Match], view="matches"):
    """The matches of a pattern in a model, as `find` returns them: a sequence of `Match`.

    `table` is a DataFrame with a row for each, and `diagram` has them lit.

    Attributes:
        graph: The graph that their names are in, which is the one that diagrams show.
        nearest: With no matches, the nearest miss, if any of the pattern fits.
    """

    graph: Graph
    nearest: NearMiss | None
    _pattern: Pattern
    _found: tuple[Match, ...]

    @overload
    def __getitem__(self, index: int) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Match]: ...
    def __getitem__(self, index: int | slice) -> Match | Sequence[Match]:
        return self._found[index]

    def __len__(self) -> int:
        return len(self._found)

    def __repr__(self) -> str:
        return f"<Matches: {len(self):,}>"


def count_matches(count: int) -> str:
    """Returns "1 match" or "2 matches"."""
    return f"{count:,} match{'' if count == 1 else 'es'}"


@garbage_collection.paused()
def matches_in(places: Places, pattern: Pattern, where: Condition | None) -> Matches:
    """Returns the matches at the top level and then in each function, in the order of the nodes."""
    if where is not None and not callable(where):
        raise TfnbError(f"the condition is a function that takes a match, not {type_of(where)}")
    with _refusing_depth():
        searches = {place: Search(pattern, place, where) for place in places}
        found = [m for place, s in searches.items() for m in map(s.at, place.graph) if m]
        for place, search in () if found else searches.items():
            search.find_near_misses(place.graph.nodes)
    failures = [(s.matcher.furthest, place) for place, s in searches.items() if s.matcher.furthest]
    nearest = None
    if failures and not found:
        failure, place = max(failures, key=lambda pair: pair[0].bound[SCORE])
        matched = tuple(dict.fromkeys(node.name for _, node in calls_in(failure.bound)))
        nearest = NearMiss(matched, failure.node.name, failure.explain(), place.function)
    return Matches(places.model, nearest, pattern, tuple(found))


@contextmanager
def _refusing_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise TfnbError("the pattern is nested too deeply to match") from error
