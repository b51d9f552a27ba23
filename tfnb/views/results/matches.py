"""Shows `Matches`."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.rewrite.patterns import values
from tfnb.rewrite.patterns.match import Match, MatchedTensor
from tfnb.rewrite.patterns.matches import Matches, NearMiss, count_matches
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram import api as drawing
from tfnb.views.diagram.api import Diagram
from tfnb.views.highlights import Highlights
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd

COLOURS = {"parts here": "#ffb3b3", "matched": "#ffd27f"}
# The columns that come before those of the pattern's names.
_OWN = ("node", "op", "function")
_MAX_LISTED = 4
_MAX_DEPTH = 12


def view(matches: Matches) -> View:
    """Returns the diagram and a row for each match, or else the nearest miss."""
    fields = [("Pattern", matches._pattern.text.strip().splitlines())]
    title, miss = matches.graph.origin.label, matches.nearest
    if matches:
        header, rows = cells(matches, matches._pattern.names)
        remark = count_matches(len(matches))
        return View(title, remark, fields, partial(diagram, matches), header, rows)
    if miss is None:
        return View(title, "no match, as no node has the pattern's outermost op", fields)
    fields += [
        ("Nearest miss", [", ".join(miss.matched or [miss.node])]),
        ("In function", [miss.function] if miss.function else []),
        ("Parts at", [f"{miss.node!r}, which {miss.reason}"]),
    ]
    return View(title, "no match", fields, partial(diagram, matches))


def cells(matches: Sequence[Match], names: Iterable[str]) -> tuple[list[str], list[list[str]]]:
    """Returns the header and rows to show, without the columns that would say nothing new."""
    columns = {"node": [", ".join(match.outputs) for match in matches]}
    for name in names:
        column = [_cell(match[name]) if name in match else "" for match in matches]
        if column != columns["node"]:
            columns[_column_for(name)] = column
    if any(match.function for match in matches):
        columns["function"] = [match.function or "" for match in matches]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _column_for(name: str) -> str:
    return f"{name}_" if name in (*_OWN, "reason") else name


def _cell(found: object) -> str:
    """Returns a tensor's name, with a constant's value or shape, or an attribute's value."""
    if isinstance(found, list):
        return ", ".join(map(_cell, found))
    if not isinstance(found, MatchedTensor):
        return values.shown(found)
    label, constant = found._scene.label(found.tensor), found._scene.constant(found.tensor)
    if constant is None:
        return label
    if constant.size <= _MAX_LISTED:
        return f"{label} = {values.shown(constant)}"
    return f"{label} ({Shape(constant.shape)})"


def table(matches: Matches) -> "pd.DataFrame":
    """Returns a row for each match, with the tensor or the value that each name stands for."""

    def entry(found: object) -> object:
        if isinstance(found, list):
            return list(map(entry, found))
        return found.tensor if isinstance(found, MatchedTensor) else found

    names = matches._pattern.names
    columns = dict.fromkeys(_OWN, "string") | dict.fromkeys(map(_column_for, names), "object")
    rows = [
        (m.node.name, m.node.op, m.function, *(entry(m.get(name)) for name in names))
        for m in matches
    ]
    return dataframe(columns, rows)


def diagram(matches: Matches) -> Diagram:
    """Draws the graph with the matches lit, or else the surroundings of the nearest miss."""
    colours, miss = highlights(matches), matches.nearest
    if miss is None:
        return drawing.diagram(matches.graph, colors=colours)
    root, graph = (*miss.matched, miss.node)[0], matches.graph
    return drawing.diagram(
        graph, colors=colours, function=miss.function, around=root, radius=_depth(graph, miss, root)
    )


def _depth(graph: Graph, miss: NearMiss, root: str) -> int:
    """Returns how many steps back from its outermost node take in all of a miss and its inputs."""
    nodes = {n.name: n for n in (graph.function(miss.function).nodes if miss.function else graph)}
    own, level, depth = {*miss.matched, miss.node}, {root}, 0
    while own and level and depth < _MAX_DEPTH:
        own, depth = own - level, depth + 1
        level = {source for name in level if name in nodes for source in nodes[name].sources}
    return max(depth, 2)


def highlights(matches: Matches) -> Highlights:
    """Labels the nodes of the matches, or else those of the nearest miss."""
    labels = {node.name: "matched" for match in matches for node in match.nodes}
    if miss := matches.nearest:
        labels = dict.fromkeys(miss.matched, "matched") | {miss.node: "parts here"}
    return Highlights(labels, COLOURS, "other")
