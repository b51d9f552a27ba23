"""Makes controls that have a label, and a place beside them for what went wrong."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from tfnb import progress, spelling
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, TfnbWarning, explaining_system_errors
from tfnb.views import assets, formatting
from tfnb.widgets.lifetime import close_all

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


def column(*children: w.Widget) -> w.VBox:
    """Returns a box that lays widgets out one below another."""
    return w.VBox(children, _dom_classes=["tfnb-column"])


def set_visible(widget: w.DOMWidget, is_visible: object) -> None:
    """Shows a widget, or takes it out of the page's layout."""
    widget.layout.display = "" if is_visible else "none"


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
        lines = "<br>".join(map(formatting.escape, formatting.abridge(text, 3000).split("\n")))
        role = "alert" if kind == "error" else "status"
        self.value = text and f'<div class="tfnb-{kind}" role="{role}">{lines}</div>'

    def error(self, text: str) -> None:
        """Shows an error."""
        self._say("error", text)

    def note(self, text: str = "") -> None:
        """Shows a remark, or without text clears the message."""
        self._say("remark", text)

    @contextmanager
    def collecting_warnings(self, done: str = "") -> Iterator[None]:
        """Shows `done` and the block's warnings after it. An error is left to the caller."""
        with (
            spelling.using(self.spelling),
            warnings.catch_warnings(record=True, action="always", category=TfnbWarning) as seen,
        ):
            yield
        said = dict.fromkeys([done, *(str(warning.message) for warning in seen)])
        self.note("\n".join(filter(None, said)))

    @contextmanager
    def working(self, label: str, done: str = "") -> Iterator[None]:
        """Shows progress, and afterwards the block's error, or else `done` and its warnings.

        A `TfnbError` or `OSError` is shown and not raised again.
        """
        self._say("progress", f"{label}…")
        try:
            with (
                explaining_system_errors(),
                progress.reported_to(lambda text: self._say("progress", f"{text}…")),
                self.collecting_warnings(done),
            ):
                yield
        except (TfnbError, OSError) as error:
            self.error(str(error))
        except BaseException as error:  # A callback's traceback goes to a log that few look at.
            self.error(f"{label} was stopped by {error!r}.")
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


class FieldRow(w.Box):  # type: ignore[misc]
    """A row of fields that come and go. One that comes back has the text that it had."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        super().__init__(_dom_classes=["tfnb-row"])
        self.fields: dict[Any, Field] = {}
        self._on_change = on_change
        self._typed: dict[Any, str] = {}

    def show(self, makers: Mapping[Any, Callable[[], Field]]) -> None:
        """Shows a field for each key, making those that are new and closing the others."""
        old = dict(self.fields)
        self.fields = {key: old.pop(key, None) or self._make(key, makers[key]) for key in makers}
        self.children = list(self.fields.values())
        for key, field in old.items():
            self._typed[key] = field.value
            close_all(field)

    def clear(self) -> None:
        """Closes every field, and forgets what was typed."""
        self.show({})
        self._typed.clear()

    def _make(self, key: Any, make: Callable[[], Field]) -> Field:
        field = make()
        field.value = self._typed.get(key, field.value)
        field.control.observe(lambda _: self._on_change(), "value")
        return field


def fields_in(widget: w.Widget) -> Iterator[Field]:
    """Yields the fields in a box, however deep."""
    for child in getattr(widget, "children", ()):
        yield from [child] if isinstance(child, Field) else fields_in(child)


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
