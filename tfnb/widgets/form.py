"""Defines what all the forms have: a result, ways to save it, and the code that would repeat it."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import ipywidgets as w

from tfnb.display import Displayable
from tfnb.errors import TfnbError
from tfnb.io.side_files import SAVED_MODELS
from tfnb.views import formatting
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Field, Message, button, column, fields_in, row
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.notebook_widget import NotebookWidget
from tfnb.widgets.overwriting import Question
from tfnb.widgets.transfer import Download

Result = TypeVar("Result")


class Form(NotebookWidget, Generic[Result]):
    """A widget that runs one of tfnb's tools from fields and buttons.

    `fusion_form`, `hexagon_form`, `header_form` and `gallery` each return one. It needs a live
    kernel. Its Save button writes where the kernel runs, and asks before it replaces anything.
    Download goes through the browser.

    Attributes:
        result: What the form has made of its fields as they are now: a `Graph` for fusion and
            Hexagon, a `Header`, or the gallery's arrays by name. It is None until the form has one,
            and again once a field changes.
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
        self._path = Field(
            "Save as", w.Text(file_name, _dom_classes=["tfnb-save-as"]), self._on_renamed
        )
        self._path.message.spelling = self._spelling
        self._save = button("Save", self._save_result)
        self._download = Download(self._prepare_download)
        self._question = Question(self._save_result)
        self._save_row = column(row(self._path, self._save, self._download), self._question)
        self._set_result(None)

    def _set_result(self, result: Result | None) -> None:
        """Sets `result`, and withdraws what was said of the last one.

        A form sets None first whenever a field changes. That clears every field's message too, so
        what is still wrong has to be said again.
        """
        self.result = result
        self._save.disabled = self._download.disabled = not self._can_save()
        self._withdraw_saving()
        if result is None:
            for message in (self._message, *(field.message for field in fields_in(self))):
                message.note()

    def _can_save(self) -> bool:
        """Returns whether there is anything to save."""
        return self.result is not None

    def _withdraw_saving(self) -> None:
        """Takes back "Saved", or the question whether to replace something."""
        self._path.message.note()
        self._question.ask("")

    def _on_renamed(self) -> None:
        self._withdraw_saving()
        self._show_code()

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
        self.python, command = self._equivalent_code()
        self.shell = shlex.join(["tfnb", *command]) if command else ""
        self._code.value = "".join(code_block(code) for code in self._code_blocks() if code)

    def _code_blocks(self) -> list[str]:
        """Returns the pieces of code to show."""
        return [self.python, self.shell]

    def _save_result(self, agreed_to: str = "") -> None:
        """Saves the result, or asks first if that would replace more than was agreed to."""
        path, message = self._path.value.strip(), self._path.message
        self._withdraw_saving()
        question = None
        with message.working("Saving"):
            if not path:
                raise TfnbError("give a name to save it under")
            question = overwriting.question(self._replaced_by(path), self._sources())
        if question in ("", agreed_to):
            with message.working("Saving", f"Saved {path}"):
                self._write(path)
        elif question:
            self._question.ask(question)

    def _prepare_download(self) -> tuple[str, bytes] | None:
        """Returns the name and bytes of the file to download, or None after showing an error."""
        given = self._path.value.strip()
        name = Path(given).name
        name = "result" if name in ("", "..") else name
        made, message = None, self._path.message
        self._withdraw_saving()
        with tempfile.TemporaryDirectory() as folder, message.working("Preparing the file"):
            if given.endswith("/") or name in SAVED_MODELS:  # A folder travels as an archive.
                stem = Path(folder, Path(name).stem)
                self._write(f"{stem}/")
                archive = Path(shutil.make_archive(str(stem), "zip", stem))
                made = archive.name, archive.read_bytes()
            else:
                made = self._write_for_download(Path(folder, name))
        # The folder is gone, and means nothing to the user.
        (message.note if made else message.error)(message.text.replace(f"{folder}{os.sep}", ""))
        return made

    def _write_for_download(self, path: Path) -> tuple[str, bytes]:
        """Writes the result to a temporary path, and returns the file's name and bytes."""
        self._write(path)
        return path.name, path.read_bytes()

    def __repr__(self) -> str:
        return f"<{self._title} form>"


def heading(title: str, remark: str = "") -> w.HTML:
    """Returns a form's heading: a title, and a remark beside it."""
    text = f"{formatting.escape(title)}<span>{formatting.escape(remark)}</span>"
    return w.HTML(f'<div class="tfnb-heading">{text}</div>')


def code_block(code: str) -> str:
    """Returns code as a block of HTML."""
    lines = "\n".join(map(formatting.escape, code.split("\n")))
    return f'<div class="tfnb-code mathjax_ignore tex2jax_ignore">{lines}</div>'


def as_html(result: Displayable) -> str:
    """Returns the HTML that a notebook would show for a result."""
    return result._repr_mimebundle_()["text/html"]


def call(function: str, arguments: Iterable[str], keywords: Mapping[str, object]) -> str:
    """Returns the code for a call of a `tfnb` function.

    `arguments` are code already. A keyword that is false or empty is at its default, and is left
    out.
    """
    stated = (f"{name}={value!r}" for name, value in keywords.items() if value)
    return f"tfnb.{function}({', '.join([*arguments, *stated])})"


def flags(values: Mapping[str, object]) -> list[str]:
    """Returns the flags for the values that are not false or empty.

    Each is joined to its value by `=`, so that a value that starts with a dash is not taken for a
    flag.
    """
    return [f"--{k}" if v is True else f"--{k}={v}" for k, v in values.items() if v]
