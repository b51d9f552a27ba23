"""Looks for mends that pass the proof, by trying other readings of the nodes before an obstacle."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tfnb.core import edits
from tfnb.rewrite.batch.mends import Obstacle, Site
from tfnb.rewrite.batch.probe import Trail

# Bounds on the tries in a row that get no further than the one before.
_MAX_WALKS = 12
_MAX_PROOFS = 3


class Attempt(NamedTuple):
    """A walk, and what stopped it or its proof, if anything did."""

    trail: Trail
    obstacle: Obstacle | None
    is_walked: bool

    @property
    def progress(self) -> tuple[bool, int]:
        """A key that is larger for an attempt that got further."""
        visited, site = list(self.trail.readings), self.obstacle and self.obstacle.site
        return self.is_walked, visited.index(site) if site in visited else len(visited)


def search(start: Trail, prove: Callable[[Trail], None]) -> Attempt:
    """Returns the first attempt that nothing stops, or else the one that got furthest.

    `start` is a walk that has not been made. `prove` raises an `Obstacle` for one that is wrong.
    """

    def attempt(choices: Mapping[Site, int]) -> Attempt:
        trail = replace(start, choices=choices, demands={}, steps={}, zeros=set())
        is_walked = False
        try:
            trail.walk()
            is_walked = True
            prove(trail)
        except Obstacle as obstacle:
            return Attempt(trail, obstacle, is_walked)
        return Attempt(trail, None, True)

    best = attempt({})
    while best.obstacle and not best.obstacle.is_final:
        proofs = 0
        for walks, choices in enumerate(_alternatives(best), 1):
            other = attempt(choices)
            proofs += other.is_walked
            if not other.obstacle or other.progress > best.progress:
                best = other
                break
            if walks == _MAX_WALKS or proofs == _MAX_PROOFS:
                return best
        else:
            break
    return best


def _alternatives(failed: Attempt) -> Iterator[dict[Site, int]]:
    """Yields the choices that differ in one node before the obstacle, the nearest first."""
    trail, site = failed.trail, failed.obstacle and failed.obstacle.site
    before = None
    # A constant is in the way because of the nodes that it meets, which are not before it.
    if site and not site[0] and trail.graph[site[1]].op != "Const":
        before = edits.ancestors(trail.graph, [site[1]])
    for (scope, name), count in reversed(trail.readings.items()):
        if scope or before is None or name in before:
            others = (at for at in range(count) if at != trail.choices.get((scope, name), 0))
            yield from ({**trail.choices, (scope, name): at} for at in others)
