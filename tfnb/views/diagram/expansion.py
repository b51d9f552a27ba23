"""Chooses which groups to open, so that the picture says the most within its limit on boxes."""

import heapq
import itertools

from tfnb.views.diagram.level import is_groupable
from tfnb.views.diagram.units import Kind, Unit
from tfnb.views.families import family

_MAX_SLICES = 10
MAX_LEVEL_WIDTH = 64
# With fewer boxes than this, there is room to open groups that have no main op too.
_SPARSE = 12


def visible_children(unit: Unit) -> list[Unit]:
    """Returns what an open group shows. A repeat shows its first copy."""
    if unit.kind is not Kind.REPEAT:
        return unit.children
    first = unit.children[0]
    return first.children if first.kind in (Kind.SCOPE, Kind.BLOCK, Kind.CHAIN) else [first]


def is_simple(unit: Unit) -> bool:
    """Returns whether one box says all about a unit: an op, a layer, or a repeat of either."""
    return unit.kind in (Kind.OP, Kind.LAYER) or (
        unit.kind is Kind.REPEAT and unit.children[0].kind in (Kind.OP, Kind.LAYER)
    )


def expand_to_depth(top: list[Unit], depth: int) -> set[Unit]:
    """Returns the scopes to open: those whose names have fewer than `depth` parts."""
    opened = set()
    pending = list(top)
    while pending:
        unit = pending.pop()
        if unit.children and unit.name.count("/") + 1 < depth:
            opened.add(unit)
            pending += unit.children
    return opened


def count_boxes(top: list[Unit], opened: set[Unit]) -> int:
    """Returns how many boxes are drawn when the groups in `opened` are open."""
    return len(top) + sum(len(visible_children(unit)) - 1 for unit in opened)


def expand_to_fit(top: list[Unit], max_boxes: int) -> tuple[list[Unit], set[Unit]]:
    """Returns the top level, sliced if it is too large, and the groups to open."""
    max_width = max(min(max_boxes, MAX_LEVEL_WIDTH), max_boxes // 2)
    top = slice_level(top, max_width)
    has_main = any(unit.main for unit in top)
    count, opened = len(top), set[Unit]()
    queue: list[tuple[float, int, Unit]] = []
    serial = itertools.count()

    def offer(units: list[Unit]) -> None:
        for unit in units:
            if not is_simple(unit):
                heapq.heappush(queue, (-_priority(unit), next(serial), unit))

    offer(top)
    while queue:
        negated_priority, _, unit = heapq.heappop(queue)
        if has_main and -negated_priority < 1 and count >= _SPARSE:
            break
        holder = unit.children[0] if unit.kind is Kind.REPEAT else unit
        if holder.kind is not Kind.REPEAT:
            holder.children = slice_level(holder.children, max_width)
        inside = visible_children(unit)
        room = max_boxes if -negated_priority >= 1 or not has_main else min(max_boxes, 2 * _SPARSE)
        if count + len(inside) - 1 <= room:
            count += len(inside) - 1
            opened.add(unit)
            offer(inside)
    return top, opened


def _priority(unit: Unit) -> float:
    """Returns how much opening a group would tell the reader. The highest opens first.

    Main ops count most. Several activations with no main op between them are a recurrent cell's
    gates, and come next.
    """
    if unit.main:
        return unit.main + 1
    gates = sum(family(leaf.node.op) == "activation" for leaf in unit.leaves())
    return 1 if gates > 1 else unit.notable / (unit.notable + 1)


def slice_level(units: list[Unit], max_width: int) -> list[Unit]:
    """Returns a level's units, grouped into slices in execution order if there are too many."""
    if len(units) <= max_width:
        return units
    slices = min(_MAX_SLICES, max_width // 2)
    alone = [unit for unit in units if not is_groupable(unit)]
    if len(alone) > max_width - slices:
        alone = []
    apart = set(alone)
    rest = [unit for unit in units if unit not in apart]
    step = -(-len(rest) // slices)
    pieces = [rest[at : at + step] for at in range(0, len(rest), step)]
    return alone + [piece[0] if len(piece) == 1 else Unit(Kind.SLICE, piece) for piece in pieces]
