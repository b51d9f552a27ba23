"""Compares two graphs node by node. Nodes correspond by name."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tfnb.compare.deviation import Deviation, deviation
from tfnb.core import bodies, limits, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.lite import ops as lite_ops
from tfnb.core.node import Node
from tfnb.core.tensor import PIECE_ELEMENTS, Tensor
from tfnb.model.variables import variables

ADDED, REMOVED, REWIRED, CHANGED = KINDS = ("added", "removed", "rewired", "changed")


@dataclass(frozen=True)
class Change:
    """One difference between two graphs.

    Attributes:
        kind: `added`, `removed`, `rewired` or `changed`.
        node: The name of the node, or a signature's key.
        op: Its op, or for a key `input` or `output`.
        what: `op`, `inputs`, `control_inputs`, `device`, `saved value`, an attribute's name, or ""
            for a whole node.
        before: The value of `what` in the first graph, or None.
        after: Its value in the second graph, or None.
        deviation: The size of the change, for weights that kept their dtype and shape.
        function: The library function or the signature that it is in, or None at the top level.
    """

    kind: str
    node: str
    op: str
    what: str = ""
    before: Any = None
    after: Any = None
    deviation: Deviation | None = None
    function: str | None = None


def changes(before: Graph, after: Graph) -> Iterator[Change]:
    """Yields the differences in two graphs' nodes, saved values and functions."""
    old_names, new_names = _function_names(before, after)
    after_as_before = {new_names[key]: old_names[key] for key in new_names.keys() & old_names}
    yield from _graph_changes(before, _with_parts_renamed(after, after_as_before), None)
    yield from _signature_changes(before, after)
    old, new = variables(before).values, variables(after).values
    for name in (name for name in new if name in old):
        yield from _value_changes(after[name], "saved value", old[name], new[name], None)
    for key, name in {**new_names, **old_names}.items():
        was, now = old_names.get(key, ""), new_names.get(key, "")
        if before.functions.get(was) is not after.functions.get(now):
            renamed = _with_parts_renamed(_body(after, now), after_as_before)
            yield from _graph_changes(_body(before, was), renamed, name)


def _signature_changes(before: Graph, after: Graph) -> Iterator[Change]:
    """Yields the keys that were added, removed or moved in the signatures that both graphs have."""
    for name in (name for name in after.signatures if name in before.signatures):
        where = f"signature {name}"
        for side in ("input", "output"):
            old, new = (
                {key: names.plain(spec.name) for key, spec in getattr(found, f"{side}s").items()}
                for found in (before.signatures[name], after.signatures[name])
            )
            for key in {**old, **new}:
                if key not in old or key not in new:
                    yield Change(ADDED if key in new else REMOVED, key, side, function=where)
                elif old[key] != new[key]:
                    yield Change(
                        REWIRED, key, side, "inputs", (old[key],), (new[key],), None, where
                    )


def _body(graph: Graph, name: str) -> Graph:
    """Returns a function's body, or an empty graph if there is no such function."""
    return bodies.body(graph, graph.functions[name]) if name in graph.functions else Graph()


def _function_names(before: Graph, after: Graph) -> list[dict[object, str]]:
    """Returns each graph's functions by what makes two of them correspond.

    In flat models, that is the loop or branch that they are a part of, if both graphs have it.
    Otherwise it is their name.
    """
    found: list[dict[object, str]] = []
    for graph in (before, after):
        keys: dict[str, object] = {name: name for name in graph.functions}
        if before.origin.flattening and after.origin.flattening:
            for node in (*graph, *graph.library.nodes_by_name.values()):
                keys |= {f.name: (node.name, label) for label, f in bodies.parts(node).items()}
        found.append({key: name for name, key in keys.items()})
    shared = found[0].keys() & found[1].keys()
    return [{key if key in shared else name: name for key, name in one.items()} for one in found]


