"""What a pattern matches, and what is said when it matches nothing."""

import ml_dtypes
import numpy as np
import pytest

import tfnb
from tfnb.core.node import Node
from tfnb.rewrite.patterns.matcher import Matcher
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

INPUTS = """
a = Placeholder(dtype=float32, shape=[None, 4])
b = Placeholder(dtype=float32, shape=[None, 4])
image = Placeholder(dtype=float32, shape=[1, 8, 8, 1])
"""
LEAKY = "Maximum(x, Mul(x, 0.2))"
CONV = "y = Conv2D(image, [[[[2.0]]]], strides=[1, 2, 2, 1], padding=SAME)"


def graph(text, **variables):
    return tfnb.parse(INPUTS + text.replace("; ", "\n"), variables)


def found(text, pattern, **options):
    return [match.outputs for match in tfnb.find(graph(text), pattern, **options)]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("y = Maximum(a, Mul(a, 0.2))", LEAKY),
        ("y = Maximum(Mul(0.2, a), a)", LEAKY),
        ("y = Maximum(Identity(a), Identity(Mul(Identity(a), Identity(0.2))))", LEAKY),
        ("y = Maximum(a, Mul(a, RealDiv(1.0, 5.0)))", LEAKY),
        ("y = Maximum(a, Mul(a, [0.2, 0.2, 0.2, 0.2]))", LEAKY),
        ("y = Maximum(a, Mul(a, [[0.2]]))", LEAKY),
        ("y = AddV2(a, b)", "Add(p, q)"),
        ("y = Add(a, b)", "AddV2(p, q)"),
        # The first way round fits the inner Mul, and fails only at the outer Sub.
        ("y = Sub(Mul(a, b), b)", "Sub(Mul(p, q), p)"),
        ("y = AddN([Neg(a), b, Abs(a)])", "AddN(Abs(x), Neg(x), _)"),
        ("y = Mul(a, b)", "Mul(_, _)"),
        ("y = Relu6(a)", "(Relu | Relu6)(x)"),
        ("y = Neg(Mul(a, a))", "Neg(Square(x) | Pow(x, 2) | Mul(x, x))"),
        ("y = Neg(Identity(Abs(a)))", "Neg(Identity(Abs(x)))"),
        ("d = Sub(a, b); y = Mul(d, d)", "d = Sub(p, q)\nMul(d, d)"),
        ("d = Sub(a, b); y = Mul(d, d)", "Mul(d := Sub(p, q), d)"),
        ("y = Sub(Mean(a, [1]), Max(a, [1]))", "Sub(Mean(x, axes), Max(x, axes))"),
        ("y = Mean(a, [-1])", "Mean(x, -1)"),
        ("y = ConcatV2([a, b, Neg(a)], 1)", "ConcatV2([x, ..., Neg(x)], 1)"),
        ("y = ConcatV2([a, b], 1)", "ConcatV2(parts, Const(dtype=int32))"),
        ("y = Relu(TopKV2(a, 2).values)", "Relu(TopKV2(...))"),
        ("y = Abs(TopKV2(a, 2)[1])", "Abs(TopKV2(x, k).indices)"),
        ("p, q = Split(1, a); y = Sub(q, p)", "u, v = Split(1, x)\nSub(v, u)"),
        (CONV, "Conv2D(x, Const(), strides=[1, s, s, 1], padding=SAME, data_format=NHWC)"),
        (CONV, "Conv2D(filter=[[[[2]]]], input=x, T=float32, name='y*')"),
        ("y = LeakyRelu(a)", "LeakyRelu(x, alpha=0.2)"),
        ("y = Minimum(a, inf)", "Minimum(x, inf)"),
        ("y = Add(Const('p'), 'q')", "Add('p', x)"),
    ],
)
def test_matches(text, pattern):
    assert found(text, pattern) == [("y",)]


