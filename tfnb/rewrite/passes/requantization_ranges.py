"""Fixes the ranges that an eight-bit graph would otherwise measure on every run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfnb import spelling
from tfnb.compare.batch import with_progress
from tfnb.compare.cutting import Cutter
from tfnb.compare.sample_feeds import resolve_samples
from tfnb.compare.subject import Subject
from tfnb.core import limits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.io import text
from tfnb.io.source import Source
from tfnb.ops.support import quantization
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace
from tfnb.runtime.api import resolve_fetches

_NUMBER = r"\[([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)\]"
# What TensorFlow's insert_logging(op=RequantizationRange, show_name=true) prints.
_LOGGED = re.compile(rf";([^;\s]+)__print__;__requant_min_max:{_NUMBER}{_NUMBER}")

RangesByNode = dict[str, list[tuple[float, float]]]


def freeze_requantization_ranges(
    graph: Graph,
    context: PassContext,
    *,
    min_max_log_file: str | None = None,
    min_percentile: float = 5.0,
    max_percentile: float = 5.0,
) -> Graph:
    """Replaces each RequantizationRange by the range seen in a log, or on the samples.

    The percentiles say what share of the runs may have had a lower minimum or a higher maximum. It
    declines a node that is an input or an output, or for which no usable range was seen.
    """
    if not (0 <= min_percentile < 100 and 0 <= max_percentile < 100):
        raise TfnbError("a percentile is at least 0 and less than 100")
    finders = [node for node in graph if node.op == "RequantizationRange"]
    seen = (
        _read_logged_ranges(min_max_log_file, graph)
        if min_max_log_file
        else _measure_ranges(graph, context)
    )
    below, above = np.array([min_percentile, max_percentile], np.float32) / np.float32(100)
    work = Workspace(graph, context)
    for node in finders:
        lows, highs = zip(*seen.get(node.name, [(0, 0)]), strict=True)
        low, high = _ranked(lows, below), _ranked(highs, np.float32(1) - above)
        if node.name in work.kept:
            context.decline(node, "it is an input or an output")
        elif not (np.isfinite([low, high]).all() and low <= 0 and low < high):
            context.decline(node, "no usable range was seen for it")
        else:
            if not min_max_log_file:
                low, high = _widen_range(0 if high > 0 and _is_rectified(work, node) else low, high)
            ends = "frozen_min = Const(low); frozen_max = Const(high); frozen_min, frozen_max"
            made = work.build(ends, node, low=np.float32(low), high=np.float32(max(high, 0)))
            work.redirect(node.name, dict(enumerate(made)))
            work.remove_unused([node.name], work.kept)
    return work.result()


def _ranked(values: Sequence[float], share: np.float32) -> float:
    """Returns the value that a share of them lies below.

    As in TensorFlow, its index is computed in float32, and a half is rounded up.
    """
    index = int(float(np.float32(len(values)) * share) + 0.5)
    return sorted(values)[min(index, len(values) - 1)]


def _is_rectified(work: Workspace, finder: Node) -> bool:
    """Returns whether only a Relu reads the result, so that no codes need go to negative values."""
    results = work.readers(finder.name)
    readers = {reader.op for result in results for reader in work.readers(result.name)}
    return readers == {"QuantizedRelu"} and work.kept.isdisjoint(node.name for node in results)


def _widen_range(low: float, high: float) -> tuple[float, float]:
    """Widens a range a little, to avoid two errors that TensorFlow's kernels make in every element.

    Requantize counts steps from `low`, but its readers count from the multiple of a step that is
    nearest to `low`. And QuantizedBiasAdd is off by a few steps at some sizes of range.
    """
    high = max(high, 0)
    below = min(max(round(-255 * low / (high - low)), low < 0), 255 - (high > 0))
    step = max(-low / max(below, 1), high / max(255 - below, 1))
    while True:
        low, high = -below * step, (255 - below) * step
        limit = np.float32(max(-low, high)) * np.float32(2**17)
        with np.errstate(all="ignore"):
            offset = quantization.quantize(np.zeros(1, np.float32), -limit, limit, np.int32).item()
        if not offset or not 1e-20 < limit < 1e20:
            return low, high
        step *= 1.0001


def _read_logged_ranges(path: str, graph: Graph) -> RangesByNode:
    """Returns the ranges that a log holds for each RequantizationRange node."""
    seen: RangesByNode = {}
    content = text.read(Source.open(Path(os.path.expanduser(path))))
    logged = _LOGGED.findall(content)
    for name, low, high in logged:
        if name not in graph:
            raise TfnbError(f"{path} is the log of another graph: there is no node {name!r}")
        seen.setdefault(name, []).append((float(low), float(high)))
    if not seen:
        raise TfnbError(f"{path} has no lines like `;NAME__print__;__requant_min_max:[-1][1]`")
    if lost := content.count(";__requant") - len(logged):
        warn(
            f"{path} has {counted(lost, 'range')} that cannot be used: cut off, broken over two "
            "lines, or not a pair of finite numbers"
        )
    return seen


def _measure_ranges(graph: Graph, context: PassContext) -> RangesByNode:
    """Runs the graph on the samples, and returns the ranges that each RequantizationRange gave."""
    if not context.samples:
        which = spelling.parameter("samples")
        raise TfnbError(f"it needs typical inputs: give {which}, or a min_max_log_file")
    seen: RangesByNode = {}

    def note(function: str, node: Node, values: list[Array], seconds: float) -> None:
        if not function and node.op == "RequantizationRange":
            # A frozen range reaches zero. This one may not, and the nodes after it would be misled.
            values[1] = np.maximum(values[1], np.float32(0))
            seen.setdefault(node.name, []).append((values[0].item(), values[1].item()))

    subject = Subject(graph, resolve_fetches(graph, context.outputs))
    sets, unused = resolve_samples(subject, context.samples)
    if unused:
        warn(f"the ranges are measured without {listing(unused)}, as no input has that name")
    cutter = Cutter([subject], None, limits.RUN_BYTES.value)
    for batch in with_progress(list(cutter.batches(sets)), "Measuring ranges"):
        subject.run(batch.fed, [note])
    return seen
