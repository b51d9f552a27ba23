"""The passes on graphs that are odd, malformed or very large."""

import sys

import numpy as np
import pytest

import tfnb
from tests.helpers import awkward_graphs
from tests.helpers.pass_graphs import LAYERS, NORMS, SAME, X, applied, branching, floats, graph_of
from tfnb.core.shape import Shape
from tfnb.rewrite.pipeline import registry

REMOVE = "remove_nodes(op=Identity)"


def changed(graph, name, change):
    return graph.with_nodes(change(node) if node.name == name else node for node in graph)


def waiting(graph, name, *others):
    return changed(graph, name, lambda node: node.replace(control_inputs=others))


@pytest.mark.parametrize("outputs", ["y", "s:1", "y,m:1", "s"])
def test_folding_ends_when_a_branch_is_fetched(outputs):
    graph = graph_of("s = Switch(x, True)", "m = Merge([Neg(s[0]), Abs(s[1])])", "y = Neg(m[0])")
    folded = tfnb.transform(graph, "x", outputs, "fold_constants")
    if outputs != "s":
        np.testing.assert_equal(tfnb.run(folded, X, outputs), tfnb.run(graph, X, outputs))


def test_an_input_in_a_branch_that_is_never_taken_stays():
    graph = branching("Less(2.0, 1.0)")
    assert "two" in tfnb.transform(graph, "x,two", "y", "fold_constants")


def test_a_constant_branch_on_a_variable_folds():
    graph = graph_of(
        "v = VariableV2(shape=[4], dtype=float32)",
        "s = RefSwitch(v, True)",
        "y = Merge([Neg(s[0]), Assign(s[1], b)])",
    )
    folded = tfnb.transform(graph, "x", "y", "fold_constants")
    assert folded["s"].op == "RefIdentity" and tfnb.check(folded).ok


def test_scales_in_a_row_fold_together():
    graph = graph_of(f"h = Mul(Mul({LAYERS[0]}, v), b)", f"y = {NORMS[0]}")
    ops, _ = applied(graph, "fold_batch_norms fold_old_batch_norms remove_nodes(op=Identity)")
    assert ops == ["Conv2D", "BiasAdd"]


def test_nothing_folds_through_blocks_of_channels():
    blocks = f"BatchToSpaceND({LAYERS[0]}, [1, 1, 2], [[0, 0], [0, 0], [2, 2]])"
    assert "move channels" in applied(graph_of(f"y = Mul({blocks}, v)"), "fold_batch_norms")[1]


@pytest.mark.parametrize("recipe", ["fold_batch_norms", "quantize_nodes", "replace_for_hexagon"])
def test_a_check_that_a_constant_waits_for_survives(recipe):
    graph = graph_of(
        "check = Assert(Less(Sum(x, [0, 1, 2, 3]), -1000.0), [x])",
        "k = Identity(v)",
        f"y = {'RealDiv' if 'hexagon' in recipe else 'Mul'}({LAYERS[0]}, k)",
    )
    result = tfnb.transform(waiting(graph, "k", "check"), "x", "y", f"{recipe} strip_unused_nodes")
    assert "check" in result


def test_quantizing_keeps_what_a_dequantize_waits_for():
    graph = graph_of(
        "check = Assert(True, [x])",
        "q = QuantizeV2(x, -1.0, 1.0, T=quint8, mode='MIN_FIRST')",
        "f = Dequantize(q[0], q[1], q[2], mode='MIN_FIRST')",
        "y = Relu(f)",
    )
    recipe = "quantize_nodes strip_unused_nodes"
    assert "check" in tfnb.transform(waiting(graph, "f", "check"), "x", "y", recipe)


def test_a_quantized_concat_gets_an_axis_that_is_not_negative():
    result = tfnb.transform(graph_of("y = Concat(-1, [x, x])"), "x", "y", "quantize_nodes")
    assert result[result["y/eightbit"].inputs[0]].attrs["value"].numpy() == 3


def test_a_variance_behind_a_switch_is_not_rounded():
    graph = graph_of("y = Mul(Rsqrt(Switch(Abs(big), True)[1]), Rsqrt(Switch(big, True)[1]))")
    assert "would magnify" in applied(graph, "round_weights", error=None)[1]


def test_a_batch_norm_over_volumes_with_channels_first():
    norm = "FusedBatchNormV3(Reshape(x, [2, 4, 4, 4, 4]), b, b, b, v, is_training=False, "
    applied(graph_of(f"y = {norm}data_format='NCDHW')"), "replace_for_hexagon")


@pytest.mark.parametrize(
    ("margin", "ops"), [(2, ["Conv2D"]), (0, ["Conv2D"]), (1, ["Conv2D", "Pad"])]
)
def test_a_dilated_convolution_of_any_size(margin, ops):
    text = f"""
x = Placeholder(dtype=float32, shape=[1, None, None, 4])
extra = FloorMod(StridedSlice(Shape(x), [1], [3], [1]), 2)
pads = Pack([[{margin}, {margin}], Add([{margin}, {margin}], extra)], axis=1)
h = Conv2D(SpaceToBatchND(x, [2, 2], pads), w, strides=[1, 1, 1, 1], padding="VALID")
y = BatchToSpaceND(h, [2, 2], Pack([[0, 0], extra], axis=1))"""
    feeds, values = {"x": floats(1, 7, 10, 4)}, {"w": floats(3, 3, 4, 4)}
    assert applied(tfnb.parse(text, values), "flatten_atrous_conv", feeds=feeds)[0] == ops
    uncropped = tfnb.parse(text.replace("[0, 0], extra", "[0, 0], Square(extra)"), values)
    assert "not constant" in applied(uncropped, "flatten_atrous_conv", feeds=feeds)[1]


