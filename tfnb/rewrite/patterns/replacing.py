"""Puts a replacement in the place of each match that allows it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfnb.core import bodies, garbage_collection, names
from tfnb.core.define import define
from tfnb.core.graph import Graph
from tfnb.display import HasDiagram, HasTable
from tfnb.rewrite.patterns import obstacles
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.patterns.matches import Matches, count_matches
from tfnb.rewrite.patterns.places import Place, Places
from tfnb.rewrite.patterns.replacer import Fill, Replacer
from tfnb.rewrite.validate import validate_result


@dataclass(frozen=True, eq=False)
class ReplaceReport(HasTable, HasDiagram, view="replacement"):
    """What became of each match, as `replace_report` returns it.

    `table` is a DataFrame with a row for each, and `diagram` shows them in the old graph.

    Attributes:
        graph: The new graph.
        matches: The `Matches` in the old one.
        declined: Why each `Match` that is left alone could not be replaced.
        notes: Sentences on the attributes that were dropped without the pattern naming them.
    """

    graph: Graph
    matches: Matches
    declined: Mapping[Match, str]
    notes: tuple[str, ...]

    @property
    def _verdict(self) -> str:
        done = len(self.matches) - len(self.declined)
        return f"replaced {done:,} of {count_matches(len(self.matches))}"

    def __repr__(self) -> str:
        return f"<ReplaceReport: {self._verdict}>"


@garbage_collection.paused()
def replace_all(places: Places, matches: Matches, fill: Fill) -> ReplaceReport:
    """Replaces the matches at the top level and in each function."""
    by_function: dict[str | None, list[Match]] = defaultdict(list)
    for match in matches:
        by_function[match.function].append(match)
    model, functions = places.model, dict(places.model.functions)
    declined: dict[Match, str] = {}
    notes: dict[tuple[str, str], str] = {}
    for name, own in by_function.items():
        done = _replace_in(places.by_function[name], own, fill)
        declined |= done.declined
        notes = done.notes | notes
        if len(done.declined) == len(own):
            continue
        if name is None:
            model = done.result()
        else:
            effects = bodies.effects(done.place.graph, functions[name])
            functions[name] = define(name, done.result(), effects, functions[name])
    model = model.with_functions(functions.values())
    unused = _functions_reached(places.model) - _functions_reached(model)
    model = model.with_functions(f for f in model.library if f.name not in unused)
    return ReplaceReport(validate_result(model, "replacing"), matches, declined, (*notes.values(),))


def _functions_reached(graph: Graph) -> set[str]:
    return {f.name for f in bodies.functions_reached(graph, list(graph) if graph.library else [])}


def _replace_in(place: Place, matches: Sequence[Match], fill: Fill) -> Replacer:
    """Replaces the matches in one place.

    Only a match with several outputs can close a cycle, and two may do so together. So cycles are
    looked for once, at the end, and the work is done again without the matches that are on them.
    """
    refused = dict.fromkeys(matches, why) if (why := obstacles.why_fixed(place)) else {}
    while True:
        replacer = Replacer(place, refused)
        for match in matches:
            replacer.attempt(match, fill)
        joined = [m for m in matches if len(m.outputs) > 1 and m not in replacer.declined]
        looped = obstacles.in_cycles(replacer.work.graph()) if joined else ()
        if not (bad := [m for m in joined if any(names.node_of(t) in looped for t in m.outputs)]):
            return replacer
        refused |= dict.fromkeys(bad, "it would make a cycle, as an input depends on an output")
