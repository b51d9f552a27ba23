"""Each tensor gets the picture that suits it, and the picture shows its values."""

import base64
import io
import json
import re
import wave
from xml.dom import minidom

import numpy as np
import pytest
from PIL import Image

import tfnb
from tests.helpers.support import svg_texts
from tfnb.errors import TfnbError
from tfnb.views.pictures.kinds import KINDS
from tfnb.views.pictures.scale import NAN_COLOUR, OFF_COLOUR

IMAGES, LABELS = tfnb.example_digits()
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
RANDOM = np.random.default_rng(0)


def rasters(plot):
    """Returns the pixels of each image in a picture. The last is usually its colour scale."""
    found = re.findall(r'href="data:image/\w+;base64,([^"]*)"', plot.svg)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(x))).convert("RGB")) for x in found]


@pytest.fixture(scope="module")
def digits():
    return tfnb.trace("digits", {"image": IMAGES[:3]}, labels=DIGITS)


@pytest.mark.parametrize(
    "name, kind",
    [
        ("image", "image"),
        ("conv_1/Relu", "feature maps"),
        ("conv_1/kernel/read", "kernels"),
        ("conv_1/gamma", "numbers"),
        ("pool", "heat map"),
        ("probabilities", "classes"),
    ],
)
def test_the_kind_that_suits(digits, name, kind):
    assert digits.show(name).kind == kind


def test_sound(corpus):
    file, tone = io.BytesIO(), np.sin(np.arange(16000) * 2 * np.pi * 2000 / 16000) * 9000
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(tone.astype("<i2").tobytes())
    traced = tfnb.trace(corpus / "kws_ds_cnn.pb", {"wav_data": file.getvalue()})
    assert traced.show("decoded_sample_data").kind == "waveform"
    plot = traced.show("AudioSpectrogram")
    pixels = rasters(plot)[0].astype(int).sum((1, 2))
    # 2 kHz is a quarter of the way up to half the rate.
    assert plot.kind == "spectrogram" and pixels.argmax() / len(pixels) == pytest.approx(0.75, 0.02)


def test_attention_has_a_map_for_each_head(exports):
    traced = tfnb.trace(exports / "transformer")
    name = next(name for name in traced if name.endswith("softmax/Softmax"))
    _, heads, queries, keys = traced[name].shape
    plot = traced.show(name)
    scores = traced.graph[name].inputs[0]
    assert plot.kind == traced.show(scores).kind == "attention"
    assert [tile.shape[:2] for tile in rasters(plot)[:-1]] == [(queries, keys)] * heads


@pytest.mark.parametrize(
    "weights, kind",
    [
        ("SelectV2(Greater(x, 0.5), soft, 0.0)", "attention"),
        ("Mul(Mul(soft, 1.1), Cast(Greater(x, 0.1), DstT=float32))", "attention"),
        ("Transpose(soft, [0, 1, 3, 2])", "feature maps"),
    ],
)
def test_attention_is_found_behind_masks_and_dropout(weights, kind):
    graph = tfnb.parse(
        f"x = Placeholder(dtype=float32)\nsoft = Softmax(Neg(x))\nweights = {weights}\n"
        "y = BatchMatMulV2(weights, Neg(x))"
    )
    traced = tfnb.trace(graph, {"x": RANDOM.random((4, 2, 6, 6))})
    plot = traced.show("soft")
    assert (plot.kind, traced.show("weights").kind) == ("attention", kind)
    assert [tile.shape[:2] for tile in rasters(plot)[:-1]] == [(6, 6)] * 2


@pytest.mark.parametrize("shape, kind", [((1, 2, 6, 6), "feature maps"), ((1, 6, 6, 2), "mask")])
def test_a_softmax_is_a_mask_only_if_it_is_over_the_channels(shape, kind):
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = Softmax(x)")
    assert tfnb.trace(graph, {"x": RANDOM.random(shape)}).show("y").kind == kind


CONVOLVED = "Conv2D(ExpandDims(scaled, {}), w, strides=[1, 1, 1, 1], padding='SAME')"


@pytest.mark.parametrize(
    "shape, result, kind",
    [
        ([-1, 48, 3], "Relu(scaled)", "heat map"),
        ([-1, -1, 3], CONVOLVED.format(1), "heat map"),
        ([8, 48, 3], CONVOLVED.format(1), "heat map"),
        ([-1, -1, 3], "Relu(scaled)", "image"),
        ([-1, -1, 3], CONVOLVED.format(0), "image"),
        ([8, 48, 3], CONVOLVED.format(0), "image"),
    ],
)
def test_the_graph_tells_a_batch_of_sequences_from_one_picture(shape, result, kind):
    graph = tfnb.parse(
        f"x = Placeholder(dtype=float32, shape={shape})\nscaled = Mul(x, 2.0)\ny = {result}",
        {"w": np.ones((1, 5, 3, 4), "f")},
    )
    traced = tfnb.trace(graph, {"x": RANDOM.random((8, 48, 3))})
    for plot in map(traced.show, ("x", "scaled")):
        assert plot.kind == kind and ("Sample 0 of 8" in plot.caption) == (kind == "heat map")
        assert rasters(plot)[0].shape[:2] == ((8, 48) if kind == "image" else (48, 3))


