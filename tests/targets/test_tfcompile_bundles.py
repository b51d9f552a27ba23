"""Bundles compute what their models do, and the real tfcompile compiles them."""

import ast
import warnings

import numpy as np
import pytest
from google.protobuf import text_format

import tfnb
from tests.helpers.compiling import bundled, refusals
from tfnb import proto
from tfnb.examples.tfcompile import EXAMPLES

AWKWARD = """
x = Placeholder(dtype=float32, shape=[2, 4])
unused = Placeholder(dtype=float32, shape=[])
a, b = Split(1, Neg(x), name="split")
y = AddV2(a, b, name="1st/sum", control_inputs=[x])
"""
STATE = """
x = Placeholder(dtype=float32, shape=[2])
weight = VarHandleOp(dtype=float32, shape=[2], shared_name="weight")
total = VarHandleOp(dtype=float32, shape=None)
calls = VarHandleOp(dtype=float32, shape=[], shared_name="calls")
add = AssignAddVariableOp(total, Mul(x, ReadVariableOp(weight, dtype=float32)))
count = AssignAddVariableOp(calls, 1.0)
y = Neg(ReadVariableOp(total, dtype=float32, control_inputs=[add]), control_inputs=[count])
"""
SAVED = {"weight": np.float32([2, 3]), "total": np.float32([0, 0]), "calls": np.float32(0)}


def config_in(folder):
    return text_format.Parse((folder / "config.pbtxt").read_text(), proto.Tf2XlaConfig())


def run_bundle(folder, *values):
    """Runs a bundle's graph as its config says, and returns the results by their names in C++."""
    config = config_in(folder)
    feeds = {feed.id.node_name: value for feed, value in zip(config.feed, values, strict=True)}
    tensors = [f"{fetch.id.node_name}:{fetch.id.output_index}" for fetch in config.fetch]
    results = tfnb.run(folder / "graph.pb", feeds, tensors)
    return {fetch.name: results[t] for fetch, t in zip(config.fetch, tensors, strict=True)}


def test_tfcompile_compiles_the_test_graphs_and_the_bundles(tf2, exports, tmp_path):
    tfnb.write_tfcompile_graphs(tmp_path)
    pairs = {}
    for name, example in EXAMPLES.items():
        graph = tmp_path / f"test_graph_{name}.pb"
        if "ckpt" in name:
            frozen = tfnb.freeze(graph, example.fetches, checkpoint=graph.with_suffix(".ckpt"))
            graph = tfnb.save(frozen, tmp_path / f"{name}_frozen.pb")
        pairs[name] = graph, tmp_path / f"test_graph_{name}.config.pbtxt"
    assert len(pairs) == 17
    requests = {
        **{name: (name,) for name in ("digits", "tiny_resnet")},
        **{name: (exports / name,) for name in ("cnn", "lstm", "stateful")},
        "awkward": (tfnb.parse(AWKWARD), "x,unused,split:1", "y,y,x,split:1"),
        "state": (tfnb.load(tfnb.parse(STATE), checkpoint=SAVED), None, "y"),
    }
    for name, request in requests.items():
        with warnings.catch_warnings(record=True, action="always") as said:
            tfnb.tfcompile_config(*request, bundle=tmp_path / name)
        assert not [warning for warning in said if "refuse" in str(warning.message)]
        pairs[name] = bundled(tmp_path / name)
    assert refusals(pairs, tmp_path) == dict.fromkeys(pairs, "")
    assert [variable.readonly for variable in config_in(tmp_path / "stateful").variable] == [0, 0]


def test_the_bundle_of_a_saved_model(tmp_path, tfnb_cli):
    folder, images = tmp_path / "new" / "my-digits", tfnb.example_digits()[0][:3]
    flags = ["--fetches", "scores", "--input_shape", "image=3,8,8,1", "--bundle", folder]
    assert tfnb_cli("tfcompile-config", "keras_digits", *flags) == (0, "", "")
    assert sorted(path.name for path in folder.iterdir()) == ["BUILD", "config.pbtxt", "graph.pb"]
    assert [feed.name for feed in config_in(folder).feed] == ["image"]
    assert "VarHandleOp" not in {node.op for node in tfnb.load(folder / "graph.pb")}
    expected = tfnb.run("keras_digits", {"image": images}, "scores")
    np.testing.assert_equal(run_bundle(folder, images), expected)


@pytest.mark.parametrize(
    ("folder", "name", "cpp_class"),
    [
        ("my-digits", "my_digits", "MyDigits"),
        ("3d", "model_3d", "Model3d"),
        ("a), b(é", "a___b", "AB"),
        ("é", "model", "Model"),
    ],
)
def test_the_build_file(folder, name, cpp_class, tmp_path):
    tfnb.tfcompile_config("tfadd", bundle=tmp_path / folder)
    load, rule = (line.value for line in ast.parse((tmp_path / folder / "BUILD").read_text()).body)
    assert load.args[1].value == rule.func.id == "tf_library"
    assert {keyword.arg: ast.literal_eval(keyword.value) for keyword in rule.keywords} == {
        "name": name,
        "cpp_class": cpp_class,
        "graph": "graph.pb",
        "config": "config.pbtxt",
        "visibility": ["//visibility:public"],
    }


