"""Finds chains, blocks and glue among sibling units, where names give no hierarchy."""

import heapq
from collections.abc import Iterator

from tfnb.core import walk
from tfnb.views.diagram import repeats
from tfnb.views.diagram.level import ELSEWHERE, Level, group, is_free
from tfnb.views.diagram.units import Kind, Leaf, Unit

Merges = Iterator[tuple[Unit, list[Unit]]]

# Each round finds one more level of nesting.
_MAX_ROUNDS = 16
_LARGEST_BLOCK = 400
_LONGEST_TAIL = 20


def organise(units: list[Unit]) -> list[Unit]:
    """Groups siblings as far as they allow, and returns what is left in execution order."""
    level = Level(units)
    if len(level) > 1:
        _reduce(level)
        if _roll_up(level):
            _reduce(level)
        level.merge(_chains(level, from_joins=True))
        if level.merge(_glue(level)):
            _reduce(level)
    return _finished(level.ordered())


def _reduce(level: Level) -> None:
    for _ in range(_MAX_ROUNDS):
        chained = level.merge(_chains(level, from_joins=False))
        if not (level.merge(_twins(level)) or level.merge(_blocks(level)) or chained):
            break


def _roll_up(level: Level) -> bool:
    orders = (level.ordered, level.in_file_order)
    return any(level.merge(repeats.unrolled(level, order(), _block)) for order in orders)


def _block(members: list[Unit]) -> Unit:
    level = Level(members)
    _roll_up(level)
    level.merge(_chains(level, from_joins=True))
    level.merge(_glue(level))
    return group(Kind.BLOCK, _finished(level.ordered()))


def _chains(level: Level, *, from_joins: bool) -> Merges:
    """A join is left alone at first, since it may be the end of a block."""
    following = {}
    for unit, after in level.after.items():
        if len(after) == 1 and is_free(unit) and (from_joins or len(level.before[unit]) < 2):
            (other,) = after
            if is_free(other) and len(level.before[other]) == 1:
                following[unit] = other
    for first in following.keys() - following.values():
        members = [first]
        while members[-1] in following:
            members.append(following[members[-1]])
        steps = [s for m in members for s in (m.children if m.kind is Kind.CHAIN else [m])]
        yield Unit(Kind.CHAIN, steps), members


def _twins(level: Level) -> Merges:
    """Finds copies that stand side by side, such as towers."""
    alike: dict[object, list[Unit]] = {}
    for unit in level.ordered():
        if is_free(unit):
            key = (unit.pattern, frozenset(level.before[unit]), frozenset(level.after[unit]))
            alike.setdefault(key, []).append(unit)
    for members in alike.values():
        # Two or three single ops side by side read better as they are.
        if len(members) > (1 if members[0].main > 1 else 3):
            yield Unit(Kind.REPEAT, [_closed(member) for member in members], pattern=1), members


def _blocks(level: Level) -> Merges:
    """Finds the innermost regions that one unit enters and one unit leaves."""
    order = level.ordered()
    place = {unit: index for index, unit in enumerate(order)} | {ELSEWHERE: -1}
    taken: set[Unit] = set()
    for last in order:
        if len(level.before[last]) > 1 and is_free(last):
            members = _region(level, last, order, place, taken)
            if members and len(members) < len(level):
                taken.update(members)
                yield _block(members), members


def _region(
    level: Level, last: Unit, order: list[Unit], place: dict[Unit, int], taken: set[Unit]
) -> list[Unit] | None:
    """Walks back from a join, latest unit first, until only one way in is left."""
    members = {last: None}
    seen = set(level.before[last])
    front = [-place[unit] for unit in seen]
    heapq.heapify(front)
    while len(front) > 1:
        unit = order[-heapq.heappop(front)]
        escapes = not level.after[unit].keys() <= members.keys()
        if escapes or not is_free(unit) or unit in taken or len(members) > _LARGEST_BLOCK:
            return None
        members[unit] = None
        for other in level.before[unit].keys() - seen:
            seen.add(other)
            heapq.heappush(front, -place[other])
    return list(reversed(members))


def _glue(level: Level) -> Merges:
    """Joins connected small steps that have equally many main ops before them.

    No path between two such steps can pass a main op, so joining them makes no cycle.
    """
    order = level.ordered()
    if not any(unit.main for unit in order):
        return
    stage: dict[Unit, int] = {ELSEWHERE: 0}
    small = {unit for unit in order if is_free(unit) and not unit.main}
    for unit in order:
        stage[unit] = max((stage.get(u, 0) for u in level.before[unit]), default=0) + (
            unit not in small and bool(level.before[unit] or unit.main)
        )
    place = {unit: index for index, unit in enumerate(order)}

    def touching(unit: Unit) -> Iterator[Unit]:
        near = (*level.before[unit], *level.after[unit])
        return (other for other in near if other in small and stage[other] == stage[unit])

    done: set[Unit] = set()
    for unit in order:
        if unit in small and unit not in done:
            members = sorted(walk.reachable([unit], touching), key=place.__getitem__)
            done.update(members)
            if len(members) > 2:
                yield group(Kind.GLUE, _finished(members)), members


def _finished(units: list[Unit]) -> list[Unit]:
    """Replaces each chain, which can grow no further, by its layers and repeats."""
    return [step for unit in units for step in _steps(unit)]


def _steps(unit: Unit) -> list[Unit]:
    return repeats.in_series(_layers(unit.children)) if unit.kind is Kind.CHAIN else [unit]


def _closed(unit: Unit) -> Unit:
    steps = _steps(unit)
    return steps[0] if len(steps) == 1 else Unit(Kind.BLOCK, steps)


def _layers(chain: list[Unit]) -> list[Unit]:
    """Cuts a chain before each main op, and makes one unit of each short piece."""
    pieces: list[list[Unit]] = []
    for unit in chain:
        is_mean = isinstance(unit, Leaf) and unit.node.op == "Mean"  # Global pooling.
        starts = unit.main or is_mean or not _is_step(unit)
        if pieces and not starts and _is_step(pieces[-1][0]):
            pieces[-1].append(unit)
        elif pieces and _is_step(unit) and not any(step.notable for step in pieces[-1]):
            pieces[-1].append(unit)  # Reshaping or quantizing, on the way into this op.
        else:
            pieces.append([unit])
    layers = []
    for piece in pieces:
        if len(piece) == 1 or sum(step.notable for step in piece) > _LONGEST_TAIL + 4:
            layers += piece
        else:
            steps = [s for p in piece for s in (p.children if p.kind is Kind.LAYER else [p])]
            named = next((step for step in piece if step.main), piece[0])
            layers.append(Unit(Kind.LAYER, steps, named.name if named.kind is Kind.LAYER else ""))
    return layers


def _is_step(unit: Unit) -> bool:
    """Whether a word in a layer's box can stand for a unit: its op, or its scope's name."""
    if unit.kind in (Kind.OP, Kind.LAYER):
        return True
    if unit.main or unit.name:
        return not unit.main and unit.notable <= _LONGEST_TAIL
    # An activation that gates its own input, such as swish, takes a third op.
    return unit.notable <= 2 + (sum(leaf.family == "activation" for leaf in unit.leaves()) == 1)
