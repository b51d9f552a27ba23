"""Shows a `Comparison`, by itself or as a part of another result."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from tfnb.compare.comparison import Comparison
from tfnb.compare.deviation import Deviation
from tfnb.compare.layers import Layer
from tfnb.errors import listing
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram import api as drawing
from tfnb.views.diagram.api import Diagram
from tfnb.views.highlights import Highlights
from tfnb.views.plot import Plot, Point
from tfnb.views.view import Fields, View

if TYPE_CHECKING:
    import pandas as pd

_WORST, _SAME = "adds the most", "equal up to rounding"
# Each band's label and colour, under the signal-to-noise in decibels at which it ends.
_BANDS = {
    20: ("under 20 dB", "#ffb38a"),
    30: ("20 to 30 dB", "#ffd28a"),
    40: ("30 to 40 dB", "#fbeea6"),
    math.inf: ("over 40 dB", "#dcefb8"),
}
_COLUMNS = {
    **dict.fromkeys(("error", "relative", "mean_error", "snr"), "float64"),
    "worst_sample": "Int64",
    **dict.fromkeys(("agreement", "accuracy_before", "accuracy_after"), "float64"),
    "is_same": "boolean",
}


def view(comparison: Comparison) -> View:
    """Returns the figures, the plot, the diagram coloured by error, and a row for each layer."""
    layers = comparison._traced
    return View(
        layers.graph.origin.label,
        _verdict(comparison),
        [*output_fields(comparison), first_field(comparison), *layer_fields(comparison)],
        partial(diagram, comparison),
        ("layer", "op", "total", "own", "worst error", "mean error", "in sample", "remark"),
        list(map(_layer_row, layers.rows)),
        figure=figure(comparison),
    )


def outputs_view(comparison: Comparison) -> View:
    """Returns only the verdict and the outputs' figures."""
    return View("Comparison", _verdict(comparison), output_fields(comparison))


def _verdict(comparison: Comparison) -> str:
    """Says in a few words whether the results are the same."""
    if not comparison.is_conclusive:
        return "the comparison is inconclusive"
    return "the results are the same" if comparison.is_same else "the results differ"


def output_fields(comparison: Comparison, label: str = "Outputs") -> Fields:
    """Returns fields for what the graphs ran on, each output's error, and the accuracy."""
    outputs = comparison.outputs
    lines = [line for output in outputs for line in _output_lines(output)]
    accuracies = [
        f"{d.tensor}: {_share(d.accuracy[0])} → {_share(d.accuracy[1])}"
        for d in outputs
        if d.accuracy
    ]
    return [
        ("Ran on", [comparison.ran_on, *comparison.notes]),
        (label, lines or ["inconclusive: none of them has a value"]),
        ("Accuracy", accuracies),
    ]


def first_field(comparison: Comparison) -> tuple[str, list[str]]:
    """Returns the field for the first tensor that differs.

    The graphs are said to diverge there only if their outputs are not the same.
    """
    lines = []
    if first := comparison.first:
        lines.append(f"{first.tensor}: {error_text(first)}")
        # An output without a row may have an error of its own.
        row = next((layer for layer in comparison._traced.rows if layer.total is first), None)
        if row and row.together_with:
            lines.append(f"the cause may be earlier, as there is no row for {_left_out(row)}")
        if row and comparison._is_only_rounding:
            lines.append(
                "no layer differs by itself, so rounding has tipped a near-tie or added up"
            )
        if comparison.is_same:
            lines.append("on these inputs, that changes no output by more than rounding")
    return "Inner tensor" if comparison.is_same else "Diverges at", lines


def layer_fields(comparison: Comparison) -> Fields:
    """Returns fields for the layers that add the most error, and for those that are left out."""
    worst = [
        f"{own.tensor} ({layer.op}): " + _own_error_text(layer, own)
        for layer in comparison._worst
        if (own := layer.own)
    ]
    return [("Adds the most", worst), ("Layers", comparison._traced.notes)]


def _own_error_text(layer: Layer, own: Deviation) -> str:
    """Describes the error that a layer adds, and names any other layers that share in it."""
    text = _decibels(own) if math.isfinite(own.snr) else error_text(own)
    if layer.together_with:
        return f"{text}, together with {_left_out(layer)}"
    return f"{text} by itself" if math.isfinite(own.snr) else text


def _left_out(layer: Layer) -> str:
    return listing(layer.together_with, limit=2)


def _layer_remark(layer: Layer) -> str:
    is_shared = layer.together_with and layer.own and layer.own.error
    shared = f"its own error includes that of {_left_out(layer)}" if is_shared else ""
    return "; ".join(filter(None, (layer.total.remark, shared)))


def worst_cells(comparison: Comparison) -> tuple[str, str]:
    """Returns the largest relative error among the outputs, and the lowest signal-to-noise."""
    worst = min(
        (d for d in comparison.outputs if d.is_conclusive), key=lambda d: d.snr, default=None
    )
    return f"{comparison.relative:.2g}" if worst else "unknown", _decibels(worst)


