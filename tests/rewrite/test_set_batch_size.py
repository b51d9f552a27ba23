"""The pass `set_batch_size`. `python -m tests.helpers.batch_sweep` tries it on many more models."""

import numpy as np
import pytest

import tfnb
from tests.helpers import batch_sweep, saved_models
from tests.helpers.batch_sweep import Case, random_rows
from tests.helpers.pass_graphs import SAME, floats

VALUES = {"m": floats(4, 4), "v": floats(4), "w": floats(3, 3, 1, 1), "rows": floats(2, 6, 4)}
LOOP = """
def more(i: int32, h: float32):
    return Less(i, 3)
def step(i: int32, h: float32):
    flat = Reshape(MatMul(Reshape(x, [{n6}, 4]), m), [{n}, 6, 4])
    return AddV2(i, 1), Tanh(Sum(ConcatV2([flat, ExpandDims(h, 1)], 1), 1))
y = Identity(While([0, Fill([{n}, 4], 0.0)], cond=more, body=step)[1])
"""
# Each takes x, of n×6×4.
BAKED = {
    "flatten": "y = Reshape(x, [{n}, -1])",
    "dense": "y = Reshape(MatMul(Reshape(x, [{n6}, 4]), m), [{n}, 6, 4])",
    "time_first": "t = MatMul(Reshape(Transpose(x, [1, 0, 2]), [{n6}, 4]), m)\n"
    "y = Transpose(Reshape(t, [6, {n}, 4]), [1, 0, 2])",
    "norm": "t = FusedBatchNorm(Reshape(x, [1, {n6}, 4, 1]), Fill([{n6}], 1.0), Fill([{n6}], 0.0),"
    " Fill([0], 0.0), Fill([0], 0.0), data_format=NCHW)\ny = Reshape(t[0], [{n}, 6, 4])",
    "token": "y = ConcatV2([Tile(Reshape(v, [1, 1, 4]), [{n}, 1, 1]), x], 1)",
    "slice": "y = EnsureShape(Slice(x, [0, 1, 0], [{n}, 2, 4]), shape=[{n}, 2, 4])",
    "squeeze": "y = Softmax(Squeeze(Max(x, 1, keep_dims=True)))",
    "deconv": f"y = Conv2DBackpropInput([{{n}}, 6, 4, 1], w, ExpandDims(x, 3), {SAME})",
    "indices": "i = ArgMax(Sum(x, 2), 1, output_type=int32)\n"
    "y = GatherNd(x, Pack([{indices}, i], axis=1))",
    "broadcast": "y = BroadcastTo(Squeeze(Max(x, 1, keep_dims=True)), [{n}, 4])",
    "loop": LOOP,
    "lookup": "y = GatherV2(m, ArgMax(Squeeze(Max(x, 1)), -1), 0)",
    "pick": "y = GatherV2(Squeeze(Max(x, 1)), [2, 0], -1)",
}


def graph_of(text, n=1):
    head = f"x = Placeholder(dtype=float32, shape=[{n}, 6, 4])\n"
    return tfnb.parse(head + text.format(n=n, n6=6 * (n or 0), indices=[*range(n or 0)]), VALUES)


def resized(graph, size, more="", **options):
    return tfnb.transform_report(graph, None, "y", f"set_batch_size(size={size}){more}", **options)


