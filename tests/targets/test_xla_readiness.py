"""Readiness for XLA names the node, the reason and the cure, and the real tfcompile agrees."""

import json
import re
import shlex
import warnings

import numpy as np
import pytest

import tfnb
from scripts import make_xla_sizes
from scripts.agreement import subjects, xla_judge
from tests.helpers.compiling import bundled, refusals
from tests.helpers.op_cases import FAMILIES, cases_of
from tfnb import cli
from tfnb.core import op_table
from tfnb.targets.xla import kernel_limits
from tfnb.targets.xla.table import table

X = "x = Placeholder(dtype=float32, shape=[2, 3])\n"
N = "n = Placeholder(dtype=int32, shape=[])\n"
HANDLE = "v = VarHandleOp(dtype=float32, shape=[], shared_name='v')\n"
REFERENCE = "v = VariableV2(dtype=float32, shape=[])\n"
# Each graph computes `y`. With it are the node, the kind and some words of its first blocker.
BLOCKED = {
    "op": (X + "y = MatrixSquareRoot(MatMul(x, x, transpose_b=True))", "y", "op", "no CPU kernel"),
    "text": (X + "y = Size(AsString(x, name='s'))", "s", "string", "no strings"),
    "dtype": (
        X + "y = Cast(Cast(x, DstT=quint16, name='z'), DstT=float32)",
        *("z", "dtype", "quint16"),
    ),
    "fetch": (X + "y = Cast(x, DstT=float16)", "y", "dtype", "no C++ type for a fetch of float16"),
    "axis": (X + N + "y = Sum(x, n)", "y", "constant", "depends on the feed 'n'"),
    "drawn": (
        X + "y = Sum(x, RandomUniformInt([], 0, 2, name='axis'))",
        *("y", "constant", "depends on 'axis'"),
    ),
    "counted": (
        X + "y = OneHot([0, 1], Size(Where(x, name='kept')), 1.0, 0.0)",
        *("y", "constant", "the size of 'kept', which varies with the data"),
    ),
    "clash": (X + "y = MatMul(x, Identity(x))", "y", "shape", "it cannot take 2×3, 2×3"),
    "weight": (X + HANDLE + "y = Mul(x, ReadVariableOp(v, dtype=float32))", "v", "variable", "nor"),
    "reference": (X + REFERENCE + "y = Mul(x, v)", "v", "variable", "neither frozen nor declared"),
    "nameless": (
        X + "v = VarHandleOp(dtype=float32, shape=[])\nadd = AssignAddVariableOp(v, 1.0)\n"
        "y = Mul(x, ReadVariableOp(v, dtype=float32, control_inputs=[add]))",
        *("v", "variable", "shared_name"),
    ),
    "fed": ("y = Placeholder(dtype=float32, shape=[])", "y", "ends", "both fed and fetched"),
}


def loaded(text):
    graph = tfnb.parse(text)
    return tfnb.load(graph, checkpoint={"v": np.float32(2)}) if "v" in graph else graph


@pytest.mark.parametrize("name", BLOCKED)
def test_blockers(name):
    text, node, kind, words = BLOCKED[name]
    first = tfnb.readiness(loaded(text), "xla", outputs="y").blockers[0]
    assert (first.node, first.kind) == (node, kind) and words in first.reason and first.cure


def test_an_open_shape_blocks_only_its_feed():
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32, shape=[None, 3])\ny = Reshape(Neg(x), Shape(x))"
    )
    (blocker,) = tfnb.readiness(graph, "xla").blockers
    assert (blocker.node, blocker.kind) == ("x", "shape") and "{'x': [1, 3]}" in blocker.cure
    assert tfnb.readiness(graph, "xla", input_shapes={"x": [1, 3]}).ok


