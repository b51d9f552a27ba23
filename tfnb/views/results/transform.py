"""Shows a `TransformReport`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tfnb.compare.size import model_bytes
from tfnb.errors import counted, listing
from tfnb.rewrite.pipeline.runner import Step, TransformReport
from tfnb.views import formatting
from tfnb.views.dataframe import dataframe
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd


def view(report: TransformReport) -> View:
    """Returns a row for each pass, and what the passes declined, failed at or changed."""
    steps = report.steps
    header = ["transform", "nodes", "size"]
    fields: list[tuple[str, Sequence[str]]] = [
        ("Size", list(_size_lines(report))),
        ("Declined", [line for step in steps for line in _declined_lines(step)]),
    ]
    notes = [f"{s.transform.partition('(')[0]} {note}" for s in steps for note in s.notes]
    fields.append(("Notes", notes))
    fields.append(("Failed", [f"{s.transform}: {s.failure}" for s in steps if s.failure]))
    rows = list(map(_step_row, steps))
    if steps and (last := steps[-1].comparison):
        from tfnb.views.results import comparison  # It brings in all that draws diagrams.

        header += ["error", "signal-to-noise"]
        lines = [f"changed by {step.transform}" for step in steps if step.changed_results]
        lines += [f"inconclusive for {s.transform}" for s in steps if s.changed_results is None]
        fields += [("Results", lines or ["unchanged"]), *comparison.output_fields(last)]
        for row, step in zip(rows, steps, strict=True):
            row += comparison.worst_cells(step.comparison) if step.comparison else ()
    count = counted(len(steps), "transform")
    return View(report.graph.origin.label, count, fields, header=header, rows=rows)


def table(report: TransformReport) -> "pd.DataFrame":
    """Returns a row for each pass."""
    counts = ("nodes_before", "nodes_after", "bytes_before", "bytes_after")
    columns = {"transform": "string"} | dict.fromkeys(counts, "int64")
    columns |= {"declined": "object", "failure": "string"}
    columns |= {"error": "float64", "changed_results": "boolean"}
    rows = [
        (
            *(step.transform, len(step.before), len(step.after), *step.sizes),
            *(step.declined, step.failure),
            *(step.comparison and step.comparison.relative, step.changed_results),
        )
        for step in report.steps
    ]
    return dataframe(columns, rows)


def _size_lines(report: TransformReport) -> Iterator[str]:
    """Yields what a flat model's sizes measure, and why the first pass starts from another."""
    given = report._given
    if not (given and given.origin.flattening and report.steps):
        return
    old, new, start = (
        formatting.size(model_bytes(graph))
        for graph in (given, report.graph, report.steps[0].before)
    )
    yield f"{old if old == new else f'{old} → {new}'} for the flat model and its variables"
    if start != old:
        yield f"the passes start from {start}, as the variables that it only reads become constants"


def _step_row(step: Step) -> list[str]:
    return [
        formatting.clip(step.transform, 60),
        f"{len(step.before):,} → {len(step.after):,}",
        " → ".join(map(formatting.size, step.sizes)),
    ]


def _declined_lines(step: Step) -> Iterator[str]:
    """Yields a line for each reason that a pass gave for leaving nodes alone."""
    by_reason: dict[str, list[str]] = {}
    for node, reason in step.declined:
        by_reason.setdefault(reason, []).append(node)
    for reason, nodes in by_reason.items():
        yield f"{step.transform.partition('(')[0]} left {listing(nodes, limit=2)}: {reason}"
