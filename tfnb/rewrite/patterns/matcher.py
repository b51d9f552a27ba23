"""Lays one term of a pattern over a graph, and notes how near it came where it fails.

Each method yields every way in which its term fits, so a later failure goes back to the next way.
The work at one node depends on the pattern's size, and never on the graph's.
"""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from tfnb.core import bodies, names, ports, traits
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import counted
from tfnb.rewrite.patterns import values
from tfnb.rewrite.patterns.match import Attribute, Bindings
from tfnb.rewrite.patterns.scene import Scene
from tfnb.rewrite.patterns.terms import Call, Choice, Constant, Named, Port, Several, Term, Wildcard

# The key in the bindings of how many ops, constants and repeated names have been matched.
SCORE = 0
# The key of the failures that a `LenientMatcher` has gone past, and how many ways it weighs.
_PARTED, _MAX_WAYS = 1, 8
# The inputs of an AddN are tried in every order only if there are at most this many.
_MAX_REORDERED = 5


class Failure(NamedTuple):
    """Where an attempt parted. `explain` gives words to follow the node's name."""

    bound: Bindings
    node: Node
    explain: Callable[[], str]


class _Edge(NamedTuple):
    """A tensor, and the input at which a node reads it. An output of the pattern has no place."""

    tensor: str
    reader: Node
    place: int | None = None


