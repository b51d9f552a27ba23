"""What all the forms have: a result, ways to keep it, and the code that would repeat it."""

import shlex
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import ipywidgets as w

from tfnb.display import Displayable
from tfnb.errors import TfnbError
from tfnb.model.save import save
from tfnb.views import words
from tfnb.widgets.fields import Field, Message, button, row
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.transfer import Download


class Form(w.VBox):  # type: ignore[misc]
    """What `fusion_form`, `hexagon_form`, `header_form` and `gallery` return.

    Attributes:
        result: What the form has made of its fields as they are now, or else None.
        python: The call that gives the same.
        shell: The command that does.
    """

    def __init__(self, title: str, file_name: str, labels: Mapping[str, str]) -> None:
        """Sets up the shared controls. Messages name a parameter by its entry in `labels`."""
        super().__init__(_dom_classes=["tfnb-widget"])
        self.result: Any = None
        self.python = self.shell = ""
        self._title = title
        self._message, self._code = Message(LabelSpelling(labels)), w.HTML()
        self._path = Field(
            "Save as", w.Text(file_name, _dom_classes=["tfnb-save-as"]), self._show_code
        )
        self._save = button("Save", self._save_result)
        self._download = Download(self._downloaded)
        self._keeping = row(self._path, self._save, self._download)
        self._set_result(None)

    def _set_result(self, result: Any) -> None:
        self.result = result
        self._save.disabled = self._download.disabled = result is None
        self._path.message.note()

    def _calls(self) -> tuple[str, list[str]]:
        """Returns the Python call, and the words of the command."""
        raise NotImplementedError

    def _write(self, path: str | Path) -> object:
        return save(self.result, path)

    def _still(self) -> dict[str, str]:
        return {}

    def _show_code(self) -> None:
        self.python, command = self._calls()
        self.shell = shlex.join(["tfnb", *command]) if command else ""
        blocks = (code_block(code) for code in (self.python, self.shell) if code)
        self._code.value = "".join(blocks)

    def _save_result(self) -> None:
        path = self._path.value.strip()
        with self._path.message.working("Saving", f"Saved {path}"):
            if not path:
                raise TfnbError("give a name to save it under")
            self._write(path)

    def _downloaded(self) -> tuple[str, bytes] | None:
        name = Path(self._path.value.strip()).name or "result"
        with (
            self._path.message.working("Preparing the file"),
            tempfile.TemporaryDirectory() as folder,
        ):
            return self._packed(Path(folder, name))
        return None

    def _packed(self, path: Path) -> tuple[str, bytes]:
        self._write(path)
        return path.name, path.read_bytes()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), **self._still()}

    def __repr__(self) -> str:
        return f"<{self._title} form>"


def heading(title: str, remark: str = "") -> w.HTML:
    text = f"{words.escape(title)}<span>{words.escape(remark)}</span>"
    return w.HTML(f'<div class="tfnb-heading">{text}</div>')


def code_block(code: str) -> str:
    lines = "\n".join(map(words.escape, code.split("\n")))
    return f'<div class="tfnb-code mathjax_ignore tex2jax_ignore">{lines}</div>'


def as_html(result: Displayable) -> str:
    return result._repr_mimebundle_()["text/html"]


def call(function: str, arguments: Iterable[str], keywords: Mapping[str, object]) -> str:
    """Takes arguments as code. A keyword that is false or empty is at its default."""
    stated = (f"{name}={value!r}" for name, value in keywords.items() if value)
    return f"tfnb.{function}({', '.join([*arguments, *stated])})"


def flags(values: Mapping[str, object]) -> list[str]:
    """With `=`, a value that starts with a dash is not taken for a flag."""
    return [f"--{k}" if v is True else f"--{k}={v}" for k, v in values.items() if v]
