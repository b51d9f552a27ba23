"""`all=True` fuses every copy of a cut, and says why it skips any."""

import random

import numpy as np
import pytest

import tfnb
from tests.helpers.fusing import graph_of
from tests.helpers.loops import LOOP
from tfnb.core import edits

X = {"x": np.array([[1, -2, 3, -4], [0.5, 6, -7, 8]], "float32")}
W = [[1.0, 2.0, 3.0, 4.0], [0.5, -1.0, 2.0, 0.25], [3.0, 1.0, -2.0, 1.5]]


def fused_alike(graph, inputs="x", outputs="a", feeds=X, fetches=None, **options):
    """Plans with all the copies, and checks that one kernel gives the graph's results."""
    options = {"absorb_outputs": True, "all": True} | options
    plan = tfnb.plan_fusion(graph, inputs, outputs, **options)
    fused = plan.apply()
    assert {problem.kind for problem in tfnb.check(fused).problems} == {"unknown op"}
    nodes = [node for node in (*fused, *fused.library.nodes) if node.op == plan.node.op]
    assert len(nodes) == len(plan.copies)
    fetches = fetches or [spec.name for spec in tfnb.summary(graph).outputs]
    again = tfnb.run(fused, feeds, fetches, ops={plan.node.op: plan.kernel})
    np.testing.assert_equal(again, tfnb.run(graph, feeds, fetches))
    return plan


def ends(plan):
    return [copy.outputs[0].name for copy in plan.copies]


def test_weights_are_inputs_and_equal_constants_are_not():
    graph = graph_of(
        f"a = Add(Mul(x, Const({W[0]}, name='w0')), 0.5)",
        f"b = Add(Mul(a, Const({W[0]}, name='w1')), 0.5)",
    )
    plan = fused_alike(graph)
    assert [(c.node.name, c.node.inputs) for c in plan.copies] == [
        ("fused", ("x", "w0")),
        ("fused_1", ("a", "w1")),
    ]
    assert [node.op for node in plan.apply()].count("Const") == 2
    assert repr(plan) == "<FusionPlan of 6 nodes into 2 × CustomTfLiteOp>"


def test_constants_that_differ_are_inputs_in_one_order_whichever_way_they_are_read():
    graph = graph_of(
        "a = Sub(Add(Mul(x, Const(2.0, name='k0')), Const(0.5, name='c0')), 1.0)",
        "b = Sub(AddV2(Const(0.25, name='c1'), Mul(Const(3.0, name='k1'), a)), 1.0)",
    )
    assert [c.node.inputs for c in fused_alike(graph).copies] == [
        ("x", "k0", "c0"),
        ("a", "k1", "c1"),
    ]


@pytest.mark.parametrize(("inputs", "outputs"), [("x", "a"), ("a", "b")])
def test_a_constant_that_one_copy_reads_twice(inputs, outputs):
    graph = graph_of("k = Const(2.0)", "a = Sub(Mul(x, k), k)", "b = Sub(Mul(a, 3.0), 2.0)")
    assert [len(c.inputs) for c in fused_alike(graph, inputs, outputs).copies] == [2, 2]


def test_a_constant_that_only_the_copies_share_goes():
    lines = "k = Const(2.0)", "a = Neg(Mul(x, k))", "b = Neg(Mul(a, k))"
    assert "k" not in fused_alike(graph_of(*lines)).apply()
    assert "k" in fused_alike(graph_of(*lines, "c = Sub(b, k)")).apply()


def test_the_output_node_that_keeps_its_op_is_no_part_of_the_structure():
    graph = graph_of("a = Relu(Neg(Abs(x)))", "b = Tanh(Neg(Abs(x)))", "c = Neg(Abs(b))")
    plan = fused_alike(graph, absorb_outputs=False)
    assert len(plan.copies) == 3 and "'a' keeps its Relu" in plan.notes[0]
    assert [plan.apply()[name].op for name in "abc"] == ["Relu", "Tanh", "Identity"]


