"""The weights in a fused region are named when they go, and kept on request."""

import numpy as np
import pytest

import tfnb
from tests.helpers.fusing import graph_of
from tests.helpers.loops import LOOP

CUT = "conv_1/Relu", "conv_2/Relu"
SIZES = {"kernel": 3 * 3 * 16 * 32, "gamma": 32, "beta": 32, "mean": 32, "variance": 32}
IMAGES = {"image": np.random.RandomState(0).rand(3, 8, 8, 1).astype("float32")}
X = {"x": np.array([[1, -2, 3, -4], [5, 6, -7, 8]], "float32")}


def kept(graph, inputs, outputs, feeds):
    """Plans with the weights kept, and checks that the fused graph gives the same results."""
    plan = tfnb.plan_fusion(graph, inputs, outputs, absorb_outputs=True, keep_weights=True)
    again = tfnb.run(plan.apply(), feeds, outputs, ops={plan.node.name: plan.kernel})
    np.testing.assert_equal(again, tfnb.run(graph, feeds, outputs))
    return plan


def test_dropped_weights_are_named_and_counted():
    said = r"4,736 parameters: 'conv_2/kernel', .*'conv_2/variance'; `keep_weights=True` keeps them"
    with pytest.warns(tfnb.TfnbWarning, match=said):
        fused = tfnb.fuse("digits", *CUT, absorb_outputs=True)
    assert tfnb.summary("digits").parameters - tfnb.summary(fused).parameters == 4736
    plan = tfnb.plan_fusion("digits", *CUT)
    assert plan.dropped_weights == {f"conv_2/{name}": size for name, size in SIZES.items()}
    assert "4,608" in str(plan)


def test_kept_weights_are_inputs_in_the_order_of_their_use():
    graph = tfnb.load("digits")
    plan = kept(graph, *CUT, IMAGES)
    assert plan.node.inputs == ("conv_1/Relu", *(f"conv_2/{name}/read" for name in SIZES))
    assert (plan.dropped_weights, plan.notes) == ({}, ())
    assert tfnb.summary(plan.apply()).parameters == tfnb.summary(graph).parameters
    kernel = graph["conv_2/kernel"].attrs["value"].numpy()
    np.testing.assert_array_equal(plan.test_vectors(IMAGES)["input_1"], kernel)


def test_the_command_warns_or_keeps(tfnb_cli, tmp_path):
    line = ["fuse", "--input_graph", "digits", "--inputs", CUT[0], "--outputs", CUT[1]]
    line += ["--absorb_outputs", "--output_graph", tmp_path / "fused.pb"]
    assert "--keep_weights keeps them" in tfnb_cli(*line)[2]
    assert "drops" not in tfnb_cli(*line, "--keep_weights")[2]
    assert "conv_2/kernel" in tfnb.load(tmp_path / "fused.pb")


@pytest.mark.parametrize(
    ("recipe", "dtypes"),
    [("quantize_weights", ["float32"]), ("quantize_nodes", ["quint8", "float32", "float32"])],
)
def test_an_eight_bit_weight_keeps_its_range(recipe, dtypes):
    weights = np.random.RandomState(0).randn(4, 300).astype("float32").tolist()
    graph = graph_of(f"y = Neg(MatMul(x, Const({weights})))")
    graph = tfnb.transform(graph, "x", "y", f"{recipe} fold_constants(exclude_op=Dequantize)")
    assert [spec.dtype for spec in kept(graph, "x", "y", X).inputs[1:]] == dtypes


def test_shapes_and_scalars_are_no_weights():
    plan = kept(graph_of("y = Mul(Reshape(x, [4, 2]), 0.5)"), "x", "y", X)
    assert (plan.node.inputs, plan.notes) == (("x",), ())


def test_a_shared_weight_is_not_dropped_and_a_given_one_is_passed_once():
    graph = graph_of("w = Const([1.0, 2.0, 3.0, 4.0])", "y = Mul(Add(x, w), w)", "z = Sub(y, w)")
    assert tfnb.plan_fusion(graph, "x", "y", absorb_outputs=True).dropped_weights == {}
    assert kept(graph, "x", "y", X).node.inputs == ("x", "w")
    assert kept(graph, "w,x", "y", X).node.inputs == ("w", "x")


def test_a_weight_inside_a_whole_loop_cannot_be_kept():
    inner = graph_of("w = Const([2.0, 2.0, 2.0, 2.0])", "next = Mul(x, w)")
    weight = inner["w"].replace(control_inputs=["item"])
    step = inner["next"].replace(inputs=["Square", "w"])
    graph = LOOP.with_nodes([weight, *(step if node.name == "next" else node for node in LOOP)])
    plan = kept(graph, "x", "y", X)
    assert plan.dropped_weights == {"w": 4} and "its kernel has to hold them" in plan.notes[0]


def test_a_weight_that_is_read_outside_too_is_named():
    graph = graph_of("w = Const([1.0, 2.0, 3.0, 4.0])", "a = Mul(x, w)", "y = Add(a, w)")
    (note,) = tfnb.plan_fusion(graph, "a", "y", absorb_outputs=True).notes
    assert "is not given" in note and "'w'; `keep_weights=True` passes them" in note
    plan = kept(graph, "a", "y", X)
    assert (plan.node.inputs, plan.notes) == (("a", "w"), ())
