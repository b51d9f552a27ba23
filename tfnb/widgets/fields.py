"""Makes controls that have a label, and a place beside them for what went wrong."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from tfnb import progress, spelling
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, TfnbWarning, explaining_system_errors
from tfnb.views import formatting
from tfnb.widgets import assets

_MAX_OFFERED = 40


def row(*children: w.Widget) -> w.Box:
    """Returns a box that lays widgets out side by side."""
    return w.Box(children, _dom_classes=["tfnb-row"])


def button(label: str, action: Callable[[], object], *, primary: bool = False) -> w.Button:
    """Returns a button that calls `action` when it is clicked."""
    made = w.Button(
        description=label, button_style="primary" if primary else "", _dom_classes=["tfnb-auto"]
    )
    made.on_click(lambda _: action())
    return made


def checkbox(label: str, value: bool = False) -> w.Checkbox:
    """Returns a checkbox that is only as wide as its label."""
    return w.Checkbox(value, description=label, indent=False, _dom_classes=["tfnb-auto"])


class PathText(anywidget.AnyWidget):
    """A text box whose `value` follows the typing, and which counts each Enter in `entered`."""

    _esm = assets.script("path.js")
    value = traitlets.Unicode().tag(sync=True)
    description = traitlets.Unicode().tag(sync=True)
    placeholder = traitlets.Unicode().tag(sync=True)
    entered = traitlets.Int(0).tag(sync=True)

    def enter(self, text: str) -> None:
        """Types a text and presses Enter, as a user would."""
        self.value = text
        self.entered += 1


def path_text(placeholder: str, on_enter: Callable[[str], object]) -> PathText:
    """Returns a text box that calls `on_enter` with its trimmed text at every Enter.

    A path that failed can thus be tried again once the file is there.
    """
    made = PathText(placeholder=placeholder)
    made.observe(lambda _: on_enter(made.value.strip()), "entered")
    return made


class Message(w.HTML):  # type: ignore[misc]
    """A place for an error, warnings, or a sign that work is going on. `text` is what it says."""

    def __init__(self, spelt_as: spelling.Spelling = spelling.PYTHON) -> None:
        super().__init__(_dom_classes=["tfnb-message"])
        self.text, self.spelling = "", spelt_as

    def _say(self, kind: str, text: str) -> None:
        self.text = text
        lines = "<br>".join(map(formatting.escape, formatting.clip(text, 3000).split("\n")))
        role = "alert" if kind == "error" else "status"
        self.value = text and f'<div class="tfnb-{kind}" role="{role}">{lines}</div>'

    def error(self, text: str) -> None:
        """Shows an error."""
        self._say("error", text)

    def note(self, text: str = "") -> None:
        """Shows a remark, or without text clears the message."""
        self._say("remark", text)

    @contextmanager
    def working(self, label: str, done: str = "") -> Iterator[None]:
        """Shows progress, and afterwards the block's error or warnings, or else `done`.

        A `TfnbError` is shown and not raised again.
        """
        self._say("progress", f"{label}…")
        try:
            with (
                explaining_system_errors(),
                spelling.using(self.spelling),
                progress.reported_to(lambda text: self._say("progress", f"{text}…")),
                warnings.catch_warnings(record=True, action="always", category=TfnbWarning) as seen,
            ):
                yield
            self.note("\n".join(dict.fromkeys(str(warning.message) for warning in seen)) or done)
        except TfnbError as error:
            self.error(str(error))
        except BaseException:
            self.error(f"{label} was stopped.")
            raise


class Field(w.VBox):  # type: ignore[misc]
    """A control with a label and a message. What is typed stays, whether or not it is right."""

    def __init__(
        self, label: str, control: w.Widget, on_change: Callable[[], object] | None = None
    ) -> None:
        self.control, self.message = control, Message()
        control.description = label
        super().__init__([control, self.message], _dom_classes=["tfnb-field"])
        if on_change:
            control.observe(lambda _: on_change(), "value")

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Shows an error from the block beside this field.

        It then raises an error with no text, which stops the work without being shown again.
        """
        self.message.note()
        try:
            with explaining_system_errors():
                yield
        except TfnbError as error:
            self.message.error(str(error))
            raise TfnbError("") from error

    @property
    def value(self) -> Any:
        """Returns the control's value. It can be set."""
        return self.control.value

    @value.setter
    def value(self, value: Any) -> None:
        self.control.value = value


class NamesField(Field):
    """A field of names with commas between. The last one is completed from a graph's nodes."""

    def __init__(self, label: str, value: str, on_change: Callable[[], object]) -> None:
        control = w.Combobox(value=value, placeholder="names, with commas between")
        super().__init__(label, control, on_change)
        self.graph = Graph()
        control.observe(lambda _: self.offer(), "value")

    def offer(self) -> None:
        """Offers the node names that contain the last name typed.

        The page gets a few names at a time, since a graph may have very many.
        """
        before, comma, last = self.value.rpartition(",")
        wanted = last.strip().lower()
        lead = before + comma + last[: len(last) - len(last.lstrip())]
        found = (node.name for node in self.graph if wanted in node.name.lower())
        self.control.options = [lead + name for name in islice(found, _MAX_OFFERED)]
