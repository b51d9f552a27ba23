import numpy as np
import pytest

import tfnb
from tfnb import proto
from tfnb.core import edits, hollow, varint
from tfnb.io.formats import serialize


def assert_as_protobuf_writes_it(graph):
    expected = graph.to_proto().SerializeToString(deterministic=True)
    assert b"".join(hollow.chunks(serialize.graph_def(graph))) == expected
    assert serialize.stored_bytes(graph) == len(expected)


@pytest.mark.parametrize("example", ["digits", "digits_eight_bit", "keras_lstm"])
def test_an_example_has_the_bytes_that_protobuf_gives(example):
    assert_as_protobuf_writes_it(tfnb.load(example))


def test_nodes_that_share_attributes_keep_what_is_their_own():
    message = proto.GraphDef()
    for name, inputs in ("a", []), ("b", ["^a", "a"]), ("", ["a", "^b"]), ("é" * 200, [""]):
        node = message.node.add(name=name, op="Neg", input=inputs, attr={"T": {"type": 1}})
        node.MergeFromString(varint.delimited(99, b"from a later version"))
    message.node.add(name="placed", op="Neg", attr={"_class": {"list": {"s": [b"loc:@a"]}}})
    message.node.add()
    graph = tfnb.Graph.from_proto(message)
    first, placed = graph["a"], graph["placed"]
    copies = [first.replace(device="/cpu:0"), first, first.replace(op="Abs")]
    weight = edits.constant("weight", np.arange(20_000, dtype="float32"))
    nodes = [*graph, *copies, weight, placed.without("_class"), placed]
    assert_as_protobuf_writes_it(graph.with_nodes(nodes))
