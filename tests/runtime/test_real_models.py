"""Real models, run and inferred here and in TensorFlow."""

import json
import pickle

import numpy as np
import pytest

import tfnb
from tests.helpers import judging, whole_graphs
from tests.helpers.op_cases.examples import field
from tests.helpers.support import manifest
from tfnb.core import bodies, edits, names, traits


@manifest(lambda entry: "outputs" in entry and entry["path"] != "quant_stylize.pb")
def test_corpus(entry, corpus, tf1, tf2, tmp_path):
    graph, feeds = tfnb.load(corpus / entry["path"]), whole_graphs.feeds_for(entry)
    judge = tf1 if graph.producer <= 134 and not graph.library else tf2
    (answer,) = whole_graphs.ask(judge, tmp_path, (graph, feeds, entry["outputs"]))
    whole_graphs.assert_matches(graph, feeds, entry["outputs"], answer)
    if not any(node.op == "RandomUniform" for node in graph):
        whole_graphs.assert_warm_runs_agree(graph, entry["outputs"], feeds)


@pytest.mark.parametrize("name", ["inception_v3", "inception_v3_quantized", "mobilenet_v2"])
def test_large(name, large, tf1, tmp_path):
    graph = tfnb.load(large(name))
    feeds = {"Mul": np.random.default_rng(0).random(graph["Mul"].attrs["shape"].dims, "float32")}
    (answer,) = whole_graphs.ask(tf1, tmp_path, (graph, feeds, ["softmax"]))
    whole_graphs.assert_matches(graph, feeds, ["softmax"], answer)
    whole_graphs.assert_warm_runs_agree(graph, ["softmax"], feeds)


@manifest(lambda entry: entry["path"] in ("quant_stylize.pb", "quant_cnn.pb"))
def test_node_by_node(entry, corpus, tf1, tmp_path):
    """Each node gets TensorFlow's own inputs.

    One of these networks turns a last-bit difference in Rsqrt into another picture, so that the
    two TensorFlows disagree on its output.
    """
    graph, feeds = tfnb.load(corpus / entry["path"]), whole_graphs.feeds_for(entry)
    needed = edits.ancestors(graph, entry["outputs"], feeds)
    tensors = [name for name in tfnb.shapes(graph) if names.node_of(name) in needed]
    ((shapes, values),) = whole_graphs.ask(tf1, tmp_path, (graph, feeds, tensors))
    theirs = dict(zip(tensors, values, strict=True))
    for tensor, expected in theirs.items():
        node = graph[names.node_of(tensor)]
        if node.inputs and node.op != "RandomUniform":
            given = {names.plain(name): theirs[whole_graphs.full(name)] for name in node.inputs}
            alone = graph.with_nodes(
                n.replace(control_inputs=()) if n is node else n for n in graph
            )
            (ours,) = tfnb.run(
                alone if node.control_inputs else graph, given, tensor, progress=False
            ).values()
            judging.assert_close(ours, expected, steps=int(expected.dtype.is_quantized))
    whole_graphs.run_checking_shapes(graph, feeds, entry["outputs"])
    assert not whole_graphs.vaguer_than(shapes, graph)


def assert_frozen(graph):
    ops = {node.op for _, part in bodies.graph_and_bodies(graph) for node in part}
    assert ops.isdisjoint(
        {*traits.VARIABLE_OPS, *traits.CALL_OPS, "ReadVariableOp", *graph.functions}
    )
    assert tfnb.check(graph).ok


