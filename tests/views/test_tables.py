import csv
import io
import json

import numpy as np
import pytest

import tfnb
from tests.helpers.support import RESNET, TEXT, manifest, sketch
from tfnb.core.builder import Builder
from tfnb.core.graph import Graph
from tfnb.model.roles import roles
from tfnb.views import export

TABLES = [tfnb.nodes, tfnb.edges, tfnb.op_counts, tfnb.scopes, tfnb.attrs, tfnb.weights]


def test_nodes_and_edges_have_dtypes_and_port_names():
    build = Builder()
    x = build.add("Placeholder", dtype="float32", name="in/x")
    top = build.add("TopKV2", x, 3, name="top")
    build.add_node("Neg", [top.outputs[1]], {}, name="neg", control_inputs=[x])
    nodes = tfnb.nodes(build.graph()).set_index("name")
    assert nodes.loc["in/x", ["scope", "family", "dtype"]].tolist() == ["in", "input", "float32"]
    assert nodes.loc["top", "outputs"] == 2
    assert nodes.loc["neg", ["inputs", "control_inputs"]].tolist() == [("top:1",), ("in/x",)]
    edges = tfnb.edges(build.graph())
    assert edges.iloc[2].tolist() == ["top", 1, "indices", "neg", 0, "x", "int32", None, False]
    assert edges.iloc[3].dropna().tolist() == ["in/x", "neg", True]


def test_weights_scopes_attrs_and_counts():
    kernel = tfnb.load(RESNET)["dense/kernel"].attrs["value"].numpy()
    row = tfnb.weights(RESNET).set_index("name").loc["dense/kernel"]
    assert (row["dtype"], row["shape"], row["bytes"]) == ("float32", (16, 10), 640)
    expected = [kernel.min(), kernel.max(), kernel.mean(), kernel.std(), 0]
    assert row[["min", "max", "mean", "std", "sparsity"]].tolist() == pytest.approx(expected, 1e-5)
    scopes = tfnb.scopes(RESNET, input_shapes={"image": [1, 32, 32, 3]}).set_index("scope")
    assert scopes.loc["dense"].tolist() == [1, 6, 170, 680, 160, 80]
    assert tfnb.op_counts(RESNET).set_index("op").loc["Conv2D", "count"] == 7
    attrs = tfnb.attrs(RESNET).set_index(["node", "attr"])["value"]
    assert attrs["stem/Conv2D", "strides"] == (1, 2, 2, 1)
    assert attrs["stem/Conv2D", "padding"] == "SAME"


@pytest.mark.parametrize("table", TABLES)
def test_an_empty_table_has_the_same_dtypes(table):
    kinds = [[dtype.name for dtype in table(g, functions=True).dtypes] for g in (Graph(), RESNET)]
    assert kinds[0] == kinds[1]


@manifest()
def test_every_table_of_every_corpus_graph(corpus, entry):
    graph = tfnb.load(corpus / entry["path"])
    about = tfnb.summary(graph)
    assert len(tfnb.nodes(graph)) == entry["nodes"] and len(tfnb.edges(graph)) == about.edges
    assert len(tfnb.nodes(graph, functions=True)) == about.nodes + about.function_nodes
    for table in TABLES:
        frame = table(graph, functions=True).head(2000)
        assert len(json.loads(export.as_json(frame))) == len(frame)
        assert len(list(csv.reader(io.StringIO(export.as_csv(frame))))) == len(frame) + 1
        assert export.as_text(frame).count("\n") == len(frame) + 1


def test_csv_keeps_names_from_becoming_formulas():
    rows = list(csv.DictReader(io.StringIO(export.as_csv(tfnb.nodes(sketch("=1+1 NoOp"))))))
    assert rows[0]["name"] == "'=1+1"
    weights = tfnb.weights(tfnb.parse(TEXT.replace("1.5 }", "-1.5 }")))
    assert next(csv.DictReader(io.StringIO(export.as_csv(weights))))["min"] == "-1.5"


@manifest(lambda entry: "outputs" in entry)
def test_likely_inputs_and_outputs_are_the_real_ones(corpus, entry):
    about = tfnb.summary(corpus / entry["path"])
    assert {spec.name for spec in about.outputs} == set(entry["outputs"])
    inputs = {"wav_data"} if "inputs_note" in entry else {i["name"] for i in entry["inputs"]}
    assert {spec.name for spec in about.inputs} == inputs


@pytest.mark.parametrize(
    ("path", "parameters", "inputs"),
    [
        # LeNet: 5·5·32+32 + 5·5·32·64+64 + 3136·1024+1024 + 1024·10+10, without RMSProp's slots.
        ("lenet_train_queues.pbtxt", 3_274_634, ["fifo_queue_Dequeue", "fifo_queue_Dequeue:1"]),
        ("regression_train.pb", 2, ["x", "y"]),
        # An LSTM of 32 units on 3 features, and a dense layer, without Adam's slots.
        ("sm_tf2_keras_lstm", 4 * 32 * (3 + 32 + 1) + 33, ["serving_default_input_1:0"]),
    ],
)
def test_training_machinery_is_left_out(corpus, path, parameters, inputs):
    about = tfnb.summary(corpus / path)
    assert about.parameters == parameters
    assert [spec.name for spec in about.inputs] == inputs
    assert not [spec for spec in about.outputs if spec.name.startswith(("save", "init"))]


def test_roles():
    expected = {
        "x Placeholder": "model",
        "w VariableV2": "model",
        "w/zeros Const": "initializer",
        "w/Assign Assign w w/zeros": "initializer",
        "w/read Identity w": "model",
        "loss Mul x w/read": "model",
        "gradients/Shape Shape loss": "gradient",
        "w/Momentum VariableV2": "optimizer",
        "w/Momentum/read Identity w/Momentum": "optimizer",
        "update ApplyMomentum w w/Momentum gradients/Shape": "optimizer",
        "train NoOp ^update": "optimizer",
        "init NoOp ^w/Assign": "initializer",
        "save/file Placeholder": "saver",
        "save/SaveV2 SaveV2 save/file w w/Momentum": "saver",
        "save/done Identity save/file ^save/SaveV2": "saver",
        "log ScalarSummary loss": "summary",
    }
    graph = sketch(*expected)
    assert list(roles(graph).values()) == list(expected.values())
    about = tfnb.summary(graph)
    assert [spec.name for spec in (*about.inputs, *about.outputs)] == ["x", "loss"]


def test_an_iterator_offers_each_of_its_outputs():
    build = Builder()
    kinds = {"output_types": ["float32", "int64"], "output_shapes": [[None, 4], [None]]}
    batch = build.add("IteratorGetNext", build.add("AnonymousIterator", **kinds), **kinds, name="b")
    build.add("MatMul", batch.outputs[0], np.ones((4, 2), "float32"))
    found = [str(spec) for spec in tfnb.summary(build.graph()).inputs]
    assert found == ["b (float32 ?×4)", "b:1 (int64 ?)"]
