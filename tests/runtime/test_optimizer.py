"""A session's later runs, which are optimized, give what its first run gives, to the last bit."""

import numpy as np
import pytest

import tfnb
from tests.helpers import random_graphs, whole_graphs
from tfnb import progress
from tfnb.core import limits
from tfnb.runtime.executor import Executor

SAME = 'strides=[1, 1, 1, 1], padding="SAME"'
NORM = "FusedBatchNormV3({}, v, v, v, Abs(v), is_training=False)[0]"
JOINED = {
    "bias": f"y = Relu(BiasAdd(Conv2D(x, w, {SAME}), v))",
    "norm": f"y = Relu6({NORM.format(f'Conv2D(x, w, {SAME})')})",
    "keras 3": f"y = AddV2(Mul(Rsqrt(Abs(v)), Conv2D(x, w, {SAME})), Reshape(v, [1, 1, 1, 4]))",
    "scalars": f"y = RealDiv(Sub(Conv2D(x, w, {SAME}), 0.5), 3.0)",
    "residual": f"y = Relu(AddV2(x, Conv2D(x, w, {SAME})))",
    "padded": "y = Relu(Conv2D(Pad(x, [[0, 0], [0, 1], [4, 2], [0, 0]]), w, "
    'strides=[1, 2, 2, 1], padding="VALID"))',
    "depthwise": f"y = Relu6(DepthwiseConv2dNative(x, Identity(w), {SAME}))",
}
APART = {
    "second operand": f"y = Sub(1.0, Conv2D(x, w, {SAME}))",
    "read twice": f"c = Conv2D(x, w, {SAME})\ny = Mul(c, c)",
    "grows": f"y = AddV2(Conv2D(x, w, {SAME}), Reshape(v, [4, 1, 1, 1, 1]))",
    "by place": f"y = Mul(Conv2D(x, w, {SAME}), Sum(x, 3, keep_dims=True))",
    "training": f"y = FusedBatchNormV3(Conv2D(x, w, {SAME}), v, v, v, v, is_training=True)[0]",
    "other channels": f'y = BiasAdd(Conv2D(x, w, {SAME}), Sum(x, [0, 2, 3]), data_format="NCHW")',
    "padded twice": f"y = Conv2D(Pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), w, {SAME})",
    "padded batch": "y = Conv2D(Pad(x, [[1, 0], [1, 1], [1, 1], [0, 0]]), w, "
    'strides=[1, 1, 1, 1], padding="VALID")',
}
WEIGHTS = """
x = Placeholder(dtype=float32)
w = Reshape(Sin(Range(0.0, 144.0, 1.0)), [3, 3, 4, 4])
v = Cos(Range(0.0, 4.0, 1.0))
"""


def image(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 4)).astype("float32")


@pytest.fixture
def steps_run(monkeypatch):
    """The op of each step that has run."""
    ops, run_step = [], Executor._run_step

    def counting(self, step, *args, **keywords):
        ops.append(step.node.op)
        run_step(self, step, *args, **keywords)

    monkeypatch.setattr(Executor, "_run_step", counting)
    return ops


@pytest.mark.parametrize("name", [*JOINED, *APART])
def test_layers(name, steps_run):
    graph = tfnb.parse(WEIGHTS + (JOINED | APART)[name])
    session = tfnb.Session(graph)
    for x in (image(2, 5, 6), image(1, 150, 120), image(0, 5, 6), image(2, 5, 6)):
        expected = tfnb.run(graph, {"x": x}, "y")["y"]
        for _ in range(3):
            steps_run.clear()
            np.testing.assert_array_equal(session.run({"x": x}, "y")["y"], expected, strict=True)
    assert (len(steps_run) == 1) == (name in JOINED)


def test_any_tensor_of_a_layer_can_be_fetched_or_fed():
    graph = tfnb.parse(f"{WEIGHTS}c = Conv2D(x, w, {SAME})\nb = BiasAdd(c, v)\ny = Relu(b)")
    session, x = tfnb.Session(graph), image(1, 5, 5)
    for feeds, outputs in [({}, "y"), ({}, "c,y,w"), ({}, "b,y"), ({"v": [1, 2, 3, 4]}, "y")] * 3:
        expected = tfnb.run(graph, {"x": x, **feeds}, outputs)
        results = session.run({"x": x, **feeds}, outputs)
        np.testing.assert_equal(results, expected)
        for result in results.values():
            result[...] = 0


