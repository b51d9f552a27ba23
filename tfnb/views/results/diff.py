"""Shows a `Diff`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tfnb.compare import structure
from tfnb.compare.diff import Diff
from tfnb.core.graph import Graph
from tfnb.model import boundary
from tfnb.views import formatting
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram.api import Diagram
from tfnb.views.diagram.options import Options
from tfnb.views.highlights import Highlights
from tfnb.views.results import comparison
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd

_CHANGE_COLOURS = {
    structure.REMOVED: "#ffb3b3",
    structure.ADDED: "#aee5b4",
    structure.CHANGED: "#ffdf8a",
    structure.REWIRED: "#b3d1f7",
}
_TOTALS = {
    "nodes": ("Nodes", "{:,}".format),
    "bytes": ("File size", formatting.size),
    "parameters": ("Parameters", "{:,}".format),
    "multiply_adds": ("Multiply-adds", formatting.amount),
}


def view(result: Diff) -> View:
    """Returns both graphs' totals, a diagram coloured by change, and a row for each change.

    For a conversion that was run, the verdict and the rows are those of the comparison.
    """
    touched = {(change.kind, change.function, change.node) for change in result.changes}
    counts = Counter(kind for kind, _, _ in touched)
    remark = ", ".join(f"{counts[kind]:,} {kind}" for kind in structure.KINDS if counts[kind])
    fields: list[tuple[str, Sequence[str]]] = []
    for key, (label, format_total) in _TOTALS.items():
        old, new = ("unknown" if n is None else format_total(n) for n in result.totals[key])
        said = old if len(set(result.totals[key])) == 1 else f"{old} → {new}"
        if key == "multiply_adds" and result.is_per_example and any(result.totals[key]):
            said += " for one example"
        if key == "bytes" and (result.before.origin.flattening or result.after.origin.flattening):
            label, said = "Size", f"{said} for the flat model and its variables"
        fields.append((label, [said]))
    rows = tuple(
        (
            change.kind,
            "/".join(filter(None, [change.function, change.node])),
            change.op,
            _change_text(change),
        )
        for change in result.changes
    )
    title = _title(result)
    figure = ""
    if ran := result.comparison:
        fields += comparison.output_fields(ran)
        if ran.first:
            fields += [comparison.first_field(ran), *comparison.layer_fields(ran)]
        if any(output.differs for output in ran.outputs):
            remark = remark or "the same nodes, but the results differ"
        if _is_conversion(result):
            said = f"{remark or 'none'}, by name; a table lists them"
            layers = comparison.view(ran)
            return replace(layers, title=title, fields=[("Changes", [said]), *fields])
        figure = comparison.figure(ran)
    return View(
        title,
        remark or "no differences",
        fields,
        partial(diagram, result),
        ("change", "node", "op", "detail"),
        rows,
        figure=figure,
    )


def _title(result: Diff) -> str:
    """Names both graphs, and says which is which if they have one name, as after an edit."""
    old, new = result.before.origin.label, result.after.origin.label
    return f"{old} (before) → {new} (after)" if old == new else f"{old} → {new}"


def _is_conversion(result: Diff) -> bool:
    """Returns whether just one model is a `.tflite` file, so that few nodes have the same name."""
    return bool(result.before.origin.lite) != bool(result.after.origin.lite)


def _change_text(change: structure.Change) -> str:
    if change.deviation:
        return f"{change.what} {comparison.error_text(change.deviation)}"
    old, new = (_side_text(change.what, value) or "none" for value in (change.before, change.after))
    return change.what and f"{change.what}: {old} → {new}"


def table(result: Diff) -> "pd.DataFrame":
    """Returns a row for each change."""
    columns = {
        "change": "category",
        "node": "string",
        "op": "category",
        "what": "category",
        "before": "string",
        "after": "string",
        "error": "float64",
        "function": "category",
    }
    rows = [
        (
            *(c.kind, c.node, c.op, c.what or None),
            *(_side_text(c.what, value) if c.what else None for value in (c.before, c.after)),
            c.deviation and c.deviation.error,
            c.function,
        )
        for c in result.changes
    ]
    return dataframe(columns, rows)


def diagram(result: Diff) -> Diagram:
    """Draws both graphs as one, coloured by change.

    A rewired node keeps a dashed edge from each removed node that it used to read. Shapes are left
    off, and the outputs are those of each graph, since two graphs that are laid over one another
    compute nothing.

    A conversion has next to no node in common with its source. There it draws the first graph:
    coloured by error if they were run, and else by what has become of each node.
    """
    before, after = result.before, result.after
    is_converted = _is_conversion(result)
    if is_converted and result.comparison:
        return result.comparison.diagram
    labels = {c.node: c.kind for c in reversed(result.changes) if c.function is None}
    if is_converted:
        own = {name: kind for name, kind in labels.items() if name in before}
        return Diagram(before, Options(), Highlights(own, _CHANGE_COLOURS, "unchanged"))
    nodes = [node for node in before if node.name not in after]
    for node in after:
        old = before[node.name].sources if node.name in before else []
        lost = [name for name in dict.fromkeys(old) if name in before and name not in after]
        nodes.append(node.replace(control_inputs=[*node.control_inputs, *lost]) if lost else node)
    functions = {**before.functions, **after.functions}.values()
    highlights = Highlights(labels, _CHANGE_COLOURS, "unchanged", "former input, or control input")
    outputs = tuple(spec.name for graph in (after, before) for spec in boundary.outputs(graph))
    options = Options(shapes=False, outputs=outputs)
    return Diagram(Graph(nodes, functions, after.rest), options, highlights)


def _side_text(what: str, value: Any) -> str:
    """Formats the old or the new value of a change."""
    if what in ("inputs", "control_inputs"):
        return ", ".join(value)
    return value if what in ("op", "device") else formatting.value(value)
