"""Edits made from the explorer's side panel, without a browser."""

import io
import random
from pathlib import Path
from unittest.mock import Mock, call

import numpy as np
import pandas as pd
import pytest

import tfnb
from tests.helpers.support import manifest, svg_texts
from tests.widgets.test_widgets import send
from tfnb.views.explorer.editing.history import EditCall

pytestmark = pytest.mark.usefixtures("empty_folder")


def offered(explorer, node=None):
    if node:
        explorer.selection = node
    return {offer["kind"]: offer for offer in explorer._viewer.edits["offers"]}


def edit(explorer, node, kind, text=""):
    """Selects a node and takes up an offer, and returns the panel's error."""
    offer = offered(explorer, node)[kind]
    message = {"kind": kind, "targets": offer["targets"], "text": text or offer["text"]}
    return send(explorer, do="edit", **message).edits.get("error")


def boxes(explorer):
    return [item["name"] for item in explorer._viewer.view["items"].values()]


def assert_the_code_repeats(explorer, /, **variables):
    exec(explorer.python, variables)
    assert variables["edited"].to_proto() == explorer.edited.to_proto()
    assert not tfnb.diff(variables["edited"], explorer.edited).changes


@pytest.mark.parametrize(
    ("node", "kinds"),
    [
        ("image", "rename"),
        ("conv_1/Relu", "rename scope bypass_scope bypass input output"),
        ("conv_1/kernel", "rename scope bypass_scope weight input"),
        ("probabilities", "rename bypass"),
        (["pool", "image"], ""),
        (["pool", "probabilities"], "output"),
    ],
)
def test_only_what_applies_is_offered(node, kinds):
    assert list(offered(tfnb.explore("digits"), node)) == kinds.split()


def test_a_whole_layer_is_bypassed_or_else_the_panel_says_why_not():
    explorer = tfnb.explore("digits")
    assert "cannot take" in edit(explorer, "conv_2/Relu", "bypass_scope") and not explorer.python
    assert not edit(explorer, "conv_3/Relu", "bypass_scope")
    assert not [node for node in explorer.edited if node.name.startswith("conv_3/")]
    assert explorer.selection == ("conv_2/Relu",)  # Without one, the panel would hide its Undo.
    assert_the_code_repeats(explorer)


def test_every_kind_of_edit_with_undo_and_redo():
    explorer = tfnb.explore("digits")
    states = [explorer.edited.to_proto()]
    for step in (
        ("image", "rename", "pixels"),
        ("conv_2/Conv2D", "scope", "middle"),
        ("middle/Relu", "bypass"),
        ("conv_3/kernel", "weight", "0.5"),
        ("conv_1/Relu", "input"),
        ("pool", "output"),
    ):
        assert not edit(explorer, *step)
        assert_the_code_repeats(explorer)
        states.append(explorer.edited.to_proto())
    edited = explorer.edited
    assert edited["conv_1/Relu"].op == "Placeholder" and "probabilities" not in edited
    assert (edited["conv_3/kernel"].attrs["value"].numpy() == 0.5).all()
    assert explorer.graph.to_proto() == states[0] and explorer.graph["middle/Conv2D"]
    for action, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in [*expected, expected[-1]]:
            send(explorer, do=action)
            assert explorer.edited.to_proto() == state


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (("pool", "rename", "image"), "'image'"),
        (("pool", "rename", "a b"), "'a b'"),
        (("pool", "rename", " "), "type another name"),
        (("conv_1/kernel", "weight", "[1, 2]"), "conv_1/"),
        (("conv_1/kernel", "weight", "missing.npy"), "missing.npy"),
        (("conv_1/kernel", "weight", "nothing"), "no variable 'nothing'"),
        (("conv_1/kernel", "weight", "open('made', 'w')"), "cannot read"),
        (("conv_1/kernel", "weight", "{1: 2}"), "conv_1/kernel"),
    ],
)
def test_a_mistake_is_shown_in_the_panel_and_changes_nothing(step, said):
    explorer = tfnb.explore("digits")
    graph = explorer.edited
    assert said in edit(explorer, *step) and "together" not in explorer._viewer.edits["error"]
    assert explorer.edited is graph and not explorer.python and not list(Path().iterdir())
    explorer.selection = "image"
    assert "error" not in explorer._viewer.edits


