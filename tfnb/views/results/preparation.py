"""Shows a `Preparation`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tfnb.errors import listing
from tfnb.rewrite.pipeline.runner import TransformReport
from tfnb.targets.hexagon.prepare import Preparation
from tfnb.targets.hexagon.rises import DILATED, rises
from tfnb.views import formatting
from tfnb.views.diagram.api import Diagram
from tfnb.views.results import comparison, transform
from tfnb.views.view import Fields, View

if TYPE_CHECKING:
    import pandas as pd


_COSTS = {"multiply_adds": ("Multiply-adds", formatting.amount), "bytes": ("Size", formatting.size)}
# What to call a kind of node that the DSP lacks, and what it becomes.
_REPLACEMENTS = {
    DILATED: (DILATED, "a plain one with a larger kernel, filled with zeros"),
    "DepthwiseConv2dNative": ("depthwise convolution", "a full one, whose kernel is mostly zeros"),
}


def view(prepared: Preparation) -> View:
    """Returns the passes' report, with the measurements and what still blocks the DSP."""
    return replace(
        transform.view(TransformReport(prepared.graph, prepared.steps)),
        remark=verdict(prepared),
        fields=[
            *measurements(prepared),
            ("Still blocks", list(prepared.readiness.grouped_lines())),
        ],
        figure=figure(prepared),
        draw=partial(diagram, prepared),
    )


def verdict(prepared: Preparation) -> str:
    """Says first whether the model has become costlier, and then what the DSP would refuse."""
    refused = prepared.readiness.verdict
    return f"costlier than the float model; {refused}" if prepared.costlier else refused


def figure(prepared: Preparation) -> str:
    """Returns the plot of the error along the network as SVG, or ""."""
    return comparison.figure(prepared.comparison) if prepared.comparison else ""


def measurements(prepared: Preparation) -> Fields:
    """Returns fields for the error against the float model, and for the change in cost.

    Costs that have risen come first.
    """
    errors: Fields = [("Against float", [f"not measured: {prepared.unchecked}"])]
    if ran := prepared.comparison:
        errors = [*comparison.output_fields(ran, "Against float"), *comparison.layer_fields(ran)]
    risen = [_cost_field(prepared, key) for key in prepared.costlier]
    others = [_cost_field(prepared, key) for key in _COSTS if key not in prepared.costlier]
    return [*risen, ("Because", _causes(prepared)), *errors, *others, _kept_field(prepared)]


def _cost_field(prepared: Preparation, key: str) -> tuple[str, list[str]]:
    """Returns a cost before and after, with the factor if it has risen."""
    (label, format_total), (old, new) = _COSTS[key], prepared.totals[key]
    text = " → ".join(
        dict.fromkeys("unknown" if n is None else format_total(n) for n in (old, new))
    )
    if old and new and key in prepared.costlier:
        text += f", which is {new / old:.1f} times as much"
    return label, [text] if old or new else []


def _causes(prepared: Preparation) -> list[str]:
    """Says which replacements have added multiply-adds, with their shares, if costs have risen."""
    found = rises(prepared.steps) if prepared.costlier else []
    total = sum(rise.multiply_adds for rise in found)
    lines = []
    for kind, nodes, added in found:
        lacked, made = _REPLACEMENTS.get(kind, (kind, "a convolution"))
        share = f"{added / total:.0%}" if added * 100 >= total else "under 1%"
        which = f"each of {nodes:,}" if nodes > 1 else "1"
        lines.append(
            f"the DSP has no {lacked}, so {which} became {made}: "
            f"{formatting.amount(added)} more multiply-adds, {share} of those added"
        )
    return lines


def _kept_field(prepared: Preparation) -> tuple[str, list[str]]:
    """Returns the nodes that were kept in float, and how many of them the DSP would refuse."""
    kept = prepared.kept_float
    refused = len({blocker.node for blocker in prepared.readiness.blockers}.intersection(kept))
    cost = (
        f"the DSP would refuse {refused:,} of them" if refused else "the DSP takes them as they are"
    )
    return "Kept in float", [f"{listing(kept, limit=3)}; {cost}"] if kept else []


def table(prepared: Preparation) -> "pd.DataFrame":
    """Returns a row for each pass."""
    return TransformReport(prepared.graph, prepared.steps).table


def diagram(prepared: Preparation) -> Diagram:
    """Draws the prepared graph, coloured by what the DSP accepts."""
    return prepared.readiness.diagram
