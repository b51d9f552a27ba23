"""Builds the page's sortable tables. A cell is its text, or that and a number to sort by."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from tfnb.compare.diff import Diff
from tfnb.views import export, formatting, tables
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.node_table import NodeTable, cells_of, sort_key
from tfnb.views.pictures.scale import number

_MAX_CELL = 300


class Table(NamedTuple):
    """A table whose rows are made only as they are asked for. Most start with a node's name."""

    title: str
    columns: Sequence[str]
    rows: Iterator[list[Any]]
    length: int


def tables_of(graph_view: GraphView, diff: Diff | None) -> Iterator[Table]:
    """Yields the tables of nodes, ops and weights, and of any changes and values."""
    nodes = NodeTable(graph_view)
    cells = (list(map(_cell, cells_of(row), map(sort_key, row))) for row in nodes.rows)
    yield Table("Nodes", nodes.columns, cells, len(nodes.rows))
    model = graph_view.drawn_graph.model
    # The diagram's nodes will not do here, since it draws a loop with ops that the model lacks.
    yield _of_frame("Ops", tables.op_counts(model, functions=True).drop(columns="family"))
    if diff is not None:
        yield _of_frame("Changes", diff.table.set_index("node").reset_index())
    if graph_view.overlay:
        yield _of_frame("Values", graph_view.overlay.reader.trace.table.drop(columns="first_nan"))
    yield _of_frame("Weights", tables.weights(model, functions=True))


def _of_frame(title: str, frame: pd.DataFrame) -> Table:
    frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
    columns = list(map(str, frame.columns))

    def cell(column: str, value: Any) -> Any:
        text = number(value, 4) if isinstance(value, float) else export.cell(column, value)
        text = formatting.printable(formatting.abridge(text, _MAX_CELL))
        is_shape = column == "shape" and value and None not in value
        return _cell(text, math.prod(value) if is_shape else value)

    rows = (list(map(cell, columns, row)) for row in export.rows_of(frame))
    return Table(title, [column.replace("_", " ") for column in columns], rows, len(frame))


def _cell(text: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        return text
    return [text, max(min(value, 1e308), -1e308)]
