"""What a comparison runs on, and what it says of the outputs."""

import math
import pickle

import numpy as np
import pytest

import tfnb
from tfnb import progress
from tfnb.compare import trial


def graph(body, shape="[None, 3]", dtype="float32"):
    return tfnb.parse(f"x = Placeholder(dtype={dtype}, shape={shape})\n{body}")


def compared(a, b, shape="[None, 3]", dtype="float32", **options):
    pair = (graph(f"y = {body}", shape, dtype) for body in (a, b))
    return tfnb.diff(*pair, outputs="y", **options).comparison


def zeros_but(at, count=7):
    x = np.zeros((count, 3), "float32")
    x[at] = [-1, -4, 2]
    return x


@pytest.mark.parametrize("at", [0, 3, 6])
@pytest.mark.parametrize(
    ("shape", "ran_on"),
    [
        ("[None, 3]", "7 samples"),
        ("[7, 3]", "7 samples"),
        ("[1, 3]", "7 samples, one at a time"),
        ("[3]", "7 samples, one at a time"),
        ("[4, 3]", "7 samples, in batches of 4 (the last is filled up"),
        ("[16, 3]", "7 samples, in batches of 16 (the last is filled up"),
    ],
)
def test_every_sample_counts_once_at_any_batch_size(shape, ran_on, at):
    found = compared("Identity(x)", "Relu(x)", shape, samples={"x": zeros_but(at)})
    (y,) = found.outputs
    assert found.ran_on.startswith(ran_on)
    assert (y.error, y.relative, y.worst_sample) == (4, 1, at)
    assert y.mean_error == pytest.approx(5 / 21)
    assert y.snr == pytest.approx(10 * math.log10(21 / 17))


def test_samples_are_numbered_through_all_the_sets(tmp_path):
    np.savez(tmp_path / "second.npz", zeros_but(2, 4))
    sets = [{"x": np.zeros((3, 3))}, tmp_path / "second.npz", np.zeros((2, 3))]
    found = compared("Identity(x)", "Relu(x)", samples=sets)
    assert found.ran_on.startswith("9 samples")
    assert found.outputs[0].worst_sample == 5


def test_the_tighter_graph_decides_the_batch():
    free, fixed = graph("y = Identity(x)"), graph("y = Relu(x)", "[2, 3]")
    found = tfnb.diff(free, fixed, samples=zeros_but(5, 6)).comparison
    assert (found.ran_on, found.outputs[0].worst_sample) == ("6 samples, in batches of 2", 5)


def test_an_open_batch_is_cut_for_memory_unless_the_outputs_pool_it(monkeypatch):
    monkeypatch.setattr(trial, "_BATCH_BYTES", 50)
    found = compared("Identity(x)", "Relu(x)", samples=zeros_but(5))
    assert (found.ran_on, found.outputs[0].worst_sample) == ("7 samples, in batches of 2", 5)
    pooled = compared("Sum(x, 0)", "Sum(Relu(x), 0)", samples=zeros_but(5))
    assert (pooled.ran_on, pooled.outputs[0].worst_sample) == ("7 samples", None)


SCORES = np.array([[3, 2, 1], [1, 3, 2], [-3, -2, -1], [-1, -2, -3]], "float32")


@pytest.mark.parametrize("shape", ["[None, 3]", "[3, 3]", "[3]"])
@pytest.mark.parametrize("labels", [[0, 1, 2, 0], [[0], [1], [2], [0]], np.eye(3)[[0, 1, 2, 0]]])
def test_agreement_and_accuracy(shape, labels):
    for given in ({"labels": labels}, {"labels": "truth"}):
        samples = {"x": SCORES, "truth": labels}
        (y,) = compared("Identity(x)", "Abs(x)", shape, samples=samples, **given).outputs
        assert (y.agreement, y.accuracy) == (0.5, (1.0, 0.5))


def test_accuracy_of_classes_and_of_one_probability():
    given = {"samples": SCORES, "labels": [0, 1, 2, 0]}
    assert compared("ArgMax(x, 1)", "ArgMax(Abs(x), 1)", **given).outputs[0].accuracy == (1, 0.5)
    given["labels"] = [1, 1, 0, 0]
    found = compared("Sigmoid(Sum(x, 1))", "Sigmoid(Sum(Abs(x), 1))", **given)
    assert found.outputs[0].accuracy == (1, 0.5)


