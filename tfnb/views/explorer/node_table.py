"""Filters, sorts and pages the explorer's table of nodes."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from tfnb.analysis.weights import weight_of
from tfnb.core.shape import Shape
from tfnb.views import formatting
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.query import Query, Text

COLUMNS = ("name", "op", "dtype", "shape", "parameters", "multiply-adds")
PAGE = 10

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Arrangement:
    """The filter and sort order that the user has chosen, which hold for every view's table."""

    filter: str = ""
    sort: int | None = None
    descending: bool = False


class NodeTable:
    """The table of a view's nodes, and the page that it is on.

    Rows are in file order until a column is chosen. What is unknown sorts last.
    """

    def __init__(self, graph_view: GraphView) -> None:
        self.rows: list[Row] = []
        costed, batch = graph_view.costed
        self.columns = (*COLUMNS[:-1], COLUMNS[-1] + batch)
        for node in graph_view.nodes:
            info = graph_view.drawn_graph.info(node.name, 0)
            weight = weight_of(graph_view.nodes, node)
            shape = weight.shape if weight else Shape(info.dims)
            counts = weight.parameters if weight else 0, costed.multiply_adds(node)
            self.rows.append((node.name, node.op, info.dtype, shape, *counts))
        self._unknown_costs = sum(row[-1] is None for row in self.rows)
        self._shown, self._arrangement, self.page_number = self.rows, Arrangement(), 0

    @cached_property
    def _texts(self) -> list[tuple[Row, Text]]:
        return [(row, _text(row)) for row in self.rows]

    def arrange(self, arrangement: Arrangement) -> None:
        """Filters and sorts the rows, and goes to the first page if that changes anything."""
        if arrangement == self._arrangement:
            return
        self._arrangement, self.page_number = arrangement, 0
        found = Query(arrangement.filter).matching(self._texts) if arrangement.filter else None
        self._shown = self.rows if found is None else [row for row, _ in found]
        if (column := arrangement.sort) is not None:
            keyed = [(sort_key(row[column]), row) for row in self._shown]
            known = [pair for pair in keyed if pair[0] is not None]
            known.sort(key=lambda pair: pair[0], reverse=arrangement.descending)
            self._shown = [row for _, row in known] + [row for key, row in keyed if key is None]

    def turn_to(self, other: "NodeTable") -> None:
        """Takes over another table's filter, sort order and page."""
        self.arrange(other._arrangement)
        self.page_number = other.page_number

    def show_page_of(self, name: str) -> None:
        """Turns to the page that lists a node, unless the filter hides it."""
        at = next((at for at, row in enumerate(self._shown) if row[0] == name), None)
        if at is not None:
            self.page_number = at // PAGE

    def page(self) -> dict[str, Any]:
        """Returns the current page's rows as text, with the state of the table's controls."""
        last = max(len(self._shown) - 1, 0) // PAGE
        number = self.page_number = min(max(self.page_number, 0), last)
        rows = list(map(cells_of, self._shown[number * PAGE : (number + 1) * PAGE]))
        return {
            **asdict(self._arrangement),
            "page": number,
            "pages": last + 1,
            "first": number * PAGE,
            "total": len(self._shown),
            "columns": self.columns,
            "rows": rows,
            "unknown": self._unknown_costs,
        }


def cells_of(row: Row) -> list[str]:
    """Returns a row as text."""
    name, op, dtype, shape, *counts = row
    texts = [name, formatting.printable(op), dtype or "", "" if shape.dims is None else str(shape)]
    return texts + ["?" if count is None else f"{count:,}" if count else "" for count in counts]


def _text(row: Row) -> Text:
    name, op, dtype, shape = row[:4]
    return Text(f"{name}\n{op}\n{dtype or ''}".lower(), str(shape))


def sort_key(cell: Any) -> Any:
    """Returns what a cell sorts by. A shape goes by the dimensions that are known."""
    if not isinstance(cell, Shape):
        return cell
    return None if cell.dims is None else math.prod(dim for dim in cell.dims if dim is not None)
