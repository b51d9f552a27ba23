"""Pairs the groups of two views, between which the graph may have been edited."""

from collections.abc import Iterable, Mapping

from tfnb.views.diagram.picture import Picture
from tfnb.views.diagram.units import Kind, Unit


class Counterparts:
    """Some groups of an earlier view, which can be asked for by the groups of a new one.

    `renames` has the new name of each node that has got one.
    """

    def __init__(
        self, units: Iterable[tuple[Unit, Kind]], picture: Picture, renames: Mapping[str, str]
    ) -> None:
        self._box_of = {renames.get(f.name, f.name): box for f, box in picture.box_of.items()}
        self._around: dict[tuple[str, Kind], list[Unit]] = {}
        self._members: dict[Unit, set[str]] = {}
        for unit, kind in units:
            self._members[unit] = {renames.get(leaf.name, leaf.name) for leaf in unit.leaves()}
            for name in self._members[unit]:
                self._around.setdefault((name, kind), []).append(unit)

    def of(self, unit: Unit) -> Unit | None:
        """Returns the earlier group of the same kind that had most nearly the same ops, if any."""
        own = self._known(unit)

        def likeness(other: Unit) -> float:
            return len(self._members[other] & {*own}) / len(self._members[other] | {*own})

        candidates = self._around.get((own[0], unit.kind), []) if own else []
        best = max(candidates, key=likeness, default=None)
        return best if best and likeness(best) >= 0.5 else None

    def was_split(self, unit: Unit) -> bool:
        """Returns whether a group's ops were in several boxes of the earlier picture."""
        return len({self._box_of[name] for name in self._known(unit)}) > 1

    def _known(self, unit: Unit) -> list[str]:
        return [leaf.name for leaf in unit.leaves() if leaf.name in self._box_of]