@pytest.mark.parametrize(
    ("text", "pattern", "node", "reason"),
    [
        ("y = Maximum(a, Mul(a, 0.3, name='m'))", LEAKY, "m", "reads 0.3, not 0.2"),
        ("y = Maximum(Mul(0.200001, a, name='m'), a)", LEAKY, "m", "reads 0.200001, not 0.2"),
        ("y = Maximum(a, Mul(b, 0.2, name='m'))", LEAKY, "m", "reads 'b' where x is 'a'"),
        ("y = Maximum(a, Sub(a, 0.2, name='m'))", LEAKY, "m", "is Sub, not Mul"),
        ("y = Maximum(a, Mul(a, b, name='m'))", LEAKY, "m", "reads 'b', not the constant 0.2"),
        ("y = Minimum(a, Mul(a, 0.2))", LEAKY, "y", "is Minimum, not Maximum"),
        ("y = Mul(a, [[[0.2]]])", "Mul(x, 0.2)", "y", "may not act as a scalar"),
        ("y = Mul(a, [[0.2], [0.2]])", "Mul(x, 0.2)", "y", "may not act as a scalar"),
        ("y = Tile(a, [2, 2])", "Tile(x, 2)", "y", "may not act as a scalar"),
        ("y = Minimum(a, 0.9999999)", "Minimum(x, 1)", "y", "reads 0.9999999, not 1"),
        ("y = Sub(2.0, a)", "Sub(x, 2)", "y", "not the constant 2"),
        ("y = Add(Const('p'), 'q')", "Add('q', x)", "y", "not b'q'"),
        ("y = Mul(a, PlaceholderWithDefault(2.0, shape=[]))", "Mul(x, 2)", "y", "not the constant"),
        ("y = Mul(Sub(a, b), Sub(a, b))", "Mul(d := Sub(p, q), d)", "y", "where d is"),
        ("y = Abs(TopKV2(a, 2)[1])", "Abs(TopKV2(x, k))", "y", "not that node's output 0"),
        ("y = ConcatV2([a, b, a], 1)", "ConcatV2([p, q], 1)", "y", "has 4 inputs"),
        (CONV, "Conv2D(x, w, padding=VALID)", "y", "has padding=SAME, not VALID"),
        (CONV, "Conv2D(x, w, strides=[s, s, s, s])", "y", "has strides=[1, 2, 2, 1], not"),
        ("y = Sin(a); z = Cos(b)", "Sin(x), Cos(x)", "y", "has no Cos beside it"),
    ],
)
def test_a_near_miss_says_where_it_parts(text, pattern, node, reason):
    matches = tfnb.find(graph(text), pattern)
    assert not matches and matches.nearest.node == node
    assert reason in matches.nearest.reason and reason in str(matches)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_literals_are_rounded_to_the_constants_dtype(dtype):
    def count(value, literal):
        made = tfnb.parse("y = Neg(c)", {"c": np.asarray(value, dtype)})
        return len(tfnb.find(made, f"Neg({literal})"))

    step = float(ml_dtypes.finfo(dtype).eps)
    assert count(0.2, 0.2) == count(np.sqrt(2 / np.pi), 0.7978845608028654) == count(1, 1) == 1
    assert count(1 + step, 1) == count(1 - step / 2, 1) == count(0.21, 0.2) == 0


def test_arrays_match_by_shape_and_value():
    weights = np.random.default_rng(0).normal(size=(4, 2000))
    model = graph("y = MatMul(a, w)", w=weights.astype(np.float32))
    changed = weights.copy()
    changed[-1, -1] += 0.001
    for given, count in [(weights, 1), (changed, 0), (weights.reshape(8, -1), 0)]:
        assert len(tfnb.find(model, "MatMul(x, w)", variables={"w": given})) == count


def test_a_match_tells_what_each_name_is():
    (match,) = tfnb.find(graph(CONV), "Conv2D(x, w, strides=s, padding=p)")
    assert list(match) == ["x", "w", "s", "p"]
    assert (match["s"], match["p"], match.node.name) == ((1, 2, 2, 1), "SAME", "y")
    x, w = match["x"], match["w"]
    assert (x.tensor, x.node.op, x.shape, x.dtype) == (
        "image",
        "Placeholder",
        (1, 8, 8, 1),
        "float32",
    )
    assert x.value is None and w.value.item() == 2
    with pytest.raises(KeyError, match="no name 'z'"):
        match["z"]