def test_a_layer_sees_new_weights():
    graph = tfnb.parse(f"""{WEIGHTS}
bias = VarHandleOp(shape=[4], dtype=float32, shared_name="bias")
grow = AssignAddVariableOp(bias, [1.0, 1.0, 1.0, 1.0])
y = BiasAdd(Conv2D(x, w, {SAME}), ReadVariableOp(bias, dtype=float32))
""")
    session = tfnb.Session(graph, checkpoint={"bias": np.zeros(4, "float32")})
    for step in range(3):
        for _ in range(3):
            assert (session.run({"x": np.zeros((1, 3, 3, 4))}, "y")["y"] == step).all()
        session.run({}, "grow")


def test_an_error_in_a_layer_names_its_node():
    text = f"{WEIGHTS}b = Placeholder(dtype=float32)\nsum = BiasAdd(Conv2D(x, w, {SAME}), b)"
    session = tfnb.Session(tfnb.parse(text))
    for _ in range(3):
        session.run({"x": image(1, 3, 3), "b": np.ones(4)}, "sum")
    with pytest.raises(tfnb.TfnbError, match=r"'sum' .* \(BiasAdd\) cannot take 1×3×3×4, 5"):
        session.run({"x": image(1, 3, 3), "b": np.ones(5)}, "sum")


def test_what_is_random_or_a_users_is_not_kept():
    calls = []
    graph = tfnb.parse("noise = RandomUniform([4], dtype=float32)\nmine = Neg(1.0)")
    session = tfnb.Session(graph, ops={"mine": lambda x: calls.append(x) or x})
    assert len({session.run({}, "noise,mine")["noise"].tobytes() for _ in range(4)}) == 4
    assert len(calls) == 4


def test_constants_stay_only_where_there_is_room(monkeypatch, steps_run):
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = Mul(x, Range(0.0, 1000.0, 1.0))")
    for limit, expected in ((20_000, ["Mul"]), (12_000, ["Range", "Mul"])):
        monkeypatch.setenv(limits.RUN_BYTES.variable, str(limit))
        session = tfnb.Session(graph)
        for _ in range(3):
            steps_run.clear()
            assert session.run({"x": 2}, "y")["y"][-1] == 1998
        assert steps_run == expected


def test_bounds_that_change_from_run_to_run():
    session = tfnb.Session(
        tfnb.parse("""
x = Range(0, 6, 1)
at = Placeholder(dtype=int32, shape=[1])
one = StridedSlice(x, at, AddV2(at, 1), [1], shrink_axis_mask=1)
two = StridedSlice(x, at, AddV2(at, 2), [1])
""")
    )
    for at in (0, 0, 1, 3, 3, 2):
        results = session.run({"at": [at]}, "one,two")
        assert (results["one"].tolist(), results["two"].tolist()) == (at, [at, at + 1])


@pytest.mark.parametrize(
    "text, right, wrong, reason",
    [
        ("Reshape(Range(0, 6, 1), how)", [6], [5], "cannot reshape"),
        ("ExpandDims(1.0, how)", 0, 7, "there is no axis 7"),
    ],
)
def test_a_value_that_cannot_change_the_shape_is_still_checked(text, right, wrong, reason):
    session = tfnb.Session(tfnb.parse(f"how = Placeholder(dtype=int32)\ny = {text}"))
    for _ in range(3):
        assert session.run({"how": right}, "y")["y"].ndim == 1
        with pytest.raises(tfnb.TfnbError, match=reason):
            session.run({"how": wrong}, "y")


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed):
    sample = random_graphs.sample(seed)
    whole_graphs.assert_warm_runs_agree(sample.graph, sample.outputs, *random_graphs.FEEDS)


def test_progress_reaches_every_node(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 0)
    bars, make = [], progress.progress_bar
    monkeypatch.setattr(
        "tfnb.runtime.runner.progress_bar", lambda *a, **k: bars.append(make(*a, **k)) or bars[-1]
    )
    session = tfnb.Session(tfnb.parse(WEIGHTS + JOINED["norm"]))
    with progress.reported_to(lambda line: None):
        for _ in range(3):
            session.run({"x": image(1, 3, 3)}, "y")
    assert [bar.n for bar in bars] == [bars[0].total] * 3
