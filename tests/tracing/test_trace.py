"""A trace holds what `run` gives, within a run's bound on memory."""

import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.helpers.loops import CYCLE, DOUBLING, MAGNITUDE, SWITCHED
from tfnb.errors import TfnbError

IMAGES = tfnb.example_digits()[0]


def uniform(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def assert_equals_run(model, feeds):
    traced = tfnb.trace(model, feeds)
    np.testing.assert_equal(traced.outputs, tfnb.run(model, feeds))
    records = traced._recording.records
    top = {n.name for n in traced.graph if n.name in records and not records[n.name].loops}
    outer = [n for n in traced if n.partition(":")[0] in top]
    outer = [n for n in outer if traced.graph[n.partition(":")[0]].op != "Enter"]
    assert len(outer) > 5
    ran = tfnb.run(traced.graph, feeds, [n if ":" in n else f"{n}:0" for n in outer])
    np.testing.assert_equal([traced[name] for name in outer], list(ran.values()))


@pytest.mark.parametrize("name", ["digits", "digits_eight_bit", "keras_digits"])
def test_the_examples_equal_run(name):
    assert_equals_run(name, {"image": IMAGES[:1]})


@pytest.mark.parametrize(
    "file, feeds",
    [
        ("kws_lstm.pb", {"Mfcc": uniform(1, 25, 10)}),
        ("lstm_unrolled.pb", {"X": uniform(1, 784), "keep_prob": 0.5}),
        ("espcn_x2.pb", {"IteratorGetNext": uniform(1, 16, 16, 1)}),
    ],
)
def test_real_models_equal_run(corpus, file, feeds):
    assert_equals_run(corpus / file, feeds)


def test_a_tensor_in_a_keras_loop_has_a_row_for_each_frame(exports):
    traced = tfnb.trace(exports / "stateful")
    steps = traced.steps()
    (fed,) = traced._recording.program.fed.values()
    assert list(steps.index) == list(range(fed.shape[1]))
    (frame,) = (name for name in steps if name.endswith("TensorListGetItem"))
    np.testing.assert_equal(np.stack(steps[frame], 1), fed)


def test_keys_and_layers_are_names():
    traced = tfnb.trace("keras_digits", {"image": IMAGES[:2]})
    np.testing.assert_equal(traced["image"], IMAGES[:2])
    for key, value in traced.outputs.items():
        np.testing.assert_equal(traced[key], value)
    layer = tfnb.run("keras_digits", {"image": IMAGES[:2]}, "net/conv_1")
    np.testing.assert_equal(traced["net/conv_1"], layer["net/conv_1"])
    # The scope `conv_1` itself has only the layer's weights.
    np.testing.assert_equal(traced["conv_1"], layer["net/conv_1"])
    ran = tfnb.run("keras_digits", {"image": IMAGES[:2]}, "conv_1")
    np.testing.assert_equal(ran["conv_1"], layer["net/conv_1"])


def test_the_table_finds_dead_channels():
    traced = tfnb.trace("digits", {"image": IMAGES[:1]})
    row, value = traced.table.set_index("name").loc["conv_2/Relu"], traced["conv_2/Relu"]
    assert (row["min"], row["max"]) == (value.min(), value.max())
    assert row["mean"] == pytest.approx(value.mean())
    assert row["sparsity"] == (value == 0).mean()
    assert (row["channels"], row["dead_channels"]) == (32, (value.max((0, 1, 2)) == 0).sum())
    assert row["dead_channels"] > 0


def test_channels_follow_the_data_format():
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[1, 3, 4, 5])\n"
        "y = Relu(BiasAdd(x, [1.0, -9.0, 1.0], data_format='NCHW'))"
    )
    row = tfnb.trace(graph, {"x": uniform(1, 3, 4, 5)}).table.set_index("name").loc["y"]
    assert (row["channels"], row["dead_channels"]) == (3, 1)


def test_the_first_nan_is_where_it_arose():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\nbad = Mul(Log(x), x)\ny = Neg(bad)")
    traced = tfnb.trace(graph, {"x": [0, 1]})
    table = traced.table.set_index("name")
    assert traced.first_nan == "bad" and list(table.index[table["first_nan"]]) == ["bad"]
    assert (table.loc["y", "nans"], table.loc["y", "mean"]) == (1, 0)
    assert "First NaN  bad (Mul)" in str(traced)
    assert "an infinity, which arose in Log (Log)" in str(traced)


def test_a_harmless_first_nan_does_not_hide_the_one_in_the_output():
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\nsafe = Select(Greater(x, 0.0), Sqrt(x), ZerosLike(x))\n"
        "ratio = RealDiv(safe, safe)\ny = Neg(ratio)"
    )
    assert "the NaN in y arose apart from that, in ratio" in str(tfnb.trace(graph, {"x": [-1, 1]}))


