"""Runs a graph at its new batch size, and holds each row against what the original gives for it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tfnb.compare.deviation import deviation, is_float
from tfnb.compare.subject import Subject
from tfnb.core import limits, traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted, listing
from tfnb.rewrite.batch.mends import RANDOM_OPS, Obstacle, Site
from tfnb.rewrite.batch.probe import Trail
from tfnb.runtime.executor import Observer

# A batch that shows whether rows stay apart, and costs little.
SMALL_BATCH = 3
_MAX_ROWS = 8
# Integer inputs are mostly indices or lengths. Larger ones tell rows apart better, if they fit.
_HIGHEST_INTEGERS = (15, 3, 1)
# In a loop, a node's results are compared in this many iterations.
_ITERATIONS = 3
# The share of whole numbers, such as a mask's classes, that may flip by rounding before them.
_FLIPS = 1e-3


class Unproved(Exception):
    """The proof cannot be run. The message says why."""


class _Row(NamedTuple):
    """One row of a result that has `rows` of them."""

    values: Array
    at: int
    rows: int


class _Trace:
    """The floats that one run computes, by the node, the port and the iteration."""

    def __init__(self) -> None:
        self.values: dict[tuple[Site, int, int], Array] = {}
        self.ops: dict[Site, str] = {}
        self.runs = Counter[Site]()
        self._room = limits.RUN_BYTES.value // 4

    def __call__(self, function: str, node: Node, outputs: list[Any], seconds: float) -> None:
        site = function, node.name
        self.runs[site] += 1
        self.ops[site] = node.op
        if self.runs[site] > _ITERATIONS or node.op in traits.CONSTANT_OPS | traits.READ_OPS:
            return
        for port, value in enumerate(outputs):
            if isinstance(value, np.ndarray) and is_float(value) and value.nbytes <= self._room:
                self.values[site, port, self.runs[site]] = value
                self._room -= value.nbytes


class _Runner:
    """Runs a graph on the batch that has a given row."""

    def __init__(
        self,
        subject: Subject,
        size: int,
        fed: Mapping[TensorId, Array],
        batched: Sequence[TensorId],
    ) -> None:
        self._subject, self.size, self._fed, self._batched = subject, size, fed, batched
        self._results: dict[int, dict[str, Array]] = {}
        self.stilled: dict[str, None] = {}

    def results(self, row: int) -> dict[str, _Row]:
        """Returns a row of each output."""
        if row // self.size not in self._results:
            self._run(row)
        found = self._results[row // self.size]
        return {name: _Row(value, row % self.size, self.size) for name, value in found.items()}

    def trace(self, row: int) -> _Trace:
        """Returns what is computed on the way."""
        self._run(row, trace := _Trace())
        return trace

    def _run(self, row: int, *observers: Observer) -> None:
        rows = np.arange(self.size) + row // self.size * self.size
        parts = {key: self._fed[key].take(rows, 0, mode="wrap") for key in self._batched}
        results = self._subject.run({**self._fed, **parts}, [self._still, *observers])
        self._results[row // self.size] = results

    def _still(self, function: str, node: Node, outputs: list[Any], seconds: float) -> None:
        """Replaces random floats by a constant, as no two batch sizes draw the same."""
        if node.op in RANDOM_OPS and is_float(outputs[0]):
            outputs[0] = np.full_like(outputs[0], 0.5)
            self.stilled[node.name] = None


class Proof:
    """The comparison of the original with a graph of another batch size.

    Attributes:
        doubts: What the runs so far leave unshown.
    """

    def __init__(self, original: Subject, trail: Trail, *, same_rows: bool = False) -> None:
        """With `same_rows`, every row of a batch has the same values."""
        self._original, self._trail, self._same_rows = original, trail, same_rows
        self.doubts: dict[str, None] = {}

    def check(self, graph: Graph, size: int) -> str:
        """Runs a graph on batches of a size, and says what agreed.

        Raises an `Obstacle` if a row differs, and `Unproved` if the original cannot be run.
        """
        inputs, base = self._trail.inputs, self._trail.base
        count = max(size, min(base, _MAX_ROWS), 2)
        rows = sorted({round(at) for at in np.linspace(0, count - 1, min(count, _MAX_ROWS))})
        for highest in _HIGHEST_INTEGERS:
            try:
                fed = inputs.values(count, highest)
                if self._same_rows:
                    fed |= {key: fed[key].take([0] * count, 0) for key in inputs.batched}
                old = _Runner(self._original, base, fed, inputs.batched)
                expected = [old.results(row) for row in rows]
                break
            except TfnbError as error:
                if highest == _HIGHEST_INTEGERS[-1]:
                    raise Unproved(f"the original cannot be run: {error}") from None
        new = _Runner(replace(self._original, graph=graph), size, fed, inputs.batched)
        try:
            self._compare(new, old, rows, expected)
        except TfnbError as error:
            if limits.is_exceeded(error):
                raise Unproved(f"a batch of {size:,} is too large to run: {error}") from None
            raise Obstacle(None, f"a batch of {size:,} fails: {error}") from None
        if old.stilled:
            self.doubts[
                f"{listing(list(old.stilled), limit=2)} gave a constant for random numbers"
            ] = None
        some = f" ({len(rows)} of its rows)" if len(rows) < size else ""
        return f"a batch of {size:,}{some}"

    def is_as_whole(self, graph: Graph, size: int) -> bool:
        """Returns whether the original takes a whole batch too, and gives the same results."""
        batched = self._trail.inputs.batched
        try:
            fed = self._trail.inputs.values(size, _HIGHEST_INTEGERS[-1])
            subjects = replace(self._original, graph=graph), self._original
            new, old = (_Runner(subject, size, fed, batched).results(0) for subject in subjects)
        except TfnbError:
            return False
        return all(_agree(new[name], wanted) for name, wanted in old.items())

    def _compare(
        self, new: _Runner, old: _Runner, rows: list[int], expected: list[dict[str, _Row]]
    ) -> None:
        """Raises an `Obstacle` unless the rows agree, in tensors that tell rows apart."""
        needs_more = False
        for row, wanted in zip(rows, expected, strict=True):
            for name, actual in new.results(row).items():
                if _agree(actual, wanted[name]):
                    continue
                if not _nearly_agree(actual, wanted[name]):
                    raise self._culprit(new, old, row, name)
                needs_more = True
        first = new.results(rows[0])
        is_telling = (
            is_float(actual.values) and not _agree(actual, expected[-1][name])
            for name, actual in first.items()
        )
        if new.size == old.size or (all(is_telling) and not needs_more):
            return
        # Classes, or scores that hardly depend on the input, could agree with the rows mixed up.
        for _, ours, theirs in reversed(list(self._pairs(new, old, rows[-1], once=True))):
            if ours.values.shape != theirs.values.shape and _tells_apart(ours, theirs):
                if not _agree(ours, theirs):
                    raise self._culprit(new, old, rows[-1], next(iter(first)))
                return
        if all(_agree(actual, expected[-1][name]) for name, actual in first.items()):
            self.doubts["all rows gave the same results, which shows little"] = None

    def _pairs(
        self, new: _Runner, old: _Runner, row: int, once: bool = False
    ) -> Iterator[tuple[tuple[Site, str], _Row, _Row]]:
        """Yields each node and its op, with a row of what it gives in both graphs, in order.

        A node that runs once for each row is left out, and with `once` any that is in a loop.
        """
        before, after = old.trace(row), new.trace(row)
        for key, values in after.values.items():
            runs = after.runs[key[0]]
            if key in before.values and runs == before.runs[key[0]] and not (once and runs > 1):
                wanted = _Row(before.values[key], row % old.size, old.size)
                yield (key[0], after.ops[key[0]]), _Row(values, row % new.size, new.size), wanted

    def _culprit(self, new: _Runner, old: _Runner, row: int, output: str) -> Obstacle:
        """Returns the obstacle for the first node that gives a row other values."""
        name = self._original.fetches[output][0]
        last = (
            (("", name), self._original.graph[name].op),
            new.results(row)[output],
            old.results(row)[output],
        )
        pairs = (pair for pair in self._pairs(new, old, row) if not _agree(*pair[1:]))
        (site, op), actual, wanted = next(pairs, last)
        is_shared = actual.values.shape == wanted.values.shape
        reason = "gives a row other values in another batch"
        if is_shared:
            reason = "gives one result for the whole batch, and not one for each row"
        return Obstacle(site, f"{site[1]!r} ({op}) {reason}", is_shared=is_shared)


def _views(new: _Row, old: _Row) -> Iterator[tuple[Array, Array]]:
    """Yields a row of two results, for each place that the batch could have in them."""
    ours, theirs = new.values, old.values
    if ours.shape == theirs.shape:
        yield theirs, ours
    elif ours.size * old.rows == theirs.size * new.rows and ours.size:
        outers = [1]
        if ours.ndim == theirs.ndim:
            axis = next(at for at in range(ours.ndim) if ours.shape[at] != theirs.shape[at])
            ahead, merged = math.prod(ours.shape[:axis]), ours.shape[axis] // new.rows
            outers = [ahead * n for n in range(1, min(merged, 4096) + 1) if merged % n == 0]
        for outer in (outer for outer in outers if ours.size % (outer * new.rows) == 0):
            wanted, actual = (r.values.reshape(outer, r.rows, -1)[:, r.at] for r in (old, new))
            yield wanted, actual
    elif not (ours.size or theirs.size):
        yield theirs.ravel(), ours.ravel()


def _agree(new: _Row, old: _Row) -> bool:
    """Returns whether a row is the same in two results, up to rounding."""
    return any(not deviation("", [pair]).differs for pair in _views(new, old))


def _nearly_agree(new: _Row, old: _Row) -> bool:
    """Returns whether a row of whole numbers differs in only a very few."""
    is_whole = new.values.dtype.kind in "biu"
    return is_whole and any(np.mean(a != b) <= _FLIPS for a, b in _views(new, old))


def _tells_apart(new: _Row, old: _Row) -> bool:
    """Returns whether a row of one result differs from the next row of the other."""
    if new.rows > 1:
        return not _agree(new._replace(at=(new.at + 1) % new.rows), old)
    return not _agree(new, old._replace(at=(old.at + 1) % old.rows))


def prove(proof: Proof, build: Callable[[int | None], Graph], size: int | None, most: int) -> str:
    """Proves the graph that `build` gives for a size, and says how.

    A batch of over `most` rows is not run. The same changes are proved on a small one instead.
    """
    if size is None:
        graph = build(None)
        return " and ".join(proof.check(graph, rows) for rows in (SMALL_BATCH, 1))
    if size <= max(most, SMALL_BATCH):
        try:
            return proof.check(build(size), size)
        except Unproved as reason:
            if size <= SMALL_BATCH or not limits.is_exceeded(reason):
                raise
    proof.doubts[
        f"{counted(size, 'row')} are too much work to run, so only their shapes were checked"
    ] = None
    return f"the same changes for {proof.check(build(SMALL_BATCH), SMALL_BATCH)}"
