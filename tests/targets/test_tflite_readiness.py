"""`readiness` predicts what TensorFlow Lite's converter does, and its cures work there."""

import shlex
import subprocess
import sys

import pytest

import tfnb
from scripts.agreement import subjects, tflite_judge
from scripts.agreement.subjects import Subject
from scripts.agreement.worker import ask
from tfnb.targets.tflite.readiness import level

pytestmark = pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")

FEATURES = (
    *(
        "assert",
        "case",
        "cond_dead",
        "cond_erf",
        "ensure_shape",
        "gelu",
        "gelu_erf",
        "gelu_reordered",
    ),
    *("list_growing", "list_without_loop", "map_open_batch", "map_open_elements", "map_string"),
    *("new_last_axis", "open_channels", "print", "rank_seven", "table_anonymous", "table_file"),
    *("open_upsampling", "repeat_rows", "repeat_columns", "computed_padding"),
    *(
        "table_int64_int64",
        "table_string_int64",
        "variable_add",
        "variable_float16",
        "variable_slice",
    ),
)
CORPUS = (
    *("kws_lstm.pb", "quant_add.pb", "quant_mnist_mlp.pb", "if_functions.pbtxt"),
    *("sm_tf1_half_plus_two", "sm_tf2_half_plus_two", "sm_tf2_keras_lstm"),
)


def disagreements(found, folder):
    answers = ask("tflite", [tflite_judge.job(subject, folder) for subject in found], folder)
    pairs = (
        (s.name, tflite_judge.predict(s), a["verdict"]) for s, a in zip(found, answers, strict=True)
    )
    return [pair for pair in pairs if pair[1] != pair[2]], {a["verdict"] for a in answers}