def figure(comparison: Comparison) -> str:
    """Returns the plot as SVG, or "" if there is no error along the network to see."""
    rows = comparison._traced.rows
    return plot(comparison).svg if len(rows) > 1 and comparison._worst else ""


def _output_lines(output: Deviation) -> Iterator[str]:
    yield f"{output.tensor}: {error_text(output)}"
    details = []
    if 0 < output.error < math.inf:
        details += [f"mean error {output.mean_error:.3g}", f"signal-to-noise {_decibels(output)}"]
    if output.error > 0 and output.worst_sample is not None:
        details.append(f"worst in sample {output.worst_sample}")
    if output.error > 0 and output.agreement is not None:
        details.append(f"top-1 agreement {_share(output.agreement)}")
    if details:
        yield "  " + ", ".join(details)


def error_text(deviation: Deviation) -> str:
    """Describes a difference by its largest error, or by why it has none."""
    remark = deviation.remark
    if not deviation.is_conclusive:
        return f"inconclusive, as {remark}"
    if deviation.error == math.inf:
        return f"differs, as {remark}"
    text = "equal" if deviation.is_same else "equal in value"
    if deviation.error:
        text = f"differs by up to {deviation.error:.3g}"
        if deviation.relative < math.inf:
            text += f", which is {deviation.relative:.2g} of its peak"
    return f"{text} ({remark})" if remark else text


def _share(share: float) -> str:
    """Formats a share as a percentage, which is 100 only if nothing is missing."""
    return "100%" if share == 1 else f"{min(share, 0.9999):.2%}"


def _decibels(deviation: Deviation | None) -> str:
    if deviation is None or not deviation.is_conclusive:
        return "unknown"
    if not deviation.error:
        return "equal"
    return f"{deviation.snr:.1f} dB" if math.isfinite(deviation.snr) else "differs"


def _layer_row(layer: Layer) -> tuple[str, ...]:
    total = layer.total
    errors = (f"{v:.3g}" if math.isfinite(v) else "" for v in (total.error, total.mean_error))
    sample = "" if total.worst_sample is None else str(total.worst_sample)
    return (
        total.tensor,
        layer.op,
        _decibels(total),
        _decibels(layer.own),
        *errors,
        sample,
        _layer_remark(layer),
    )


def _figures(d: Deviation) -> tuple[Any, ...]:
    """Returns the cells for `_COLUMNS`."""
    errors = d.error, d.relative, d.mean_error, d.snr, d.worst_sample
    return (
        *errors,
        d.agreement,
        *(d.accuracy or (None, None)),
        d.is_same if d.is_conclusive else None,
    )


def table(comparison: Comparison) -> "pd.DataFrame":
    """Returns a row for each output."""
    rows = [(d.tensor, *_figures(d), d.remark or None) for d in comparison.outputs]
    return dataframe({"tensor": "string", **_COLUMNS, "remark": "string"}, rows)


def layers_table(comparison: Comparison) -> "pd.DataFrame":
    """Returns a row for each tensor that both graphs compute."""
    columns = {"tensor": "string", "op": "category", "own_snr": "float64", "own_error": "float64"}
    rows = [
        (
            *(layer.total.tensor, layer.op),
            *((layer.own.snr, layer.own.error) if layer.own else (None, None)),
            *(*_figures(layer.total), layer.compared_with, _layer_remark(layer) or None),
        )
        for layer in comparison._traced.rows
    ]
    return dataframe(columns | _COLUMNS | {"compared_with": "string", "remark": "string"}, rows)


def plot(comparison: Comparison) -> Plot:
    """Plots each layer's total and own error."""
    points = [
        Point(
            layer.total.tensor,
            layer.total.snr,
            layer.own.snr if layer.own else math.nan,
            f"{layer.total.tensor} ({layer.op}): total {_decibels(layer.total)}, "
            f"own {_decibels(layer.own)}",
        )
        for layer in comparison._traced.rows
    ]
    return Plot(points, comparison.worst_layers)


def highlights(comparison: Comparison) -> Highlights:
    """Labels each node by the total error in its worst output, or as adding the most."""
    colours = {_WORST: "#f58b86", **dict(_BANDS.values()), _SAME: "#aee5b4"}
    labels: dict[str, str] = {}
    measured = (layer for layer in comparison._traced.rows if layer.total.is_conclusive)
    for layer in sorted(measured, key=lambda layer: -layer.total.snr):
        bands = (label for end, (label, _) in _BANDS.items() if layer.total.snr <= end)
        labels[layer.node] = _SAME if layer.total.is_same else next(bands)
    labels |= {layer.node: _WORST for layer in comparison._worst}
    return Highlights(labels, colours, "not compared")


def diagram(comparison: Comparison) -> Diagram:
    """Draws the first graph, coloured by the signal-to-noise in each layer."""
    return drawing.diagram(comparison._traced.graph, colors=highlights(comparison))
