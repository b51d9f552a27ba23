"""The passes on real models, judged in real TensorFlow and against its own passes."""

import random

import numpy as np

import tfnb
from tests.helpers import judging, random_graphs, sensitive_runs, whole_graphs
from tests.helpers.exact_passes import EXACT
from tests.helpers.support import manifest
from tfnb.compare.deviation import deviation

FOLD = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms "
FOLD += "fold_old_batch_norms"


def is_float(entry):
    return "outputs" in entry and not entry["path"].startswith("quant_")


def transformed_by_tensorflow(recipe, entry, graph, outputs, tf1, folder):
    """Returns what TensorFlow's own tool makes of a graph, and fails if it refuses."""
    # Its strip_unused_nodes has to be told each new input's dtype and shape.
    new_inputs = (
        f"name={spec['name']}, type_for_name=float, "
        f'shape_for_name="{",".join(map(str, spec["shape"]))}"'
        for spec in entry["inputs"]
        if graph[spec["name"]].op != "Placeholder"
    )
    job = {
        "graph": tfnb.save(graph, folder / "source.pb"),
        "inputs": [spec["name"] for spec in entry["inputs"]],
        "outputs": outputs,
        "transforms": recipe.replace("unused_nodes ", f"unused_nodes({', '.join(new_inputs)}) ", 1),
    }
    (result,) = whole_graphs.originals(tf1, folder, [job])
    assert result is not None, "TensorFlow's tool failed, so there is nothing to compare with"
    return result


@manifest(is_float)
def test_folding(entry, corpus, tf1, tmp_path):
    """Our result keeps the values, and has no more nodes than TensorFlow's."""
    graph, feeds = tfnb.load(corpus / entry["path"]), sensitive_runs.feeds_for(entry)
    outputs = sensitive_runs.outputs_for(entry, graph)
    folded = tfnb.transform(graph, list(feeds), outputs, FOLD)
    used = {name: value for name, value in feeds.items() if name in folded}
    (_, expected), (_, values) = whole_graphs.ask(
        tf1, tmp_path, (graph, feeds, outputs), (folded, used, outputs)
    )
    sensitive_runs.assert_informative([tensor.numpy() for tensor in expected])
    for value, wanted in zip(values, expected, strict=True):
        judging.assert_close(value.numpy(), wanted, error=whole_graphs.ERROR)
    theirs = transformed_by_tensorflow(FOLD, entry, graph, outputs, tf1, tmp_path)
    # tfnb runs this one, since TensorFlow hangs on some of its own results.
    their_values = tfnb.run(theirs, used, outputs).values()
    if entry["path"] == "mtcnn.pb":
        # TensorFlow's remove_nodes moves a control edge from a branch's Identity to its Switch.
        # The constants for "no faces" then always reach their Merge, in TensorFlow as here.
        assert not any(value.size for value in their_values)
    else:
        for value, wanted in zip(their_values, expected, strict=True):
            judging.assert_close(value, wanted, error=whole_graphs.ERROR)
    print(f"| `{entry['path']}` | {len(graph):,} | {len(theirs):,} | {len(folded):,} |")
    assert len(folded) <= len(theirs)


def test_inception_goes_from_float_to_the_dsp(large, tf1, tfnb_cli, tmp_path):
    out = tmp_path / "dsp.pb"
    status, _, report = tfnb_cli(
        "hexagon", large("inception_v3"), "--prepare", "--strict", "-o", out
    )
    assert status == 0 and "Against float" in report
    feeds = {"Mul": np.random.default_rng(0).random((1, 299, 299, 3), "float32")}
    graphs = large("inception_v3"), large("inception_v3_quantized"), tfnb.extract(out)
    answers = whole_graphs.ask(tf1, tmp_path, *((graph, feeds, ["softmax"]) for graph in graphs))
    exact, theirs, ours = (values[0].numpy() for _, values in answers)
    print("errors:", np.abs(ours - exact).max(), np.abs(theirs - exact).max())
    assert np.abs(ours - exact).max() <= 1.5 * np.abs(theirs - exact).max()


PUBLISHED = """
    add_default_attributes strip_unused_nodes remove_nodes(op=Identity, op=CheckNumerics)
    fold_constants(ignore_errors=true) fold_batch_norms fold_old_batch_norms
    quantize_weights quantize_nodes strip_unused_nodes sort_by_execution_order
"""


# One level of an eight-bit tensor that runs from zero to its peak, as a share of that peak.
STEP = 1 / 255


