"""Shows a `ReplaceReport`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tfnb.rewrite.patterns.replacing import ReplaceReport
from tfnb.views.diagram import api as drawing
from tfnb.views.diagram.api import Diagram
from tfnb.views.highlights import Highlights
from tfnb.views.results import matches
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd

_COLOURS = {"left alone": "#ffb3b3", "replaced": "#aee5b4"}


def view(report: ReplaceReport) -> View:
    """Returns the diagram and a row for each match, those that are left alone first."""
    found = matches.view(report.matches)
    if not report.matches:
        return found
    header, rows = list(found.header), [list(row) for row in found.rows]
    if report.declined:
        header.insert(1, "left alone, since")
        for row, match in zip(rows, report.matches, strict=True):
            row.insert(1, report.declined.get(match, ""))
        rows.sort(key=lambda row: not row[1])
    fields = [*found.fields, ("Note", report.notes)]
    draw = partial(diagram, report)
    return replace(
        found, remark=report._verdict, fields=fields, draw=draw, header=header, rows=rows
    )


def table(report: ReplaceReport) -> "pd.DataFrame":
    """Returns the table of the matches, with the `reason` of each that is left alone."""
    reasons: Any = [report.declined.get(match) for match in report.matches]
    return report.matches.table.assign(reason=reasons).astype({"reason": "string"})


def diagram(report: ReplaceReport) -> Diagram:
    """Draws the old graph, coloured by what became of each match."""
    if not report.matches:
        return report.matches.diagram
    done = (match for match in report.matches if match not in report.declined)
    labels = {node.name: "left alone" for match in report.declined for node in match.nodes}
    labels |= {node.name: "replaced" for match in done for node in match.nodes}
    return drawing.diagram(report.matches.graph, colors=Highlights(labels, _COLOURS, "other"))