def test_an_input_that_is_read_twice_has_to_be_one_tensor():
    graph = graph_of("a = Mul(x, Sigmoid(x))", "b = Mul(Sigmoid(a), a)", "c = Mul(a, Sigmoid(b))")
    plan = fused_alike(graph)
    assert (ends(plan), plan.skipped) == (["a", "b"], ())


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["b = Mul(LeakyRelu(a, alpha=0.3, name='in'), 2.0)"], "'in' has alpha=0.3, not 0.2"),
        (["b = Mul(LeakyRelu(a), x)"], "it computes 'x' where the cut has the constant 'k'"),
        (["t = LeakyRelu(a)", "b = Mul(t, 2.0)", "c = Neg(t)"], "'c' reads 't', which would be"),
        (["b = Mul(LeakyRelu([1.0, 2.0]), 2.0)"], "it is computed from constants alone"),
        (
            [
                "t = LeakyRelu(a)",
                "b = Mul(t, Const(2.0, control_inputs=[Abs(x, control_inputs=[t])]))",
            ],
            "its op would have to wait for what needs its own output",
        ),
    ],
)
def test_a_skipped_region_has_a_reason(lines, reason):
    graph = graph_of("k = Const(2.0)", "a = Mul(LeakyRelu(x, alpha=0.2), k)", *lines)
    plan = fused_alike(graph)
    (skipped,) = plan.skipped
    assert (ends(plan), skipped.node) == (["a"], "b") and reason in skipped.reason
    assert skipped.reason in str(plan)
    with pytest.warns(tfnb.TfnbWarning, match="skipped the region at 'b': "):
        tfnb.fuse(graph, "x", "a", absorb_outputs=True, all=True)


def test_a_constant_among_the_inputs_and_a_further_output_take_in_more_copies():
    graph = graph_of(
        "k = Const(2.0)\ns = Mul(x, k)\na = Neg(s)",
        "t = Mul(a, x)\nb = Neg(t)\ny = Add(b, t)",
    )
    assert ends(fused_alike(graph, "x,k", "a")) == ["a"]
    plan = fused_alike(graph, "x,k", "a,s")
    assert [copy.node.inputs for copy in plan.copies] == [("x", "k"), ("a", "x")]


def test_regions_that_overlap_are_taken_in_turn():
    graph = graph_of("a = Tanh(Tanh(x))", "b = Tanh(a)", "c = Tanh(b)", "d = Tanh(c)")
    plan = fused_alike(graph)
    assert ends(plan) == ["a", "c"]
    assert list(map(str, plan.skipped)) == [
        "'b': it overlaps the copy at 'a'",
        "'d': it overlaps the copy at 'c'",
    ]


def test_a_skipped_overlap_does_not_use_up_the_next_copy():
    lines = (f"h{at + 1} = Tanh(h{at})" for at in range(60))
    plan = fused_alike(graph_of("h0 = Identity(x)", *lines), "h0", "h20")
    assert ends(plan) == ["h20", "h40", "h60"] and len(plan.skipped) == 2 * 19


def test_a_tensor_that_the_signature_names_stays(tmp_path):
    graph = graph_of("a = Neg(Abs(x))", "t = Abs(a)", "b = Neg(t)")
    folder = tfnb.save(graph, f"{tmp_path}/model/", outputs={"inner": "t", "last": "b"})
    plan = tfnb.plan_fusion(folder, "x", "a", absorb_outputs=True, all=True)
    assert "the signature names 't'" in plan.skipped[0].reason


def test_several_outputs_and_a_check_inside():
    def block(x, name):
        return (
            f"{name}_t = Abs({x})",
            f"{name}_ok = Assert(All(Less({name}_t, 1e9), [0, 1]), [{name}_t])",
            f"{name} = Neg({name}_t, control_inputs=[{name}_ok])",
            f"{name}_2 = Sqrt({name}_t)",
        )

    plan = fused_alike(graph_of(*block("x", "a"), *block("a_2", "b")), "x", "a,a_2")
    assert [[spec.name for spec in c.outputs] for c in plan.copies] == [["a", "a_2"], ["b", "b_2"]]
    assert "Assert" not in {node.op for node in plan.apply()} and "is_stateful" in plan.opdef


def test_what_waited_for_a_copys_node_waits_for_its_op():
    graph = graph_of(
        "t = Abs(x)", "a = Neg(t)", "u = Abs(x, control_inputs=[t])", "b = Neg(u)", "c = Add(a, b)"
    )
    assert fused_alike(graph).apply()["fused_1"].control_inputs == ("fused",)


