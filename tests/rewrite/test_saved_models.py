"""Passes on a SavedModel's layers, and inside loops and branches."""

import re
from collections import Counter

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.exact_passes import EXACT

FOLD = "fold_constants fold_batch_norms fold_old_batch_norms"
FLOW = {"x": np.ones((1, 4, 4, 2), "float32"), "unread": 0.0}


def ops(graph):
    return Counter(node.op for part in (graph, *graph.functions.values()) for node in part.nodes)


def test_a_conv1d_keeps_one_convolution_and_one_bias(exports):
    report = tfnb.transform_report(exports / "keras_conv1d", transforms=FOLD, verify=True)
    computing = [n.op for n in report.graph if n.op not in ("Const", "Placeholder")]
    assert sorted(computing) == ["BiasAdd", "Conv2D", "ExpandDims", "Squeeze"]
    assert report.steps[-1].comparison.is_same


def test_the_report_and_diff_give_one_size():
    report = tfnb.transform_report("keras_digits", transforms="fold_constants")
    found = tfnb.diff("keras_digits", report.graph)
    said = [re.search(r"Size +(.*)", str(result))[1] for result in (report, found)]
    assert said[0] == said[1] and said[0].endswith("for the flat model and its variables")
    assert "the passes start from" in str(report)
    assert report.steps[-1].sizes[1] == found.totals["bytes"][1]


def test_every_batch_norm_of_a_keras_model_folds(exports):
    """They follow a Conv2D, a depthwise one, a dilated Conv1D and a Dense on a sequence."""
    folded = tfnb.transform(exports / "cnn", transforms=FOLD)
    found = ops(folded)
    # One bias for each of five layers, and the residual sum.
    assert not found["Mul"] and found["BiasAdd"] + found["AddV2"] == 6


@pytest.mark.parametrize(
    ("between", "reason"),
    [
        ("Reshape(c, [1, 8, 1])", "may move channels"),
        ("AddV2(c, rows)", "its bias varies along more than the channels"),
    ],
)
def test_what_mixes_channels_is_left_alone(between, reason):
    values = {
        "k": np.float32([[[[1, 2]]]]),
        "rows": np.float32([[[1]], [[2]]]),
        "f": np.float32([2, 3]),
    }
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[1, 2, 2, 1])\n"
        f"c = Conv2D(x, k, strides=[1, 1, 1, 1], padding='SAME')\ny = Mul({between}, f)",
        values,
    )
    (step,) = tfnb.transform_report(graph, transforms="fold_batch_norms", verify=True).steps
    assert reason in step.declined[0][1] and step.comparison.is_same


def test_batch_norms_fold_in_a_loop_and_in_its_branch(exports):
    stored = tfnb.load(exports / "flow")
    before = tfnb.load(stored, signature="serving_default")
    folded = tfnb.transform(stored, transforms=FOLD)
    assert ops(before)["FusedBatchNormV3"] == 2 and not ops(folded)["FusedBatchNormV3"]
    # The old weights are gone, and the counter is still a variable.
    assert tfnb.summary(folded).parameters == 2 * (36 + 2) and ops(folded)["VarHandleOp"] == 1
    saved_models.assert_same(tfnb.run(folded, FLOW), tfnb.run(stored, FLOW))


@pytest.mark.parametrize("name", ["flow", "lstm"])
def test_each_exact_pass_keeps_a_loops_results_in_tensorflow(name, exports, tf2, tmp_path):
    graph = tfnb.load(exports / name)
    feeds = saved_models.feeds_for(name, graph)
    questions = {}
    # Control edges are what has the counter read after it has counted.
    exact = [one for one in EXACT if (name, one) != ("flow", "remove_control_dependencies")]
    for at, transform in enumerate([*exact, " ".join(exact)]):
        path = tfnb.save(tfnb.transform(graph, transforms=transform), f"{tmp_path}/{at}/")
        questions[transform] = (path, "serving_default", feeds, False)
    expected = tfnb.run(graph, feeds)
    for found, _ in saved_models.serve(tf2, tmp_path, questions).values():
        saved_models.assert_same(found, expected)


def test_passes_change_the_nodes_of_bodies(exports):
    placed = tfnb.transform(exports / "flow", transforms="set_device(device=/cpu:0)")
    assert placed["loop/Tanh"].device == "/cpu:0"
    (step,) = tfnb.transform_report(
        placed, transforms="rename_op(old_op_name=Tanh, new_op_name=Mine)"
    ).steps
    assert (
        step.declined == (("loop", step.declined[0][1]),)
        and "'Mine' is unknown" in step.declined[0][1]
    )


def test_diff_compares_models_and_matches_them_by_key(exports, tmp_path):
    path = exports / "keras_conv1d"
    written = tfnb.save(tfnb.transform(path, transforms=FOLD), f"{tmp_path}/folded/")
    result = tfnb.diff(path, written, run=True)
    assert result.comparison.is_same and "sequential/conv1d/convolution" in result.before
    assert result.totals["parameters"] == (56, 40)
    assert tfnb.diff(path, tfnb.load(path, signature="serve"), run=True).comparison.is_same


def test_diff_sees_a_change_that_only_another_signature_has(corpus):
    graph = tfnb.load(corpus / "sm_tf1_half_plus_two")
    saved = dict(tfnb.load_checkpoint(corpus / "sm_tf1_half_plus_two"))
    changed = tfnb.load(graph, checkpoint=saved | {"c2": np.float32(9)})
    found = [(change.node, change.function) for change in tfnb.diff(graph, changed).changes]
    assert found == [("c2", "signature regress_x2_to_y3")]


@pytest.mark.parametrize("name", ["flow", "lstm"])
def test_a_model_and_its_written_flat_form_differ_in_nothing(name, exports, tmp_path):
    written = tfnb.save(tfnb.load(exports / name, signature="serving_default"), f"{tmp_path}/flat/")
    result = tfnb.diff(exports / name, written)
    assert result.changes == () and result.is_per_example
