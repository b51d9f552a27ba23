"""Defines the gallery of tfcompile's test graphs."""

from __future__ import annotations

import ast
import math
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as w
import numpy as np
from numpy.typing import NDArray

from tfnb.core import ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, type_of
from tfnb.examples.tfcompile import EXAMPLES, tfcompile_graph
from tfnb.runtime.feeds import resolve_feeds
from tfnb.targets.xla.make_test_graphs import write_tfcompile_graphs
from tfnb.tracing.api import trace
from tfnb.views.view import View
from tfnb.widgets import overwriting
from tfnb.widgets.fields import Field, FieldRow, button, row
from tfnb.widgets.form import Form, call, heading
from tfnb.widgets.viewer import Viewer

# The first values of the feeds that do not simply count up, by graph and feed.
_STATED = {
    ("tfgather", "indices"): [1, 3],
    ("tfassert_eq", "y_hold"): [1],
    ("tfcond", "p_hold"): True,
    ("tfmatmul_with_constant", "x_hold"): 1,
    ("tfscatter", "indices_0"): [[4], [3], [1], [7]],
    ("tfscatter", "indices_1"): [[0], [0], [2], [5]],
    ("tftop_k", "x"): [4, 1, 4, 4, 3],
}
# A feed with more elements is too long to type, and a fetch too long to read.
_MAX_ELEMENTS = 64


class Gallery(Form[dict[str, NDArray[Any]]]):
    """A form that shows one of tfcompile's test graphs, and runs it on the feeds that are typed."""

    def __init__(self, name: str) -> None:
        super().__init__("Gallery", "test_graphs", {})
        self._choice = Field(
            "Graph", w.Dropdown(options=list(EXAMPLES), value=name), self._on_graph_chosen
        )
        self._viewer, self._values = Viewer(380), w.HTML()
        self._feeds = FieldRow(self._clear_result)
        self._fed: dict[str, str] = {}
        self._path.control.description, self._download.label = "Folder", "Download the set"
        self._save.description = "Save the set"
        self.children = [
            heading("tfcompile's test graphs", "Edit the feeds, and run one"),
            *(row(self._choice.add_class("tfnb-choice")), self._viewer, self._feeds),
            row(button("Run", self._run, primary=True)),
            *(self._message, self._values, self._save_row, self._code),
        ]
        self._on_graph_chosen()

    @property
    def _initializes(self) -> bool:
        """Whether the graph has variables and no checkpoint, so that its initialisers must run."""
        has_variables = any(node.op in traits.VARIABLE_OPS for node in self._graph)
        return has_variables and self._graph.origin.checkpoint is None

    def _can_save(self) -> bool:
        """Returns True, since the set can be saved whether or not a graph has run."""
        return True

    def _on_graph_chosen(self) -> None:
        """Shows the chosen graph with a field for each feed, and runs it."""
        name = self._choice.value
        self._graph, feeds = tfcompile_graph(name), EXAMPLES[name].feeds
        self._feeds.show(
            {(name, feed): partial(self._feed_field, feed, shape) for feed, shape in feeds.items()}
        )
        self._viewer.show(self._graph, feeds)
        self._run()

    def _feed_field(self, feed: str, shape: tuple[int, ...]) -> Field:
        field = Field(feed, w.Text(str(self._initial_value(feed, shape))))
        field.add_class("tfnb-feed")
        return field

    def _initial_value(self, feed: str, shape: tuple[int, ...]) -> Any:
        """Returns the value that a feed's field starts with."""
        if stored := self._graph[feed].attrs.get("value"):
            return stored.numpy().tolist()
        if (key := (self._choice.value, feed)) in _STATED:
            return _STATED[key]
        # Counting on from the first feed gives the results that tfcompile's own tests expect.
        size = math.prod(shape)
        first = size + 1 if feed in ("y_hold", "y", "updates_1") else 1
        return (np.arange(size).reshape(shape) + first).tolist()

    def _clear_result(self) -> None:
        self._set_result(None)
        self._values.value = ""
        self._show_code()
        self._viewer.act(lambda navigator: navigator.show_trace(None))

    def _run(self) -> None:
        self._clear_result()
        with self._message.working("Running"):
            example, fed = EXAMPLES[self._choice.value], {}
            self._fed = {}
            for (_, feed), field in self._feeds.fields.items():
                with field.reporting_errors():
                    shape, dtype = example.feeds[feed], ports.dtype_of(self._graph, feed)
                    fed[feed], self._fed[feed] = _parse_feed(field.value, shape, dtype)
                    resolve_feeds(self._graph, {feed: fed[feed]})
            traced = trace(self._graph, fed, example.fetches, initialize=self._initializes)
            self._set_result(values := traced.outputs)
            self._viewer.act(lambda navigator: navigator.show_trace(traced))
            rows = [(name, str(value.dtype), _text(value)) for name, value in values.items()]
            self._values.value = View(header=("fetch", "dtype", "value"), rows=rows).as_html()
        self._show_code()

    def _write(self, path: str | Path) -> object:
        return write_tfcompile_graphs(path)

    def _replaced_by(self, path: str) -> list[Path]:
        with tempfile.TemporaryDirectory() as trial:
            self._write(trial)
            names = sorted(os.listdir(trial))
        return [file for name in names for file in overwriting.file_at(os.path.join(path, name))]

    def _equivalent_code(self) -> tuple[str, list[str]]:
        name = self._choice.value
        arguments = [
            f"tfnb.example({name!r})",
            "{" + ", ".join(f"{feed!r}: {code}" for feed, code in self._fed.items()) + "}",
            repr(",".join(EXAMPLES[name].fetches)),
        ]
        python = call("run", arguments, {"initialize": self._initializes}) if self.result else ""
        return python, ["test-graphs", f"--out_dir={self._path.value.strip()}"]


def _parse_feed(text: str, shape: tuple[int, ...], dtype: DType | None) -> tuple[Any, str]:
    """Returns a field's value, and Python code for it. One number fills a large feed."""
    try:
        value = ast.literal_eval(text.strip())
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        if dtype == "bool":
            raise TfnbError("write True or False, as Python does") from None
        raise TfnbError("write numbers as Python does, such as [[1, 2], [3, 4]]") from None
    code = repr(value)
    if isinstance(value, int | float) and math.prod(shape) > _MAX_ELEMENTS:
        value = np.full(shape, value)
        for size in reversed(shape):
            code = f"[{code}] * {size}"
    return value, code


def _text(value: NDArray[Any]) -> str:
    """Returns a fetch's elements or, if they are many, its shape and their range."""
    if value.size <= _MAX_ELEMENTS:
        return str(value.tolist())
    return f"{Shape(value.shape)} values, from {value.min():g} to {value.max():g}"


def gallery(name: str = "tfadd") -> Form[dict[str, NDArray[Any]]]:
    """Opens a form in which to view, run and download tfcompile's test graphs.

    Args:
        name: The graph to start with, as `tfadd`, `test_graph_tfadd` or one of its files.

    Returns:
        A `Form`, whose `result` is what `run` gave.

    Raises:
        TfnbError: There is no test graph of that name.

    Example:
        >>> import tfnb
        >>> tfnb.gallery("tfadd").result
        {'x_y_sum': array([3], dtype=int32)}
    """
    if not isinstance(name, str | os.PathLike):
        raise TfnbError(f"the gallery takes the name of a test graph, not {type_of(name)}")
    return Gallery(tfcompile_graph(Path(name).name.partition(".")[0]).origin.label)
