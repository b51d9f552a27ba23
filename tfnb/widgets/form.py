"""Defines what all the forms have: a result, ways to save it, and the code that would repeat it."""

import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar, cast

import ipywidgets as w

from tfnb.core.graph import Graph
from tfnb.display import Displayable
from tfnb.errors import TfnbError
from tfnb.export.save import save
from tfnb.io.side_files import SAVED_MODELS
from tfnb.views import formatting
from tfnb.widgets.fields import Field, Message, button, row
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.notebook_widget import NotebookWidget
from tfnb.widgets.transfer import Download

Result = TypeVar("Result")


class Form(NotebookWidget, Generic[Result]):
    """A widget that runs one of tfnb's tools from fields and buttons.

    `fusion_form`, `hexagon_form`, `header_form` and `gallery` each return one. It needs a live
    kernel. Its Save button writes where the kernel runs, and Download through the browser.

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
        self._message, self._code = Message(LabelSpelling(labels)), w.HTML()
        self._path = Field(
            "Save as", w.Text(file_name, _dom_classes=["tfnb-save-as"]), self._show_code
        )
        self._save = button("Save", self._save_result)
        self._download = Download(self._prepare_download)
        self._save_row = row(self._path, self._save, self._download)
        self._set_result(None)

    def _set_result(self, result: Result | None) -> None:
        """Sets `result`, and enables saving unless it is None."""
        self.result = result
        self._save.disabled = self._download.disabled = result is None
        self._path.message.note()

    def _equivalent_code(self) -> tuple[str, list[str]]:
        """Returns the Python call, and the words of the command."""
        raise NotImplementedError

    def _write(self, path: str | Path) -> object:
        """Writes the result to a path. A form whose result is not a graph overrides it."""
        return save(cast(Graph, self.result), path)

    def _show_code(self) -> None:
        """Updates `python` and `shell`, and shows them."""
        self.python, command = self._equivalent_code()
        self.shell = shlex.join(["tfnb", *command]) if command else ""
        blocks = (code_block(code) for code in (self.python, self.shell) if code)
        self._code.value = "".join(blocks)

    def _save_result(self) -> None:
        path = self._path.value.strip()
        with self._path.message.working("Saving", f"Saved {path}"):
            if not path:
                raise TfnbError("give a name to save it under")
            self._write(path)

    def _prepare_download(self) -> tuple[str, bytes] | None:
        """Returns the name and bytes of the file to download, or None after showing an error."""
        given = self._path.value.strip()
        name = Path(given).name or "result"
        with (
            self._path.message.working("Preparing the file"),
            tempfile.TemporaryDirectory() as folder,
        ):
            if given.endswith("/") or name in SAVED_MODELS:  # A folder travels as an archive.
                stem = Path(folder, Path(name).stem)
                self._write(f"{stem}/")
                archive = Path(shutil.make_archive(str(stem), "zip", stem))
                return archive.name, archive.read_bytes()
            return self._write_for_download(Path(folder, name))
        return None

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
