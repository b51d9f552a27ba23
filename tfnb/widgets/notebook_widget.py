"""Shows a widget in a notebook together with a still picture, which outlives the kernel.

A front end that cannot find a widget's model shows an error, whatever else that output holds. So
the still is an output of its own. Its style sheet hides it while the widget is on the page, and
hides the widget's output while it is not.
"""

from __future__ import annotations

import uuid
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import ipywidgets as w
from IPython.display import publish_display_data

from tfnb.core import walk
from tfnb.views import markup
from tfnb.widgets import lifetime
from tfnb.widgets.viewer import Viewer

_VIEW = "application/vnd.jupyter.widget-view+json"
_ADVICE = "Run this cell to use the widget."
# An output's element: in JupyterLab, Notebook 7 and Voilà, or in the classic notebook.
_OUTPUT = ":is(.jp-OutputArea-child, .output_area)"
# Where to look for the live widget. JupyterLab may have it open in a copy of the notebook too.
_NEARBY = ":is(.jp-OutputArea, body:not(:has(.jp-OutputArea)))"
# The still waits a moment, so that it does not flash up while a live widget is on its way.
_STYLE = f"""
{_NEARBY}:has(.tfnb-live-KEY) :is(.tfnb-saved-KEY, {_OUTPUT}:has(.tfnb-saved-KEY)),
{_OUTPUT}:has(+ * .tfnb-saved-KEY):not(:has(.widget-container, .tfnb-saved)) {{
  display: none !important;
}}
.tfnb-saved {{ width: 100%; animation: tfnb-wait 0.5s; }}
@keyframes tfnb-wait {{ from, to {{ visibility: hidden; }} }}
"""


class NotebookWidget(lifetime.Freeable):
    """The base of the explorer and the forms: a widget that a saved notebook shows as a picture."""

    def __init__(self, **traits: Any) -> None:
        self._key = uuid.uuid4().hex
        super().__init__(_dom_classes=["tfnb-widget", f"tfnb-live-{self._key}"], **traits)
        self._stills = _stills(shell) if (shell := lifetime.kernel_shell()) else None

    def _static_output(self) -> dict[str, str]:
        """Returns what a saved notebook shows, by MIME type: the diagram, and the results below it.

        It is called after every cell and every click, so it has to be quick.
        """
        parts = self._parts()
        pictures = (part.still for part in parts if isinstance(part, Viewer))
        pages = (p.value for p in parts if isinstance(p, w.HTML) and markup.is_page(p.value))
        static = {"image/svg+xml": next(pictures, ""), "text/html": "".join(pages)}
        return {kind: content for kind, content in static.items() if content}

    def _parts(self) -> list[w.Widget]:
        return walk.postorder([self], lambda box: getattr(box, "children", ()))

    def _is_settling(self) -> bool:
        """Returns whether the user has just changed its diagram, and may be about to again."""
        return any(isinstance(part, Viewer) and part.is_settling for part in self._parts())

    def _view_bundle(self) -> dict[str, Any]:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {"text/plain": repr(self), _VIEW: view}

    def _still_bundle(self, static: dict[str, str]) -> dict[str, str]:
        """Returns the still as a notebook's output, which needs no trust and no script."""
        svg = static.get("image/svg+xml")
        picture = (markup.image(svg) if svg else "") + static.get("text/html", "")
        advice = f"This is a saved picture. {_ADVICE}" if picture else _ADVICE
        html = (
            f'<div class="tfnb-saved tfnb-saved-{self._key}">'
            f"<style>{_STYLE.replace('KEY', self._key)}</style>"
            f"{markup.page(markup.note(advice), picture)}</div>"
        )
        return {**static, "text/html": html, "text/plain": _ADVICE}

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**self._static_output(), **self._view_bundle()}

    def _ipython_display_(self, **options: Any) -> None:
        publish_display_data(self._view_bundle())
        self._tie_to_cell()
        if self._stills:
            self._stills.show(self)


class _Stills:
    """Shows widgets' stills, and keeps each up to date with its widget.

    A new still takes the page about as long as the diagram itself, though it is hidden. So after a
    click it waits until the user pauses.
    """

    def __init__(self, shell: Any) -> None:
        self._shown: WeakKeyDictionary[NotebookWidget, dict[str, str]] = WeakKeyDictionary()
        # IPython fires this after a cell, and also after each message from a widget on the page.
        shell.events.register("post_execute", lambda: self._update(waits=True))
        shell.events.register("post_run_cell", lambda outcome: self._update(waits=False))
        shell.events.register("post_run_cell", self._show_nested)

    def _show_nested(self, outcome: Any) -> None:
        """Shows the stills of the widgets in a cell's result, if that is a box of the user's."""
        result = getattr(outcome, "result", None)
        for widget in lifetime.laid_out_in(result):
            if isinstance(widget, NotebookWidget):
                self.show(widget)

    def show(self, widget: NotebookWidget) -> None:
        """Shows a widget's still as a new output of the running cell."""
        self._publish(widget, widget._static_output(), update=False)

    def _update(self, waits: bool) -> None:
        for widget, shown in list(self._shown.items()):
            if widget.comm is None or (waits and widget._is_settling()):
                continue
            if (static := widget._static_output()) != shown:
                self._publish(widget, static, update=True)

    def _publish(self, widget: NotebookWidget, static: dict[str, str], update: bool) -> None:
        self._shown[widget] = static
        bundle = widget._still_bundle(static)
        publish_display_data(bundle, transient={"display_id": widget._key}, update=update)


@cache
def _stills(shell: Any) -> _Stills:
    return _Stills(shell)
