"""Chooses random inputs that are as wide as a graph can take."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tfnb import spelling
from tfnb.compare.batch import Batch, Trial
from tfnb.compare.cutting import Cutter
from tfnb.compare.deviation import is_float
from tfnb.compare.random_inputs import RandomInput, Spread, index_inputs
from tfnb.compare.subject import Subject
from tfnb.core import names
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.progress import progress_bar

# Each draw's spreads, from the widest to the narrowest. The first draw is tame.
_SMALL = (Spread(1, is_signed=True),)
_LARGE = (Spread(10, is_signed=True), *_SMALL, Spread(10, is_signed=False))
_INDICES = tuple(Spread(10**digits - 1, is_signed=False) for digits in (5, 4, 3, 2))
_DRAWS = (_SMALL, _LARGE, _LARGE)
_RANDOM_ROWS = 2


class Draws:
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