def test_the_view_stays_and_speaks_of_the_edited_graph():
    colours = pd.Series({"block_3/add": 1.0, "image": 2.0})
    explorer = tfnb.explore("tiny_resnet", input_shapes={"image": [5, 32, 32, 3]}, colors=colours)
    explorer._tools.table.value = True
    explorer.selection = "block_3/conv_a/Conv2D"
    explorer._viewer.navigator.graph_view.groups.keep_open()
    before, layout = boxes(explorer), explorer._viewer.view["of"]
    assert not edit(explorer, "block_3/add", "rename", "block_3/sum")
    assert explorer.selection == ("block_3/sum",) == tuple(explorer._viewer.page["selected"])
    changed = [pair for pair in zip(before, boxes(explorer), strict=True) if len(set(pair)) > 1]
    assert changed == [("block_3/add", "block_3/sum"), ("add", "sum")]  # The box and its frame.
    assert explorer._viewer.view["of"] == layout and explorer.colors["block_3/sum"] == 1
    assert not edit(explorer, "image", "rename", "pixels")
    assert explorer.input_shapes == {"pixels": (5, 32, 32, 3)}
    assert "pixels" in svg_texts(explorer.svg) and explorer.search("image") == []
    assert not edit(explorer, "stem/Relu", "input") and explorer.input_shapes == {}
    for _ in range(2):
        send(explorer, do="undo")
    assert explorer.input_shapes == {"image": (5, 32, 32, 3)}


def test_a_search_follows_the_edits():
    explorer = tfnb.explore("digits")
    assert len(explorer.search("Relu(x)")) == 3
    assert not edit(explorer, None, "bypass")
    assert explorer._viewer.panel["search"]["count"] == 2 and explorer.selection == ("conv_1/norm",)
    assert explorer._viewer.panel["search"]["at"] is None
    send(explorer, do="hit", by=1)
    assert explorer.selection == ("conv_2/Relu",)
    send(explorer, do="undo")
    assert explorer._viewer.panel["search"]["at"] == 1


def test_a_cut_at_several_nodes():
    explorer = tfnb.explore("digits")
    assert not edit(explorer, ["conv_1/Relu", "pool"], "output")
    assert "edit.cut(outputs=['conv_1/Relu', 'pool'])" in explorer.python


def test_a_node_in_a_branch_is_not_cut():
    text = """
x = Placeholder(dtype=float32)
p = Placeholder(dtype=bool)
s = Switch(x, p)
y = Neg(s)
"""
    assert list(offered(tfnb.explore(tfnb.parse(text)), "y")) == ["rename", "bypass"]


def test_a_stored_function_leads_to_its_copy_in_the_model():
    explorer = tfnb.explore("tffunction")
    (function,) = explorer.graph.functions.values()
    send(explorer, do="enter", name=function.name)
    assert not offered(explorer, function.nodes[0].name)
    (copy,) = explorer._viewer.edits["copies"]
    send(explorer, do="copy", name=copy)
    assert explorer.selection == (copy,) and not edit(explorer, None, "bypass")
    assert_the_code_repeats(explorer)
    explorer._edits._compare.click()
    assert "differs by up to" in explorer._edits._outcome.value


@manifest(lambda entry: entry["path"] == "sm_tf2_keras_lstm")
def test_edits_inside_a_loop_keep_the_selection(entry, corpus):
    explorer = tfnb.explore(corpus / entry["path"])
    assert not edit(explorer, "sequential/lstm/while/mul_1", "rename", "kept")
    assert explorer.selection == ("kept",) and explorer.search("kept") == ["kept"]
    assert not edit(explorer, None, "bypass")
    assert explorer.edited[explorer.selection[0]].op == "Sigmoid"
    assert_the_code_repeats(explorer)


