"""The explorer, clicked through in Chromium against a real JupyterLab."""

import numpy as np
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, press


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
