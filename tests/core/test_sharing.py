"""Like nodes share their attributes and the work done on them, and nothing else."""

import pickle

import pytest

import tfnb
from tfnb import proto
from tfnb.core import ports, varint, walk
from tfnb.ops.bound import BoundOp

UNKNOWN_FIELD = varint.delimited(900, b"kept")


def reloaded(graph):
    """Returns a graph as it is after being read from a file."""
    return tfnb.load(graph.to_proto().SerializeToString())


def relu(name, source, dtype="float32", **attrs):
    return tfnb.Node(name, "Relu", [source], {"T": dtype, **attrs})


def placeholder(name, shape, dtype="float32"):
    return tfnb.Node(name, "Placeholder", (), {"dtype": dtype, "shape": shape})


def test_only_colocation_may_differ_within_an_op_config():
    placed = relu("placed", "a", _class=("loc:@a",))
    graph = reloaded(tfnb.Graph([relu("a", "x"), relu("b", "a"), placed, relu("c", "x", "int32")]))
    assert graph["a"].attrs is graph["b"].attrs
    assert graph["a"].op_config is graph["placed"].op_config is not graph["c"].op_config
    assert (graph["placed"].attrs["_class"], "_class" in graph["a"].attrs) == (("loc:@a",), False)


def test_changing_a_node_leaves_those_like_it_alone():
    graph = reloaded(tfnb.Graph([relu("a", "x"), relu("b", "a")]))
    a, b = graph
    assert ports.output_ports(graph, a)[0].dtype == "float32"
    changed = [a.replace(attrs={"T": "int32"}), a.without("T"), a.replace(op="IsNan")]
    assert [ports.output_ports(graph, node)[0].dtype for node in changed] == ["int32", None, "bool"]
    assert b.attrs == a.attrs == {"T": "float32"}
    for node in (a, changed[0]):
        with pytest.raises(TypeError):
            node.attrs.changed["T"] = "int8"


def test_each_node_is_saved_as_it_was_written():
    message = proto.GraphDef()
    for name, inputs in {"a": ["x", "^y"], "b": ["^y", "x"], "c": ["z"], "d": ["z"]}.items():
        message.node.add(name=name, op="Relu", input=inputs)
    message.node[2].MergeFromString(UNKNOWN_FIELD)
    data = message.SerializeToString()
    graph = tfnb.load(data)
    for saved in (graph, pickle.loads(pickle.dumps(graph))):
        assert saved.to_proto().SerializeToString() == data
        assert [node.has_misplaced_control_input for node in saved] == [False, True, False, False]
    assert graph["b"].replace(inputs=["w"]).to_proto().input == ["w", "^y"]
    assert not graph["b"].replace(inputs=[], control_inputs=[]).to_proto().input


def test_a_rule_is_applied_once_to_like_nodes_with_like_inputs(monkeypatch):
    nodes = [placeholder("x0", [2]), placeholder("y0", [3])]
    nodes += [relu(f"{row}{at + 1}", f"{row}{at}") for row in "xy" for at in range(20)]
    applied, shapes = [], BoundOp.shapes
    monkeypatch.setattr(BoundOp, "shapes", lambda *args: applied.append(1) or shapes(*args))
    found = tfnb.shapes(reloaded(tfnb.Graph(nodes)))
    assert (found["x20"].shape.dims, found["y20"].shape.dims, len(applied)) == ((2,), (3,), 2)


def test_a_given_shape_narrows_only_its_own_tensor():
    graph = reloaded(tfnb.Graph([placeholder("x", [None]), *(relu(name, "x") for name in "abc")]))
    found = tfnb.shapes(graph, {"b": [4]})
    assert [found[name].shape.dims for name in "abc"] == [(None,), (4,), (None,)]


def test_each_faulty_node_is_reported_among_like_ones():
    nodes = [placeholder("x", [2]), placeholder("y", [3]), placeholder("i", [2], "int32")]
    pairs = {"good": "xx", "shape": "xy", "shape_1": "xy", "type": "xi", "type_1": "xi"}
    nodes += [tfnb.Node(name, "Add", list(pair), {"T": "float32"}) for name, pair in pairs.items()]
    nodes.append(tfnb.Node("port", "Add", ["x", "x:1"], {"T": "float32"}))
    assert {p.node: p.kind for p in tfnb.check(reloaded(tfnb.Graph(nodes))).problems} == {
        "shape": "shape clash",
        "shape_1": "shape clash",
        "type": "dtype clash",
        "type_1": "dtype clash",
        "port": "missing output",
    }


def test_a_graph_is_indexed_once():
    graph = tfnb.Graph([relu("b", "a:0"), relu("a", "missing")])
    b, a = graph
    assert walk.producers(graph) == {b: [a], a: []}
    assert walk.consumers(graph) == {b: [], a: [b]}
    assert walk.in_order(graph) == [a, b]
    for index in (walk.producers, walk.consumers, walk.in_order):
        assert index(graph) is index(graph)