def test_any_tensor_can_be_fed_or_fetched(tmp_path):
    tfnb.tfcompile_config(tfnb.parse(AWKWARD), "x,half=split:1", "y,y,x", bundle=tmp_path)
    assert [feed.name for feed in config_in(tmp_path).feed] == ["x", "half"]
    x = np.arange(8, dtype="float32").reshape(2, 4)
    y = 100 - x[:, :2]
    found = run_bundle(tmp_path, x, np.full((2, 2), 100, "float32"))
    np.testing.assert_equal(found, {"_1st_sum": y, "_1st_sum_1": y, "x": x})


def test_state_stays_and_weights_are_frozen(tmp_path):
    with pytest.warns(tfnb.TfnbWarning) as said:
        tfnb.tfcompile_config(tfnb.load(tfnb.parse(STATE), checkpoint=SAVED), bundle=tmp_path)
    dropped, unset = (str(warning.message) for warning in said)
    assert "no longer updates 1 variable that no fetch reads: 'calls'" in dropped
    assert "no value for the variable 'total'" in unset
    (variable,) = config_in(tmp_path).variable
    assert (variable.node_name, variable.shape.dim[0].size, variable.readonly) == ("total", 2, 0)
    session = tfnb.Session(tmp_path / "graph.pb", checkpoint={"total": SAVED["total"]})
    sums = [session.run({"x": [1, 1]}, "y")["y"].tolist() for _ in range(2)]
    assert sums == [[-2, -3], [-4, -6]]


def test_an_open_batch_becomes_one_and_no_other_dimension_does(tmp_path):
    with pytest.warns(tfnb.TfnbWarning, match="'image' is .×8×8×1, so it is compiled as 1×8×8×1"):
        tfnb.tfcompile_config("digits", bundle=tmp_path / "digits")
    assert [dim.size for dim in config_in(tmp_path / "digits").feed[0].shape.dim] == [1, 8, 8, 1]
    graph = tfnb.parse("y = Neg(Placeholder(dtype=float32, shape=[None, None], name='x'))")
    with pytest.raises(tfnb.TfnbError, match="dimension 1 of feed 'x'"):
        tfnb.tfcompile_config(graph, bundle=tmp_path / "open")
    assert not (tmp_path / "open").exists()


def test_it_warns_of_what_readiness_finds(tmp_path, tfnb_cli):
    status, out, err = tfnb_cli("tfcompile-config", "keras_digits", "--bundle", tmp_path)
    assert (status, out) == (0, "") and (tmp_path / "graph.pb").exists()
    assert "would probably refuse this bundle:\n  'hash_table': XLA has no CPU kernel" in err


def test_nothing_is_replaced_without_a_word(tmp_path):
    tfnb.tfcompile_config("tfadd", bundle=tmp_path)
    with pytest.warns(tfnb.TfnbWarning, match="replaced 'graph.pb', 'config.pbtxt', 'BUILD'"):
        tfnb.tfcompile_config("tffunction", bundle=tmp_path)
    with pytest.raises(tfnb.TfnbError, match="would replace the model itself"):
        tfnb.tfcompile_config(tmp_path / "graph.pb", bundle=tmp_path)
    (tmp_path / "BUILD").write_text("cc_library()")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(tfnb.TfnbError, match="BUILD exists, and tfnb did not write it"):
        tfnb.tfcompile_config("tfadd", bundle=tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("bundle", "words"), [(True, "not a bool"), ("", "not an empty name"), ("file", "cannot write")]
)
def test_a_bundle_needs_a_folder(bundle, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(tfnb.TfnbError, match=words):
        tfnb.tfcompile_config("tfadd", bundle=bundle)


def test_a_saved_value_that_does_not_fit_is_an_error(tmp_path):
    graph = tfnb.load("tfadd_with_ckpt", checkpoint={"y_saved": [1, 2]})
    with pytest.raises(tfnb.TfnbError, match="variable 'y_saved' is int32 1, but"):
        tfnb.tfcompile_config(graph, {"x_hold": [1]}, bundle=tmp_path)


def test_a_shape_may_call_a_feed_by_the_name_that_it_is_given(tmp_path):
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[None, 3])\ny = Abs(Neg(x, name='n'))")
    tfnb.tfcompile_config(graph, "rows=n", input_shapes={"rows": [2, 3]}, bundle=tmp_path)
    (feed,) = config_in(tmp_path).feed
    assert (feed.name, feed.id.node_name, feed.shape.dim[0].size) == ("rows", "n", 2)
