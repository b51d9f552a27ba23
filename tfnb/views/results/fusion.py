"""Shows a `FusionPlan`."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from tfnb.core import names
from tfnb.errors import TfnbError, counted, listing
from tfnb.rewrite.fusion.plan import FusionPlan
from tfnb.rewrite.fusion.sites import Site
from tfnb.views.diagram import api as drawing
from tfnb.views.highlights import Highlights
from tfnb.views.view import Fields, View

COLOURS = {
    "input": "#aee5b4",
    "output": "#b3d1f7",
    "fused": "#ffd27f",
    "copy": "#e3c6f5",
    "skipped": "#f7bcb8",
}
_CONVERTING = "To convert the result, run this where TensorFlow is installed"


def view(plan: FusionPlan) -> View:
    """Returns the cut's ends, a diagram, a table of what is fused, and the converter's lines."""
    header, rows = _copies(plan) if plan._has_searched else _removed(plan)
    draw = partial(drawing.diagram, plan.original, colors=highlights(plan))
    shown = View(plan.node.name, verdict(plan), fields(plan), draw, header, rows)
    return with_converter_code(shown, plan, **plan._conversion)


def with_converter_code(shown: View, plan: FusionPlan, **conversion: Any) -> View:
    """Adds to a view the lines that convert a plan's result, or the reason why there are none."""
    try:
        code = plan.converter_code(**conversion)
    except TfnbError as error:
        return replace(shown, fields=[*shown.fields, ("Converting", [str(error)])])
    text = [*shown.as_text().split("\n"), "", f"# {_CONVERTING}:", *code.splitlines()]
    return replace(shown, folded=(_CONVERTING, code), text=text)


def verdict(plan: FusionPlan) -> str:
    """Says in a few words how much is fused."""
    said = f"{plan.node.op} in place of {counted(len(plan.removed), 'node')}"
    if not plan._has_searched:
        return said
    skipped = f"; {len(plan.skipped):,} more skipped" if plan.skipped else ""
    return f"{said} in {counted(len(plan.copies), 'region')}{skipped}"


def fields(plan: FusionPlan) -> Fields:
    """Returns the given cut's ends, what it removes, and the remarks."""
    ops = Counter(plan.subgraph[name].op for name in plan.copies[0].removed).most_common()
    return [
        ("Inputs", [str(spec) for spec in plan.inputs]),
        ("Outputs", [str(spec) for spec in plan.outputs]),
        ("Waits for", [listing(plan.node.control_inputs)] if plan.node.control_inputs else []),
        ("Removes", [", ".join(f"{op} {count:,}" for op, count in ops) or "nothing"]),
        ("Note", list(plan.notes)),
        ("Skipped", list(map(str, plan.skipped))),
    ]


_Table = tuple[tuple[str, ...], list[tuple[str, ...]]]


def _removed(plan: FusionPlan) -> _Table:
    """Returns a row for each node that is removed."""
    header = ("removed", "op", "parameters") if plan.dropped_weights else ("removed", "op")
    sizes = {name: f"{count:,}" for name, count in plan.dropped_weights.items()}
    return header, [(n, plan.subgraph[n].op, sizes.get(n, ""))[: len(header)] for n in plan.removed]


def _copies(plan: FusionPlan) -> _Table:
    """Returns a row for each copy."""
    rows = [
        (
            copy.node.name,
            ", ".join(spec.name for spec in copy.outputs),
            ", ".join(str(spec.shape) for spec in copy.outputs),
            _inside(copy),
        )
        for copy in plan.copies
    ]
    width = 4 if any(row[-1] for row in rows) else 3
    return ("node", "gives", "shape", "inside")[:width], [row[:width] for row in rows]


def _inside(copy: Site) -> str:
    """Says whether a copy is in a loop or a branch."""
    level, tensor = copy._region.level, copy.outputs[0].name
    if level.holder:
        return f"{level.holder.op} {level.holder.name}"
    if level.loops[level.node(tensor)]:
        return "a loop"
    return "a branch" if level.conditions.of_tensor(tensor) else ""


def highlights(plan: FusionPlan, others: FusionPlan | None = None) -> Highlights:
    """Labels the ends of the cut, the nodes that are fused, and those of its copies.

    The copies are those of `others`, if that is given.
    """
    ends, found = plan._picked, others or plan
    labels = {name: "skipped" for region in found.skipped for name in region.nodes}
    labels |= {name: "copy" for copy in found.copies[1:] for name in _lit(copy)}
    labels |= dict.fromkeys(_lit(plan.copies[0]), "fused")
    labels |= dict.fromkeys(map(names.node_of, ends.inputs), "input")
    labels |= dict.fromkeys(map(names.node_of, ends.outputs), "output")
    return Highlights(labels, COLOURS, "kept")


def _lit(copy: Site) -> list[str]:
    """Returns a copy's nodes, and the loops and branches that may be drawn in their place."""
    return [*copy.removed, *(node.name for node in copy._region.level.holders())]
