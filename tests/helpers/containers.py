"""A small GraphDef, and the MetaGraphDefs, SavedModels and event files that hold one."""

import tfnb
from tests.helpers.support import TEXT, record
from tfnb import proto

GRAPH = tfnb.parse(TEXT).to_proto()


def meta(*tags, graph=GRAPH):
    signature = {"inputs": {"a": {"name": "x:0", "dtype": 1}}, "outputs": {"b": {"name": "sum:0"}}}
    return proto.MetaGraphDef(
        meta_info_def={"tags": tags}, graph_def=graph, signature_def={"serving_default": signature}
    )


def saved_model(*metas):
    return proto.SavedModel(saved_model_schema_version=1, meta_graphs=metas)


def events(*graphs):
    logged = [proto.Event(file_version="brain.Event:2")]
    logged += [proto.Event(graph_def=graph.SerializeToString()) for graph in graphs]
    return b"".join(record(event.SerializeToString()) for event in logged)