def test_a_selected_scope_is_renamed_and_stays_selected():
    explorer = tfnb.explore("tiny_resnet")
    explorer.selection = "block_3/add"
    items = explorer._viewer.view["items"]
    send(explorer, do="click", item=next(k for k in items if items[k]["name"] == "block_3"))
    selected = explorer.selection
    assert list(offered(explorer)) == ["scope", "bypass_scope"]
    assert not edit(explorer, None, "scope", "last")
    assert explorer.selection == tuple(name.replace("block_3", "last") for name in selected)
    assert explorer._viewer.panel["name"] == "last"


def test_a_bypass_passes_on_the_data_and_not_the_constant():
    text = "x = Placeholder(dtype=float32, shape=[])\ny = Mul(2.0, x)\nz = Neg(y)"
    explorer = tfnb.explore(tfnb.parse(text))
    assert not edit(explorer, "y", "bypass")
    assert explorer.edited["z"].inputs == ("x",) == explorer.selection


def test_hostile_names_are_quoted_in_the_code():
    name, made = "w'\"\\\n<b>); exit() #", Mock()
    exec(EditCall("", "rename", (name, name)).code, {"edit": made})
    exec(EditCall("", "cut", (), {"inputs": [name]}).code, {"edit": made})
    assert made.mock_calls == [call.rename(name, name), call.cut(inputs=[name])]


def test_hostile_paths_are_quoted_in_the_code():
    explorer, path = tfnb.explore(tfnb.save("digits", "it's &amp; #.pb")), "') + 1 #.npy"
    np.save(path, np.arange(10))
    assert not edit(explorer, "dense/bias", "weight", path)
    assert_the_code_repeats(explorer)
    assert "&amp;amp;" in explorer._edits._code.value


def test_a_graph_with_no_name_goes_by_the_explorer():
    explorer = tfnb.explore(tfnb.load("digits"))
    assert not edit(explorer, "image", "rename", "pixels")
    assert_the_code_repeats(explorer, explorer=explorer)


def test_a_notebooks_variables_give_weights_and_name_the_graph(shell):
    shell.cell("import tfnb, numpy as np\ng = tfnb.example('digits')\nbias = np.arange(10.0)")
    explorer = shell.cell("it = %tfgraph explore g\nit")
    assert not edit(explorer, "dense/bias", "weight", "bias")
    assert "edit = g.edit()" in explorer.python and "'dense/bias', bias)" in explorer.python
    assert_the_code_repeats(explorer, **shell.user_ns)
    shell.cell("bias[:] = 0; g = None")
    assert not edit(explorer, "pool", "rename", "mean")
    assert explorer.edited["dense/bias"].attrs["value"].numpy().tolist() == list(range(10))
    assert "edit = it.graph.edit()" in explorer.python and "it.weights[0]" in explorer.python
    assert_the_code_repeats(explorer, **shell.user_ns)


def test_the_code_stays_true_when_a_file_is_used_again():
    explorer = tfnb.explore("digits")
    for name, value in (("dense/bias", np.arange(10)), ("conv_1/gamma", np.ones(16))):
        np.save("new.npy", value)
        assert not edit(explorer, name, "weight", "new.npy")
    assert explorer.python.count("np.load") == 1
    assert_the_code_repeats(explorer, explorer=explorer)


def test_a_bypassed_output_is_compared_with_what_took_its_place():
    explorer = tfnb.explore("digits")
    assert not edit(explorer, "probabilities", "bypass")
    explorer._edits._compare.click()
    assert "probabilities: differs by up to" in explorer._edits._outcome.value


