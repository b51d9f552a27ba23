"""The forms, clicked through in Chromium against a real JupyterLab."""

import zipfile

import numpy as np
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, press


def test_a_fusion_by_clicks(cell, shared, lab):
    out = cell("%tfgraph form fuse detector")
    press(out, "Fit the whole diagram")
    box(out, "box_encodings").click()
    expect(out.locator(".tfnb-inputs input")).to_have_value("box_encodings")
    out.get_by_role("button", name="Pick outputs").click()
    box(out, "detection_boxes").click()
    expect(out.locator(".tfnb-inputs .tfnb-error")).to_contain_text("not among the inputs")
    box(out, "detection_scores").click()
    expect(out.locator(".tfnb-outputs input")).to_have_value("detection_boxes,detection_scores")
    out.get_by_role("button", name="Pick inputs").click()
    box(out, "logits").click()
    expect(out).to_contain_text("logits (float32 16)")
    out.locator(".tfnb-op input").fill("PostProcess")
    expect(out).to_contain_text("PostProcess")
    press(out, "Apply")
    expect(out).to_contain_text("detection_boxes: equal")
    fused = tfnb.load(shared.downloaded(out.get_by_role("button", name="Download", exact=True)))
    assert (fused["fused"].op, fused["fused"].inputs) == (
        "PostProcess",
        ("box_encodings", "logits", "decode/anchors"),
    )
    press(out, "Save")
    expect(out).to_contain_text("Saved fused.pb")
    assert tfnb.load(lab.folder / "fused.pb").to_proto() == fused.to_proto()


def test_a_typed_input_comes_into_sight(cell):
    out = cell("%tfgraph form fuse detector")
    expect(box(out, "image")).to_be_in_viewport()
    expect(box(out, "select/kept_boxes")).not_to_be_in_viewport()
    out.locator(".tfnb-inputs input").fill("select/kept_boxes")
    expect(box(out, "select/kept_boxes")).to_be_in_viewport(ratio=1)


def test_a_hexagon_rewrite(cell, shared):
    out = cell("%tfgraph form hexagon digits")
    expect(out).to_contain_text("would refuse 12 of 49 nodes")
    shape = out.locator(".tfnb-shape input")
    shape.fill("1,9,8,1")
    expect(out.locator(".tfnb-shape .tfnb-error")).to_contain_text("cannot be 1×9×8×1")
    expect(shape).to_have_value("1,9,8,1")
    shape.fill("2,8,8,1")
    press(out, "Prepare the float model")
    expect(out).to_contain_text("The DSP takes all")
    press(out, "Rewrite")
    expect(out).to_contain_text("Rewritten")
    assert shared.value(
        "tfnb.shapes(it.result).to_dict()['remote_fused_graph_execute_node:0']"
    ) == ["float32", [2, 10]]


def test_the_gallery(cell, shared):
    out = cell("%tfgraph form gallery")
    out.locator(".tfnb-choice select").select_option("tfadd_with_ckpt")
    expect(out).to_contain_text("[43]")
    out.locator(".tfnb-feed input").fill("[8]")
    expect(out).not_to_contain_text("[43]")
    press(out, "Run")
    assert shared.value("it.result['x_y_sum'].tolist()") == [50]
    archive = zipfile.ZipFile(shared.downloaded(out.get_by_role("button", name="Download the set")))
    assert "test_graphs/test_graph_tfadd_with_ckpt.ckpt" in archive.namelist()


def test_samples_are_tried_again_and_the_source_is_kept(cell, shared, lab):
    graph = tfnb.parse("y = Identity(Neg(Relu(Placeholder(dtype=float32, name='x'))))")
    source = tfnb.save(graph, lab.folder / "open.pb")
    out = cell("%tfgraph form fuse open.pb --inputs x --outputs y")
    expect(out.locator(".tfnb-shape")).to_contain_text("To prove the fusion")
    samples = out.get_by_label("Samples")
    samples.press_sequentially("late.npz")
    samples.press("Enter")
    expect(out.locator(".tfnb-samples .tfnb-error")).to_contain_text("late.npz")
    np.savez(lab.folder / "late.npz", x=np.ones((3, 5), "float32"))
    samples.press("Enter")
    expect(out.locator(".tfnb-samples")).to_contain_text("It holds x (3×5).")
    press(out, "Apply")
    expect(out).to_contain_text("y: equal")
    out.locator(".tfnb-save-as input").fill("open.pb")
    expect(out).to_contain_text("--output_graph=open.pb")
    press(out, "Save")
    expect(out).to_contain_text("'open.pb' is the source")
    assert "fused" not in tfnb.load(source)
    press(out, "Replace")
    expect(out).to_contain_text("Saved open.pb")
    expect(out.get_by_role("button", name="Replace")).to_be_hidden()
    assert "fused" in tfnb.load(source)


def test_curing_a_model_for_tensorflow_lite(cell, shared):
    out = cell("%tfgraph form readiness keras_lstm")
    expect(out).to_contain_text("unless Select TF ops are allowed")
    expect(out.get_by_role("button", name="Rewrite")).to_be_hidden()
    press(out, "Apply the cures")
    expect(out).to_contain_text("with builtin ops only")
    assert shared.value("tfnb.readiness(it.result, 'tflite').ok") is True
    out.locator(".tfnb-target select").select_option("Hexagon")
    expect(out).to_contain_text("The DSP would refuse")
    expect(out.get_by_role("button", name="Rewrite")).to_be_visible()
