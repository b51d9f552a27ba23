"""Measures how far one tensor's values are from another's, over any number of batches."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfnb.compare.batch import Batch
from tfnb.compare.predictions import Votes
from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape

# Floats that differ by less than this share of their peak differ by rounding.
TOLERANCE = 1e-4
# Values are huge if this many powers of two part them from all the smaller ones, and from 1.
_HUGE_OCTAVES = 5
_PIECE = 1 << 16


@dataclass(frozen=True)
class Deviation:
    """The difference between one tensor's values in two graphs.

    The errors are infinite where values cannot be matched up, and NaN where there are none to
    match. Huge values that agree, such as a mask of -1e9, are left out of all the figures.

    Attributes:
        tensor: The tensor's name.
        error: The largest absolute difference.
        relative: That, as a share of the first graph's largest absolute value.
        is_same: Whether the values are equal or, for floats, differ only by rounding.
        mean_error: The mean absolute difference.
        snr: The first graph's summed squares over those of the differences, in decibels.
        worst_sample: The index of the sample with the largest difference, or None.
        agreement: The share of predictions whose top class is the same, or None if it has none.
        accuracy: The share of them that match the labels in each graph, or None.
        is_conclusive: False if both graphs gave nothing but NaNs and infinities, or nothing at all.
        remark: What the figures do not tell, or "".
        peak: The first graph's largest absolute value, or NaN if the values cannot be matched up.
    """

    tensor: str
    error: float
    relative: float
    is_same: bool
    mean_error: float = math.nan
    snr: float = math.nan
    worst_sample: int | None = None
    agreement: float | None = None
    accuracy: tuple[float, float] | None = None
    is_conclusive: bool = True
    remark: str = ""
    peak: float = math.nan

    def against(self, peak: float) -> "Deviation":
        """Returns the figures of a tensor that is zero but for rounding, by its input's peak."""
        if not 0 < self.error < math.inf:
            return self
        remark = "it is zero but for rounding, so it is measured against its input's peak"
        relative = self.error / peak
        snr, is_same = -20 * math.log10(relative), relative <= TOLERANCE
        return replace(self, relative=relative, is_same=is_same, snr=snr, remark=remark)

    @property
    def differs(self) -> bool:
        """Whether there is evidence of a difference beyond rounding."""
        return self.is_conclusive and not self.is_same


@dataclass
class _Sums:
    """What is known of some pairs of finite values."""

    count: int = 0
    peak: float = 0.0
    error: float = 0.0
    worst_sample: int | None = None
    errors: float = 0.0
    signal: float = 0.0
    noise: float = 0.0

    def add(self, other: "_Sums") -> None:
        """Adds the sums over more values."""
        if other.error > self.error:
            self.error, self.worst_sample = other.error, other.worst_sample
        self.count += other.count
        self.peak = max(self.peak, other.peak)
        self.errors += other.errors
        self.signal += other.signal
        self.noise += other.noise


