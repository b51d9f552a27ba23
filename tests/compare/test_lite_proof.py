"""Comparing a `.tflite` file with its source, or with another conversion."""

import numpy as np
import pytest

import tfnb
from tests.helpers import lite
from tfnb import TfnbError

IMAGES, LABELS = tfnb.example_digits()
LAYERS = ["conv_1/Relu", "conv_2/Relu", "conv_3/Relu", "pool", "dense/BiasAdd", "probabilities"]


def test_a_float_conversion_is_the_same(conversions):
    path = conversions / "digits.tflite"
    found = tfnb.diff("digits", path, samples=IMAGES, labels=LABELS).comparison
    assert (found.is_same, found.first, found.ran_on) == (True, None, "360 samples")
    assert found.layers["tensor"].tolist() == LAYERS
    assert found.layers["is_same"].all()
    assert found.outputs[0].accuracy[0] == found.outputs[0].accuracy[1] > 0.98


def test_the_figures_for_int8_are_those_of_litert(conversions):
    path, images = conversions / "digits_int8.tflite", IMAGES[:40]
    found = tfnb.diff("digits", path, samples=images).comparison
    assert found.ran_on == "40 samples, one at a time"
    assert "'image' is quantized to int8" in found.notes[0]
    assert "'probabilities' is dequantized from int8" in found.notes[1]
    theirs = {name: [] for name in LAYERS}
    for codes in np.int8(np.rint(images / np.float32(1 / 255)) - 128):
        ran = lite.litert(path.read_bytes(), codes[None], experimental_preserve_all_tensors=True)
        details = {tensor["index"]: tensor for tensor in ran.get_tensor_details()}
        for name, op in zip(LAYERS, ran._get_ops_details(), strict=False):
            scale, zero_point = details[op["outputs"][0]]["quantization"]
            theirs[name].append((ran.get_tensor(op["outputs"][0])[0] * 1.0 - zero_point) * scale)
    source, layers = tfnb.run("digits", {"image": images}, LAYERS), found.layers.set_index("tensor")
    for name, values in theirs.items():
        error = source[name] - np.array(values)
        snr = 10 * np.log10(np.square(source[name]).sum() / np.square(error).sum())
        assert layers.loc[name, "error"] == pytest.approx(abs(error).max(), rel=1e-3)
        assert layers.loc[name, "snr"] == pytest.approx(snr, rel=1e-3)
    assert not found.is_same
    assert found.outputs[0].error == layers.loc["probabilities", "error"]


def test_a_fault_is_found_in_its_layer(conversions):
    kernel = tfnb.load("digits")["conv_2/kernel"].attrs["value"].numpy()
    changed = tfnb.load("digits").edit().set_weight("conv_2/kernel", kernel * 1.1).result()
    found = tfnb.diff(changed, conversions / "digits.tflite", samples=IMAGES[:8]).comparison
    assert (found.first.tensor, found.worst_layers) == ("conv_2/Relu", ("conv_2/Relu",))


def test_a_keras_export_is_paired_by_key_and_by_layer(conversions):
    found = tfnb.diff(conversions / "keras", conversions / "keras.tflite", run=True).comparison
    assert [output.tensor for output in found.outputs] == ["features", "scores"]
    assert found.is_same and found.layers["is_same"].all()
    paired = set(found.layers["tensor"].str.removeprefix("functional/"))
    assert paired >= {"stem_relu/Relu6", "depthwise/Relu", "up/BiasAdd", "scores/BiasAdd"}
    assert "leave out" not in str(found)


def test_clipped_inputs_are_said(conversions):
    both = conversions / "keras", conversions / "keras_int8.tflite"
    assert not tfnb.diff(*both, samples=IMAGES[:8]).comparison.notes
    (note,) = tfnb.diff(*both, samples=IMAGES[:8] + 2).comparison.notes
    assert "clips 512 of its 512 values to the range from 0 to 1" in note