def test_an_uploaded_weight_is_kept_only_if_it_fits():
    explorer = tfnb.explore("digits")
    viewer = explorer._viewer

    def upload(array):
        np.save(data := io.BytesIO(), array)
        for step in ({"step": "start", "names": ["b.npy"]}, {"step": "piece", "index": 0}):
            viewer._on_message(viewer, {"do": "upload", **step}, [data.getvalue()])
        return send(explorer, do="upload", step="end", targets=["dense/bias"]).edits.get("error")

    assert upload(np.ones(3)) and upload(np.array([{}])) and not list(Path().rglob("*.npy"))
    assert not upload(np.ones(10)) and "np.load('uploads/b.npy')" in explorer.python
    assert_the_code_repeats(explorer)


def test_saving_asks_before_it_replaces_the_source():
    saved = tfnb.save("digits", "model.pb").read_bytes()
    explorer = tfnb.explore("model.pb")
    assert not edit(explorer, "image", "rename", "pixels")
    saving = explorer._edits._save_row
    saving.save.click()
    assert "pixels" in tfnb.load("model_edited.pb")
    saving.path.value = "model.pb"
    saving.save.click()
    assert "is the source" in saving.question.message.text
    assert not edit(explorer, "pool", "rename", "mean")
    saving.question.replace.click()  # The question was about another graph.
    assert Path("model.pb").read_bytes() == saved


@pytest.mark.parametrize("model", ["digits", "keras_digits"])
def test_the_comparison_sees_through_renames_and_cuts(model):
    explorer = tfnb.explore(model)
    first, *_, last = explorer.search("Relu(x)")

    def report():
        explorer._edits._compare.click()
        assert not explorer._edits._message.text
        return explorer._edits._outcome.value

    assert not edit(explorer, last, "rename", "end") and "no differences" in report()
    assert not edit(explorer, "end", "output") and not edit(explorer, first, "input")
    assert not explorer._edits._outcome.value
    assert ": equal" in report() and "removed" in report()
    kernel = tfnb.find(explorer.edited, "Conv2D(x, w)")[0]["w"].node.name
    assert not edit(explorer, kernel, "weight", "1") and "differs by up to" in report()


def test_a_saved_model_is_edited_and_saved_with_its_variables():
    explorer, images = tfnb.explore("keras_digits"), tfnb.example_digits()[0][:2]
    assert not offered(explorer, "saver_filename") and explorer._viewer.edits["hint"]
    kernel = "conv_1/kernel"
    assert offered(explorer, "net/conv_1/convolution/ReadVariableOp")["weight"]["targets"] == [
        kernel
    ]
    assert not edit(explorer, kernel, "weight", "0")
    assert "zeros" in str(explorer._viewer.panel) and "100.0%" in str(explorer._viewer.panel)
    assert_the_code_repeats(explorer)
    explorer._edits._save_row.save.click()
    saved = tfnb.load("keras_digits_edited")
    scores = tfnb.run(saved, {"image": images})["scores"]
    assert saved[kernel].op == "VarHandleOp"
    np.testing.assert_allclose(scores[0], scores[1], rtol=1e-6)  # The image no longer counts.


def test_opening_another_model_leaves_the_code():
    explorer = tfnb.explore()
    opener = explorer.children[0]
    opener.example.value = "digits"
    assert not edit(explorer, "image", "rename", "pixels")
    code = explorer.python
    opener.example.value = "tfadd"
    assert code in explorer._closed_edits.text and not explorer.python


@manifest(lambda entry: entry["path"] in ("sm_tf2_keras_lstm", "kws_lstm.pb", "if_functions.pbtxt"))
@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_random_edits_of_real_models(entry, corpus):
    """Whatever is offered either works or is refused in the panel, and the code keeps up."""
    explorer, chance = tfnb.explore(corpus / entry["path"]), random.Random(0)
    for number in range(10):
        send(explorer, do="click", item=chance.choice(list(explorer._viewer.view["items"])))
        if kinds := list(offered(explorer)):
            kind, before = chance.choice(kinds), explorer.python
            text = {"rename": f"n{number}", "scope": f"s{number}", "weight": "1"}.get(kind, "")
            assert bool(edit(explorer, None, kind, text)) == (explorer.python == before)
            assert all(name in explorer.graph for name in explorer.selection)
    assert_the_code_repeats(explorer)
