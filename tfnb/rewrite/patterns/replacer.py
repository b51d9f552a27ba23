"""Replaces the matches in one place, one after another."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from tfnb.core import bodies, edits, names, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted
from tfnb.model import boundary, signatures
from tfnb.rewrite.patterns import obstacles, values
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.patterns.places import Place
from tfnb.rewrite.patterns.template import Filled, unmentioned
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace, ports_read

Fill = Callable[[Match], Filled]


class _Recording(Workspace):
    """A workspace that lists the nodes that are `added`, so that they can be taken back."""

    is_terse = False

    def __init__(self, graph: Graph, context: PassContext) -> None:
        self.added: list[str] = []
        super().__init__(graph, context)

    def put(self, node: Node) -> str:
        if node.name not in self:
            self.added.append(node.name)
        return super().put(node)


class Replacer:
    """Replaces matches in one place, one after another.

    Attributes:
        declined: Why each match that is left alone is.
        notes: A sentence for each op and attribute that has been dropped unmentioned.
    """

    def __init__(self, place: Place, refused: Mapping[Match, str]) -> None:
        self.place, self.declined = place, dict(refused)
        self.notes: dict[tuple[str, str], str] = {}
        self.work = _Recording(place.graph, _context(place))
        self._obstacles = obstacles.Obstacles(place, self.work)
        self._waits: dict[str, tuple[str, ...]] = {}

    def result(self) -> Graph:
        """Returns the place's nodes, less those that only the matches were reading."""
        self.work.drop_orphans()
        return edits.without_lost_colocations(self.work.graph())

    def attempt(self, match: Match, fill: Fill) -> None:
        """Replaces a match, or notes why not."""
        if match not in self.declined:
            try:
                self._replace(match, fill(match))
            except Declined as reason:
                self.declined[match] = str(reason)

    def _replace(self, match: Match, filled: Filled) -> None:
        """Replaces a match, or raises `Declined` and leaves the graph as it was."""
        work, given = self.work, filled.given.values()
        read = [t for v in given if isinstance(v, str | list) for t in _as_list(v)]
        leaving = self._obstacles.leaving(match, read)
        self._obstacles.require_free(match, leaving)
        waits = self._inherited(leaving, set(read))
        work.added.clear()
        try:
            outputs = self._outputs(match, self._build(match, filled))
            made = [work[name] for name in work.added]
            pairs = {names.join(r, p): t for r, ts in outputs.items() for p, t in ts.items()}
            self._obstacles.require_alike(made, {o: t for o, t in pairs.items() if work.dtype(o)})
            held = {r: work.branch_anchors(r, [*ts.values(), *waits]) for r, ts in outputs.items()}
        except TfnbError as error:
            for name in reversed(work.added):
                work.remove(name)
            said = re.sub(r"^the notation, line \d+", "the replacement does not fit", str(error))
            raise Declined(said.partition("\n")[0]) from None
        self._obstacles.note_replaced(match, leaving)
        self._note_dropped(match, filled, leaving)
        own = {node.name for node in made}
        for node in made:
            if not own.issuperset(map(names.node_of, node.inputs)):
                work.wait(node.name, waits)
        givers = [names.node_of(tensor) for tensor in pairs.values()]
        for name, tensors in outputs.items():
            giver = names.node_of(next(iter(tensors.values())))
            is_own = giver in own and givers.count(giver) == len(tensors)
            new = self._successor(name, tensors, giver if is_own else None)
            self._take_place(work[name], new, [*waits, *held[name]], match.node.device)

    def _build(self, match: Match, filled: Filled) -> list[str]:
        """Adds the replacement's nodes, and returns its tensors.

        If it reads an output of the match, it reads a copy of that node, whose name it will take.
        """
        work, roots = self.work, set(map(names.node_of, match.outputs))
        copies: dict[str, str] = {}

        def moved(value: object) -> object:
            if isinstance(value, list):
                return list(map(moved, value))
            if not isinstance(value, str) or (name := names.node_of(value)) not in roots:
                return value
            if name not in copies:
                own = work.unique_name(f"{name}/{work[name].op}")
                copies[name] = work.put(work[name].replace(name=own))
            return copies[name] + value[len(name) :]

        given = {name: moved(value) for name, value in filled.given.items()}
        return work.build(filled.text, work[match.node.name], **given)

    def _outputs(self, match: Match, results: list[str]) -> dict[str, dict[int, str]]:
        """Returns the new tensor for each port of the nodes whose names are kept."""
        work, count = self.work, len(match.outputs)
        found: dict[str, dict[int, str]] = defaultdict(dict)
        if count == 1 and len(results) > 1:
            name, port = names.split(match.outputs[0])
            own = ports.output_ports(self.place.graph, work[name]) or ()
            if len(set(map(names.node_of, results))) > 1 and len(results) > len(own):
                raise Declined(f"it has 1 output, but the replacement has {len(results)}")
            needed = {port, *work.ports_needed(name)}
            found[name] = {at: tensor for at, tensor in enumerate(results) if at in needed}
        elif count != len(results):
            has = counted(count, "output")
            raise Declined(f"it has {has}, but the replacement has {len(results)}")
        else:
            for (name, port), tensor in zip(map(names.split, match.outputs), results, strict=True):
                found[name][port] = tensor
        for name, tensors in found.items():
            for port in sorted(work.ports_needed(name) - set(tensors)):
                raise Declined(f"{names.join(name, port)!r} is needed, but nothing replaces it")
        return found

    def _inherited(self, leaving: Sequence[Node], read: Collection[str]) -> list[str]:
        """Returns the control inputs of the nodes that go, and of those that only fed them."""
        waits = [name for node in leaving for name in node.control_inputs]
        for tensor in {t: None for node in leaving for t in node.inputs if t not in read}:
            waits += self._waits_behind(tensor)
        gone = {node.name for node in leaving}
        return [name for name in dict.fromkeys(waits) if name not in gone]

    def _waits_behind(self, tensor: str) -> tuple[str, ...]:
        """Returns the control inputs of the copies, reads and constant that give a tensor."""
        chain: list[tuple[str, Node]] = []
        while tensor not in self._waits:
            node = self.place.graph[names.node_of(tensor)]
            if source := self.place.copied(tensor):
                chain.append((tensor, node))
                tensor = source
            else:
                self._waits[tensor] = node.control_inputs if node.op in traits.CONSTANT_OPS else ()
        waits = self._waits[tensor]
        for tensor, node in reversed(chain):
            waits = self._waits[tensor] = (*waits, *node.control_inputs)
        return waits

    def _successor(self, name: str, tensors: Mapping[int, str], giver: str | None) -> Node:
        """Returns the node to have an old one's name: the new `giver` if it can, or an Identity."""
        work = self.work
        if not giver or any(t != names.join(giver, port) for port, t in tensors.items()):
            last = max(tensors)
            return work.forwarding(name, [tensors.get(at, tensors[last]) for at in range(last + 1)])
        new = work[giver]
        work.redirect(giver, {port: names.join(name, port) for port in ports_read(work, giver)})
        if not work.count_readers(giver):
            work.remove(giver)
        return new

    def _take_place(self, old: Node, new: Node, waits: Sequence[str], usual_device: str) -> None:
        """Puts a node in another's place, with its colocation, and its device unless it has one."""
        kept = {"_class": old.attrs["_class"]} if "_class" in old.attrs else {}
        if new.device not in ("", usual_device):
            old = old.replace(device=new.device)
        self.work.replace(
            old, new.replace(control_inputs=[*new.control_inputs, *waits], attrs=kept)
        )

    def _note_dropped(self, match: Match, filled: Filled, leaving: Sequence[Node]) -> None:
        for node, key, value in unmentioned(match):
            is_dtype = isinstance(value, DType)
            if node in leaving and (node.op, key) not in filled.carried and not is_dtype:
                self.notes.setdefault(
                    (node.op, key),
                    f"{node.name!r} had {key}={values.shown(value)}, which the replacement drops; "
                    f"to say that this is meant, write {key}=_ in the pattern's {node.op}",
                )


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _context(place: Place) -> PassContext:
    """Returns the inputs and outputs of the top level or of a function."""
    graph = place.graph
    if place.function is not None:
        effects = bodies.effects(graph, graph.function(place.function))
        return PassContext(tuple(bodies.boundary(graph)), tuple(effects))
    given = {*place.fed, *(node.name for node in graph if boundary.is_input(node))}
    served = (t for signature in graph.signatures.values() for t in signatures.tensors(signature))
    return PassContext(tuple(given), tuple(served))