def test_two_conversions_in_either_order(conversions):
    exact, coded = (conversions / f"{name}.tflite" for name in ("digits", "digits_int8"))
    images = IMAGES[:10]
    expected = tfnb.diff("digits", coded, samples=images).comparison.outputs[0].error
    codes = np.int8(np.rint(images * 255) - 128)
    for first, second, samples in ((exact, coded, images), (coded, "digits", images)):
        found = tfnb.diff(first, second, samples=samples).comparison
        assert found.outputs[0].error == pytest.approx(expected, abs=1e-4)
        assert found.layers["tensor"].tolist() == LAYERS
        assert found.layers["own_error"].isna().all()
        assert "own error is unknown" in str(found)
    assert tfnb.diff(coded, exact, samples=codes).comparison.outputs[0].error < 0.2
    outside = tfnb.diff(exact, conversions / "digits_outside.tflite", samples=images)
    assert outside.comparison.is_same and not outside.changes


@pytest.mark.parametrize("name", ["flow", "counter", "two_signatures", "words", "sparse"])
def test_other_kinds_of_model(conversions, name):
    found = tfnb.diff(conversions / name, conversions / f"{name}.tflite", run=True).comparison
    assert found.is_same
    assert ("inside a TensorFlow Lite loop" in str(found)) == (name == "flow")


def test_inner_outputs(conversions):
    both = "digits", conversions / "digits.tflite"
    assert tfnb.diff(*both, outputs="dense/BiasAdd").comparison.is_same
    # The conversion has a tensor of that name, which is the layer's weights.
    with pytest.raises(KeyError, match="no tensor that stands for 'dense/MatMul'"):
        tfnb.diff(*both, outputs="dense/MatMul")


def source(text):
    weights = np.float32([[1, 2], [-3, 4], [5, 6]]).T
    return tfnb.parse(text.replace("; ", "\n"), {"w": weights})


def test_ends_with_other_names():
    graph = source("a = Placeholder(dtype=float32, shape=[None, 2]); b = Relu(MatMul(a, w))")
    found = tfnb.diff(graph, bytes(lite.dense()), run=True).comparison
    assert found.is_same
    assert "the input 'a' is paired with 'x', as only that has its shape" in found.notes
    with pytest.raises(TfnbError, match=r"cannot pair the inputs.*'image' \(\?×8×8×1\)"):
        tfnb.diff("digits", bytes(lite.dense()), run=True)


def test_a_conversion_of_a_part():
    graph = source(
        "a = Placeholder(dtype=float32, shape=[None, 2]); x = Neg(a); y = Relu(MatMul(x, w)); "
        "z = Softmax(y)"
    )
    found = tfnb.diff(graph, bytes(lite.dense()), run=True).comparison
    assert (found.is_same, found.outputs[0].tensor) == (True, "y")
    assert "not compared, as only the first model has it: 'z'" in found.notes


def test_a_name_from_another_layer_is_not_believed():
    graph = source(
        "x = Placeholder(dtype=float32, shape=[None, 2]); m = MatMul(x, w); r = Relu(m); "
        "later = MatMul(r, Const([[1.0, 0, 0], [0, 2, 0], [0, 0, 3]])); y = Neg(later)"
    )
    w = lite.dense(name="m;later;r")
    inner, w.graph.outputs = w.graph.outputs[0], []
    factors = w.constant("factors", np.float32([-1, -2, -3]))
    w.op("MUL", [inner, factors], [w.output("y", [1, 3], shapeSignature=[-1, 3])], "MulOptions")
    layers = tfnb.diff(graph, bytes(w), run=True).comparison.layers
    assert (layers["tensor"].tolist(), layers["is_same"].all()) == (["r", "y"], True)


@pytest.mark.parametrize(
    ("added", "rows"), [({"a1": 4}, ["b", "y"]), ({"a": 2, "b": 2}, ["a", "b", "y"])]
)
def test_sums_that_were_merged_under_the_first_name_are_paired_with_the_last(added, rows):
    graph = source(
        "x = Placeholder(dtype=float32, shape=[2]); a = Add(x, 2.0); b = Add(a, 2.0); y = Neg(b)"
    )
    w = lite.Writer()
    last = w.input("x", [2])
    for name, amount in added.items():
        inputs = [last, w.constant(f"{name}/y", np.float32([amount]))]
        w.op("ADD", inputs, [last := w.tensor(name, [2])], "AddOptions")
    w.op("NEG", [last], [w.output("y", [2])])
    layers = tfnb.diff(graph, bytes(w), run=True).comparison.layers
    assert (layers["tensor"].tolist(), layers["is_same"].all()) == (rows, True)


