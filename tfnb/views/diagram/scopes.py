"""Builds the tree of units from name scopes."""

import re
from collections import defaultdict
from itertools import count, starmap
from typing import Any, NamedTuple

from tfnb.core import walk
from tfnb.views.diagram import structure
from tfnb.views.diagram.level import Level, group
from tfnb.views.diagram.units import Kind, Leaf, Unit, by_order

_DEEPEST = 24
# The quantizer puts the whole name of an op's input into the names of the helpers it adds.
_EIGHT_BIT_SUFFIX = re.compile(r"[_/]eightbit.*")
# Lowering a While or If op spells its scope twice: `rnn/while/body/_1/rnn/while/add`.
_LOWERED = re.compile(r"^(.+)/(?:body|cond|(then|else))/_\d+/\1/")

Path = tuple[str, ...]


def tidy_name(name: str) -> str:
    """Returns a name without what TensorFlow's rewriting has added to it."""
    if "/_" in name:
        name = _LOWERED.sub(lambda found: "/".join([*filter(None, found.groups()), ""]), name)
    return _EIGHT_BIT_SUFFIX.sub("", name) if "eightbit" in name else name


def by_name(leaves: list[Leaf], depth: int) -> list[Unit]:
    """Returns scopes exactly as the names give them, down to a depth."""
    members: dict[Path, list[Unit]] = {(): []}
    for leaf, full_path in _paths(leaves, tidy=False).items():
        if (path := full_path[:depth]) not in members:
            for end in range(1, len(path) + 1):
                members.setdefault(path[:end], [])
        members[path].append(leaf)
    for path in sorted(filter(None, members), key=len, reverse=True):
        children = sorted(members[path], key=by_order)
        is_thin = len(children) == 1 and (children[0].size == 1 or len(path) < depth)
        unit = children[0] if is_thin else Unit(Kind.SCOPE, children, "/".join(path))
        members[path[:-1]].append(unit)
    return sorted(members[()], key=by_order)


def by_structure(leaves: list[Leaf]) -> list[Unit]:
    """Returns the scopes that data flows through once, with the structure found inside each."""
    return _Organiser(_paths(leaves, tidy=True)).nest(leaves, 0)


class _Organised(NamedTuple):
    """A scope whose structure has been found. Each of its `groups` comes after those inside it."""

    name: str
    leaves: list[Leaf]
    groups: list[Unit]


class _Organiser:
    """Finds the structure inside scopes, once for all the scopes that are alike.

    A large graph is mostly copies of a few scopes, such as its layers, blocks and towers.
    """

    def __init__(self, paths: dict[Leaf, Path]) -> None:
        self._paths = paths
        self._organised: dict[tuple[object, ...], _Organised] = {}
        self._alone: set[Leaf] = set()

    def nest(self, members: list[Leaf], at: int) -> list[Unit]:
        """Returns the units of a scope that is at depth `at`."""
        loose, scopes = _split(members, self._paths, at)
        _dissolve_cyclic_scopes(loose, scopes, self._paths)
        return structure.organise([*loose, *starmap(self._scope, scopes.items())])

    def _scope(self, path: Path, inside: list[Leaf]) -> Unit:
        """Returns the one unit that stands for a scope."""
        if len(inside) == 1:
            self._name_after_scope(inside[0])
            return inside[0]
        name, key = "/".join(path), self._key(inside, len(path))
        if like := self._organised.get(key):
            return self._copy(like, name, inside)
        children = self.nest(inside, len(path))
        unit = children[0]
        if len(children) > 1:
            unit = group(Kind.SCOPE, children)
        elif unit.kind is Kind.BLOCK:
            unit = group(Kind.SCOPE, unit.children)
        unit.name = unit.name or name
        groups = walk.postorder([unit], lambda outer: [u for u in outer.children if u.children])
        self._organised[key] = _Organised(name, inside, groups)
        return unit

    def _name_after_scope(self, leaf: Leaf) -> None:
        """Gives a leaf the name of its scope, of which it is all that is drawn."""
        leaf.layer_name = "/".join(self._paths[leaf])
        self._alone.add(leaf)

    def _key(self, inside: list[Leaf], depth: int) -> tuple[object, ...]:
        """Returns all that a scope's structure depends on.

        Whatever `structure` and `repeats` read of a leaf has to be in it.
        """
        paths, place = self._paths, dict(zip(inside, count())).get
        weights: dict[str, int] = {}
        key: list[object] = []
        for leaf in inside:
            key += leaf.pattern, leaf.family, leaf.main, leaf.notable, leaf.layers_after > 0
            key += map(place, leaf.predecessors)
            key.append(paths[leaf][depth:])
            key += map(place, leaf.successors)
            key.append("weights")
            for weight in leaf.weights:
                key.append(weights.setdefault(weight, len(weights)))
        return tuple(key)

    def _copy(self, like: _Organised, name: str, inside: list[Leaf]) -> Unit:
        """Returns a scope with the structure of an earlier one."""
        counterparts: dict[Unit, Any] = dict(zip(like.leaves, inside, strict=True))
        for leaf in self._alone.intersection(like.leaves):
            self._name_after_scope(counterparts[leaf])
        start = len(like.name)
        for unit in like.groups:
            copy = unit.copy_onto(counterparts, unit.name and name + unit.name[start:])
            counterparts[unit] = copy
        return copy


def _paths(leaves: list[Leaf], *, tidy: bool) -> dict[Leaf, Path]:
    """Returns each leaf's scope. A node that has the name of a scope goes inside it."""
    named = [tidy_name(leaf.name) if tidy else leaf.name for leaf in leaves]
    prefixes = [name[: name.rfind("/") + 1] for name in named]
    scopes: dict[str, Path] = {"": ()}  # By their names, each with a slash at its end.
    for prefix in set(prefixes):
        path = scopes[prefix] = tuple(prefix.split("/", _DEEPEST)[:-1])
        while (path := path[:-1]) and (outer := "/".join(path) + "/") not in scopes:
            scopes[outer] = path
    return {
        leaf: () if tidy and leaf.mark else scopes.get(name + "/") or scopes[prefix]
        for leaf, name, prefix in zip(leaves, named, prefixes, strict=True)
    }


def _split(
    leaves: list[Leaf], paths: dict[Leaf, Path], at: int
) -> tuple[list[Leaf], dict[Path, list[Leaf]]]:
    """Returns the leaves that are directly at depth `at`, and the others by their next scope."""
    loose: list[Leaf] = []
    scopes: dict[Path, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        if len(path := paths[leaf]) > at:
            scopes[path[: at + 1]].append(leaf)
        else:
            loose.append(leaf)
    return loose, scopes


def _dissolve_cyclic_scopes(
    loose: list[Leaf], scopes: dict[Path, list[Leaf]], paths: dict[Leaf, Path]
) -> None:
    """Breaks up scopes that data leaves and comes back to, which would draw as false loops."""
    for attempt in range(2 * _DEEPEST):
        if not scopes or len(scopes) + len(loose) < 2:
            return
        stand_ins = {Unit(Kind.SCOPE, list(inside)): path for path, inside in scopes.items()}
        level = Level([*loose, *stand_ins])
        cycles = walk.cycles(level.predecessors, level.inner_predecessors)
        if not cycles:
            return
        for cycle in cycles:
            suspects = sorted((u for u in cycle if u in stand_ins), key=lambda u: -u.size)
            # One scope at a time loses the least, but many scopes cannot wait that long.
            for unit in suspects[: 1 if attempt < 8 else None]:
                path = stand_ins[unit]
                freed, inner = _split(scopes.pop(path), paths, len(path))
                loose += freed
                scopes |= inner
