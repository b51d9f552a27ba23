"""Finds the nodes that give variables and tables their first values."""

from collections.abc import Collection, Iterable, Mapping

from tfnb.core import bodies, edits, names, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node
from tfnb.model import assets, resources

INIT_SIGNATURE = "__saved_model_init_op"
MAIN_OP = "saved_model_main_op"


@derived
def first_assignments(graph: Graph) -> Mapping[str, Node]:
    """Maps each variable to the node that gives it the value that it starts with."""
    return {
        names.node_of(node.inputs[0]): node
        for node in reversed(graph.nodes)
        if node.op in traits.ASSIGN_OPS
        and len(node.inputs) == 2
        and not node.name.startswith(("save/", "save_"))
    }


def at_load(graph: Graph) -> list[Node]:
    """Returns the nodes that a SavedModel has its loader run once, after restoring variables."""
    meta, listed = graph.origin.meta, []
    if meta is not None and INIT_SIGNATURE in meta.signature_def:
        listed = [info.name for info in meta.signature_def[INIT_SIGNATURE].outputs.values()]
    for key in (MAIN_OP, "legacy_init_op", "table_initializer"):
        if meta is not None and not listed and key in meta.collection_def:
            listed = meta.collection_def[key].node_list.value

    def present(tensors: Iterable[str]) -> list[Node]:
        return [graph[name] for name in map(names.node_of, tensors) if name in graph.by_name]

    grouped = walk.postorder(
        present(listed), lambda n: present(n.sources if n.op == "NoOp" else ())
    )
    return [node for node in grouped if node.op != "NoOp"]


def assigned_at_load(graph: Graph) -> dict[str, str]:
    """Maps each variable that a loader assigns, such as an asset's path, to the tensor it gets."""
    assigns = (n for n in at_load(graph) if n.op in traits.ASSIGN_OPS and len(n.inputs) == 2)
    return {names.node_of(node.inputs[0]): node.inputs[1] for node in assigns}


def _fills_table(graph: Graph, node: Node) -> bool:
    """Returns whether a node fills a table, other than from a checkpoint or a signature's input."""
    is_call = bool(graph.library and bodies.callee(graph, node))
    if not is_call and node.op not in traits.TABLE_FILLING_OPS:
        return False
    ops = {inner.op for inner in bodies.with_called(graph, [node])}
    if ops.isdisjoint(traits.TABLE_FILLING_OPS) or not ops.isdisjoint(traits.RESTORE_OPS):
        return False
    before = {graph[n].op for n in edits.ancestors(graph, [node.name]) - assets.paths(graph).keys()}
    return before.isdisjoint(traits.RESTORE_OPS) and not (is_call and "Placeholder" in before)


@derived
def _initializers(graph: Graph) -> Mapping[Node, set[str]]:
    """Maps each node that has to run once, before the model does, to the resources it uses."""
    found = dict.fromkeys([*at_load(graph), *(node for node in graph if _fills_table(graph, node))])
    return {node: resources.behind(graph, [node.name]) for node in found}


def needed_by(graph: Graph, nodes: Collection[Node]) -> list[Node]:
    """Returns the initializers of the tables and other resources that some nodes use.

    One that is among the nodes is left out, since it runs anyway.
    """
    if not (candidates := _initializers(graph)):
        return []
    used, own = resources.made_by(graph, nodes), set(nodes)
    while more := [r for r in candidates.values() if not (r.isdisjoint(used) or r <= used)]:
        used.update(*more)
    return [node for node, r in candidates.items() if not r.isdisjoint(used) and node not in own]


def for_outputs(graph: Graph, outputs: Iterable[str], fed: Collection[str] = ()) -> list[str]:
    """Returns the names of the initializers that some tensors need."""
    if not _initializers(graph):
        return []
    needed = edits.ancestors(graph, map(names.node_of, outputs), fed).difference(fed)
    return [node.name for node in needed_by(graph, [graph[name] for name in needed])]


def empty_tables(graph: Graph) -> list[Node]:
    """Returns the top-level nodes that make a table which is read but which nothing fills."""
    everything = [*graph, *graph.library.nodes]
    tables = {resources.name_of(n) for n in everything if n.op in traits.STATIC_TABLE_OPS}
    if not tables:
        return []

    def reached_by(ops: Collection[str], nodes: Iterable[Node]) -> set[str]:
        users = (n for n in nodes if any(i.op in ops for i in bodies.with_called(graph, [n])))
        return resources.behind(graph, [node.name for node in users])

    # A loader runs only what a SavedModel lists, so there an initializer that stands apart is idle.
    running = list(graph)
    if graph.origin.saved_model is not None and not graph.origin.flattening:
        served = (
            s.name for signature in graph.signatures.values() for s in signature.outputs.values()
        )
        ends = [*map(names.node_of, served), *(node.name for node in at_load(graph))]
        running = list(edits.needed_part(graph, ends))
    filled = reached_by(traits.TABLE_FILLING_OPS, running).union(resources.table_keys(graph))
    empty = tables & reached_by(traits.TABLE_READ_OPS, running) - filled
    return [
        n for n in graph if not n.inputs and not empty.isdisjoint(resources.made_by(graph, [n]))
    ]
