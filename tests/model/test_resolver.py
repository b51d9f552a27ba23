"""Every function takes the same names for inputs and outputs."""

import numpy as np
import pytest

import tfnb
from tfnb import proto

X = np.float32([[1, -2]])
SHAPE = [1, 2]


def served(**keys):
    graph = tfnb.parse("""
        x = Placeholder(dtype=float32, shape=[None, 2])
        hidden = Sigmoid(x)
        y = Identity(Softmax(hidden))
    """)
    message = proto.SavedModel()
    signatures = message.meta_graphs.add(graph_def=graph.to_proto()).signature_def
    signatures["serving_default"].inputs["image"].name = "x:0"
    for key, tensor in (keys or {"scores": "y:0"}).items():
        signatures["serving_default"].outputs[key].name = tensor
    signatures["other"].inputs["pixels"].name = "x:0"
    signatures["other"].outputs["features"].name = "hidden:0"
    return tfnb.load(message.SerializeToString())


def node_names(graph):
    return [node.name for node in graph][:4]


# Each takes a graph, an input and the outputs, and returns what shows the tensors that it found.
FUNCTIONS = {
    "run": lambda g, i, o: [v.tolist() for v in tfnb.run(g, {i: X}, o).values()],
    "profile": lambda g, i, o: tfnb.profile(g, None, o, input_shapes={i: SHAPE})["name"].tolist(),
    "freeze": lambda g, i, o: node_names(tfnb.freeze(g, o)),
    "fuse": lambda g, i, o: tfnb.plan_fusion(g, i, o).removed,
    "transform": lambda g, i, o: (
        tfnb.summary(
            tfnb.transform(g, i, o, "strip_unused_nodes set_input_shapes", input_shapes={i: SHAPE})
        ).nodes
    ),
    "hexagon": lambda g, i, o: tfnb.shapes(tfnb.hexagon(g, i, o, {i: SHAPE})).to_dict(),
    "prepare": lambda g, i, o: node_names(tfnb.prepare_for_hexagon(g, i, o, {i: SHAPE}).graph),
    "tfcompile_config": lambda g, i, o: tfnb.tfcompile_config(g, {i: SHAPE}, o),
    "diff": lambda g, i, o: tfnb.diff(g, g, run=True, outputs=o, input_shapes={i: SHAPE}).totals,
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@every_function
@pytest.mark.parametrize(
    ("input_", "outputs"),
    [
        ("image", "scores"),
        ("x:0", ["y:0"]),
        ("'x'", '"y"'),
        (' "image" ', ["\u2018scores\u2019"]),
        ("x", None),
        ("x", []),
        ("x", ""),
    ],
)
def test_keys_quotes_and_defaults_mean_the_same(function, input_, outputs):
    assert function(served(), input_, outputs) == function(served(), "x", "y")


@every_function
def test_a_missing_output_is_a_key_error(function):
    with pytest.raises(KeyError, match=r"no node 'score'.*\nThe signature has 'scores'") as caught:
        function(served(), "x", "score")
    assert isinstance(caught.value, tfnb.TfnbError)


@pytest.mark.parametrize(
    "ask",
    [
        lambda g: g["nope"],
        lambda g: tfnb.run(g, {"nope": X}),
        lambda g: tfnb.run(g, {"x": X}, "y:1"),
        lambda g: tfnb.run(g, signature="nope"),
        lambda g: tfnb.shapes(g, {"nope": SHAPE}),
        lambda g: tfnb.fuse(g, "nope", "y"),
        lambda g: tfnb.transform(g, "nope", "y", "remove_device"),
        lambda g: tfnb.hexagon(g, "nope"),
        lambda g: tfnb.diagram(g, around="nope"),
        lambda g: tfnb.diagram(g, function="nope"),
    ],
)
def test_any_missing_name_is_a_key_error(ask):
    with pytest.raises(KeyError, match="no ") as caught:
        ask(served())
    assert isinstance(caught.value, tfnb.TfnbError) and str(caught.value)[0] != '"'


def test_input_shapes_go_by_key_everywhere():
    graph, shapes = served(), {"'image'": [5, 2]}
    assert tfnb.shapes(graph, shapes)["y"].shape.dims == (5, 2)
    assert tfnb.nodes(graph, input_shapes=shapes)["shape"].iloc[-1] == (5, 2)
    assert "5×2" in tfnb.diagram(graph, input_shapes=shapes).dot
    assert "5×2" in tfnb.explore(graph, input_shapes=shapes).svg
    # Freezing drops the signature, so only the first graph knows the key.
    totals = tfnb.diff(graph, tfnb.freeze(graph, "y"), input_shapes=shapes).totals
    assert totals["activation_bytes"] == (4 * 40, 4 * 40)
    with pytest.warns(tfnb.TfnbWarning, match="cannot set the shape of 'nope'"):
        tfnb.diff(graph, graph, input_shapes={"nope": SHAPE})


def test_shapes_follow_the_chosen_signature():
    table = tfnb.profile(served(), signature="other", input_shapes={"pixels": [3, 2]})
    assert table[["name", "shape"]].values.tolist() == [["hidden", (3, 2)]]


def test_a_key_wins_over_a_node_of_its_name_and_says_so():
    graph = served(hidden="y:0")
    with pytest.warns(tfnb.TfnbWarning, match="write 'hidden:0' for the node"):
        assert "y" in tfnb.transform(graph, None, "hidden", "strip_unused_nodes")
    assert "y" not in tfnb.transform(graph, None, "hidden:0", "strip_unused_nodes")
    assert list(tfnb.run(graph, {"x": X})) == ["hidden"]


def test_quotes_around_a_whole_list(tfnb_cli):
    assert list(tfnb.run(served(), {"x": X}, "'hidden, y'")) == ["hidden", "y"]
    status, out, _ = tfnb_cli("shapes", "digits", "--input_shape", "'image=7,8,8,1'")
    assert not status and "7×10" in out


@pytest.mark.parametrize("wrong", [{"outputs": 3}, {"outputs": [3]}, {"input_shapes": [1, 2]}])
def test_what_is_no_name(wrong):
    with pytest.raises(tfnb.TfnbError, match=r"not (an int|a list)"):
        tfnb.profile(served(), **wrong)


def test_keys_of_a_real_saved_model(corpus):
    graph = tfnb.load(corpus / "sm_tf1_half_plus_two")
    stripped = tfnb.transform(graph, "x", "y", "strip_unused_nodes")
    assert tfnb.run(stripped, {"x": [[4]]})["y"] == 4
    graph = tfnb.load(corpus / "sm_tf2_half_plus_two")
    assert '"Add"' in tfnb.tfcompile_config(graph, "x", "y") and "Add" in tfnb.freeze(graph)


def test_a_key_of_another_signature_is_pointed_out():
    with pytest.raises(KeyError, match="In the signature 'other', 'features' is 'hidden:0'"):
        tfnb.transform(served(), None, "features", "strip_unused_nodes")


def test_a_signature_that_a_rewrite_has_outdated():
    stripped = tfnb.transform(served(), "x", "hidden", "strip_unused_nodes")
    assert list(tfnb.run(stripped, {"x": X})) == ["hidden"]
    stripped = served().with_nodes(node for node in served() if node.name != "y")
    with pytest.raises(KeyError, match="'y:0', which is no longer in the graph; give `outputs=`"):
        tfnb.run(stripped, {"x": X})


@pytest.mark.parametrize(
    "use", [tfnb.nodes, tfnb.diagram, tfnb.profile, lambda g, **given: tfnb.diff(g, g, **given)]
)
def test_a_shape_that_tensorflow_would_refuse_is_never_used_silently(use):
    with pytest.warns(tfnb.TfnbWarning, match=r"\?×2 in the graph, so TensorFlow would refuse 1×3"):
        use(served(), input_shapes={"image": [1, 3]})


@pytest.mark.parametrize("use", [tfnb.shapes, tfnb.hexagon_readiness, tfnb.prepare_for_hexagon])
def test_where_the_shape_must_hold_it_is_an_error(use):
    with pytest.raises(tfnb.TfnbError, match="in the graph, so it cannot be 1×3"):
        use(served(), input_shapes={"image": [1, 3]})


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(tfnb.TfnbWarning) as caught:
        tfnb.hexagon("digits")
    assert {warning.filename for warning in caught} == {__file__}


def test_diff_finds_a_key_in_either_graph(corpus):
    model = tfnb.load(corpus / "sm_tf2_half_plus_two")
    frozen = tfnb.freeze(model)
    assert tfnb.diff(frozen, model, run=True).comparison.is_same
    assert tfnb.diff(model, frozen, run=True).comparison.is_same


def test_random_inputs_go_where_the_signature_feeds(corpus):
    """Its input lies after the parsing of records, whose strings cannot be made up."""
    model = tfnb.load(corpus / "sm_tf1_half_plus_two")
    assert tfnb.profile(model, input_shapes={"x": [3, 1]})["shape"].iloc[-1] == (3, 1)
    assert tfnb.diff(model, tfnb.freeze(model), run=True).comparison.is_same
