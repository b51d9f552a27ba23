"""Says which of a model's weights and assets are missing, and what to upload."""

from tfnb.core import bodies, traits
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted, listing
from tfnb.model import assets
from tfnb.model.variables import restore_keys, variables


def what_is_missing(graph: Graph) -> list[str]:
    """Returns a sentence or two for each kind of file that a model lacks."""
    lines = []
    if fault := fault_in_weights(graph):
        wanted = (
            "the model's variables folder, or the files in it"
            if graph.origin.saved_model is not None
            else "the model's checkpoint: its .index and .data files, or its .ckpt file"
        )
        lines.append(f"Weights are missing: {fault}. Upload {wanted}.")
    if absent := absent_assets(graph):
        lines.append(
            f"Assets are missing: {listing(absent)}. Upload the model's assets folder, or the "
            "files in it."
        )
    return lines


def fault_in_weights(graph: Graph, *, some_will_do: bool = False) -> str:
    """Returns why some of a model's variables have no values, or "" if none lacks one.

    With `some_will_do`, a graph that does not say which variables it saves needs a value for one.
    """
    try:
        found = variables(graph)
    except TfnbError as error:
        return str(error).removesuffix(". Copy or download it again")
    if found.misfits:
        name, misfit = next(iter(found.misfits.items()))
        return f"the variable {name!r} {misfit}"
    # A model that can restore itself leaves out the variables that it does not save.
    wanted = list(restore_keys(graph))
    if not wanted and not (some_will_do and found.values) and graph.origin.saved_model is None:
        wanted = [node.name for node in graph if node.op in traits.VARIABLE_OPS]
    empty = [name for name in wanted if name not in found.values]
    if not empty:
        return ""
    return f"there is no value for {counted(len(empty), 'variable')} ({listing(empty, limit=2)})"


def wants_checkpoint(graph: Graph) -> bool:
    """Returns whether a model lacks weights, or is a SavedModel that lacks what it restores."""
    if graph.origin.saved_model is None or graph.origin.checkpoint is not None:
        return bool(fault_in_weights(graph))
    return any(node.op in traits.RESTORE_OPS for node in bodies.with_called(graph, graph.nodes))


def absent_assets(graph: Graph) -> list[str]:
    """Returns the paths of the assets that a SavedModel declares and its folder lacks."""
    if graph.origin.saved_model is None:
        return []
    return sorted(set(assets.paths(graph).values()) - set(assets.files(graph)))
