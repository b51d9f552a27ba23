"""Checks an edited model against the one before, so that only the edit's own faults are raised."""

from collections.abc import Callable, Iterator
from functools import partial

from tfnb.analysis import check_calls, check_loops, check_ops
from tfnb.analysis.check import wiring_faults
from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted
from tfnb.model import boundary
from tfnb.model.resolver import ResolvedShapes
from tfnb.rewrite.editing import ends
from tfnb.rewrite.editing.references import with_fresh_shapes, without_noted_shapes

TOGETHER = "Edits that fit only with one another go in a block, `with edit.together():`"
_REBATCHING = "The pass set_batch_size also mends the nodes that are tied to the old batch size"
_SOME_BATCH = 3


def settled(before: Graph, after: Graph, is_alone: bool = False) -> Graph:
    """Returns an edited model with true recorded shapes, or raises for a fault that it has gained.

    `is_alone` says that there was one edit, so that a further one might have mended it.
    """
    if after is before:
        return after
    functions = [f for f in after.library if before.functions.get(f.name) is not f]
    for name in (None, *(function.name for function in functions)):
        old, new = _part(before, name), _part(after, name)
        _raise_new(
            list(wiring_faults(new)) or list(check_loops.faults(new)), check_loops.faults(old)
        )
        near = _near_changes(old, new)
        misfits = [*check_ops.faults(new, near), *check_calls.faults(new)]
        _raise_new(misfits, _misfits(old), partial(_advice, old, new, is_alone))
    if stale := _reshaped(before, after, [function.name for function in functions]):
        after = with_fresh_shapes(after, stale)
    advice = partial(_advice, before, after, is_alone)
    _raise_new(list(_clashes(after)), _clashes(before), advice)
    # An open batch hides a Reshape of the wrong size, so shapes are also tried with one filled in.
    found = list(_clashes(after, _with_batch(after))) if stale else []
    if found and not any(_clashes(before, _with_batch(before))):
        _raise_new(found, iter(()), advice)
    return after


def _advice(old: Graph, new: Graph, is_alone: bool, name: str) -> str:
    """Returns the advice for a fault at a node, which is none if the edit made that node."""

    def described(graph: Graph) -> object:
        return graph[name].op, dict(without_noted_shapes(graph[name]).attrs)

    was, now = ({s.name: (s.shape.dims or ())[:1] for s in boundary.inputs(g)} for g in (old, new))
    if any(was.get(tensor, first) != first for tensor, first in now.items()):
        return _REBATCHING
    is_bystander = name in old and name in new and described(old) == described(new)
    return TOGETHER if is_alone and is_bystander else ""


def _with_batch(graph: Graph) -> ResolvedShapes:
    """Returns a shape with some first dimension for each input in which only that is open."""
    stated = ((names.split(spec.name), spec.shape.dims) for spec in boundary.inputs(graph))
    return {
        tensor: Shape((_SOME_BATCH, *dims[1:]))
        for tensor, dims in stated
        if dims and len(dims) > 1 and dims[0] is None and None not in dims[1:]
    }


def _part(graph: Graph, function: str | None) -> Graph:
    """Returns a model's top level, or a function's body, which is empty if it has no such one."""
    if function is None:
        return graph
    return bodies.body(graph, graph.functions[function]) if function in graph.functions else Graph()


def _near_changes(old: Graph, new: Graph) -> list[Node]:
    """Returns the nodes that are new or changed, and those that read them."""
    changed = {node.name for node in new if old.by_name.get(node.name) is not node}
    return [node for node in new if node.name in changed or not changed.isdisjoint(node.sources)]


def _misfits(graph: Graph) -> Iterator[tuple[str, str, str]]:
    yield from check_ops.faults(graph)
    yield from check_calls.faults(graph)


def _clashes(graph: Graph, shapes: ResolvedShapes | None = None) -> Iterator[tuple[str, str, str]]:
    when = f", for a batch of {_SOME_BATCH}" if shapes else ""
    for name, reason in infer(graph, shapes).top.clashes.items():
        yield "shape clash", name, reason + when


def _raise_new(
    found: list[tuple[str, str, str]],
    earlier: Iterator[tuple[str, str, str]],
    advice: Callable[[str], str] = lambda name: "",
) -> None:
    """Raises for the first of some faults that the model did not have before."""
    known = {(kind, name) for kind, name, _ in earlier} if found else set()
    if new := [(name, said) for kind, name, said in found if (kind, name) not in known]:
        name, said = new[0]
        more = f" (and {counted(len(new) - 1, 'more fault')})" if len(new) > 1 else ""
        raise TfnbError(f"then {name!r} {said}{more}\n{advice(name)}".rstrip())


def _reshaped(before: Graph, after: Graph, functions: list[str]) -> set[str]:
    """Returns the top-level nodes that take or give other shapes or dtypes than they did."""
    old, new = infer(before), infer(after)
    stale = set(_differing(old.top, new.top))
    moved = ends.served(after) - ends.served(before)
    stale.update(name for name in map(names.node_of, moved) if name in after.by_name)
    inner = {
        f for f in functions if f in before.functions and any(_differing(old.of(f), new.of(f)))
    }
    for node in after if inner else ():
        if any(f.name in inner for f in bodies.functions_reached(after, [node])):
            stale.add(node.name)
    return stale


def _differing(old: InferredGraph, new: InferredGraph) -> Iterator[str]:
    """Yields the nodes of both graphs whose inputs or outputs differ in shape or dtype."""

    def described(inferred: InferredGraph, node: Node) -> list[object]:
        return [(info.dtype, info.dims) for info in inferred.outputs[node.name]]

    for node in new.graph:
        if earlier := old.graph.by_name.get(node.name):
            pairs = zip(earlier.inputs, node.inputs, strict=False) if node.op == earlier.op else ()
            is_fed_alike = all(a == b or old[a].dims == new[b].dims for a, b in pairs)
            if not is_fed_alike or described(old, earlier) != described(new, node):
                yield node.name