def test_keras_models(tf, tmp_path):
    application = "MobileNetV2" if tf.python.name == "tf1" else "MobileNetV3Small"
    printed = tf.script("keras_models", tmp_path, "attention", "recurrent", "video", application)
    questions, saved_models = [], []
    for name, ends in json.loads(printed.splitlines()[-1]).items():
        x = np.random.default_rng(0).random(ends["shape"], "float32")
        saved_models.append(saved := tfnb.load(tmp_path / name))
        assert_frozen(frozen := tfnb.freeze(saved))
        questions += [
            (tfnb.load(tmp_path / f"{name}.pb"), {ends["input"]: x}, [ends["output"]]),
            (frozen, {saved.signatures["serving_default"].inputs["x"].name: x}, ["y"]),
        ]
    answers = whole_graphs.ask(tf, tmp_path, *questions)
    for question, answer in zip(questions, answers, strict=True):
        whole_graphs.assert_matches(*question, answer)
    for saved, (_, feeds, _), theirs, ours in zip(
        saved_models, questions[::2], answers[::2], answers[1::2], strict=True
    ):
        (expected,), (x,) = theirs[1], feeds.values()
        (by_signature,) = whole_graphs.run_checking_shapes(saved, {"x": x}, ["y"])
        for value in (by_signature, ours[1][0].numpy()):
            judging.assert_close(value, expected, error=whole_graphs.ERROR)


def test_programs(tf, tmp_path):
    """Control flow, calls, lists and variables: as saved, and frozen by us for TensorFlow."""
    questions, wanted = [], []
    for name, shapes in json.loads(tf.script("programs", tmp_path).splitlines()[-1]).items():
        graph, known = tfnb.load(tmp_path / f"{name}.meta"), dict(np.load(tmp_path / f"{name}.npz"))
        feeds = {"x": known.pop("x")}
        values = whole_graphs.run_checking_shapes(graph, feeds, list(known))
        inferred = tfnb.shapes(graph)
        for (output, expected), ours in zip(known.items(), values, strict=True):
            judging.assert_close(ours, tfnb.Tensor.from_array(expected))
            assert judging.is_as_precise(inferred[output].shape.dims, shapes[output]), name
        if name.startswith("changes"):
            with pytest.raises(tfnb.TfnbError, match="changes"):
                tfnb.freeze(graph, known)
            continue
        if name.startswith("labels"):
            with pytest.warns(tfnb.TfnbWarning, match="once to fill"):
                frozen = tfnb.freeze(graph, known)
        else:
            frozen = tfnb.freeze(graph, known)
        assert_frozen(frozen)
        questions.append((frozen, feeds, list(known)))
        wanted.append(values)
    answers = whole_graphs.ask(tf, tmp_path, *questions)
    for question, values, (_, theirs) in zip(questions, wanted, answers, strict=True):
        again = whole_graphs.run_checking_shapes(*question)
        for first, second, expected in zip(values, again, theirs, strict=True):
            judging.assert_close(first, expected)
            judging.assert_close(second, expected)


def test_tables_from_constants_and_checkpoints(tf, tmp_path):
    tf.script("served", tmp_path)
    words, expected = pickle.loads((tmp_path / "results").read_bytes())
    saved = tfnb.load(tmp_path / "model")
    values = whole_graphs.run_checking_shapes(saved, {"x": words}, list(expected))
    pairs = list(zip(values, expected, strict=True))
    # The op of a beam search's paths belongs to tf.contrib, which the judge does not load.
    portable = [key for key in expected if key != "paths"]
    with pytest.warns(tfnb.TfnbWarning):
        assert_frozen(frozen := tfnb.freeze(saved, portable))

    feeds = {saved.signatures["serving_default"].inputs["x"].name: words}
    pairs += zip(whole_graphs.run_checking_shapes(frozen, feeds, portable), portable, strict=True)
    ((_, theirs),) = whole_graphs.ask(tf, tmp_path, (frozen, feeds, portable))
    for value, key in [*pairs, *zip((t.numpy() for t in theirs), portable, strict=True)]:
        judging.assert_close(value, tfnb.Tensor.from_array(expected[key]))


@pytest.mark.parametrize("name", ["sm_tf1_half_plus_two", "sm_tf2_half_plus_two"])
def test_signatures_that_take_examples(name, corpus):
    record = field(
        1, field(1, field(1, b"x") + field(2, field(2, field(1, np.float32(3).tobytes()))))
    )
    (y,) = tfnb.run(corpus / name, {"inputs": [record]}, signature="regress_x_to_y").values()
    assert y.tolist() == [[3.5]]
