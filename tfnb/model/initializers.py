"""Finds the nodes that give variables and tables their first values."""

from collections.abc import Iterable, Iterator, Mapping

from tfnb.core import bodies, names, traits
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node


@derived
def initial_values(graph: Graph) -> Mapping[str, str]:
    """Maps each variable to the tensor that it starts as: the first that it is assigned."""
    return {
        names.node_of(node.inputs[0]): node.inputs[1]
        for node in reversed(graph.nodes)
        if node.op in traits.ASSIGN_OPS
        and len(node.inputs) == 2
        and not node.name.startswith(("save/", "save_"))
    }


def of_tables(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """Returns the nodes that fill the tables among these, other than from a checkpoint."""
    tables = {node.name for node in nodes if node.op in traits.TABLE_OPS}

    def fills(node: Node) -> bool:
        inner = (n for function in bodies.functions_reached(graph, [node]) for n in function.nodes)
        sources = (graph[name] for name in node.sources if name in graph)
        ops = {node.op, *(n.op for n in inner), *(n.op for n in sources if n.op == "RestoreV2")}
        return "RestoreV2" not in ops and not ops.isdisjoint(traits.TABLE_FILLING_OPS)

    return [n for n in graph if not tables.isdisjoint(n.sources) and fills(n)] if tables else []


def table_keys(graph: Graph) -> dict[str, tuple[str, str]]:
    """Maps each table that is restored to the checkpoint's names for its keys and its values."""
    return dict(
        _restored_tables(graph, {n.name: n.name for n in graph if n.op in traits.TABLE_OPS}, ())
    )


def _restored_tables(
    graph: Graph, tables: Mapping[str, str], calling: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yields the entries of `table_keys` for a graph and the functions that it calls.

    `tables` gives the table behind each node that is a handle.
    """

    def saved_as(tensor: str) -> str:
        """Returns the checkpoint key that a RestoreV2 output is read from, or ""."""
        name, port = names.split(tensor)
        if name in graph and graph[name].op == "RestoreV2" and len(graph[name].inputs) > 1:
            source = graph.by_name.get(names.node_of(graph[name].inputs[1]))
            if source and source.op == "Const" and port < source.attrs["value"].size:
                return str(source.attrs["value"].item(port).decode(errors="replace"))
        return ""

    for node in graph:
        passed = [tables.get(names.node_of(tensor)) for tensor in node.inputs]
        if node.op in traits.TABLE_IMPORT_OPS and len(passed) == 3 and passed[0]:
            if keys := saved_as(node.inputs[1]):
                yield passed[0], (keys, saved_as(node.inputs[2]))
        elif any(passed) and (called := bodies.callee(graph, node)) and called.name not in calling:
            body = bodies.body(graph, graph.function(called.name), called.attrs)
            inner = {n.name: table for n, table in zip(body, passed, strict=False) if table}
            yield from _restored_tables(body, inner, (*calling, called.name))
