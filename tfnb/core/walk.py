"""Walks over anything shaped like a graph. None recurses: real graphs are deep and have cycles.

A graph's `producers`, `consumers`, `in_order` and `op_counts` are worked out once and then shared
by every caller, so a caller that needs to change one takes a copy.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import TypeVar

from tfnb.core import garbage_collection, names, traits
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    """Returns the starts and everything that follows from them."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for other in following(pending.pop()):
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen


def postorder(starts: Iterable[T], before: Callable[[T], Iterable[T]]) -> list[T]:
    """Orders items so that each comes after those `before` it, as far as cycles allow.

    >>> postorder("c", {"c": "ab", "b": "a", "a": ""}.get)
    ['a', 'b', 'c']
    """
    order: list[T] = []
    seen: set[T] = set()
    for start in starts:
        if start in seen:
            continue
        seen.add(start)
        stack: list[tuple[T, Iterator[T]]] = [(start, iter(before(start)))]
        while stack:
            for other in stack[-1][1]:
                if other not in seen:
                    seen.add(other)
                    stack.append((other, iter(before(other))))
                    break
            else:
                order.append(stack.pop()[0])
    return order


def cycles(items: Iterable[T], before: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """Returns each largest set of items that all reach one another through a cycle."""
    order = postorder(items, before)
    after: dict[T, list[T]] = {item: [] for item in order}
    for item in order:
        for other in before(item):
            after[other].append(item)
    found = []
    placed: set[T] = set()
    for item in reversed(order):
        if item in placed:
            continue
        placed.add(item)
        members = [item]
        for member in members:
            for other in after[member]:
                if other not in placed:
                    placed.add(other)
                    members.append(other)
        if len(members) > 1 or item in after[item]:
            found.append(members)
    return found


@derived
def op_counts(graph: Graph) -> Counter[str]:
    """Counts the nodes of each op."""
    return Counter([node.op for node in graph.nodes])


def with_op(graph: Graph, ops: Collection[str]) -> list[Node]:
    """Returns the nodes that have one of some ops, in file order. It is quick if none has."""
    if op_counts(graph).keys().isdisjoint(ops):
        return []
    return [node for node in graph.nodes if node.op in ops]


@derived
@garbage_collection.paused()
def producers(graph: Graph) -> dict[Node, list[Node]]:
    """Maps each node to the nodes it waits for. Missing ones are left out."""
    named = graph.by_name.get
    result: dict[Node, list[Node]] = {}
    for node in graph.nodes:
        found = result[node] = []
        for tensor in node.inputs:
            if other := named(names.node_of(tensor)):
                found.append(other)
        if node.control_inputs:
            found += filter(None, map(named, node.control_inputs))
    return result


@derived
@garbage_collection.paused()
def consumers(graph: Graph) -> dict[Node, list[Node]]:
    """Maps each node to the nodes that wait for it, once for each edge."""
    return invert_edges(producers(graph))


@derived
def in_order(graph: Graph) -> list[Node]:
    """Returns a graph's nodes with each after its inputs, loops' back edges aside."""
    return execution_order(producers(graph))


def source(graph: Graph, tensor: str) -> tuple[Node | None, int]:
    """Returns the node and port that a tensor comes from, looking through Identity nodes."""
    seen = set()
    while True:
        name, port = names.split(tensor)
        node = graph.by_name.get(name)
        if not node or node.op != "Identity" or not node.inputs or name in seen:
            return node, port
        seen.add(name)
        tensor = node.inputs[0]


def invert_edges(edges: dict[T, list[T]]) -> dict[T, list[T]]:
    """Turns a map of producers into a map of consumers."""
    result: dict[T, list[T]] = {item: [] for item in edges}
    for item, others in edges.items():
        for other in others:
            result[other].append(item)
    return result


def execution_order(before: dict[Node, list[Node]]) -> list[Node]:
    """Orders the keys of `producers` with each node after its inputs, loops' back edges aside."""
    if is_ordered(before):
        return list(before)
    return postorder(
        before, lambda node: [n for n in before[node] if n.op not in traits.BACK_EDGE_OPS]
    )


def is_ordered(before: dict[T, list[T]]) -> bool:
    """Returns whether each key comes after the items that it maps to, as in most files.

    There is then no cycle.
    """
    seen: set[T] = set()
    for item, others in before.items():
        if not seen.issuperset(others):
            return False
        seen.add(item)
    return True
