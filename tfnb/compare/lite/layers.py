"""Finds the tensor of a source that each tensor of its conversion stands for.

The converter names a tensor after the nodes that went into its op, as in `dense/MatMul;dense/Relu`,
and adds digits to a name that is taken. It also lists nodes that only share a constant with those.
A conversion to int8 lists only the lowest of the names that differ by a number, so that `mul` may
stand for `mul_2` too. So a name is believed only where the wiring and the shape agree with it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tfnb.analysis.inference import infer
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.node import Node
from tfnb.core.shape import Shape

_CALL_SCOPE = re.compile(r"^((Stateful)?PartitionedCall(_\d+)?/)+")
_NUMBER = re.compile(r"_\d+$")
# These give the values that they take, in another shape or another dtype.
_PASSING_OPS = {"QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE"}
_ACTIVATIONS = {"RELU": {"Relu"}, "RELU6": {"Relu6"}, "TANH": {"Tanh"}}
# The most nodes of the source that one op is taken to stand for.
_MAX_FUSED = 64


class Pairs(NamedTuple):
    """The tensors that two models share.

    Attributes:
        tensors: The second model's tensor for each of the first's.
        fused: For each of its layers that the conversion has merged with later nodes, the last
            of those.
        unsure: Its nodes that are merged into an op whose last node cannot be told.
        reshaped: The paired tensors whose shapes differ, by axes of size 1.
    """

    tensors: dict[str, str]
    fused: Mapping[str, str] = {}
    unsure: Sequence[str] = ()
    reshaped: Sequence[str] = ()


def paired(old: Graph, new: Graph, ends: Mapping[str, str]) -> Pairs:
    """Pairs two models' tensors. `ends` maps the first's inputs and outputs to the second's."""
    if old.origin.lite and new.origin.lite:
        return Pairs(_alike(old, new, ends))
    if new.origin.lite:
        return _Matcher(old, new, {lite: own for own, lite in ends.items()}).pairs()
    found = _Matcher(new, old, ends).pairs()
    return Pairs(_inverted(found.tensors), reshaped=[found.tensors[t] for t in found.reshaped])


def _outputs(lite: Graph) -> Iterator[tuple[Node, int, str]]:
    """Yields each operator with each of its ports, and the name of that tensor in the graph."""
    for node in ops.operators(lite, lite):
        for port in range(len(node.attrs[ops.TENSOR_NAMES])):
            yield node, port, names.join(node.name, port)


def _name_parts(node: Node) -> list[str]:
    """Returns the names that are joined in that of an op's result."""
    return [_CALL_SCOPE.sub("", part) for part in ops.tensor_name(node).split(";")]


def _alike(old: Graph, new: Graph, ends: Mapping[str, str]) -> dict[str, str]:
    """Pairs the tensors of two conversions that the same op gives under the same name."""

    def by_name(graph: Graph) -> dict[object, str]:
        # The digits that make a name unique differ between conversions, so the last one counts.
        return {
            key: tensor
            for node, port, tensor in _outputs(graph)
            for name in [ops.tensor_name(node, port)]
            for key in ((node.op, name.rstrip("0123456789"), port), (node.op, name))
            if name and (len(key) == 2 or ";" in name)
        }

    first, second = by_name(old), by_name(new)
    found = {first[key]: second[key] for key in first if key in second}
    # A call's name says only which output it is, and the ends tell that better.
    taken = set(ends.values())
    return {a: b for a, b in found.items() if b not in taken} | dict(ends)