def relative_errors(graph, inputs, output, exact):
    """Returns for each input the largest error, as a share of the exact result's peak."""
    results = (tfnb.run(graph, feeds, output)[output] for feeds in inputs)
    pairs = zip(results, exact, strict=True)
    return np.array(
        [np.abs(value - wanted).max() / np.abs(wanted).max() for value, wanted in pairs]
    )


@manifest(lambda entry: entry["path"].startswith(("kws_", "espcn")))
def test_the_published_eight_bit_recipe(entry, corpus, tf1, tmp_path):
    """The result is about as accurate as TensorFlow's own, and runs there as it does here."""
    graph, (output,) = tfnb.load(corpus / entry["path"]), entry["outputs"]
    inputs = [sensitive_runs.feeds_for(entry, seed) for seed in range(16)]
    exact = [tfnb.run(graph, feeds, output)[output] for feeds in inputs]
    sensitive_runs.assert_informative(exact)
    ours = tfnb.transform(graph, list(inputs[0]), output, PUBLISHED)
    assert any(node.op.startswith("Quantized") for node in ours)
    theirs = transformed_by_tensorflow(PUBLISHED, entry, graph, [output], tf1, tmp_path)
    our_errors, their_errors = (relative_errors(g, inputs, output, exact) for g in (ours, theirs))
    for errors in (our_errors, their_errors):
        print(f"error: mean {errors.mean():.4f}, worst {errors.max():.4f}")

    # What eight bits cost depends on the model: TensorFlow's worst error is 2.5% to 19% on these.
    # More than that would mean that its result is broken, and is no standard to hold ours to.
    assert their_errors.max() < 0.2
    # The two graphs round at different places, so on one input either may be ten times better.
    # Over 16 inputs the ratio of the means has a standard error of up to 0.25, and 1.5 allows two.
    assert our_errors.mean() <= 1.5 * their_errors.mean()
    assert our_errors.max() <= 1.5 * their_errors.max()

    # Both runtimes do the same integer arithmetic, but float rounding can tip a value to the next
    # level. An LSTM feeds that back at each step, until it is as large as the quantization error.
    allowed = their_errors.max() if "lstm" in entry["path"] else STEP
    ((_, (value,)),) = whole_graphs.ask(tf1, tmp_path, (ours, inputs[0], [output]))
    judging.assert_close(tfnb.run(ours, inputs[0], output)[output], value, error=allowed)


@manifest(lambda entry: entry["path"] == "mtcnn.pb")
def test_eight_bit_loops_and_branches_run_in_tensorflow_as_here(entry, corpus, tf1, tmp_path):
    """Checks the branches for no faces and for some.

    Accuracy is not checked: small errors change which boxes are kept, and TensorFlow's own result
    keeps none.
    """
    no_faces, outputs = whole_graphs.feeds_for(entry), entry["outputs"]
    inputs = [no_faces, *(sensitive_runs.feeds_for(entry, seed) for seed in range(3))]
    result = tfnb.transform(corpus / entry["path"], list(no_faces), outputs, PUBLISHED)
    assert any(node.op.startswith("Quantized") for node in result)
    answers = whole_graphs.ask(tf1, tmp_path, *((result, feeds, outputs) for feeds in inputs))
    empty, *found = ([value.numpy() for value in values] for _, values in answers)
    for graph in (corpus / entry["path"], result):
        values = tfnb.run(graph, no_faces, outputs).values()
        assert [value.shape for value in values] == [value.shape for value in empty]
    errors = []
    for feeds, expected in zip(inputs[1:], found, strict=True):
        sensitive_runs.assert_informative(expected)
        pairs = zip(outputs, expected, tfnb.run(result, feeds, outputs).values(), strict=True)
        errors.append(max(deviation(name, [pair]).relative for name, *pair in pairs))
    # One value that tips to the next level can swap two boxes, so one input may disagree.
    assert np.median(errors) <= STEP, errors


def test_generated_graphs_keep_their_values_in_tensorflow(tf, tmp_path):
    questions, expected = [], []
    for seed in range(30):
        made, feeds = random_graphs.sample(seed), random_graphs.FEEDS[seed % 2]
        result = tfnb.transform(made.graph, "x", made.outputs, random.Random(seed).sample(EXACT, 8))
        questions.append((result, feeds, made.outputs))
        expected.append(tfnb.run(made.graph, feeds, made.outputs).values())
    for (_, values), ours in zip(whole_graphs.ask(tf, tmp_path, *questions), expected, strict=True):
        for value, wanted in zip(values, ours, strict=True):
            judging.assert_close(wanted, value, error=whole_graphs.ERROR)
