"""Each pass, and each fault of TensorFlow's pass of that name."""

import numpy as np
import pytest

import tfnb
from tests.helpers.loops import LOOP
from tests.helpers.pass_graphs import (
    LAYERS,
    NORMS,
    SAME,
    VALUES,
    X,
    applied,
    branching,
    floats,
    graph_of,
)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("layer", LAYERS)
def test_batch_norms_fold(layer, norm):
    ops, _ = applied(graph_of(f"h = {layer}", f"y = {norm}"), "fold_old_batch_norms")
    assert ops[-1] == "BiasAdd" and not any("Norm" in op for op in ops)


def test_batch_norms_fold_through_a_concat_and_in_nchw():
    halves = f"ConcatV2([Conv2D(x, w, {SAME}), Conv2D(x, w, {SAME})], -1)"
    graph = graph_of(f"y = FusedBatchNorm({halves}, v8, v8, v8, v8, is_training=False)")
    assert applied(graph, "fold_old_batch_norms")[0] == ["Conv2D", "Conv2D", "ConcatV2", "BiasAdd"]
    graph = graph_of(
        f"h = Conv2D(Transpose(x, [0, 3, 1, 2]), w, {SAME}, data_format='NCHW')",
        "y = FusedBatchNorm(h, b, b, b, v, is_training=False, data_format='NCHW')",
    )
    assert applied(graph, "fold_old_batch_norms")[0] == ["Transpose", "Conv2D", "BiasAdd"]


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        ("FusedBatchNorm(h, b, b, b, v)", "training"),
        (f"Add({NORMS[0]}, h)", "other nodes read the Conv2D"),
        (NORMS[0].replace("(h", "(Relu(h)"), "follows a Relu"),
        ("Mul(h, column)", "more than the channels"),
    ],
)
def test_what_cannot_fold(last, reason):
    graph = graph_of(f"h = {LAYERS[0]}", f"y = {last}", column=floats(8, 1))
    assert reason in applied(graph, "fold_old_batch_norms fold_batch_norms")[1]


@pytest.mark.parametrize(
    "layer",
    [*LAYERS, "MatMul(Reshape(x, [-1, 4]), m, transpose_b=True)", "MatMul(Reshape(x, [-1, 4]), m)"],
)
def test_products_fold(layer):
    for product in ("Mul(h, v)", "Mul(3.0, h)"):
        assert (
            "Mul" not in applied(graph_of(f"h = {layer}", f"y = {product}"), "fold_batch_norms")[0]
        )


def test_new_inputs_are_inferred_unless_told():
    graph = graph_of("at = ArgMax(x, 3)", "y = Neg(at)", "other = Neg(x)")
    stripped = tfnb.transform(graph, "at", "y", "strip_unused_nodes")
    assert [str(spec) for spec in tfnb.shapes(stripped).values()] == [
        "at:0 (int64 2×8×8)",
        "y:0 (int64 2×8×8)",
    ]
    told = 'strip_unused_nodes(name=at, type_for_name=int64, shape_for_name="-1,3")'
    assert tfnb.transform(graph, "at", "y", told)["at"].attrs["shape"].dims == (None, 3)
    for inputs, parameters, message in [
        ("at", "(type=float)", "take int64, not float32"),
        ("at", "(name=ta)", "not among the inputs"),
        ("att", "", "did you mean 'at'"),
    ]:
        with pytest.raises(tfnb.TfnbError, match=message):
            tfnb.transform(graph, inputs, "y", f"strip_unused_nodes{parameters}")


def test_several_outputs_of_one_node_as_inputs():
    graph = graph_of("s = Split(0, x, num_split=2)", "y = Sub(s[0], s[1])")
    with pytest.warns(tfnb.TfnbWarning, match="'s:1' is now the Placeholder 's_1'"):
        stripped = tfnb.transform(graph, "s,s:1", "y", "strip_unused_nodes strip_unused_nodes")
    assert stripped["y"].inputs == ("s", "s_1")
    with pytest.raises(tfnb.TfnbError, match="need 's:1'"):
        tfnb.transform(graph, "s", "y", "strip_unused_nodes")


@pytest.mark.parametrize("bound", ["1000.0", "-1000.0"])
def test_branches_and_loops_stay_whole(bound):
    recipe = "remove_nodes(op=Identity) fold_constants merge_duplicate_nodes "
    recipe += "remove_control_dependencies obfuscate_names sort_by_execution_order"
    predicate = f"Less(Sum(x, [0, 1, 2, 3]), {bound})"
    assert {"Identity", "Square"}.isdisjoint(applied(branching(predicate), recipe)[0])
    # Here only the Identity keeps the constant from reaching the Merge on both sides.
    ops, reasons = applied(branching(predicate, "Square(two)"), recipe)
    assert ops.count("Identity") == 1 and "a branch" in reasons
    applied(LOOP, recipe, feeds={"x": np.full((2, 4), 2)})


