"""Fusion: each fault of `create_custom_op`, and what it does beyond that tool."""

import warnings

import numpy as np
import pytest

import tfnb
from tests.helpers.fusing import graph_of
from tests.helpers.loops import LOOP
from tests.helpers.support import sketch

X = {"x": np.array([[1, -2, 3, -4], [5, 6, -7, 8]], "float32")}


def fused_alike(graph, inputs, outputs, feeds=X, fetches=None, **options):
    """Fuses, and checks that the cut-out part as the op's kernel gives the same results."""
    plan = tfnb.plan_fusion(graph, inputs, outputs, **options)
    fused, fetches = plan.apply(), fetches or outputs
    assert {problem.kind for problem in tfnb.check(fused).problems} == {"unknown op"}
    assert tfnb.check(plan.subgraph).ok
    again = tfnb.run(fused, feeds, fetches, ops={plan.node.name: plan.kernel})
    np.testing.assert_equal(again, tfnb.run(graph, feeds, fetches))
    return fused


def refusal(graph, inputs, outputs, **options):
    with pytest.raises(tfnb.TfnbError) as caught:
        tfnb.fuse(graph, inputs, outputs, **options)
    return caught.value


def mended(graph, error, **options):
    """The ends that an error offers must work."""
    ends = error.mend
    return fused_alike(graph, ends.inputs, ends.outputs, absorb_outputs=ends.absorb, **options)


CHAIN = graph_of("a = Relu(x)", "b = Mul(a, 2.0)", "c = Neg(b)", "y = Identity(c)", "z = Abs(y)")


def test_the_order_and_the_attributes():
    fused = fused_alike(CHAIN, "a", "y")
    assert [node.name for node in fused] == ["x", "a", "fused", "y", "z"]
    assert dict(fused["fused"].attrs) == {"_output_quantized": False, "_output_types": ("float32",)}
    assert fused["fused"].op == "CustomTfLiteOp"


def test_the_definition_names_and_types_the_node():
    fused = tfnb.fuse(CHAIN, "a", "y", 'name: "post" op: "Post" attr {key: "num" value: {i: 10}}')
    assert (fused["y"].inputs, fused["post"].op, fused["post"].attrs["num"]) == (
        ("post",),
        "Post",
        10,
    )
    again = tfnb.fuse(tfnb.fuse(CHAIN, "c", "y"), "a", "c", absorb_outputs=True)
    assert again["c"].inputs == ("fused_1",)


