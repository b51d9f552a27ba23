"""Builds a table from the rows of a graph, and of its functions if asked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pandas as pd

from tfnb.analysis import costs
from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.shape_advice import warn_of_fixed_batches
from tfnb.core import bodies
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, ResolvedShapes, Resolver
from tfnb.views.dataframe import dataframe

Row = tuple[Any, ...]
_LARGEST_INT = 2**63 - 1


@dataclass(frozen=True)
class Part:
    """A graph or a function's body, with the nodes of it to list.

    Attributes:
        whole: The graph that it is, or that has the function.
        one_example: Returns `costs.one_example` for that graph.
        lists_functions: Whether functions get rows of their own.
    """

    graph: Graph
    members: list[Node]
    whole: Graph
    function: str | None
    shapes: ResolvedShapes
    one_example: Callable[[], ResolvedShapes | None]
    lists_functions: bool

    @property
    def inferred(self) -> InferredGraph:
        return infer(self.whole, self.shapes).of(self.function)

    @property
    def costed(self) -> InferredGraph:
        """The shapes to take costs from."""
        return infer(self.whole, self.one_example() or self.shapes).of(self.function)


def table_of(
    model: Model,
    functions: bool,
    columns: Mapping[str, str],
    rows: Callable[[Part], Iterable[Row]],
    input_shapes: InputShapes | None = None,
) -> pd.DataFrame:
    """Loads a model and builds a table of its `rows`, with those of its functions if asked."""
    graph = load(model)
    shapes = Resolver(graph).shapes(input_shapes)
    warn_of_fixed_batches(graph, shapes)
    one_example = cache(partial(costs.one_example, graph, shapes))
    found = list(rows(Part(graph, list(graph), graph, None, shapes, one_example, functions)))
    if functions:
        found, columns = [(*row, None) for row in found], {**columns, "function": "category"}
    for function in graph.library if functions else ():
        body = bodies.body(graph, function)
        own = {node.name for node in function.nodes}
        members = [node for node in body if node.name in own]
        part = Part(body, members, graph, function.name, shapes, one_example, functions)
        found += [(*row, function.name) for row in rows(part)]
    table = dataframe(columns, found)
    if "multiply_adds" in columns and one_example():
        # pandas shows this above the index, and keeps it through a selection.
        table.columns.name = "costs for one example"
    return table


def text_cell(value: object) -> str | None:
    return None if value is None else str(value)


def count_cell(value: int | None) -> int | None:
    """Returns a count, or None if it is unknown or too large for a column.

    A declared shape can have more elements than a column can count.
    """
    return None if value is None or value > _LARGEST_INT else value