def test_a_region_deeper_than_pythons_stack():
    ops = random.Random(0).choices(["Neg", "Tanh", "Sin", "Cos", "Atan", "Asinh", "Erf"], k=300)
    lines = (f"h{at + 1} = {op}(h{at})" for at, op in enumerate(ops * 2))
    assert ends(fused_alike(graph_of("h0 = Identity(x)", *lines), "h0", "h300")) == ["h300", "h600"]


@pytest.mark.parametrize(
    ("first", "last", "reasons"),
    [
        ("LeakyRelu({})", "LeakyRelu({}, alpha=0.5)", ["alpha=0.5, not 0.2"]),
        ("LeakyRelu({}, alpha=0.5)", "LeakyRelu({})", ["alpha=0.5, not 0.2"]),
        ("Abs({})", "LeakyRelu({})", []),
    ],
)
def test_a_near_miss_is_not_tried_in_every_order(first, last, reasons):
    """Each sum fits either way round, which makes 2 ** 40 ways to fail."""

    def block(name, x, first, last):
        sums = (f"{name}{n + 1} = Add(Sin({name}{n}), Sin({name}{n}))" for n in range(40))
        return f"{name}0 = {first.format(x)}", *sums, f"{name} = {last.format(f'{name}40')}"

    given = block("a", "x", "LeakyRelu({})", "LeakyRelu({})")
    plan = fused_alike(graph_of(*given, *block("b", "a", first, last)))
    assert ends(plan) == ["a"]
    assert [region.reason.partition(" has ")[2] for region in plan.skipped] == reasons


def test_whole_tf1_loops():
    new = {node.name: f"second/{node.name}" for node in LOOP} | {"x": "y"}
    second = [
        node.replace(attrs={"frame_name": "other"}) if node.op == "Enter" else node
        for node in edits.rename_nodes(LOOP, new)
        if node.op != "Placeholder"
    ]
    plan = fused_alike(LOOP.with_nodes([*LOOP, *second]), "x", "y", fetches="second/y")
    assert ends(plan) == ["y", "second/y"] and len(plan.apply()) == 5


FLOW = f"""\
w0, w1, w2 = Const({W[0]}), Const({W[1]}), Const({W[2]})
def more(i: int32, h: float32):
    return Less(i, 3)
def step(i: int32, h: float32):
    return AddV2(i, 1), Tanh(Mul(Neg(h, name="flip"), w1), name="act")
def taken(h: float32):
    return Tanh(Mul(h, w2))
def other(h: float32):
    return Tanh(Mul(h, {W[1]}))
a = Tanh(Mul(x, w0))
i, looped = While([0, a], cond=more, body=step)
branched = If(Greater(i, 0), [looped], then_branch=taken, else_branch=other)
y = Case(Sub(i, 2), [branched], branches=[other, taken])
"""


def test_copies_in_loops_and_branches_whichever_is_given():
    graph = graph_of(FLOW)
    plan = fused_alike(graph, fetches="y")
    assert [bool(copy.function) for copy in plan.copies] == [False, *[True] * 5]
    inner = next(copy for copy in plan.copies if copy.outputs[0].name.endswith("act"))
    again = fused_alike(graph, inner.inputs[0].name, inner.outputs[0].name, fetches="y")
    assert ends(again)[0].endswith("act") and sorted(ends(again)) == sorted(ends(plan))
    alone = {"all": False, "keep_weights": True, "fetches": "y"}
    assert len(fused_alike(graph, inner.inputs[0].name, ends(again)[0], **alone).copies) == 1
    with pytest.raises(tfnb.TfnbError, match="'x' is at the top level, but the first output is in"):
        tfnb.plan_fusion(graph, "x", ends(again)[0])


def test_several_outputs_inside_a_function_survive_saving(tmp_path):
    graph = graph_of(
        "def step(h: float32):\n    t = Abs(h)\n    return Sub(Neg(t), Sqrt(t))",
        "t = Abs(x)\na, b = Neg(t), Sqrt(t)",
        "y = If(Less(0, 1), [Add(a, b)], then_branch=step, else_branch=step)",
    )
    plan = fused_alike(graph, "x", "a,b")
    saved = tfnb.load(tfnb.save(plan.apply(), tmp_path / "fused.pb"))
    assert len(plan.copies) == 3
    np.testing.assert_equal(tfnb.run(saved, X, "y", ops=plan.kernels), tfnb.run(graph, X, "y"))


