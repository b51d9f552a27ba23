"""What a preparation says of its error and its cost, and layers that stay in float."""

import numpy as np
import pytest

import tfnb

IMAGES, LABELS = (values[:40] for values in tfnb.example_digits())
SHAPES = {"image": [1, 8, 8, 1]}


def prepared(model="digits", **options):
    return tfnb.prepare_for_hexagon(model, input_shapes=SHAPES, **{"samples": IMAGES} | options)


def test_the_error_is_that_of_all_the_samples():
    found = prepared(labels=LABELS)
    expected = tfnb.run("digits", {"image": IMAGES})["probabilities"]
    actual = [tfnb.run(found.graph, {"image": x[None]})["probabilities"][0] for x in IMAGES]
    gaps = np.abs(expected - actual).max(axis=1)
    (output,) = found.comparison.outputs
    assert (output.error, output.worst_sample) == (
        pytest.approx(gaps.max(), rel=1e-3),
        gaps.argmax(),
    )
    assert gaps.max() > 100 * gaps[0]
    assert "Ran on         40 samples" in str(found)
    assert not found.costlier


def test_samples_may_feed_a_label_that_the_outputs_do_not_need():
    label = tfnb.parse("label = Placeholder(dtype=int64, shape=[None])\nloss = Neg(label)")
    digits = tfnb.load("digits")
    graph = digits.with_nodes([*digits, *label])
    given = {"outputs": "probabilities", "samples": {"image": IMAGES, "label": LABELS}}
    assert prepared(graph, **given).comparison.outputs == prepared().comparison.outputs
    assert prepared(graph, **given, labels="label").comparison.outputs[0].accuracy


@pytest.mark.parametrize("name", ["conv_2", "conv_2/norm", "conv_2/norm:0"])
def test_a_layer_that_stays_in_float_adds_no_error_and_blocks_the_dsp(name):
    found = prepared(keep_float=name)
    layers = found.comparison.layers.set_index("tensor")
    assert layers.loc["conv_2/norm", "own_snr"] > 100
    assert layers.loc["conv_3/norm", "own_snr"] < 50
    blockers = {blocker.node for blocker in found.readiness.blockers}
    assert blockers == {"conv_2/Conv2D", *["conv_2/Relu"] * (name == "conv_2")}
    assert f"the DSP would refuse {len(blockers)} of them" in str(found)


def test_quantize_nodes_keeps_names_in_float():
    report = tfnb.transform_report("digits", transforms="quantize_nodes(keep_float=dense)")
    assert report.graph["dense/MatMul"].op == "MatMul"
    assert report.graph["conv_1/Conv2D/eightbit"].op == "QuantizedConv2D"
    assert "kept in float, and the Hexagon DSP has no float MatMul" in str(report)
    with pytest.raises(tfnb.TfnbError, match=r"no node or scope 'dens' .* did you mean 'dense'"):
        tfnb.transform("digits", transforms="quantize_nodes(keep_float=dens)")


def test_keep_float_reaches_into_a_loop():
    graph = tfnb.parse("""\
def more(i: int32, v: float32): return Less(i, 2)
def step(i: int32, v: float32): return Add(i, 1), Relu(MatMul(v, v, name='square'), name='bent')
x = Placeholder(dtype=float32, shape=[2, 2])
n, v = While([0, Relu(x, name='first')], cond=more, body=step)
y = Identity(v)
""")
    result = tfnb.transform(graph, "x", "y", "quantize_nodes(keep_float=square, keep_float=first)")
    ops = {node.op for node in result.library.nodes}
    assert {"MatMul", "QuantizedRelu"} <= ops
    assert result["first"].op == "Relu"


def test_a_name_that_is_folded_away_is_owned_up_to():
    digits = tfnb.load("digits")
    read = next(node.name for node in digits if node.op == "Identity")
    with pytest.warns(tfnb.TfnbWarning, match="cannot be kept in float: it is folded away"):
        prepared(keep_float=read)


def depthwise():
    graph = tfnb.parse("""\
image = Placeholder(dtype=float32, shape=[1, 8, 8, 64])
kernel = Const(value=[[[[1.0]]]])
y = DepthwiseConv2dNative(image, kernel, strides=[1, 1, 1, 1], padding='SAME')
""")
    value = tfnb.Tensor.from_array(np.random.default_rng(0).random((3, 3, 64, 1), "float32"))
    return graph.with_nodes(
        n.replace(attrs={"value": value}) if n.op == "Const" else n for n in graph
    )


def test_a_costlier_model_says_so_first():
    found = tfnb.prepare_for_hexagon(depthwise())
    assert found.costlier == ("multiply_adds", "bytes")
    assert found.totals["multiply_adds"] == (8 * 8 * 9 * 64, 8 * 8 * 9 * 64 * 64)
    title, first, second, cause, *_ = str(found).splitlines()
    assert ": costlier than the float model; " in title
    assert first == "  Multiply-adds  36.9k → 2.36M, which is 64.0 times as much"
    assert second.startswith("  Size")
    assert "no depthwise convolution" in cause
    with pytest.warns(tfnb.TfnbWarning, match="costlier") as seen:
        tfnb.hexagon(depthwise(), prepare=True)
    assert "36,864 multiply-adds become 2,359,296" in str(seen[0].message)
    assert not tfnb.prepare_for_hexagon(depthwise(), keep_float="y").costlier


