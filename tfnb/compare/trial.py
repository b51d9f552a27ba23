"""Chooses the inputs on which graphs are compared: every sample, or several random draws."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfnb import spelling
from tfnb.compare.batch import Batch
from tfnb.compare.cutting import Cutter
from tfnb.compare.deviation import is_float
from tfnb.compare.random_inputs import RandomInput, Spread, index_inputs, inner_inputs, read_inputs
from tfnb.compare.samples import resolve_sample
from tfnb.compare.subject import Subject
from tfnb.core import bodies, edits, limits, names
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.model.resolver import ResolvedShapes
from tfnb.progress import progress_bar
from tfnb.runtime.feeds import Feeds, resolve_feeds, with_names

# Each draw's spreads, from the widest to the narrowest. The first draw is tame.
_SMALL = (Spread(1, is_signed=True),)
_LARGE = (Spread(10, is_signed=True), *_SMALL, Spread(10, is_signed=False))
_INDICES = tuple(Spread(10**digits - 1, is_signed=False) for digits in (5, 4, 3, 2))
_DRAWS = (_SMALL, _LARGE, _LARGE)
_RANDOM_ROWS = 2
# Roughly the most that one run may compute, where the batch size is open.
_BATCH_BYTES = 256 << 20


@dataclass(frozen=True)
class Trial:
    """The inputs of a comparison.

    Attributes:
        batches: The feeds of each run, by the first graph's tensors.
        ran_on: What they are, in words such as "360 samples".
        notes: What else a reader of the results should know about them.
        doubts: Why a difference in the results may mean less than it seems to.
    """

    batches: Sequence[Batch]
    ran_on: str
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    @property
    def inputs(self) -> list[TensorId]:
        """The tensors that are fed."""
        return list(dict.fromkeys(key for batch in self.batches for key in batch.fed))


def trial_for(
    subjects: Sequence[Subject],
    sets: Sequence[Mapping[str, Any]] = (),
    *,
    feeds: Feeds = None,
    labels: Array | None = None,
    inputs: Iterable[str] = (),
    input_shapes: ResolvedShapes | None = None,
) -> Trial:
    """Returns inputs that all the subjects take. The first one's names are used.

    Args:
        subjects: The graphs to run.
        sets: The samples, as `load_samples` gives them.
        feeds: Values that go with every sample.
        labels: Those of the samples.
        inputs: Tensors that get random values as Placeholders do, unless they are given some.
        input_shapes: For random values, and to fix the batch size.
    """
    trial = _inputs(subjects, sets, feeds, labels, inputs, input_shapes)
    notes = (*trial.notes, *subjects[-1].notes)
    return replace(trial, notes=notes, doubts=(*trial.doubts, *_chance(subjects[0], trial.inputs)))


def _chance(subject: Subject, fed: Iterable[TensorId]) -> Iterator[str]:
    """Yields a remark if the outputs depend on random ops that state no seed."""
    graph, ends = subject.graph, (name for name, _ in subject.fetches.values())
    needed = map(graph.by_name.__getitem__, edits.ancestors(graph, ends, {name for name, _ in fed}))
    drawing = sorted(
        node.name
        for node in bodies.with_called(graph, list(needed))
        if (signature := graph.op_signature(node.op)) and "seed2" in signature.attrs
        if not (node.attrs.get("seed") or node.attrs.get("seed2"))
    )
    if drawing:
        yield (
            f"the graph draws random numbers in {listing(drawing, limit=2)}, which are the same "
            "in both graphs only while the names are"
        )


def _inputs(
    subjects: Sequence[Subject],
    sets: Sequence[Mapping[str, Any]],
    feeds: Feeds,
    labels: Array | None,
    inputs: Iterable[str],
    input_shapes: ResolvedShapes | None,
) -> Trial:
    """Returns the samples in batches or, without any, random draws."""
    first = subjects[0]
    cutter = Cutter(subjects, input_shapes, min(_BATCH_BYTES, limits.RUN_BYTES.value // 2))
    feeds = with_names(first.graph, feeds, first.fetches.values())
    given = resolve_feeds(first.graph, feeds, any_shape=not sets)
    offered = list(map(names.split, inputs))
    if not (given or sets or offered):
        offered = list(map(names.split, inner_inputs(first.graph, first.fetches.values())))

    def lacking(fed: Iterable[TensorId]) -> list[RandomInput]:
        read = read_inputs(first.graph, first.fetches.values(), [*fed, *offered])
        found = (
            RandomInput.of(first.graph, k, input_shapes, first.seed) for k in read if k not in fed
        )
        return [source._replace(dims=tuple(cutter.dims(source.key) or ())) for source in found]

    if not sets and (sources := lacking(given)):
        return _Draws(subjects, resolve_feeds(first.graph, feeds), sources, cutter).trial()
    if not (sets or given):
        return Trial([Batch({}, [0])], "1 run, as the outputs need no input")
    resolved = [resolve_sample(first, one, given) for one in sets]
    batches: list[Batch] = []
    drawn: dict[str, None] = {}
    for batch in cutter.batches([fed for fed, _ in resolved] or [given], given if sets else {}):
        fed = {**given, **batch.fed}
        filled = {s.key: s.tame(batch.rows or 1, batch.samples[0]) for s in lacking(fed)}
        batches.append(replace(batch, fed=fed | filled))
        drawn |= dict.fromkeys(names.join(*key) for key in filled)
    unused = list(dict.fromkeys(name for _, ignored in resolved for name in ignored))
    notes = [f"not used, as no input has that name: {listing(unused)}"] if unused else []
    if drawn:
        notes.append(f"the samples have no {listing(list(drawn))}, so its values are random")
    return Trial(_with_labels(batches, labels), _described(batches), notes)


def _with_labels(batches: Sequence[Batch], labels: Array | None) -> Sequence[Batch]:
    """Returns the batches with their samples' labels, or raises unless each has one."""
    if labels is None:
        return batches
    count = sum(batch.count for batch in batches)
    if len(labels) != count:
        raise TfnbError(f"there are {counted(len(labels), 'label')} for {counted(count, 'sample')}")
    return [replace(b, labels=labels[b.samples[0] : b.samples[-1] + 1]) for b in batches]