def cured(subject, folder):
    """Runs the commands that a report prints, and returns their result."""
    folder.mkdir()
    for line in tfnb.readiness(subject.path, "tflite").commands:
        command = [sys.executable, "-m", *shlex.split(line)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return Subject(f"cured {subject.name}", folder / "ready", {}, ())


def test_models_and_their_cures_against_the_converter(tf2, exports, corpus, tmp_path):
    found = [*subjects.features(tmp_path, *FEATURES)]
    found += (subject for subject in subjects.corpus(tmp_path) if subject.name in CORPUS)
    found += (Subject(n, exports / n, {}, ()) for n in ("cnn", "transformer", "lstm", "stateful"))
    curable = [s for s in found if not s.outputs and tfnb.readiness(s.path, "tflite").commands]
    assert len(found) == len(FEATURES) + len(CORPUS) + 4 and len(curable) >= 5
    assert "open_upsampling" in [subject.name for subject in curable]
    results = [cured(subject, tmp_path / f"cured_{subject.name}") for subject in curable]
    assert [tflite_judge.predict(subject) for subject in results] == ["builtin"] * len(results)
    misses, verdicts = disagreements([*found, *results], tmp_path)
    assert misses == [] and verdicts == {"builtin", "select", "custom", "refused"}


def test_a_sample_of_the_op_cases_against_the_converter(tf2, tmp_path):
    found = [
        subjects.written(name, subjects.with_placeholders(case.graph()), tmp_path)
        for name, case in list(subjects.seeded_cases())[::40]
    ]
    misses, _ = disagreements(found, tmp_path)
    assert len(misses) <= 0.05 * len(found), misses


@pytest.mark.parametrize(
    ("text", "verdict", "reason"),
    [
        ("y = Erf(x)", "select", "no builtin does Erf"),
        ("y = Add(x, Erf(1.0))", "builtin", ""),
        ("y = Shape(Erf(x))", "builtin", ""),
        ("y = Tanh(Cast(x, DstT=float64))", "select", "takes float32, float16, but not float64"),
        ("y = ConcatV2([x, x], i)", "select", "needs a constant axis"),
        ("y = ConcatV2([x, x], 0)", "builtin", ""),
        ("y = Atan2(x, Sum(x, 0))", "refused", "does not broadcast"),
        ("y = Lgamma(x)", "builtin", ""),
        ("y = Digamma(x)", "custom", "no builtin does Digamma"),
        ("y = Cast(x, DstT=qint32)", "refused", "TensorFlow Lite has no qint32"),
    ],
)
def test_the_reasons(text, verdict, reason):
    inputs = "x = Placeholder(dtype=float32, shape=[2, 3])\ni = Placeholder(dtype=int32, shape=[])"
    report = tfnb.readiness(tfnb.parse(f"{inputs}\n{text}"), "tflite", outputs="y")
    assert level(report.blockers) == verdict
    assert reason in " ".join(blocker.reason for blocker in report.blockers)


def test_a_fused_op_is_custom():
    fused = tfnb.fuse("digits", "pool", "probabilities")
    (blocker,) = tfnb.readiness(fused, "tflite").blockers
    assert (blocker.op, blocker.kind) == ("CustomTfLiteOp", "custom")
    assert "converter.allow_custom_ops = True" in str(tfnb.readiness(fused, "tflite"))


def test_every_signature_counts_unless_one_is_picked(corpus):
    model = corpus / "sm_tf2_half_plus_two"
    assert {blocker.op for blocker in tfnb.readiness(model, "tflite").blockers} == {
        "ParseExampleV2"
    }
    assert tfnb.readiness(tfnb.load(model, signature="serving_default"), "tflite").ok


def test_a_batch_that_only_the_input_fixes_is_written_into_the_lists():
    shapes = {"image": [2, 8, 8, 1]}
    narrowed = tfnb.transform("keras_lstm", transforms="set_input_shapes", input_shapes=shapes)
    report = tfnb.readiness(narrowed, "tflite")
    assert report.passes == ["set_batch_size(size=2)"]
    cured = tfnb.transform(narrowed, transforms=report.passes)
    assert tfnb.readiness(cured, "tflite").ok
    (again,) = tfnb.transform_report(cured, transforms=report.passes).steps
    assert again.notes == ("changed nothing, as the batch size is 2 already",)


def test_twin_signatures_get_their_own_loops_and_stay_twins(tmp_path):
    once = tfnb.load(
        tfnb.save(tfnb.transform("keras_lstm", transforms="remove_device"), f"{tmp_path}/a/")
    )
    assert len({node.attrs["body"].name for node in once if node.op == "While"}) == 2
    twice = tfnb.load(tfnb.save(tfnb.transform(once, transforms="remove_device"), f"{tmp_path}/b/"))
    assert list(twice.signatures) == ["serving_default", "serve"] and len(twice) == len(once)
    images = {"image": tfnb.example_digits()[0][:3]}
    scores = tfnb.run(twice, images, signature="serve")["scores"]
    assert (scores == tfnb.run("keras_lstm", images)["scores"]).all()


def test_a_broken_graph_is_never_ready():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = MatMul(x, [[1.0], [2.0]])")
    (blocker,) = tfnb.readiness(graph, "tflite", input_shapes={"x": [1, 3]}).blockers
    assert (blocker.node, blocker.kind) == ("y", "refused") and "check" in blocker.cure
    model = tfnb.load("keras_lstm", signature="serving_default")
    broken = model.with_nodes(n.without("body") if n.op == "While" else n for n in model)
    with pytest.raises(tfnb.TfnbError, match="net/lstm/while"):
        tfnb.readiness(broken, "tflite")


@pytest.mark.parametrize(("length", "cannot_run"), [(400, True), (512, False)])
def test_a_fourier_transform_that_converts_but_cannot_run(length, cannot_run):
    graph = tfnb.parse(f"x = Placeholder(dtype=float32, shape=[2, 400])\ny = RFFT(x, [{length}])")
    report = tfnb.readiness(graph, "tflite")
    assert report.ok and ("power of two" in str(report)) == cannot_run


def test_weights_in_eight_bits_are_said_to_become_floats_again():
    small = tfnb.transform("digits", transforms="quantize_weights")
    before, after = (" ".join(tfnb.readiness(g, "tflite").notes) for g in ("digits", small))
    assert "back into floats" in after and "back into floats" not in before