def test_an_input_of_another_shape_clears_the_noted_ones():
    graph = graph_of("a = Neg(x)", "y = Abs(a)")
    noted = {"_output_shapes": (Shape((2, 8, 8, 4)),)}
    graph = changed(graph, "y", lambda node: node.replace(attrs=noted))
    assert "_output_shapes" in tfnb.transform(graph, "a", "y", "strip_unused_nodes")["y"].attrs
    stripped = tfnb.transform(graph, "a", "y", "strip_unused_nodes(shape=1,9,9,4)")
    assert "_output_shapes" not in stripped["y"].attrs


def test_stripping_frees_a_placeholder_that_waits():
    graph = waiting(graph_of("first = NoOp()", "y = Neg(x)"), "x", "first")
    assert len(tfnb.transform(graph, "x", "y", "strip_unused_nodes")) == 2


def test_verifying_follows_a_renamed_input():
    graph = graph_of("s = Split(0, x, num_split=2)", "y = Sub(s[0], s[1])")
    with pytest.warns(tfnb.TfnbWarning):
        report = tfnb.transform_report(graph, "s,s:1", "y", "strip_unused_nodes", verify=True)
    assert report.steps[0].changed_results is False


@pytest.mark.filterwarnings("ignore:the input .* is now the Placeholder")
@pytest.mark.parametrize(
    ("inputs", "expression", "placeholders"),
    [
        ("s,s:1", "Neg(s[0])", ["s"]),
        ("x,s:1", "Neg(s[0])", ["x"]),
        ("x,s:1", "Neg(x)", ["x"]),
        ("x,s:1", "Sub(s[0], s[1])", ["s_1", "x"]),
        ("s:1", "Neg(s[1])", ["s_1"]),
    ],
)
def test_an_input_on_a_later_port_stands_for_that_tensor_alone(inputs, expression, placeholders):
    graph = graph_of("s = Split(0, x, num_split=2)", f"y = {expression}")
    recipe = "strip_unused_nodes fold_constants strip_unused_nodes"
    report = tfnb.transform_report(graph, inputs, "y", recipe, verify=True)
    assert sorted(node.name for node in report.graph if node.op == "Placeholder") == placeholders
    assert [step.changed_results for step in report.steps] == [False] * 3


def test_an_unread_input_on_a_later_port_does_not_keep_its_node_from_folding():
    graph = graph_of("s = Split(0, [1.0, 2.0], num_split=2)", "y = Mul(x, s[0])")
    folded = tfnb.transform(graph, "x,s:1", "y", "strip_unused_nodes fold_constants")
    assert sorted(node.op for node in folded) == ["Const", "Mul", "Placeholder"]
    np.testing.assert_equal(tfnb.run(folded, X, "y"), tfnb.run(graph, X, "y"))


def test_verifying_names_the_pass_after_which_nothing_runs():
    recipe = "rename_op(old_op_name=Neg, new_op_name=Odd)"
    with pytest.raises(tfnb.TfnbError, match="no longer runs after rename_op"):
        tfnb.transform_report(graph_of("y = Neg(x)"), "x", "y", recipe, verify=True)


def test_malformed_nodes_are_declined_or_named():
    graph = changed(graph_of(f"h = {LAYERS[0]}", f"y = {NORMS[0]}"), "y", lambda n: n.without("T"))
    report = tfnb.transform_report(graph, "x", "y", "fold_old_batch_norms")
    assert report.steps[0].declined == (("y", "the FusedBatchNorm lacks the attribute 'T'"),)
    graph = changed(branching("Less(1.0, 2.0)"), "Merge", lambda node: node.without("T"))
    with pytest.raises(tfnb.TfnbError, match=r"fold_constants: it failed .* 'Merge' lacks"):
        tfnb.transform(graph, "x", "y", "fold_constants")


def test_any_failure_of_a_pass_can_be_ignored(monkeypatch):
    monkeypatch.setitem(registry.registered, "faulty", lambda graph, context: 1 / 0)
    graph = graph_of(f"y = Conv2D(x, w, {SAME})")
    with pytest.warns(tfnb.TfnbWarning, match="faulty failed"):
        assert tfnb.transform(graph, "x", "y", "faulty(ignore_errors=true)") is graph


def lines_run(function, *arguments):
    """Counts the lines of Python that a call runs, which no load on the machine changes."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += event == "line"
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("kind", awkward_graphs.KINDS)
@pytest.mark.parametrize("recipe", awkward_graphs.RECIPES)
def test_work_is_linear(kind, recipe):
    # The first call also imports the passes.
    _, least, small, large = (
        lines_run(tfnb.transform, awkward_graphs.build(kind, count), "x", "y", recipe)
        for count in (10, 10, 100, 1000)
    )
    # Differences leave out the work that is the same at every size.
    assert (large - small) / (small - least) == pytest.approx(10, rel=0.05)


def test_nothing_is_left_waiting_for_a_switch():
    result = tfnb.transform(branching("Less(Max(x, [0, 1, 2, 3]), 0.0)"), "x", "y", REMOVE)
    assert "pivot" not in result and not result["two"].control_inputs
