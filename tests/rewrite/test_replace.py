"""What `replace` makes of a match, and why it leaves one alone."""

import numpy as np
import pytest

import tfnb
from tests.helpers import awkward_graphs
from tests.rewrite.test_find import CONV, LEAKY, LOOP, graph
from tests.rewrite.test_passes_edges import lines_run

FUSED = "LeakyRelu(x, alpha=0.2)"
RANDOM = np.random.default_rng(0)
FEEDS = {name: RANDOM.normal(size=(3, 4)).astype("float32") for name in "ab"}
FEEDS["image"] = RANDOM.normal(size=(1, 8, 8, 1)).astype("float32")


def replaced(text, pattern, replacement, outputs=("y",), **options):
    """Returns a graph with every match replaced, after checking that its results are the same."""
    before = graph(text)
    after = tfnb.replace(before, pattern, replacement, **options)
    assert after is not before and tfnb.check(after).ok
    old, new = (tfnb.run(model, FEEDS, list(outputs)) for model in (before, after))
    for name in outputs:
        np.testing.assert_allclose(new[name], old[name], rtol=1e-5, atol=1e-6, strict=True)
    return after


def ops(model):
    return sorted(n.op for n in (*model, *model.library.nodes) if n.op != "Placeholder")


@pytest.mark.parametrize(
    ("text", "pattern", "replacement", "left"),
    [
        ("y = Maximum(Identity(Mul(0.2, a)), a)", LEAKY, FUSED, "LeakyRelu"),
        (
            "h = Maximum(a, Mul(a, 0.2)); y = Maximum(h, Mul(h, 0.2))",
            LEAKY,
            FUSED,
            "LeakyRelu " * 2,
        ),
        ("k = 0.2; y = Maximum(a, Mul(a, k)); Neg(k)", LEAKY, FUSED, "Const LeakyRelu Neg"),
        (
            "y = Maximum(a, Mul(a, 0.3))",
            "Maximum(x, Mul(x, k := Const()))",
            "LeakyRelu(x, alpha=k)",
            "LeakyRelu",
        ),
        (
            "y = LeakyRelu(a, alpha=0.1)",
            "LeakyRelu(x, alpha=k)",
            "low = Mul(x, k)\nMaximum(x, low)",
            "Const Maximum Mul",
        ),
        ("y = Neg(Neg(a))", "Neg(Neg(x))", "x", "Identity"),
        ("y = Identity(Neg(Neg(a))); Abs(y)", "Identity(Neg(Neg(x)))", "x", "Abs Identity"),
        ("n = Neg(a); y = Abs(n); Sin(n)", "Abs(n := Neg(x))", "Maximum(n, x)", "Maximum Neg Sin"),
        ("y = Relu(a)", "y = Relu(x)", "Abs(y)", "Abs Relu"),
        ("y = Sub(Const(2, dtype=float64), 2)", "Sub(2, 2)", "0", "Const"),
        ("y = AddN([a, b, a])", "AddN([x, *rest])", "AddV2(x, AddN(rest))", "AddN AddV2"),
        ("y = Neg(TopKV2(a, 2)[1])", "TopKV2(x, 2)", "TopK(x, k=2)", "Neg TopK"),
        (
            CONV,
            "Conv2D(x, w, strides=s)",
            "Neg(Conv2D(Neg(x), w, strides=s))",
            "Const Conv2D Neg Neg",
        ),
        (
            CONV,
            "Conv2D(x, w, strides=[1, s, s, 1], padding=p)",
            "DepthwiseConv2dNative(x, w, strides=[1, s, s, 1], padding=p)",
            "Const DepthwiseConv2dNative",
        ),
        (
            "y = MatMul(Transpose(Transpose(a, [1, 0]), [1, 0]), b, transpose_b=True)",
            "MatMul(Transpose(p, [1, 0]), q)",
            "MatMul(p, q, transpose_a=True)",
            "Const MatMul Transpose",
        ),
    ],
)
def test_results_stay_and_what_is_unread_goes(text, pattern, replacement, left):
    assert ops(replaced(text, pattern, replacement)) == left.split()