def test_the_command(tfnb_cli, tmp_path):
    np.savez(path := tmp_path / "digits.npz", IMAGES, LABELS)
    line = ["hexagon", "digits", "--input_shape=image=1,8,8,1", "--samples", path]
    more = ["--prepare", "--labels", "arr_1", "--keep_float", "dense", "--keep_float", "pool"]
    status, printed, said = tfnb_cli(*line, *more, "--layers", "-o", tmp_path / "out.pb")
    assert status == 0
    assert "Accuracy" in printed
    assert "Kept in float  'pool', 'dense/MatMul'" in said
    assert tfnb.extract(tmp_path / "out.pb")["dense/MatMul"].op == "MatMul"
    assert "add --prepare" in tfnb_cli(*line, "--layers")[2]
    assert "add --prepare" in tfnb_cli("hexagon", "digits", "--report", "--keep_float=pool")[2]


def parsed(shape, *lines):
    return tfnb.parse("\n".join([f"x = Placeholder(dtype=float32, shape={shape})", *lines]))


@pytest.mark.parametrize("name", ["conv", "biased", "scaled", "shifted"])
def test_a_batch_norm_that_is_spelt_out_is_kept_with_its_convolution(name):
    model = parsed(
        [1, 2, 2, 1],
        "conv = Conv2D(x, [[[[0.3, -0.7]]]], strides=[1, 1, 1, 1], padding=SAME)",
        "biased = BiasAdd(conv, [0.1, 0.2])",
        "scaled = Mul(biased, [1.5, 0.5])",
        "shifted = AddV2(scaled, [0.3, 0.1])",
        "y = Sigmoid(shifted)",
    )
    assert tfnb.prepare_for_hexagon(model, keep_float=name).comparison.is_same


@pytest.mark.parametrize("name", ["conv", "norm", "scaled"])
def test_a_dilated_convolution_is_kept_with_all_that_is_folded_into_it(name):
    model = parsed(
        [1, 2, 2, 1],
        "spread = SpaceToBatchND(x, [2, 2], [[0, 0], [0, 0]])",
        "conv = Conv2D(spread, [[[[0.3]]]], strides=[1, 1, 1, 1], padding=VALID)",
        "gathered = BatchToSpaceND(conv, [2, 2], [[0, 0], [0, 0]])",
        "scaled = Mul(gathered, [1.5])",
        "norm = FusedBatchNorm(scaled, [0.7], [0.1], [0.2], [1.1], is_training=False)",
        "y = Sigmoid(norm)",
    )
    assert tfnb.prepare_for_hexagon(model, keep_float=name).comparison.is_same


def test_a_pad_that_is_merged_into_its_convolution_is_owned_up_to():
    model = parsed(
        [1, 2, 2, 1],
        "pad = Pad(x, [[0, 0], [0, 1], [0, 0], [0, 0]])",
        "y = Conv2D(pad, [[[[0.3]]], [[[0.4]]]], strides=[1, 1, 1, 1], padding=VALID)",
    )
    with pytest.warns(tfnb.TfnbWarning, match="'pad' cannot be kept in float"):
        assert tfnb.prepare_for_hexagon(model, keep_float="pad").ok


def test_ops_whose_default_dtype_was_stripped_are_prepared():
    pool = "MaxPool(x, ksize=[1, 2, 2, 1], strides=[1, 1, 1, 1], padding=SAME)"
    model = parsed([1, 2, 2, 1], f"y = LeakyRelu({pool})")
    bare = (
        tfnb.Node(n.name, n.op, n.inputs, {k: v for k, v in n.attrs.items() if k != "T"})
        for n in model
    )
    assert tfnb.prepare_for_hexagon(tfnb.Graph(bare)).ok


def test_ranges_are_measured_behind_a_lone_negative_value():
    model = parsed([1, 1], "a = BiasAdd(MatMul(x, [[2.0]]), [0.1])", "y = Mean(a, [0, 1])")
    found = tfnb.prepare_for_hexagon(model, samples=np.linspace(-1, 1, 9)[:, None])
    assert found.comparison.outputs[0].relative < 0.02


def test_each_cause_of_a_rise_has_its_share():
    kernel = np.random.default_rng(0).random((3, 3, 2, 2), "float32")
    text = """
x = Placeholder(dtype=float32, shape=[1, 8, 8, 2])
a = Conv2D(x, kernel, strides=[1, 1, 1, 1], padding='SAME', dilations=[1, 2, 2, 1])
tiles = SpaceToBatchND(a, [2, 2], [[2, 2], [2, 2]])
b = Conv2D(tiles, kernel, strides=[1, 1, 1, 1], padding='VALID')
c = BatchToSpaceND(b, [2, 2], [[0, 0], [0, 0]])
d = DepthwiseConv2dNative(c, kernel, strides=[1, 1, 1, 1], padding='SAME')
y = Mean(d, [1, 2])
"""
    found = tfnb.prepare_for_hexagon(tfnb.parse(f"kernel = Const({kernel.tolist()})\n{text}"))
    before, after = found.totals["multiply_adds"]
    assert after - before == 2 * 64 * 4 * (25 - 9) + 64 * 4 * 9 + 64 * 4
    dilated, full, mean = (line for line in str(found).splitlines() if "of those added" in line)
    assert "no dilated convolution, so each of 2" in dilated and "8.19k more" in dilated
    assert "76%" in dilated and "no depthwise" in full and "21%" in full and "no Mean" in mean