def test_a_saved_model_is_judged_as_its_bundle(tfnb_cli):
    flags = ["--target", "xla", "--input_shape", "image=1,8,8,1"]
    status, out, _ = tfnb_cli("readiness", "keras_digits", *flags, "--outputs", "scores")
    assert status == 0 and "tfcompile takes all" in out and "cannot read a SavedModel" in out
    assert "a prediction" in out and f"TensorFlow {table().version}" in out
    status, out, _ = tfnb_cli("readiness", "keras_digits", *flags)
    assert status == 1 and "XLA has no CPU kernel for HashTableV2" in out


def test_a_cure_names_an_input_by_its_key():
    (blocker,) = tfnb.readiness("keras_digits", "xla", outputs="scores").blockers
    assert "{'image': [1, 8, 8, 1]}" in blocker.cure
    with pytest.raises(tfnb.TfnbError, match=r"of feed 'image' .*{'image': \[1, 8, 8, 1\]}"):
        tfnb.tfcompile_config("keras_digits", fetches="scores")


def test_the_report_lists_declared_variables_and_draws():
    found = tfnb.readiness("tfvariable", "xla")
    assert found.ok and re.search("Declared +'x'", str(found))
    blocked = tfnb.readiness("tfadd_with_ckpt", "xla", input_shapes={"x_hold": [1]})
    assert "neither frozen nor declared" in dict(blocked.diagram.legend)
    assert blocked.table["node"].tolist() == ["y_saved"]


def test_the_table_fits_the_signatures():
    assert table().version.startswith(op_table.SHIPPED[0])
    for name, op in table().ops.items():
        signature = op_table.find_signature(name)
        assert op.constant_inputs <= {arg.name for arg in signature.inputs}, name
        assert all(kernel.keys() <= signature.attrs.keys() for kernel in op.kernels), name


def test_the_sizes_fit_the_table():
    sizes = json.loads(make_xla_sizes.SIZES.read_text())
    assert sizes.pop("tensorflow") == table().version
    for op, name in (entry.split(".") for entries in sizes.values() for entry in entries):
        assert name in table().ops[op].constant_inputs


def with_config(graph, stem, *ends):
    """Writes a graph as it is and its config, and returns their paths."""
    config = stem.with_suffix(".config.pbtxt")
    config.write_text(tfnb.tfcompile_config(graph, *ends))
    bare = stem.with_suffix(".bare.pb")
    bare.write_bytes(tfnb.load(graph).to_proto().SerializeToString())
    return bare, config


def sampled_cases(folder):
    """Yields a case of every eighth op, and cases inside a model of the ops that have limits."""
    limited = {op for limit in kernel_limits.LIMITS for op in limit.ops.split()}
    cases = {
        f"{family}.{name}": case
        for family in FAMILIES
        for name, case in cases_of(family).items()
        if case.judge == "tf2" and not case.fails
    }
    for name in [name for name in cases if name.endswith("-0")][::8]:
        yield subjects.written(name, subjects.with_placeholders(cases[name].graph()), folder)
    for name in LIMITED:
        assert cases[name].op in limited
        yield xla_judge.embedded(name, cases[name], folder)


# Cases on either side of each limit that no program reaches.
LIMITED = [
    "fourier.RFFT-0",
    "convolution.Conv3D-0",
    "convolution.Conv-0",
    "convolution.Conv-12",
    "transposed_convolution.Conv3DBackpropFilterV2-0",
    "pooling.MaxPool-0",
    "pooling.MaxPool-12",
    "quantize.Dequantize-127",
    "quantize.Dequantize-139",
    "non_max_suppression.NonMaxSuppressionV4-0",
    "non_max_suppression.NonMaxSuppressionV3-0",
    "non_max_suppression.NonMaxSuppressionV3-1",
    "unary.Round-0",
    "unary.Round-7",
    "reordering.ConjugateTranspose-1",
    "reordering.ConjugateTranspose-2",
    "slicing.TensorStridedSliceUpdate-0",
    "slicing.TensorStridedSliceUpdate-10",
]


