"""Defines what all the forms have: a result, ways to save it, and the code that would repeat it."""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import ipywidgets as w

from tfnb.display import Displayable
from tfnb.spelling import shape_word
from tfnb.views import formatting, markup
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Message, fields_in
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.notebook_widget import NotebookWidget
from tfnb.widgets.save_row import SaveRow

Result = TypeVar("Result")


class Form(NotebookWidget, Generic[Result]):
    """A widget that runs one of tfnb's tools from fields and buttons.

    `fusion_form`, `readiness_form`, `hexagon_form`, `header_form` and `gallery` each return one. It
    needs a live kernel. Its Save button writes where the kernel runs, and asks before it replaces
    anything. Download goes through the browser.

    Attributes:
        result: What the form has made of its fields as they are now: a `Graph` for fusion and
            readiness, a `Header`, or the gallery's arrays by name. It is None until the form has
            one, and again once a field changes.
        python: The Python call that gives the same result, or `""` if there is none yet.
        shell: The `tfnb` command that does the same, or `""`. A graph that was given as a variable
            appears in it as `NAME.pb`, so save that first.
    """

    def __init__(self, title: str, file_name: str, labels: Mapping[str, str]) -> None:
        """Sets up the shared controls. Messages name a parameter by its entry in `labels`."""
        super().__init__()
        self.result: Result | None = None
        self.python: str = ""
        self.shell: str = ""
        self._title = title
        self._spelling = LabelSpelling(labels)
        self._message, self._code = Message(self._spelling), w.HTML()
        self._save_row = saving = SaveRow(file_name, self._write, self._replaced_by, self._sources)
        self._path, self._save, self._download = saving.path, saving.save, saving.download
        self._path.message.spelling = self._spelling
        self._path.control.observe(lambda _: self._show_code(), "value")
        self._set_result(None)

    def _set_result(self, result: Result | None) -> None:
        """Sets `result`, and withdraws what was said of the last one.

        A form sets None first whenever a field changes. That clears every field's message too, so
        what is still wrong has to be said again.
        """
        self.result = result
        self._save_row.offer(self._can_save())
        if result is None:
            for message in (self._message, *(field.message for field in fields_in(self))):
                message.note()

    def _can_save(self) -> bool:
        """Returns whether there is anything to save."""
        return self.result is not None

    def _equivalent_code(self) -> tuple[str, list[str]]:
        """Returns the Python call, and the words of the command."""
        raise NotImplementedError

    def _write(self, path: str | Path) -> object:
        """Writes the result to a path."""
        raise NotImplementedError

    def _replaced_by(self, path: str) -> list[Path]:
        """Returns the files and folders that writing to a path would replace."""
        return overwriting.file_at(path)

    def _sources(self) -> list[Path]:
        """Returns the files and folders that the result was made from."""
        return []

    def _show_code(self) -> None:
        """Updates `python` and `shell`, and shows them."""
        python, command = self._equivalent_code()
        self._set_code(python, shlex.join(["tfnb", *command]) if command else "")

    def _set_code(self, python: str, shell: str) -> None:
        self.python, self.shell = python, shell
        self._code.value = "".join(markup.code(code) for code in self._code_blocks() if code)

    def _code_blocks(self) -> list[str]:
        """Returns the pieces of code to show."""
        return [self.python, self.shell]

    def __repr__(self) -> str:
        return f"<{self._title} form>"


def heading(title: str, remark: str = "") -> w.HTML:
    """Returns a form's heading: a title, and a remark beside it."""
    return w.HTML(heading_html(title, remark))


def heading_html(title: str, remark: str) -> str:
    """Returns a heading as HTML."""
    text = f"{formatting.escape(title)}<span>{formatting.escape(remark)}</span>"
    return f'<div class="tfnb-heading">{text}</div>'


def as_html(result: Displayable) -> str:
    """Returns the HTML that a notebook would show for a result."""
    return result._repr_mimebundle_()["text/html"]


def call(
    function: str, arguments: Iterable[str], keywords: Mapping[str, object], of: str = "tfnb"
) -> str:
    """Returns the code for a call of a `tfnb` function, or of a method `of` some variable.

    `arguments` are code already. A keyword that is false or empty is at its default, and is left
    out.
    """
    stated = (f"{name}={value!r}" for name, value in keywords.items() if value)
    return f"{of}.{function}({', '.join([*arguments, *stated])})"


def flags(values: Mapping[str, object]) -> list[str]:
    """Returns the flags for the values that are not false or empty.

    Each is joined to its value by `=`, so that a value that starts with a dash is not taken for a
    flag.
    """
    words = []
    for name, value in values.items():
        if name == "input_shapes" and isinstance(value, Mapping):
            words += [f"--input_shape={shape_word(*shape)}" for shape in value.items()]
        elif value:
            words.append(f"--{name}" if value is True else f"--{name}={value}")
    return words
