"""TF1 loops, which are cycles of nodes between Enter and Exit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError, listing

# The names of the loops around something, outermost first.
Path = tuple[str, ...]
# Predicates, each with the port of a Switch.
Taken = frozenset[tuple[str, int]]
# In place of a port, with a loop's name: only the first iteration has the value.
_FIRST_ONLY = -1


@dataclass(eq=False)
class Frame:
    """One TF1 loop.

    `body` is in execution order, and holds the Exit nodes but not the `enters`.
    """

    name: str
    enters: list[Node] = field(default_factory=list)
    body: list["Node | Frame"] = field(default_factory=list)


def paths(before: dict[Node, list[Node]]) -> tuple[dict[Node, Path], dict[Node, Path]]:
    """Returns the loops that each node runs in, and the loops that its outputs are in."""
    runs: dict[Node, Path] = {}
    gives: dict[Node, Path] = {}
    for node in walk.execution_order(before):
        path = runs[node] = max((gives.get(n, ()) for n in before[node]), key=len, default=())
        if node.op in traits.ENTER_OPS:
            path = (*path, str(node.attrs.get("frame_name")))
        gives[node] = path[:-1] if node.op in traits.EXIT_OPS else path
    return runs, gives


def loop_of(graph: Graph) -> dict[Node, Path]:
    """Returns the loops that each node's outputs are in."""
    return paths(walk.producers(graph))[1]


def nodes_in_loops(graph: Graph) -> set[str]:
    """Returns the nodes whose outputs are in a loop."""
    if not walk.with_op(graph, traits.ENTER_OPS):
        return set()
    return {node.name for node, path in loop_of(graph).items() if path}


class Conditions:
    """The ways that a graph's Switch nodes must go for each tensor to have a value."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._of_node: dict[str, Taken] = {}
        if walk.with_op(graph, traits.SWITCH_OPS):
            for node in walk.in_order(graph):
                self._of_node[node.name] = self._required_branches(node)

    def add(self, node: Node) -> None:
        """Takes in a new node, whose inputs are known."""
        if self._of_node:
            self._of_node[node.name] = self._required_branches(node)

    def of_node(self, name: str) -> Taken:
        """Returns the branches that must be taken for a node to run."""
        return self._of_node.get(name, frozenset())

    def of_tensor(self, tensor: str) -> Taken:
        """Returns the branches that must be taken for a tensor to have a value."""
        name, port = names.split(tensor)
        node = self._graph.by_name.get(name)
        if node and node.op in traits.SWITCH_OPS and len(node.inputs) == 2:
            return self.of_node(name) | {(self._predicate(node.inputs[1]), port)}
        return self.of_node(name)

    def _required_branches(self, node: Node) -> Taken:
        """Computes the branches that a node needs from those that its inputs need."""
        reached = [t for t in node.inputs if names.node_of(t) in self._of_node]
        if node.op in traits.MERGE_OPS and reached:
            if reached != list(node.inputs):  # A loop's, which has a value at every iteration.
                return frozenset(t for t in self.of_tensor(reached[0]) if t[1] != _FIRST_ONLY)
            return frozenset.intersection(*map(self.of_tensor, reached))
        if node.op in traits.EXIT_OPS and reached:
            return self.of_node(names.node_of(reached[0]))
        waits = map(self.of_node, node.control_inputs)
        is_first = node.op in traits.ENTER_OPS and not node.attrs.get("is_constant")
        own = frozenset([(str(node.attrs.get("frame_name")), _FIRST_ONLY)] if is_first else [])
        return own.union(*map(self.of_tensor, reached), *waits)

    def _predicate(self, tensor: str) -> str:
        """Returns the tensor that a Switch's predicate comes from, looking through one Identity.

        Each `tf.cond` passes its predicate through an Identity of its own.
        """
        node = self._graph.by_name.get(names.node_of(tensor))
        is_copy = node and node.op == "Identity" and node.inputs
        return names.plain(node.inputs[0] if node and is_copy else tensor)


def schedule(before: dict[Node, list[Node]], late: Collection[Node] = ()) -> list[Node | Frame]:
    """Orders nodes so that each loop is one item. `before` is as `walk.producers` gives it.

    The `late` nodes, and the loops around them, come after everything that waits for none of them.
    """
    runs, gives = paths(before) if any(n.op in traits.ENTER_OPS for n in before) else ({}, {})
    frames: dict[Path, Frame] = {(): Frame("")}
    waits: dict[Node | Frame, list[Node | Frame]] = {}
    for node in before:
        if node.op in traits.ENTER_OPS:
            if gives[node] not in frames:
                frames[gives[node]] = Frame(gives[node][-1])
            frames[gives[node]].enters.append(node)
    for path, frame in frames.items():
        if path:
            frames[path[:-1]].body.append(frame)
            waits[frame] = list(frame.enters)
    for node, sources in before.items():
        path = runs.get(node, ())
        frames[path].body.append(node)
        waits.setdefault(node, [])
        for source in sources:
            if gives.get(source, ()) != path:
                raise TfnbError(f"{node.name!r} reads {source.name!r} across the edge of a loop")
            if source.op in traits.EXIT_OPS and runs.get(source):
                waits[node].append(frames[runs[source]])
            elif source.op in traits.BACK_EDGE_OPS and node.op in traits.MERGE_OPS and path:
                # The Merge has to take the last iteration's value before this one's replaces it.
                waits.setdefault(source, []).append(node)
            elif source.op not in traits.ENTER_OPS:
                waits[node].append(source)
    loops = {runs[n][: at + 1] for n in late if n in runs for at in range(len(runs[n]))}
    postponed: set[Node | Frame] = {*late, *(frames[path] for path in loops)}
    for frame in frames.values():
        starts = sorted(frame.body, key=lambda item: isinstance(item, Frame))
        frame.body = walk.postorder(starts, waits.__getitem__)
        place = {item: at for at, item in enumerate(frame.body)}
        if any(place[other] >= place[item] for item in frame.body for other in waits[item]):
            members = [item.name for item in walk.cycles(frame.body, waits.__getitem__)[0]]
            raise TfnbError(f"the graph has a cycle through {listing(members)}")
        if postponed:
            frame.body = _postpone(frame.body, waits, postponed)
    return frames[()].body


def _postpone(
    order: list[Node | Frame],
    waits: Mapping[Node | Frame, list[Node | Frame]],
    late: Collection[Node | Frame],
) -> list[Node | Frame]:
    """Sorts items by the most `late` ones on a path to them, with those last among equals."""
    rounds: dict[Node | Frame, int] = {}
    for item in order:
        rounds[item] = max((rounds[other] + (other in late) for other in waits[item]), default=0)
    return sorted(order, key=lambda item: (rounds[item], item in late))