def test_a_condition_sees_each_way_round():
    model = graph("y = Mul(a, b)")
    (match,) = tfnb.find(model, "Mul(p, q)", where=lambda m: m["p"].tensor == "b")
    assert match["q"].tensor == "a"
    assert "condition" in tfnb.find(model, "Mul(p, q)", where=lambda m: False).nearest.reason


@pytest.mark.parametrize(
    ("value", "literal", "count"),
    [
        (0.5**0.5, "0.7071", 1),
        (0.5**0.5, "2 ** -0.5", 1),
        (-1 / 6, "-1 / 6", 1),
        (1 / 6, "0.1667", 1),
        (0.5**0.5, "0.707", 0),
        (0.5**0.5, "0.7072", 0),
        (0.2001, "0.2", 0),
        (127.52, "127.5", 0),
        (1024.2, "1024", 0),
    ],
)
def test_a_literal_may_be_cut_short_or_computed(value, literal, count):
    assert len(tfnb.find(graph(f"Mul(a, {value})"), f"Mul(x, {literal})")) == count
    model = graph(f"LeakyRelu(a, alpha={value})")
    assert len(tfnb.find(model, f"LeakyRelu(x, alpha={literal})")) == count


def test_the_nearest_miss_counts_what_fits_after_the_fault():
    model = graph("Mul(Mul(0.6, b), a); h = Mul(0.5, a); y = Mul(h, Erfc(Mul(Neg(a), 0.7)))")
    miss = tfnb.find(model, "Mul(Mul(0.6, x), Erfc(Mul(Neg(x), 0.7)))").nearest
    assert (miss.node, miss.reason, len(miss.matched)) == ("h", "reads 0.5, not 0.6", 5)


def test_a_miss_at_an_argument_is_told_at_its_reader():
    miss = tfnb.find(graph(LOOP), "Maximum(Neg(x), Mul(_, _))").nearest
    assert miss.node == miss.matched[0] and "loop, branch or function is given" in miss.reason


def test_the_table_names_a_weight_and_not_its_read():
    assert "conv_1/kernel (3×3×1×16)" in str(tfnb.find("digits", "Conv2D(x, w)"))


def test_arithmetic_on_a_large_constant_is_constant_unless_it_grows():
    weights = np.arange(1000, dtype="float32")
    text = "Neg(Squeeze(Reshape(w, [1, 1000]))); Abs(Tile(w, [1000])); Sin(RandomShuffle(w))"
    model = tfnb.parse(text, {"w": weights})
    (match,) = tfnb.find(model, "(Neg | Abs | Sin)(b := Const())")
    np.testing.assert_array_equal(match["b"].value, weights, strict=True)


def test_several_outputs_are_joined_by_their_names():
    text = "s = Sin(a); t = Sin(b); c = Cos(b); d = Cos(Identity(a)); e = Cos(a)"
    assert (
        found(text, "Sin(x), Cos(x)") == found(text, "Sin(x)\nCos(x)") == [("s", "d"), ("t", "c")]
    )
    assert found(text, "Cos(x), Cos(x)") == [("d", "e")]


LOOP = """
slope = Const(0.2)
def more(i: int32, h: float32, k: float32):
    return Less(i, 3)
def step(i: int32, h: float32, k: float32):
    def on(v: float32):
        return Maximum(v, Mul(v, slope), name="inner")
    def off(v: float32):
        return Maximum(v, Mul(v, k))
    return AddV2(i, 1), If(Less(i, 1), [h], then_branch=on, else_branch=off), Neg(k)
i, h, k = While([0, a, slope], cond=more, body=step)
"""


def test_constants_are_followed_into_loops_unless_the_loop_changes_them():
    matches = tfnb.find(graph(LOOP), LEAKY)
    (match,) = matches
    assert match.node.name.endswith("then/inner") and match.node.name in matches.graph
    assert match["x"].shape == (None, 4) and match.function in matches.graph.functions
    assert "matched" in dict(matches.diagram.legend)
    assert list(matches.table.columns) == ["node", "op", "function", "x"]


