"""Uploads and the header form, clicked through in Chromium against a real JupyterLab."""

import shlex

import numpy as np
from playwright.sync_api import expect

import tfnb
from tests.helpers.files import files_in
from tests.helpers.lab import box, press
from tests.helpers.uploads import KERAS
from tfnb.core import edits


def choose(out, label, paths):
    with out.page.expect_file_chooser() as chooser:
        press(out, label)
    chooser.value.set_files(paths)


def drop(target, *paths):
    """Drags files and folders from the desktop onto an element."""
    target.scroll_into_view_if_needed()
    area, browser = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    point = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, **point, "data": data})


def test_a_folder_and_then_files(cell, lab):
    out = cell("%tfgraph explore")
    choose(out, "Upload a folder…", KERAS / "variables")
    expect(out).to_contain_text("Waiting for their model")
    choose(out, "Upload files…", [KERAS / "saved_model.pb", KERAS / "assets/names.txt"])
    expect(out.locator(".tfnb-path input")).to_have_value("uploads/saved_model")
    expect(out.locator(".tfnb-stage [data-name]").first).to_be_visible()
    assert files_in(lab.folder / "uploads/saved_model") == files_in(KERAS)


def test_dropped_folders_give_a_command_that_runs(
    cell, shared, lab, tmp_path, tfnb_cli, monkeypatch
):
    (version := tmp_path / "served/1").mkdir(parents=True)
    (version / "saved_model.pb").write_bytes((KERAS / "saved_model.pb").read_bytes())
    out = cell("%tfgraph form header")
    drop(out.locator(".tfnb-heading"), version.parent)
    expect(out).to_contain_text("Weights are missing")
    drop(out.locator(".tfnb-graphs textarea"), KERAS / "variables", KERAS / "assets")
    expect(out).to_contain_text("to uploads/served/1.")
    assert files_in(lab.folder / "uploads/served/1") == files_in(KERAS)
    assert not {"served", "variables"} & {entry.name for entry in lab.folder.iterdir()}
    monkeypatch.chdir(lab.folder)
    assert tfnb_cli(*shlex.split(shared.value("it.shell"))[1:])[0] == 0
    assert (lab.folder / "ops_to_register.h").read_text() == tfnb.header(KERAS).text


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
    expect(out.locator(".tfnb-example option:checked")).to_have_text("Add an example…")
    out.locator(".tfnb-version select").select_option("1.15")
    expect(out).to_contain_text("TensorFlow 1.15.5;")
    expected = tfnb.header([tfnb.example("digits"), tfnb.example("detector")], tf_version="1.15")
    assert (
        shared.downloaded(out.get_by_role("button", name="Download")).read_text() == expected.text
    )
