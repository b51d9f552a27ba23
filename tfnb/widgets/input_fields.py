"""Defines the fields that say what a model is fed: its inputs' shapes, and samples."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import suggest_shape
from tfnb.compare.samples import load_samples
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, TfnbWarning
from tfnb.ops.dims import Dims, OpError, merge_shapes
from tfnb.views.formatting import first_lines
from tfnb.widgets.fields import Field, FieldRow, path_text
from tfnb.widgets.labels import shape_label, shape_text


class ShapeFields(FieldRow):
    """A field for each input's shape, which starts as the graph states it."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        super().__init__(on_change)
        self._default_batch: int | None = None
        self._graph = Graph()
        self._examples: dict[object, list[int] | None] = {}

    def offer(self, graph: Graph, inputs: Iterable[str]) -> None:
        """Shows the fields for some inputs of a graph."""
        if graph is not self._graph:
            self.clear()
            self._graph, self._examples = graph, {}
        self.show({name: partial(self._field, name) for name in inputs})

    def set_default_batch(self, size: int | None) -> None:
        """Sets what a field starts with where only the batch is open. What was typed stays."""
        untouched = [name for name, f in self.fields.items() if f.value == self._start_text(name)]
        self._default_batch = size
        for name in untouched:
            self.fields[name].value = self._start_text(name)

    def _start_text(self, name: str) -> str:
        dims = infer(self._graph).top[name].dims
        if dims and dims[0] is None and None not in dims[1:]:
            dims = (self._default_batch, *dims[1:])
        return "" if dims is None else shape_text(dims)

    def _field(self, name: str) -> Field:
        info = infer(self._graph).top[name]
        text = w.Text(self._start_text(name), placeholder="sizes, or [] for a scalar")
        field = Field(f"{shape_label(name)} ({info.dtype or 'unknown dtype'})", text)
        field.add_class("tfnb-shape")
        return field

    def read(self, as_typed: bool = False) -> dict[str, Dims | None]:
        """Returns each input's dimensions, with the graph's wherever a field leaves them open.

        With `as_typed`, a field that is filled in counts alone, even against the graph's shape.
        If a field is wrong, it shows the error beside that field and raises.
        """
        found = {}
        for name, field in self.fields.items():
            stated = Shape(infer(self._graph).top[name].dims)
            with field.reporting_errors():
                typed = Shape.parse(field.value) if field.value.strip() else stated
                try:
                    found[name] = typed.dims if as_typed else merge_shapes(stated.dims, typed.dims)
                except OpError:
                    clash = f"is {stated} in the graph, so it cannot be {typed}"
                    raise TfnbError(f"input {name!r} {clash}") from None
        return found

    def ask(self, name: str, request: str, given: Mapping[str, Dims | None]) -> None:
        """Shows a request beside an input's field, with a shape that fits the others given."""
        shapes = {names.split(key): Shape(dims) for key, dims in given.items()}
        known = {key: shape for key, shape in shapes.items() if shape.size is not None}
        if (asked := (name, *known.items())) not in self._examples:
            self._examples[asked] = suggest_shape(self._graph, name, known)
        dims = self._examples[asked]
        example = "" if dims is None else f", as in {shape_text(dims)}"
        self.fields[name].message.note(
            f"{request}{example}{' for a scalar' if dims == [] else ''}."
        )


class SamplesField(Field):
    """A field for the path of some samples, for the graph that `model` gives. Enter reads them."""

    def __init__(
        self, label: str, on_change: Callable[[], object], model: Callable[[], Graph]
    ) -> None:
        hint = "optional: an .npz of typical inputs, or a folder of pictures"
        control, self._model = path_text(hint, lambda _: self._on_enter()), model
        super().__init__(label, control, on_change)
        self._on_change = on_change
        self.add_class("tfnb-samples")

    @property
    def path(self) -> str:
        """The path that is typed, or `""`."""
        return str(self.value.strip())

    def load(self) -> list[Mapping[str, Any]]:
        """Returns the samples, if there are any, or shows the error beside the field and raises."""
        if not self.path:
            return []
        with self.reporting_errors():
            return load_samples(self.path, self._model())

    def _on_enter(self) -> None:
        """Says what the file holds. It may have changed, so what was made from it is withdrawn."""
        self._on_change()
        if self.path:
            with (
                suppress(TfnbError),
                warnings.catch_warnings(action="ignore", category=TfnbWarning),
            ):
                arrays, *others = self.load()
                held = [
                    f"{name} ({Shape(np.shape(value))})".lstrip() for name, value in arrays.items()
                ]
                more = f", and {len(others):,} more pictures" if others else ""
                listed = ", ".join(first_lines(held, 8)) or "no arrays"
                self.message.note(f"It holds {listed}{more}.")
