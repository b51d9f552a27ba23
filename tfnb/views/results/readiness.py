"""Shows a `Readiness`."""

from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from tfnb.targets.hexagon.readiness import Readiness
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram import api as drawing
from tfnb.views.diagram.api import Diagram
from tfnb.views.highlights import Highlights
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd

_COLOURS = {
    "unsupported op": "#ffb3b3",
    "unsupported dtype": "#ffd27f",
    "unsupported rank": "#e3c4f5",
    "accepted": "#c9ebcd",
}


def view(readiness: Readiness) -> View:
    """Returns the verdict, the diagram, and a row for each blocker."""
    return View(
        readiness.graph.origin.label,
        readiness.verdict,
        draw=partial(diagram, readiness),
        header=("node", "op", "reason", "cure"),
        rows=[(b.node, b.op, b.reason, b.cure) for b in readiness.blockers],
    )


def table(readiness: Readiness) -> "pd.DataFrame":
    """Returns a row for each blocker."""
    columns = {"node": "string"} | dict.fromkeys(("op", "kind", "reason", "cure"), "category")
    return dataframe(columns, [astuple(blocker) for blocker in readiness.blockers])


def diagram(readiness: Readiness) -> Diagram:
    """Draws the graph, coloured by what the DSP accepts."""
    return drawing.diagram(readiness.graph, colors=highlights(readiness))


def highlights(result: Readiness) -> Highlights:
    """Labels each node as accepted, or by what blocks it."""
    labels = dict.fromkeys(result.graph.by_name, "accepted")
    labels |= {blocker.node: f"unsupported {blocker.kind}" for blocker in reversed(result.blockers)}
    return Highlights(labels, _COLOURS, "not stored")
