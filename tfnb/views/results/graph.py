"""Shows a `Graph`: its summary, a diagram and its first nodes."""

from dataclasses import replace
from functools import partial

from tfnb import spelling
from tfnb.analysis.inference import infer, infer_model
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.summary import summary
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import roles
from tfnb.model.choose import usual_model
from tfnb.views import formatting
from tfnb.views.diagram import api as drawing
from tfnb.views.results import summary as summary_view
from tfnb.views.view import View

_MAX_NODES = 100
_COLUMNS = ("name", "op", "dtype", "shape", "role", "inputs", "control_inputs", "device")


def view(stored: Graph) -> View:
    """Returns the graph's summary, its diagram, and a row for each of the model's first nodes."""
    graph = usual_model(stored) if stored.origin.saved_model is not None else stored
    listed = roles.model_nodes(graph)[:_MAX_NODES] if len(graph) > _MAX_NODES else graph.nodes
    inferred = (infer if len(listed) == len(graph) else infer_model)(graph).top
    rows = [
        [formatting.clip(cell, 70) for cell in _cells(graph, node, inferred)] for node in listed
    ]
    used = [at for at in range(len(_COLUMNS)) if any(row[at] not in ("", "model") for row in rows)]
    note = ""
    if len(graph) > len(rows):
        note = (
            f"The model's first {len(rows)} nodes. {spelling.function('nodes')} lists all "
            f"{len(graph):,}, and {spelling.function('diagram')} draws other views."
        )
    if graph is not stored:
        name = spelling.arguments(signature=next(iter(graph.signatures), ""))
        note = (
            f"The model's {'first ' if note else ''}{len(rows)} nodes, with its calls inlined. "
            f"{spelling.function('nodes')} lists the {len(stored):,} that are stored"
            + (
                f", and the model's {len(graph):,} if it is loaded with {name}."
                if graph.signatures
                else "."
            )
        )
    about = summary_view.view(summary(stored))
    return replace(
        about,
        draw=partial(drawing.diagram, stored),
        header=[_COLUMNS[at] for at in used],
        rows=[[row[at] for at in used] for row in rows],
        note=note,
        text=about.as_text().split("\n"),
        has_outline=True,
    )


def _cells(graph: Graph, node: Node, inferred: InferredGraph) -> list[str]:
    info = inferred[node.name]
    shape = "" if info.dims is None else str(Shape(info.dims))
    wires = map(", ".join, (node.inputs, node.control_inputs))
    return [
        node.name,
        node.op,
        info.dtype or "",
        shape,
        roles.roles(graph)[node],
        *wires,
        node.device,
    ]
