"""What a real kernel keeps of its widgets, and what it sends for a notebook to save."""

import base64
import re

import pytest

from tests.helpers.support import svg_texts

VIEW = "application/vnd.jupyter.widget-view+json"
LINES = [
    "explore digits",
    "explore",
    "form fuse digits",
    "form hexagon digits",
    "form header digits",
    "form gallery",
]


@pytest.fixture(scope="module", autouse=True)
def counting(kernel):
    kernel.run(
        "import gc, ipywidgets as w\n"
        "def count(kind): return sum(issubclass(type(x), kind) for x in gc.get_objects())"
    )


@pytest.mark.parametrize("line", LINES)
def test_running_a_cell_again_frees_its_last_widget(line, kernel):
    counts = []
    for _ in range(3):
        kernel.run(f"it = %tfgraph {line}\nit", cell_id="again")
        counts.append(kernel.value("(count(w.Widget), count(tfnb.Graph))"))
    assert counts[1] == counts[2]


def test_a_box_of_explorers_is_freed_and_so_is_a_cell_without_an_id(kernel):
    before = kernel.value("count(tfnb.Explorer)")
    for _ in range(3):
        kernel.run("pair = w.HBox([tfnb.explore('tfadd'), w.VBox([tfnb.explore('tfadd')])])\npair")
    assert kernel.value("count(tfnb.Explorer)") == before + 2


def test_closing_frees_every_part(kernel):
    kernel.run("gc.collect()")
    before = kernel.value("count(w.Widget)")
    kernel.run("closing = tfnb.fusion_form('digits')\nclosing", cell_id="closing")
    assert kernel.value("count(w.Widget)") > before + 20
    kernel.run("closing.close(); del closing")
    kernel.run("gc.collect()")
    assert kernel.value("count(w.Widget)") == before


def test_what_another_cell_shows_stays_open(kernel):
    make = "a, b = tfnb.explore('tfadd'), tfnb.explore('tfadd')"
    kernel.run(make, cell_id="make")
    kernel.run("a", cell_id="show")
    kernel.run("display(w.HBox([b]))", cell_id="nest")
    assert "comm_close" not in [m["msg_type"] for m in kernel.messages(make, cell_id="make")]


def test_a_kept_widget_opens_again_as_it_was(kernel):
    kernel.run("kept = []")
    for _ in range(2):
        kernel.run("kept.append(tfnb.explore('digits')); kept[-1].selection = 'pool'", "keep")
    messages = kernel.messages("kept[0]", cell_id="later")
    opened = [m["content"] for m in messages if m["msg_type"] == "comm_open"]
    shown = next(m["content"]["data"] for m in messages if m["msg_type"] == "display_data")
    assert opened[-1]["comm_id"] == shown[VIEW]["model_id"]
    assert set(re.findall(r"IPY_MODEL_(\w+)", str(opened))) <= {c["comm_id"] for c in opened}
    assert any(c["data"]["state"].get("panel", {}).get("name") == "pool" for c in opened)


def picture(output):
    (data,) = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', output["data"]["text/html"])
    return base64.b64decode(data).decode()


def test_the_still_follows_the_view_and_a_selection_does_not_resend_it(kernel):
    live, still = kernel.run("it = tfnb.explore('digits')\nit", cell_id="still")
    assert VIEW in live["data"] and "Run this cell" in still["data"]["text/html"]
    assert {"Softmax", "convolution"} <= set(svg_texts(picture(still)))
    assert kernel.run("it.selection = 'pool'") == []
    (update,) = kernel.run("it.colors = 'dtype'")
    assert update["transient"] == still["transient"] and "float32" in svg_texts(picture(update))


def test_a_forms_still_has_its_proof(kernel):
    kernel.run("it = tfnb.fusion_form('digits', 'pool', 'probabilities')\nit", cell_id="still")
    (update,) = kernel.run("it._apply.click()")
    assert "probabilities: equal" in update["data"]["text/html"]