class Matcher:
    """Matches terms in one scene.

    Attributes:
        furthest: The failure that had matched the most.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.furthest: Failure | None = None
        self._ops: dict[Call, frozenset[str]] = {}
        self._holds: dict[tuple[Tensor, Constant], bool] = {}

    def ops(self, call: Call) -> frozenset[str]:
        """Returns every op that a call stands for."""
        if call not in self._ops:
            self._ops[call] = frozenset(o for op in call.ops for o in self.scene.spellings(op))
        return self._ops[call]

    def fail(self, bound: Bindings, node: Node, explain: Callable[[], str]) -> None:
        """Notes a failure, if none has come further."""
        if not self.furthest or bound[SCORE] > self.furthest.bound[SCORE]:
            self.furthest = Failure(bound, node, explain)

    def output(self, term: Term, node: Node, port: int, bound: Bindings) -> Iterator[Bindings]:
        """Yields each way in which a term is one of a node's outputs."""
        return self._term(term, _Edge(names.join(node.name, port), node), bound)

    def key(self, found: Any) -> Hashable:
        """Returns something that is equal for the values of a name that count as the same."""
        if isinstance(found, Attribute):
            return values.shown(found.value)
        if isinstance(found, tuple):
            return tuple(map(self.scene.identity, found))
        return found.name if isinstance(found, Node) else self.scene.identity(found)

    def _term(self, term: Term, edge: _Edge, bound: Bindings) -> Iterator[Bindings]:
        match term:
            case Wildcard(name):
                if fitted := self._bind(name, edge.tensor, edge.reader, bound):
                    yield fitted
            case Call():
                yield from self._call(term, 0, edge, bound)
            case Constant():
                if problem := self._constant_problem(term, edge):
                    self.fail(bound, edge.reader, problem)
                else:
                    yield _scored(bound)
            case Port(call, index):
                yield from self._call(call, index, edge, bound)
            case Named(name, inner):
                # A wildcard may have bound the name already, as where a loop comes round to it.
                for matched in [bound] if term in bound else self._term(inner, edge, bound):
                    if fitted := self._bind(name, edge.tensor, edge.reader, matched):
                        yield fitted | {term: True}
            case Choice(options):
                for option in options:
                    yield from self._term(option, edge, bound)

    def _bind(self, name: str | None, found: Any, node: Node, bound: Bindings) -> Bindings | None:
        """Returns the bindings with a name for some tensors, or None if it has another meaning."""
        if name is None:
            return bound
        if name not in bound:
            return bound | {name: found}
        if found == bound[name] or self.key(found) == self.key(bound[name]):
            return _scored(bound)
        self.fail(bound, node, lambda: f"reads {found!r} where {name} is {bound[name]!r}")
        return None

    def _call(self, call: Call, port: int, edge: _Edge, bound: Bindings) -> Iterator[Bindings]:
        ops = self.ops(call)
        tensor = edge.tensor if edge.place is None else self.scene.behind(edge.tensor, ops)
        node, given = self.scene.node(tensor), names.split(tensor)[1]
        if node is None:
            self.fail(bound, edge.reader, lambda: f"reads {tensor!r}, which is missing")
        elif node.op not in ops:
            wanted = " or ".join(call.ops)
            if node.op == bodies.ARGUMENT and edge.place is not None:
                said = f"reads a value that its loop, branch or function is given, not {wanted}"
                self.fail(bound, edge.reader, said.__str__)
            else:
                # An op with as many inputs is the nearer miss.
                is_alike = len(node.inputs) == len(call.inputs) or (call.is_open and node.inputs)
                scored = _scored(bound, 0.25) if is_alike else bound
                self.fail(scored, node, lambda: f"is {node.op}, not {wanted}")
        elif given != port:
            self.fail(
                bound, edge.reader, lambda: f"reads {tensor!r}, not that node's output {port}"
            )
        elif call not in bound:
            yield from self.node(call, node, _scored(bound) | {call: node})
        elif (earlier := bound[call].name) == node.name:
            yield bound
        else:
            self.fail(bound, edge.reader, lambda: f"reads {node.name!r}, not {earlier!r}")

    def node(self, call: Call, node: Node, bound: Bindings) -> Iterator[Bindings]:
        """Yields each way in which a call's inputs and attributes are a node's, whatever its op."""
        if call.among is not None and node not in call.among:
            return
        if (pairs := self._pairs(call, node, bound)) is None:
            return
        orders: list[Sequence[int]] = [range(len(node.inputs))]
        commutes = node.op in traits.COMMUTATIVE_OPS and len(node.inputs) <= _MAX_REORDERED
        if pairs and commutes and node.attrs.get("T") != "string":  # Adding strings joins them.
            distinct: dict[tuple[str, ...], Sequence[int]] = {}
            for order in itertools.permutations(range(len(node.inputs))):
                distinct.setdefault(tuple(node.inputs[at] for at in order), order)
            orders = list(distinct.values())
        for places in orders:
            for fitted in self._inputs(pairs, node, places, bound):
                if complete := self._attrs(call, node, fitted):
                    yield complete

    def _pairs(
        self, call: Call, node: Node, bound: Bindings
    ) -> list[tuple[Term | Several, range]] | None:
        """Returns each term of a call with the places of its inputs, or None if they do not fit."""
        signature = self.scene.graph.op_signature(node.op)
        sizes = [1] * len(signature.inputs if signature else node.inputs)
        if signature and any(arg.is_list for arg in signature.inputs):
            wanted = ports.input_ports(self.scene.graph, node) or ()
            sizes = [sum(port.arg is arg for port in wanted) for arg in signature.inputs]
        fits = len(sizes) >= len(call.inputs) if call.is_open else len(sizes) == len(call.inputs)
        fits &= sum(sizes) == len(node.inputs)
        pairs, start = [], 0
        for group, size in zip(call.inputs, sizes, strict=False):
            spare, at = size - len(group or ()), start
            has_several = group is None or any(isinstance(term, Several) for term in group)
            fits &= spare >= -1 if has_several else spare == 0
            for term in group or ():
                count = spare + 1 if isinstance(term, Several) else 1
                pairs.append((term, range(at, at + count)))
                at += count
            start += size
        if not fits:
            self.fail(bound, node, lambda: f"has {counted(len(node.inputs), 'input')}")
        return pairs if fits else None

    def _inputs(
        self,
        pairs: Sequence[tuple[Term | Several, range]],
        node: Node,
        order: Sequence[int],
        bound: Bindings,
    ) -> Iterator[Bindings]:
        if not pairs:
            yield bound
            return
        (term, places), rest = pairs[0], pairs[1:]
        if isinstance(term, Several):
            tensors = tuple(node.inputs[order[at]] for at in places)
            if fitted := self._bind(term.name, tensors, node, bound):
                yield from self._inputs(rest, node, order, fitted)
            return
        place = order[places[0]]
        for fitted in self._term(term, _Edge(node.inputs[place], node, place), bound):
            yield from self._inputs(rest, node, order, fitted)

    def _attrs(self, call: Call, node: Node, bound: Bindings) -> Bindings | None:
        """Returns the bindings with those in a call's attributes, or None if a node's differ."""
        for key, glob in call.labels.items():
            if not fnmatchcase(found := getattr(node, key), glob):
                self.fail(bound, node, lambda: f"has the {key} {found!r}, not {glob!r}")  # noqa: B023
                return None
        for key, wanted in call.attrs.items():
            found = ports.attr_or_default(node, self.scene.graph.op_signature(node.op), key)
            if not (fitted := found is not None and _attr(found, wanted, bound)):
                self.fail(bound, node, lambda: _attr_problem(key, found, wanted, bound))  # noqa: B023
                return None
            bound = _scored(fitted)
        return bound

    def _constant_problem(self, term: Constant, edge: _Edge) -> Callable[[], str] | None:
        """Returns a function that says why a tensor is not the wanted constant, if it is not."""
        found, wanted = self.scene.constant(edge.tensor), term.value
        verb = "is" if edge.place is None else "reads"
        if found is None:
            what = "a constant" if wanted is None else f"the constant {values.shown(wanted)}"
            return lambda: f"{verb} {edge.tensor!r}, not {what}"
        if term.dtype and term.dtype != found.dtype:
            return lambda: f"{verb} a constant of {found.dtype}, not {term.dtype}"
        if wanted is None:
            return None
        is_axis = found.size == wanted.size == 1 and edge.reader.op in traits.REDUCTION_OPS
        is_same_shape = found.shape == wanted.shape or (is_axis and edge.place == 1)
        if is_same_shape or not wanted.ndim:
            if (found, term) not in self._holds:
                self._holds[found, term] = values.holds(found, wanted)
            if self._holds[found, term]:
                if is_same_shape or self._is_like_scalar(found, edge):
                    return None
                filled = f"{values.shown(wanted)} in the shape {Shape(found.shape)}"
                return lambda: f"{verb} {filled}, which may not act as a scalar does"
        return lambda: f"{verb} {values.shown(found)}, not {values.shown(wanted)}"

    def _is_like_scalar(self, filled: Tensor, edge: _Edge) -> bool:
        """Returns whether an op would give the same with a scalar in place of a filled tensor."""
        if edge.place is None or edge.reader.op not in traits.BROADCASTING_OPS:
            return False
        dims = self.scene.infer()[edge.reader.inputs[1 - edge.place]].dims
        if dims is None or len(dims) < len(filled.shape):
            return False
        sizes = zip(reversed(filled.shape), reversed(dims), strict=False)
        return all(size in (1, other) for size, other in sizes)


