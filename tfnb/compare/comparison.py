"""Compares two graphs' results on the same inputs. Every command and form asks here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from tfnb import spelling
from tfnb.compare.batch import Batch, Trial, with_progress
from tfnb.compare.deviation import Deviation, Tally
from tfnb.compare.layers import Layer, Layers, Tracer
from tfnb.compare.predictions import meant_for
from tfnb.compare.subject import Subject
from tfnb.core import names, walk
from tfnb.core.dtypes import Array
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import counted, listing, warn

if TYPE_CHECKING:
    import pandas as pd

    from tfnb.views.plot import Plot

_WORST_LAYERS = 3
_TOP_K_OPS = ("TopKV2", "TOPK_V2")


@dataclass(frozen=True)
class Comparison(HasTable, HasDiagram, view="comparison"):
    """The differences between two graphs' results on the same inputs.

    `table` has a row for each output, and `layers` one for each tensor that both graphs compute.
    `plot` shows the error along the network, and `diagram` colours the first graph by it.

    Attributes:
        outputs: For each output, its `tensor`, `error`, `relative`, `is_same` and other figures.
        first: The same for the earliest tensor that is not as in the first graph, or None if there
            is none or inner tensors were not traced. There may be one though the outputs agree.
        ran_on: The inputs, in words such as "360 samples" or "4 random inputs".
        notes: What else to know about the inputs.
    """

    outputs: tuple[Deviation, ...]
    first: Deviation | None = None
    ran_on: str = ""
    notes: tuple[str, ...] = ()
    _source: Layers | Callable[[], Layers] | None = field(default=None, compare=False, repr=False)

    @property
    def is_same(self) -> bool:
        """Whether all the outputs are shown to agree, up to rounding."""
        return bool(self.outputs) and all(output.is_same for output in self.outputs)

    @property
    def is_conclusive(self) -> bool:
        """Whether the outputs are shown either to agree or to differ."""
        return self.is_same or any(output.differs for output in self.outputs)

    @property
    def relative(self) -> float:
        """The largest relative error among the outputs, or NaN if none has one."""
        return max((d.relative for d in self.outputs if d.is_conclusive), default=math.nan)

    @property
    def layers(self) -> pd.DataFrame:
        """A DataFrame of each tensor's total error, and of the error that it adds by itself."""
        table: pd.DataFrame = self._view_module().layers_table(self)
        return table

    @property
    def worst_layers(self) -> tuple[str, ...]:
        """The names of up to three tensors that add the most error, the worst first."""
        return tuple(layer.total.tensor for layer in self._worst)

    @property
    def plot(self) -> Plot:
        """The error along the network, as a picture with `svg` and `save`."""
        plot: Plot = self._view_module().plot(self)
        return plot

    @cached_property
    def _traced(self) -> Layers:
        """The differences in the layers, which are measured now if they have not been."""
        assert self._source is not None
        return self._source if isinstance(self._source, Layers) else self._source()

    @property
    def _is_only_rounding(self) -> bool:
        """Whether every layer, given the same inputs, is shown to agree up to rounding."""
        rows = self._traced.rows
        return bool(rows) and all(layer.own and layer.own.is_same for layer in rows)

    @cached_property
    def _worst(self) -> list[Layer]:
        """The layers that add the most error. Rounding counts only if the outputs differ."""
        measured = [(layer.own, layer) for layer in self._traced.rows if layer.own]
        found = [(own, layer) for own, layer in measured if own.differs]
        if not found and any(output.differs for output in self.outputs):
            found = [(own, layer) for own, layer in measured if own.error > 0]
        return [layer for _, layer in sorted(found, key=lambda p: p[0].snr)[:_WORST_LAYERS]]

    def __repr__(self) -> str:
        return f"<Comparison of {counted(len(self.outputs), 'output')} on {self.ran_on}>"