def test_a_map_of_features_has_no_top_class():
    assert compared("Identity(x)", "Abs(x)", "[None, 4, 3]", run=True).outputs[0].agreement is None


def test_labels_that_do_not_fit():
    def with_labels(labels, **more):
        return compared("Identity(x)", "Abs(x)", samples={"x": SCORES, **more}, labels=labels)

    with pytest.raises(tfnb.TfnbError, match="there are 3 labels for 4 samples"):
        with_labels([0, 1, 2])
    with pytest.raises(tfnb.TfnbError, match="no labels 'lable'; did you mean 'label'"):
        with_labels("lable", label=[0, 1, 2, 0])
    with pytest.raises(tfnb.TfnbError, match="labels go with samples"):
        compared("Identity(x)", "Abs(x)", labels=[0])
    with pytest.warns(tfnb.TfnbWarning, match="the labels fit no output"):
        assert with_labels([1, 2, 3, 1]).outputs[0].accuracy is None


@pytest.mark.parametrize(
    ("other", "shape", "dtype"),
    [
        ("Relu(x)", "[None, 3]", "float32"),
        ("Relu(x)", "[]", "float32"),
        ("Minimum(x, 6.0)", "[None, 3]", "float32"),
        ("Mean(x, 0, keep_dims=True)", "[None, 3]", "float32"),
        ("Abs(x)", "[None, 3]", "int32"),
        ("LogicalAnd(x, False)", "[]", "bool"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_random_inputs_tell_what_positive_ones_cannot(other, shape, dtype, seed):
    found = compared("Identity(x)", other, shape, dtype, run=True, seed=seed)
    assert found.ran_on.startswith("4 random inputs")
    assert found.is_conclusive
    assert not found.is_same


def test_random_inputs_stay_where_the_graph_is_defined():
    both = """
    x = Placeholder(dtype=float32, shape=[None, 3])
    scale = Placeholder(dtype=float32, shape=[None, 3])
    at = Placeholder(dtype=int32, shape=[None, 3])
    y = Add(Mul({}(x), Sqrt(scale)), GatherV2([1.0, 2.0], at, 0))
    """.replace("    ", "")
    same, other = (tfnb.parse(both.format(op)) for op in ("Identity", "Relu"))
    found = tfnb.diff(same, same, run=True).comparison
    assert found.is_same
    assert not found.outputs[0].remark
    assert "'scale' got smaller or only positive values" in found.notes[0]
    assert "'at' look up only some of a table's rows" in found.notes[1]
    assert not tfnb.diff(same, other, run=True).comparison.is_same


def test_a_batch_that_is_open_only_in_name():
    with pytest.warns(tfnb.TfnbWarning, match="only 1 was tried, since with 2 .*Reshape"):
        found = compared("Identity(x)", "Reshape(x, [1, 3])", run=True)
    assert found.ran_on == "4 random inputs"
    assert "only 1 was tried" in str(found)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("Sqrt(Sub(-1.0, Abs(x)))", "NaN or infinite throughout"),
        ("Slice(x, [0, 0], [0, 3])", "empty"),
    ],
)
def test_no_evidence_is_not_equal(body, why):
    found = compared(body, body, run=True)
    assert not found.is_same
    assert not found.is_conclusive
    assert math.isnan(found.relative)
    assert f"y: inconclusive, as it is {why} in both graphs" in str(found)
    assert found.table["is_same"].isna().all()
    report = tfnb.transform_report(graph(f"y = {body}"), "x", "y", "fold_constants", verify=True)
    assert report.steps[0].changed_results is None
    assert "inconclusive for fold_constants" in str(report)
    assert "unchanged" not in str(report)


@pytest.mark.parametrize("mask", ["-1e9", "-1e4", "-3e38", "-inf"])
def test_a_mask_hides_no_error(mask):
    masked = f"Add({{}}, [0.0, 0.0, {mask}])"
    given = {"samples": np.array([[1, 0.5, 0]], "float32")}
    (y,) = compared(masked.format("x"), masked.format("Mul(x, 1.5)"), **given).outputs
    assert (y.is_same, y.error, y.relative) == (False, 0.5, 0.5)
    assert y.snr == pytest.approx(10 * math.log10(4))
    assert compared(masked.format("x"), masked.format("x"), **given).is_same


def test_a_wide_draw_hides_no_error_in_a_narrow_one():
    (y,) = compared("Square(x)", "Add(Square(x), 0.001)", run=True).outputs
    assert y.relative < 1e-4
    assert not y.is_same


def test_a_nan_on_one_side_differs():
    (y,) = compared("Identity(x)", "Square(Sqrt(x))", samples=zeros_but(4)).outputs
    assert (y.error, y.worst_sample, y.is_same) == (math.inf, 4, False)


def test_stored_results_among_the_samples_are_not_fed():
    found = compared("Identity(x)", "Relu(x)", samples={"x": SCORES, "y": SCORES, "id": [1]})
    assert not found.is_same
    assert found.notes == ("not used, as no input has that name: 'y', 'id'",)
    with pytest.raises(tfnb.TfnbError, match=r"cannot feed 'X'.*did you mean 'x'"):
        compared("Identity(x)", "Relu(x)", samples={"X": SCORES})
    with pytest.raises(
        tfnb.TfnbError, match=r"cannot feed 'x': its shape is 1×3, but the value's is 4×2"
    ):
        compared("Identity(x)", "Relu(x)", "[1, 3]", samples=SCORES[:, :2])
    for shape in ("[1, 3]", "[None, 3]"):
        with pytest.raises(tfnb.TfnbError, match="the samples are empty"):
            compared("Identity(x)", "Relu(x)", shape, samples=SCORES[:0])


TWO = "k = Placeholder(dtype=float32, shape=[])\ny = Mul(x, k)"


def test_feeds_go_with_every_sample_and_random_values_are_owned_up_to():
    a, b = graph(TWO, "[1, 3]"), graph(TWO.replace("(x, k)", "(Relu(x), k)"), "[1, 3]")
    found = tfnb.diff(a, b, samples=zeros_but(2), feeds={"k": 10}).comparison
    assert (found.outputs[0].error, found.notes) == (40, ())
    drawn = tfnb.diff(a, b, samples={"x": zeros_but(2)}).comparison
    assert drawn.notes == ("the samples have no 'k', so its values are random",)
    assert tfnb.diff(a, b, feeds={"k": 1}).comparison.ran_on.endswith("with the feeds for 'k'")


def test_an_unnamed_array_is_for_the_one_input(tmp_path):
    np.savez(path := tmp_path / "x.npz", SCORES)
    assert (tfnb.run(graph("y = Neg(x)"), path)["y"] == -SCORES).all()
    assert (tfnb.run(graph(TWO + "\nz = Neg(x)"), path, "z")["z"] == -SCORES).all()
    with pytest.raises(tfnb.TfnbError, match="the outputs need 'x', 'k'; name the arrays"):
        tfnb.run(graph(TWO), path)


def test_verify_covers_every_sample():
    images, labels = tfnb.example_digits()
    passes = "fold_old_batch_norms quantize_nodes"
    report = tfnb.transform_report("digits", transforms=passes, samples=images, labels=labels)
    last = report.steps[-1].comparison
    direct = tfnb.diff("digits", report.graph, samples=images, labels=labels).comparison
    assert [step.changed_results for step in report.steps] == [False, True]
    assert (last.ran_on, last.outputs) == ("360 samples", direct.outputs)
    assert pickle.loads(pickle.dumps(last)).layers.equals(direct.layers)
    assert "Ran on         360 samples" in str(report)


def test_progress_counts_samples(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", 0)
    lines = []
    with progress.reported_to(lines.append):
        compared("Identity(x)", "Relu(x)", "[4, 3]", samples=zeros_but(0))
    assert lines[:2] == ["Comparing: 0 of 7 samples", "Comparing: 4 of 7 samples"]


@pytest.mark.parametrize("shape", ["[None]", "[]", "[None, 1]"])
def test_strings_are_compared_sample_by_sample(shape):
    words = np.array([b"a", b"b", b"C", b"d"], object).reshape((-1, 1) if "," in shape else -1)
    options = {"shape": shape, "dtype": "string", "samples": words}
    assert compared("Identity(x)", "Identity(x)", **options).is_same
    (y,) = compared("Identity(x)", "StringLower(x)", **options).outputs
    assert (y.is_same, y.worst_sample, y.remark) == (False, 2, "its strings differ")


@pytest.mark.parametrize(
    "body",
    [
        "Neg(x)",
        "Relu(x)",
        "MatMul(x, [[1.0], [2.0], [-1.0]])",
        "MatMul([[1.0, 2.0, -1.0]], x, transpose_b=True)",
        "Concat(1, [Relu(x), x])",
    ],
)
def test_a_graph_that_takes_codes_gets_the_samples_as_codes(body):
    samples = np.random.default_rng(0).uniform(-1, 3, (9, 3))
    recipe = "quantize_nodes(input_min=-1, input_max=3)"
    before = graph(f"y = {body}")
    after = tfnb.transform(before, "x", "y", recipe)
    assert after["x"].attrs["dtype"] == "quint8"
    assert (
        35 < tfnb.diff(before, after, outputs="y", samples=samples).comparison.outputs[0].snr < 60
    )


def test_an_input_of_another_kind_is_not_fed_as_it_is():
    whole = graph("y = Cast(x, DstT=float32)", dtype="uint8")
    with pytest.raises(tfnb.TfnbError, match=r"cannot feed 'x'.*uint8"):
        tfnb.diff(graph("y = Identity(x)"), whole, samples=np.full((2, 3), 0.5))


@pytest.mark.parametrize("shape", ["[None, 1]", "[1, 1]", "[2, 1]"])
def test_accuracy_is_over_every_sample_or_none(shape):
    data = {"samples": np.array([[0.2], [0.7], [3.0], [-3.0]]), "labels": [0, 1, 1, 1]}
    with pytest.warns(tfnb.TfnbWarning, match="no accuracy"):
        (logit,) = compared("Identity(x)", "Neg(x)", shape, **data).outputs
    assert (logit.accuracy, logit.agreement) == (None, None)
    (score,) = compared("Sigmoid(x)", "Sigmoid(Neg(x))", shape, **data).outputs
    assert (score.accuracy, score.agreement) == ((0.5, 0.5), 0)


def test_a_boolean_is_not_scored_on_three_classes():
    bodies = ["Greater(x, 0.0)"] * 2
    with pytest.warns(tfnb.TfnbWarning, match="no accuracy"):
        compared(*bodies, "[None]", samples=np.ones(3), labels=[0, 1, 2])


def test_a_mask_of_ten_thousand_hides_nothing():
    samples = np.random.default_rng(0).uniform(0, 60, (50, 3))
    (y,) = compared("Add(x, [0.0, 0.0, -1e4])", "Add(x, [0.0, 0.9, -1e4])", samples=samples).outputs
    assert not y.is_same and y.relative == pytest.approx(0.9 / 60, rel=0.1)


def test_random_indices_reach_into_a_table():
    table = np.zeros((1000, 1))
    changed = table + (np.arange(1000) > 20)[:, None]
    bodies = (f"GatherV2({values.tolist()}, x, 0)" for values in (table, changed))
    found = compared(*bodies, dtype="int32", run=True)
    assert found.outputs[0].error == 1 and "only some of a table's rows" in found.notes[0]


def test_a_difference_that_may_be_chance_says_so():
    noisy = graph("noise = RandomUniform([3], dtype=float32)\ny = Add(x, noise)")
    renamed = tfnb.transform(noisy, "x", "y", "obfuscate_names")
    assert "random numbers in 'noise'" in tfnb.diff(noisy, renamed, run=True).comparison.notes[-1]
    assert not tfnb.diff(noisy, noisy, run=True).comparison.notes


def test_single_samples_need_no_batch_axis():
    found = compared("Identity(x)", "Relu(x)", samples=list(zeros_but(4)))
    assert found.ran_on.startswith("7 samples") and found.outputs[0].worst_sample == 4


def test_a_feed_of_one_row_goes_with_every_sample():
    joined = "v = Placeholder(dtype=float32, shape=[None, 1])\ny = ConcatV2([{}, v], 1)"
    pair = graph(joined.format("x")), graph(joined.format("Relu(x)"))
    found = tfnb.diff(*pair, samples={"x": zeros_but(4)}, feeds={"v": [[1]]}).comparison
    assert (found.ran_on, found.outputs[0].worst_sample) == ("7 samples, one at a time", 4)
    with pytest.raises(tfnb.TfnbError, match="lengths differ: 7 for 'x', 2 for 'v'"):
        tfnb.diff(*pair, samples={"x": zeros_but(4), "v": [[1], [2]]})


def test_two_fixed_batch_sizes_are_named():
    pair = (graph(f"y = Reshape(x, [{size}, 3])", f"[{size}, 3]") for size in (4, 1))
    with pytest.raises(tfnb.TfnbError, match="batch size of 1, and is fed batches of 4"):
        tfnb.diff(*pair, samples=zeros_but(0))


@pytest.mark.parametrize("samples", [[], {}, np.zeros((0, 3))])
def test_no_samples_are_an_error(samples):
    with pytest.raises(tfnb.TfnbError, match="the samples are empty"):
        compared("Identity(x)", "Relu(x)", samples=samples)


def test_a_table_on_stdout_leaves_the_figures_on_stderr(tfnb_cli):
    _, table, said = tfnb_cli("diff", "digits", "digits_eight_bit", "--run", "--format", "csv")
    assert table.startswith("change,") and "4 random inputs" in said and "signal-to-noise" in said


def test_a_default_is_no_evidence_but_a_setting_keeps_its_own():
    start = "x = PlaceholderWithDefault([0.0], shape=[1])\n"
    assert not tfnb.diff(
        tfnb.parse(start + "y = Identity(x)"), tfnb.parse(start + "y = Relu(x)"), run=True
    ).comparison.is_same
    scaled = graph("scale = PlaceholderWithDefault(1.0, shape=[])\ny = Mul(x, scale)")
    assert tfnb.diff(scaled, graph("y = Identity(x)"), run=True).comparison.is_same
    required = graph("scale = Placeholder(dtype=float32, shape=[])\ny = Mul(x, scale)")
    assert tfnb.diff(scaled, required, run=True).comparison.is_same


def two_heads(labels, second="Sigmoid(Sum(x, 1))"):
    """Compares a graph whose outputs are `kind`, with three classes, and `flag`."""
    pair = (graph(f"kind = Softmax({x})\nflag = {second}") for x in ("x", "Abs(x)"))
    samples = {"x": SCORES, "kinds": [0, 1, 2, 0], "flags": [1, 1, 0, 0]}
    return tfnb.diff(*pair, samples=samples, labels=labels, outputs="kind,flag").comparison


@pytest.mark.parametrize(
    "labels",
    [
        "kind=kinds,flag=flags",
        {"flag:0": "flags", "kind": np.eye(3)[[0, 1, 2, 0]]},
        {"kind": [0, 1, 2, 0], "flag": [1, 1, 0, 0]},
    ],
)
def test_labels_for_each_output(labels):
    assert [output.accuracy for output in two_heads(labels).outputs] == [(1, 0.5), (1, 1)]


def test_one_set_of_labels_is_not_scored_on_another_output():
    with pytest.warns(tfnb.TfnbWarning, match="for 'kind', since the labels seem to be for 'flag'"):
        found = two_heads("flags")
    assert [output.accuracy for output in found.outputs] == [None, (1, 1)]
    assert found.layers["accuracy_before"].isna().all()
    with pytest.warns(tfnb.TfnbWarning, match="no accuracy for 'kind', 'flag'.*OUTPUT=KEY"):
        assert not any(d.accuracy for d in two_heads("kinds", "Softmax(Neg(x))").outputs)
    assert [d.accuracy for d in two_heads("kinds", "ArgMax(x, 1)").outputs] == [(1, 0.5), (1, 1)]


def test_labels_by_output_that_do_not_fit():
    with pytest.raises(tfnb.TfnbError, match="'kinf', which is not compared; did you mean 'kind'"):
        two_heads({"kinf": "kinds"})
    with pytest.raises(tfnb.TfnbError, match="differ: 4 for 'kind', 1 for 'flag'"):
        two_heads({"kind": "kinds", "flag": [1]})
    with pytest.warns(tfnb.TfnbWarning, match="no accuracy for 'flag', as the labels do not fit"):
        two_heads("kind=kinds,flag=kinds")
