"""Small graphs that ask for much, and large weights, within the 2 GB of a Binder server."""

import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.helpers import extremes
from tests.helpers.command_lines import COMMANDS
from tfnb import TfnbError
from tfnb.core import limits

_CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from tfnb import cli
for line in sys.argv[1:]:
    print("\\n$", line, file=sys.stderr)
    print("status", cli.main(line.split()), file=sys.stderr)
"""
_RUNNING = ("run", "profile")
# Each graph, the commands that are not tried on it, and what some of the others must say.
HARD = {
    "strings": (
        lambda: extremes.doubling_strings(40),
        (),
        {"run": limits.TENSOR_BYTES.variable, "transform": "would make the file larger"},
    ),
    "convolution": (
        lambda: extremes.constant_convolution(700),
        _RUNNING,
        {"transform": limits.FOLD_STEPS.variable},
    ),
    "calls": (
        lambda: extremes.doubling_calls(20),
        (),
        {
            "draw": "status 0",
            "run": limits.REPEATS.variable,
            "freeze": limits.COPIED_NODES.variable,
        },
    ),
    "branches": (
        lambda: extremes.doubling_branches(20),
        (),
        {"draw": "status 0", "run": "status 0"},
    ),
    "tensors": (
        lambda: extremes.many_tensors(30, 50_000_000),
        (),
        dict.fromkeys(_RUNNING, limits.RUN_BYTES.variable),
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_under_a_cap_of_2_gb(name, tmp_path):
    make, skipped, expected = HARD[name]
    (tmp_path / "M").write_bytes(make())
    np.savez(tmp_path / "in.npz", x=np.float32(1))
    lines = [line for line in COMMANDS if not line.startswith(skipped)]
    # Each thread of BLAS reserves address space that it never uses.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _CAPPED, *lines]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not any(text in done.stderr for text in ("MemoryError", "allocate", "enough memory"))
    said = {part.split()[0]: part for part in done.stderr.split("\n$ ")[1:]}
    for command, text in expected.items():
        assert text in said[command]


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_run_is_refused_before_it_allocates(monkeypatch):
    graph = tfnb.load(extremes.many_tensors(3, 2_500_000))
    assert tfnb.run(graph, {"x": 1.0}, "y")["y"] == 6
    monkeypatch.setenv(limits.RUN_BYTES.variable, "25000000")

    def refused():
        with pytest.raises(TfnbError, match=r"30,000,0\d\d bytes.*TFNB_MAX_RUN_BYTES"):
            tfnb.run(graph, {"x": 1.0}, "y")

    assert peak_of(refused) < 25_000_000


def test_what_is_dropped_shared_or_fed_does_not_count(monkeypatch):
    steps = "v = Neg(Identity(Reshape(v, [-1])))\n" * 20
    graph = tfnb.parse(f"v = Placeholder(dtype=float32)\n{steps}y = Sum(v, 0)")
    monkeypatch.setenv(limits.RUN_BYTES.variable, "900000")
    assert tfnb.run(graph, {"v": np.ones(100_000, "float32")}, "y")["y"] == 100_000


COLLECTING = """
def more(i: int32, items: variant): return Less(i, 50)
def step(i: int32, items: variant):
    return AddV2(i, 1), TensorListPushBack(items, Range(i, AddV2(i, 10000), 1))
