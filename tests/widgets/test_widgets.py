"""The widgets' Python side. The tests in a browser cover the page."""

import json
import random
import shlex

import numpy as np
import pandas as pd
import pytest

import tfnb
from tests.helpers.support import manifest, svg_texts
from tfnb.views.explorer.colours import MODES


def send(explorer, **message):
    """Does what the page does, and returns the viewer."""
    viewer = explorer._viewer
    viewer._on_message(viewer, {"picture": viewer.view["picture"], **message}, [])
    assert not viewer.status["error"]
    json.dumps([viewer.view, viewer.paint, viewer.panel, viewer.page], allow_nan=False)
    return viewer


@manifest()
def test_wandering_through_real_models(entry, corpus):
    """Whatever is clicked, a node that is asked for ends up in a selected box."""
    graph, chance = tfnb.load(corpus / entry["path"]), random.Random(0)
    explorer = tfnb.explore(graph)
    explorer._tools.table.value = True
    for mode in MODES:
        explorer.colors = mode
        items = list(explorer._viewer.view["items"])
        viewer = send(explorer, do="click", item=chance.choice(items))
        assert viewer.panel["title"]
        send(explorer, do="trace", way=chance.choice(["up", "down"]))
        send(explorer, do=chance.choice(["open", "open", "close"]), item=chance.choice(items))
    send(explorer, do="leave", depth=0)
    for node in chance.choices(graph.nodes, k=2 if len(graph) < 2000 else 0):
        explorer.selection = node.name
        assert viewer.paint["selected"] and viewer.panel["name"] == node.name


def test_the_page_gets_only_the_view():
    explorer = tfnb.explore(tfnb.example("tiny_resnet"))
    assert "block_2/conv_a" not in json.dumps(explorer._viewer.get_state())


def test_search():
    explorer = tfnb.explore(tfnb.example("digits"))
    assert explorer.search("strides=[1,2") == ["conv_2/Conv2D"] == list(explorer.selection)
    assert explorer.search("RELU conv_3") == ["conv_3/Relu"]
    assert explorer.search("same") == [f"conv_{n}/Conv2D" for n in (1, 2, 3)]
    assert explorer.search("nothing") == [] and explorer.selection == ()


def test_a_hit_closes_what_the_last_one_opened():
    def searched(*steps):
        explorer = tfnb.explore(tfnb.example("tiny_resnet"))
        for step in steps:
            if step == "click":
                send(explorer, do="click", item="n0")
            else:
                assert explorer.search(step)
        return svg_texts(explorer._viewer.view["svg"])

    late, early = "block_3/conv_a/Conv2D", "block_2/conv_a/Conv2D"
    assert searched(early) != searched() != searched(late)
    assert searched(early, late) == searched(late)
    assert searched(early, "image") == searched()
    assert searched(early, "click", "image") == searched(early)


def test_the_selection_can_be_watched_and_is_checked():
    explorer, seen = tfnb.explore(tfnb.example("digits")), []
    explorer.observe(lambda change: seen.append(change.new), "selection")
    send(explorer, do="click", item="n0")
    explorer.selection = ["pool:0", "probabilities"]
    assert seen == [("image",), ("pool", "probabilities")]
    with pytest.raises(tfnb.TfnbError, match="did you mean 'pool'"):
        explorer.selection = "pol"


def test_colours():
    explorer = tfnb.explore(tfnb.example("digits"), colors=pd.Series({"pool": 1, "image": 5}))
    assert [entry[0] for entry in explorer._viewer.paint["legend"][:4]] == [
        "1",
        "3",
        "5",
        "no value",
    ]
    explorer.colors = "multiply-adds"
    assert explorer._viewer.paint["legend"][2][0] == "147k"
    with pytest.raises(tfnb.TfnbError, match="did you mean 'dtype'"):
        explorer.colors = "dtypes"


def test_own_colours_do_not_stop_a_step_into_a_function():
    explorer = tfnb.explore(tfnb.example("tffunction"), colors={"x_const": 1})
    (function,) = explorer.graph.functions
    assert send(explorer, do="enter", name=function).paint["legend"][0][0] == "no value"


def test_stepping_into_a_hexagon_node():
    explorer = tfnb.explore(tfnb.hexagon(tfnb.example("digits_eight_bit")))
    viewer = send(explorer, do="enter", name="remote_fused_graph_execute_node")
    assert len(viewer.view["crumbs"]) == 2 and "QuantizedConv2D" in svg_texts(explorer.svg)


def fusion():
    form = tfnb.fusion_form("detector", "box_encodings,logits", "detection_boxes", 'op: "A b"')
    form._mend_button.click()
    form._apply.click()
    return form