def models_to_cure(folder):
    """Yields more models whose cure is a pass, by name."""
    weights = {"w": np.linspace(-1, 1, 3 * 30_000, dtype="float32").reshape(3, -1)}
    dense = tfnb.parse(X + "y = MatMul(x, w)", weights)
    yield "quantized", tfnb.transform(dense, transforms="quantize_weights")
    update = "y = Neg(x, control_inputs=[AssignAdd(v, Sum(x, [0, 1]))])"
    yield "averaging", loaded(X + REFERENCE + update)
    branches = "no, yes = Switch(x, True)\ny = Merge([Neg(yes), Dawsn(no)])"
    yield "never_taken", tfnb.parse(X + branches)
    functions = "def f(a: float32): return Neg(a)\ndef g(a: float32): return Dawsn(a)\n"
    yield (
        "never_called",
        tfnb.parse(X + functions + "y = If(True, [x], then_branch=f, else_branch=g)"),
    )
    text = X + HANDLE + "y = Mul(x, AddV2(ReadVariableOp(v, dtype=float32), StringToNumber('2')))"
    yield "weights_and_text", loaded(text)
    tfnb.save(loaded(text), f"{folder}/served/", inputs={"x": "x"}, outputs={"y": "y"})
    yield "served", folder / "served"


@pytest.fixture(scope="module")
def judged(tf2, tmp_path_factory):
    """What readiness says and what tfcompile says, by name, of graphs and of what cures them."""
    folder, programs = tmp_path_factory.mktemp("judged"), tmp_path_factory.mktemp("programs")
    tf2.script("xla_programs", programs)
    models = {path.stem: path for path in sorted(programs.iterdir())} | dict(models_to_cure(folder))
    models |= {name: loaded(text) for name, (text, *_) in BLOCKED.items()}
    pairs, reports = {}, {}
    with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        tfnb.save_checkpoint({"v": np.float32(2)}, "v.ckpt")
        for name, model in models.items():
            report = reports[name] = tfnb.readiness(model, "xla", outputs="y")
            if name != "served":
                pairs[name] = with_config(model, folder / name, None, "y")
            for line in report.commands:
                line = line.replace("freeze MODEL", "freeze MODEL --checkpoint v.ckpt")
                assert cli.main(shlex.split(line.replace("MODEL", f"{name}.bare.pb"))[1:]) == 0
            if report.commands:
                pairs[f"{name} cured"] = with_config("ready.pb", folder / f"{name}_2", None, "y")
            if report.blockers and all("bundle" in blocker.cure for blocker in report.blockers):
                tfnb.tfcompile_config(model, None, "y", bundle=folder / f"{name}_3")
                pairs[f"{name} bundled"] = bundled(folder / f"{name}_3")
        for subject in sampled_cases(folder):
            job = xla_judge.job(subject, folder)
            pairs[subject.name] = job["graph"], job["config"]
            reports[subject.name] = tfnb.readiness(subject.path, "xla", None, subject.outputs)
    return reports, refusals(pairs, folder)


def test_tfcompile_agrees(judged):
    reports, errors = judged
    asked = [name for name in reports if name in errors]
    misses = {name: errors[name] for name in asked if reports[name].ok == bool(errors[name])}
    assert misses == {}
    assert 40 < sum(reports[name].ok for name in asked) < len(asked) - 40


def test_every_limit_is_among_what_tfcompile_judged(judged):
    reasons = {blocker.reason for report in judged[0].values() for blocker in report.blockers}
    assert {limit.reason for limit in kernel_limits.LIMITS} <= reasons


def test_tfcompile_takes_what_the_cures_make(judged):
    cured = {name: error for name, error in judged[1].items() if " " in name}
    assert cured == dict.fromkeys(cured, "")
    by_passes = """
        averaging constant_text loop_given_computed loop_given_computed_v1 never_taken old_print
        never_called print quantized reference served weight weights_and_text
    """
    by_bundles = "fed nameless reference waits_for_feed weight"
    assert set(cured) == {
        *(f"{name} cured" for name in by_passes.split()),
        *(f"{name} bundled" for name in by_bundles.split()),
    }