def _described(batches: Sequence[Batch]) -> str:
    """Says how many samples there are and, if they were cut, into what."""
    samples = counted(sum(batch.count for batch in batches), "sample")
    if len(batches) == 1 and batches[0].rows <= batches[0].count:
        return samples
    rows = max(batch.rows for batch in batches)
    if rows <= 1:
        return f"{samples}, one at a time"
    is_padded = any(batch.rows > batch.count for batch in batches)
    padding = " (the last is filled up with repeats, which are not counted)" * is_padded
    return f"{samples}, in batches of {rows:,}{padding}"


class _Draws:
    """A maker of random inputs, which are as wide as the first graph can take."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        given: Mapping[TensorId, Array],
        sources: Sequence[RandomInput],
        cutter: Cutter,
    ) -> None:
        self._subjects, self._given, self._sources = subjects, given, sources
        self._notes: list[str] = []
        self._narrowed: dict[str, None] = {}
        self._indices = index_inputs(subjects[0].inlined(s.key for s in sources).graph, sources)
        batched = (k for k, value in given.items() if value.ndim and not (cutter.dims(k) or [0])[0])
        given_rows = next((len(given[key]) for key in batched), None)
        is_open = any(source.has_open_batch for source in sources)
        self._may_shrink = is_open and given_rows is None
        self._rows = given_rows or (_RANDOM_ROWS if is_open else 1)

    def trial(self) -> Trial:
        """Returns a tame draw and the wider ones."""
        with progress_bar(1 + len(_DRAWS), "draw", "Choosing inputs") as bar:
            usual = self._settle_batch_size()
            draws = [self._tame(0)]
            for draw, spreads in enumerate(_DRAWS, 1):
                bar.update()
                draws.append(self._widest(draw, spreads, usual))
        if self._narrowed:
            self._notes.append(
                f"{listing(list(self._narrowed))} got smaller or only positive values, since "
                "others make the first graph fail, or give NaN or infinity"
            )
        largest = max(self._sources, key=lambda source: draws[0][source.key].size)
        shape = draws[0][largest.key].shape
        rows = shape[0] if largest.has_open_batch or len(shape) > 1 else 0
        batches = [
            Batch(fed, [at] * (rows or 1), rows, is_draw=True) for at, fed in enumerate(draws)
        ]
        ran_on = counted(len(batches), "random input")
        if self._rows > 1 and any(source.has_open_batch for source in self._sources):
            ran_on += f", each a batch of {self._rows:,}"
        if self._given:
            ran_on += f", with the feeds for {listing([names.join(*k) for k in self._given])}"
        which = spelling.parameter("samples")
        if self._indices:
            self._notes.append(
                f"random values of {listing([names.join(*key) for key in self._indices])} look up "
                f"only some of a table's rows, and miss a change in the others; give {which}"
            )
        doubt = f"real inputs may err less or more than random ones; give {which}"
        return Trial(batches, ran_on, self._notes, [doubt])

    def _tame(self, draw: int) -> dict[TensorId, Array]:
        return {**self._given, **{s.key: s.tame(self._rows, draw) for s in self._sources}}

    def _settle_batch_size(self) -> int:
        """Falls back to a batch of 1 if need be, and returns the tame draw's `_odd_values`."""
        first, last = self._subjects[0], self._subjects[-1]
        try:
            usual = _odd_values(first, self._tame(0))
            if self._may_shrink:
                last.run(self._tame(0))
        except TfnbError as error:
            if not self._may_shrink:
                raise
            self._rows = 1
            usual = _odd_values(first, self._tame(0))
            last.run(self._tame(0))
            self._notes.append(
                f"the batch size is open, but only 1 was tried, since with 2 {error}"
            )
            warn(self._notes[-1])
        return usual

    def _widest(self, draw: int, spreads: Sequence[Spread], usual: int) -> dict[TensorId, Array]:
        """Returns a draw in which each input has the first of the spreads that does no harm."""

        def is_harmless(fed: Mapping[TensorId, Array]) -> bool:
            try:
                return _odd_values(self._subjects[0], fed) <= usual
            except TfnbError:
                return False

        fed = self._tame(draw)
        tried = {s.key: spreads for s in self._sources}
        tried |= dict.fromkeys(self._indices if spreads is _LARGE else (), (*_INDICES, *spreads))
        widest = fed | {s.key: s.wide(tried[s.key][0], self._rows, draw) for s in self._sources}
        if is_harmless(widest):
            return widest
        for source in self._sources:
            options = ({source.key: source.wide(s, self._rows, draw)} for s in tried[source.key])
            found = next(((at, o) for at, o in enumerate(options) if is_harmless(fed | o)), None)
            fed |= found[1] if found else {}
            if (not found or found[0]) and source.key not in self._indices:
                self._narrowed[names.join(*source.key)] = None
        return fed


def _odd_values(subject: Subject, fed: Mapping[TensorId, Array]) -> int:
    """Runs a graph, and returns how many of its results are NaN or infinite."""
    results = (value for value in subject.run(fed).values() if is_float(value))
    return sum(math.prod(value.shape) - int(np.isfinite(value).sum()) for value in results)
