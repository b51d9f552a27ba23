"""Measures the difference between two graphs at each tensor that both have."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tfnb.compare.batch import Batch
from tfnb.compare.deviation import Deviation, Tally, are_comparable
from tfnb.compare.forms import Form, Forms
from tfnb.compare.lite.layers import Pairs, paired
from tfnb.compare.subject import Subject
from tfnb.core import bodies, limits, names, traits, walk
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted, listing
from tfnb.runtime.executor import Observer

_MAX_ITERATIONS = 100
# A share of a float32's size that a few roundings can make up.
_ROUNDING = 1e-6
_CANCELLING_OPS = frozenset({"Mean", "Sum", "MEAN", "SUM"})
# A layer's name, and how often it has run before.
_Key = tuple[str, int]


class Layer(NamedTuple):
    """The difference in one tensor.

    Attributes:
        node: The node that gives it in the first graph.
        op: That node's op.
        total: All of the difference, with what came from the layers before it.
        own: What it adds by itself, or None if that could not be measured.
        compared_with: The second graph's tensor.
        together_with: The layers and loops before it that have no row, whose error is in `own`.
    """

    node: str
    op: str
    total: Deviation
    own: Deviation | None
    compared_with: str
    together_with: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layers:
    """The differences along a network.

    Attributes:
        graph: The first graph, with its calls inlined.
        rows: A `Layer` for each tensor that both graphs computed, in the order of the run.
        notes: What was left out, and why.
    """

    graph: Graph
    rows: Sequence[Layer]
    notes: Sequence[str]


class Tracer:
    """A runner of two graphs, which measures the difference in each layer as it goes.

    The second graph runs first, and its layers' values are kept. The first then runs with each
    layer's result replaced by the second's. Both thus compute the next layer from the same inputs,
    and what differs there is that layer's own error. A last, free run gives the total error.
    """

    def __init__(self, before: Subject, after: Subject, inputs: Sequence[TensorId]) -> None:
        self._before, self._after = before.inlined(inputs), after.inlined(inputs)
        old, new = (
            Forms(s.graph, s.fetches.values(), s.own_inputs(inputs).values())
            for s in (self._before, self._after)
        )
        self._is_converted = bool(before.lite or after.lite)
        if self._is_converted:
            pairs, rescaled = self._converted_pairs(old, new, inputs), set[str]()
        else:
            pairs, rescaled = Pairs(old.paired_with(new)), old.rescaled(new) | new.rescaled(old)
        shared = pairs.tensors
        self._folded = [layer for layer in shared if layer in rescaled]
        self._old = {layer: old.by_layer[layer] for layer in shared if layer not in rescaled}
        self._new = {layer: new.by_layer[shared[layer]] for layer in self._old}
        # For each layer that should be measured, the tensor that would show its error.
        self._shown_in = {
            layer: layer if layer in shared else pairs.fused.get(layer)
            for layer, form in old.by_layer.items()
            if (form.node.op in traits.LAYER_OPS or layer in pairs.unsure) and layer not in rescaled
        }
        self._misshapen: set[str] = set()
        self._total: dict[str, Tally] = {}
        self._own: dict[str, Tally] = {}
        self._too_large: dict[str, None] = {}
        self._is_cut_short = False
        self._failure = ""
        if self._is_converted:
            self._watch()

    def _converted_pairs(self, old: Forms, new: Forms, inputs: Sequence[TensorId]) -> Pairs:
        """Pairs the layers of a conversion."""
        before, after = self._before, self._after
        same = after.own_inputs(inputs) | {before.fetches[n]: k for n, k in after.fetches.items()}
        ends = {names.join(*a): names.join(*b) for a, b in same.items()}
        found = paired(before.graph, after.graph, ends)
        pairs = {a: b for a, b in found.tensors.items() if a in old.by_layer and b in new.by_layer}
        return found._replace(tensors=pairs)

    def _watch(self) -> None:
        """Tells each TensorFlow Lite model which of its tensors to keep."""
        self._before, self._after = (
            replace(subject, watched=[(form.node.name, form.port) for form in forms.values()])
            for subject, forms in ((self._before, self._old), (self._after, self._new))
        )

    def run(self, batch: Batch) -> tuple[dict[str, Array], dict[str, Array]]:
        """Measures the layers on a batch, and returns both graphs' outputs."""
        kept: dict[_Key, Array] = {}
        room = limits.RUN_BYTES.value // 3

        def keep(key: _Key, form: Form, outputs: list[Any], values: Array) -> None:
            nonlocal room
            if values.nbytes > room:
                self._too_large[key[0]] = None
            else:
                kept[key], room = values, room - values.nbytes

        actual = self._after.run(batch.fed, [self._observer(self._new, keep)])
        shapes = {value.shape for value in actual.values()}
        settled: set[_Key] = set()
        is_free = True

        def add(tallies: dict[str, Tally], key: _Key, values: Array) -> None:
            # Only a tensor that is shaped as an output is can hold the same predictions.
            has_scores = tallies is self._total and values.shape in shapes
            tally = tallies.setdefault(key[0], Tally(key[0]))
            tally.add(values, kept[key], batch, has_scores=has_scores)

        def counterpart(key: _Key, values: Array) -> Array | None:
            # A converter may give a name to a tensor that it has laid out in another way.
            other = kept.get(key)
            if other is None or not self._is_converted:
                return other
            if other.squeeze().shape != values.squeeze().shape:
                self._misshapen.add(key[0])
                return None
            kept[key] = other.reshape(values.shape)
            return kept[key]

        def force(key: _Key, form: Form, outputs: list[Any], values: Array) -> None:
            nonlocal is_free
            if (other := counterpart(key, values)) is None:
                return
            add(self._own, key, values)
            if is_free:  # Until the first result is replaced, this run is the free one too.
                add(self._total, key, values)
                settled.add(key)
            fits = other.shape == values.shape and are_comparable(values, other)
            if fits and not np.array_equal(values, other):
                form.write(outputs, other)
                is_free = False

        def measure(key: _Key, form: Form, outputs: list[Any], values: Array) -> None:
            if counterpart(key, values) is not None and key not in settled:
                add(self._total, key, values)

        if self._before.lite:  # LiteRT cannot go on from a value that it is handed.
            return self._before.run(batch.fed, [self._observer(self._old, measure)]), actual
        try:
            expected = self._before.run(batch.fed, [self._observer(self._old, force)])
        except TfnbError as error:
            if is_free:
                raise
            self._failure = self._failure or str(error)
        if not is_free:
            expected = self._before.run(batch.fed, [self._observer(self._old, measure)])
        return expected, actual

    def _observer(
        self, forms: Mapping[str, Form], visit: Callable[[_Key, Form, list[Any], Array], None]
    ) -> Observer:
        """Returns an observer for one run, which calls `visit` with each layer's values."""
        by_node = defaultdict(list)
        for layer, form in forms.items():
            by_node[form.node.name].append((layer, form))
        runs = Counter[str]()

        def observe(function: str, node: Node, outputs: list[Any], seconds: float) -> None:
            for layer, form in by_node.get(node.name, ()):
                if runs[layer] == _MAX_ITERATIONS:
                    self._is_cut_short = True
                elif node.op == form.node.op and (values := form.read(outputs)) is not None:
                    visit((layer, runs[layer]), form, outputs, values)
                    runs[layer] += 1

        return observe

    def result(self) -> Layers:
        """Returns the figures for all the batches that were run."""
        own = {} if self._failure else {name: tally.result() for name, tally in self._own.items()}
        compared = self._old.keys() - (self._misshapen - self._total.keys())
        unpaired = dict.fromkeys(k for k, shown in self._shown_in.items() if shown not in compared)
        rows = [
            Layer(
                *(node.name, node.op, tally.result(), own.get(name), self._new[name].tensor),
                self._left_out_before(node, compared, unpaired),
            )
            for name, tally in self._total.items()
            for node in [self._old[name].node]
            if name not in self._too_large
        ]
        notes = []
        if self._folded:
            notes.append(
                f"the layers leave out {listing(self._folded, limit=2)}, since a later node has "
                "been folded in; their error shows in that node"
            )
        if unpaired:
            notes.append(
                f"the layers leave out {listing(list(unpaired), limit=2)}, which the second graph "
                "lacks or calls otherwise; their error shows in the next layer that both have"
            )
        if self._too_large:
            notes.append(
                f"the layers leave out {counted(len(self._too_large), 'tensor')}, from "
                f"{next(iter(self._too_large))!r} on, for which there was no room; use smaller "
                f"inputs, or raise {limits.RUN_BYTES.variable}"
            )
        if self._is_cut_short:
            notes.append(f"layers in loops are measured in the first {_MAX_ITERATIONS} iterations")
        converted = (node for s in (self._before, self._after) for node in s.lite or ())
        if any(bodies.parts(node) and node.inputs for node in converted):
            notes.append("the layers leave out what runs inside a TensorFlow Lite loop or branch")
        if self._before.lite:
            notes.append(
                "each layer's own error is unknown, since LiteRT cannot compute a layer from the "
                "second model's values; give the source first to measure it"
            )
        if self._failure:
            notes.append(
                "each layer's own error is unknown, since the first graph fails on the second's "
                f"values: {self._failure}"
            )
        return Layers(self._before.graph, _without_noise(self._before.graph, rows), notes)

    def _left_out_before(
        self, node: Node, compared: Collection[str], unpaired: Collection[str]
    ) -> tuple[str, ...]:
        """Returns the unmeasured layers and loops between a node and the rows before it."""
        graph = self._before.graph

        def sources(reader: Node) -> list[Node]:
            read = () if reader.op in traits.MEASURING_OPS else reader.inputs
            rest = (names.node_of(t) for t in read if names.plain(t) not in compared)
            return [graph[name] for name in rest if name in graph.by_name]

        way = walk.reachable(sources(node), sources) if unpaired or self._is_converted else ()
        hidden = (n for n in way if n.name in unpaired or (self._is_converted and bodies.parts(n)))
        return tuple(sorted(n.name for n in hidden))


def _without_noise(graph: Graph, rows: Sequence[Layer]) -> list[Layer]:
    """Returns layers in which one that is zero but for rounding is held to its input's peak.

    The mean of centred values is such a layer. Against its own peak, any error would look huge.
    """
    measured = {row.total.tensor: row.total.peak for row in rows}
    peaks: dict[str, float] = {}  # By node: its own peak, or else that of the layers before it.
    noisy: dict[str, float] = {}
    for node in walk.in_order(graph):
        inherited = max((peaks.get(names.node_of(t), 0) for t in node.inputs), default=0)
        own = measured.get(node.name, math.nan)
        may_cancel = node.op in _CANCELLING_OPS or not noisy.keys().isdisjoint(node.sources)
        if may_cancel and 0 < own <= _ROUNDING * inherited:
            noisy[node.name] = inherited
        peaks[node.name] = own if own >= 0 and node.name not in noisy else inherited
    return [
        row._replace(total=row.total.against(peak), own=row.own and row.own.against(peak))
        if (peak := noisy.get(row.total.tensor))
        else row
        for row in rows
    ]
