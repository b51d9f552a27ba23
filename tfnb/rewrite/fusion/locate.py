"""Turns the names that a user gives into a cut, at the top level or inside a function."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tfnb import spelling
from tfnb.core import bodies, names, traits, walk
from tfnb.errors import suggestion, type_of
from tfnb.model import nested, roles, signatures
from tfnb.model.resolver import Names
from tfnb.rewrite.fusion.between import Between
from tfnb.rewrite.fusion.cut import Cut, CutError, MissingEndError, resolve_cut
from tfnb.rewrite.fusion.levels import Level


def cut_at(
    levels: Sequence[Level], inputs: Names, outputs: Names, absorb: bool
) -> tuple[Level, Cut]:
    """Returns the level that has the outputs, and the cut in it."""
    fed, wanted = (
        names.listed(given) if isinstance(given, Iterable) else given for given in (inputs, outputs)
    )
    level = level_with(levels, wanted)
    for side, given in (("outputs", wanted), ("inputs", fed)):
        for name, other in zip(_texts(given), _levels_with([level, *levels], given), strict=True):
            if other and other is not level:
                raise CutError(
                    f"{name!r} is {_where(other)}, but the first output is {_where(level)}. Keep "
                    "all the ends inside one function, or outside at the op's inputs and outputs",
                    side,
                )
    return level, resolve_cut(level.graph, fed, wanted, absorb)


def level_with(levels: Sequence[Level], given: object) -> Level:
    """Returns the level of the first name in a list that any level has, or else the top level."""
    return next(filter(None, _levels_with(levels, given)), levels[0])


def _texts(given: object) -> list[str]:
    """Returns the names in a list. Anything else is left for the resolver to refuse."""
    return [n for n in given if isinstance(n, str)] if isinstance(given, list) else []


def _levels_with(levels: Sequence[Level], given: object) -> list[Level | None]:
    """Returns for each name the first level that has such a node or scope, if it matters."""
    found: list[Level | None] = []
    for name in map(names.node_of, map(names.unquoted, _texts(given))):
        having = (
            level
            for level in (levels if levels[1:] else ())
            if name in signatures.keys(level.graph)
            or any(names.is_within(n.name, name) for n in level.graph)
        )
        found.append(next(having, None))
    return found


def _where(level: Level) -> str:
    if not (level.holder and level.function):
        return "at the top level"
    return f"in the function {level.function.name!r} of {nested.describe(level.holder)}"


def cut_around(levels: Sequence[Level], scope: str) -> tuple[Level, Cut]:
    """Returns the outermost level with nodes in a name scope, and the cut that takes them all.

    The inputs are in the order of their use, and the outputs in the order in which they are made.
    """
    if not isinstance(scope, str):
        raise CutError(f"a scope's name is a string, not {type_of(scope)}", "scope")
    scope = names.unquoted(scope).rstrip("/")
    for level in levels:
        if inside := _operations_in(level, scope):
            break
    else:
        known = {s for level in levels for node in level.graph for s in names.scopes_of(node.name)}
        if scope in known or scope in levels[0].graph:
            computing = (s for s in known if s.endswith(f"/{scope}"))
            hint = suggestion(scope, sorted(computing))
            raise CutError(f"{scope!r} holds nothing that depends on an input{hint}", "scope")
        label = levels[0].graph.origin.label
        raise MissingEndError(f"no scope {scope!r} in {label}{suggestion(scope, known)}", "scope")
    # All that a fusion leaves in a scope is an Identity under each output's name.
    if all(level.graph[name].op in traits.IDENTITY_OPS for name in inside):
        raise CutError(
            f"{scope!r} only passes values on, as a scope does once it is fused", "scope"
        )
    outputs = []
    for name in inside:
        uses = level.uses[name]
        read = (t for t, readers in uses.items() if t and not all(r in inside for r in readers))
        outputs += sorted(read, key=names.split) if uses else [name]
    if not outputs:
        raise CutError(f"nothing reads a tensor of {scope!r}, so it has no outputs", "scope")
    used = walk.postorder(
        map(names.node_of, outputs), lambda n: (s for s in level.graph[n].sources if s in inside)
    )
    tensors = dict.fromkeys(names.plain(t) for name in used for t in level.graph[name].inputs)
    outer = [t for t in tensors if names.node_of(t) not in inside]
    inputs = [t for t in outer if names.node_of(t) not in level.stored]
    if not inputs:
        which = spelling.parameter("inputs")
        raise CutError(f"{scope!r} reads nothing from outside; give {which} instead", "scope")
    return level, Cut(tuple(inputs), tuple(outputs), absorb=True)


def _operations_in(level: Level, scope: str) -> dict[str, None]:
    """Returns the names of a scope's nodes that are computed from inputs, each after its own.

    TF1 names the nodes that pass a tensor into a loop or a branch after the layer that reads it.
    Those are left out, unless the whole loop or branch is in the scope.
    """
    nodes = [node for node in level.order if names.is_within(node.name, scope)]
    if nodes and not level.function:
        model = set(roles.model_nodes(level.graph))
        nodes = [node for node in nodes if node in model] or nodes
    ops = {node.op for node in nodes}
    around = traits.INPUT_OPS | {bodies.RESULT}
    around |= traits.ENTER_OPS if ops.isdisjoint(traits.EXIT_OPS) else set()
    around |= traits.SWITCH_OPS if ops.isdisjoint(traits.MERGE_OPS) else set()
    return {n.name: None for n in nodes if n.op not in around and n.name not in level.stored}


def with_passed_in(level: Level, ends: Cut) -> Cut:
    """Returns a cut that also takes the stored values which can only come from outside it."""
    return replace(ends, inputs=(*ends.inputs, *Between(level, ends, takes_stored=True).passed_in))
