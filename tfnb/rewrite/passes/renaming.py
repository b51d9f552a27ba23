"""The pass that renames a node."""

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model.resolver import Resolver
from tfnb.rewrite.editing import references
from tfnb.rewrite.pipeline.context import PassContext


def rename_node(
    graph: Graph, context: PassContext, *, old_node_name: str, new_node_name: str
) -> Graph:
    """Renames a node wherever it is mentioned, also if it is an input or an output.

    It never declines. It raises if there is no such node, or if the new name is taken or invalid.
    """
    old, new = old_node_name, new_node_name
    signature = Resolver(graph).signature
    keys = {**signature.inputs, **signature.outputs} if signature else {}
    if (
        old not in graph
        and (tensor := keys[old].name if old in keys else old) != (node := names.node_of(tensor))
        and node in graph
    ):
        what = "a key of the signature" if old in keys else "a tensor"
        hint = "; graph.edit().rename() renames a key" if old in keys else ""
        raise TfnbError(f"{old!r} is {what}, and its node is {node!r}{hint}")
    graph[old]  # Raises for an unknown name, and suggests a near one.
    if new == old:
        return graph
    if new in graph:
        raise TfnbError(f"there is already a node named {new!r}")
    if not names.is_valid(new):
        raise TfnbError(
            f"TensorFlow refuses the name {new!r}; a name starts with a letter, a digit or a dot, "
            "and goes on with those and _-/>"
        )
    result = references.renamed(graph, {old: new})
    context.rename(old, new, keys)
    return result
