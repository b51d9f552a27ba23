"""Answers a search that is a pattern: with its matches, its nearest miss, or a hint."""

import re
from collections.abc import Sequence

from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model.choose import usual_model
from tfnb.rewrite.patterns.api import find
from tfnb.views.explorer import hits
from tfnb.views.explorer.hits import Found, Results
from tfnb.views.explorer.location import Location

_ABOUT = "In a pattern, any name stands for a tensor, as in Relu(BiasAdd(x, b))."


def search(locations: Sequence[Location], query: str) -> Results:
    """Returns what a query finds. One with a bracket is a pattern, if it can be read as one."""
    if "(" not in query:
        return Results(hits.find(locations, query) if query else [])
    top = locations[0]
    try:
        matches = find(usual_model(top.graph), query)  # Other signatures are not drawn.
    except TfnbError as error:
        as_words = hits.find(locations, query)
        # The error's other lines repeat the pattern, which is in sight already.
        reason = re.sub(r"^the pattern, line \d+: ", "", str(error).partition("\n")[0])
        said = _unfinished(top.graph, query) or f"That is not a pattern yet: {reason}"
        hint = f"{said}\n\n{_ABOUT}"
        return Results(as_words, hint="" if as_words else hint)
    model, miss = matches.graph, matches.nearest
    if model.origin.flattening:
        top.open_calls_for([miss.node] if miss else (match.node.name for match in matches))
    if miss:
        found = _located(top, model, miss.node, miss.function, miss.matched)
        return Results([], miss=found, reason=miss.reason)
    if not matches:
        return Results([], hint="Nothing matches, as no node has the pattern's outermost op.")
    return Results(
        [
            _located(top, model, m.node.name, m.function, [n.name for n in m.nodes])._replace(
                match=m
            )
            for m in matches
        ]
    )


def _located(
    top: Location, model: Graph, name: str, function: str | None, others: Sequence[str]
) -> Found:
    """Returns the hit for a node of the model, in the user's own view if that has it."""
    if function is None or model.origin.flattening:
        for as_stored in (top.prefers_stored, False):
            view = top.view(as_stored)
            if name in view.nodes or (not as_stored and name in view.drawn_graph.whole):
                return Found(view.node(name), None, (top,), as_stored, tuple(others))
    nodes = model.function(function).nodes if function else model
    node = next(node for node in nodes if node.name == name)
    return Found(node, function, (top,), False, tuple(others))


def _unfinished(graph: Graph, query: str) -> str:
    """Says what the innermost call that is still open takes, or returns `""` if there is none.

    >>> _unfinished(Graph(), "Relu(Conv2D(Neg(x), ")
    'The pattern is not finished: Conv2D(input, filter) is still open.'
    """
    calls: list[str] = []
    for op, bracket in re.findall(r"(\w*)\s*([()])", query):
        calls = [*calls, op] if bracket == "(" else calls[:-1]
    if not calls:
        return ""
    signature = graph.op_signature(calls[-1])
    call = signature and f"{calls[-1]}({', '.join(arg.name for arg in signature.inputs)})"
    return f"The pattern is not finished: {call or 'a bracket'} is still open."
