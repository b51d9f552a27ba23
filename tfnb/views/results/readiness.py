"""Shows a `Readiness`."""

from functools import partial
from typing import TYPE_CHECKING

from tfnb.core import bodies
from tfnb.targets.report import Readiness
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram import api as drawing
from tfnb.views.diagram.api import Diagram
from tfnb.views.highlights import Highlights
from tfnb.views.view import Fields, View

if TYPE_CHECKING:
    import pandas as pd

# A target's kinds of blocker take these in their order, and its outcomes the next.
_BLOCKED = ("#ffb3b3", "#ffd27f", "#e3c4f5", "#f7b6d8", "#f3e58a", "#d9b99b", "#b9c4f7", "#ffc4a3")
_PASSED = ("#c9ebcd", "#d5e6f5", "#e6e6d2")
_COLUMNS = ("node", "op", "kind", "reason", "cure")


def view(readiness: Readiness) -> View:
    """Returns the verdict, the diagram, and a row for each blocker."""
    return View(
        readiness.graph.origin.label,
        readiness.verdict,
        fields=fields(readiness),
        draw=partial(diagram, readiness),
        header=("node", "op", "reason", "cure"),
        rows=[(b.node, b.op, b.reason, b.cure) for b in readiness.blockers],
    )


def fields(readiness: Readiness) -> Fields:
    """Returns what stands beside the blockers: the commands that cure them, details and notes."""
    return [("Cure", readiness.commands), *readiness.details, ("Notes", readiness.notes)]


def table(readiness: Readiness) -> "pd.DataFrame":
    """Returns a row for each blocker."""
    columns = dict.fromkeys(_COLUMNS, "category") | {"node": "string"}
    rows = [tuple(getattr(blocker, name) for name in _COLUMNS) for blocker in readiness.blockers]
    return dataframe(columns, rows)


def diagram(readiness: Readiness) -> Diagram:
    """Draws the graph, coloured by what the target accepts."""
    return drawing.diagram(readiness.graph, colors=highlights(readiness))


def highlights(result: Readiness) -> Highlights:
    """Labels each node by its outcome, or by what blocks it or a node in its loop or branch."""
    order = list(result.kinds)
    gravest_last = sorted(result.blockers, key=lambda blocker: -order.index(blocker.kind))
    labels = {**result.outcomes, **{b.node: result.kinds[b.kind] for b in gravest_last}}
    graph = result.graph
    for caller in (node for node in (*graph, *graph.library.nodes) if bodies.parts(node)):
        inside = {labels.get(node.name) for node in bodies.with_called(graph, [caller])}
        if gravest := next((kind for kind in result.kinds.values() if kind in inside), None):
            labels[caller.name] = gravest
    colours = dict(zip(result.kinds.values(), _BLOCKED, strict=False))
    colours |= zip(sorted(set(result.outcomes.values())), _PASSED, strict=False)
    refused = frozenset(blocker.node for blocker in result.blockers)
    return Highlights(labels, colours, "not assessed", pinned=refused)
