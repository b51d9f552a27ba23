"""Takes the tensors of a trace out for drawing, whole or at a glance."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tfnb.core import names, ports, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import boundary
from tfnb.runtime.statistics import Tally
from tfnb.tracing.api import Trace
from tfnb.tracing.cache import Run
from tfnb.views import formatting
from tfnb.views.diagram.operands import shape_text
from tfnb.views.diagram.picture import Glimpse
from tfnb.views.families import family
from tfnb.views.pictures import thumbnails
from tfnb.views.pictures.numbers import element
from tfnb.views.pictures.plot import range_text
from tfnb.views.pictures.roles import Role, origin_of, role_of
from tfnb.views.pictures.subject import Subject

# A node's name, its port, and which of its runs.
Output = tuple[str, int, int]
T = TypeVar("T")

_MAX_ELEMENTS = 8
_MAX_LETTERS = 40
_MAX_KEPT = 4000
_LAYER_FAMILIES = ("convolution", "matrix", "pooling")


class Reader:
    """Reads one trace. Glimpses are of one `sample`."""

    def __init__(self, trace: Trace, sample: int = 0) -> None:
        self.trace, self.recording, self.sample = trace, trace._recording, sample
        self._glimpses: dict[Output, Glimpse | None] = {}

    def subject(self, tensor: TensorId, array: Array) -> Subject:
        """Returns a tensor's value with what the graph and the trace know of it."""
        record, graph = self.recording.records[tensor[0]], self.trace.graph
        role = Role.INPUT if tensor in self.recording.program.fed else role_of(graph, record.node)
        is_result = tensor in self._results
        labels = self.trace._request.labels
        if (
            labels
            and role is Role.NONE
            and is_result
            and array.dtype.kind == "f"
            and array.ndim < 3
        ):
            role = Role.SCORES
        return Subject(
            array,
            names.join(*tensor),
            role,
            record.channel_axis,
            labels if is_result or role in (Role.SCORES, Role.CHOICE) else None,
            self._choices(record.node) if role is Role.CHOICE else None,
            self._backdrop,
            self.dtype(tensor),
            None if role.is_weight else self._batch,
        )

    @cached_property
    def _batch(self) -> int | None:
        """How many samples were fed, by the first feed whose rows are samples."""
        fed = self.recording.program.fed.items()
        return next((len(array) for tensor, array in fed if self._is_batch(tensor, array)), None)

    def _is_batch(self, tensor: TensorId, array: Array) -> bool:
        """Returns whether the first axis of a feed counts samples.

        A batch of sequences can have the shape of one picture. It is a batch if the input leaves
        only that axis open, or if a layer has a result for each of its rows.
        """
        if array.ndim != 3 or not Subject(array).is_picture:
            return array.ndim > 1
        graph, (name, port) = self.trace.graph, tensor
        match boundary.spec_of(graph, graph[name], port).shape.dims:
            case (None, int(), _):
                return True
        layers = (
            r for r in self.recording.records.values() if family(r.node.op) in _LAYER_FAMILIES
        )
        return any(t.shape[:1] == (len(array),) for r in layers for t in r.tallies.values())

    def dtype(self, tensor: TensorId) -> DType | None:
        """Returns the dtype of a tensor's values. Only the graph knows that they are quantized."""
        stated = ports.dtype_of(self.trace.graph, names.join(*tensor))
        tally = self.recording.records[tensor[0]].tallies.get(tensor[1])
        return stated if not tally or (stated and stated.is_quantized) else DType.of(tally.dtype)

    def _choices(self, node: Node) -> int | None:
        """Returns how many classes the ArgMax behind a node chose among, if that can be told."""
        records, chooser = self.recording.records, origin_of(self.trace.graph, node)
        tensors = [names.split(tensor) for tensor in chooser.inputs]
        if any(name not in records or port not in records[name].tallies for name, port in tensors):
            return None
        scores, axis = (records[name].tallies[port] for name, port in tensors)
        return scores.shape[int(axis.max)]

    @cached_property
    def _results(self) -> set[TensorId]:
        """The outputs, and what they only pass on."""
        graph, fetches = self.trace.graph, self.recording.program.fetches.values()
        sources = (walk.source(graph, names.join(*tensor)) for tensor in fetches if tensor[1] >= 0)
        return {*fetches, *((node.name, port) for node, port in sources if node)}

    @cached_property
    def _backdrop(self) -> Subject | None:
        """The first picture that was fed, if any."""
        arrays = self.recording.program.fed.values()
        fed = (Subject(array, role=Role.INPUT, batch=self._batch) for array in arrays)
        return next((s for s in fed if s.array.dtype != object and s.is_picture), None)

    def map(self, outputs: Iterable[Output], draw: Callable[[Subject], T]) -> dict[Output, T]:
        """Applies a function to each output that is an array, with at most one more run."""
        wanted: dict[Run, list[int]] = {}
        for name, port, run in outputs:
            wanted.setdefault((name, run), []).append(port)
        found: dict[Output, T] = {}

        def take(run: Run, values: list[Any]) -> None:
            for port, value in enumerate(values):
                if port in wanted[run] and isinstance(value, np.ndarray):
                    found[run[0], port, run[1]] = draw(self.subject((run[0], port), value))

        self.recording.visit(wanted, take)
        return found

    def glimpses(self, outputs: Iterable[Output]) -> dict[Output, Glimpse | None]:
        """Returns a glimpse of each output, or None for one that is dead or is no array."""
        if len(self._glimpses) > _MAX_KEPT:
            self._glimpses = {}
        wanted = set(outputs)
        new = wanted - self._glimpses.keys()
        self._glimpses |= dict.fromkeys(new) | self.map(new, self._glimpse)
        return {output: self._glimpses[output] for output in wanted}

    def _glimpse(self, subject: Subject) -> Glimpse:
        (name, port), array = names.split(subject.name), subject.array
        record = self.recording.records[name]
        room = _room(record.tallies[port], array) if record.loops else 0
        if (text := small_text(array)) is not None:
            return Glimpse(text, room=room)
        tally = Tally.of(array)
        facts = [shape_text(Shape(array.shape))]
        if tally.count:
            facts.append(range_text(tally))
        if 0 < tally.nans < tally.count:
            facts.append(f"{tally.nans:,} NaN")
        # A loop keeps the room for one, even while a tensor is the same everywhere.
        is_plain = tally.min == tally.max and not tally.nans and not record.loops
        picture = None if is_plain else thumbnails.thumbnail(subject, self.sample)
        top = thumbnails.top_class(subject, self.sample)
        return Glimpse(top, tuple(facts), picture, min(room, 20))


def small_text(array: Array) -> str | None:
    """Returns the elements of an array as Python would write them, or None if that is too long.

    >>> small_text(np.array([[1.5, 2], [3, 1 / 3]])), small_text(np.zeros(100))
    ('[[1.5, 2], [3, 0.333]]', None)
    """

    def written(item: Any) -> str:
        if isinstance(item, list):
            return f"[{', '.join(map(written, item))}]"
        return formatting.clip(element(item, 3 if array.size > 1 else 5), _MAX_LETTERS - 4)

    if not 0 < array.size <= _MAX_ELEMENTS:
        return None
    return text if len(text := written(array.tolist())) <= _MAX_LETTERS else None


def _room(tally: Tally, array: Array) -> int:
    """Returns how many characters any of a tensor's values in a loop may take."""
    letters = {"b": 5, "f": 7}.get(array.dtype.kind, 12)
    if array.dtype.kind in "iu" and tally.count:
        letters = max(len(f"{end:.0f}") for end in (tally.min, tally.max))
    return min(array.size * (letters + 1) + array.ndim * 2 - 1, _MAX_LETTERS)
