"""Filters, sorts and pages the explorer's table of nodes."""

from typing import Any

from tfnb.analysis.weights import weight_of
from tfnb.core.shape import Shape
from tfnb.views import formatting
from tfnb.views.explorer.graph_view import GraphView

COLUMNS = ("name", "op", "dtype", "shape", "parameters", "multiply-adds")
PAGE = 10


class NodeTable:
    """The table of a view's nodes, with its filter, sort order and page.

    Rows are in file order until a column is chosen. What is unknown sorts last.
    """

    def __init__(self, graph_view: GraphView) -> None:
        self._rows: list[tuple[Any, ...]] = []
        costed, batch = graph_view.costed
        self._columns = (*COLUMNS[:-1], COLUMNS[-1] + batch)
        for node in graph_view.nodes:
            info, weight = (
                graph_view.drawn_graph.info(node.name, 0),
                weight_of(graph_view.nodes, node),
            )
            shape = weight.shape if weight else Shape(info.dims)
            counts = weight.parameters if weight else 0, costed.multiply_adds(node)
            self._rows.append((node.name, node.op, info.dtype, shape, *counts))
        self._shown = self._rows
        self._state: dict[str, Any] = {"filter": "", "sort": None, "descending": False, "page": 0}

    def change(self, asked: dict[str, Any]) -> None:
        """Applies the filter, sort order or page that the browser has asked for."""
        state = self._state
        state |= {"page": 0} | {key: asked[key] for key in state if key in asked}
        if asked.keys() & {"filter", "sort", "descending"}:
            wanted = str(state["filter"]).lower().split()
            texts = ((row, f"{row[0]} {row[1]} {row[2]} {row[3]}".lower()) for row in self._rows)
            self._shown = [row for row, text in texts if all(word in text for word in wanted)]
            if state["sort"] is not None:
                self._sort(int(state["sort"]), bool(state["descending"]))

    def _sort(self, column: int, descending: bool) -> None:
        keyed = [(row[column].size if column == 3 else row[column], row) for row in self._shown]
        known = sorted(
            (p for p in keyed if p[0] is not None), key=lambda p: p[0], reverse=descending
        )
        self._shown = [row for _, row in known] + [row for key, row in keyed if key is None]

    def show_page_of(self, name: str) -> None:
        """Turns to the page that lists a node, unless the filter hides it."""
        at = next((at for at, row in enumerate(self._shown) if row[0] == name), None)
        if at is not None:
            self._state["page"] = at // PAGE

    def page(self) -> dict[str, Any]:
        """Returns the current page's rows as text, with the state of the table's controls."""
        last = max(len(self._shown) - 1, 0) // PAGE
        number = self._state["page"] = min(max(int(self._state["page"]), 0), last)
        rows = [
            [name, formatting.printable(op), dtype or "", "" if shape.dims is None else str(shape)]
            + ["?" if count is None else f"{count:,}" if count else "" for count in counts]
            for name, op, dtype, shape, *counts in self._shown[number * PAGE : (number + 1) * PAGE]
        ]
        counted = {"first": number * PAGE, "total": len(self._shown), "pages": last + 1}
        return {**self._state, **counted, "columns": self._columns, "rows": rows}
