"""Reads a GraphDef, a MetaGraphDef or a SavedModel in protobuf's text format."""

from tfnb.core.graph import Graph
from tfnb.io import proto_text, text, wrong_files
from tfnb.io.formats.messages import graphs_in
from tfnb.io.source import Source


def recognises(source: Source) -> bool:
    """Returns whether a file is text of any kind."""
    return text.is_text(source.head())


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graphs in a text file. `index` is unused in this format."""
    wrong_files.refuse_foreign(source)
    content = text.read(source)
    if not (kind := proto_text.kind_of(content)):
        raise wrong_files.text_error(source, content)
    graphs = graphs_in(
        proto_text.parse(content, kind, source.label), source.origin(kind, is_text=True)
    )
    if not any(graph.nodes or graph.library for graph in graphs):
        raise wrong_files.no_nodes_error(source.label)
    return graphs