def hexagon():
    form = tfnb.hexagon_form("digits")
    form._prepare.click()
    form._rewrite.click()
    return form


def header():
    form = tfnb.header_form("digits", "tfadd")
    form._defaults.value = ""
    return form


@pytest.mark.parametrize("make", [fusion, hexagon, header])
@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_the_printed_call_and_command_repeat_the_result(make, tfnb_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    form = make()
    form._save.click()
    (written,) = tmp_path.iterdir()
    saved = written.read_bytes()
    written.unlink()
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0 and written.read_bytes() == saved
    form.result = eval(form.python)
    written.unlink()
    form._save.click()
    assert written.read_bytes() == saved


def test_a_change_withdraws_the_result_and_errors_stay_beside_their_fields():
    form = fusion()
    form._attrs.value = "attr {"
    assert form.result is None and "closing brace" in form._attrs.message.text
    assert form._attrs.value == "attr {" and not form._message.text


def test_the_hexagon_form_compares_on_every_sample(tfnb_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = tfnb.example_digits()
    np.savez("labelled.npz", image=images[:20], label=labels[:20])
    form = tfnb.hexagon_form("digits")
    form._samples.value = "labelled.npz"
    for field, wrong, right in ((form._labels, "lable", "label"), (form._kept, "dens", "dense")):
        field.value = wrong
        form._prepare.click()
        assert repr(wrong) in field.message.text and not form._message.text
        field.value = right
    form._prepare.click()
    _, _, printed = tfnb_cli(*shlex.split(form.shell)[1:])
    error = f"differs by up to {form._prepared.comparison.outputs[0].error:.3g}"
    for words in ("20 samples", error, "Accuracy", "Adds the most", "Kept in float"):
        assert words in form._report.value and words in printed
    assert form._prepared.comparison.plot.svg in form._report.value


def test_completion():
    field = tfnb.fusion_form("detector")._ends["inputs"]
    field.value = "logits, box_enc"
    assert "logits, box_encodings" in field.control.options


@pytest.mark.parametrize(
    "line",
    [
        "explore digits",
        "form fuse digits",
        "form hexagon digits",
        "form header digits",
        "form gallery",
    ],
)
def test_a_saved_notebook_is_not_blank(line, shell):
    bundle = shell.cell(f"%tfgraph {line}")._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert len(bundle.get("image/svg+xml") or bundle["text/html"]) > 1000


def test_new_input_shapes_keep_what_is_open_and_selected():
    explorer = tfnb.explore("tiny_resnet")
    explorer.selection = "block_3/conv_a/Conv2D"
    names = [item["name"] for item in explorer._viewer.view["items"].values()]
    explorer.input_shapes = {"image": [5, 32, 32, 3]}
    assert [item["name"] for item in explorer._viewer.view["items"].values()] == names
    assert explorer.selection == ("block_3/conv_a/Conv2D",)
    assert "float32 5×" in str(explorer._viewer.panel)
    with pytest.raises(tfnb.TfnbError, match="did you mean 'image'"):
        explorer.input_shapes = {"imag": [1]}


def test_a_trace_from_inside_a_repeat_lights_only_what_follows():
    explorer = tfnb.explore("tiny_resnet")
    explorer.selection = "block_1/conv_b/Conv2D"
    viewer = send(explorer, do="trace", way="down")
    lit = {viewer.view["items"][key]["name"] for key in viewer.paint["lit"]}
    assert "block_1/conv_b/Conv2D" in lit and "block_1/conv_a/Conv2D" not in lit
    assert "block_1/conv_a/Conv2D" in {item["name"] for item in viewer.view["items"].values()}


def test_naming_a_node_inside_a_small_graphs_call_opens_it():
    inner, explorer = "func_call/add_0", tfnb.explore("tffunction")
    assert "Add" not in svg_texts(explorer.svg)
    explorer.selection = inner
    assert explorer.selection == (inner,) and explorer.graph[inner].op == "Add"
    for shown in (tfnb.explore, tfnb.diagram):
        assert "Add" in svg_texts(shown("tffunction", colors={inner: 1}).svg)


def test_a_click_on_a_layer_offers_to_fuse_all_of_it(exports):
    form = tfnb.fusion_form(exports / "transformer")
    items = form._viewer.view["items"]
    layer = next(key for key in items if items[key]["name"] == "net/layer_normalization")
    send(form, do="click", item=layer)
    assert form._mend_button.description == "Pick all of net/layer_normalization"
    assert not form.python
    form._mend_button.click()
    assert "3 more regions" in form._boundary.value
