"""The explorer, clicked through in Chromium against a real JupyterLab."""

from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, press
from tests.helpers.support import svg_texts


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
    # Both views show the call, and a click on a picture that is being replaced is ignored.
    expect(box(out, "func_call")).to_be_visible()
    overview = out.locator(".tfnb-viewer").get_attribute("data-picture")
    out.locator(".tfnb-detail select").select_option("Every node")
    expect(out.locator(".tfnb-viewer")).not_to_have_attribute("data-picture", overview)
    box(out, "func_call").locator('[data-does="open"]').click()
    expect(out.locator(".tfnb-crumbs button")).to_have_count(2)
    assert "_Retval" in shared.value("it.svg")
    press(out, "tffunction")
    expect(box(out, "func_call")).to_be_visible()


def test_enter_goes_to_the_next_hit_and_turning_keeps_it_in_sight(cell, shared):
    out = cell("%tfgraph explore digits --height 300")
    out.locator(".tfnb-search input").fill("Conv2D 3x3")
    for presses, number in ((2, 2), (1, 3)):
        for _ in range(presses):
            shared.page.keyboard.press("Enter")
        expect(out.locator(".tfnb-name")).to_have_text(f"conv_{number}/Conv2D")
    for _ in range(2):
        before = out.locator(".tfnb-viewer").get_attribute("data-picture")
        press(out, "Turn the diagram")
        expect(out.locator(".tfnb-viewer")).not_to_have_attribute("data-picture", before)
        expect(box(out, "conv_3/Conv2D")).to_be_in_viewport(ratio=0.99)
    press(out, "Trace upstream")
    expect(out.locator(".node.tfnb-dim").first).to_be_attached()
    saved = shared.downloaded(out.get_by_role("button", name="Download this view as SVG"))
    nodes = [e for e in ElementTree.parse(saved).iter() if e.get("class", "").startswith("node")]
    (selected,) = (n for n in nodes if any(e.get("stroke") == "#1976d2" for e in n.iter()))
    assert f"{selected.get('class')} tfnb-selected" in out.locator(".tfnb-stage").inner_html()
    assert sum("opacity" in n.attrib for n in nodes) == out.locator(".node.tfnb-dim").count()
    assert {"convolution", "selected"} <= set(svg_texts(saved.read_text()))


def test_a_row_that_the_overview_lacks_keeps_the_table(cell, shared):
    out = cell("%tfgraph explore keras_digits")
    press(out, "Table")
    press(out, "Sort by op")
    out.get_by_label("Filter the table").fill("net")
    rows = out.locator("tbody tr")
    expect(rows.filter(has_not_text="net")).to_have_count(0)
    out.locator(".tfnb-detail select").select_option("Every node")
    expect(out.locator("th[aria-sort]")).to_have_text("op")
    expect(rows).to_have_count(0)
    out.locator(".tfnb-detail select").select_option("Overview")
    expect(rows).to_have_count(10)
    listed = rows.all_inner_texts()
    shared.value("setattr(it, 'selection', 'saver_filename')")
    expect(out.locator(".tfnb-detail select")).to_have_value("Every node")
    rows.nth(1).click()
    expect(rows.nth(1)).to_have_attribute("aria-selected", "true")
    assert rows.all_inner_texts() == listed
    expect(out.get_by_label("Filter the table")).to_have_value("net")


def test_input_shapes_fill_in_the_costs(cell, shared):
    shared.value("globals().update(w=__import__('numpy').ones((3, 3, 2, 4), 'float32'))")
    text = (
        "x = Placeholder(dtype='float32', shape=[-1, -1, -1, 2]); "
        "y = Conv2D(x, w, strides=[1, 1, 1, 1], padding='SAME')"
    )
    out = cell(f"tfnb.explore(tfnb.parse({text.replace('; ', chr(10))!r}, dict(w=w)))")
    press(out, "Table")
    expect(out.locator(".tfnb-table")).to_contain_text("set it in Shapes")
    box(out, "y").click()
    out.get_by_role("button", name="Shapes").click()
    field = out.locator(".tfnb-shape input")
    for typed, said in (("1,a", "is not a shape"), ("1,10,10,2", "7,200")):
        field.fill(typed)
        field.press("Enter")
        expect(out).to_contain_text(said)
    expect(out.locator(".tfnb-panel")).to_contain_text("float32 1×10×10×4")
    assert shared.value("it.input_shapes") == {"x": (1, 10, 10, 2)}


def test_a_narrower_window_keeps_the_diagram_in_sight(cell, shared):
    out, size = cell("%tfgraph explore digits"), shared.page.viewport_size
    expect(box(out, "image")).to_be_in_viewport()
    shared.page.set_viewport_size(size | {"width": 500})
    try:
        expect(box(out, "image")).to_be_in_viewport(ratio=0.99)
    finally:
        shared.page.set_viewport_size(size)


def test_every_reader_is_listed_or_counted(cell):
    lines = ["x = Placeholder(dtype='float32')", *(f"r{n} = Neg(x)" for n in range(230))]
    out = cell(f"tfnb.explore(tfnb.parse({chr(10).join(lines)!r}))")
    box(out, "x").click()
    out.get_by_text("and 218 more").click()
    expect(out.get_by_role("button", name="Go to r199")).to_be_attached()
    expect(out.locator(".tfnb-panel")).to_contain_text("and 30 more, not listed")


def test_find_edit_undo_compare_and_download(cell, shared, tmp_path):
    out, keys = cell("%tfgraph explore digits --height 340"), shared.page.keyboard
    panel, name = out.locator(".tfnb-panel"), out.locator(".tfnb-name")
    out.locator(".tfnb-search input").fill("Relu(")
    keys.press("Enter")
    expect(panel).to_contain_text("Relu(features) is still open")
    keys.type("x)\n\n")
    expect(panel).to_contain_text("2 of 3")
    expect(name).to_have_text("conv_2/Relu")
    place = out.locator(".node.tfnb-selected path").first.bounding_box()

    press(out, "Rename scope")
    keys.type("a b\n")
    expect(panel.get_by_role("alert")).to_contain_text("'a b'")
    expect(panel.get_by_role("alert")).to_be_in_viewport(ratio=0.99)
    expect(panel.get_by_role("textbox")).to_have_value("a b")
    panel.get_by_role("textbox").fill("middle")
    keys.press("Enter")
    expect(name).to_have_text("middle/Relu")
    now = out.locator(".node.tfnb-selected path").first.bounding_box()
    assert now == pytest.approx(place, abs=4)

    press(out, "Bypass")
    expect(name).to_have_text("middle/norm")
    keys.press("Control+z")
    expect(panel).to_contain_text("Undone: Bypassed 'middle/Relu'")
    press(out, "Go to middle/gamma")
    press(out, "Replace weight")
    ones = np.ones_like(tfnb.example("digits")["conv_2/gamma"].attrs["value"].numpy())
    np.save(tmp_path / "gamma.npy", ones)
    panel.locator('input[type="file"]').set_input_files(tmp_path / "gamma.npy")
    expect(out.locator(".tfnb-edits .tfnb-code")).to_contain_text("np.load('uploads/gamma.npy')")

    press(out, "Compare with the original")
    expect(out).to_contain_text("probabilities: differs by up to")
    saved = tfnb.load(shared.downloaded(out.get_by_role("button", name="Download", exact=True)))
    np.testing.assert_equal(saved["middle/gamma"].attrs["value"].numpy(), ones)
    assert shared.value("[n.name for n in it.edited]") == [node.name for node in saved]