def test_underflow_gives_zero_as_in_tensorflow(tf2, tmp_path):
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[1, 3])\np = Softmax(x)\n"
        "y = ConcatV2([Mul(p, Log(p)), Log(Exp(x)), RealDiv(1.0, Mul(Exp(x), 1e-3))], 0)"
    )
    x = [[0, -85, -95]]
    script = (
        "import sys, tensorflow as tf; v1 = tf.compat.v1; s = v1.Session(graph=tf.Graph())\n"
        "with s.graph.as_default():\n"
        " v1.import_graph_def(v1.GraphDef.FromString(open(sys.argv[1], 'rb').read()), name='')\n"
        f"print(*s.run('y:0', {{'x:0': {x}}}).ravel())"
    )
    expected = np.array(tf2.run("-c", script, tfnb.save(graph, tmp_path / "g.pb")).split(), "f")
    assert np.isnan(expected).any() and np.isinf(expected).any()
    np.testing.assert_allclose(tfnb.trace(graph, {"x": x})["y"].ravel(), expected, 1e-5)


def test_a_session_is_traced_as_it_is_now():
    graph = tfnb.parse("w = VariableV2(shape=[], dtype=float32)\nup = AssignAdd(w, 1.0)")
    session = tfnb.Session(graph, checkpoint={"w": 0.0})
    session.run(outputs="up")
    assert tfnb.trace(session, outputs="up")["up"] == 2 and session.variables["w"] == 1


@pytest.mark.parametrize("graph", [CYCLE, DOUBLING], ids=["TF1", "While"])
def test_a_loop_has_a_row_for_each_iteration(graph):
    traced = tfnb.trace(graph, {"start": 3})
    steps = traced.steps()
    assert steps.index.name == "iteration" and steps["n"].tolist() == [3, 6, 12, 24, 48, 96]
    assert steps.iloc[:, -1].tolist() == [6, 12, 24, 48, 96, 192]
    assert list(traced.steps(tensors="n")) == ["n"]
    assert "iteration 2 of 6" in traced.show(steps.columns[-1], iteration=2).caption
    assert len(tfnb.trace(graph, {"start": 100}).steps()) == 0
    with pytest.raises(TfnbError, match="there is no iteration 6 of"):
        traced.show(steps.columns[-1], iteration=6)
    with pytest.raises(TfnbError, match="'start' is not in the loop"):
        traced.steps(tensors="start")


def test_an_inner_loop_counts_within_the_outer_one():
    graph = tfnb.parse("""\
def positive(k: int32):
    return Greater(k, 0)

def down(k: int32):
    return Sub(k, 1)

def small(n: int32):
    return Less(n, 3)

def up(n: int32):
    inner = While([n], cond=positive, body=down)
    return Add(Add(n, inner), 1)

start = Placeholder(dtype=int32, shape=[])
outer = While([start], cond=small, body=up)
""")
    traced = tfnb.trace(graph, {"start": 1})
    with pytest.raises(TfnbError, match="several loops ran"):
        traced.steps()
    assert traced.steps("outer")["n"].tolist() == [1, 2]
    assert traced.steps("outer/inner")["k"].to_dict() == {(0, 0): 1, (1, 0): 2, (1, 1): 1}


@pytest.mark.parametrize("graph, idle", [(SWITCHED, "keep"), (MAGNITUDE, "y/else/Mul")])
def test_a_branch_that_was_not_taken_has_no_value(graph, idle):
    traced = tfnb.trace(graph, {"x": -3})
    assert traced["y"] == 3 and idle not in traced
    with pytest.raises(KeyError, match="in a branch that was not taken"):
        traced[idle]


def test_mistakes_are_named():
    traced = tfnb.trace("digits", {"image": IMAGES[:1]}, "conv_1/Relu")
    with pytest.raises(KeyError, match="'pool' did not run, as the outputs do not need it"):
        traced["pool"]
    with pytest.raises(KeyError, match="conv_1/Relu"):
        traced["conv_1/Rellu"]
    with pytest.raises(TfnbError, match="no loop ran"):
        traced.steps()


def test_random_inputs_are_owned_up_to():
    assert "random" in str(tfnb.trace("digits"))
    assert "random" not in str(tfnb.trace("digits", {"image": IMAGES[:1]}))


def test_a_training_step_shows_the_weight_before_and_after():
    graph = tfnb.parse(
        "w = VariableV2(shape=[], dtype=float32)\nloss = Square(w)\n"
        "step = ApplyGradientDescent(w, 0.25, Mul(w, 2.0))"
    )
    traced = tfnb.trace(graph, outputs=["loss", "step"], checkpoint={"w": 4.0})
    assert (traced["w"], traced["loss"], traced["step"]) == (4, 16, 2)


def test_dropped_values_are_computed_again_within_the_bound(monkeypatch):
    lines = ["x0 = Placeholder(dtype=float32)"]
    lines += [f"x{at + 1} = Add(x{at}, RandomUniform([250000], dtype=float32))" for at in range(40)]
    graph, x = tfnb.parse("\n".join(lines)), uniform(250_000)
    expected = tfnb.run(graph, {"x0": x}, ["x3", "x20", "x40"])
    monkeypatch.setenv("TFNB_MAX_RUN_BYTES", str(limit := 16_000_000))
    tracemalloc.start()
    try:
        traced = tfnb.trace(graph, {"x0": x})
        x[:] = 0
        for name, value in expected.items():
            np.testing.assert_array_equal(traced[name], value)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit < sum(traced.table["shape"].map(np.prod)) * 4 / 4
    assert traced.table.set_index("name").loc["x3", "max"] == expected["x3"].max()
