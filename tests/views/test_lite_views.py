"""How a `.tflite` file is drawn, listed and explored."""

import numpy as np
import pytest

import tfnb
from tests.helpers import lite, uploads
from tests.helpers.support import svg_texts
from tfnb.views import export
from tfnb.views.diagram.units import Mark
from tfnb.views.explorer import details
from tfnb.views.families import family


def test_boxes_have_activations_options_and_scales(conversions):
    lines = str(tfnb.diagram(conversions / "digits_int8.tflite")).splitlines()
    assert [line.split("  ")[0] for line in lines] == [
        *("Input", *["CONV_2D → RELU"] * 3, "MEAN", "FULLY_CONNECTED", "SOFTMAX")
    ]
    assert lines[0].endswith("int8 1×8×8×1; scale 0.00392, zero point -128")
    assert "filter 32×3×3×16, int8 per channel" in lines[2]
    assert "stride 2, padding SAME; scale 0.0" in lines[2]
    halved = str(tfnb.diagram(conversions / "digits_float16.tflite"))
    assert "filter 16×3×3×1, float16" in halved and "DEQUANTIZE" not in halved


def test_subgraphs_are_drawn_in_place(conversions):
    drawn = str(tfnb.diagram(conversions / "flow.tflite"))
    assert all(op in drawn for op in ("WHILE", "TANH", "IF", "SIN", "EXP"))
    assert not any(op in drawn for op in ("Merge", "LoopCond", "Placeholder"))
    # No output needs these, and they run all the same.
    assert str(tfnb.diagram(conversions / "counter.tflite")).count("ASSIGN_VARIABLE") == 2
    both = conversions / "two_signatures.tflite"
    assert "Other signatures: encode" in str(tfnb.diagram(both))
    assert "ARG_MAX" not in str(tfnb.diagram(both, signature="encode"))


def test_families():
    ops = ("TRANSPOSE_CONV", "FULLY_CONNECTED", "MAX_POOL_2D", "RELU6", "RESHAPE", "ADD", "MY_OP")
    assert list(map(family, ops)) == [
        *("convolution", "matrix", "pooling", "activation", "shape", "math", "custom")
    ]


def test_a_filter_is_shown_as_its_sources_is(conversions):
    ours = tfnb.show(conversions / "keras.tflite", "functional/depthwise/Relu")
    assert "a tile for each filter" in str(ours)
    coded = tfnb.show(conversions / "digits_int8.tflite", "conv_1/Relu")
    assert "real numbers" in str(coded) and "127" not in coded.caption


def test_scales_are_brief_in_text_and_whole_in_csv():
    table = tfnb.weights(bytes(lite.four_bit(np.zeros((2, 8), int), [0.5, 1])))
    assert "0.5 to 1 (2 values)" in export.as_text(table)
    assert '"[0.5, 1.0]"' in export.as_csv(table)


def test_an_upload_opens_with_its_details(conversions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    explorer = tfnb.explore()
    content = (conversions / "digits_int8.tflite").read_bytes()
    uploads.send(explorer._head[0].upload, {"m.tflite": content})
    assert (tmp_path / "uploads/m.tflite").read_bytes() == content
    view = explorer._viewer.navigator.graph_view

    def rows(name):
        panel = details.of_node(view, view.node(name))
        return {s["title"]: {r["key"]: r["text"] for r in s["rows"]} for s in panel["sections"]}

    conv, weights = rows("conv_1/Relu"), rows("conv_1/Relu/filter")["Quantization"]
    assert list(conv["Inputs"]) == ["input", "filter", "bias"]
    assert conv["Options"]["fused_activation_function"] == "'RELU'"
    assert not any(key.startswith("_") for key in conv["Options"])
    assert conv["In the file"]["tensor"].startswith("conv_1/Relu;conv_1/norm")
    assert (weights["scale"].count(","), weights["zero point"]) == (15, "0 for all 16")
    explorer.close()


@pytest.mark.parametrize("against", [None, bytes(lite.dense())])
def test_a_files_text_stays_text(against, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    w = lite.dense(name=name)
    w.model.description = name
    assert name in svg_texts(tfnb.diagram(bytes(w)).svg)
    page = tfnb.export_html(bytes(w), tmp_path / "a.html", against=against).read_text()
    assert "FULLY_CONNECTED" in page and "<img src=x" not in page


def test_only_a_loops_own_result_is_an_output_and_a_dilation_shows(conversions):
    model = tfnb.load(conversions / "looped.tflite")
    assert "SPACE_TO_BATCH_ND" in {node.op for node in model}
    diagram = tfnb.diagram(model)
    outputs = [box for box in diagram._picture.boxes if box.mark is Mark.OUTPUT]
    assert len(outputs) == 1 and "dilation 2" in str(diagram)