class LenientMatcher(Matcher):
    """Goes on past a term that does not fit, to learn how much of the rest does."""

    def miss(self, term: Term, node: Node, port: int) -> Failure | None:
        """Returns where a term first parts from a node, with all that fits, if it does part."""
        bound = next(self.output(term, node, port, {SCORE: 0, _PARTED: ()}))
        return bound[_PARTED][0]._replace(bound=bound) if bound[_PARTED] else None

    def _term(self, term: Term, edge: _Edge, bound: Bindings) -> Iterator[Bindings]:
        """Yields each way in which a term fits, or else the one way that comes nearest."""
        outer, self.furthest = self.furthest, None
        ways = list(itertools.islice(super()._term(term, edge, bound), _MAX_WAYS))
        failure, self.furthest = self.furthest, outer
        if failure:
            ways.append(failure.bound | {_PARTED: (*failure.bound[_PARTED], failure)})
        whole = [way for way in ways if way[_PARTED] is bound[_PARTED]]
        yield from whole or [max(ways, key=lambda way: (way[SCORE], -len(way[_PARTED])))]


def _scored(bound: Bindings, points: float = 1) -> Bindings:
    return bound | {SCORE: bound[SCORE] + points}


def _attr(found: Any, wanted: Any, bound: Bindings) -> Bindings | None:
    """Returns the bindings with the wildcards in an attribute's value, or None if it differs."""
    if isinstance(wanted, Wildcard):
        if wanted.name not in bound:
            return bound | {wanted.name: Attribute(found)} if wanted.name else bound
        wanted = bound[wanted.name].value
    if not isinstance(wanted, list):
        return bound if values.are_equal(found, wanted) else None
    items = values.plain(found)
    if not isinstance(items, tuple) or len(items) != len(wanted):
        return None
    for item, part in zip(items, wanted, strict=True):
        if not (fitted := _attr(item, part, bound)):
            return None
        bound = fitted
    return bound


def _attr_problem(key: str, found: Any, wanted: Any, bound: Bindings) -> str:
    """Says how an attribute differs from the pattern's."""

    def spelt(value: Any) -> Any:
        if isinstance(value, Wildcard):
            return bound[value.name].value if value.name in bound else value.name or "_"
        return list(map(spelt, value)) if isinstance(value, list) else value

    if found is None:
        return f"has no attribute {key}"
    return f"has {key}={values.shown(found)}, not {values.shown(spelt(wanted))}"
