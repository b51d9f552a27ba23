"""Keeps the updates of a model's state when it is cut at a tensor before its outputs."""

from collections.abc import Sequence

from tfnb.core import edits, names, ports
from tfnb.core.edits import Editor
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model import resources


def with_updates(
    graph: Graph, outputs: Sequence[tuple[str, str]]
) -> tuple[Graph, list[tuple[str, str]]]:
    """Returns a flat model and its named outputs, which now wait for the updates of their state.

    A call updates its variables before it returns, so only the signature's own outputs wait for
    that. A stateful LSTM layer's result, fetched alone, would start from the same state each time.
    """
    signature = next(iter(graph.signatures.values()), None)
    if not (signature and graph.origin.flattening):
        return graph, list(outputs)
    own = edits.ancestors(graph, (names.node_of(tensor) for _, tensor in outputs))
    served = edits.ancestors(graph, (names.node_of(s.name) for s in signature.outputs.values()))
    later = [node for node in graph if node.name in served and node.name not in own]
    state = resources.behind(graph, own) if later else set()

    def changes_state(node: Node) -> bool:
        handles = (t for t in node.inputs if resources.is_handle(graph, t))
        return acts(graph, node) and not state.isdisjoint(
            resources.behind(graph, map(names.node_of, handles))
        )

    if not (state and (updates := [node.name for node in later if changes_state(node)])):
        return graph, list(outputs)
    editor, waiting = Editor(graph), []
    for name, tensor in outputs:
        if dtype := ports.dtype_of(graph, tensor):
            tensor = editor.add(f"{names.node_of(tensor)}/updated", "Identity", tensor, T=dtype)
            editor.wait(tensor, updates)
        waiting.append((name, tensor))
    return editor.graph(), waiting
