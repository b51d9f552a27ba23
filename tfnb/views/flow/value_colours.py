"""Colours a diagram by the range, the zeros or the time of what each box computed."""

import math
from collections.abc import Callable

from tfnb.core import bodies
from tfnb.runtime.statistics import Tally
from tfnb.tracing.recording import NodeRecord
from tfnb.views.diagram import palette
from tfnb.views.diagram.picture import Box, Picture
from tfnb.views.flow.timeline import Timeline
from tfnb.views.pictures.scale import number

# What is smaller than this has the scale's lowest colour.
_TINY = 1e-6


def colouring(picture: Picture, timeline: Timeline | None, mode: str) -> palette.Colouring:
    """Returns the colours for `range`, `sparsity` or `time`, over the whole run."""
    measure, describe, remark = _MODES[mode]
    records: dict[Box, list[NodeRecord]] = {}
    for leaf in sorted(picture.box_of, key=lambda leaf: leaf.order):
        if timeline and (record := timeline.recording.records.get(leaf.name)):
            records.setdefault(picture.box_of[leaf], []).append(record)
    measures = {box: measure(found) for box, found in records.items()}
    known = {box: value for box, value in measures.items() if not math.isnan(value)}
    return palette.by_measure(picture, known, describe, remark)


def _first_outputs(records: list[NodeRecord]) -> list[Tally]:
    return [r.tallies[0] for r in records if 0 in r.tallies and r.tallies[0].count]


def _magnitude(records: list[NodeRecord]) -> float:
    peaks = (max(-t.min, t.max, _TINY) for t in _first_outputs(records) if not math.isnan(t.max))
    return math.log10(max(peaks, default=math.nan))


def _sparsity(records: list[NodeRecord]) -> float:
    return next((tally.sparsity for tally in reversed(_first_outputs(records))), math.nan)


def _time(records: list[NodeRecord]) -> float:
    """Returns the root of the seconds. A loop's or a branch's are counted in its own nodes."""
    return math.sqrt(sum(record.seconds for record in records if not bodies.parts(record.node)))


_MODES: dict[str, tuple[Callable[[list[NodeRecord]], float], Callable[[float], str], str]] = {
    "range": (_magnitude, lambda log: number(10**log), "The largest magnitude that a box computes"),
    "sparsity": (_sparsity, "{:.0%}".format, "The share of zeros in a box's last result"),
    "time": (_time, lambda root: f"{number(root**2 * 1000)} ms", "A box's time in NumPy, summed"),
}
