"""The pass `rename_node`."""

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.pass_graphs import X, graph_of


def renaming(old, new):
    return f"rename_node(old_node_name='{old}', new_node_name='{new}')"


@pytest.fixture
def graph():
    return graph_of(
        "parts = Split(3, x, num_split=2)",
        "parts_1 = Neg(parts[0], control_inputs=[parts])",
        "y = Add(parts_1, parts[1])",
    )


def test_edges_keep_their_ports_and_nothing_else_changes(graph):
    renamed = tfnb.transform(graph, "x", "y", renaming("parts", "a/b"))
    changes = {
        "parts": {"name": "a/b"},
        "parts_1": {"inputs": ["a/b"], "control_inputs": ["a/b"]},
        "y": {"inputs": ["parts_1", "a/b:1"]},
    }
    expected = (node.replace(**changes.get(node.name, {})) for node in graph)
    assert [node.to_proto() for node in renamed] == [node.to_proto() for node in expected]


def test_later_passes_and_samples_follow_the_ends(graph):
    recipe = [renaming("x", "in"), renaming("y", "out"), "strip_unused_nodes obfuscate_names"]
    report = tfnb.transform_report(graph, "x", "y", recipe, samples=X, verify=True)
    assert [step.changed_results for step in report.steps] == [False] * 4
    found = tfnb.run(report.graph, {"in": X["x"]}, "out")["out"]
    np.testing.assert_equal(found, tfnb.run(graph, X, "y")["y"])


def test_a_colocation_follows(graph):
    near = {"_class": [b"loc:@parts"]}
    graph = graph.with_nodes(n.replace(attrs=near) if n.name == "y" else n for n in graph)
    renamed = tfnb.transform(graph, "x", "y", renaming("parts", "halves"))
    assert renamed["y"].attrs["_class"] == ("loc:@halves",)


def test_a_saved_model_keeps_its_keys(exports, tmp_path):
    before = tfnb.transform(exports / "cnn", transforms="remove_device")
    (spec,) = next(iter(before.signatures.values())).inputs.values()
    after = tfnb.transform(exports / "cnn", transforms=renaming(spec.name.split(":")[0], "pixels"))
    with saved_models.quietly():
        tfnb.save(after, f"{tmp_path}/new/")
    assert "pixels" in after
    feeds = saved_models.feeds_for("cnn", before)
    saved_models.assert_same(tfnb.run(tmp_path / "new", feeds), tfnb.run(exports / "cnn", feeds))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("prats", "z", "no node 'prats'.*did you mean 'parts'"),
        ("parts:1", "z", "is a tensor, and its node is 'parts'"),
        ("parts", "y", "already a node named 'y'"),
        ("parts", "a b", "TensorFlow refuses the name 'a b'"),
    ],
)
def test_a_mistake_is_named(graph, old, new, said):
    with pytest.raises(tfnb.TfnbError, match=said):
        tfnb.transform(graph, "x", "y", renaming(old, new))