def test_the_arguments_of_fuse_op():
    with pytest.warns(tfnb.TfnbWarning, match="'c' is float32, but declared quint8"):
        fused = tfnb.fuse(
            CHAIN, ["a"], ["y"], output_dtypes=[12], output_quantized=True, op_name="n", op_type="T"
        )
    assert dict(fused["n"].attrs) == {"_output_quantized": True, "_output_types": ("quint8",)}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('name: "z"', "already has a node named 'z'"),
        ('name: "a b"', "not a name"),
        ('opp: "A"', "no field 'opp'; did you mean 'op'"),
        ('op: "A" attr {', "closing brace"),
        ('attr {key: "_output_types" value {list {}}}', "must list 1 type"),
        ('input: "nowhere"', "not in the graph"),
        ('input: "z"', "cycle"),
    ],
)
def test_a_bad_definition(definition, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.fuse(CHAIN, "a", "y", definition)


def test_a_kept_op_is_noted_and_dtypes_are_inferred():
    graph = graph_of("a = ArgMax(x, 1)", "y = Cast(a, DstT=float32)")
    with pytest.warns(tfnb.TfnbWarning, match="'y' keeps its Cast"):
        assert tfnb.fuse(graph, "x", "y")["fused"].attrs["_output_types"] == ("int64",)
    assert fused_alike(graph, "x", "y", absorb_outputs=True)["y"].op == "Identity"


def test_an_output_with_two_inputs():
    error = refusal(CHAIN, "x", "b")
    assert "'b' (Mul) has 2 inputs" in str(error) and "absorb_outputs=True" in str(error)
    assert mended(CHAIN, error, fetches="z")["b"].op == "Identity"


SPLIT = graph_of("a = Neg(x)", "s = Split(1, a, num_split=2)", "b = Abs(s[1])", "y = Identity(b)")


def test_tensors_as_ends():
    assert fused_alike(SPLIT, "s:1", "y")["fused"].inputs == ("s:1",)
    error = refusal(SPLIT, "s", "y")
    assert "'b' needs 's:1'" in str(error)
    mended(SPLIT, error)
    for outputs in ("s:1", "s:1,s:0"):
        fused = fused_alike(SPLIT, "x", outputs, fetches=f"{outputs},y")
        assert len(fused["fused"].attrs["_output_types"]) == len(outputs.split(","))


def test_an_inner_node_read_from_outside():
    graph = graph_of("a = Relu(x)", "b = Add(a, a)", "y = Identity(Neg(b))", "other = Abs(b)")
    error = refusal(graph, "x", "y")
    assert "'other' reads 'b'; `outputs='y,b', absorb_outputs=True`" in str(error)
    mended(graph, error, fetches="y,other")


def test_an_undeclared_placeholder():
    graph = graph_of("k = Placeholder(dtype=float32)", "y = Identity(Mul(x, k, name='m'))")
    error = refusal(graph, "x", "y")
    assert "'m' needs 'k', which is not among the inputs; `inputs='x,k'`" in str(error)
    mended(graph, error, feeds={**X, "k": 3})


def test_shared_constants_stay():
    graph = graph_of(
        "k = Identity(Const(value=2.0, name='two'))",
        "late = Const(value=3.0)",
        "a = Mul(x, k)",
        "y = Identity(Mul(Add(Add(a, k), late), 5.0))",
        "z = Sub(y, late)",
    )
    fused = fused_alike(graph, "a", "y", fetches="z")
    assert [node.name for node in fused] == ["x", "two", "k", "a", "fused", "y", "late", "z"]


def test_control_dependencies_are_kept():
    graph = graph_of(
        "outer = Assert(True, [x])",
        "a = Relu(x)",
        "inner = Assert(All(GreaterEqual(a, 0.0), [0, 1]), [a])",
        "b = Neg(a)",
        "y = Identity(b)",
        "late = NoOp()",
    )
    waits = {"b": ["outer", "inner"], "y": ["outer", "a"], "late": ["b"]}
    graph = graph.with_nodes(n.replace(control_inputs=waits.get(n.name, ())) for n in graph)
    fused = fused_alike(graph, "x", "y")
    assert fused["fused"].control_inputs == fused["y"].control_inputs == ("outer",)
    assert fused["late"].control_inputs == ("fused",)
    assert "inner" not in fused and "inner" in tfnb.plan_fusion(graph, "x", "y").subgraph


def test_swapped_ends_and_cycles():
    error = refusal(CHAIN, "y", "a")
    assert "swapped" in str(error) and "`inputs='a', outputs='y'`" in str(error)
    assert "cycle: the output 'a' comes before the input 'c'" in str(refusal(CHAIN, "x,c", "a,y"))
    assert "both an input and an output" in str(refusal(CHAIN, "a", "a"))
    assert "did you mean 'y'" in str(refusal(CHAIN, "a", "Y"))


def test_loops():
    assert len(fused_alike(LOOP, "x", "y")) == 3
    assert mended(LOOP, refusal(LOOP, "x", "exit"))["exit"].op == "Identity"
    assert "Square" not in fused_alike(LOOP, "item", "next", fetches="y")
    for ends in (("x", "next"), ("item", "y")):
        assert "split the loop 'loop'" in str(refusal(LOOP, *ends))
        assert "gives 'exit'" in str(refusal(LOOP, *ends))


def test_branches():
    graph = graph_of(
        "no, yes = Switch(x, Less(Sum(x, [0, 1]), 0.0), name='switch')",
        "a = Identity(Neg(yes))",
        "b = Identity(Abs(no))",
        "y = Identity(Merge([a, b]))",
    )
    fused_alike(graph, "x", "y")
    fused_alike(graph, "switch", "b", fetches="y")
    assert "split a branch" in str(refusal(graph, "a,b", "y"))
    assert "split a branch" in str(refusal(graph, "x", "a,b"))


def test_forks_do_not_multiply_the_work():
    lines = ["n0 Placeholder", *(f"n{at + 1} Add n{at} n{at}" for at in range(5000))]
    with warnings.catch_warnings(action="ignore"):
        assert len(tfnb.fuse(sketch(*lines, "y Identity n5000"), "n0", "y")) == 3


def test_the_plan():
    plan = tfnb.plan_fusion(CHAIN, "a", "y")
    assert plan.removed == ("b/y", "b", "c")
    assert [str(spec) for spec in (*plan.inputs, *plan.outputs)] == [
        "a (float32 2×4)",
        "c (float32 2×4)",
    ]
    vectors = plan.test_vectors(X)
    np.testing.assert_equal(vectors, {"input_0": X["x"].clip(0), "output_0": X["x"].clip(0) * -2})
    assert "Mul 1" in str(plan) and "fused" in plan._repr_mimebundle_()["text/html"]


def test_the_command(tfnb_cli, tmp_path):
    source, out = tfnb.save(CHAIN, tmp_path / "in.pb"), tmp_path / "out.pb"
    flags = ["fuse", "--input_graph", source, f"--output_graph={out}", "--inputs=a"]
    extras = ["--subgraph", tmp_path / "cut.pb", "--test_vectors", tmp_path / "v.npz"]
    assert tfnb_cli(*flags, "--outputs=y", '--op_definition=op:"P"', *extras) == (0, "", "")
    assert tfnb.load(out)["fused"].op == "P"
    vectors = np.load(tmp_path / "v.npz")
    result = tfnb.run(tmp_path / "cut.pb", {"a": vectors["input_0"]}, "c")
    np.testing.assert_equal(result["c"], vectors["output_0"])
    written = out.read_bytes()
    status, _, error = tfnb_cli(*flags, "--outputs=x")
    assert status == 1 and "swapped" in error and out.read_bytes() == written


def test_a_constant_that_stays_cannot_lose_what_it_reads():
    graph = graph_of(
        "s = Split(0, [1.0, 2.0], num_split=2)", "k = Neg(s[0])", "y = Add(x, k)", "z = Abs(k)"
    )
    error = refusal(graph, "x", "y,s:1", absorb_outputs=True)
    assert "'k' reads 's'" in str(error)
    mended(graph, error, fetches="y,z")
