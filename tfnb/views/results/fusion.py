"""Shows a `FusionPlan`."""

from collections import Counter
from functools import partial

from tfnb.core import names
from tfnb.errors import counted, listing
from tfnb.rewrite.fusion.api import FusionPlan
from tfnb.views.diagram import api as drawing
from tfnb.views.highlights import Highlights
from tfnb.views.view import View

COLOURS = {"input": "#aee5b4", "output": "#b3d1f7", "fused": "#ffd27f"}


def view(plan: FusionPlan) -> View:
    """Returns the cut's ends, a diagram of it, and a row for each node that is removed."""
    graph = plan.subgraph
    ops = Counter(graph[name].op for name in plan.removed).most_common()
    fields = [
        ("Inputs", [str(spec) for spec in plan.inputs]),
        ("Outputs", [str(spec) for spec in plan.outputs]),
        ("Waits for", [listing(plan.node.control_inputs)] if plan.node.control_inputs else []),
        ("Removes", [", ".join(f"{op} {count:,}" for op, count in ops) or "nothing"]),
        ("Note", list(plan.notes)),
    ]
    header = ("removed", "op", "parameters") if plan.dropped_weights else ("removed", "op")
    sizes = {name: f"{count:,}" for name, count in plan.dropped_weights.items()}
    rows = tuple((n, graph[n].op, sizes.get(n, ""))[: len(header)] for n in plan.removed)
    remark = f"{plan.node.op} in place of {counted(len(rows), 'node')}"
    draw = partial(drawing.diagram, plan.original, colors=highlights(plan))
    return View(plan.node.name, remark, fields, draw, header, rows)


def highlights(plan: FusionPlan) -> Highlights:
    """Labels the ends of the cut, and the nodes that are fused."""
    ends = plan._region.ends
    labels = dict.fromkeys(plan.removed, "fused")
    labels |= dict.fromkeys(map(names.node_of, ends.inputs), "input")
    labels |= dict.fromkeys(map(names.node_of, ends.outputs), "output")
    return Highlights(labels, COLOURS, "kept")
