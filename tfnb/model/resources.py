"""Tells which variables, tables and other resources some nodes use."""

from collections.abc import Iterable, Iterator, Mapping

from tfnb.core import bodies, edits, ports, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.inline import inline_calls
from tfnb.core.node import Node
from tfnb.model.variables import string_input


def name_of(node: Node) -> str:
    """Returns the name of the resource that a node makes. Nodes with one name share a resource."""
    return str(node.attrs.get("shared_name") or node.name)


def with_called(graph: Graph, nodes: Iterable[Node]) -> Iterator[Node]:
    """Yields some nodes, and those of the functions that running them could call."""
    listed = list(nodes)
    yield from listed
    for function in bodies.functions_reached(graph, listed) if graph.library else ():
        yield from function.nodes


def made_by(graph: Graph, nodes: Iterable[Node]) -> set[str]:
    """Returns the names of the resources that some nodes make, themselves or in their calls."""
    return {name_of(node) for node in with_called(graph, nodes) if _makes_resource(graph, node)}


def _makes_resource(graph: Graph, node: Node) -> bool:
    if node.inputs or node.op in traits.CONSTANT_OPS or bodies.callee(graph, node):
        return False
    return any(p.dtype == "resource" or p.arg.is_ref for p in ports.output_ports(graph, node) or ())


def behind(graph: Graph, tensors: Iterable[str]) -> set[str]:
    """Returns the names of the resources that some nodes are computed from."""
    return made_by(graph, map(graph.__getitem__, edits.ancestors(graph, tensors)))


@derived
def table_keys(graph: Graph) -> Mapping[str, tuple[str, str]]:
    """Maps each table that is restored to the checkpoint's names for its keys and its values."""
    if graph.origin.flattening:
        return graph.origin.flattening.table_keys

    def restores(node: Node) -> bool:
        ops = {inner.op for inner in with_called(graph, [node])}
        is_direct = node.op in traits.TABLE_IMPORT_OPS
        return is_direct or ("RestoreV2" in ops and not ops.isdisjoint(traits.TABLE_IMPORT_OPS))

    ops = {node.op for part in (graph, *graph.library) for node in part.nodes}
    if "RestoreV2" not in ops or ops.isdisjoint(traits.TABLE_IMPORT_OPS):
        return {}
    flat = inline_calls(edits.needed_part(graph, [n.name for n in graph if restores(n)]), ())

    def saved_as(tensor: str) -> str:
        restore, port = walk.source(flat, tensor)
        return string_input(flat, restore, 1, port) if restore and restore.op == "RestoreV2" else ""

    return {
        name_of(table): (keys, saved_as(node.inputs[2]))
        for node in flat
        if node.op in traits.TABLE_IMPORT_OPS and len(node.inputs) == 3
        if (table := walk.source(flat, node.inputs[0])[0]) and (keys := saved_as(node.inputs[1]))
    }