@pytest.fixture(scope="module")
def verdicts(tf2, exports, tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("batches"), []
    for name, text in BAKED.items():
        for n in (1, 4):
            tfnb.save(graph_of(text, n), path := folder / f"{name}_{n}.pb")
            cases.append(Case(path.stem, path, {"x:0": random_rows((6, 4))}, ["y:0"], base=n))
    cases.append(batch_sweep.served("lstm", exports / "lstm_of_one"))
    baking = "set_batch_size(size=2) fold_constants"
    with saved_models.quietly():
        tfnb.save(tfnb.transform(exports / "transformer", transforms=baking), f"{folder}/baked/")
    cases.append(batch_sweep.served("transformer", folder / "baked"))
    return batch_sweep.judged(tf2, folder, cases, (8, -1))


def test_tensorflow_gives_each_row_the_originals_results(verdicts):
    assert len(verdicts) == 4 * len(BAKED) + 4
    assert {key: said for key, said in verdicts.items() if said != ("same", "")} == {}


def test_real_graphs_run_in_tensorflow_1(tf1, corpus, tmp_path):
    cases = batch_sweep.graphs(tmp_path, ("kws_lstm.pb", "quant_reshape_matmul.pb"))
    verdicts = batch_sweep.judged(tf1, tmp_path, list(cases), (8, -1))
    # An eight-bit graph measures its ranges over the whole batch.
    found = {(name, verdict) for (name, _), (verdict, _) in verdicts.items()}
    assert found == {("kws_lstm.pb", "same"), ("quant_reshape_matmul.pb", "whole")}


@pytest.mark.parametrize(("size", "first"), [(8, 8), (-1, None), ("?", None)])
def test_every_signature_states_the_new_batch(size, first, exports, tmp_path):
    graph = tfnb.transform(exports / "lstm_of_one", transforms=f"set_batch_size(size={size})")
    with saved_models.quietly():
        tfnb.save(graph, f"{tmp_path}/new/")
    signatures = tfnb.load(tmp_path / "new").signatures.values()
    specs = [spec for s in signatures for spec in (*s.inputs.values(), *s.outputs.values())]
    assert {spec.shape.dims for spec in specs} == {(first, 5, 3), (first, 2)}


def test_the_report_tells_what_was_mended_and_run():
    report = resized(graph_of(BAKED["dense"]), 8, " fold_constants", verify=True)
    assert report.steps[0].notes == (
        "set the batch of 'x', and mended 'Reshape', 'y'",
        "ran a batch of 8: each row is as in the original",
    )
    assert [step.changed_results for step in report.steps] == [False, False]


@pytest.mark.parametrize(
    ("text", "n", "said"),
    [
        (
            "y = Sub(x, Mean(x, 0, name='mean'))",
            1,
            r"'mean' \(Mean\) gives one result for the whole",
        ),
        (
            "y = ReverseV2(x, [0])",
            2,
            r"'y' \(ReverseV2\) gives a row other.*allow_mixing=true",
        ),
        ("k = Placeholder(dtype=float32, shape=[4])\ny = Mul(x, k)", 4, "'y'.*give input= for"),
        (
            "h = Placeholder(dtype=float32, shape=[2, 1, 4])\n"
            "y = ConcatV2([x, Transpose(h, [1, 0, 2])], 1)",
            1,
            "'h' .* needs the batch along its axis 1",
        ),
        ("y = Mul(x, Const(rows, name='table'))", 2, "'table' .* other values for each of the 2"),
        (f"y = Conv2D(Reshape(x, [1, 2, 24, 1]), w, {SAME})", 2, r"'y' \(Conv2D\)"),
    ],
)
def test_the_node_that_prevents_it_is_named(text, n, said):
    with pytest.raises(tfnb.TfnbError, match=f"the batch size cannot be 8: {said}"):
        resized(graph_of(text, n), 8)


def test_a_state_for_each_row_is_named(exports):
    with pytest.raises(tfnb.TfnbError, match="keeps a state for each row in the variable"):
        tfnb.transform(exports / "stateful", transforms="set_batch_size(size=8)")


def test_rows_that_are_left_out_do_not_count_as_mixed():
    with pytest.raises(tfnb.TfnbError, match=r"'y' \(GatherV2\) gives one result for the whole"):
        resized(graph_of("y = GatherV2(x, [0], 0)"), "8, allow_mixing=true")


def test_rows_may_be_allowed_to_mix():
    with pytest.warns(tfnb.TfnbWarning, match="made the rows depend on one another: 'y'"):
        report = resized(graph_of("y = ReverseV2(x, [0])"), "8, allow_mixing=true")
    assert report.graph["x"].attrs["shape"].dims == (8, 6, 4)


def test_a_graph_that_cannot_run_is_not_called_proved():
    graph = graph_of("y = Neg(x)")
    graph = graph.with_nodes(n.replace(op="Strange") if n.name == "y" else n for n in graph)
    with pytest.warns(tfnb.TfnbWarning, match="could not prove the results.*Strange"):
        assert not any("ran" in note.split() for note in resized(graph, 8).steps[0].notes)


def test_only_the_named_inputs_get_the_batch():
    graph = graph_of("k = Placeholder(dtype=float32, shape=[1, 4])\ny = Mul(x, k)")
    graph = resized(graph, "8, input=x").graph
    assert [graph[name].attrs["shape"].dims for name in "xk"] == [(8, 6, 4), (1, 4)]


@pytest.mark.parametrize("size", ["0", "-2", "2.5", "many"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(tfnb.TfnbError, match="'size' takes a number from 1 up, or -1"):
        resized(graph_of(BAKED["flatten"]), size)


@pytest.mark.parametrize(
    "ask",
    [
        lambda graph, shapes: tfnb.shapes(graph, shapes),
        lambda graph, shapes: tfnb.nodes(graph, input_shapes=shapes),
        lambda graph, shapes: tfnb.transform(
            graph, "x", "y", "set_input_shapes", input_shapes=shapes
        ),
        lambda graph, _: tfnb.transform(graph, "x", "y", 'strip_unused_nodes(shape="-1,6,4")'),
    ],
)
def test_other_ways_to_ask_for_an_open_batch_point_to_the_pass(ask):
    with pytest.warns(tfnb.TfnbWarning, match=r"set_batch_size\(size=-1\) opens the batch"):
        ask(graph_of(BAKED["flatten"]), {"x": [None, 6, 4]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [8, None])
def test_a_given_shape_may_have_the_new_batch(size):
    shapes = {"x": [size, 6, 4]}
    report = resized(graph_of(BAKED["flatten"]), size, " set_input_shapes", input_shapes=shapes)
    rows = random_rows((6, 4))
    np.testing.assert_equal(tfnb.run(report.graph, {"x": rows}, "y")["y"], rows.reshape(8, 24))
    assert report.graph["x"].attrs["shape"].dims == (size, 6, 4)


@pytest.mark.parametrize("size", [8, None])
def test_the_batch_may_start_at_a_computed_tensor(size):
    graph, shapes = graph_of("h = Neg(x)\ny = Reshape(h, [1, 24])"), {"h": [size, 6, 4]}
    with pytest.warns(tfnb.TfnbWarning, match="cuts the graph at 'h'"):
        new = tfnb.transform(graph, "h", "y", f"set_batch_size(size={size})", input_shapes=shapes)
    assert tfnb.shapes(new)["y"].shape.dims == (size, 24)


def test_a_computed_tensor_says_that_its_batch_stays():
    graph, shapes = graph_of("h = Neg(x)\ny = Abs(h)"), {"h": [None, 6, 4]}
    with pytest.warns(tfnb.TfnbWarning, match="'h' is 1×6×4 in the graph, so its batch stays") as w:
        tfnb.shapes(graph, shapes)
        tfnb.nodes(graph, input_shapes=shapes)
        tfnb.transform(graph, "h", "y", "strip_unused_nodes", input_shapes=shapes)
    assert len(w) == 3


@pytest.mark.parametrize(("n", "size"), [(1, 8), (4, 8), (4, 4), (1, -1)])
def test_a_placeholder_that_was_changed_alone_gets_the_rest_mended(n, size):
    graph, wider = graph_of(BAKED["dense"], n), {"shape": tfnb.Shape((8, 6, 4))}
    graph = graph.with_nodes(
        node.replace(attrs=wider) if node.name == "x" else node for node in graph
    )
    rows = random_rows((6, 4))[: max(size, 3)]
    found = tfnb.run(resized(graph, size).graph, {"x": rows}, "y")["y"]
    np.testing.assert_allclose(found, rows @ VALUES["m"], atol=1e-6)


def test_a_default_of_another_size_is_dropped_with_a_warning():
    graph = tfnb.parse("x = PlaceholderWithDefault([[1.0, 2.0]], shape=[1, 2])\ny = Neg(x)")
    with pytest.warns(tfnb.TfnbWarning, match="dropped the default of 'x'"):
        assert tfnb.transform(graph, "x", "y", "set_batch_size(size=8)")["x"].op == "Placeholder"


def test_an_input_of_unknown_rank_is_taken_for_rows():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = MatMul(Reshape(x, [1, 4]), m)", VALUES)
    with pytest.warns(tfnb.TfnbWarning, match="whose rank was unknown, the rank 2"):
        assert tfnb.shapes(resized(graph, 8).graph)["y"].shape.dims == (8, 4)


def test_set_input_shapes_names_a_node_that_is_tied_to_one_row():
    graph = graph_of("y = Reshape(x, [1, 24])", None)
    said = r"'y' \(Reshape\) is tied to a batch of 1; the transform set_batch_size\(size="
    with pytest.warns(tfnb.TfnbWarning, match=said + "-1"):
        tfnb.transform(graph, "x", "y", "set_input_shapes", input_shapes={"x": [None, 6, 4]})
    with pytest.raises(tfnb.TfnbError, match=said + "8"):
        tfnb.transform(graph, "x", "y", "set_input_shapes", input_shapes={"x": [8, 6, 4]})


def test_a_size_that_overflows_is_refused():
    with pytest.raises(tfnb.TfnbError, match="the size 5,999,999,994, which no int32 holds"):
        resized(graph_of(BAKED["dense"]), 999_999_999)


def test_a_reduction_over_the_batch_is_named_where_no_row_shows_it():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[1, 3])
peak = Max(x, [0, 1])
y = RealDiv(x, Maximum(peak, 1000))
""")
    with pytest.warns(tfnb.TfnbWarning, match="'peak' reduces over the whole batch"):
        tfnb.transform(graph, transforms="set_batch_size(size=8)")


def test_a_batch_over_a_limit_is_proved_on_a_small_one(monkeypatch):
    monkeypatch.setenv("TFNB_MAX_TENSOR_BYTES", "4000")
    with pytest.warns(tfnb.TfnbWarning, match="100 rows are too much work to run"):
        report = resized(graph_of(BAKED["dense"]), 100)
    assert "ran the same changes for a batch of 3" in str(report)
    assert tfnb.shapes(report.graph)["y"].shape.dims == (100, 6, 4)


def test_a_failure_is_not_taken_for_a_limit_by_its_words():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[None, 3])
with_few = Assert(Less(Size(x), 12), ["out of memory"])
y = Identity(x, control_inputs=[with_few])
""")
    with pytest.raises(tfnb.TfnbError, match="a batch of 8 fails"):
        resized(graph, 8)


@pytest.mark.parametrize(
    "inputs",
    ["m, ArgMax(row, 1)", "row, [3, 1]", "row, ArgMax(row, 1)"],
    ids=["indices", "table", "both"],
)
def test_a_gather_keeps_its_axis_whichever_input_gains_the_batch(inputs):
    graph = graph_of(f"row = Squeeze(x, squeeze_dims=[0])\ny = GatherV2({inputs}, 0)")
    rows = floats(5, 6, 4)
    expected = [tfnb.run(graph, {"x": row[None]}, "y")["y"] for row in rows]
    np.testing.assert_array_equal(tfnb.run(resized(graph, 5).graph, {"x": rows})["y"], expected)


def test_an_added_axis_is_not_trusted_without_a_run():
    head = "row = Squeeze(Max(x, 1), squeeze_dims=[0])\nroot = MatrixSquareRoot(m)\n"
    with pytest.raises(tfnb.TfnbError, match=r"'y' \(Mul\) gets the batch axis that 'row' removed"):
        resized(graph_of(head + "y = Mul(row, root)"), 4)  # A matrix would spread over the batch.
    head += "k = Reshape(Sum(root, 0), [4])\n"
    with pytest.raises(tfnb.TfnbError, match=r"'y' \(Gather\) gets the batch axis that 'row' rem"):
        resized(graph_of(head + "y = Gather(Mul(row, k), [0])"), 4)
    with pytest.warns(tfnb.TfnbWarning, match="could not prove the results"):
        resized(graph_of(head + "y = Mul(row, k)"), 4)