def test_the_output_keeps_its_name_edges_colocation_and_device():
    after = replaced(
        "one = NoOp(); two = NoOp(); three = NoOp(); k = Const(0.2, control_inputs=[three]); "
        "m = Mul(a, k, control_inputs=[one]); z = Neg(b, _class=['loc:@m']); "
        "y = Maximum(a, m, control_inputs=[two], device='/cpu:0', _class=['loc:@a']); "
        "later = Neg(b, control_inputs=[y], _class=['loc:@y'])",
        LEAKY,
        "Neg(Neg(LeakyRelu(x)))",
    )
    y, first = after["y"], after["y/LeakyRelu"]
    assert (y.device, first.device, y.attrs["_class"]) == ("/cpu:0", "/cpu:0", ("loc:@a",))
    assert set(y.control_inputs) == set(first.control_inputs) == {"one", "two", "three"}
    assert after["later"].attrs["_class"] == ("loc:@y",) and "_class" not in after["z"].attrs
    moved = replaced("y = Neg(a, device='/cpu:0')", "Neg(x)", "Neg(x, device='/cpu:1')")
    assert moved["y"].device == "/cpu:1"


def test_several_outputs():
    after = replaced(
        "y = MatMul(a, [[1.0], [2], [3], [4]]); z = MatMul(a, [[4.0], [3], [2], [1]])",
        "MatMul(x, v), MatMul(x, w)",
        "p, q = Split(1, MatMul(x, ConcatV2([v, w], 1)))",
        outputs=("y", "z"),
    )
    assert ops(after).count("MatMul") == 1
    after = replaced(
        "y = Sin(a); z = Cos(a)",
        "s = Sin(x)\nc = Cos(x)",
        "s = Sin(x)\nc = Sin(AddV2(x, 1.5707963))",
        outputs=("y", "z"),
    )
    assert (after["y"].op, after["z"].op) == ("Sin", "Sin")
    after = replaced(
        "p, q = Split(1, a); y = Sub(p, q)",
        "u, v = Split(1, x)",
        "Slice(x, [0, 0], [-1, 2]), Slice(x, [0, 2], [-1, 2])",
    )
    assert after["Split"].op == "IdentityN"


def test_a_function_computes_the_replacement():
    def folded(match):
        return "MatMul(x, scaled)", {"scaled": match["w"].value * match["k"].value}

    text = "y = Mul(3.0, MatMul(a, [[1.0, 2, 3, 4]], transpose_b=True))"
    after = replaced(text, "Mul(MatMul(x, w := Const()), k := Const())", folded)
    assert ops(after) == ["Const", "MatMul"]


def test_matches_inside_loops_and_branches():
    after = replaced(LOOP, LEAKY, FUSED, outputs=["h"])
    assert after["While/If/then/inner"].op == "LeakyRelu" and ops(after).count("Maximum") == 1


def test_a_node_stays_in_its_tf1_branch_without_the_input_that_held_it():
    text = (
        "no, yes = Switch(a, Greater(Sum(a, [0, 1]), 1000.0)); "
        "y = Merge([Neg(no), AddV2(Sub(yes, yes), b)])"
    )
    after = replaced(text, "Add(Sub(x, x), y)", "y")
    (anchor,) = after["AddV2"].control_inputs
    assert after[anchor].inputs == ("Switch:1",)


