"""Holds sibling units and the edges between them, and merges some of them into one."""

from collections.abc import Iterable

from tfnb.core import walk
from tfnb.views.diagram.units import Kind, Leaf, Unit, by_order

# Stands for everything outside the level, as a neighbour.
EXTERNAL = Unit(Kind.SLICE, [])

Neighbours = dict[Unit, dict[Unit, None]]


class Level:
    """The graph of some sibling units.

    `predecessors` and `successors` hold each unit's neighbours as ordered sets.
    """

    def __init__(self, units: Iterable[Unit]) -> None:
        members = {unit: unit.leaves() for unit in units}
        owner = {leaf: unit for unit, leaves in members.items() for leaf in leaves}
        self.predecessors: Neighbours = {}
        self.successors: Neighbours = {}
        for unit, leaves in members.items():
            self.predecessors[unit] = {
                owner.get(o, EXTERNAL): None for x in leaves for o in x.predecessors
            }
            self.successors[unit] = {
                owner.get(o, EXTERNAL): None for x in leaves for o in x.successors
            }
            self.predecessors[unit].pop(unit, None)
            self.successors[unit].pop(unit, None)

    def __len__(self) -> int:
        return len(self.predecessors)

    def inner_predecessors(self, unit: Unit) -> list[Unit]:
        """Returns a unit's predecessors, without `EXTERNAL`."""
        return [other for other in self.predecessors[unit] if other is not EXTERNAL]

    def in_execution_order(self) -> list[Unit]:
        """Returns the units in execution order.

        It follows the order of inputs, so that equal structures are listed alike.
        """
        units = sorted(self.predecessors, key=by_order)
        ends = [unit for unit in units if self.successors[unit].keys() <= {EXTERNAL}]
        return walk.postorder([*ends, *units], self.inner_predecessors)

    def in_file_order(self) -> list[Unit]:
        """Returns the units in an execution order that keeps to the order of their making."""
        return walk.postorder(sorted(self.predecessors, key=by_order), self.inner_predecessors)

    def merge(self, groups: Iterable[tuple[Unit, list[Unit]]]) -> bool:
        """Replaces each set of members by its unit. Returns whether there was any."""
        merged = {member: unit for unit, members in groups for member in members}
        if merged:
            self.predecessors = _merge_neighbours(self.predecessors, merged)
            self.successors = _merge_neighbours(self.successors, merged)
        return bool(merged)


def _merge_neighbours(edges: Neighbours, merged: dict[Unit, Unit]) -> Neighbours:
    result: Neighbours = {}
    for old, others in edges.items():
        unit = merged.get(old, old)
        neighbours = result.setdefault(unit, {})
        for other in others:
            neighbours[merged.get(other, other)] = None
        neighbours.pop(unit, None)
    return result


def is_groupable(unit: Unit) -> bool:
    """Returns whether a unit may be put in a group."""
    return unit is not EXTERNAL and not (isinstance(unit, Leaf) and unit.mark)


def group(kind: Kind, members: list[Unit], name: str = "") -> Unit:
    """Makes a unit whose pattern also covers how its members are wired to one another."""
    level = Level(members)
    place = {member: index for index, member in enumerate(members)}
    wiring = tuple(tuple(place[other] for other in level.inner_predecessors(m)) for m in members)
    return Unit(kind, members, name, hash(wiring))
