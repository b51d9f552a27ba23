"""Checks the structure of TF1 loops."""

from collections.abc import Iterator

from tfnb.core import frames, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node

_INNER_OPS = traits.EXIT_OPS | traits.BACK_EDGE_OPS
_LOOP_OPS = _INNER_OPS | traits.ENTER_OPS


def faults(graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Yields the kind of each fault, the node's name and a message that follows that name.

    The graph's names and edges must be sound.
    """
    if not walk.with_op(graph, _LOOP_OPS):
        return
    loops = _Loops(graph)
    # Only where no edge crosses is it certain which loop a node is in.
    found = list(loops.crossings()) or [*loops.misplaced(), *loops.wrong_enters()]
    for node, message in found:
        yield "broken loop", node.name, message


def _place(path: frames.Path) -> str:
    return f"in the loop {path[-1]!r}" if path else "outside any loop"


class _Loops:
    """Finds the faults in a graph's loops. Each is a node and a message."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._before = walk.producers(graph)
        self._after = walk.consumers(graph)
        self._runs, self._gives = frames.paths(self._before)
        self._back_edges = walk.with_op(graph, traits.BACK_EDGE_OPS)

    def crossings(self) -> Iterator[tuple[Node, str]]:
        """Yields the nodes whose inputs are in different loops.

        A missing Exit or Enter misplaces the nodes after it, and those are left out.
        """
        gives = self._gives
        mixed = {n: None for n in self._graph if len(set(map(gives.get, self._before[n]))) > 1}
        looping = walk.reachable(self._back_edges, self._before.__getitem__)
        readers = (other for node in mixed if node not in looping for other in self._after[node])
        later = walk.reachable(readers, self._after.__getitem__)
        for node in (node for node in mixed if node not in later):
            inner = max(self._before[node], key=lambda other: len(gives[other]))
            outer = next(other for other in self._before[node] if gives[other] != gives[inner])
            if outer in mixed and self._is_loop_variable(outer):
                continue
            if gives[inner][: len(gives[outer])] != gives[outer]:
                cure = "the Enter nodes of one loop need one frame_name"
            elif node in looping:
                cure = f"{outer.name!r} needs an Enter"
            else:
                cure = f"{inner.name!r} needs an Exit, or {outer.name!r} an Enter"
            places = (f"{other.name!r} {_place(gives[other])}" for other in (inner, outer))
            yield node, f"reads {' and '.join(places)}; {cure}"

    def misplaced(self) -> Iterator[tuple[Node, str]]:
        """Yields the nodes that lack a loop, or give one a second place or a second condition."""
        around: dict[str, frames.Path] = {}
        conditions: dict[frames.Path, Node] = {}
        for node in self._graph:
            path = self._runs[node]
            if node.op in _INNER_OPS and not path:
                yield node, f"({node.op}) is outside any loop, since no Enter comes before it"
            elif node.op in traits.ENTER_OPS:
                name = self._gives[node][-1]
                if around.setdefault(name, path) != path:
                    other = f"another Enter of it is {_place(around[name])}"
                    yield node, f"enters {name!r} and is {_place(path)}, but {other}"
            # TensorFlow allows the counters of its gradients, which it knows by name.
            elif node.op == "LoopCond" and path and "LoopCounter" not in node.name:
                first = conditions.setdefault(path, node)
                if first is not node:
                    yield node, f"is a second LoopCond {_place(path)}, after {first.name!r}"

    def wrong_enters(self) -> Iterator[tuple[Node, str]]:
        """Yields the Enter nodes whose attributes keep their loop from running to its end."""
        every_time = self._read_at_every_iteration()
        for node in walk.with_op(self._graph, traits.ENTER_OPS):
            signature = self._graph.op_signature(node.op)
            parallel = ports.attr_or_default(node, signature, "parallel_iterations")
            if node.attrs.get("frame_name") in ("", b""):
                yield node, "has an empty frame_name"
            if isinstance(parallel, int) and parallel < 1:
                yield node, f"has parallel_iterations={parallel}, and needs at least 1"
            if not node.attrs.get("is_constant"):
                if node in every_time:
                    yield node, "is read at every iteration, so it needs is_constant=true"
            elif any(map(self._is_loop_variable, self._after[node])):
                yield node, "starts a loop variable, so it needs is_constant=false"

    def _is_loop_variable(self, node: Node) -> bool:
        is_fed_back = any(other.op in traits.BACK_EDGE_OPS for other in self._before[node])
        return node.op in traits.MERGE_OPS and is_fed_back

    def _read_at_every_iteration(self) -> set[Node]:
        """Returns the nodes that a back edge needs, with no Merge to give it another value."""
        return walk.reachable(
            self._back_edges,
            lambda node: () if node.op in traits.MERGE_OPS else self._before[node],
        )
