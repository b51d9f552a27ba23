"""Shows a `Preparation`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tfnb.compare.diff import Diff
from tfnb.rewrite.pipeline.runner import TransformReport
from tfnb.targets.hexagon.prepare import Preparation
from tfnb.views import formatting
from tfnb.views.diagram.api import Diagram
from tfnb.views.results import transform
from tfnb.views.results.diff import comparison_fields
from tfnb.views.view import Fields, View

if TYPE_CHECKING:
    import pandas as pd


def view(prepared: Preparation) -> View:
    """Returns the passes' report, with the measurements and what still blocks the DSP."""
    return replace(
        transform.view(TransformReport(prepared.graph, prepared.steps)),
        remark=prepared.readiness.verdict,
        fields=[
            *measurements(prepared),
            ("Still blocks", list(prepared.readiness.grouped_lines())),
        ],
        draw=partial(diagram, prepared),
    )


def measurements(prepared: Preparation) -> Fields:
    """Returns fields for the error against the float model, and for the change in cost."""
    errors = [f"not measured: {prepared.unchecked}"]
    if prepared.comparison:
        errors = [line for _, lines in comparison_fields(prepared.comparison) for line in lines]
    costs = Diff(prepared.steps[2].after, prepared.graph, ()).totals["multiply_adds"]
    change = " → ".join(dict.fromkeys(formatting.amount(count) for count in costs if count))
    return [("Against float", errors), ("Multiply-adds", [change] if change else [])]


def table(prepared: Preparation) -> "pd.DataFrame":
    """Returns a row for each pass."""
    return TransformReport(prepared.graph, prepared.steps).table


def diagram(prepared: Preparation) -> Diagram:
    """Draws the prepared graph, coloured by what the DSP accepts."""
    return prepared.readiness.diagram