class _Matcher:
    """Walks a conversion in the order of its run, and finds each op's place in the source."""

    def __init__(self, source: Graph, lite: Graph, ends: Mapping[str, str]) -> None:
        """`ends` maps the conversion's inputs and outputs to the source's."""
        self._source, self._lite, self._ends = source, lite, ends
        self._before = walk.producers(source)
        self._readers = walk.consumers(source)
        self._order = {node: at for at, node in enumerate(walk.in_order(source))}
        self._shapes = infer(source).top, infer(lite).top
        fed = (source[names.node_of(own)] for name, own in ends.items() if self._is_input(name))
        self._computed = walk.reachable(fed, self._readers.__getitem__)
        # For each of the source's nodes, the number of ops that name it.
        self._named = Counter(n for op in ops.operators(lite, lite) for n in self._named_in(op))
        self._unnamed = defaultdict[str, list[Node]](list)
        for node in self._computed - self._named.keys():
            self._unnamed[_NUMBER.sub("", node.name)].append(node)
        # An op that gives an output is named after the call, so any of these may be a part of it.
        self._closing = walk.reachable(
            (source[names.node_of(own)] for name, own in ends.items() if not self._is_input(name)),
            lambda n: () if n in self._named or n.op in traits.LAYER_OPS else self._before[n],
        )
        # For each of the conversion's nodes, the nearest nodes of the source at or before it.
        self._reached: dict[str, set[Node]] = {}

    def pairs(self) -> Pairs:
        """Returns the source's tensors with the conversion's. Of several, the last one counts."""
        found: dict[str, str] = {}
        unsure: list[str] = []
        for node in self._lite:
            after = {n for t in node.inputs for n in self._reached.get(names.node_of(t), ())}
            if node.op == "Placeholder" and node.name in self._ends:
                after = {self._source[names.node_of(self._ends[node.name])]}
            self._reached[node.name] = after
            if not (after and self._lite.is_lite_op(node.op)):
                continue
            count = len(node.attrs[ops.TENSOR_NAMES])
            if not (count and (chain := self._chain(node, after))):
                continue
            if not (result := self._result(node, chain, after)):
                unsure.append(chain[-1].name)
                continue
            for port in range(count):
                own, lite = names.join(result.name, port), names.join(node.name, port)
                if self._fits(own, lite):
                    found[own] = lite
                    self._reached[node.name] = {result}
        for lite, own in self._ends.items():
            last, port = walk.source(self._source, own)
            if last and self._lite.is_lite_op(self._lite[names.node_of(lite)].op):
                found[names.join(last.name, port)] = lite
        tensors = _inverted(_inverted(found))
        reshaped = [own for own, lite in tensors.items() if self._is_reshaped(own, lite)]
        return Pairs(tensors, dict(self._fused(tensors)), unsure, reshaped)

    def _fused(self, tensors: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Yields each layer whose op gives a paired tensor, with that tensor."""
        paired = {self._source[names.node_of(own)] for own in tensors}

        def unpaired_sources(node: Node) -> list[Node]:
            return [other for other in self._before[node] if other not in paired]

        for own, lite in tensors.items():
            op = self._lite[names.node_of(lite)]
            while op.op in _PASSING_OPS and op.inputs:
                op = self._lite[names.node_of(op.inputs[0])]
            if op.op in traits.LAYER_OPS:
                region = walk.reachable([self._source[names.node_of(own)]], unpaired_sources)
                if len(layers := [n.name for n in region if n.op in traits.LAYER_OPS]) == 1:
                    yield layers[0], own

    def _chain(self, node: Node, after: set[Node]) -> list[Node]:
        """Returns the source's nodes that an op stands for, in order, or none if that is unsure."""
        parts = _name_parts(node)
        own = self._spellings(parts[0], is_last=len(parts) == 1)
        starts = [start for start in own if self._follows(start, after)]
        if not starts:
            return []
        named = self._named_in(node)
        activation = ops.activation(node)
        chain = [min(starts, key=self._order.__getitem__)]
        end, is_active = 1, not activation or chain[0].op in _ACTIVATIONS.get(activation, ())
        while len(chain) < _MAX_FUSED and len(readers := self._readers[chain[-1]]) == 1:
            if (step := readers[0]).op in traits.LAYER_OPS:
                break
            chain.append(step)
            if not is_active and step.op in _ACTIVATIONS.get(activation, ()):
                end, is_active = len(chain), True
            elif step in named or (end == len(chain) - 1 and self._is_merged(*chain[-2:])):
                end = len(chain)
        # The converter also makes an activation of other ops, such as a Maximum, and names those.
        is_named = len(parts) > 1 and chain[end - 1].op not in traits.LAYER_OPS
        return chain[:end] if is_active or is_named else []

    def _result(self, node: Node, chain: list[Node], after: set[Node]) -> Node | None:
        """Returns the last of the source's nodes that an op stands for, or None if that is unsure.

        That is the end of its chain, or a later node whose name has lost its number. Every other
        node that went into the op has to lead to it.
        """
        last, named = chain[-1], self._named_in(node)
        if len(_name_parts(node)) == 1 or ops.activation(node):
            return last
        taken = after | set(chain)

        def is_free(other: Node) -> bool:
            return other.op not in traits.LAYER_OPS and self._named[other] == (other in named)

        def sources(other: Node) -> list[Node]:
            return [n for n in self._before[other] if n in self._computed and n not in taken]

        def is_inside(other: Node) -> bool:
            """Whether a node is computed from the op's inputs with no part of any other op."""
            way = walk.reachable([other], lambda n: sources(n) if is_free(n) else ())
            return all(is_free(n) and self._before[n] for n in way)

        listed = {n for n in (named & self._computed) - taken if is_inside(n)} | {last}
        hidden = {
            other
            for known in named
            for other in self._unnamed.get(_NUMBER.sub("", known.name), ())
            if is_inside(other) and self._follows(other, {last})
        }
        result = max(hidden | {last}, key=self._order.__getitem__)
        may_end_sooner = result in hidden & self._closing and self._follows(last, listed)
        return result if self._follows(result, listed | hidden) and not may_end_sooner else None

    def _is_input(self, tensor: str) -> bool:
        return self._lite[names.node_of(tensor)].op == "Placeholder"

    def _is_merged(self, first: Node, second: Node) -> bool:
        """Returns whether two nodes that each add a constant have become one op.

        If the constants are equal, that op may have only the first node's name.
        """
        return second not in self._named and all(
            node.op in traits.ADD_OPS and not self._computed.issuperset(self._before[node])
            for node in (first, second)
        )

    def _named_in(self, node: Node) -> set[Node]:
        """Returns the source's nodes that the name of an op's result lists."""
        parts = _name_parts(node)
        return {
            other
            for at, part in enumerate(parts, 1)
            for other in self._spellings(part, is_last=at == len(parts))
        }

    def _spellings(self, part: str, *, is_last: bool) -> list[Node]:
        """Returns the source's nodes that a part of a name may be, with or without added digits."""
        digits = len(part) - len(part.rstrip("0123456789")) if is_last else 0
        found = (part[: len(part) - cut] for cut in range(min(digits, 4) + 1))
        return [self._source[name] for name in found if name in self._source.by_name]

    def _follows(self, node: Node, after: set[Node]) -> bool:
        """Returns whether a node is, or is computed from, each of some others."""
        earliest = min(map(self._order.__getitem__, after))

        def sources(other: Node) -> list[Node]:
            return [n for n in self._before[other] if self._order[n] >= earliest]

        return after <= walk.reachable([node], sources)

    def _fits(self, own: str, lite: str) -> bool:
        """Returns whether two tensors may have one shape, but for batch size and axes of size 1."""
        first, second = self._shapes[0][own].dims, self._shapes[1][lite].dims
        if first is None or second is None:
            return True
        if len(first) == len(second):
            return Shape(first[1:]).admits(second[1:])
        a, b = (tuple(size for size in dims[1:] if size != 1) for dims in (first, second))
        return bool(first and second) and Shape(a).admits(b)

    def _is_reshaped(self, own: str, lite: str) -> bool:
        first, second = self._shapes[0][own].dims, self._shapes[1][lite].dims
        return first is not None and second is not None and len(first) != len(second)


def _inverted(pairs: Mapping[str, str]) -> dict[str, str]:
    """Returns a mapping the other way round. Of keys that share a value, the last one stays."""
    return {value: key for key, value in pairs.items()}
