"""Patterns in real and generated models, whose replacements real TensorFlow runs."""

import pickle

import numpy as np
import pytest

import tfnb
from tests.helpers import judging, random_graphs, saved_models
from tfnb.core import names
from tfnb.core.tensor import Tensor

GELU = "Mul(Mul(0.5, x), Erfc(Mul(Neg(x), 0.70710678)))"
LAYER_NORM = """
mean = Mean(x, axes, keep_dims=True)
shifted = Sub(x, StopGradient(mean))
variance = Sub(Mean(Square(shifted), axes), Square(Mean(shifted, axes)))
scale = Mul(Rsqrt(Add(Maximum(variance, 0), epsilon)), gamma := Const())
Add(Mul(Sub(x, mean), scale), beta := Const())
"""
SHORTER = """
centred = Sub(x, Mean(x, axes, keep_dims=True))
spread = Sqrt(AddV2(Mean(Square(centred), axes, keep_dims=True), epsilon))
AddV2(Mul(RealDiv(centred, spread), gamma), beta)
"""
BATCH_NORM = """
scale = Mul(Rsqrt(Add(variance, epsilon)), gamma)
layer = BiasAdd(Conv2D(x, w := Const()), bias := Const())
Add(Mul(layer, scale), shift := Sub(beta, Mul(mean, scale)))
"""
# Each keeps the results. Between them they add constants, drop inputs and move several outputs.
RULES = [
    ("Neg(x)", "Mul(x, -1.0)"),
    ("Relu6(x)", "Minimum(Relu(x), 6.0)"),
    ("Add(x, y)", "Sub(x, Neg(y))"),
    ("Sub(x, x)", "Fill([1, 4, 4, 2], 0.0)"),
    ("Maximum(x, x)", "x"),
    ("BiasAdd(Conv2D(x, w), b)", "AddV2(Conv2D(x, w), b)"),
    ("Mul(x, k := Const())", lambda m: ("Mul(x, own)", {"own": m["k"].value})),
    ("FusedBatchNorm(x, s, o, m, v)", "FusedBatchNormV3(x, s, o, m, v, is_training=False)"),
    ("a, b = Split(axis, x)\nNeg(a), b", "p, q = Split(axis, Neg(x))\np, Neg(q)"),
]


def everywhere(graph, pattern, replacement, count):
    report = tfnb.replace_report(graph, pattern, replacement)
    assert (len(report.matches), report.declined, report.notes) == (count, {}, ())
    assert tfnb.check(report.graph).ok and not tfnb.find(report.graph, pattern)
    return report.graph


def folded(match):
    w, bias, scale, shift = (match[name].value for name in ("w", "bias", "scale", "shift"))
    return "BiasAdd(Conv2D(x, v), c)", {"v": w * scale, "c": bias * scale + shift}


def run_in(tf, folder, questions):
    """Returns TensorFlow's values for each (graph, feeds, outputs)."""
    asked = []
    for at, (graph, feeds, outputs) in enumerate(questions):
        path = str(tfnb.save(graph, folder / f"{at}.pb"))
        fed = {
            f"{k}:0": Tensor.from_array(v).to_proto().SerializeToString() for k, v in feeds.items()
        }
        asked.append((path, fed, list(map(names.with_port, outputs))))
    (folder / "in").write_bytes(pickle.dumps(asked, protocol=4))
    tf.script("judge", folder / "in", folder / "out")
    answers = pickle.loads((folder / "out").read_bytes())
    return [[judging.tensor(data).numpy() for data in values] for _, values in answers]


def test_prelus_in_the_loop_and_branches_of_mtcnn(corpus, tf1, tmp_path):
    before = tfnb.load(corpus / "mtcnn.pb")
    prelu = "Select(Greater(x, 0), x, Mul(x, slope := Const()))"
    after = everywhere(before, prelu, "AddV2(Relu(x), Mul(slope, Minimum(x, 0.0)))", 12)
    # Thresholds this low let boxes through to the branches of the later stages.
    feeds = {"input": np.random.default_rng(0).uniform(0, 255, (64, 64, 3)), "factor": 0.709}
    feeds |= {"min_size": 20, "thresholds": np.zeros(3)}
    feeds = {name: np.asarray(value, "float32") for name, value in feeds.items()}
    old, new = run_in(tf1, tmp_path, [(g, feeds, ["prob", "box"]) for g in (before, after)])
    assert old[0].size
    for expected, actual in zip(old, new, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_keras_models_serve_the_same(exports, tf2, tmp_path):
    exact = "Mul(Mul(0.5, x), AddV2(1.0, Erf(Mul(x, 0.70710678))))"
    transformer = everywhere(exports / "transformer", GELU, exact, 2)
    norm = "FusedBatchNormV3(Conv2D(x, w := Const()), s, o, m, v, is_training=False, epsilon=e)"
    unfused = "AddV2(Mul(Sub(Conv2D(x, w), m), Mul(s, Rsqrt(AddV2(v, e)))), o)"
    gate = "AddV2(0.5, Mul(0.5, Tanh(Mul(0.5, x))))"
    gates = len(tfnb.find(exports / "lstm", "Sigmoid(x)"))
    changed = {
        "transformer": everywhere(transformer, LAYER_NORM, SHORTER, 4),
        "cnn": everywhere(exports / "cnn", BATCH_NORM, folded, 1),
        "flow": everywhere(exports / "flow", norm, unfused, 2),
        "lstm": everywhere(exports / "lstm", "Sigmoid(x)", gate, gates),
    }
    assert gates >= 8 and not tfnb.find(changed["transformer"], "StopGradient(x)")
    questions = {}
    for name, graph in changed.items():
        feeds = saved_models.feeds_for(name, graph)
        assert tfnb.diff(exports / name, graph, feeds=feeds).comparison.relative < 1e-4
        questions[name, "old"] = exports / name, "serving_default", feeds, False
        saved = tfnb.save(graph, f"{tmp_path}/{name}/")
        questions[name, "new"] = saved, "serving_default", feeds, False
    answers = saved_models.serve(tf2, tmp_path, questions)
    for name in changed:
        saved_models.assert_same(answers[name, "new"][0], answers[name, "old"][0])


def test_a_variable_that_the_model_changes_is_no_constant(exports):
    reads = tfnb.find(exports / "flow", "y = ReadVariableOp(v)")
    known = {match["y"].dtype: match["y"].value is not None for match in reads}
    assert known == {"float32": True, "int32": False}


def rewritten(seed):
    made = random_graphs.sample(seed)
    graph, count = made.graph, 0
    for pattern, replacement in RULES:
        report = tfnb.replace_report(graph, pattern, replacement)
        graph, count = report.graph, count + len(report.matches) - len(report.declined)
    assert tfnb.check(graph).ok
    assert "Switch" not in {graph[name].op for node in graph for name in node.control_inputs}
    return made, graph, count


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_generated_loops_and_branches(tf1, tmp_path):
    questions, expected, total = [], [], 0
    for made, graph, count in map(rewritten, range(30)):
        total += count
        for feeds in random_graphs.FEEDS:
            questions.append((graph, feeds, made.outputs[:1]))
            expected.append(tfnb.run(made.graph, feeds, made.outputs[:1])[made.outputs[0]])
    assert total > 200
    for (actual,), wanted in zip(run_in(tf1, tmp_path, questions), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-4 * max(abs(wanted).max(), 1))
