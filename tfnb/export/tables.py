"""Copies the contents of lookup tables into a graph, so that it needs no other file for them."""

from collections.abc import Collection
from dataclasses import replace

from tfnb.core import edits, traits
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing
from tfnb.model import assets, initializers, resources
from tfnb.ops.families import lookup
from tfnb.runtime.runner import Runner


def with_tables_embedded(
    graph: Graph,
    *,
    from_assets: bool,
    among: Collection[str] | None = None,
    initialize: bool = False,
) -> Graph:
    """Returns a graph that fills from constants each table which it took from its checkpoint.

    With `from_assets`, that holds too for the tables that it read from assets. `among` limits it to
    the nodes of those names. It raises if they take from the checkpoint what constants cannot hold.
    """
    nodes = [node for node in graph if among is None or node.name in among]
    others = resources.otherwise_restored(graph)
    if lost := sorted(others and others & resources.made_by(graph, nodes)):
        raise TfnbError(
            f"the checkpoint holds the state of {listing(lost)}, which is no variable or table, "
            "and would be lost; such a model can be saved only as it is stored"
        )
    restored, paths = resources.table_keys(graph), assets.paths(graph) if from_assets else {}
    if not (restored or paths):
        return graph
    editor, runner = Editor(graph), Runner(graph, initialize=initialize)
    contents: dict[str, list[str]] = {}
    replaced: set[str] = set()
    for table in (node for node in nodes if node.op in traits.TABLE_OPS):
        name, old = resources.name_of(table), initializers.for_outputs(graph, [table.name])
        if name not in restored and edits.ancestors(graph, old).isdisjoint(paths):
            continue
        if name not in contents:
            # What a checkpoint holds goes in as it is, since a dense table's order matters.
            saved = None if old else runner.saved_table(name)
            arrays = saved or lookup.export(*runner.run([(table.name, 0)], {}))
            parts = zip(("keys", "values"), arrays, strict=True)
            contents[name] = [editor.constant(f"{table.name}/{part}", a) for part, a in parts]
        # Each node is filled, as TensorFlow 2 loads nodes that share a name as separate tables.
        _add_import(editor, table, *contents[name])
        replaced.update(old)
    # An initializer may also serve the model itself, as the one of an asset's path does.
    behind = edits.ancestors(graph, replaced)
    rest = edits.ancestors(graph, (node.name for node in graph if node.name not in behind))
    users = [graph[name] for name in rest if graph[name].op not in traits.TABLE_OPS]
    editor.remove_unused(replaced, {node.name for node in initializers.needed_by(graph, users)})
    result, flattening = edits.clean_up(editor.graph()), graph.origin.flattening
    return result.with_origin(flattening=flattening and replace(flattening, table_keys={}))


def _add_import(editor: Editor, table: Node, keys: str, values: str) -> None:
    """Adds a node that fills a table with two constants."""
    typed = {"Tin": editor[keys].attrs["dtype"], "Tout": editor[values].attrs["dtype"]}
    if len(editor[values].attrs["value"].shape) > 1:
        # TensorFlow imports vectors only from tensors whose shapes it does not know.
        keys, values = (
            editor.add(
                f"{part}/rows", "PlaceholderWithDefault", part, dtype=dtype, shape=Shape(None)
            )
            for part, dtype in zip((keys, values), typed.values(), strict=True)
        )
    op = "LookupTableImportV2" if table.op.endswith("V2") else "LookupTableImport"
    editor.add(f"{table.name}/fill", op, table.name, keys, values, **typed)
