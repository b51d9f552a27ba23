"""Walks a run one node at a time. A step is one run of an op that the view draws."""

from typing import Any

import numpy as np

from tfnb.core import traits
from tfnb.tracing import loops
from tfnb.views import formatting
from tfnb.views.diagram.picture import State
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.flow.timeline import Timeline


def moment_of(graph_view: GraphView, step: int | None) -> int | None:
    """Returns the moment of a step, or None for the end of the run and any step past it."""
    if step is None or graph_view.timeline is None:
        return None
    moments = graph_view.timeline.moments_of(graph_view.op_names)
    return int(moments[max(step, 0)]) if max(step, 0) < len(moments) else None


def controls(graph_view: GraphView) -> dict[str, Any] | None:
    """Returns the number of steps, the one that is shown, and what happens in it."""
    if (timeline := graph_view.timeline) is None:
        return None
    moments, moment = timeline.moments_of(graph_view.op_names), timeline.moment
    if moment is None:
        return {"count": len(moments), "at": None, "text": ""}
    inside = (
        f"{loops.short_name(loop)}, iteration {count}"
        for loop, count in timeline.recording.position_at(moment)
    )
    text = " · ".join([*_happening(graph_view, timeline), *inside])
    at = max(int(np.searchsorted(moments, moment, "right")) - 1, 0)
    return {"count": len(moments), "at": at, "text": formatting.printable(text)}


def _happening(graph_view: GraphView, timeline: Timeline) -> list[str]:
    """Says which node has just run, and what it chose if it is a Switch or a Merge."""
    boxes = (box for box in graph_view.picture.boxes if box.state is State.CURRENT)
    nodes = (node for box in boxes for node in box.nodes if timeline.is_current(node.name))
    if (node := next(nodes, None)) is None:
        return []
    recording, (name, _) = timeline.recording, timeline.recorded(node.name)
    op, run = recording.records[name].node.op, timeline.run_of(name) or 0
    said = f"{op} {formatting.clip_start(name, 48)}"
    if op in traits.LOOP_OPS:
        said += " takes its variables' next values" if run else " takes its first values"
    elif op in traits.MERGE_OPS:
        source = node.inputs[int(recording.value(name, 1, run))]
        said += f" passes on what came from {formatting.clip_start(source, 48)}"
    elif op in ("Switch", "RefSwitch"):
        said += f" sends its value to the {str(recording.is_dead(name, 0, run)).lower()} side"
    return [said]