@pytest.mark.parametrize(
    ("text", "pattern", "replacement", "reason"),
    [
        ("m = Mul(a, 0.2); y = Maximum(a, m); z = Neg(m)", LEAKY, FUSED, "'z' also needs 'm'"),
        (
            "m = Mul(a, 0.2); i = Identity(m); y = Maximum(a, i); z = Neg(i)",
            LEAKY,
            FUSED,
            "'z' also",
        ),
        (
            "m = Mul(a, 0.2); y = Maximum(a, m); z = NoOp(control_inputs=[m])",
            LEAKY,
            FUSED,
            "'z' also",
        ),
        ("y = Neg(Neg(Neg(a)))", "Neg(Neg(x))", "x", "overlaps the match at 'Neg_1'"),
        ("y = Mul(a, b)", "Mul(p, q)", "Less(p, q)", "from float32 to bool"),
        ("y = Mul(a, 0.0)", "Mul(x, 0)", "0", "from the shape ?×4 to scalar"),
        ("y = Mul(a, [[1.0, 2, 3, 4]])", "Mul(_, k := Const())", "k", "from the shape ?×4 to 1×4"),
        ("y = Neg(a)", "Neg(x)", "Mul(x, [1, 2, 3])", "the new node"),
        ("y = Neg(Shape(a))", "Neg(x)", "Mul(x, 0.5)", "does not fit"),
        ("y = Maximum(a, Mul(a, b))", "Maximum(x, Mul(x, k))", "LeakyRelu(x, alpha=k)", "constant"),
        ("y = Neg(a)", "Neg(Mul(x, k) | x)", "Mul(x, k)", "has no k"),
        (
            "y = TopKV2(a, 2); Neg(y[1])",
            "TopKV2(x, _)",
            "Slice(x, [0, 0], [-1, 2])",
            "'y:1' is needed",
        ),
        ("y = Merge([a, b])", "Merge([p, q])", "p", "more than compute"),
        ("y = Neg(a)", "Neg(x)", lambda match: None, "returned None"),
        (
            "y = Mul(a, b); z = Sub(a, Abs(y))",
            "Mul(x, p), Sub(x, q)",
            "Mul(x, q), Sub(x, p)",
            "cycle",
        ),
    ],
)
def test_a_match_that_cannot_be_replaced_is_reported(text, pattern, replacement, reason):
    before = graph(text + "; Sqrt(b)")
    report = tfnb.replace_report(before, pattern, replacement)
    ((match, said),) = report.declined.items()
    assert match.node.name == "y" and reason in said and said in str(report)
    assert report.graph["y"] is before["y"] and report.table["reason"].count() == 1
    with pytest.warns(tfnb.TfnbWarning, match="'y' is left alone"):
        tfnb.replace(before, pattern, replacement)


def test_a_declined_match_leaves_nothing_behind():
    model = graph("y = Neg(a); z = Neg(Reshape(b, [-1, 3]))")
    report = tfnb.replace_report(model, "Neg(x)", "Mul(x, [-1, -1, -1, -1])")
    assert {node.name for node in report.graph} - set(model.by_name) == {"y/Mul/y"}


def test_a_signatures_output_inside_a_match_stays(tmp_path):
    model = graph("m = Mul(a, 0.2); y = Maximum(a, m)")
    saved = tfnb.save(model, f"{tmp_path}/model/", outputs={"low": "m", "top": "y"})
    (reason,) = tfnb.replace_report(saved, LEAKY, FUSED).declined.values()
    assert reason == "'m', which is inside it, is an output"


