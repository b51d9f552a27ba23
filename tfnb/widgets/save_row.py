"""Defines the controls that save a result where the kernel runs, or download it."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import ipywidgets as w

from tfnb.errors import TfnbError
from tfnb.io.side_files import SAVED_MODELS
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Field, button, row
from tfnb.widgets.transfer import Download


class SaveRow(w.VBox):  # type: ignore[misc]
    """A field for a path, with Save and Download. Save asks before it replaces anything.

    Args:
        file_name: What the field starts with.
        write: Writes the result to a path.
        replaced_by: Returns the files and folders that writing to a path would replace.
        sources: Returns the files and folders that the result was made from.
    """

    def __init__(
        self,
        file_name: str,
        write: Callable[[str | Path], object],
        replaced_by: Callable[[str], list[Path]],
        sources: Callable[[], list[Path]],
    ) -> None:
        self._write, self._replaced_by, self._sources = write, replaced_by, sources
        text = w.Text(file_name, _dom_classes=["tfnb-save-as"])
        self.path = Field("Save as", text, self.withdraw)
        self.save = button("Save", self._save)
        self.download = Download(self._prepare_download)
        self.question = overwriting.Question(self._save)
        controls = row(self.path, self.save, self.download)
        super().__init__([controls, self.question], _dom_classes=["tfnb-column"])

    def offer(self, can_save: bool) -> None:
        """Switches the buttons on or off for a new result, and forgets the last one."""
        self.save.disabled = self.download.disabled = not can_save
        self.withdraw()

    def withdraw(self) -> None:
        """Takes back "Saved", or the question whether to replace something."""
        self.path.message.note()
        self.question.ask("")

    def _save(self, agreed_to: str = "") -> None:
        """Saves the result, or asks first if that would replace more than was agreed to."""
        path, message = self.path.value.strip(), self.path.message
        self.withdraw()
        question = None
        with message.working("Saving"):
            if not path:
                raise TfnbError("give a name to save it under")
            question = overwriting.question(self._replaced_by(path), self._sources())
        if question in ("", agreed_to):
            with message.working("Saving", f"Saved {path}"):
                self._write(path)
        elif question:
            self.question.ask(question)

    def _prepare_download(self) -> tuple[str, bytes] | None:
        """Returns the name and bytes of the file to download, or None after showing an error."""
        given = self.path.value.strip()
        name = Path(given).name
        name = "result" if name in ("", "..") else name
        made, message = None, self.path.message
        self.withdraw()
        with tempfile.TemporaryDirectory() as folder, message.working("Preparing the file"):
            path = Path(folder, name)
            if given.endswith("/") or name in SAVED_MODELS:  # A folder travels as an archive.
                stem = Path(folder, path.stem)
                self._write(f"{stem}/")
                path = Path(shutil.make_archive(str(stem), "zip", stem))
            else:
                self._write(path)
                if path.is_dir():
                    path = Path(shutil.make_archive(str(path), "zip", folder, name))
            made = path.name, path.read_bytes()
        # The folder is gone, and means nothing to the user.
        (message.note if made else message.error)(message.text.replace(f"{folder}{os.sep}", ""))
        return made
