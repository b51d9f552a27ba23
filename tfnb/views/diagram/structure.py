"""Finds chains, blocks and connectors among sibling units, where names give no hierarchy."""

import heapq
from collections.abc import Iterator

from tfnb.core import walk
from tfnb.views.diagram import repeats
from tfnb.views.diagram.level import EXTERNAL, Level, group, is_groupable
from tfnb.views.diagram.units import Kind, Leaf, Unit
from tfnb.views.diagram.windows import SPACE_TO_BATCH_OPS

Merges = Iterator[tuple[Unit, list[Unit]]]

# Each round finds one more level of nesting.
_MAX_ROUNDS = 16
_LARGEST_BLOCK = 400
_LONGEST_TAIL = 20
# Global pooling, and the first step of a dilated convolution, each begin a layer.
_OPENING_OPS = SPACE_TO_BATCH_OPS | {"Mean", "MEAN"}


def organise(units: list[Unit]) -> list[Unit]:
    """Groups siblings as far as they allow, and returns what is left in execution order."""
    level = Level(units)
    if len(level) > 1:
        _reduce(level)
        if _roll_up(level):
            _reduce(level)
        level.merge(_chains(level, from_joins=True))
        if level.merge(_connectors(level)):
            _reduce(level)
    return _finish_chains(level.in_execution_order())


def _reduce(level: Level) -> None:
    """Merges chains, parallel copies and blocks, round after round, until none is left."""
    for _ in range(_MAX_ROUNDS):
        chained = level.merge(_chains(level, from_joins=False))
        if not (level.merge(_parallel_copies(level)) or level.merge(_blocks(level)) or chained):
            break


def _roll_up(level: Level) -> bool:
    """Merges unrolled copies into repeats, and returns whether there were any."""
    orders = (level.in_execution_order, level.in_file_order)
    return any(
        level.merge(repeats.find_unrolled_copies(level, order(), _make_block)) for order in orders
    )


def _make_block(members: list[Unit]) -> Unit:
    """Returns a block of some units, with the structure that is found inside it."""
    level = Level(members)
    _roll_up(level)
    level.merge(_chains(level, from_joins=True))
    level.merge(_connectors(level))
    return group(Kind.BLOCK, _finish_chains(level.in_execution_order()))


def _chains(level: Level, *, from_joins: bool) -> Merges:
    """Finds runs of units that follow one another with no branch.

    Only with `from_joins` may one start at a join. A join is left alone at first, since it may be
    the end of a block. No run goes on from a backbone into a head.
    """
    following = {}
    for unit, successors in level.successors.items():
        if (
            len(successors) == 1
            and is_groupable(unit)
            and (from_joins or len(level.predecessors[unit]) < 2)
        ):
            (other,) = successors
            is_alone = is_groupable(other) and len(level.predecessors[other]) == 1
            if is_alone and unit.is_head == other.is_head:
                following[unit] = other
    for first in following.keys() - following.values():
        members = [first]
        while members[-1] in following:
            members.append(following[members[-1]])
        steps = [s for m in members for s in (m.children if m.kind is Kind.CHAIN else [m])]
        yield Unit(Kind.CHAIN, steps), members


def _parallel_copies(level: Level) -> Merges:
    """Finds copies that stand side by side, such as towers. Their strides may differ."""
    beside: dict[object, list[Unit]] = {}
    for unit in filter(is_groupable, level.in_execution_order()):
        ends = frozenset(level.predecessors[unit]), frozenset(level.successors[unit])
        beside.setdefault(ends, []).append(unit)
    for units in (units for units in beside.values() if len(units) > 1):
        alike: dict[object, list[Unit]] = {}
        for unit in units:
            steps = _layers(unit.children) if unit.kind is Kind.CHAIN else [unit]
            # Beyond the level, a backbone goes on to more layers and a head does not.
            goes_on = EXTERNAL in level.successors[unit] and _feeds_layers(unit)
            alike.setdefault((goes_on, *(step.form for step in steps)), []).append(unit)
        for members in alike.values():
            # Two or three single ops side by side read better as they are.
            if len(members) > (1 if members[0].main > 1 else 3):
                copies = [_as_one_unit(member) for member in members]
                yield Unit(Kind.REPEAT, copies, pattern=1), members


