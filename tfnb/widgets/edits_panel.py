"""Defines what the explorer shows below the diagram once its graph has been edited."""

import re
from collections.abc import Callable
from pathlib import Path

import ipywidgets as w

from tfnb.core import traits
from tfnb.core.graph import Graph
from tfnb.errors import counted
from tfnb.export.save import save
from tfnb.model.resolver import ResolvedShapes
from tfnb.views import markup
from tfnb.views.explorer.editing.comparing import compared
from tfnb.views.explorer.editing.history import History
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Message, button, column, row, set_visible
from tfnb.widgets.form import as_html, heading_html
from tfnb.widgets.input_fields import SamplesField
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.save_row import SaveRow


class EditsPanel(w.VBox):  # type: ignore[misc]
    """Undo and redo, the code for the edits, and buttons to save and to compare the result.

    `ask` gets `"undo"` or `"redo"`.
    """

    def __init__(
        self,
        history: History,
        ask: Callable[[str], object],
        input_shapes: Callable[[], ResolvedShapes],
    ) -> None:
        self._history, self._input_shapes = history, input_shapes
        self._heading = w.HTML(_dom_classes=["tfnb-wide"])
        self._undo = button("Undo", lambda: ask("undo"))
        self._redo = button("Redo", lambda: ask("redo"))
        self._compare = button("Compare with the original", self._show_comparison)
        self._samples = SamplesField("Samples", self._withdraw_comparison, lambda: history.original)
        self._code, self._outcome = w.HTML(), w.HTML()
        self._message = Message(LabelSpelling({"input_shapes": "Shapes", "samples": "Samples"}))
        self._save_row = SaveRow(
            _file_name(history.original),
            lambda path: save(history.graph, path),
            overwriting.model_at,
            lambda: overwriting.source_of(history.original),
        )
        self._save_row.path.message.spelling = self._message.spelling
        self._uses = column(self._save_row, row(self._samples, self._compare))
        controls = row(self._heading, self._undo, self._redo)
        parts = [controls, self._code, self._uses, self._message, self._outcome]
        super().__init__(parts, _dom_classes=["tfnb-column", "tfnb-edits"])

    def update(self) -> None:
        """Shows the edits as they now stand, and withdraws what was said of the earlier ones."""
        done, undone, code = self._history.done, self._history.undone, self._history.python
        remark = f"The graph is in “{self._history.owner()}.edited”, and this code makes it again"
        title = counted(len(done), "edit") if done else "No edits"
        self._heading.value = heading_html(title, remark if done else "")
        for control, steps in ((self._undo, done), (self._redo, undone)):
            control.disabled = not steps
            control.tooltip = steps[-1].edit.summary if steps else ""
        # A saved notebook keeps pages, and there the code is all that is left of the edits.
        self._code.value = code and markup.page(markup.code(code))
        self._withdraw_comparison()
        self._save_row.offer(bool(done))
        set_visible(self._uses, done)

    def _withdraw_comparison(self) -> None:
        self._outcome.value = ""
        self._message.note()

    def _show_comparison(self) -> None:
        self._withdraw_comparison()
        with self._message.working("Comparing"):
            result, remarks = compared(self._history, self._input_shapes(), self._samples.load())
            notes = markup.page(*map(markup.note, remarks)) if remarks else ""
            self._outcome.value = notes + as_html(result)


def _file_name(graph: Graph) -> str:
    """Returns a name to save under, which is a folder's if a GraphDef would lose something."""
    path = Path(graph.origin.label)
    stem = (path.stem == "saved_model" and path.parent.name) or path.stem
    has_values = graph.origin.checkpoint and any(n.op in traits.VARIABLE_OPS for n in graph)
    is_folder = graph.origin.saved_model is not None or graph.signatures or has_values
    stem = "graph" if re.search(r"[^\w.-]", stem) and not graph.origin.path else stem
    return f"{stem}_edited{'/' if is_folder else '.pb'}"