@pytest.mark.parametrize(
    ("predicate", "left"),
    [("Less(1.0, 2.0)", "Mul"), ("PlaceholderWithDefault(False, shape=[])", "Neg")],
)
def test_a_constant_predicate_folds_its_branch_away(predicate, left):
    ops, _ = applied(branching(predicate), "fold_constants remove_nodes(op=Identity)")
    assert ops == [left, "Add"]


def test_a_constant_if_is_inlined():
    functions = "def f(a: float32): return Neg(a)\ndef g(a: float32): return Abs(a)"
    graph = graph_of(functions, "y = If(True, [x], then_branch=f, else_branch=g, Tout=[float32])")
    assert sorted(applied(graph, "fold_constants")[0]) == ["Identity", "Neg"]


def test_folding_steps_around_what_it_cannot_run():
    graph = graph_of("r = RandomUniform(Shape(x), dtype=float32, seed=1)", "y = Add(r, Neg(b))")
    assert applied(graph, "fold_constants") == (["RandomUniform", "Add"], "it has state")
    odd = graph.with_nodes(n.replace(op="Odd") if n.name == "r" else n for n in graph)
    assert "Neg" not in {node.op for node in tfnb.transform(odd, "x", "y", "fold_constants")}


def test_folding_does_not_blow_up_the_file():
    graph = graph_of(
        "y = Add(Sum(x, [0, 1, 2, 3]), Add(Tile(big, [20, 20]), Fill([800, 800], 1.0)))"
    )
    ops, reasons = applied(graph, "fold_constants")
    assert "Tile" in ops and "Fill" not in ops and "larger" in reasons
    assert tfnb.transform(graph, "x", "y", "fold_constants").to_proto().ByteSize() < 10_000


def test_a_constant_that_is_fed_is_not_folded():
    graph = graph_of("k = Const(value=1.0)", "y = Add(x, Neg(k))")
    assert applied(graph, "fold_constants", feeds={**X, "k": 5}, inputs="x,k")[0] == ["Neg", "Add"]


def test_duplicates_merge_but_effects_do_not():
    noise = "RandomUniform([4], dtype=float32)"
    graph = graph_of(f"y = AddN([Mul(x, 2.0), Mul(x, 2.0), Mul(x, {noise}), Mul(x, {noise})])")
    ops, _ = applied(graph, "merge_duplicate_nodes")
    assert (ops.count("Mul"), ops.count("RandomUniform")) == (3, 2)


@pytest.mark.parametrize(
    ("pads", "ops"),
    [
        ("[[2, 2], [2, 2]]", ["Conv2D"]),
        ("[[0, 0], [0, 0]]", ["Conv2D"]),
        ("[[1, 3], [4, 0]]", ["Conv2D", "Pad"]),
    ],
)
def test_atrous_convolutions(pads, ops):
    inner = f'Conv2D(SpaceToBatchND(x, [2, 2], {pads}), w, strides=[1, 1, 1, 1], padding="VALID")'
    graph = graph_of(f"y = BatchToSpaceND({inner}, [2, 2], [[0, 0], [0, 0]])")
    assert applied(graph, "flatten_atrous_conv")[0] == ops


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (f"Conv2D(x, w, {SAME}, dilations=[1, 2, 2, 1])", "dilations"),
        ('Conv2D(x, w, strides=[1, 2, 1, 1], padding="SAME")', "equal strides"),
        (f"Conv2D(x, half, {SAME})", "no groups"),
        ("BiasAdd(x, endless)", "infinity"),
    ],
)
def test_quantizing_skips_what_it_would_corrupt(layer, reason):
    values = {"half": floats(3, 3, 2, 4), "endless": np.float32([0, 1, -np.inf, 2])}
    ops, reasons = applied(graph_of(f"y = {layer}", **values), "quantize_nodes")
    assert len(ops) == 1 and reason in reasons


NET = graph_of(
    f"a = Relu6(BiasAdd(Conv2D(x, w, {SAME}, dilations=[1, 2, 2, 1]), b))",
    *(f"{op.lower()} = {op}Pool(a, ksize=[1, 2, 2, 1], {SAME})" for op in ("Max", "Avg")),
    "p = ConcatV2([max, avg], -2)",
    "f = FakeQuantWithMinMaxArgs(Relu(p), min=0.0, max=5.0)",
    "y = MatMul(Reshape(f, [-1, 4]), m)",
)
EIGHT_BIT = "flatten_atrous_conv backport_concatv2 quantize_weights(minimum_size=16) quantize_nodes"


def test_quantizing_emits_only_what_the_dsp_has():
    ops, _ = applied(NET, EIGHT_BIT, error=0.04)
    assert ops.count("Dequantize") <= 2
    assert tfnb.hexagon_readiness(tfnb.transform(NET, "x", "y", EIGHT_BIT)).ok
    with_bytes = tfnb.transform(NET, "x", "y", f"{EIGHT_BIT}(input_min=-1, input_max=1)")
    assert with_bytes["x"].attrs["dtype"] == "quint8" and tfnb.check(with_bytes).ok


