"""Chooses which groups to open, so that the picture says the most within its budget of boxes."""

import heapq
import itertools

from tfnb.views.diagram.level import is_free
from tfnb.views.diagram.units import Kind, Unit
from tfnb.views.families import family

_SLICES = 10
_WIDEST_LEVEL = 64
# With fewer boxes than this, there is room to open groups that have no main op too.
_SPARSE = 12


def shown_inside(unit: Unit) -> list[Unit]:
    """Returns what an open group shows. A repeat shows its first copy."""
    if unit.kind is not Kind.REPEAT:
        return unit.children
    first = unit.children[0]
    return first.children if first.kind in (Kind.SCOPE, Kind.BLOCK, Kind.CHAIN) else [first]


def is_simple(unit: Unit) -> bool:
    """Whether one box says all there is to say."""
    return unit.kind in (Kind.OP, Kind.LAYER) or (
        unit.kind is Kind.REPEAT and unit.children[0].kind in (Kind.OP, Kind.LAYER)
    )


def by_depth(top: list[Unit], depth: int) -> set[Unit]:
    """Opens every scope whose name has fewer than `depth` parts."""
    opened = set()
    pending = list(top)
    while pending:
        unit = pending.pop()
        if unit.children and unit.name.count("/") + 1 < depth:
            opened.add(unit)
            pending += unit.children
    return opened


def boxes(top: list[Unit], opened: set[Unit]) -> int:
    return len(top) + sum(len(shown_inside(unit)) - 1 for unit in opened)


def fit(top: list[Unit], budget: int) -> tuple[list[Unit], set[Unit]]:
    """Returns the top level, sliced if it is too large, and the groups to open."""
    widest = max(min(budget, _WIDEST_LEVEL), budget // 2)
    top = sliced(top, widest)
    has_main = any(unit.main for unit in top)
    count, opened = len(top), set[Unit]()
    queue: list[tuple[float, int, Unit]] = []
    serial = itertools.count()

    def offer(units: list[Unit]) -> None:
        for unit in units:
            if not is_simple(unit):
                heapq.heappush(queue, (-_worth(unit), next(serial), unit))

    offer(top)
    while queue:
        worth, _, unit = heapq.heappop(queue)
        if has_main and -worth < 1 and count >= _SPARSE:
            break
        holder = unit.children[0] if unit.kind is Kind.REPEAT else unit
        if holder.kind is not Kind.REPEAT:
            holder.children = sliced(holder.children, widest)
        inside = shown_inside(unit)
        room = budget if -worth >= 1 or not has_main else min(budget, 2 * _SPARSE)
        if count + len(inside) - 1 <= room:
            count += len(inside) - 1
            opened.add(unit)
            offer(inside)
    return top, opened


def _worth(unit: Unit) -> float:
    """Main ops count most. Several activations with none between them are a cell's gates."""
    if unit.main:
        return unit.main + 1
    gates = sum(family(leaf.node.op) == "activation" for leaf in unit.leaves())
    return 1 if gates > 1 else unit.notable / (unit.notable + 1)


def sliced(units: list[Unit], widest: int) -> list[Unit]:
    """Cuts a level that is too wide into stretches, in execution order."""
    if len(units) <= widest:
        return units
    slices = min(_SLICES, widest // 2)
    alone = [unit for unit in units if not is_free(unit)]
    if len(alone) > widest - slices:
        alone = []
    apart = set(alone)
    rest = [unit for unit in units if unit not in apart]
    step = -(-len(rest) // slices)
    pieces = [rest[at : at + step] for at in range(0, len(rest), step)]
    return alone + [piece[0] if len(piece) == 1 else Unit(Kind.STRETCH, piece) for piece in pieces]
