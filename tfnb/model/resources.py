"""Tells which variables, tables and other resources some nodes use."""

from collections.abc import Iterable, Mapping

from tfnb.core import bodies, edits, names, ports, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.inline import inline_calls
from tfnb.core.node import Node
from tfnb.model.variables import string_input


def name_of(node: Node) -> str:
    """Returns the name of the resource that a node makes. Nodes with one name share a resource."""
    return str(node.attrs.get("shared_name") or node.name)


def made_by(graph: Graph, nodes: Iterable[Node]) -> set[str]:
    """Returns the names of the resources that some nodes make, themselves or in their calls."""
    return {
        name_of(node) for node in bodies.with_called(graph, nodes) if makes_resource(graph, node)
    }


def makes_resource(graph: Graph, node: Node) -> bool:
    """Returns whether a node gives the handle of a variable, a table or another resource."""
    if node.op in traits.TABLE_OPS:
        return True
    if node.inputs or node.op in traits.CONSTANT_OPS or bodies.callee(graph, node):
        return False
    return any(port.is_handle for port in ports.output_ports(graph, node) or ())


def is_handle(graph: Graph, tensor: str) -> bool:
    """Returns whether a tensor stands for a resource, and not for a value."""
    port = ports.port_of(graph, tensor)
    return port is not None and port.is_handle


def behind(graph: Graph, nodes: Iterable[str]) -> set[str]:
    """Returns the names of the resources that some nodes are computed from."""
    return made_by(graph, map(graph.__getitem__, edits.ancestors(graph, nodes)))


@derived
def table_keys(graph: Graph) -> Mapping[str, tuple[str, str]]:
    """Maps each table that is restored to the checkpoint's names for its keys and its values."""
    if graph.origin.flattening:
        return graph.origin.flattening.table_keys

    def restores(node: Node) -> bool:
        ops = {inner.op for inner in bodies.with_called(graph, [node])}
        is_direct = node.op in traits.TABLE_IMPORT_OPS
        return is_direct or ("RestoreV2" in ops and not ops.isdisjoint(traits.TABLE_IMPORT_OPS))

    ops = {node.op for node in (*graph, *graph.library.nodes)}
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


@derived
def otherwise_restored(graph: Graph) -> frozenset[str]:
    """Returns the resources that a SavedModel restores which are neither variables nor tables."""
    meta = graph.origin.meta
    if graph.origin.flattening:
        return graph.origin.flattening.otherwise_restored
    if meta is None or graph.origin.saved_model is None:
        return frozenset()
    restoring = edits.ancestors(graph, [names.node_of(meta.saver_def.restore_op_name)])
    others = bodies.with_called(graph, map(graph.__getitem__, restoring))
    makers = (n for n in others if n.op not in traits.VARIABLE_OPS and makes_resource(graph, n))
    return frozenset(map(name_of, makers)).difference(table_keys(graph))


def with_named_tables(graph: Graph) -> Graph:
    """Returns a graph whose anonymous tables have names.

    Without Python objects to hold it, an anonymous table would be a new, empty one at each run.
    """

    def named(node: Node) -> Node:
        op = f"{node.op.removeprefix('Anonymous')}V2"
        return node.replace(op=op, attrs={"shared_name": name_of(node)})

    anonymous = {n for n in graph if n.op in traits.ANONYMOUS_TABLE_OPS}
    return (
        graph.with_nodes(named(n) if n in anonymous else n for n in graph) if anonymous else graph
    )