def test_ranges_from_samples_and_from_a_log(tmp_path):
    batches = {"x": np.concatenate([floats(6, 8, 8, 4), X["x"]])}
    recipe = f"{EIGHT_BIT} freeze_requantization_ranges"
    frozen = tfnb.transform(NET, "x", "y", recipe, samples=batches)
    assert "RequantizationRange" not in {node.op for node in frozen}
    assert tfnb.diff(NET, frozen, feeds=X).comparison.relative < 0.04
    log = tmp_path / "log.txt"
    lines = (
        f"I0101 ;y/eightbit/requant_range__print__;__requant_min_max:[{-n}][{n}]\r\n"
        for n in range(1, 21)
    )
    log.write_text("".join(lines), "utf-16")
    logged = tfnb.transform(NET, "x", "y", f'{recipe}(min_max_log_file="{log}")')
    assert logged["y/eightbit/requant_range/frozen_max"].attrs["value"].numpy() == 20
    # PowerShell wraps what it redirects at the console's width.
    log.write_text(log.read_text("utf-16").replace("[20]", "[2\n0]"))
    with pytest.warns(tfnb.TfnbWarning, match="has 1 range that cannot be used"):
        tfnb.transform(NET, "x", "y", f'{recipe}(min_max_log_file="{log}")')
    with pytest.raises(tfnb.TfnbError, match="`samples=`"):
        tfnb.transform(NET, "x", "y", recipe)


@pytest.mark.parametrize("name", ["quantize_weights", "round_weights"])
def test_weights(name):
    graph = graph_of("y = Mul(big, Sum(x, [0, 1, 2, 3]))")
    applied(graph, name, error=1 / 250)
    assert len(np.unique(tfnb.run(tfnb.transform(graph, "x", "y", name), {}, "big")["big"])) <= 256
    endless = VALUES["big"].copy()
    endless[0, 0] = np.inf
    assert (
        "infinity" in applied(graph_of("y = Mul(big, Sum(x, [0, 1, 2, 3]))", big=endless), name)[1]
    )
    variance = graph_of("y = Mul(Rsqrt(Add(big, 2.0)), Sum(x, [0, 1, 2, 3]))")
    assert "Rsqrt would magnify" in applied(variance, name)[1]


def test_attributes_ops_and_devices():
    graph = tfnb.Graph(
        [
            tfnb.Node("x", "Placeholder"),
            tfnb.Node("y", "MatMul", ["x", "x"], {"a": 1, "b": 2}, device="/gpu:0"),
        ]
    )
    recipe = "add_default_attributes remove_attribute(attribute_name=a) "
    recipe += "rename_op(old_op_name=MatMul, new_op_name=M) "
    recipe += "rename_attribute(old_attribute_name=b, new_attribute_name=c, op_name=M) "
    result = tfnb.transform(graph, "x", "y", recipe + "set_device(device=/cpu:0, if_default=true)")
    assert dict(result["y"].attrs) == {"c": 2, "transpose_a": False, "transpose_b": False}
    assert [(node.op, node.device) for node in result] == [
        ("Placeholder", "/cpu:0"),
        ("M", "/gpu:0"),
    ]
    assert not tfnb.transform(result, "x", "y", "remove_device")["y"].device


@pytest.mark.parametrize(
    "expression",
    [
        *("AddV2(x, b)", "AddN([x, x, x])", "Neg(x)", "Square(x)", "Abs(x)", "Tanh(x)"),
        *("SquaredDifference(x, b)", "LeakyRelu(x)", "Maximum(x, b)", "Minimum(0.5, x)"),
        *("RealDiv(x, v)", "Mean(x, [1, 2])", "Sum(x, -1, keep_dims=True)", "Relu6(Mul(x, 9.0))"),
        *("Squeeze(ExpandDims(Mean(x, 1), 0))", "Pad(x, [[0, 0], [1, 0], [2, 2], [0, 1]])"),
        *("Split(-1, x, num_split=2)[1]", "Unpack(x, num=8, axis=2)[3]", "ConcatV2([x, x], -1)"),
        *("SplitV(x, [1, -1], 1, num_split=2)[1]", NORMS[2].replace("(h", "(x"), *LAYERS[:3]),
        "DepthwiseConv2dNative(Pad(x, [[0, 0], [0, 1], [0, 1], [0, 0]]), w, "
        'strides=[1, 2, 2, 1], padding="VALID")',
    ],
)
def test_equivalents(expression):
    graph = graph_of(f"y = Identity({expression})")
    applied(graph, "replace_for_hexagon")
    prepared = tfnb.prepare_for_hexagon(graph)
    assert prepared.ok and prepared.comparison.relative < 0.03, prepared
