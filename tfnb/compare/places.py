"""Tells nodes apart by their place in a graph, so that they can be paired without their names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from tfnb.core import bodies, names
from tfnb.core.node import Node


def places(nodes: Sequence[Node], weights: Collection[str]) -> dict[str, int]:
    """Returns a number for each node that depends only on the ops around it and on their wiring.

    Weights get none, and neither do Identity nodes, which exporters add and drop freely.

    Args:
        nodes: The nodes, each after its inputs. A tensor from any other is an input.
        weights: The tensors that are weights, which all count as alike.
    """
    origin: dict[str, tuple[str, int]] = {}
    upstream: dict[str, int] = {}
    readers = defaultdict[str, list[tuple[str, int]]](list)
    arguments = Counter[str]()
    for node in nodes:
        if node.name in weights:
            continue
        sources = [origin.get(names.plain(t)) or names.split(t) for t in node.inputs]
        if node.op == "Identity" and sources:
            origin[node.name] = sources[0]
            continue
        arguments[node.op] += node.op in (bodies.ARGUMENT, bodies.RESULT)
        known = [(upstream[name], port) if name in upstream else None for name, port in sources]
        upstream[node.name] = hash((node.op, arguments[node.op], *known))
        for at, (name, _) in enumerate(sources):
            readers[name].append((node.name, at))
    found: dict[str, int] = {}
    for name in reversed(upstream):
        downstream = sorted((found.get(reader, 0), at) for reader, at in readers[name])
        found[name] = hash((upstream[name], *downstream))
    return found
