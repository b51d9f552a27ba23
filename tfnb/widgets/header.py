"""Defines the form for `header`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import ipywidgets as w

from tfnb import examples, spelling
from tfnb.core import op_table
from tfnb.errors import TfnbError, explaining_system_errors
from tfnb.model.load import Model
from tfnb.targets.registration import pairs
from tfnb.targets.registration.header import DEFAULT_OPS, Header, header
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Field, Message, checkbox, row
from tfnb.widgets.form import Form, as_html, call, flags, heading
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.transfer import Upload
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.missing import what_is_missing
from tfnb.widgets.uploading.receiver import Receiver, keep_each

_LABELS = {
    "default_ops": "Default ops",
    "tf_version": "TensorFlow",
    "runtime_ops": "Add the ops that TensorFlow inserts",
}
_FORMATS = [("Graphs, binary or text", ""), ("Ops lists, in JSON", "ops_list")]


class HeaderForm(Form[Header]):
    """A form that makes the selective-registration header again at each change.

    Each line of its first field is a path, an example, or the name of something it was given.
    """

    def __init__(self, models: Iterable[Model]) -> None:
        super().__init__("Header", "ops_to_register.h", _LABELS)
        self._in_memory: dict[str, NamedModel] = {}
        self._receiver, self._receipt = Receiver(), Message().add_class("tfnb-receipt")
        self._lacks: dict[str, list[str]] = {}
        self._source_names: list[tuple[str, str]] = []
        self._source_files: list[Path] = []
        lines = [self._line_for(model) for model in models]
        area = w.Textarea(
            "\n".join(lines),
            placeholder="a path or an example on each line, or drop files here",
            rows=3,
        )
        self._graphs = Field("Files", area, self._update).add_class("tfnb-graphs")
        adder = w.Dropdown(options=[("Add an example…", ""), *((n, n) for n in examples.NAMES)])
        adder.add_class("tfnb-example").observe(self._on_example, "value")
        self._upload = Upload(self._on_upload, self._receipt.error)
        self._format = Field("Format", w.Dropdown(options=_FORMATS), self._update)
        self._version = Field(
            _LABELS["tf_version"], w.Dropdown(options=op_table.SHIPPED), self._update
        )
        self._defaults = Field(_LABELS["default_ops"], w.Text(DEFAULT_OPS), self._update).add_class(
            "tfnb-defaults"
        )
        self._runtime = checkbox(_LABELS["runtime_ops"])
        self._runtime.observe(lambda _: self._update(), "value")
        self._preview = w.HTML()
        self.children = [
            heading("Header", "Keep only the kernels that some graphs need; it cannot add any"),
            row(self._graphs, adder, self._upload),
            self._receipt,
            row(self._format, self._version.add_class("tfnb-version")),
            row(self._defaults, self._runtime),
            *(self._message, self._preview, self._save_row, self._code),
        ]
        self._update()

    def _line_for(self, model: Model) -> str:
        """Returns the line that names a model, and keeps a model that has no path."""
        if isinstance(model, str | os.PathLike):
            return os.fspath(model)
        held = named_model(model, f"graph_{len(self._in_memory) + 1}")
        self._in_memory[held.python] = held
        return held.python

    def _on_example(self, change: Any) -> None:
        if change.new:
            self._graphs.value = "\n".join([*self._lines(), change.new])
            change.owner.value = ""

    def _on_upload(self, files: Files) -> None:
        """Keeps an upload and lists its models, or says why not."""
        try:
            with explaining_system_errors(), spelling.using(self._message.spelling):
                if self._format.value:
                    receipt = keep_each(files, pairs.from_source)
                else:
                    receipt = self._receiver.receive(files, list(self._lacks))
        except TfnbError as error:
            self._receipt.error(str(error))
            return
        lines = [receipt.completed.get(line, line) for line in self._lines()]
        new = [path for path in receipt.models if path not in lines]
        listed, self._graphs.value = self._graphs.value, "\n".join([*lines, *new])
        if self._graphs.value == listed:  # The files may have changed under the same names.
            self._update()
        remarks = receipt.remarks
        for path in filter(self._lacks.get, receipt.models):
            remarks += [f"{path}: {' '.join(self._lacks[path])} The header does not need them."]
        self._receipt.note("\n".join(remarks))

    def _lines(self) -> list[str]:
        return [line.strip() for line in self._graphs.value.split("\n") if line.strip()]

    def _source(self, line: str) -> Any:
        """Returns a graph or an ops list's path, and notes its names in code and what it lacks."""
        if self._format.value:
            pairs.from_file(line)
            self._source_names.append((repr(line), line))
            self._source_files.append(Path(line).expanduser())
            return line
        found = self._in_memory.get(line) or named_model(line)
        self._source_names.append((found.python, found.shell))
        self._source_files += overwriting.source_of(found.graph)
        if line not in self._in_memory and (lacks := what_is_missing(found.graph)):
            self._lacks[line] = lacks
        return found.graph.with_origin(label=line)

    def _options(self) -> dict[str, Any]:
        return {
            "proto_fileformat": self._format.value or None,
            "default_ops": self._defaults.value,
            "tf_version": self._version.value,
            "runtime_ops": self._runtime.value,
        }

    def _update(self) -> None:
        """Makes the header from the fields, and shows it or what is wrong with them."""
        self._set_result(None)
        self._preview.value, self._source_names, self._lacks = "", [], {}
        self._source_files = []
        self._receipt.note()
        with self._message.working("Matching kernels"):
            with self._graphs.reporting_errors():
                sources = [self._source(line) for line in self._lines()]
            with self._defaults.reporting_errors():
                if self._defaults.value.strip() != "all":
                    pairs.from_flag(self._defaults.value)
            if sources:
                result = header(sources, **self._options())
                self._set_result(result)
                self._preview.value = as_html(result)
        self._show_code()

    def _write(self, path: str | Path) -> object:
        return cast(Header, self.result).save(path)

    def _sources(self) -> list[Path]:
        return self._source_files

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if self.result is None:
            return "", []
        options = self._options()
        defaults = options.pop("default_ops")
        # No default ops at all is a choice too, so it has to be spelt out.
        stated = [] if defaults == DEFAULT_OPS else [defaults]
        listed = f"[{', '.join(python for python, _ in self._source_names)}]"
        files = {
            "graphs": ",".join(shell for _, shell in self._source_names),
            "output": self._path.value.strip(),
        }
        return (
            call("header", [listed, *(f"default_ops={text!r}" for text in stated)], options),
            ["header", *flags(files | options), *(f"--default_ops={text}" for text in stated)],
        )


def header_form(*models: Model) -> Form[Header]:
    """Opens a form whose kernel table, warnings and header follow its fields.

    Args:
        models: The graphs to start with. More, or ops lists, can be added in the form.

    Returns:
        A `Form`, whose `result` is the `Header`.

    Raises:
        TfnbError: Something that is not a path cannot be loaded. Any other mistake is shown in the
            form.

    Example:
        >>> import tfnb
        >>> tfnb.header_form("digits").result
        <Header for TensorFlow 2.22.0>
    """
    return HeaderForm(models)
