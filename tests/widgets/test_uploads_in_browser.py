"""Uploads and the header form, clicked through in Chromium against a real JupyterLab."""

import numpy as np
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box
from tfnb.core import edits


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


def test_a_header_download(cell, shared):
    out = cell("%tfgraph form header digits")
    out.locator(".tfnb-example select").select_option("detector")
    out.locator(".tfnb-version select").select_option("1.15")
    expect(out).to_contain_text("TensorFlow 1.15.5;")
    expected = tfnb.header([tfnb.example("digits"), tfnb.example("detector")], tf_version="1.15")
    assert (
        shared.downloaded(out.get_by_role("button", name="Download")).read_text() == expected.text
    )
