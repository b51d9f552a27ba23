"""Finds structures that follow copies of themselves."""

from collections.abc import Callable, Iterator, Sequence

from tfnb.core import walk
from tfnb.views.diagram.level import Level, is_groupable
from tfnb.views.diagram.units import Kind, Unit

_LONGEST_PERIOD = 64


def merge_serial_copies(chain: list[Unit]) -> list[Unit]:
    """Replaces each run of copies in a chain by one repeat."""
    result: list[Unit] = []
    done = 0
    patterns = [unit.pattern for unit in chain]

    def is_boundary(at: int, period: int) -> bool:
        """Returns whether a copy may begin or end at a position.

        It may not do so amid shorter copies, such as the blocks of one stage.
        """
        lengths = range(1, min(period, at + 1))
        return not any(patterns[at - n : at] == patterns[at : at + n] for n in lengths)

    def can_shift(start: int, period: int, count: int) -> bool:
        """Returns whether a run should start one unit later.

        An activation between blocks belongs to the block before it.
        """
        end = start + period * count
        has_main = any(unit.main for unit in chain[start : start + period])
        return has_main and not chain[start].main and patterns[end : end + 1] == [patterns[start]]

    for start, period, count in _runs(patterns, lambda *_: True, is_boundary, can_shift):
        copies = _slices(chain, start, period, count)
        members = [
            copy[0] if period == 1 else Unit(Kind.CHAIN, merge_serial_copies(copy))
            for copy in copies
        ]
        result += [*chain[done:start], Unit(Kind.REPEAT, members)]
        done = start + period * count
    return result + chain[done:]


def find_unrolled_copies(
    level: Level, order: list[Unit], make: Callable[[list[Unit]], Unit]
) -> Iterator[tuple[Unit, list[Unit]]]:
    """Finds copies joined by several edges or with inputs in common, as in an unrolled RNN."""
    place = {unit: index for index, unit in enumerate(order)}

    def wiring(start: int, period: int) -> list[list[int]]:
        """Returns, for each unit of a copy, the units of the same copy that it reads."""
        return [
            [at for other in level.inner_predecessors(unit) if (at := place[other] - start) >= 0]
            for unit in order[start : start + period]
        ]

    def follows(start: int, period: int) -> bool:
        """Returns whether the copy at `start` reads the one before it, and is wired like it."""
        sources = (
            o for unit in order[start : start + period] for o in level.inner_predecessors(unit)
        )
        reads = any(start - period <= place[other] < start for other in sources)
        return reads and wiring(start, period) == wiring(start - period, period)

    patterns = [unit.pattern if is_groupable(unit) else id(unit) for unit in order]
    for start, period, count in _runs(patterns, follows):
        copies = _without_heads(level, _slices(order, start, period, count))
        members = [member for copy in copies for member in copy]
        if len(copies) > 2 or (len(members) > count and any(member.main for member in members)):
            yield Unit(Kind.REPEAT, [make(copy) for copy in copies]), members


def _without_heads(level: Level, copies: list[list[Unit]]) -> list[list[Unit]]:
    """Returns copies without the layers that branch off them, such as a detector's heads.

    The steps of an unrolled loop keep such layers, whose weights they share. There are no copies
    to return if a layer that branches off rejoins them.
    """
    first, second = copies[:2]
    near = {*first, *second}
    trunk = walk.reachable(second, lambda unit: near.intersection(level.predecessors[unit]))
    branches = [at for at, unit in enumerate(first) if unit not in trunk]
    if not any(first[at].main and not _share_weights(first[at], second[at]) for at in branches):
        return copies
    heads = {copy[at] for copy in copies for at in branches}
    kept = [[unit for unit in copy if unit not in heads] for copy in copies]
    rejoins = any(heads.intersection(level.predecessors[unit]) for copy in kept for unit in copy)
    return [] if rejoins else kept


def _share_weights(one: Unit, other: Unit) -> bool:
    """Returns whether two units have weights, and the same ones."""
    mine, theirs = ({name for x in unit.leaves() for name in x.weights} for unit in (one, other))
    return bool(mine) and mine == theirs


def _slices(units: list[Unit], start: int, period: int, count: int) -> list[list[Unit]]:
    return [units[at : at + period] for at in range(start, start + period * count, period)]


def _runs(
    patterns: Sequence[int],
    follows: Callable[[int, int], bool],
    is_boundary: Callable[[int, int], bool] = lambda *_: True,
    can_shift: Callable[[int, int, int], bool] = lambda *_: False,
) -> Iterator[tuple[int, int, int]]:
    """Yields the start, period and count of runs, taking the longest at each position.

    `is_boundary` says where a copy may begin or end, and `can_shift` whether a run starts later.
    """
    start = 0
    while start < len(patterns):
        period, count = 1, 1
        for length in range(1, min(_LONGEST_PERIOD, (len(patterns) - start) // 2) + 1):
            if patterns[start + length] != patterns[start]:
                continue
            first, end = patterns[start : start + length], start + length
            while (
                patterns[end : end + length] == first
                and follows(end, length)
                and all(is_boundary(at, length) for at in (end - length, end, end + length))
            ):
                end += length
            if end - start > max(period * count, length):
                period, count = length, (end - start) // length
        if count > 1:
            while can_shift(start, period, count):
                start += 1
            yield start, period, count
        start += period * count
