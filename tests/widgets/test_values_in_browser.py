"""Uploading a picture and stepping through a loop, in Chromium against a real JupyterLab."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, press
from tests.helpers.loops import CYCLE


def test_an_uploaded_picture_flows_through(cell, shared, tmp_path):
    images, labels = tfnb.example_digits()
    Image.fromarray(np.uint8(images[1, ..., 0] * 255)).save(tmp_path / "digit.png")
    out = cell("%tfgraph explore digits")
    press(out, "Values")
    with shared.page.expect_file_chooser() as chooser:
        out.get_by_role("button", name="Upload…").click()
    chooser.value.set_files(tmp_path / "digit.png")
    expect(box(out, "probabilities")).to_contain_text(f"class {labels[1]}: ")
    expect(out.locator(".tfnb-remark")).to_contain_text("with pixels from 0 to 1")
    box(out, "conv_1/Conv2D").click()
    output = out.locator(".tfnb-value").first
    expect(output.locator("image")).to_have_count(17)
    press(out, "Next channel")
    expect(output).to_contain_text("Channel 0 of 16")
    out.get_by_label("Which channel").fill("7")
    shared.page.keyboard.press("Enter")
    expect(output).to_contain_text("Channel 7 of 16")
    out.locator(".tfnb-colour select").first.select_option("Colour: sparsity")
    expect(out.locator(".tfnb-key")).to_contain_text("The share of zeros")
    press(out, "Clear")
    expect(out.locator(".tfnb-stage image")).to_have_count(0)


def test_stepping_round_a_loop(cell, shared, lab):
    tfnb.save(CYCLE, lab.folder / "cycle.pb")
    out = cell("%tfgraph explore cycle.pb")
    press(out, "Values")
    out.locator(".tfnb-feed input").fill("60")
    shared.page.keyboard.press("Enter")
    said, current = out.locator(".tfnb-stepper span"), out.locator(".node.tfnb-current")
    expect(said).to_have_text("All 13 steps")
    place = box(out, "switch").locator("text").first.bounding_box()
    for _ in range(6):
        press(out, "Next step")
    expect(said).to_contain_text("Step 6 of 13: Switch switch sends its value to the true side")
    expect(current).to_have_attribute("data-name", "switch")
    assert box(out, "switch").locator("text").first.bounding_box() == pytest.approx(place, abs=1)
    out.locator(".tfnb-stage").focus()
    for key in "....,":
        shared.page.keyboard.press(key)
    expect(said).to_contain_text("Merge n passes on what came from again · loop, iteration 1")
    press(out, "Play the steps")
    expect(said).to_have_text("All 13 steps")
    expect(box(out, "end")).to_contain_text("120")