class _Tallies:
    """A running measure of the difference in each output."""

    def __init__(self, trial: Trial, before: Subject) -> None:
        self._trial = trial
        # The first of some sorted scores is always the highest, whatever has changed.
        sources = {n: walk.source(before.graph, names.join(*k)) for n, k in before.fetches.items()}
        self._sorted = {
            n for n, (node, port) in sources.items() if node and not port and node.op in _TOP_K_OPS
        }
        self._by_name: dict[str, Tally] = {}

    def add(self, expected: dict[str, Array], actual: dict[str, Array], batch: Batch) -> None:
        """Adds both graphs' outputs for a batch."""
        for name, values in expected.items():
            tally = self._by_name.setdefault(name, Tally(name))
            tally.add(values, actual[name], batch, has_scores=name not in self._sorted)

    def result(self, layers: Layers | Callable[[], Layers]) -> Comparison:
        """Returns the comparison, and warns if an output lacks an accuracy that may be expected."""
        doubted = self._doubted()
        outputs = tuple(
            replace(tally.result(), accuracy=None) if name in doubted else tally.result()
            for name, tally in self._by_name.items()
        )
        notes = list(self._trial.notes)
        if unscored := self._unscored(outputs, doubted):
            notes.append(unscored)
            warn(unscored)
        if doubted and isinstance(layers, Layers):
            rows = [row._replace(total=replace(row.total, accuracy=None)) for row in layers.rows]
            layers = replace(layers, rows=rows)
        if any(output.differs for output in outputs):
            notes += self._trial.doubts
        return Comparison(outputs, None, self._trial.ran_on, tuple(notes), layers)

    def _doubted(self) -> list[str]:
        """Returns the outputs that the one set of labels fits, but may not be meant for."""
        labels = self._trial.batches[0].labels
        if labels is None or labels.dtype.names:
            return []
        fitting = {name: t.votes for name, t in self._by_name.items() if t.votes.accuracy}
        meant = meant_for(fitting)
        return [name for name in fitting if name not in meant]

    def _unscored(self, outputs: Sequence[Deviation], doubted: Sequence[str]) -> str:
        """Says which outputs have no accuracy in spite of the labels, or returns ""."""
        labels, scored = self._trial.batches[0].labels, [d.tensor for d in outputs if d.accuracy]
        if labels is None:
            return ""
        if doubted:
            why = f"seem to be for {listing(scored)}" if scored else "may be for any one of them"
            return (
                f"there is no accuracy for {listing(doubted)}, since the labels {why}; to say "
                f"which output they are for, give {spelling.parameter('labels')} as OUTPUT=KEY, "
                "or in Python as a dict by output"
            )
        advice = (
            "each should be a class that is counted from 0 or a one-hot row, and a lone score "
            "should be a probability"
        )
        if unfit := [name for name in labels.dtype.names or () if name not in scored]:
            return f"there is no accuracy for {listing(unfit)}, as the labels do not fit: {advice}"
        return "" if scored else f"there is no accuracy, since the labels fit no output: {advice}"


def compare(trial: Trial, before: Subject, after: Subject) -> Comparison:
    """Runs two graphs on a trial's inputs, and measures their outputs and their layers."""
    tallies, tracer = _Tallies(trial, before), Tracer(before, after, trial.inputs)
    for batch in with_progress(trial.batches, "Comparing"):
        tallies.add(*tracer.run(batch), batch)
    found = tallies.result(tracer.result())
    layers = found._traced
    # In a loop, an earlier node may only inherit the last iteration's error.
    sources = (layer.total for layer in layers.rows if layer.own and layer.own.error > 0)
    in_order = (*sources, *(layer.total for layer in layers.rows), *found.outputs)
    return replace(found, first=next((d for d in in_order if d.differs), None))


def compare_in_turn(
    trial: Trial, subjects: Sequence[Subject]
) -> list[tuple[Comparison, Comparison]]:
    """Compares each graph after the first with the first, and with the one before it.

    Each graph runs once for a batch. Layers are measured only when they are asked for.
    """
    pairs = [(a, b) for b in range(1, len(subjects)) for a in (0, b - 1)]
    tallies = {pair: _Tallies(trial, subjects[pair[0]]) for pair in pairs}
    for batch in with_progress(trial.batches, "Verifying"):
        results = [subject.run(batch.fed) for subject in subjects]
        for (a, b), tally in tallies.items():
            tally.add(results[a], results[b], batch)
    found = [
        tallies[a, b].result(partial(_layers, trial, subjects[a], subjects[b])) for a, b in pairs
    ]
    return list(zip(found[::2], found[1::2], strict=True))


def _layers(trial: Trial, before: Subject, after: Subject) -> Layers:
    return compare(trial, before, after)._traced
