"""Copies the contents of lookup tables into a graph, so that it needs no other file for them."""

from collections.abc import Collection
from dataclasses import replace

from tfnb.core import edits, traits
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import assets, initializers, resources
from tfnb.ops.families import lookup
from tfnb.runtime.session import Session


def with_tables_embedded(
    graph: Graph,
    *,
    from_assets: bool,
    among: Collection[str] | None = None,
    initialize: bool = False,
) -> Graph:
    """Returns a graph that fills from constants each table which it took from its checkpoint.

    With `from_assets`, that holds too for the tables that it read from assets. `among` limits it to
    the tables of those names.
    """
    restored, paths = resources.table_keys(graph), assets.paths(graph) if from_assets else {}
    if not (restored or paths):
        return graph
    editor, session = Editor(graph), Session(graph, initialize=initialize)
    tables = {resources.name_of(n): n for n in reversed(graph.nodes) if n.op in traits.TABLE_OPS}
    replaced: set[str] = set()
    for name, table in reversed(tables.items()):
        if among is not None and table.name not in among:
            continue
        old = [node.name for node in initializers.needed_by(graph, [table])]
        if name in restored or not edits.ancestors(graph, old).isdisjoint(paths):
            (handle,) = session.run([(table.name, 0)], {})
            _add_import(editor, table, handle)
            replaced.update(old)
    # An initializer may also serve the model itself, as the one of an asset's path does.
    behind = edits.ancestors(graph, replaced)
    rest = edits.ancestors(graph, (node.name for node in graph if node.name not in behind))
    others = [graph[name] for name in rest if graph[name].op not in traits.TABLE_OPS]
    editor.remove_unused(replaced, {node.name for node in initializers.needed_by(graph, others)})
    result, flattening = edits.clean_up(editor.graph()), graph.origin.flattening
    return result.with_origin(flattening=flattening and replace(flattening, table_keys={}))


def _add_import(editor: Editor, table: Node, handle: lookup.Table) -> None:
    """Adds a node that fills a table with constants, which are the contents of `handle`."""
    keys, values = (
        editor.constant(f"{table.name}/{part}", value)
        for part, value in zip(("keys", "values"), lookup.export(handle), strict=True)
    )
    if handle.dims:
        # TensorFlow 1.15 imports vectors only from a tensor whose shape it does not know.
        hiding = {"dtype": handle.dtypes[1], "shape": Shape(None)}
        values = editor.add(f"{table.name}/rows", "PlaceholderWithDefault", values, **hiding)
    op = "LookupTableImportV2" if table.op.endswith("V2") else "LookupTableImport"
    typed = dict(zip(("Tin", "Tout"), handle.dtypes, strict=True))
    editor.add(f"{table.name}/fill", op, table.name, keys, values, **typed)
