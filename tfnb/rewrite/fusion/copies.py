"""Finds every region with the structure of a given one, and gives them all the same inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfnb import spelling
from tfnb.core import bodies, names, ports, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.define import define
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import signatures
from tfnb.rewrite.fusion.between import enclosing_loops
from tfnb.rewrite.fusion.cut import Cut, CutError
from tfnb.rewrite.fusion.levels import Level
from tfnb.rewrite.fusion.likeness import Likeness
from tfnb.rewrite.fusion.region import Edge, LeakError, Region, SplitBranchError
from tfnb.rewrite.fusion.template import Occurrence, Template
from tfnb.rewrite.fusion.weights import Structure, behind, weight_slots
from tfnb.rewrite.patterns import values


@dataclass(frozen=True)
class Skipped:
    """A region that has the cut's ops and wiring, and is not fused.

    Attributes:
        node: The name of the node that gives its first output.
        reason: Why it is not.
        nodes: The names of its nodes, without their constants.
    """

    node: str
    reason: str
    nodes: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.node!r}: {self.reason}"


class Copies:
    """The regions of a model that one kernel can compute. Finding them takes time linear in it.

    Attributes:
        regions: The given region, and then its copies. All absorb their outputs.
        skipped: The regions that look like it, and cannot be fused with it.
    """

    def __init__(self, levels: Sequence[Level], structure: Structure) -> None:
        self._likeness = Likeness(levels[0].graph)
        template = Template(structure, self._likeness)
        self._original = original = template.original
        self._served = {
            names.plain(tensor)
            for signature in levels[0].graph.signatures.values()
            for tensor in signatures.tensors(signature)
        }
        self._owners = dict.fromkeys(original.nodes.values(), original)
        self._faults: dict[Level, str] = {}
        self.skipped: list[Skipped] = []
        chosen, seen = [original], {frozenset(original.nodes.values())}
        for level in levels:
            for found in template.occurrences(level):
                if (nodes := frozenset(found.nodes.values())) in seen:
                    continue
                seen.add(nodes)
                if reason := self._difference(found) or self._obstacle(found):
                    self._skip(found, reason)
                else:
                    chosen.append(found)
                    self._owners |= dict.fromkeys(nodes, found)
        chosen = self._without_cycles(chosen)
        passed = self._passed_slots(chosen)
        self.regions = [self._region(found, passed) for found in chosen]

    def _skip(self, found: Occurrence, reason: str) -> None:
        self.skipped.append(
            Skipped(found.name, reason, tuple(n.name for n in found.nodes.values()))
        )

    def _difference(self, found: Occurrence) -> str:
        """Says how a region computes something else than the given one, or returns ""."""
        for name, own in found.nodes.items():
            given = self._original.nodes[name]
            ours, theirs = self._likeness.settings(given), self._likeness.settings(own)
            for key in sorted(ours.keys() | theirs.keys()):
                if ours.get(key) != theirs.get(key):
                    return self._other_setting(own, given, key)
        for edge, tensor in found.slots.items():
            if names.node_of(tensor) not in found.level.stored:
                return (
                    f"it computes {tensor!r} where the cut has the constant "
                    f"{self._original.slots[edge]!r}; to fuse it too, add that constant to "
                    f"{spelling.parameter('inputs')}"
                )
        return ""

    def _other_setting(self, own: Node, given: Node, key: str) -> str:
        """Says that a node has another attribute than its counterpart in the given region."""
        graph = self._original.level.graph
        both = [ports.attr_or_default(n, graph.op_signature(n.op), key) for n in (own, given)]
        items = [item for v in both for item in (v if isinstance(v, tuple) else (v,))]
        if any(isinstance(item, FunctionRef | Tensor) for item in items):
            return f"{own.name!r} has another {key} than {given.name!r}"
        return f"{own.name!r} has {key}={values.shown(both[0])}, not {values.shown(both[1])}"

    def _obstacle(self, found: Occurrence) -> str:
        """Says why one op cannot take a region's place, or returns ""."""
        level, nodes = found.level, found.nodes.values()
        if owner := next((self._owners[node] for node in nodes if node in self._owners), None):
            return f"it overlaps the copy at {owner.name!r}"
        if found.name in level.stored:
            return "it is computed from constants alone"
        for node in () if level.function else nodes:
            count = len(ports.output_ports(level.graph, node) or ()) or 1
            for tensor in (names.join(node.name, port) for port in range(count)):
                if tensor in self._served and tensor not in found.results:
                    return f"the signature names {tensor!r}, which would be removed"
        try:
            enclosing_loops(level, self._region(found, [[edge] for edge in found.slots]).ends)
        except LeakError as error:
            tensor, reader = next(iter(error.leaks.items()))
            return f"{reader!r} reads {tensor!r}, which would be removed"
        except SplitBranchError:
            return "it would split a branch"
        except CutError:
            return "it would split a loop"
        return self._fault_of(level)

    def _fault_of(self, level: Level) -> str:
        """Says why a level's function cannot be written anew, or returns ""."""
        if level not in self._faults:
            self._faults[level] = ""
            try:
                if function := level.function:
                    define(function.name, level.graph, bodies.effects(level.graph, function))
            except TfnbError as error:
                self._faults[level] = str(error)
        return self._faults[level]

    def _without_cycles(self, chosen: list[Occurrence]) -> list[Occurrence]:
        """Returns the copies without any whose op would wait for itself."""
        while True:
            dropped: set[int] = set()
            by_level: dict[Level, dict[int, Occurrence]] = {}
            for at, found in enumerate(chosen):
                by_level.setdefault(found.level, {})[at] = found
            for level, inside in by_level.items():
                for cycle in _cycles(level, inside):
                    dropped.update(cycle[1:] or cycle)
            if not (dropped := dropped - {0}):
                return chosen
            for at in sorted(dropped):
                self._skip(chosen[at], "its op would have to wait for what needs its own output")
            chosen = [found for at, found in enumerate(chosen) if at not in dropped]

    def _passed_slots(self, chosen: Sequence[Occurrence]) -> list[list[Edge]]:
        """Returns the edges that become inputs: each that reads a weight, or constants that differ.

        Edges that read one tensor in every copy share an input.
        """
        weights = {edge for found in chosen for edge in weight_slots(found.level, found.slots)}
        shared: dict[tuple[str, ...], list[Edge]] = {}
        for edge in self._original.slots:
            keys = (self._likeness.constant(one.level.graph, one.slots[edge]) for one in chosen)
            if edge in weights or len(set(keys)) > 1:
                shared.setdefault(tuple(found.slots[edge] for found in chosen), []).append(edge)
        return list(shared.values())

    def _region(self, found: Occurrence, passed: Sequence[Sequence[Edge]]) -> Region:
        """Returns a copy's region, with a further input for each group of edges."""
        places = {edge: at for at, edges in enumerate(passed, len(found.inputs)) for edge in edges}
        held = (tensor for edge, tensor in found.slots.items() if edge not in places)
        members = {node.name for node in found.nodes.values()} | behind(found.level, held)
        inputs = (*found.inputs, *(found.slots[edges[0]] for edges in passed))
        ends = Cut(inputs, found.results, absorb=True)
        if found is not self._original:
            return Region(found.level, ends, members)
        # Its nodes stand for every copy, so edges that read one tensor here may need two inputs.
        places |= {
            (node.name, at): found.inputs.index(tensor)
            for node in found.nodes.values()
            for at, tensor in enumerate(map(names.plain, node.inputs))
            if tensor in found.inputs
        }
        return Region(found.level, ends, members, places)


def _cycles(level: Level, copies: dict[int, Occurrence]) -> list[list[int]]:
    """Returns the numbers of the copies in each cycle that a level would have with them fused."""
    owner = {node: at for at, found in copies.items() for node in found.nodes.values()}
    after: dict[Node | int, list[Node | int]] = {}
    for node, readers in level.readers.items():
        item = owner.get(node, node)
        others = () if node.op in traits.BACK_EDGE_OPS else (owner.get(r, r) for r in readers)
        after.setdefault(item, []).extend(other for other in others if other != item)
    found = walk.cycles(after, after.__getitem__)
    return [sorted(item for item in cycle if isinstance(item, int)) for cycle in found]
