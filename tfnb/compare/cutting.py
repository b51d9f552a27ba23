"""Cuts samples into batches that the graphs take, and that fit in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.compare.batch import Batch
from tfnb.compare.subject import Subject
from tfnb.core import names
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, warn
from tfnb.model.resolver import ResolvedShapes
from tfnb.ops.dims import Dims
from tfnb.runtime.feeds import check_shape
from tfnb.runtime.steps import CONTROL

# A batch size to infer shapes with, which hardly any other dimension has.
_PROBE = 23
_NOTHING: Mapping[TensorId, Array] = {}


@dataclass(frozen=True)
class _Cut:
    """How one set of feeds is cut.

    Attributes:
        count: The number of samples.
        rows: The batch size, or 0 where a run takes one sample.
        is_fixed: Whether the last batch has to be as large as the others.
        sliced: The inputs of which each run takes some rows.
        stacked: Those with an axis more than the graph's, of which each run takes one item.
    """

    count: int = 1
    rows: int = 0
    is_fixed: bool = False
    sliced: Sequence[TensorId] = ()
    stacked: Sequence[TensorId] = ()


class Cutter:
    """A cutter of samples for some graphs, of which the first names the inputs."""

    def __init__(
        self, subjects: Sequence[Subject], input_shapes: ResolvedShapes | None, batch_bytes: int
    ) -> None:
        """`batch_bytes` bounds the sum of all that a run computes, where the batch size is open."""
        self._subjects, self._first = subjects, subjects[0]
        self._input_shapes, self._batch_bytes = input_shapes or {}, batch_bytes

    def dims(self, key: TensorId) -> Dims | None:
        """Returns an input's dimensions, with the batch size that any of the graphs fixes."""
        dims = infer(self._first.graph, self._input_shapes).top[names.join(*key)].dims
        if dims and dims[0] is None:
            sizes = (subject.batch_size(key) for subject in self._subjects)
            return (next(filter(None, sizes), None), *dims[1:])
        return dims

    def batches(
        self, sets: Iterable[Mapping[TensorId, Array]], given: Mapping[TensorId, Array] = _NOTHING
    ) -> Iterator[Batch]:
        """Yields batches that cover every sample once, numbering the samples through all sets.

        A last batch that is short of a fixed size is padded with the first samples. `given` goes
        with every batch, so if it has one row along an open axis, so do they.
        """
        first = 0
        is_single = any(
            value.shape[:1] == (1,) and (self.dims(key) or ())[:1] == (None,)
            for key, value in given.items()
        )
        for fed in map(self._with_batch_axes, sets):
            cut = self._cut(fed, is_single)
            if not cut.count:
                raise TfnbError("the samples are empty")
            for start in range(0, cut.count, cut.rows or 1):
                stop = min(start + (cut.rows or 1), cut.count)
                rows = cut.rows if cut.is_fixed or not cut.rows else stop - start
                chosen: slice | Array = slice(start, stop)
                if rows > stop - start:
                    chosen = np.arange(start, start + rows) % cut.count
                parts = {key: fed[key][chosen] for key in cut.sliced}
                parts |= {key: fed[key][start, ...] for key in cut.stacked}
                if not start:
                    self._check_shapes(fed, parts)
                yield Batch({**fed, **parts}, range(first + start, first + stop), rows)
            first += cut.count

    def _check_shapes(self, fed: Mapping[TensorId, Array], parts: Mapping[TensorId, Array]) -> None:
        """Raises if a batch does not fit the first graph, naming the shape that the user gave."""
        for key, whole in fed.items():
            try:
                check_shape(self._first.graph, key, parts.get(key, whole).shape, whole.shape)
            except TfnbError as error:
                raise TfnbError(f"cannot feed {names.join(*key)!r}: {error}") from None

    def _with_batch_axes(self, fed: Mapping[TensorId, Array]) -> dict[TensorId, Array]:
        """Returns feeds in which a single sample that lacks the batch axis has it."""

        def lacks_it(key: TensorId, value: Array) -> bool:
            dims = self.dims(key) or ()
            return len(dims) > 0 and Shape(dims[1:]).admits(value.shape)

        return {key: value[None] if lacks_it(key, value) else value for key, value in fed.items()}

    def _cut(self, fed: Mapping[TensorId, Array], is_single: bool) -> _Cut:
        """Decides how to cut one set, by how its arrays differ from the inputs' shapes."""
        dims = {key: self.dims(key) for key in fed if fed[key].ndim}
        stacked = [k for k, d in dims.items() if d is not None and fed[k].ndim == len(d) + 1]
        sizes = {key: d[0] if d else None for key, d in dims.items() if key not in stacked}
        open_ = [key for key, size in sizes.items() if size is None]
        fixed = {key: size for key, size in sizes.items() if size and size != len(fed[key])}
        if stacked or fixed:
            count = self._shortest(fed, [*stacked, *fixed])
            rows = 0 if stacked else min(fixed.values())
            if count < rows and not self._has_rows(fed, list(fixed), rows):
                return _Cut()
            along = [key for key in open_ if len(fed[key]) == count]
            return _Cut(count, rows, True, [*fixed, *along], stacked)
        if not sizes:
            return _Cut()
        count = len(fed[max(open_ or sizes, key=lambda key: fed[key].size)])
        along = [key for key in open_ or sizes if len(fed[key]) == count]
        if not open_:
            return _Cut(count, count) if self._has_rows(fed, along, count) else _Cut()
        most = self._rows_that_fit(fed, along) if along == open_ else None
        return _Cut(count, 1 if most and is_single else min(count, most or count), False, along)

    def _shortest(self, fed: Mapping[TensorId, Array], keys: Sequence[TensorId]) -> int:
        """Returns the number of samples that some inputs all have, and warns if any has more."""
        counts = {names.join(*key): len(fed[key]) for key in keys}
        count = min(counts.values())
        if max(counts.values()) > count:
            each = ", ".join(f"{n:,} for {name!r}" for name, n in counts.items())
            warn(f"the numbers of samples differ ({each}), so only the first {count:,} are used")
        return count

    def _inferred(
        self, fed: Mapping[TensorId, Array], keys: Sequence[TensorId], rows: int
    ) -> InferredGraph | None:
        """Infers the first graph at a batch size, or returns None unless the outputs follow it."""
        shapes = {key: Shape(value.shape) for key, value in fed.items()}
        shapes |= {key: Shape((rows, *fed[key].shape[1:])) for key in keys}
        inferred = infer(self._first.graph, {**self._input_shapes, **shapes}).top
        outputs = (names.join(*key) for key in self._first.fetches.values() if key[1] != CONTROL)
        found = (inferred[tensor].dims for tensor in outputs)
        follows = all(dims is None or dims[:1] in ((None,), (rows,)) for dims in found)
        usual = infer(self._first.graph, self._input_shapes).top
        return inferred if follows and inferred.clashes.keys() <= usual.clashes.keys() else None

    def _has_rows(self, fed: Mapping[TensorId, Array], keys: Sequence[TensorId], rows: int) -> bool:
        """Returns whether a fixed first axis is a batch axis, and not one of a single sample."""
        return all(fed[key].ndim > 1 for key in keys) and bool(self._inferred(fed, keys, rows))

    def _rows_that_fit(self, fed: Mapping[TensorId, Array], keys: Sequence[TensorId]) -> int | None:
        """Returns the largest batch size for the memory, or None if the batch has to stay whole."""
        inferred = self._inferred(fed, keys, _PROBE) if len(fed[keys[0]]) > 1 else None
        if inferred is None:
            return None
        row_bytes = sum(
            (info.size or 0) // _PROBE * np.dtype(info.dtype.numpy).itemsize
            for infos in inferred.outputs.values()
            for info in infos
            if info.dims and _PROBE in info.dims and info.dtype and info.dtype.is_numeric
        )
        return max(self._batch_bytes // max(row_bytes, 1), 1)
