"""The exported page, as a file and in Chromium with no network."""

import json
import re
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, launched, press
from tfnb.errors import TfnbError, TfnbWarning

IMAGES = tfnb.example_digits()[0]


@pytest.fixture(scope="module")
def opened(chromium):
    """Opens a file with the network off, and holds it to no request and no error."""
    with launched(chromium) as browser:

        @contextmanager
        def open_file(path):
            page, seen = browser.new_page(offline=True), []
            page.on("pageerror", lambda error: seen.append(str(error)))
            page.on("console", lambda message: seen.append(message.text))
            page.on("dialog", lambda dialog: seen.append(dialog.message))
            page.on("request", lambda r: r.url.startswith("data:") or seen.append(r.url))
            page.goto(path.as_uri())
            yield page
            assert seen == [path.as_uri()]
            page.close()

        yield open_file


def data_of(path):
    return json.loads(
        re.search('type="application/json">(.*?)</script>', path.read_text("utf-8"))[1]
    )


def search(page, query):
    page.get_by_label("Search", exact=True).fill(query)
    page.keyboard.press("Enter")


def test_pan_zoom_search_details_and_tables(opened, tmp_path):
    with opened(tfnb.export_html("tiny_resnet", tmp_path / "page.html")) as page:
        expect(page.locator("body")).to_contain_text(f"{len(tfnb.load('tiny_resnet'))} nodes")
        drawing, panel = page.locator(".tfnb-stage > svg"), page.locator(".tfnb-panel")
        seen = [drawing.get_attribute("viewBox")]
        press(page, "Zoom in")
        seen.append(drawing.get_attribute("viewBox"))
        corners = {"source_position": {"x": 30, "y": 30}, "target_position": {"x": 90, "y": 60}}
        page.drag_and_drop(".tfnb-stage", ".tfnb-stage", **corners)
        assert len({*seen, drawing.get_attribute("viewBox")}) == 3
        press(page, "Fit the whole diagram")
        box(page, "stem/Conv2D").click()
        expect(panel).to_contain_text("Kernels")
        press(page, "Go to stem/kernel")
        expect(page.locator(".tfnb-histogram")).to_be_visible()
        expect(page.get_by_role("button", name="Download .npy")).to_be_hidden()
        search(page, "block_3 add")
        expect(page.locator(".tfnb-name")).to_have_text("block_3/add")
        expect(page.locator(".node.tfnb-selected")).to_have_count(1)
        press(page, "Trace upstream")
        expect(box(page, "dense/MatMul")).to_have_class(re.compile("tfnb-dim"))
        press(page, "Sort by parameters")
        counts = page.locator("tbody td:nth-child(5)").all_inner_texts()
        largest = tfnb.nodes("tiny_resnet")["parameters"].nlargest(len(counts))
        assert counts == [f"{count:,}" for count in largest]
        press(page, "Ops")
        page.get_by_label("Filter the table").fill("conv")
        expect(page.locator("tbody td").first).to_have_text("Conv2D")


def test_a_diff_with_its_proof_and_values(opened, tfnb_cli, tmp_path):
    np.savez(feeds := tmp_path / "in.npz", image=IMAGES[:1])
    changed = tfnb.save(tfnb.replace("digits", "Relu(x)", "Relu6(x)"), tmp_path / "six.pb")
    path = tmp_path / "page.html"
    assert tfnb_cli("html", changed, "-o", path, "--against", "digits", "--feeds", feeds)[0] == 0
    error = tfnb.diff("digits", changed, feeds=feeds).comparison.outputs[0].error
    with opened(path) as page:
        expect(page.locator("body")).to_contain_text(f"probabilities: differs by up to {error:.3g}")
        press(page, "Changes")
        expect(page.locator(".tfnb-table tbody")).to_contain_text("Relu6")
        search(page, "conv_1/Relu")
        expect(page.locator(".tfnb-value image")).to_have_count(17)
        page.get_by_label("Colours").select_option("sparsity")
        expect(page.locator(".tfnb-key")).to_contain_text("The share of zeros")


def test_graph_text_stays_text(opened, tmp_path):
    text = '</script><!--<img src=x onerror="alert(1)">&amp;\u2028'
    value = {"dtype": tfnb.DType("string"), "value": np.array(text.encode(), object)}
    nodes = [
        tfnb.Node(text, "Const", attrs=value),
        tfnb.Node("__proto__", text, [text], {text: text}, device=text),
    ]
    graph = tfnb.load("tfadd").with_nodes(nodes)
    with pytest.warns(TfnbWarning, match="a diff but no proof"):
        path = tfnb.export_html(graph, tmp_path / "page.html", against="tfadd")
    with opened(path) as page:
        search(page, "__proto__")
        expect(page.locator(".tfnb-panel")).to_contain_text(text[:-1])
        expect(page.locator("body")).to_contain_text("Not proved")
        for table in ("Ops", "Changes", "Weights"):
            press(page, table)
            expect(page.locator(".tfnb-table tbody")).to_contain_text(text[:-1])
        expect(page.locator('img[src="x"]')).to_have_count(0)


def test_a_huge_model_stays_under_five_megabytes_and_says_what_is_missing(tmp_path):
    name = "a_long_scope_name/" * 20
    nodes = [tfnb.Node(f"{name}0", "Placeholder", attrs={"dtype": tfnb.DType("float32")})]
    nodes += [tfnb.Node(f"{name}{at + 1}", "Neg", [f"{name}{at}"]) for at in range(5999)]
    with pytest.warns(TfnbWarning, match="to stay under 5 MB") as warned:
        path = tfnb.export_html(tfnb.load("tfadd").with_nodes(nodes), tmp_path / "page.html")
    data, page = data_of(path), path.read_text("utf-8")
    assert 4_000_000 < path.stat().st_size < 5_000_000
    for kept, what in ((data["panels"], "nodes"), (data["tables"][0]["rows"], "rows")):
        said = f"{6000 - len(kept):,} of the 6,000 {what}"
        assert kept and said in page and said in str(warned[0].message)


def test_a_saved_model_goes_by_its_layers_and_gives_the_same_file_twice(tmp_path):
    first, second = (tfnb.export_html("keras_digits", tmp_path / f"{n}.html") for n in "ab")
    assert "net/conv_1/convolution" in dict(data_of(first)["panels"])
    assert first.read_bytes() == second.read_bytes()


def test_the_tables_have_the_models_own_ops_and_the_weights_inside_its_loop(tmp_path):
    tables = data_of(tfnb.export_html("keras_lstm", tmp_path / "page.html"))["tables"]
    first_cells = {table["title"]: {row[0] for row in table["rows"]} for table in tables}
    assert {"While", "Tanh"} <= first_cells["Ops"] and "Merge" not in first_cells["Ops"]
    assert any(name.startswith("net/lstm/while/") for name in first_cells["Weights"])


def test_mistakes_write_nothing(tmp_path):
    for path, options, message in [
        ("model.pb", {}, "end .* in .html"),
        ("a.html", {"feeds": {"image": [1]}}, "cannot feed 'image'"),
        ("a.html", {"samples": IMAGES}, "give the other with `against=`"),
    ]:
        with pytest.raises(TfnbError, match=message):
            tfnb.export_html("digits", tmp_path / path, **options)
    assert not list(tmp_path.iterdir())
