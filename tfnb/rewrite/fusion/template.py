"""Makes a pattern of a region, in which its inputs and its constants are wildcards."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from tfnb.analysis.inference import infer
from tfnb.core import names, ports, traits
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, listing
from tfnb.rewrite.fusion.cut import CutError
from tfnb.rewrite.fusion.levels import Level
from tfnb.rewrite.fusion.likeness import Likeness
from tfnb.rewrite.fusion.region import Edge
from tfnb.rewrite.fusion.weights import Structure
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.patterns.scene import Scene
from tfnb.rewrite.patterns.search import Search
from tfnb.rewrite.patterns.terms import Call, Constant, Named, Pattern, Port, Term, Wildcard

# The matcher recurses into a term, and tries it in every order of its commutative inputs. So a term
# of this many ops is not nested in another, but joined to it by a name.
_MAX_OPS = 8
_ANY_VALUE = Tensor.from_array(np.zeros(()))


class Occurrence(NamedTuple):
    """A region with a template's ops and wiring.

    Attributes:
        nodes: Its node for each of the template's operations, by that one's name.
        inputs: Its tensor for each of the cut's inputs.
        slots: The tensor that it reads at each edge where the template reads a stored value.
        results: Its tensor for each of the template's results.
    """

    level: Level
    nodes: dict[str, Node]
    inputs: tuple[str, ...]
    slots: dict[Edge, str]
    results: tuple[str, ...]

    @property
    def name(self) -> str:
        """The name of the node that gives its first result."""
        return names.node_of(self.results[0])


class _Scene(Scene):
    """A level in which any stored value passes for a constant, whatever it holds."""

    def __init__(self, level: Level) -> None:
        def constant(tensor: str) -> Tensor | None:
            return _ANY_VALUE if names.node_of(tensor) in level.stored else None

        graph = level.graph
        super().__init__(graph, graph.by_name, constant, lambda: infer(graph).top)
        self.by_op: dict[str, list[Node]] = {}
        for node in graph:
            self.by_op.setdefault(node.op, []).append(node)

    def spellings(self, op: str) -> Collection[str]:
        return traits.synonyms(op)


class Template:
    """The ops and the wiring of a region, by which its copies are found.

    Attributes:
        original: The region itself.
    """

    def __init__(self, structure: Structure, likeness: Likeness) -> None:
        self._structure, self._likeness = structure, likeness
        inputs = tuple(map(names.plain, structure.ends.inputs))
        nodes = {node.name: node for node in structure.operations}
        results = tuple(dict.fromkeys(structure.results))
        self.original = Occurrence(structure.level, nodes, inputs, structure.slots, results)
        if idle := [t for t in results if names.node_of(t) not in nodes]:
            raise CutError(
                f"copies cannot be found, since nothing computes {listing(idle)} from the inputs",
                "outputs",
            )
        read = {names.plain(tensor) for node in nodes.values() for tensor in node.inputs}
        if unread := [tensor for tensor in inputs if tensor not in read]:
            raise CutError(
                f"copies cannot be found, since the cut does not read {listing(unread)}",
                "inputs",
            )
        # A tensor of each operation, whose name in the pattern tells which node has been matched.
        self._handles: dict[str, str] = {}

    def _candidates(self, scene: _Scene, is_strict: bool) -> dict[str, set[Node]]:
        """Returns the nodes that each operation may be, judging by the ops on every path to it.

        Without this, a near miss would be tried in every order of every commutative op's inputs.
        """
        found: dict[str, set[Node]] = {}

        def may_read(given: Node, at: int, node: Node) -> bool:
            read = node.inputs if node.op in traits.COMMUTATIVE_OPS else node.inputs[at : at + 1]
            if (given.name, at) in self.original.slots:
                return not is_strict or any(scene.constant(tensor) is not None for tensor in read)
            # An input of the cut may be any node, and so for now may a loop's back edge.
            sources = found.get(names.node_of(given.inputs[at]))
            return sources is None or any(scene.node(tensor) in sources for tensor in read)

        settings = self._likeness.settings
        for given in self.original.nodes.values():
            found[given.name] = {
                node
                for op in scene.spellings(given.op)
                for node in scene.by_op.get(op, ())
                if all(may_read(given, at, node) for at in range(len(given.inputs)))
                if not is_strict or settings(node) == settings(given)
            }
        return found

    def _pattern(self, scene: _Scene, is_strict: bool) -> Pattern:
        """Returns the pattern. A loose one ignores attributes, and whether a value is stored."""
        candidates = self._candidates(scene, is_strict)
        graph, nodes = self._structure.level.graph, self.original.nodes
        calls: dict[str, Call] = {}
        counts: dict[str, int] = {}
        roots, reached = dict.fromkeys(self.original.results), set[str]()

        def given(tensor: str) -> Term:
            name, port = names.split(tensor)
            self._handles.setdefault(name, tensor)
            return Named(tensor, Port(calls[name], port))

        def read(node: Node, at: int) -> Term:
            tensor = names.plain(node.inputs[at])
            name = names.node_of(tensor)
            if (node.name, at) in self.original.slots:
                return Named(_slot((node.name, at)), Constant() if is_strict else Wildcard(None))
            if name not in nodes:
                return Wildcard(tensor)
            reached.add(name)
            if counts.get(name, _MAX_OPS) >= _MAX_OPS:  # Or it is a loop's back edge.
                roots[tensor] = None
                return Wildcard(tensor)
            counts[node.name] += counts[name]
            return given(tensor)

        for node in nodes.values():
            counts[node.name] = 1
            terms = iter([read(node, at) for at in range(len(node.inputs))])
            wanted = ports.input_ports(graph, node)
            signature = graph.op_signature(node.op)
            sizes = [1] * len(node.inputs)
            if signature and wanted is not None:
                sizes = [sum(port.arg is arg for port in wanted) for arg in signature.inputs]
            groups = tuple(tuple(itertools.islice(terms, n)) for n in sizes)
            calls[node.name] = Call((node.op,), groups, among=candidates[node.name])
        reached.update(map(names.node_of, roots))
        roots |= {name: None for name in nodes if name not in reached}
        helpers = len(roots) - len(self.original.results)
        return Pattern("", tuple(map(given, roots)), (), helpers)

    def occurrences(self, level: Level) -> Iterator[Occurrence]:
        """Yields a level's regions with these ops and this wiring, each after those that it reads.

        Where a region fits in several ways, one with the same attributes is preferred.
        """

        def fits(match: Match) -> bool:
            return self._occurrence(level, match) is not None

        scene = _Scene(level)
        try:
            exact, loose = (Search(self._pattern(scene, s), scene, fits) for s in (True, False))
        except TfnbError:
            raise CutError(
                "copies cannot be found, since the cut has parts that share no tensor; fuse them "
                "one after the other",
                "outputs",
            ) from None
        for node in level.order:
            match = exact.at(node) or loose.at(node)
            if match and (found := self._occurrence(level, match)):
                yield found

    def _occurrence(self, level: Level, match: Match) -> Occurrence | None:
        """Returns a match's region, or None if some node would play two parts in it."""

        def tensor(name: str) -> str:
            return names.plain(match[name].tensor)

        original = self.original
        nodes = {name: level.node(tensor(self._handles[name])) for name in original.nodes}
        inputs = tuple(map(tensor, original.inputs))
        slots = {edge: tensor(_slot(edge)) for edge in original.slots}
        own = set(nodes.values())
        if len(own) < len(nodes) or not own.isdisjoint(map(level.node, (*inputs, *slots.values()))):
            return None
        return Occurrence(level, nodes, inputs, slots, tuple(map(tensor, original.results)))


def _slot(edge: Edge) -> str:
    """Returns an edge's name in the pattern. With its space, it is no tensor's name."""
    return f"{edge[0]} {edge[1]}"
