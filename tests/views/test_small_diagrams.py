import numpy as np
import pytest

import tfnb
from tests.helpers.support import Net
from tests.views.test_diagram import outline

FUNCTIONS = """\
def is_small(n: int32):
    return Less(n, 100)

def double(n: int32):
    return Mul(n, 2)

def negate(n: int32):
    return Neg(n)

start = Placeholder(dtype=int32, shape=[])
"""
LOOP = "end = While([start], cond=is_small, body=double)"


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (LOOP, "While  end  int32 scalar; cond: is_small; body: double"),
        (
            "end = If(Less(start, 0), [start], then_branch=negate, else_branch=double)",
            "If  end  int32 scalar; then: negate; else: double",
        ),
        ("end = double(start)", "double  end  int32 scalar"),
    ],
)
def test_a_small_cell_is_drawn_as_written(kernel, last, expected):
    (output,) = kernel.run(f"%%tfgraph g\n{FUNCTIONS}{last}")
    drawn = output["data"]["text/plain"].partition("\n\n")[2]
    assert expected in drawn and "Mul" not in drawn and "Functions not drawn: " in drawn


def test_a_small_loop_opens_on_request():
    graph = tfnb.parse(FUNCTIONS + LOOP)
    for options in ({"depth": 2}, {"scope": "end"}, {"around": "end/Mul"}, {"function": "double"}):
        assert "Mul" in outline(graph, **options)


def test_a_loop_with_a_large_body_is_opened():
    body = "Neg(" * 30 + "Mul(n, 2)" + ")" * 30
    assert "Mul" in outline(tfnb.parse(FUNCTIONS.replace("Mul(n, 2)", body) + LOOP))


def test_a_small_saved_model_shows_its_layers_and_saved_values(corpus):
    assert "Mul  Mul  x = 0.5 (saved)" in outline(corpus / "sm_tf2_half_plus_two")


def test_a_variable_shows_its_saved_value_or_else_its_shape(kernel):
    (output,) = kernel.run("tfnb.example('tfadd_with_ckpt')")
    assert "y = [42] (saved)" in output["data"]["image/svg+xml"]
    unsaved = tfnb.example("tfadd_with_ckpt").with_origin(checkpoint=None)
    assert "y 1 element" in outline(unsaved)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([[1, 2], [3, 4]]), "y = [[1, 2], [3, 4]]"),
        (np.array([True, False]), "y = [True, False]"),
        (np.arange(1, 5, dtype="float32") / 7, "y ≈ [0.143, 0.286, 0.429, 0.571]"),
        (np.arange(9), "y 9 elements"),
        (np.ones((1, 1, 1, 2)), "y 1×1×1×2"),
        (np.array(b"long" * 20, object), "y scalar"),
    ],
)
def test_a_small_constant_shows_its_value(value, expected):
    net = Net()
    y = net.constant(value)
    net.add("Equal", net.add("Placeholder", dtype=y.node.attrs["dtype"]), y)
    assert outline(net.graph()).endswith(expected)


def test_a_cast_constant_shows_what_its_reader_gets():
    graph = tfnb.parse("x = Placeholder(dtype=int32)\nz = Add(x, Cast(2.75, DstT=int32))")
    assert outline(graph).endswith("y = 2")


BOUNDED = """\
def is_small(n: int32, limit: int32, unused: int32):
    return Less(n, limit)

def double(n: int32, limit: int32, unused: int32):
    return {body}, limit, unused

start = Placeholder(dtype=int32, shape=[])
limit = Placeholder(dtype=int32, shape=[])
spare = Placeholder(dtype=int32, shape=[])
loop = While([start, limit, spare], cond=is_small, body=double)
end = Identity(loop[0])
"""


def test_an_opened_loop_has_its_condition():
    drawn = outline(tfnb.parse(BOUNDED.format(body="Mul(n, 2)")), depth=9)
    assert "Less  cond/Less" in drawn and "LoopCond" in drawn


@pytest.mark.parametrize("options", [{"depth": 9}, {}])
def test_opening_a_loop_drops_no_input(options):
    drawn = outline(tfnb.parse(BOUNDED.format(body="Neg(" * 30 + "n" + ")" * 30)), **options)
    assert "Neg" in drawn and "Placeholder  limit" in drawn and "Placeholder  spare" in drawn


@pytest.mark.parametrize("how", ["in series", "side by side"])
def test_a_repeat_in_one_box_says_how_its_copies_are_arranged(how):
    net = Net()
    ends = [net.image()]
    for _ in range(14):
        ends.append(net.conv(ends[-1 if how == "in series" else 0]))
    joined = ends[-1] if how == "in series" else net.add("AddN", ends[1:], name="sum")
    net.add("Softmax", net.add("Mean", joined, [1, 2], name="pool"), name="out")
    drawn = tfnb.diagram(net.graph())
    assert not drawn._picture.frames() and how in str(drawn) and f"14 {how}" in drawn.dot


def test_an_opened_branch_names_its_functions_as_the_library_does():
    branch = "end = If(Less(start, 0), [start], then_branch=negate, else_branch=double)"
    drawn = tfnb.diagram(tfnb.parse(FUNCTIONS + branch), depth=9)
    assert "then: negate; else: double\n" in str(drawn) and "negate_1" not in drawn.dot


def test_a_given_shape_that_the_graph_refuses_is_not_called_unknown():
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[1, 4])\ny = Relu(x)")
    with pytest.warns(tfnb.TfnbWarning, match="used all the same"):
        drawn = outline(graph, input_shapes={"x": [1, 8]})
    assert "1×8" in drawn and "given for 'x' is used" in drawn and "unknown" not in drawn
