"""Rewrites binary files as text. Arguments, in threes: a message's name, a source, a target."""

import sys

from google.protobuf import text_format
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

KINDS = {"MetaGraphDef": meta_graph_pb2.MetaGraphDef, "SavedModel": saved_model_pb2.SavedModel}
arguments = iter(sys.argv[1:])
for kind in arguments:
    with open(next(arguments), "rb") as source, open(next(arguments), "w") as target:
        target.write(text_format.MessageToString(KINDS[kind].FromString(source.read())))
