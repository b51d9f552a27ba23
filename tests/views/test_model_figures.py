"""The figures and names that tables, diagrams and the explorer show of a SavedModel."""

import numpy as np
import pandas as pd
import pytest

import tfnb
from tests.helpers import saved_models, support
from tfnb.core import edits


def test_a_layer_has_its_parameters_and_its_cost(exports, tfnb_cli):
    table = tfnb.scopes(exports / "keras_cnn").set_index("scope")
    columns = ["parameters", "multiply_adds"]
    assert table.loc["net/stem", columns].tolist() == [3 * 3 * 3 * 4 + 4, 24_300]
    assert "costs for one example" in table._repr_html_()
    assert "costs for one example" in tfnb_cli("table", exports / "keras_cnn", "--of", "scopes")[2]
    four = tfnb.scopes(exports / "keras_cnn", input_shapes={"image": [4, 17, 17, 3]})
    assert four.set_index("scope").loc["net/stem", "multiply_adds"] == 4 * 24_300


def test_a_recurrent_layer_costs_each_of_its_steps(corpus):
    table = tfnb.scopes(corpus / "sm_tf2_keras_lstm").set_index("scope")
    layer = table.loc["sequential/lstm", ["parameters", "multiply_adds"]]
    assert layer.tolist() == [(3 + 32 + 1) * 128, 5 * (3 + 32) * 128]


@pytest.mark.parametrize(("bound", "cost"), [("7", 3 * 8), ("0", 0), ("n", pd.NA)])
def test_a_loops_cost_is_known_only_if_it_counts_to_a_known_bound(bound, cost):
    graph = tfnb.parse(
        f"def go(i: int32, n: int32, m: float32):\n    return Less(i, {bound})\n"
        "def step(i: int32, n: int32, m: float32):\n    return AddV2(i, 2), n, MatMul(m, m)\n"
        "x = Placeholder(dtype=float32, shape=[2, 2])\ncount = Placeholder(dtype=int32, shape=[])\n"
        "y = While([1, count, x], cond=go, body=step)"
    )
    found = tfnb.nodes(graph).set_index("name").loc["y", "multiply_adds"]
    assert found is cost or found == cost


def test_a_waveform_is_no_batch():
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[None])\n"
        "y = MatMul(Reshape(x, [-1, 4]), [[1.0], [2.0], [3.0], [4.0]])"
    )
    table = tfnb.nodes(graph)
    assert table.columns.name is None and pd.isna(table["multiply_adds"].iloc[-1])


def assert_totals_agree(model):
    total, scopes = tfnb.summary(model).parameters, tfnb.scopes(model).query("depth == 1")
    assert tfnb.nodes(model)["parameters"].sum() == scopes["parameters"].sum() == total


@support.manifest()
def test_totals_agree_on_the_corpus(entry, corpus):
    with saved_models.quietly():
        assert_totals_agree(tfnb.load(corpus / entry["path"]))


@pytest.mark.parametrize("name", [*saved_models.SERVED, "no_signature", "unsigned"])
def test_totals_agree_on_saved_models(name, exports, corpus):
    assert_totals_agree(tfnb.load(saved_models.path_of(name, exports, corpus)))


def test_unscoped_nodes_have_a_row(corpus):
    table = tfnb.scopes(corpus / "espcn_x2.pb").set_index("scope")
    assert table.loc["(no scope)", "parameters"] == 21_284


def test_inputs_and_outputs_carry_their_keys(exports):
    texts = support.svg_texts(tfnb.diagram(exports / "cnn").svg)
    assert {"key image", "key features", "key scores"} <= set(texts)
    assert "key calls" in str(tfnb.diagram(exports / "flow"))


def test_the_magic_shows_the_model_and_returns_the_stored_graph(exports, shell):
    graph = shell.cell(f"%tfgraph {exports / 'keras_cnn'}")
    page = graph._repr_mimebundle_()["text/html"]
    assert "net/bend/Relu" not in graph and "<td>net/bend/Relu</td>" in page


@pytest.mark.parametrize("name", ["keras_cnn", "lstm", "flow", "no_signature"])
@pytest.mark.parametrize("as_stored", [False, True])
def test_python_finds_whatever_the_explorer_gives(name, as_stored, exports):
    stored = tfnb.load(exports / name)
    explorer = tfnb.explore(stored)
    explorer._tools.detail.value = as_stored
    found = explorer.search("a")
    assert len(found) > 5 and all(explorer.graph[hit].name == hit for hit in found)
    assert explorer.graph[explorer.selection[0]].name == found[0]
    assert explorer.graph.nodes == stored.nodes and tfnb.load(explorer.graph) is stored


def test_the_explorer_opens_on_the_model(exports):
    explorer = tfnb.explore(exports / "keras_cnn")
    assert (
        explorer.search("Relu") == ["net/bend/Relu"]
        and explorer.graph["net/bend/Relu"].op == "Relu"
    )
    explorer.selection = "net/stem/convolution"
    assert "24,300 for one example" in str(explorer._viewer.panel)


def test_the_forms_work_on_the_model(exports, tmp_path):
    form = tfnb.fusion_form(exports / "keras_cnn", "net/stem/BiasAdd", "net/bend/Relu")
    form._apply.click()
    assert form.result["net/bend/Relu"].inputs == ("fused",)
    form._path.value = "fused/"
    name, data = form._save_row._prepare_download()
    assert name == "fused.zip" and "fused" in tfnb.load(data)


def test_gradients_that_need_a_larger_batch_do_not_hide_the_models_costs():
    graph = tfnb.parse(
        """
        x = Placeholder(dtype=float32, shape=[-1, 2])
        y = MatMul(x, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
        """
    )
    shape = edits.constant("gradients/shape", tfnb.Tensor.from_array(np.int32([8, 3])))
    fixed = tfnb.Node("gradients/Reshape", "Reshape", ["y", shape.name], {"T": "float32"})
    explorer = tfnb.explore(graph.with_nodes([*graph, shape, fixed]))
    explorer.selection = "y"
    assert "6 for one example" in str(explorer._viewer.panel)