def test_warnings_tell_of_a_near_miss_a_dropped_attribute_and_many_reasons():
    model = graph("y = Maximum(a, Mul(a, 0.3))")
    with pytest.warns(tfnb.TfnbWarning, match="nearest miss parts at 'Mul', which reads 0.3"):
        assert tfnb.replace(model, LEAKY, FUSED) is model
    model = graph("y = LeakyRelu(a, alpha=0.5)")
    with pytest.warns(tfnb.TfnbWarning, match="'y' had alpha=0.5"):
        tfnb.replace(model, "LeakyRelu(x)", "Relu(x)")
    assert not tfnb.replace_report(model, "LeakyRelu(x, alpha=_)", "Relu(x)").notes
    with pytest.warns(tfnb.TfnbWarning) as caught:
        tfnb.replace(graph("Neg(a); " * 8), "Neg(x)", "IsNan(x)")
    assert "replace_report` lists these matches and 3 more" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ("", "is empty"),
        ("()", "has 1 output, not 0"),
        ("Relu(z)", "no name 'z'"),
        ("Relu(a)", "no name 'a'"),
        ("Rleu(x)", "did you mean 'Relu'"),
        ("LeakyRelu(x, alfa=1)", "did you mean 'alpha'"),
        ("Mul(x)", "lacks 'y'"),
        ("x * 2", "write Mul"),
        ("Relu(x)\nNeg(x)", "nothing reads this"),
        (3, "is text"),
    ],
)
def test_a_mistake_in_the_replacement_is_raised_even_without_a_match(replacement, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.replace(graph(""), LEAKY, replacement)


@pytest.mark.parametrize(
    ("kind", "pattern", "replacement"),
    [
        (awkward_graphs.wide, "Identity(x)", "Neg(Neg(x))"),
        (awkward_graphs.tied, "Mul(MatMul(x, w := Const()), w)", "MatMul(x, w)"),
        (awkward_graphs.tied, "Mul(x, w), Mul(y, w)", "Mul(w, x), Mul(w, y)"),
        (awkward_graphs.tied, "Mul(MatMul(x, 3), Const())", "x"),
        (awkward_graphs.ordered, "Neg(x)", "Mul(x, -1)"),
    ],
)
def test_work_is_linear(kind, pattern, replacement):
    # The first call also imports the modules.
    _, least, small, large = (
        lines_run(tfnb.replace_report, awkward_graphs.build(kind, count), pattern, replacement)
        for count in (8, 8, 40, 200)
    )
    # Differences leave out the work that is the same at every size.
    assert (large - small) / (small - least) == pytest.approx(5, rel=0.05)


def test_a_word_in_small_letters_is_not_taken_for_a_wildcard():
    with pytest.raises(tfnb.TfnbError, match="would match any padding; write VALID"):
        tfnb.find("digits", "Conv2D(x, w, padding=valid)")


@pytest.mark.parametrize("gate", ["Mul(1.0, a)", "a"])
def test_swish_is_replaced_through_its_identity_n(gate):
    swish = f"s = IdentityN([a, Mul(a, Sigmoid({gate}))]); y = Neg(s[1])"
    pattern = "Neg(Mul(x, Sigmoid(Mul(1.0, x) | x)))"
    after = replaced(swish, pattern, "RealDiv(x, Sub(-1, Exp(Neg(x))))")
    assert ops(after) == ["Const", "Exp", "Neg", "RealDiv", "Sub"]
    assert not tfnb.find(graph(swish.replace("s[1]", "s[0]")), pattern)


def test_a_match_stays_if_another_node_reads_it_through_an_identity_n():
    model = graph("s = IdentityN([Neg(a), b]); y = Neg(s[0]); z = Abs(s[0])")
    with pytest.warns(tfnb.TfnbWarning, match="'z' also needs 'Neg'"):
        assert tfnb.replace(model, "Neg(Neg(x))", "x").to_proto() == model.to_proto()


def test_a_replacement_waits_for_what_an_identity_n_inside_the_match_did():
    text = "c = NoOp(); s = IdentityN([b, Neg(a)], control_inputs=[c]); y = Neg(s[1])"
    assert replaced(text, "Neg(Neg(x))", "x")["y"].control_inputs == ("c",)


def test_like_replacements_are_each_checked_on_their_own_shapes():
    inputs = [
        tfnb.Node(name, "Placeholder", attrs={"dtype": "float32", "shape": shape})
        for name, shape in zip("abcd", ([2, 2], [2, 2], [2, 3], [2, 2]), strict=True)
    ]
    graph = tfnb.Graph(
        [*inputs, *(tfnb.Node(f"{n.name}2", "Square", [n.name], {"T": "float32"}) for n in inputs)]
    )
    report = tfnb.replace_report(graph, "Square(x)", "MatMul(x, x)")
    assert [node.op for node in report.graph.nodes[4:]] == ["MatMul", "MatMul", "Square", "MatMul"]


def test_a_last_line_that_assigns_nothing_is_refused():
    with pytest.warns(tfnb.TfnbWarning, match="left alone.*assigns nothing"):
        assert len(tfnb.replace("digits", "Softmax(x)", "[] = []")) == len(tfnb.load("digits"))
