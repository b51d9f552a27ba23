"""Follows the batch through a graph, by inferring its shapes at a telling batch size.

That size is a prime which divides no other dimension. Any dimension that it divides therefore has
the batch, even where it is merged with other axes. Each node is mended just before it is inferred,
so that the nodes after it see the batch too.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from tfnb.analysis.inferred_graph import Given, InferredGraph
from tfnb.compare.rows import Layout
from tfnb.core import bodies, names, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.ops.dims import Dim, Dims, OpError
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.batch import declared, demands, rules
from tfnb.rewrite.batch.inputs import Inputs
from tfnb.rewrite.batch.mends import RANDOM_OPS, Mend, Obstacle, PerRow, Site

_SMALLEST_PRIME = 101


class Mark(NamedTuple):
    """What shapes do not tell of a node's outputs.

    Attributes:
        is_touched: They depend on an input that has the batch.
        is_random: They are drawn at random, and depend on no such input.
        outer: As in a `Layout`.
        dropped_by: The node that removed the batch axis in the original, if they now keep it.
    """

    is_touched: bool = False
    is_random: bool = False
    outer: int = 1
    dropped_by: str = ""


@dataclass
class Trail:
    """One walk through a graph and its functions, and what it found.

    Attributes:
        base: The batch size at which the original runs.
        prime: The one that is inferred with.
        is_mending: Whether nodes are mended, or only inferred.
        ignored: The nodes that clash in the original too.
        choices: Which reading to take of each node that has several. By default, the first.
        demands: For inputs that have to gain the batch, by their reader and place, the axis.
        steps: For those that are constants which count up, what is added from row to row.
        zeros: Those constants that are one 0, whose second reading is the index of the only row.
        readings: How many readings each node has, in the order of the walk.
        probes: The last inference of each function, and of the top level under "".
        elements: The shape of what is stored in each list, by the node that makes it.
        clashes: The inputs of each node that could not take them, in any iteration.
    """

    graph: Graph
    inputs: Inputs
    base: int
    prime: int
    is_mending: bool = False
    ignored: Collection[Site] = ()
    choices: Mapping[Site, int] = field(default_factory=dict)
    demands: dict[Site, dict[int, int]] = field(default_factory=dict)
    steps: dict[tuple[Site, int], Array] = field(default_factory=dict)
    zeros: set[Site] = field(default_factory=set)
    readings: dict[Site, int] = field(default_factory=dict)
    probes: dict[str, "Probe"] = field(default_factory=dict)
    elements: dict[Site, Dims | None] = field(default_factory=dict)
    clashes: dict[Site, list[TensorInfo]] = field(default_factory=dict)

    def walk(self) -> None:
        """Infers the graph, and starts again whenever an earlier node turns out to need a mend."""
        given = {key: TensorInfo(dims) for key, dims in self.inputs.shapes(self.prime).items()}
        while True:
            self.readings, self.probes, self.elements, self.clashes = {}, {}, {}, {}
            try:
                Probe(self, "", self.graph, given)
            except demands.Restart:
                continue
            self.readings |= dict.fromkeys(self.zeros, 2)
            return

    @property
    def mended(self) -> list[Site]:
        """The nodes that have to change, other than in the shapes that they declare."""
        return [(scope, name) for scope, probe in self.probes.items() for name in probe.mends]

    def free_prime(self) -> int:
        """Returns a prime that divides none of the dimensions and small integers that were seen."""
        seen: set[Dim] = set()
        for infos in (i for probe in self.probes.values() for i in probe.outputs.values()):
            for info in infos:
                seen.update(info.dims or ())
                if info.dtype and info.dtype.is_integer and (info.size or 0) <= 8:
                    seen.update(info.ints() or ())
        numbers = [number for number in seen if number]
        primes = (n for n in count(_SMALLEST_PRIME) if all(n % d for d in range(2, n)))
        return next(p for p in primes if all(number % p for number in numbers))

    def axis(self, dims: Dims | None) -> int | None:
        """Returns the first axis that has the batch, or None."""
        return next((at for at, dim in enumerate(dims or ()) if self.has_batch(dim)), None)

    def has_batch(self, dim: Dim) -> bool:
        """Returns whether a dimension grows with the batch."""
        return dim is not None and dim > 0 and dim % self.prime == 0

    def original(self, dims: Dims) -> Dims:
        """Returns dimensions as they are at the original's batch size."""
        return tuple(d // self.prime * self.base if d and self.has_batch(d) else d for d in dims)

    def stretch(self, info: TensorInfo, axis: int) -> TensorInfo:
        """Returns what is known of a tensor once it is repeated for each row along an axis."""
        dims = list(info.dims or ())
        dims[axis] = (dims[axis] or 0) // self.base * self.prime
        return TensorInfo(tuple(dims), info.dtype)


class Probe(InferredGraph):
    """The shapes in the top level or in one function, as they are after the mends.

    Attributes:
        caller: The probe and the node that called this function, or None at the top level.
        mends: The change to each node that needs one.
    """

    def __init__(
        self,
        trail: Trail,
        scope: str,
        graph: Graph,
        given: Given,
        caller: "tuple[Probe, Node] | None" = None,
    ) -> None:
        self.trail, self.scope, self.caller = trail, scope, caller
        self.mends: dict[str, Mend] = {}
        self.marks: dict[str, Mark] = {}
        self._fed = given
        self._current: Node | None = None
        trail.probes[scope] = self
        super().__init__(graph, {}, self._infer_call, trail.graph)

    def site(self, node: Node) -> Site:
        """Returns where a node of this graph is in the whole model."""
        return self.scope, node.name

    def mark(self, tensor: str) -> Mark:
        """Returns the mark of the node that gives a tensor."""
        return self.marks.get(names.node_of(tensor), Mark())

    def layout(self, tensor: str) -> Layout | None:
        """Returns where the batch is in a tensor, or None if its shape does not show any."""
        axis, mark = self.trail.axis(self[tensor].dims), self.mark(tensor)
        return None if axis is None else Layout(axis, mark.outer, bool(mark.dropped_by))

    def outer(self, tensor: str) -> "tuple[Probe, Node, int] | None":
        """Returns the caller, and the place of its input, that an argument comes from."""
        node = self.graph[names.node_of(tensor)]
        if node.op != bodies.ARGUMENT or self.caller is None:
            return None
        probe, call = self.caller
        return probe, call, node.attrs["index"] + bodies.first_passed(call)

    def _recorded_shapes_are_fresh(self) -> bool:
        return False

    def _infer(self, node: Node) -> list[TensorInfo]:
        trail = self.trail
        if (node.name, 0) in self._fed and node.op in traits.PLACEHOLDER_OPS | {bodies.ARGUMENT}:
            self.marks[node.name] = self._first_mark(node)
            dtype = node.attrs.get("dtype") or node.attrs.get("T")
            return [self._fed[node.name, 0].with_status(dtype, False)]
        is_mending = trail.is_mending and self.site(node) not in trail.ignored
        if trail.prime != trail.base:
            rules.refuse_misuse(self, node)
        readings = rules.readings(self, node) if is_mending else [rules.Reading()]
        trail.readings[self.site(node)] = len(readings)
        reading = readings[min(trail.choices.get(self.site(node), 0), len(readings) - 1)]
        mend = demands.with_demanded(self, node, reading.mend)
        self.mends.pop(node.name, None)
        if mend:
            self.mends[node.name] = mend
        infos = self.tried(node, mend)
        if node.name in self.clashes:
            trail.clashes.setdefault(self.site(node), [self[tensor] for tensor in node.inputs])
        for (name, port), info in self._fed.items():
            if name == node.name and port < len(infos):
                infos[port] = info.with_status(infos[port].dtype, False)
        self.marks[node.name] = self._next_mark(node, infos, reading)
        if is_mending:
            demands.check(self, node)
        declared.note_elements(self, node, infos)
        return infos

    def tried(self, node: Node, mend: Mend) -> list[TensorInfo]:
        """Infers a node as it would be after a mend. Any clash is left in `clashes`."""
        trail, changed = self.trail, mend.node or node
        inputs = dict(enumerate(self[tensor] for tensor in changed.inputs))
        for place, sizes in mend.sizes.items():
            old = inputs[place].ints() or ()
            values = [
                old[at] if v is None else v.factor * trail.prime if isinstance(v, PerRow) else v
                for at, v in enumerate(sizes)
            ]
            made = TensorInfo.of_ints(values if inputs[place].dims else values[0])
            inputs[place] = made.with_status(inputs[place].dtype, False)
        for place, axis in mend.stretched.items():
            inputs[place] = trail.stretch(inputs[place], axis)
        for place in mend.first_row:
            inputs[place] = TensorInfo((inputs[place].dims or ())[1:], inputs[place].dtype)
        # TensorFlow checks the shapes in a branch that is never taken, too.
        if changed.op in traits.SWITCH_OPS | traits.BRANCH_OPS and len(inputs) > 1:
            place = int(changed.op in traits.SWITCH_OPS)
            inputs[place] = TensorInfo(inputs[place].dims, inputs[place].dtype)
        for place in declared.element_shape_inputs(self.graph, changed):
            inputs[place] = TensorInfo.of(np.asarray(-1, np.int32))
        # No node has such a name, so these stand for the inputs without hiding any.
        self.outputs |= {f"#{place}": [info] for place, info in inputs.items()}
        changed = declared.loosened(self, changed).replace(inputs=[f"#{at}" for at in inputs])
        self._current = node
        try:
            return super()._infer(changed)
        finally:
            for place in inputs:
                del self.outputs[f"#{place}"]

    def _infer_call(self, function: FunctionRef, inputs: Sequence[TensorInfo]) -> list[TensorInfo]:
        """Infers a function for the node that is being inferred. Shape rules get this as `call`."""
        node, graph = self._current, self.trail.graph
        assert node
        if function.name in self._scopes():
            raise OpError(f"{function.name!r} calls itself")
        body = bodies.body(graph, graph.function(function.name), function.attrs)
        arguments = [(n.name, 0) for n in bodies.arguments(body)]
        given = dict(zip(arguments, inputs, strict=True))
        inner = Probe(self.trail, function.name, body, given, (self, node))
        infos = [info for *_, info in demands.results(inner)]
        if bodies.parts(node).get("body") == function and self.trail.is_mending:
            demands.agree_in_loop(self, node, inputs, inner)
        return infos

    def _scopes(self) -> Iterator[str]:
        probe: Probe | None = self
        while probe:
            yield probe.scope
            probe = probe.caller[0] if probe.caller else None

    def _first_mark(self, node: Node) -> Mark:
        """Returns the mark of an input or an argument."""
        if not (outer := self.outer(node.name)):
            return Mark(is_touched=(node.name, 0) in self.trail.inputs.batched)
        probe, call, place = outer
        # From its second iteration on, any of a loop's values may depend on any other.
        is_touched = any(probe.mark(tensor).is_touched for tensor in call.inputs)
        return probe.mark(call.inputs[place])._replace(is_touched=is_touched)

    def _next_mark(self, node: Node, infos: list[TensorInfo], reading: rules.Reading) -> Mark:
        """Returns a node's mark, from those of its inputs unless its reading says otherwise."""
        trail, marks = self.trail, list(map(self.mark, node.inputs))
        own = next(
            (i.dims[a] for i in infos if i.dims and (a := trail.axis(i.dims)) is not None), 0
        )
        is_touched = bool(own) or any(mark.is_touched for mark in marks)
        is_random = not own and (node.op in RANDOM_OPS or any(mark.is_random for mark in marks))
        mark = Mark(is_touched, is_random)
        for tensor in node.inputs if own else ():
            dims, before = self[tensor].dims, self.mark(tensor)
            if dims and (axis := trail.axis(dims)) is not None:
                # Ops that grow the batch axis, such as SpaceToBatchND, put their part in front.
                outer = max(before.outer * (own or 1) // (dims[axis] or 1), 1)
                mark = mark._replace(outer=outer, dropped_by=before.dropped_by)
                break
        if reading.outer is not None:
            mark = mark._replace(outer=reading.outer)
        return mark if reading.dropped_by is None else mark._replace(dropped_by=reading.dropped_by)

    def obstacle(self, node: Node, reason: str, *, is_final: bool = False) -> Obstacle:
        """Returns the obstacle that a node is."""
        return Obstacle(self.site(node), f"{node.name!r} ({node.op}) {reason}", is_final=is_final)