def test_the_test_vectors_and_the_proof_cover_each_copy():
    plan = fused_alike(graph_of(FLOW), fetches="y")
    with pytest.warns(tfnb.TfnbWarning, match=r"never reach 'fused_\d', 'fused_\d', so each was"):
        vectors = plan.test_vectors(X)
    assert len(vectors) == 3 * 6
    for copy in plan.copies:
        h, w, y = (vectors[f"{copy.node.name}/{k}"] for k in ("input_0", "input_1", "output_0"))
        assert w.tolist() in W and h.shape == (2, 4)
        np.testing.assert_allclose(y, np.tanh(h * w), rtol=1e-6)
    looped = next(c.node.name for c in plan.copies if c.outputs[0].name.endswith("act"))
    np.testing.assert_array_equal(vectors[f"{looped}/input_0"], -vectors["fused/output_0"])
    comparison = plan.verify(outputs="y").comparison
    assert comparison.is_same and "one kernel was run for all 6 copies" in comparison.notes


def test_the_proof_catches_a_kernel_that_is_wrong_for_a_copy_that_is_never_reached():
    plan = fused_alike(graph_of(FLOW), fetches="y")
    run = plan._part.run
    unreached = next(c for c in plan.copies if "else" in c.outputs[0].name)

    def faulty(inputs, seed=0):
        is_made_up = np.abs(inputs[0]).max() > 1 and inputs[1].tolist() == W[1]
        return [value + is_made_up for value in run(inputs, seed)]

    plan._part.run = faulty
    with pytest.raises(tfnb.TfnbError, match=f"does not give what '{unreached.outputs[0].name}'"):
        plan.verify(outputs="y")


def test_a_copy_that_cannot_be_run_is_named():
    graph = graph_of(
        "def inner(h: float32):\n    return Neg(Abs(Reshape(h, Where(Less(h, 0.0))[0])))",
        "def plain(h: float32):\n    return Identity(h)",
        "a = Neg(Abs(x))",
        "y = If(Less(1.0, Min(a, [0, 1])), [a], then_branch=inner, else_branch=plain)",
    )
    plan = tfnb.plan_fusion(graph, "x", "a", absorb_outputs=True, all=True)
    with pytest.warns(tfnb.TfnbWarning, match="'fused_1' was not run: the model's inputs never"):
        assert list(plan.test_vectors(X)) == ["fused/input_0", "fused/output_0"]
    assert "one kernel was run for 1 of the 2 copies" in plan.verify().comparison.notes


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ("x,z", "a", "the cut does not read 'z'"),
        ("x,z", "a,b", "parts that share no tensor"),
    ],
)
def test_a_cut_whose_copies_cannot_be_told(inputs, outputs, message):
    graph = graph_of("z = Placeholder(dtype=float32)", "a = Neg(x)", "b = Abs(z)")
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.plan_fusion(graph, inputs, outputs, absorb_outputs=True, all=True)


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_keep_their_results(seed):
    chance = random.Random(seed)
    tensors, lines = ["x"], ["k = Const(0.5)", f"w = Const({W[1]})"]
    for at in range(60):
        op = chance.choice(["Tanh", "Tanh", "Sub", "Mul"])
        read = [chance.choice(tensors[-2:])]
        if op != "Tanh":
            read.append(chance.choice(["k", "w", "0.25", chance.choice(tensors[-3:])]))
            chance.shuffle(read)
        waits = [chance.choice(tensors[-4:])] if chance.random() < 0.15 else []
        lines.append(f"n{at} = {op}({', '.join(read)}, control_inputs=[{', '.join(waits)}])")
        tensors.append(f"n{at}")
    graph = graph_of(*lines)
    start = chance.randrange(1, 50)
    inputs, outputs = [tensors[start]], [tensors[start + chance.randint(1, 3)]]
    for _ in range(8):
        try:
            tfnb.plan_fusion(graph, inputs, outputs, absorb_outputs=True)
            break
        except tfnb.TfnbError as error:
            inputs, outputs = error.mend.inputs, error.mend.outputs
    alone = tfnb.plan_fusion(graph, inputs, outputs, absorb_outputs=True)
    read = {tensor for name in alone.removed for tensor in graph[name].inputs}
    fused_alike(graph, [tensor for tensor in inputs if tensor in read], outputs)
