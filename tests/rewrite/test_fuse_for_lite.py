"""One command fuses a real model's repeats, and TensorFlow Lite's converter takes the result."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers import sensitive_runs
from tests.helpers.support import manifest

TOKENS = {"tokens": np.arange(18, dtype="int32").reshape(3, 6)}


@pytest.fixture
def fuse(tfnb_cli, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(model, line):
        status, out, err = tfnb_cli("fuse", "--input_graph", model, *shlex.split(line))
        assert status == 0, err
        return out, err

    return run


@manifest(lambda entry: entry["path"] == "mtcnn.pb")
def test_the_prelus_of_mtcnn(entry, corpus, fuse):
    """Three are in a loop, and nine in branches."""
    cut = "--inputs rnet/cond/conv1/BiasAdd --outputs rnet/cond/prelu1/Select --absorb_outputs"
    graph, feeds = tfnb.load(corpus / "mtcnn.pb"), sensitive_runs.feeds_for(entry)
    np.savez("feeds.npz", **feeds)
    files = "--output_graph fused.pb --subgraph part.pb --feeds feeds.npz --test_vectors v.npz"
    _, said = fuse(corpus / "mtcnn.pb", f"{cut} --all {files}")
    assert said == "CustomTfLiteOp in place of 48 nodes in 12 regions\n"
    fused = tfnb.load("fused.pb")
    selects = [
        [n for n in g if n.op == "Select" and "relu" in n.name.lower()] for g in (graph, fused)
    ]
    assert list(map(len, selects)) == [12, 0]

    def prelu(x, slope):
        return np.where(x > 0, x, x * slope)

    expected = tfnb.run(graph, feeds, entry["outputs"])
    sensitive_runs.assert_informative(list(expected.values()))
    again = tfnb.run(fused, feeds, entry["outputs"], ops={"CustomTfLiteOp": prelu})
    np.testing.assert_equal(again, expected)
    with np.load("v.npz") as vectors:
        assert len(vectors) == 3 * 12
        for node in (node for node in fused if node.op == "CustomTfLiteOp"):
            x, slope, y = (vectors[f"{node.name}/{k}"] for k in ("input_0", "input_1", "output_0"))
            assert (x < 0).any()
            np.testing.assert_array_equal(y, prelu(x, slope))


def test_the_layer_norms_of_a_transformer(exports, fuse):
    line = """--scope net/layer_normalization --all --op_definition 'op: "LayerNorm"'"""
    _, said = fuse(exports / "transformer", f"{line} --output_graph fused/ --verify")
    assert "the results are the same" in said and "one kernel was run for all 4 copies" in said

    def layer_norm(x, gamma, beta):
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-3) * gamma + beta

    again = tfnb.run("fused", TOKENS, ops={"LayerNorm": layer_norm})["output_0"]
    expected = tfnb.run(exports / "transformer", TOKENS)["output_0"]
    np.testing.assert_allclose(again, expected, atol=1e-5)
    assert "Rsqrt" not in {node.op for node in tfnb.load("fused")}


def test_the_converter_takes_what_is_written_and_printed(exports, fuse, tf2):
    def converted(model, line, op, output):
        files = f"--output_graph {output} --write_opdef {op}.pbtxt"
        definition = f'op: "{op}" attr {{ key: "epsilon" value {{ f: 0.001 }} }}'
        code, _ = fuse(model, f"{line} --all --op_definition '{definition}' {files}")
        Path(f"{op}.py").write_text(code)

    converted(exports / "transformer", "--scope net/layer_normalization", "Norm", "norms.pb")
    # A second fusion, whose lines have to declare the first op too.
    converted("norms.pb", "--scope net/multi_head_attention", "Attention", "both.pbtxt")
    cut = "--inputs loop/conv --outputs loop/FusedBatchNormV3 --absorb_outputs"
    converted(exports / "flow", cut, "Inner", "flow/")
    plan = tfnb.plan_fusion("tiny_resnet", scope="block_1", all=True)
    tfnb.save(plan.apply(), "fused.pb")
    Path("plan.py").write_text(str(plan)[str(plan).index("# To convert") :])
    summary = tfnb.summary("norms.pb")
    ends = (",".join(spec.name for spec in side) for side in (summary.inputs, summary.outputs))
    tf2.ask("tflite_graph", "norms.pb", "reference.tflite", *ends, "Norm.pbtxt")
    # People run a cell twice, and TensorFlow aborts if an op is declared twice.
    scripts = ["Attention.py", "Norm.py", "Inner.py", "plan.py", "plan.py"]
    models = [f"{name}.tflite" for name in ("reference", "norms", "both", "flow", "fused")]
    *printed, last = tf2.script("converting", *scripts, *models).splitlines()
    assert b"Kernels to write: ['Norm']" in printed
    found = json.loads(last)
    ops = {path: sorted(op for op, _ in customs) for path, customs in found.items()}
    assert ops["reference.tflite"] == ["Norm"] * 4
    assert found["norms.tflite"] == [["Norm", [-1, 6, 8]]] * 4
    assert ops["both.tflite"] == ["Attention"] * 2 + ["Norm"] * 4
    assert ops["flow.tflite"].count("Inner") == 2
    assert found["fused.tflite"] == [["CustomTfLiteOp", [-1, 16, 16, 16]]] * 3


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('op: "my op"', "has to start with a capital"),
        ('op: "Relu"', "which has one of that name"),
        ('attr { key: "input_0" value { i: 1 } }', "cannot be called 'input_0'"),
    ],
)
def test_an_op_that_cannot_be_declared_writes_nothing(definition, message, tfnb_cli, tmp_path):
    line = ["fuse", "--input_graph", "digits", "--scope", "conv_2", "--op_definition", definition]
    files = ["--output_graph", tmp_path / "fused.pb", "--write_opdef", tmp_path / "op.pbtxt"]
    status, _, said = tfnb_cli(*line, *files)
    assert status and message in said and not list(tmp_path.iterdir())


def test_kept_shapes_follow_the_batch_size(tmp_path):
    def last_shape(**options):
        fused = tfnb.fuse("digits", scope="conv_2", keep_weights=True, **options)
        saved = tfnb.save(fused, tmp_path / "fused.pb")
        return tfnb.shapes(saved, {"image": [5, 8, 8, 1]})["conv_2/Relu"].shape

    assert last_shape().dims is None
    assert (
        last_shape(keep_shapes=True)
        == tfnb.shapes("digits", {"image": [5, 8, 8, 1]})["conv_2/Relu"].shape
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scope": "block1"}, "no scope 'block1' in tiny_resnet; did you mean"),
        ({"scope": "block_1/conv_a/kernel"}, "holds nothing that depends on an input"),
        ({"scope": "block_1", "inputs": "image"}, "takes the place of"),
    ],
)
def test_a_wrong_scope(options, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.fuse("tiny_resnet", **options)


@pytest.mark.parametrize(
    ("line", "caution"),
    [
        ("--output_graph a.pb --keep_weights", "--keep_shapes records them"),
        ("--output_graph a/ --all", "drops them from a SavedModel"),
        ("--output_graph a.pb --all --input_shape image=1,8,8,1", "run the pass set_input_shapes"),
        ("--output_graph a.pb --all", None),
    ],
)
def test_shapes_that_will_not_reach_the_converter(line, caution, fuse):
    code, said = fuse("digits", f"--scope conv_2 --write_opdef op.pbtxt {line}")
    assert ("into custom ops too" in said) == ("# Note" in code) == bool(caution)
    assert (caution or "") in said


def test_a_model_with_a_state_is_not_sent_to_a_pb_file(exports, fuse):
    line = "--scope net/head --all --write_opdef op.pbtxt --output_graph a/"
    _, said = fuse(exports / "stateful", line)
    assert "which this model needs for its variables" in said and ".pb file" not in said


def test_two_results_are_not_written_to_one_file(tfnb_cli, tmp_path):
    files = ["--output_graph", tmp_path / "y.pbtxt", "--write_opdef", tmp_path / "y.pbtxt"]
    status, _, said = tfnb_cli("fuse", "--input_graph", "digits", "--scope", "conv_2", *files)
    assert status and "give each its own file" in said and not list(tmp_path.iterdir())


def test_notes_on_computed_weights_and_on_other_ranks():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[2])
a = Relu(Mul(x, Neg(Const([1.0, 2.0]), name="minus")))
b = Relu(Mul(a, 3.0))
""")
    plan = tfnb.plan_fusion(graph, "x", "a", all=True, absorb_outputs=True)
    assert "'minus' is computed from constants, by Neg" in plan.notes[-2]
    assert "'b' have inputs of other ranks" in plan.notes[-1]


def test_a_second_fusion_says_how_to_prove_it_and_what_is_fused_already():
    once = tfnb.fuse("digits", scope="conv_1", keep_weights=True, keep_shapes=True)
    with pytest.raises(tfnb.TfnbError, match="on the model that has neither"):
        tfnb.plan_fusion(once, scope="conv_2", op_type="Second").verify()
    with pytest.raises(tfnb.TfnbError, match="once it is fused"):
        tfnb.plan_fusion(once, scope="conv_1", all=True)
    with pytest.raises(tfnb.TfnbError, match='write op: "PRelu"'):
        tfnb.plan_fusion(once, op_definition="PRelu", scope="conv_2")
