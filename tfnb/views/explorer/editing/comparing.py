"""Compares an edited graph with its original."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tfnb.compare.diff import Diff, diff
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, TfnbWarning, warn
from tfnb.model import boundary
from tfnb.model.choose import usual_model
from tfnb.model.resolver import ResolvedShapes
from tfnb.rewrite.editing.references import renamed
from tfnb.views.explorer.editing.history import History


def compared(
    history: History, input_shapes: ResolvedShapes, samples: Sequence[Mapping[str, Any]]
) -> tuple[Diff, list[str]]:
    """Returns what the edits changed in the nodes and in the results, with remarks on how.

    `diff` matches nodes by name, so renamed ones get their first names back. A cut graph has other
    ends, so its results are compared with those of the original cut at the same places.
    """
    first_names: dict[str, str] = {}
    cuts: list[dict[str, list[str]]] = []

    def at_first(tensor: str) -> str:
        name, port = names.split(tensor)
        return names.join(first_names.get(name, name), port)

    # Each output that has been bypassed, with the tensor that is the output in its place.
    heirs: dict[str, str] = {}
    graphs = (usual_model(g) for g in (history.original, *(step.graph for step in history.done)))
    for (edit, _, renames), model in zip(history.done, graphs, strict=False):
        if (layer := edit.bypassed(model)) and (name := layer.output) in model.by_name:
            heir, gone = at_first(layer.inputs[0]), at_first(name)
            heirs = {old: heir if new == gone else new for old, new in heirs.items()}
            if any(node.name == name for node in boundary.output_nodes(model)):
                heirs[gone] = heir
        moved = {new: first_names.pop(old, old) for old, new in renames.items()}
        first_names |= {new: old for new, old in moved.items() if new != old}
        if edit.verb == "cut":
            cuts.append({side: list(map(at_first, ends)) for side, ends in edit.keywords.items()})
    edited, remarks = history.graph, []
    first_names = {new: old for new, old in first_names.items() if new in usual_model(edited)}
    if first_names:
        edited = renamed(edited, first_names)
        remarks.append("What was renamed goes by its original name here.")
    before, after = history.original, edited.with_origin(label="edited")
    shapes = {at_first(names.join(*tensor)): shape.dims for tensor, shape in input_shapes.items()}
    changes = diff(before, after, input_shapes=shapes)
    fed = [{at_first(name): value for name, value in one.items()} for one in samples]
    try:
        with warnings.catch_warnings(action="ignore", category=TfnbWarning):  # Said at each edit.
            before = _cut(before, cuts)
        outputs = {node.name for node in boundary.output_nodes(usual_model(before))}
        for name, heir in heirs.items():
            if name in outputs and name not in after and names.node_of(heir) in after:
                editor = after.edit()
                editor.op("Identity", heir, name=name)
                after = editor.result()
                remarks.append(
                    f"The output {name!r} is compared with {heir!r}, which took its place."
                )
        ran = diff(before, after, run=True, samples=fed or None, input_shapes=shapes)
    except TfnbError as error:
        warn(f"The results were not compared: {error}")
        return changes, remarks
    if cuts:
        remarks.append("The results are compared with the original's, cut at the same places.")
    return replace(changes, comparison=ran.comparison), remarks


def _cut(graph: Graph, cuts: list[dict[str, list[str]]]) -> Graph:
    for cut in cuts:
        graph = graph.edit().cut(**cut).result()
    return graph
