"""Takes the graphs out of a GraphDef, a MetaGraphDef or a SavedModel."""

from collections.abc import Callable
from dataclasses import replace

from tfnb import proto
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.io import wrong_files


def graphs_in(
    message: proto.Message,
    origin: Origin,
    to_node: Callable[[proto.Message], Node] | None = None,
) -> list[Graph]:
    """Returns a message's graphs, of which there is at least one. It takes the message apart."""

    def from_meta(meta: proto.Message, origin: Origin) -> Graph:
        graph_def = meta.graph_def
        meta.ClearField("graph_def")
        return Graph.from_proto(graph_def, replace(origin, meta=meta), to_node)

    if isinstance(message, proto.GraphDef):
        return [Graph.from_proto(message, origin, to_node)]
    if isinstance(message, proto.MetaGraphDef):
        return [from_meta(message, origin)]
    if not message.meta_graphs:
        raise wrong_files.no_nodes_error(origin.label)
    origin = replace(origin, saved_model=message)
    graphs = [from_meta(meta, origin) for meta in message.meta_graphs]
    message.ClearField("meta_graphs")
    return graphs
