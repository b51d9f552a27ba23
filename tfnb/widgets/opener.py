"""Offers the examples, a path and an upload, where no graph was given."""

from collections.abc import Callable

import ipywidgets as w

from tfnb import examples
from tfnb.widgets.fields import Message, path_text, row
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.transfer import Upload
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.missing import what_is_missing
from tfnb.widgets.uploading.receiver import Receiver


class Opener(w.VBox):  # type: ignore[misc]
    """A row of controls for opening a model, which it passes to `on_open`.

    Attributes:
        message: What went wrong with the last attempt, or its warnings.
        receipt: What became of the last upload.
        missing: What the model lacks. It stays for as long as that is so.
    """

    def __init__(self, on_open: Callable[[NamedModel], None]) -> None:
        self._on_open, self._receiver = on_open, Receiver()
        self._chosen = ""
        self._incomplete: list[str] = []
        self.message, self.missing = Message(LabelSpelling({})), Message()
        self.receipt = Message().add_class("tfnb-receipt")
        choices = [("Choose an example…", ""), *((name, name) for name in examples.NAMES)]
        self.example = w.Dropdown(options=choices).add_class("tfnb-example")
        self.example.observe(lambda change: self._on_example(change.new), "value")
        self.path = path_text("or type a path and press Enter, or drop files here", self._on_path)
        self.path.add_class("tfnb-path").add_class("tfnb-wide")
        self.path.observe(lambda _: self._clear_messages(), "value")
        self.upload = Upload(self._on_upload, self._on_upload_error)
        controls = row(self.example, self.path, self.upload)
        super().__init__([controls, self.receipt, self.message, self.missing])

    def _clear_messages(self) -> None:
        self.message.note()
        self.receipt.note()

    def _on_example(self, name: str) -> None:
        if name and name != self._chosen:
            self._clear_messages()
            with self.message.working("Opening"):
                self._open(name)
        self.example.value = self._chosen

    def _on_path(self, path: str) -> None:
        self._clear_messages()
        if path:
            with self.message.working("Opening"):
                self._open(path)

    def _on_upload(self, files: Files) -> None:
        self._clear_messages()
        remarks: list[str] = []
        with self.message.working("Opening"):
            receipt = self._receiver.receive(files, self._incomplete)
            remarks = receipt.remarks
            if receipt.models[1:]:
                remarks.append(f"To open another, type its path: {', '.join(receipt.models[1:])}")
            for path in receipt.models[:1]:
                self._open(path)
        self.receipt.note("\n".join(remarks))

    def _on_upload_error(self, text: str) -> None:
        self._clear_messages()
        self.message.error(text)

    def _open(self, name: str) -> None:
        """Loads a model and passes it on, and makes the controls name it once that has worked."""
        model = named_model(name)
        is_example = name in examples.NAMES and model.graph.origin.path is None
        lacks = [] if is_example else what_is_missing(model.graph)
        # A form may refuse a model for what it lacks, and can then still be given that.
        if lacks:
            self._show_missing(name, lacks)
        self._on_open(model)
        self._show_missing(name, lacks)
        self._chosen = self.example.value = name if is_example else ""
        self.path.value = "" if is_example else name

    def _show_missing(self, name: str, lacks: list[str]) -> None:
        self._incomplete = [name] if lacks else []
        self.missing.note("\n".join(lacks))