def _with_parts_renamed(graph: Graph, new_names: Mapping[str, str]) -> Graph:
    """Returns a graph whose loops and branches call their functions by other names."""

    def renamed(node: Node) -> Node:
        parts = bodies.parts(node).items()
        moved = {
            k: FunctionRef(new_names[f.name])
            for k, f in parts
            if new_names.get(f.name, f.name) != f.name
        }
        return bodies.with_parts(node, moved) if moved else node

    return graph.with_nodes(map(renamed, graph)) if new_names else graph


def _graph_changes(before: Graph, after: Graph, function: str | None) -> Iterator[Change]:
    """Yields the differences between the nodes of two graphs or function bodies."""
    for node in before:
        if node.name not in after:
            yield Change(REMOVED, node.name, node.op, function=function)
    for node in after:
        old = before.by_name.get(node.name)
        if old is None:
            yield Change(ADDED, node.name, node.op, function=function)
        elif old is not node:
            yield from _node_changes(old, node, function)


def _node_changes(old: Node, new: Node, function: str | None) -> Iterator[Change]:
    """Yields the differences between two nodes of the same name."""

    def change(kind: str, what: str) -> Change:
        return Change(
            kind, new.name, new.op, what, getattr(old, what), getattr(new, what), None, function
        )

    yield from (change(CHANGED, w) for w in ("op", "device") if getattr(old, w) != getattr(new, w))
    if list(map(names.plain, old.inputs)) != list(map(names.plain, new.inputs)):
        yield change(REWIRED, "inputs")
    if set(old.control_inputs) != set(new.control_inputs):
        yield change(REWIRED, "control_inputs")
    # Another op has other attributes, which is no news.
    stated = {*old.attrs, *new.attrs}
    if lite_ops.TENSOR_NAMES in stated:  # Nor is where a .tflite file keeps a tensor.
        stated -= (
            lite_ops.BOOKKEEPING if new.op in lite_ops.STAND_IN_OPS else {lite_ops.TENSOR_NAMES}
        )
    for name in sorted(stated) if old.op == new.op else ():
        yield from _value_changes(new, name, old.attrs.get(name), new.attrs.get(name), function)


def _value_changes(
    node: Node, what: str, old: Any, new: Any, function: str | None
) -> Iterator[Change]:
    """Yields a change if two values differ, with its size where they are comparable tensors."""
    if not is_equal(old, new):
        # A few stored bytes can stand for more repeats than there is time to go through.
        is_measured = _are_alike(old, new) and old.nbytes <= limits.TENSOR_BYTES.default
        measured = deviation(node.name, _pieces(old, new, old.size)) if is_measured else None
        yield Change(CHANGED, node.name, node.op, what, old, new, measured, function)


def _pieces(a: Tensor, b: Tensor, count: int) -> Iterator[tuple[Array, Array]]:
    """Yields at least the first `count` elements of two alike tensors, a few at a time."""
    return itertools.islice(zip(a.pieces(), b.pieces(), strict=True), -(-count // PIECE_ELEMENTS))


def _are_alike(a: Any, b: Any) -> bool:
    """Returns whether two values are readable tensors of the same dtype and shape."""
    return (
        isinstance(a, Tensor)
        and isinstance(b, Tensor)
        and (a.dtype, a.shape) == (b.dtype, b.shape)
        and not (a.defect() or b.defect())
    )


def is_equal(a: Any, b: Any) -> bool:
    """Returns whether two attribute values are equal. Tensors go by elements, however stored."""
    if a is b:
        return True
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(is_equal, a, b))
    if _are_alike(a, b):
        return all(
            x.tolist() == y.tolist() if x.dtype.hasobject else x.tobytes() == y.tobytes()
            for x, y in _pieces(a, b, max(a.stored_count, b.stored_count))
        )
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return (a.dtype, a.shape) == (b.dtype, b.shape) and bool(a.to_proto() == b.to_proto())
    return type(a) is type(b) and bool(a == b or (a != a and b != b))