def test_a_decoded_picture_is_one_picture():
    file, photo = io.BytesIO(), RANDOM.integers(0, 256, (8, 48, 3), np.uint8)
    Image.fromarray(photo).save(file, "png")
    graph = tfnb.parse("file = Placeholder(dtype=string)\ny = DecodePng(file)")
    np.testing.assert_equal(rasters(tfnb.trace(graph, {"file": file.getvalue()}).show())[0], photo)


def test_maps_whose_width_equals_their_channels_stay_channels_last():
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\ny = Relu(BiasAdd(x, b))", {"b": np.ones(8, "f")}
    )
    plot = tfnb.trace(graph, {"x": RANDOM.random((1, 6, 8, 8))}).show("y")
    assert [tile.shape[:2] for tile in rasters(plot)[:-1]] == [(6, 8)] * 8


def test_tiles_are_the_channels_on_one_scale(digits):
    maps, plot = digits["conv_1/Relu"][1], digits.show("conv_1/Relu", sample=1)
    *tiles, scale = rasters(plot)
    places = (maps / maps.max() * (scale.shape[1] - 1)).round().astype(int)
    np.testing.assert_equal(np.stack(tiles, 2), scale[0][places])
    assert "Sample 1 of 3" in plot.caption and f"{maps.max():.3g}" in svg_texts(plot.svg)
    assert "1 channel of all zeros, numbered in orange" in digits.show("conv_1/Relu").caption


def test_an_image_has_its_own_pixels():
    photo = RANDOM.integers(0, 256, (1, 12, 9, 3), np.uint8)
    for scaled in (photo, photo / 255, photo / 127.5 - 1, photo[0]):
        np.testing.assert_equal(rasters(tfnb.show(scaled))[0], photo[0])


def test_top_classes_with_labels_from_a_file(digits, tmp_path):
    names = [f"<b>{name}</b> é" for name in DIGITS]
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (path := tmp_path / "labels.txt").write_bytes("\r\n".join([*names, ""]).encode(encoding))
        texts = svg_texts(digits.show(sample=2, labels=path).svg)
        assert next(text for text in texts if text in names) == names[LABELS[2]]
    plot = digits.show(labels=["background", *DIGITS])
    assert "the 11 labels given do not fit the 10 classes" in plot.caption
    assert f"class {LABELS[0]}" in svg_texts(plot.svg)


def test_a_mask_lies_over_its_picture_and_checks_its_labels():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\nmask = ArgMax(x, 3)")
    photo = np.zeros((1, 20, 40, 3), np.float32)
    photo[..., :10, 1] = 1
    plot = tfnb.trace(graph, {"x": photo}, labels=["red", "green", "blue"]).show()
    mask, blend = rasters(plot)
    assert plot.kind == "mask" and {"red: 75.0%", "green: 25.0%"} <= set(svg_texts(plot.svg))
    assert len(np.unique(mask[:, :10].reshape(-1, 3), axis=0)) == 1 and blend.shape[0] > 20
    assert (mask[0, 9] != mask[0, 10]).any()
    assert (
        "do not fit the 3 classes" in tfnb.trace(graph, {"x": photo}, labels=DIGITS).show().caption
    )


@pytest.mark.parametrize(
    "model, name, weight",
    [
        ("digits", None, "conv_1/kernel"),
        ("digits", "conv_2", "conv_2/kernel"),
        ("digits", "conv_3/Conv2D", "conv_3/kernel"),
        ("digits_eight_bit", "conv_1", "quint8 3×3×1×16"),
        ("keras_digits", "conv_1", "float32 3×3×1×12"),
    ],
)
def test_kernels_need_no_run(model, name, weight):
    plot = tfnb.show(model, name)
    assert plot.kind == "kernels" and weight in plot.caption


def test_a_kernel_tile_is_that_filter():
    kernel = tfnb.example("digits")["conv_1/kernel"].attrs["value"].numpy()
    *tiles, scale = rasters(tfnb.show("digits"))
    places = ((kernel[:, :, 0] / np.abs(kernel).max() + 1) * 32).round().astype(int)
    np.testing.assert_equal(np.stack(tiles, 2), scale[0][places])


def test_a_conv1d_has_a_tile_for_each_filter_with_a_row_for_each_input():
    kernel = RANDOM.uniform(-1, 1, (5, 3, 16)).astype("f")
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\n"
        "y = Conv2D(x, ExpandDims(w, 0), strides=[1, 1, 1, 1], padding='SAME')",
        {"w": kernel},
    )
    *tiles, scale = rasters(tfnb.show(graph, "y"))
    places = ((kernel.T / np.abs(kernel).max() + 1) * 32).round().astype(int)
    np.testing.assert_equal(np.stack(tiles), scale[0][places])


@pytest.mark.parametrize("mask", [-np.inf, -1e9, -1e4])
def test_masked_scores_leave_the_scale_to_the_others(mask):
    scores = np.where(np.tri(12), RANDOM.uniform(-1, 1, (12, 12)), mask)
    plot = tfnb.show(scores)
    np.testing.assert_equal((rasters(plot)[0] == OFF_COLOUR).all(-1), scores == mask)
    assert f"{np.abs(scores[scores != mask]).max():.3g}" in svg_texts(plot.svg)