GELU = "m = Mul(x, 0.5); n = Neg(x); m_1 = Mul(n, 0.70710678); e = Erfc(m_1); {0} = Mul(m, e)"
SWISH = "a = Add(x, 3.0); r = Relu6(a); m = Mul(x, r); {0} = Mul(m, 0.16666667)"


@pytest.mark.parametrize(
    ("op", "name", "body", "last", "output", "rows"),
    [
        # A conversion to int8 lists `m` for `m_1` and `m_2` too.
        ("GELU", "m;n;e", GELU, "m_2", "y", ["m_2", "y"]),
        ("GELU", "m;n;e", GELU, "m_2", "PartitionedCall:0", ["m_2", "y"]),
        ("HARD_SWISH", "m;r;a", SWISH, "m_1", "y", ["m_1", "y"]),
        # The last node is not listed at all, or it may be a part of the next op.
        ("GELU", "m;n;e", GELU, "other", "y", ["y"]),
        ("HARD_SWISH", "m;r;a", SWISH, "m_1", "PartitionedCall:0", ["y"]),
    ],
)
def test_a_merged_op_is_paired_with_its_result_or_left_out(op, name, body, last, output, rows):
    graph = source(
        f"x = Placeholder(dtype=float32, shape=[None, 2]); {body.format(last)}; y = Abs({last})"
    )
    w = lite.Writer()
    w.op(op, [w.input("x", [1, 2])], [inner := w.tensor(name, [1, 2])])
    w.op("ABS", [inner], [w.output(output, [1, 2])])
    found = tfnb.diff(graph, bytes(w), run=True).comparison
    assert (found.layers["tensor"].tolist(), found.layers["is_same"].all()) == (rows, True)
    assert ("the layers leave out 'm'" in str(found)) == (rows == ["y"])


@pytest.mark.parametrize(
    ("name", "worst", "said"),
    [("r;m", "r", "dB by itself"), ("unknown", "y", "dB, together with 'm'")],
)
def test_a_layer_with_another_axis_has_a_row_or_is_named(name, worst, said):
    graph = source(
        "x = Placeholder(dtype=float32, shape=[None, 2]); m = MatMul(x, w); r = Relu(m); "
        "y = Neg(ExpandDims(r, 1))"
    )
    w = lite.Writer()
    weights = w.constant("w", np.float32([[1, 2], [-3, 4], [5, 6.5]]))
    wide, inner = w.tensor("wide", [1, 1, 2]), w.tensor(name, [1, 1, 3])
    w.op("RESHAPE", [w.input("x", [1, 2]), w.constant("shape", np.int32([1, 1, 2]))], [wide])
    inputs = [wide, weights, -1]
    options = {"fusedActivationFunction": 1, "keepNumDims": True}
    w.op("FULLY_CONNECTED", inputs, [inner], "FullyConnectedOptions", version=5, **options)
    w.op("NEG", [inner], [w.output("y", [1, 1, 3])])
    found = tfnb.diff(graph, bytes(w), run=True).comparison
    assert (found.first.tensor, found.worst_layers) == (worst, (worst,))
    assert said in str(found)
    assert ("the layers leave out 'm'" in str(found)) == (worst == "y")


def test_the_command(conversions, tfnb_cli, tmp_path):
    np.savez(samples := tmp_path / "s.npz", image=IMAGES[:10], label=LABELS[:10])
    status, out, _ = tfnb_cli(
        *("diff", "digits", conversions / "digits_int8.tflite", "--samples", samples),
        *("--labels", "label", "--draw", tmp_path / "a.svg"),
    )
    assert status == 0
    assert all(words in out for words in ("Accuracy", "Adds the most", "62.3 kB → 19"))
    assert "_buffer" not in out
    assert "adds the most" in (tmp_path / "a.svg").read_text()


def test_a_conversion_leads_with_its_verdict_and_owns_up_to_state(conversions):
    feeds = {"x": np.float32([1, 2])}
    text = str(tfnb.diff(conversions / "counter", conversions / "counter.tflite", feeds=feeds))
    assert text.splitlines()[0].endswith("the results are the same")
    assert "each run starts from the model's first state" in text
