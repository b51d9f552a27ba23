"""What `fold_constants` leaves alone for its size or its work, and what lets it go on."""

import numpy as np
import pytest

import tfnb
from tests.helpers import extremes
from tfnb.core import limits

RAISED = "fold_constants(max_constant_size_in_bytes=11000000)"
WINDOW = "ksize=[1, 700, 700, 1], strides=[1, 1, 1, 1], padding=SAME"


def folded(model, transform="fold_constants", outputs="y"):
    report = tfnb.transform_report(model, outputs=outputs, transforms=transform)
    return report.graph, " ".join(reason for _, reason in report.steps[0].declined)


@pytest.mark.parametrize(
    ("transform", "longest", "reason"),
    [("fold_constants", 1 << 17, "file larger"), (RAISED, 1 << 23, "over max_constant_size")],
)
def test_strings_count_by_their_length(transform, longest, reason):
    graph, said = folded(extremes.doubling_strings(40), transform)
    assert max(node.attrs["value"].nbytes for node in graph if node.op == "Const") == longest
    assert reason in said


def test_a_raised_size_lifts_the_cap_on_growth():
    graph = tfnb.parse("y = Range(0, 100000, 1)")
    kept, said = folded(graph)
    assert kept["y"].op == "Range" and "max_constant_size_in_bytes above 10485760" in said
    np.testing.assert_array_equal(
        folded(graph, RAISED)[0]["y"].attrs["value"].numpy(), np.arange(100_000)
    )


@pytest.mark.parametrize(
    "last",
    [
        f"MaxPoolWithArgmax(Fill([1, 700, 700, 1], 1.0), {WINDOW})",
        "MatrixDeterminant(Fill([1500, 1500], 1.0))",
        "MatMul(Fill([1500, 1500], 1.0), Fill([1500, 1500], 2.0))",
    ],
)
def test_long_work_is_left(last):
    graph, said = folded(tfnb.parse(f"y = Identity({last})"))
    assert graph["y"].op != "Const" and limits.FOLD_STEPS.variable in said


def test_the_limit_on_work_can_be_raised(monkeypatch):
    graph = tfnb.parse("y = MatMul(Fill([100, 100], 1.0), Fill([100, 100], 2.0))")
    monkeypatch.setenv(limits.FOLD_STEPS.variable, "500000")
    assert "in 1,000,000 steps" in folded(graph)[1]
    monkeypatch.setenv(limits.FOLD_STEPS.variable, "1000000")
    assert (folded(graph)[0]["y"].attrs["value"].numpy() == 200).all()


def test_stored_weights_are_worth_more_work(monkeypatch):
    monkeypatch.setenv(limits.FOLD_STEPS.variable, "0")
    weights = np.eye(100, dtype="float32")
    graph, _ = folded(tfnb.parse("y = MatMul(w, w)", {"w": weights}))
    np.testing.assert_array_equal(graph["y"].attrs["value"].numpy(), weights)


def test_a_huge_constant_is_measured_and_not_summed():
    huge = tfnb.load(extremes.huge_constant(1))["w"]
    graph = tfnb.parse("w = Const(0.0)\nshape = Shape(w)\ny = Sum(w, [0, 1])")
    graph, said = folded(graph.with_nodes([huge, *graph.nodes[1:]]), outputs="shape,y")
    assert graph["shape"].attrs["value"].numpy().tolist() == [400_000, 400_000]
    assert graph["y"].op == "Sum" and limits.FOLD_STEPS.variable in said
