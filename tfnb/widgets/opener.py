"""Offers the examples, a path and an upload, where no graph was given."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as w

from tfnb import examples
from tfnb.errors import TfnbError, TfnbWarning, warn
from tfnb.io import locate
from tfnb.model.load import load
from tfnb.widgets.fields import Message, row
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.transfer import Upload


class Opener(w.VBox):  # type: ignore[misc]
    """A row of controls for opening a model, which it passes to `on_open`."""

    def __init__(self, on_open: Callable[[NamedModel], None]) -> None:
        self._on_open = on_open
        self.message = Message()
        choices = [("Choose an example…", ""), *((name, name) for name in examples.NAMES)]
        self.example = w.Dropdown(options=choices).add_class("tfnb-example")
        self.path = w.Text(placeholder="or type a path, and press Enter", continuous_update=False)
        self.path.add_class("tfnb-path").add_class("tfnb-wide")
        self.example.observe(lambda change: self._open(named_model, change.new), "value")
        self.path.observe(lambda change: self._open(named_model, change.new.strip()), "value")
        upload = Upload(lambda paths: self._open(_load_uploaded, paths), self.message.error)
        super().__init__([row(self.example, self.path, upload), self.message])

    def _open(self, read: Callable[[Any], NamedModel], source: Any) -> None:
        if source:
            with self.message.working("Opening"):
                self._on_open(read(source))


def _load_uploaded(paths: list[Path]) -> NamedModel:
    """Loads uploaded files as one model, such as a `.meta` with its checkpoint."""
    likely = sorted(paths, key=lambda path: path.suffix not in (".pb", ".pbtxt", ".meta"))
    first = min(likely, key=lambda path: (path.stem != "saved_model", not locate.is_model(path)))
    folder = f"{first.parent}{os.sep}"  # It is temporary, so no message should show it.
    try:
        with warnings.catch_warnings(record=True, action="always", category=TfnbWarning) as seen:
            graph = load(first)
    except TfnbError as error:
        raise TfnbError(str(error).replace(folder, "")) from None
    for warning in seen:
        warn(str(warning.message).replace(folder, ""))
    graph = graph.with_origin(label=graph.origin.label.removeprefix(folder))
    if (values := graph.origin.checkpoint) is not None:
        values.name = values.name.removeprefix(folder)
    return NamedModel(graph, repr(first.name), first.name)