empty = EmptyTensorList([-1], -1, element_dtype=int32)
y = TensorListLength(While([0, empty], cond=more, body=step)[1])
"""
NESTED = """
def inner(a: float32): return Sum(Add(Neg(Tile([a], [200000])), a), 0)
held = Neg(Tile([1.0], [200000]))
y = Sum(Add(held, inner(Sum(held, 0))), 0)
""".replace("[a]", "Reshape(a, [1])")
STRINGS = f"s = AsString(Range(0, 1000, 1), width=500)\ny = Pack([{'StringUpper(s), ' * 3}])"


@pytest.mark.parametrize("text", [COLLECTING, NESTED, STRINGS], ids=["list", "caller", "strings"])
def test_lists_callers_and_strings_count(text, monkeypatch):
    graph = tfnb.parse(text)
    monkeypatch.setenv(limits.RUN_BYTES.variable, "4000000")
    tfnb.run(graph, {}, "y")
    monkeypatch.setenv(limits.RUN_BYTES.variable, "1900000")
    with pytest.raises(TfnbError, match=limits.RUN_BYTES.variable):
        tfnb.run(graph, {}, "y")


def test_outputs_that_repeat_one_value_count_in_full(monkeypatch):
    graph = tfnb.parse("a = BroadcastTo(1.0, [1000])\nb = BroadcastTo(2.0, [1000])")
    monkeypatch.setenv(limits.RUN_BYTES.variable, "5000")
    with pytest.raises(TfnbError, match="8,000 bytes of outputs"):
        tfnb.run(graph, {}, "a,b")


@pytest.mark.parametrize(
    "last",
    [
        "StringJoin([long, Fill([2000], '')])",
        "ReduceJoin(Fill([2000], ''), 0, separator='LONG')",
        "AsString(1, width=2000000)",
        "RegexReplace(long, 'a', long)",
        "RegexReplace(Fill([2000], 'a'), 'a', long)",
    ],
)
def test_strings_are_held_to_the_limit_on_a_tensor(last, monkeypatch):
    graph = tfnb.parse(f"long = Const('LONG')\ny = {last}".replace("LONG", "a" * 2000))
    monkeypatch.setenv(limits.TENSOR_BYTES.variable, "1000000")
    with pytest.raises(TfnbError, match=f"bytes of strings.*{limits.TENSOR_BYTES.variable}"):
        tfnb.run(graph, {}, "y")


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """A dense layer with 100 MB of weights."""
    weights = np.random.default_rng(0).standard_normal((5000, 5000), "float32")
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[1, 5000])\ny = MatMul(x, w)", {"w": weights}
    )
    return tfnb.save(graph, tmp_path_factory.mktemp("heavy") / "heavy.pb")


@pytest.mark.parametrize(
    ("rewrite", "copies"),
    [
        (tfnb.load, 0.2),
        (lambda path: tfnb.transform(path, "x", "y", "fold_constants merge_duplicate_nodes"), 0.2),
        (lambda path: tfnb.transform(path, "x", "y", "quantize_weights"), 0.7),
        (lambda path: tfnb.transform(path, "x", "y", "round_weights"), 1.5),
        (lambda path: tfnb.extract(tfnb.hexagon(path)), 1.5),
    ],
)
@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_weights_are_not_copied_whole(heavy, rewrite, copies, tmp_path):
    peak = peak_of(lambda: tfnb.save(rewrite(heavy), tmp_path / "out.pb"))
    assert peak < copies * heavy.stat().st_size


def test_a_run_leaves_nothing_for_the_garbage_collector():
    graph = tfnb.parse("""
v = VarHandleOp(dtype=float32, shape=[2500000], shared_name="v")
start = AssignVariableOp(v, Fill([2500000], 1.0))
y = Sum(ReadVariableOp(v, dtype=float32), 0)
""")

    def runs():
        for _ in range(5):
            assert tfnb.run(graph, outputs="y", initialize=True)["y"] == 2_500_000

    gc.disable()
    try:
        assert peak_of(runs) < 30_000_000
    finally:
        gc.enable()


def test_indices_are_counted_before_they_are_made(monkeypatch):
    monkeypatch.setenv(limits.TENSOR_BYTES.variable, "2000000")
    graph = tfnb.parse("y = Where(Fill([100, 100, 100], True))")

    def refused():
        with pytest.raises(TfnbError, match=limits.TENSOR_BYTES.variable):
            tfnb.run(graph, outputs="y")

    assert peak_of(refused) < 10_000_000


def nested_branches(depth, arguments):
    """Each level calls the next from two branches, each with `arguments` of its own."""

    def level(at):
        call = "If(Greater(a, 0.0), [a, {}], then_branch=f{}, else_branch=f{}, Tout=[float32])"
        return f"Add({', '.join(call.format(given, at, at) for given in arguments)})"

    lines = ["def f0(a: float32, k: float32): return Mul(a, Neg(k))"]
    lines += [f"def f{at + 1}(a: float32, k: float32): return {level(at)}" for at in range(depth)]
    lines += ["a = Placeholder(dtype=float32, shape=[])", "k = Const(value=1.0)"]
    return tfnb.parse("\n".join([*lines, f"y = {level(depth)}"]))


def test_a_pass_goes_through_a_shared_function_once():
    report = tfnb.transform_report(nested_branches(30, ["a", "a"]), "a", "y", "fold_constants")
    assert not report.steps[0].declined


@pytest.mark.parametrize("depth", [2, 10])
def test_constants_that_multiply_through_branches_are_folded_up_to_a_limit(depth):
    graph = nested_branches(depth, ["Mul(k, 2.0)", "Add(k, 3.0)"])
    (step,) = tfnb.transform_report(graph, "a", "y", "fold_constants").steps
    assert any("too many sets" in why for _, why in step.declined) == (depth == 10)
    assert tfnb.run(step.after, {"a": 1.0}, "y") == tfnb.run(graph, {"a": 1.0}, "y")