class Tally:
    """A running measure of the difference in one tensor. It keeps none of the values."""

    def __init__(self, tensor: str) -> None:
        self._tensor = tensor
        self.votes = Votes()
        # Values that are far apart in size are summed apart, each band under its highest octave.
        # So is each random draw, as a wide one would make a narrow one's errors look like rounding.
        self._bands: defaultdict[tuple[int, int], _Sums] = defaultdict(_Sums)
        self._octaves: set[int] = set()
        self._is_exact = False
        self._size = self._unequal = 0
        self._other_dtype = ""
        self._mismatch: tuple[str, int | None] | None = None

    def add(self, expected: Array, actual: Array, batch: Batch, *, has_scores: bool = True) -> None:
        """Adds both graphs' values for a batch. With `has_scores`, they may be predictions."""
        if expected.dtype != actual.dtype:
            self._other_dtype = f"its dtype changes from {_name(expected)} to {_name(actual)}"
        if expected.shape != actual.shape:
            self.votes.rule_out()
            change = f"{Shape(expected.shape)} to {Shape(actual.shape)}"
            self._note_mismatch(f"its shape changes from {change}", batch.sample_at(0, 0))
        elif not are_comparable(expected, actual):
            self._note_mismatch(self._other_dtype, None)
        else:
            expected, actual = batch.counted(expected), batch.counted(actual)
            if has_scores and batch.has_rows(expected):
                self.votes.add(expected, actual, batch.labels_of(self._tensor))
            else:
                self.votes.rule_out()
            row_size = math.prod(expected.shape[1:]) if batch.has_rows(expected) else 0
            flat = expected.reshape(-1), actual.reshape(-1)
            for start in range(0, expected.size, _PIECE):
                old, new = (values[start : start + _PIECE] for values in flat)
                with np.errstate(all="ignore"):
                    self._add_piece(old, new, batch, start, row_size)

    def _note_mismatch(self, remark: str, sample: int | None) -> None:
        self._mismatch = self._mismatch or (remark, sample)

    def _add_piece(self, old: Array, new: Array, batch: Batch, start: int, row_size: int) -> None:
        """Adds flat values that begin at `start` among those of a batch."""

        def sample_of(found: Array) -> int | None:
            return batch.sample_at(start + int(found.argmax()), row_size)

        self._size += old.size
        self._is_exact = not is_float(old)
        if old.dtype == object:
            self._bands[0, 0].count += old.size
            if (differs := old != new).any():
                self._note_mismatch("its strings differ", sample_of(differs))
            return
        wide = old.astype(np.complex128 if old.dtype.kind == "c" else np.float64)
        sizes, gaps = np.abs(wide), np.abs(new.astype(wide.dtype) - wide)
        if self._is_exact:  # A float cannot tell every two 64-bit integers apart.
            gaps = np.maximum(gaps, old != new)
            self._unequal += int(np.count_nonzero(gaps))
        count = old.size
        if not math.isfinite(gaps.max()):
            are_odd = ~np.isfinite(gaps)
            if (unmatched := are_odd & (old != new) & ((old == old) | (new == new))).any():
                self._note_mismatch(
                    "only one graph gives a NaN or an infinity", sample_of(unmatched)
                )
            count -= int(are_odd.sum())
            sizes[are_odd] = gaps[are_odd] = 0
        for top, number, part, errors in self._by_band(sizes, gaps, count):
            sums = float(errors.sum()), float(part @ part), float(errors @ errors)
            worst = float(errors.max()), sample_of(errors)
            self._bands[batch.samples[0] * batch.is_draw, top].add(
                _Sums(number, float(part.max()), *worst, *sums)
            )

    def _by_band(
        self, sizes: Array, gaps: Array, count: int
    ) -> Iterator[tuple[int, int, Array, Array]]:
        """Yields each band's highest octave, count, sizes and gaps, with zeros for the others."""
        highest = max(math.frexp(sizes.max())[1], 0)
        if self._is_exact or highest <= _HUGE_OCTAVES:
            self._octaves.add(top := 0 if self._is_exact else highest)
            yield top, count, sizes, gaps
            return
        octaves = np.frexp(sizes)[1].clip(0)
        occupied = np.flatnonzero(np.bincount(octaves)).tolist()
        self._octaves.update(occupied)
        for below, top in itertools.pairwise([-1, *_band_tops(occupied)]):
            inside = (octaves > below) & (octaves <= top)
            # What is not finite has been set to zero, and so lies in the lowest band.
            number = int(inside.sum()) - (sizes.size - count) * (below < 0)
            yield top, number, sizes * inside, gaps * inside

    def result(self) -> Deviation:
        """Returns the figures for all that was added."""
        sums, huge = _Sums(), _Sums()
        ordinary = min(_band_tops(self._octaves), default=0)
        draws = defaultdict[int, _Sums](_Sums)
        for (draw, top), band in self._bands.items():
            if top > ordinary and band.error <= TOLERANCE * band.peak:
                huge.add(band)
            else:
                sums.add(band)
                draws[draw].add(band)
        if self._mismatch:
            remark, sample = self._mismatch
            found = Deviation(self._tensor, math.inf, math.inf, False, math.inf, -math.inf, sample)
        elif sums.count or huge.count:
            found, remark = (
                self._figures(sums, draws.values(), min(huge.peak, 1)),
                self._remark(sums, huge),
            )
        else:
            remark = (
                f"it is {'NaN or infinite throughout' if self._size else 'empty'} in both graphs"
            )
            unknown = Deviation(self._tensor, math.nan, math.nan, False, is_conclusive=False)
            return replace(unknown, remark=remark)
        votes = self.votes
        peak = math.nan if self._mismatch else sums.peak
        return replace(
            found, agreement=votes.agreement, accuracy=votes.accuracy, remark=remark, peak=peak
        )

    def _figures(self, sums: _Sums, draws: Iterable[_Sums], least_peak: float) -> Deviation:
        """Returns the errors in values that could be matched up."""
        if not sums.error:
            return Deviation(self._tensor, 0.0, 0.0, not self._other_dtype, 0.0, math.inf)
        peak = max(sums.peak, least_peak)
        relative = sums.error / peak if peak else math.inf
        with np.errstate(all="ignore"):
            snr = float(10 * (np.log10(sums.signal) - np.log10(sums.noise)))
        is_close = all(draw.error <= TOLERANCE * max(draw.peak, least_peak) for draw in draws)
        is_same = is_close and not (self._is_exact or self._other_dtype)
        mean = sums.errors / sums.count
        return Deviation(self._tensor, sums.error, relative, is_same, mean, snr, sums.worst_sample)

    def _remark(self, sums: _Sums, huge: _Sums) -> str:
        """Says which values the figures leave out, or that there is little to go by."""
        remarks = [self._other_dtype] if self._other_dtype else []
        if self._unequal:
            remarks.append(f"{self._unequal:,} of {self._size:,} values differ")
        if huge.count:
            remarks.append(f"huge values of up to {huge.peak:.3g} agree, and are left out")
        if odd := self._size - sums.count - huge.count:
            remarks.append(f"{odd:,} of {self._size:,} values are NaN or infinite in both graphs")
        if not (self._is_exact or sums.peak or sums.error or huge.count):
            remarks.append("it is zero throughout")
        return "; ".join(remarks)


def _band_tops(octaves: Iterable[int]) -> list[int]:
    """Returns the highest of each run of octaves that no wide gap parts.

    >>> _band_tops([0, 2, 5, 29, 30])
    [5, 30]
    """
    pairs = itertools.pairwise([*sorted(octaves), math.inf])
    return [int(octave) for octave, above in pairs if above - octave > _HUGE_OCTAVES]


def is_float(array: Array) -> bool:
    """Returns whether an array holds floats or complex numbers, those that NumPy lacks included."""
    return array.dtype.kind in "fc" or "float" in array.dtype.name


def are_comparable(a: Array, b: Array) -> bool:
    """Returns whether two arrays have one dtype, or are real floats of different widths."""
    kinds = a.dtype.kind + b.dtype.kind
    return a.dtype == b.dtype or (is_float(a) and is_float(b) and "c" not in kinds)


def _name(array: Array) -> str:
    return "string" if array.dtype == object else array.dtype.name


def deviation(tensor: str, pairs: Iterable[tuple[Array, Array]]) -> Deviation:
    """Measures how far some pieces of a tensor are from those expected, which come first."""
    tally = Tally(tensor)
    for expected, actual in pairs:
        tally.add(expected, actual, Batch({}, (0,)), has_scores=False)
    return tally.result()