def test_ops_of_the_graphs_own_and_broken_graphs():
    nodes = [Node("y", "Mine", ["gone", "p"], {"k": 3}), Node("z", "Relu", ["p"])]
    model = tfnb.Graph([*nodes, Node("p", "Identity", ["q"]), Node("q", "Identity", ["p"])])
    assert tfnb.find(model, "Mine(x, _, k=k)")[0]["k"] == 3
    assert "missing" in tfnb.find(model, "Mine(Relu(x), _)").nearest.reason
    assert not tfnb.find(model, "Relu(2)") and not tfnb.find(model, "Relu(Neg(x))")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "is empty"),
        ("x", "needs an op"),
        ("Mul(x, 1 / 0)", "has no value"),
        ("Rleu(x)", "did you mean 'Relu'"),
        ("Relu(x", "never closed"),
        ("Relu(x, y)", "takes 1 input"),
        ("Mul(x)", "lacks 'y'"),
        ("Relu(x * 2)", "write Mul"),
        ("Conv2D(x, w, stride=s)", "did you mean 'strides'"),
        ("Conv2D(x, w, padding=SMAE)", "not one of"),
        ("Cast(x, DstT=flaot32)", "float32"),
        ("LeakyRelu(x, alpha=x)", "cannot be"),
        ("Relu(Const(w))", "w := Const"),
        ("Sin(x)\nCos(y)", "shares no name"),
        ("Relu(Neg(x)[1])", "has 1 output"),
        (None, "is text"),
    ],
)
def test_mistakes_are_named(pattern, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.find(graph(""), pattern)


def fan_out(size):
    """Returns a graph in which many nodes read each link of one long chain of Identity."""
    nodes = [Node("n0", "Placeholder")]
    for at in range(size):
        nodes.append(Node(f"n{at + 1}", "Identity", [f"n{at}"]))
        nodes += (Node(f"{op}{at}", op, [f"n{at + 1}"]) for op in ("Sin", "Cos"))
    return tfnb.Graph(nodes)


@pytest.mark.parametrize(
    "pattern",
    ["Sin(x), Cos(x)", "Sin(x), Sin(x)", "Sin(x), Cos(x), Tan(x)", "Sin(Neg(x))", "Sin(1)"],
)
def test_work_grows_as_the_graph_does(pattern, monkeypatch):
    steps = []
    for owner, name in [(Matcher, "output"), (tfnb.rewrite.patterns.scene.Scene, "node")]:
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, method=method: steps.append(1) or method(*a))
    tfnb.find(fan_out(100), pattern)
    few = len(steps)
    tfnb.find(fan_out(400), pattern)
    assert len(steps) - few < 4.2 * few


def test_a_pass_takes_ops_as_they_are_and_needs_inner_nodes_to_itself():
    model = graph(
        "check = NoOp(); y = Relu(Neg(a, control_inputs=[check])); z = Relu(Identity(Neg(a))); "
        "n = Neg(b); s = Relu(n); t = Relu6(n); u = Relu(AddV2(a, b)); v = Mul(Identity(2.0), a)"
    )
    context, seen = PassContext(("a", "b"), ("y",)), []
    work = Workspace(model, context)

    def note(work, match):
        seen.append((match.node.name, match.node.control_inputs, match["x"].tensor))
        raise Declined("noted")

    work.apply("(Relu | Relu6)(Neg(x) | Add(x, ...))", note)
    work.apply("Mul(x, Const())", note)
    assert seen == [("y", ("check",), "a"), ("v", (), "a")]
    shared = "other nodes read the Neg before it"
    assert context.declined == [("y", "noted"), ("s", shared), ("t", shared), ("v", "noted")]


def test_a_condition_that_compares_a_tensor_with_a_number_is_refused():
    model = graph("y = Mul(a, 0.5)")
    with pytest.raises(tfnb.TfnbError, match=r"to compare its value, add `\.value`"):
        tfnb.find(model, "Mul(x, k := Const())", where=lambda m: m["k"] == 0.5)
    assert len(tfnb.find(model, "Mul(x, k := Const())", where=lambda m: m["k"].value == 0.5)) == 1
    assert len(tfnb.find(model, "Mul(x, k)", where=lambda m: m["x"] != m["k"])) == 1
