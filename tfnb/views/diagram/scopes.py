"""Builds the tree of units from name scopes."""

import re

from tfnb.core import walk
from tfnb.views.diagram import structure
from tfnb.views.diagram.level import Level, group
from tfnb.views.diagram.units import Kind, Leaf, Unit

_DEEPEST = 24
# The quantizer puts the whole name of an op's input into the names of the helpers it adds.
_EIGHT_BIT_SUFFIX = re.compile(r"[_/]eightbit.*")
# Lowering a While or If op spells its scope twice: `rnn/while/body/_1/rnn/while/add`.
_LOWERED = re.compile(r"^(.+)/(?:body|cond|(then|else))/_\d+/\1/")

Path = tuple[str, ...]


def tidy_name(name: str) -> str:
    """Returns a name without what TensorFlow's rewriting has added to it."""
    name = _LOWERED.sub(lambda found: "/".join([*filter(None, found.groups()), ""]), name)
    return _EIGHT_BIT_SUFFIX.sub("", name)


def by_name(leaves: list[Leaf], depth: int) -> list[Unit]:
    """Returns scopes exactly as the names give them, down to a depth."""
    paths = _paths(leaves, tidy=False)

    def nest(members: list[Leaf], at: int) -> list[Unit]:
        loose, scopes = _split(members, paths, at) if at < min(depth, _DEEPEST) else (members, {})
        units: list[Unit] = list(loose)
        for path, inside in scopes.items():
            children = nest(inside, at + 1)
            is_thin = len(children) == 1 and (len(inside) == 1 or at + 1 < depth)
            units.append(children[0] if is_thin else Unit(Kind.SCOPE, children, "/".join(path)))
        return sorted(units, key=lambda unit: unit.order)

    return nest(leaves, 0)


def by_structure(leaves: list[Leaf]) -> list[Unit]:
    """Returns the scopes that data flows through once, with the structure found inside each."""
    paths = _paths(leaves, tidy=True)

    def nest(members: list[Leaf], at: int) -> list[Unit]:
        loose, scopes = _split(members, paths, at)
        _dissolve_cyclic_scopes(loose, scopes, paths)
        units: list[Unit] = list(loose)
        for path, inside in scopes.items():
            if len(inside) == 1:
                inside[0].layer_name = "/".join(paths[inside[0]])
                units.append(inside[0])
                continue
            children = nest(inside, len(path))
            if len(children) > 1:
                units.append(group(Kind.SCOPE, children, "/".join(path)))
                continue
            (only,) = children
            if only.kind is Kind.BLOCK:
                only = group(Kind.SCOPE, only.children)
            only.name = only.name or "/".join(path)
            units.append(only)
        return structure.organise(units)

    return nest(leaves, 0)


def _paths(leaves: list[Leaf], *, tidy: bool) -> dict[Leaf, Path]:
    """Returns each leaf's scope. A node that has the name of a scope goes inside it."""
    parts = {}
    for leaf in leaves:
        name = tidy_name(leaf.name) if tidy else leaf.name
        parts[leaf] = tuple(name.split("/")[: _DEEPEST + 1])
    scopes = {
        path[:end] for path in {p[:-1] for p in parts.values()} for end in range(1, len(path) + 1)
    }
    return {
        leaf: () if tidy and leaf.mark else path if path in scopes else path[:-1]
        for leaf, path in parts.items()
    }


def _split(
    leaves: list[Leaf], paths: dict[Leaf, Path], at: int
) -> tuple[list[Leaf], dict[Path, list[Leaf]]]:
    """Returns the leaves that are directly at depth `at`, and the others by their next scope."""
    loose: list[Leaf] = []
    scopes: dict[Path, list[Leaf]] = {}
    for leaf in leaves:
        path = paths[leaf]
        (scopes.setdefault(path[: at + 1], []) if len(path) > at else loose).append(leaf)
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
