"""Defines the explorer's controls that feed its graph and run it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError
from tfnb.model.pictures import Fitting
from tfnb.model.resolver import InputShapes
from tfnb.tracing.api import Trace
from tfnb.views.explorer.feeding import Feeding, Pictures, inputs_of
from tfnb.widgets import lifetime
from tfnb.widgets.fields import Field, FieldRow, Message, button, path_text, row
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.transfer import Upload
from tfnb.widgets.uploading.files import Files

_MAX_FIELDS = 40
_RANGES = ((0, 1), (-1, 1), (0, 255))
_HINT = "numbers, a variable, or a file's path"
_LABELS = {"pixel_range": "Pixels", "input_shapes": "Shapes"}
_UPLOAD = "Upload…", "A picture, an .npz or .npy file, or labels in a .txt file", False


class FeedsPanel(w.VBox):  # type: ignore[misc]
    """A field for each input, an upload, and buttons that run the graph or take its values off.

    Attributes:
        feeding: What the graph was last fed.
        trace: What that gave, or None if no values are shown.
    """

    def __init__(
        self,
        model: Callable[[], tuple[Graph, InputShapes]],
        on_trace: Callable[[Trace | None], None],
        takes_drops: bool,
    ) -> None:
        """`model` returns the graph that is shown now, and the shapes given for its inputs."""
        self._model, self._on_trace = model, on_trace
        self.feeding = Feeding()
        self.trace: Trace | None = None
        self.message, self._fields = Message(LabelSpelling(_LABELS)), FieldRow(lambda: None)
        ranges = [
            ("Pixels: automatic", ()),
            *((f"Pixels: {a} to {b}", (a, b)) for a, b in _RANGES),
        ]
        self._range = w.Dropdown(options=ranges, _dom_classes=["tfnb-colour"])
        self._range.observe(lambda _: self.trace is None or self._run_typed(), "value")
        drop = "Drop a picture, arrays or labels" if takes_drops else ""
        self.upload = Upload(self._on_upload, self.message.error, [_UPLOAD], drop)
        run, clear = button("Run", self._run_typed, primary=True), button("Clear", self.clear)
        self._more, controls = Message(), row(run, self.upload, self._range, clear)
        super().__init__([self._fields, self._more, controls, self.message])

    def fill(self) -> None:
        """Shows a field for each input. One that has a value says so until something is typed."""
        inputs = list(inputs_of(self._model()[0]).items())
        self._fields.show({pair: partial(self._field, *pair) for pair in inputs[:_MAX_FIELDS]})
        more = len(inputs[_MAX_FIELDS:])
        self._more.note(f"Feed the other {more:,} with an .npz, or in Python." if more else "")
        for (name, _), field in self._fields.fields.items():
            given = self.feeding.values.get(name)
            field.control.placeholder = _HINT if given is None else _described(given)

    def _field(self, name: str, spec: TensorSpec) -> Field:
        field = Field(f"{name} ({spec.description})", path_text(_HINT, lambda _: self._run_typed()))
        field.add_class("tfnb-shape").add_class("tfnb-feed")
        return field

    def run(self, feeding: Feeding) -> None:
        """Traces the graph and shows its values, or raises and changes nothing."""
        graph, shapes = self._model()
        self.show(feeding.run(graph, Fitting(self._range.value or None), shapes), feeding)

    def show(self, trace: Trace | None, feeding: Feeding) -> None:
        """Shows a trace that has been made already, or with None no values."""
        self.trace, self.feeding = trace, feeding
        self._on_trace(trace)
        self.fill()

    def give(self, feeding: Feeding) -> None:
        """Runs on values from Python, which take the place of all that is typed."""
        self.run(feeding)
        self._forget_typed(None)
        self.message.note()

    def clear(self) -> None:
        """Takes the values off the graph, and empties the fields. The labels stay."""
        self.show(None, replace(self.feeding, values={}))
        self._forget_typed(None)
        self.message.note()

    def follow_edit(self, renames: Mapping[str, str]) -> None:
        """Runs an edited graph on the same feeds. If that fails, it takes the values off."""
        was_traced, self.feeding = self.trace is not None, self.feeding.renamed(renames)
        if was_traced:
            with self.message.working("Running"):
                try:
                    self.run(self.feeding)
                except TfnbError as error:
                    self.show(None, self.feeding)
                    raise TfnbError(f"The edited graph has no values: {error}") from None

    def _run_typed(self) -> None:
        with self.message.working("Running"):
            feeding = self.feeding
            for (name, spec), field in self._fields.fields.items():
                with field.reporting_errors():
                    if text := field.value.strip():
                        feeding = feeding.with_text(name, spec, text, lifetime.variables())
            self.run(feeding)

    def _on_upload(self, files: Files) -> None:
        """Keeps what is uploaded, even if another input is still lacking, and runs."""
        before = self.feeding
        with self.message.working("Reading"):
            named = {parts[-1]: source for parts, source in files.items()}
            self.feeding = before.with_files(self._model()[0], named)
            now = self.feeding.values
            self._forget_typed([name for name in now if now[name] is not before.values.get(name)])
            self.fill()
        if self.feeding is not before:
            shown = self.trace
            self._run_typed()
            if self.trace is shown:  # Those values are not of what the fields now say.
                self.show(None, self.feeding)

    def _forget_typed(self, inputs: list[str] | None) -> None:
        for (name, _), field in self._fields.fields.items():
            if inputs is None or name in inputs:
                field.value = ""
                field.message.note()


def _described(value: Any) -> str:
    """Says what an input has been given."""
    if isinstance(value, Pictures):
        return ", ".join(source.label for source in value)
    return "a file's bytes" if isinstance(value, bytes) else f"given: {Shape(np.shape(value))}"
