"""The widgets, clicked through in Chromium against a real JupyterLab."""

import shutil
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import tfnb
from tests.helpers import lab as jupyter
from tests.helpers import support
from tfnb.core import edits


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        support.lacking("there is no chromium on PATH")
    with jupyter.started(tmp_path_factory.mktemp("lab"), chromium) as running:
        yield running


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook("", height=1600) as notebook:
        yield notebook


@pytest.fixture
def cell(shared):
    """Runs a line that gives a widget, which the kernel then knows as `it`."""

    def run(line):
        source = "jupyterapp.shell.currentWidget.content.model.cells.get(1).sharedModel"
        shared.page.evaluate(f"text => {source}.setSource(text)", f"it = {line}\nit")
        return shared.run(1)

    yield run
    assert not shared.errors


def box(out, name):
    return out.locator(f'.tfnb-stage [data-name="{name}"]')


def press(out, label):
    out.get_by_role("button", name=label, exact=True).click()


def test_select_trace_and_download(cell, shared):
    out = cell("%tfgraph explore digits")
    box(out, "conv_1/Conv2D").click()
    expect(out.locator(".tfnb-panel")).to_contain_text("float32 ?×8×8×16")
    assert shared.value("it.selection") == ("conv_1/Conv2D",)
    shared.page.keyboard.press("ArrowDown")
    expect(out.locator(".tfnb-name")).to_have_text("conv_1/norm")
    shared.page.keyboard.press("u")
    expect(out.locator(".node:not(.tfnb-dim)")).to_have_count(3)
    press(out, "Go to conv_1/gamma")
    expect(out.locator(".tfnb-histogram")).to_be_visible()
    saved = np.load(shared.downloaded(out.get_by_role("button", name="Download .npy")))
    np.testing.assert_equal(saved, tfnb.example("digits")["conv_1/gamma"].attrs["value"].numpy())
    picture = shared.downloaded(out.get_by_role("button", name="Download this view as SVG"))
    assert picture.read_text() == shared.value("it.svg")
    shared.value("setattr(it, 'selection', 'pool')")
    expect(box(out, "pool")).to_have_class("node n10 tfnb-selected")
    expect(box(out, "pool")).to_be_in_viewport()


def test_expand_search_and_the_table(cell, shared):
    out = cell("%tfgraph explore tiny_resnet")
    press(out, "Fit the whole diagram")
    box(out, "stem/Conv2D").dblclick()
    expect(box(out, "stem/norm")).to_be_visible()
    box(out, "stem").locator('[data-does="close"]').click()
    expect(box(out, "stem/norm")).to_have_count(0)
    out.locator(".tfnb-search input").fill("block_3/add")
    shared.page.keyboard.press("Enter")
    expect(out.locator(".node.tfnb-selected")).to_have_attribute("data-name", "block_3/add")
    assert shared.value("it.selection") == ("block_3/add",)
    press(out, "Table")
    expect(out.locator('tr[aria-selected="true"]')).to_contain_text("block_3/add")
    out.get_by_label("Filter the table").fill("stem const")
    expect(out.locator("tbody tr")).to_have_count(5)
    press(out, "Sort by parameters")
    expect(out.locator("th[aria-sort]")).to_have_count(1)
    out.locator("tbody tr").first.click()
    assert shared.value("it.selection") == ("stem/kernel",)


def test_stepping_into_a_function(cell, shared):
    out = cell("%tfgraph explore tffunction")
    out.locator(".tfnb-detail select").select_option("Every node")
    box(out, "func_call").locator('[data-does="open"]').click()
    expect(out.locator(".tfnb-crumbs button")).to_have_count(2)
    assert "_Retval" in shared.value("it.svg")
    press(out, "tffunction")
    expect(box(out, "func_call")).to_be_visible()


def test_uploading_more_than_one_message_holds(cell, shared, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    weights = edits.constant(name, np.arange(3_500_000, dtype="float32"))
    out = cell("%tfgraph explore")
    out.locator("input[type=file]").set_input_files(
        {"name": "a.pb", "mimeType": "", "buffer": b"GIF89a"}
    )
    expect(out.locator(".tfnb-message .tfnb-error")).to_contain_text("a.pb")
    out.locator("input[type=file]").set_input_files(
        tfnb.save(tfnb.Graph([weights]), tmp_path / "big.pb")
    )
    box(out, name).click()
    expect(out.locator(".tfnb-name")).to_have_text(name)
    assert shared.value("it.graph.nodes[0].attrs['value'].numpy()[-1].item()") == 3_499_999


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
        ("box_encodings", "logits"),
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


def test_a_header_download(cell, shared):
    out = cell("%tfgraph form header digits")
    out.locator(".tfnb-example select").select_option("detector")
    out.locator(".tfnb-version select").select_option("1.15")
    expect(out).to_contain_text("TensorFlow 1.15.5;")
    expected = tfnb.header([tfnb.example("digits"), tfnb.example("detector")], tf_version="1.15")
    assert (
        shared.downloaded(out.get_by_role("button", name="Download")).read_text() == expected.text
    )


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
