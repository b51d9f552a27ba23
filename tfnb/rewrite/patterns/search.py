"""Finds the matches of a whole pattern in one scene, in time that is linear in its nodes."""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from tfnb.core import names, traits
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.rewrite.patterns import terms
from tfnb.rewrite.patterns.match import Bindings, Match, calls_in
from tfnb.rewrite.patterns.matcher import SCORE, LenientMatcher, Matcher
from tfnb.rewrite.patterns.scene import Scene
from tfnb.rewrite.patterns.terms import Call, Choice, Constant, Named, Pattern, Port, Term

Condition = Callable[[Match], object]


class Search:
    """Looks for one pattern in one scene.

    A node gives the outputs of at most one match. Several outputs are joined through the names that
    they share, by a table, so a tensor with many readers costs no more than its readers do.

    Attributes:
        first_ops: The ops of the nodes at which `at` can find a match.
    """

    def __init__(self, pattern: Pattern, scene: Scene, where: Condition | None = None) -> None:
        self.matcher = Matcher(scene)
        self._pattern, self._scene, self._where = pattern, scene, where
        self._order = _joining_order(pattern)
        self._ops = [self._root_ops(output) for output in pattern.outputs]
        self.first_ops = self._ops[0]
        self._taken: set[str] = set()
        # For an output and some of its names: the nodes that it fits, last first, by their values.
        self._tables: dict[tuple[int, tuple[Any, ...]], dict[Hashable, list[Node]]] = {}

    def _root_ops(self, term: Term) -> frozenset[str]:
        found: set[str] = set()
        for head in terms.heads(term):
            if not isinstance(head, Call | Constant):
                raise TfnbError("a pattern needs an op around its names, as in `Relu(x)`")
            found |= self.matcher.ops(head) if isinstance(head, Call) else traits.CONSTANT_OPS
        return frozenset(found)

    def at(self, node: Node) -> Match | None:
        """Returns the match whose first output is a node's, if there is one."""
        if node.op not in self.first_ops or node.name in self._taken:
            return None
        for bound, tensor in self._fits(0, node, {SCORE: 0}):
            lacking = [at for at, first, _ in self._order if not self._candidates(at, first, bound)]
            if lacking:
                self._lacks(lacking[0], node, bound)
                continue
            for whole, given in self._joined(0, node, bound, {0: tensor}):
                roots = [self._scene.node(given[at]) for at in sorted(given)]
                nodes = dict.fromkeys([*filter(None, roots), *(n for _, n in calls_in(whole))])
                outputs = tuple(given[at] for at in sorted(given))
                found = Match(tuple(nodes), outputs, self._pattern, whole, self._scene)
                if self._where is None or self._where(found):
                    own = outputs[: len(outputs) - self._pattern.inner]
                    self._taken.update(map(names.node_of, own if own[1:] else ()))
                    return found
                scored = whole | {SCORE: whole[SCORE] + 1}
                self.matcher.fail(scored, node, lambda: "matches, but the condition is false")
        return None

    def _fits(self, at: int, node: Node, bound: Bindings) -> Iterator[tuple[Bindings, str]]:
        """Yields each way in which a node gives an output of the pattern, with that tensor."""
        term = self._pattern.outputs[at]
        for port in _ports(term):
            for fitted in self.matcher.output(term, node, port, bound):
                yield fitted, names.join(node.name, port)

    def _joined(
        self, step: int, root: Node, bound: Bindings, given: dict[int, str]
    ) -> Iterator[tuple[Bindings, dict[int, str]]]:
        """Yields each way of adding the outputs from this step of the order on."""
        if step == len(self._order):
            yield bound, given
            return
        at, _, shared = self._order[step]
        for node in reversed(self._candidates(at, shared, bound)):
            for fitted, tensor in () if node.name in self._taken else self._fits(at, node, bound):
                if tensor not in given.values():
                    yield from self._joined(step + 1, root, fitted, given | {at: tensor})
        self._lacks(at, root, bound)

    def _lacks(self, at: int, root: Node, bound: Bindings) -> None:
        ops = " or ".join(op for h in terms.heads(self._pattern.outputs[at]) for op in _written(h))
        self.matcher.fail(bound, root, lambda: f"has no {ops} beside it to be output {at + 1}")

    def _candidates(self, at: int, shared: tuple[Any, ...], bound: Bindings) -> list[Node]:
        """Returns the nodes that fit an output with the same values for the shared names."""
        if (at, shared) not in self._tables:
            table = self._tables[at, shared] = {}
            for node in reversed(self._scene.graph.nodes):
                fits = self._fits(at, node, {SCORE: 0}) if node.op in self._ops[at] else ()
                for key in {self._key(shared, fitted) for fitted, _ in fits}:
                    table.setdefault(key, []).append(node)
        found = self._tables[at, shared].get(self._key(shared, bound), [])
        while found and found[-1].name in self._taken:
            found.pop()
        return found

    def _key(self, shared: Sequence[Any], bound: Bindings) -> Hashable:
        return tuple(self.matcher.key(bound[name]) for name in shared)

    def find_near_misses(self, nodes: Collection[Node]) -> None:
        """Has the matcher note how much of the first output fits at each node, in any part."""
        lenient, term = LenientMatcher(self._scene), self._pattern.outputs[0]
        for node, port in itertools.product(nodes, _ports(term)):
            if node.op in self.first_ops and (miss := lenient.miss(term, node, port)):
                self.matcher.fail(*miss)
        self._try_other_ops(nodes)

    def _try_other_ops(self, nodes: Iterable[Node]) -> None:
        """Notes as near misses the nodes of other ops whose inputs fit some of the first output."""
        calls = [head for head in terms.heads(self._pattern.outputs[0]) if isinstance(head, Call)]
        other = Matcher(self._scene)
        for node, call in itertools.product(nodes, calls):
            other.furthest = None
            if node.op in self.first_ops or len(node.inputs) < len(call.inputs):
                continue
            whole = next(other.node(call, node, {SCORE: 0}), None)
            bound = whole or (other.furthest and other.furthest.bound)
            if bound and any(calls_in(bound)):
                said = f"is {node.op}, not {' or '.join(call.ops)}"
                self.matcher.fail(bound, node, said.__str__)


def _written(head: Term) -> Sequence[str]:
    return head.ops if isinstance(head, Call) else ["Const"]


def _ports(term: Term) -> list[int]:
    """Returns the ports of its node that an output of a pattern may be."""
    match term:
        case Named(_, inner):
            return _ports(inner)
        case Choice(options):
            return sorted({port for option in options for port in _ports(option)})
    return [term.index if isinstance(term, Port) else 0]


def _joining_order(pattern: Pattern) -> list[tuple[int, tuple[Any, ...], tuple[Any, ...]]]:
    """Orders the outputs after the first, so that each shares something with those before it.

    Each comes with what it shares with the first, and with all before it.
    """
    known: dict[Any, frozenset[Any]] = {}
    first, *others = (terms.certain(output, known) for output in pattern.outputs)
    pending, seen, order = dict(enumerate(others, 1)), first, []
    while pending:
        at = max(pending, key=lambda other: len(pending[other] & seen))
        own = pending.pop(at)
        if not own & seen:
            raise TfnbError(
                f"output {at + 1} of the pattern shares no name with those before it; "
                "every line that no other reads is an output"
            )
        order.append((at, tuple(own & first), tuple(own & seen)))
        seen |= own
    return order