def _feeds_layers(unit: Unit) -> bool:
    """Returns whether a convolution or a matrix product comes after a unit."""
    return unit.last_leaf().layers_after > 0


def _blocks(level: Level) -> Merges:
    """Finds the innermost regions that one unit enters and one unit leaves."""
    order = level.in_execution_order()
    place = {unit: index for index, unit in enumerate(order)} | {EXTERNAL: -1}
    taken: set[Unit] = set()
    for last in order:
        if len(level.predecessors[last]) > 1 and is_groupable(last):
            members = _region(level, last, order, place, taken)
            if members and len(members) < len(level):
                taken.update(members)
                yield _make_block(members), members


def _region(
    level: Level, last: Unit, order: list[Unit], place: dict[Unit, int], taken: set[Unit]
) -> list[Unit] | None:
    """Returns the units of the block that ends at the join `last`, or None if there is none.

    It walks back from the join, latest unit first, until only one way in is left.
    """
    members = {last: None}
    seen = set(level.predecessors[last])
    front = [-place[unit] for unit in seen]
    heapq.heapify(front)
    while len(front) > 1:
        unit = order[-heapq.heappop(front)]
        escapes = not level.successors[unit].keys() <= members.keys()
        if escapes or not is_groupable(unit) or unit in taken or len(members) > _LARGEST_BLOCK:
            return None
        members[unit] = None
        for other in level.predecessors[unit].keys() - seen:
            seen.add(other)
            heapq.heappush(front, -place[other])
    return list(reversed(members))


def _connectors(level: Level) -> Merges:
    """Joins connected small steps that have equally many main ops before them.

    No path between two such steps can pass a main op, so joining them makes no cycle.
    """
    order = level.in_execution_order()
    if not any(unit.main for unit in order):
        return
    stage: dict[Unit, int] = {EXTERNAL: 0}
    small = {unit for unit in order if is_groupable(unit) and not unit.main}
    for unit in order:
        stage[unit] = max((stage.get(u, 0) for u in level.predecessors[unit]), default=0) + (
            unit not in small and bool(level.predecessors[unit] or unit.main)
        )
    place = {unit: index for index, unit in enumerate(order)}

    def touching(unit: Unit) -> Iterator[Unit]:
        near = (*level.predecessors[unit], *level.successors[unit])
        return (other for other in near if other in small and stage[other] == stage[unit])

    done: set[Unit] = set()
    for unit in order:
        if unit in small and unit not in done:
            members = sorted(walk.reachable([unit], touching), key=place.__getitem__)
            done.update(members)
            if len(members) > 2:
                yield group(Kind.CONNECTOR, _finish_chains(members)), members


def _finish_chains(units: list[Unit]) -> list[Unit]:
    """Replaces each chain, which can grow no further, by its layers and repeats."""
    return [step for unit in units for step in _steps(unit)]


def _steps(unit: Unit) -> list[Unit]:
    """Returns a chain's layers and repeats, or any other unit alone."""
    return (
        repeats.merge_serial_copies(_layers(unit.children)) if unit.kind is Kind.CHAIN else [unit]
    )


def _as_one_unit(unit: Unit) -> Unit:
    """Returns a unit as one finished unit: a chain of several steps becomes a block."""
    steps = _steps(unit)
    return steps[0] if len(steps) == 1 else Unit(Kind.BLOCK, steps)


def _layers(chain: list[Unit]) -> list[Unit]:
    """Cuts a chain before each main op, and makes one unit of each short piece."""
    pieces: list[list[Unit]] = []
    for unit in chain:
        is_opening = isinstance(unit, Leaf) and unit.node.op in _OPENING_OPS
        starts = unit.main or is_opening or not _is_step(unit)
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
    """Returns whether a word in a layer's box can stand for a unit: its op, or its scope's name."""
    if unit.kind in (Kind.OP, Kind.LAYER):
        return True
    if unit.main or unit.name:
        return not unit.main and unit.notable <= _LONGEST_TAIL
    # An activation that gates its own input, such as swish, takes a third op.
    return unit.notable <= 2 + (sum(leaf.family == "activation" for leaf in unit.leaves()) == 1)