def test_weights_have_no_samples_and_a_transposed_filter_has_its_outputs_first():
    weights = {"up": np.ones((2, 2, 8, 16), "f"), "line": np.ones((5, 4, 6), "f")}
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\nw = Const(value=up)\nv = Const(value=line)\n"
        "y = Conv2DBackpropInput([1, 4, 4, 8], w, x, strides=[1, 2, 2, 1], padding='SAME')\n"
        "z = Conv2D(x, ExpandDims(v, 0), strides=[1, 1, 1, 1], padding='SAME')\n"
        "other = Const(value=line)",
        weights,
    )
    assert "Channel 7 of 8" in tfnb.show(graph, "y", channel=7).caption
    assert tfnb.show(graph, "v").kind == "kernels"
    assert rasters(tfnb.show(graph, "other"))[0].shape[:2] == (5, 24)


def test_a_sequence_with_time_first_is_shown_by_sample():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = Transpose(x, [1, 0, 2])")
    traced = tfnb.trace(graph, {"x": RANDOM.random((2, 10, 9))})
    np.testing.assert_equal(*(rasters(traced.show(name, sample=1)) for name in "xy"))


def test_a_shrunk_map_keeps_its_nan_and_its_peak_and_says_so():
    plane = np.zeros((2000, 1500), np.float32)
    plane[1001, 3], plane[7, 1499] = np.nan, 5
    plot = tfnb.show(plane)
    pixels, scale = rasters(plot)
    assert (pixels == NAN_COLOUR).all(-1).sum() == (pixels == scale[0, -1]).all(-1).sum() == 1
    assert "Shrunk" in plot.caption and "1 NaN" in plot.caption


def test_what_does_not_fit_is_counted():
    assert "of 10,000 elements fit" in tfnb.show(np.ones((100, 100)), kind="numbers").caption
    plot = tfnb.show(RANDOM.normal(size=(1, 90, 80, 100)))
    assert "the first 64 of 100 channels" in plot.caption
    assert len(json.dumps(plot._repr_mimebundle_())) < 1_000_000


ODD = [
    np.full((2, 5, 5, 3), np.nan),
    np.array([[np.inf, -np.inf, 0]]),
    np.array([1e308, -1e308]),
    np.zeros((3, 3), bool),
    np.array([-128, 127], np.int8),
    np.full((2, 1, 2, 3, 1, 4), 2**63 - 1),
    np.ones((4, 5), np.complex64) * 1j,
    np.ones((1, 1, 300, 1), np.float16),
]


@pytest.mark.parametrize("kind", [None, *KINDS])
@pytest.mark.filterwarnings("error")
def test_every_kind_takes_any_numbers(kind):
    for array in ODD:
        svg = tfnb.show(array, kind=kind).svg
        for element in minidom.parseString(svg).getElementsByTagName("*"):
            places = map(element.getAttribute, ("x", "y", "width", "height", "points"))
            assert not re.search("nan|inf", " ".join(places))


def test_text_and_nothing():
    assert "'\\x00<script>'" in svg_texts(tfnb.show(["\0<script>", "b"]).svg)
    assert "It has no elements." in svg_texts(tfnb.show(np.zeros((0, 4))).svg)


def test_mistakes_are_named(digits, tmp_path):
    for call, message in [
        (lambda: digits.show("image", sample=3), "no sample 3 .* has 3 samples"),
        (lambda: digits.show("conv_1/Relu", channel=16), "no channel 16"),
        (lambda: digits.show("probabilities", channel=1), "no channel 1"),
        (lambda: digits.show(kind="heatmap"), "heat map"),
        (lambda: digits.show().save(tmp_path / "a.png"), "end .* in .svg"),
        (lambda: tfnb.show(["a", "b"], kind="image"), "only as numbers"),
        (lambda: tfnb.show("digits", "pool"), "has no weights; `tfnb.trace` shows"),
        (lambda: tfnb.show("digits", "conv1"), "conv_1"),
    ]:
        with pytest.raises(TfnbError, match=message):
            call()


def test_in_a_shell(tfnb_cli, tmp_path):
    np.savez(feeds := tmp_path / "in.npz", IMAGES[:1])
    status, out, _ = tfnb_cli(
        "trace", "digits", "--feeds", feeds, "--show", "-o", tmp_path / "a.svg"
    )
    assert (status, out.split()[0]) == (0, "probabilities")
    assert f"class {LABELS[0]}" in svg_texts((tmp_path / "a.svg").read_text())
    assert tfnb_cli("trace", "digits", "--channel", 1)[0] == 2
    assert tfnb_cli("show", "digits")[0] == 2


def test_a_loop_in_a_shell(tfnb_cli, corpus):
    _, out, _ = tfnb_cli("trace", corpus / "sm_tf2_keras_lstm", "--steps", "--format", "json")
    rows = json.loads(out)
    assert [row["iteration"] for row in rows] == list(range(len(rows))) and rows[1:]
