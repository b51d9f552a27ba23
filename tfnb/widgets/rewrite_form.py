"""Defines what the forms have that rewrite one model: its ends, its inputs and its viewer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import ipywidgets as w

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.export.save import save
from tfnb.model.load import Model
from tfnb.model.resolver import Names
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Message, NamesField, column, row, set_visible
from tfnb.widgets.form import Form
from tfnb.widgets.input_fields import SamplesField, ShapeFields
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.opener import Opener
from tfnb.widgets.viewer import Viewer

_LABELS = {"inputs": "Inputs", "outputs": "Outputs", "input_shapes": "Shape", "samples": "Samples"}


class RewriteForm(Form[Graph]):
    """A form that opens a model, and makes a new graph of it.

    A subclass calls `_lay_out` last in its constructor, and `_on_change` from each of its controls.
    """

    def __init__(
        self, title: str, file_name: str, labels: Mapping[str, str], inputs: Names, outputs: Names
    ) -> None:
        super().__init__(title, file_name, {**_LABELS, **labels})
        self._model: NamedModel | None = None
        self._as_loaded: NamedModel | None = None
        self._model_files: list[Path] = []
        self._is_filling = False
        self._ends: dict[str, NamesField] = {}
        for side, given in (("inputs", inputs), ("outputs", outputs)):
            field = NamesField(_LABELS[side], ",".join(names.listed(given or ())), self._on_change)
            self._ends[side] = field.add_class(f"tfnb-{side}")
        self._shapes = ShapeFields(self._on_change)
        self._samples = SamplesField(
            _LABELS["samples"],
            self._on_change,
            lambda: self._model.graph if self._model else Graph(),
        )
        self._viewer = Viewer(420)
        # Warnings about the model itself, which no change of a field outdates.
        self._model_notes = Message(self._spelling)

    def _start(self, graph: Graph) -> None:
        """Sets the form up for a model that has just been opened."""
        raise NotImplementedError

    def _update(self, graph: Graph) -> None:
        """Works from the fields as they now stand, and shows the outcome or what is wrong."""
        raise NotImplementedError

    def _lay_out(
        self,
        heading: w.Widget,
        model: Model | None,
        above: Sequence[w.Widget],
        below: Sequence[w.Widget],
    ) -> None:
        """Puts the controls around the viewer, and opens the model or offers to open one."""
        self._body = column(row(*self._ends.values()), *above), column(*below)
        head = [heading, self._model_notes]
        if model is None:
            opener = Opener(self._open)
            opener.message.spelling = self._spelling
            head.insert(1, opener)
        self.children = [*head, self._body[0], self._viewer, self._body[1]]
        for part in self._body:
            set_visible(part, False)
        if model is not None:
            self._open(model)

    def _open(self, model: Model | NamedModel) -> None:
        """Opens a model. The names in the fields stay, unless they were for another one."""
        with self._filling(), self._model_notes.collecting_warnings():
            opened = named_model(model)
            is_other = self._model is not None and self._model.shell != opened.shell
            named = [] if is_other else [field.value for field in self._ends.values()]
            self._model = rewritable = opened.for_rewriting(*named)
            self._as_loaded = opened
            self._model_files = overwriting.source_of(opened.graph)
            self._shapes.clear()
            for field in self._ends.values():
                field.graph, field.value = rewritable.graph, field.value if named else ""
                field.offer()
            self._start(rewritable.graph)
        for part in self._body:
            set_visible(part, True)

    @contextmanager
    def _filling(self) -> Iterator[None]:
        """Lets the block set several fields, and updates the form once, after it."""
        self._is_filling = True
        try:
            yield
        finally:
            self._is_filling = False
        self._on_change()

    def _on_change(self) -> None:
        """Withdraws the result with every message, and works from the fields again."""
        if self._model and not self._is_filling:
            self._set_result(None)
            self._update(self._model.graph)
            self._show_code()

    def _write(self, path: str | Path) -> object:
        assert self.result is not None
        return save(self.result, path)

    def _replaced_by(self, path: str) -> list[Path]:
        return overwriting.model_at(path)

    def _sources(self) -> list[Path]:
        return self._model_files
