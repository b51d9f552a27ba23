"""The passes on real models, judged in real TensorFlow and against its own passes."""

import random

import numpy as np

import tfnb
from tests.helpers import judging, random_graphs, whole_graphs
from tests.helpers.exact_passes import EXACT
from tests.helpers.support import manifest

FOLD = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms "
FOLD += "fold_old_batch_norms"


def is_float(entry):
    return "outputs" in entry and not entry["path"].startswith("quant_")


def their_fold(entry, graph, tf1, folder):
    """Its strip_unused_nodes has to be told each new input's dtype and shape."""
    told = (
        f"name={spec['name']}, type_for_name=float, "
        f'shape_for_name="{",".join(map(str, spec["shape"]))}"'
        for spec in entry["inputs"]
        if graph[spec["name"]].op != "Placeholder"
    )
    job = {
        "graph": tfnb.save(graph, folder / "source.pb"),
        "inputs": [spec["name"] for spec in entry["inputs"]],
        "outputs": entry["outputs"],
        "transforms": FOLD.replace("_nodes ", f"_nodes({', '.join(told)}) ", 1),
    }
    return whole_graphs.originals(tf1, folder, [job])[0]


def is_correct(graph, feeds, outputs, expected):
    """Judged here, since TensorFlow hangs on some of its own results."""
    try:
        for ours, theirs in zip(tfnb.run(graph, feeds, outputs).values(), expected, strict=True):
            judging.assert_close(ours, theirs, error=whole_graphs.ERROR)
    except (AssertionError, tfnb.TfnbError):
        return False
    return True


@manifest(is_float)
def test_folding(entry, corpus, tf1, tmp_path):
    graph, feeds = tfnb.load(corpus / entry["path"]), whole_graphs.feeds_for(entry)
    outputs = entry["outputs"]
    folded = tfnb.transform(graph, list(feeds), outputs, FOLD)
    used = {name: value for name, value in feeds.items() if name in folded}
    (_, expected), (_, values) = whole_graphs.ask(
        tf1, tmp_path, (graph, feeds, outputs), (folded, used, outputs)
    )
    for ours, theirs in zip(values, expected, strict=True):
        judging.assert_close(ours.numpy(), theirs, error=whole_graphs.ERROR)
    theirs = their_fold(entry, graph, tf1, tmp_path)
    count = len(theirs) if theirs and is_correct(theirs, used, outputs, expected) else None
    print(f"| `{entry['path']}` | {len(graph):,} | {count or 'fails'} | {len(folded):,} |")
    assert count is None or len(folded) <= count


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


@manifest(lambda entry: entry["path"].startswith(("kws_", "espcn", "mtcnn")))
def test_the_published_eight_bit_recipe(entry, corpus, tf1, tmp_path):
    """The result runs in TensorFlow as it does here, loops and branches included."""
    name = entry["path"]
    feeds, outputs = whole_graphs.feeds_for(entry), entry["outputs"]
    result = tfnb.transform(corpus / name, list(feeds), outputs, PUBLISHED)
    assert any(node.op.startswith("Quantized") for node in result)
    ((_, values),) = whole_graphs.ask(tf1, tmp_path, (result, feeds, outputs))
    for ours, theirs in zip(tfnb.run(result, feeds, outputs).values(), values, strict=True):
        judging.assert_close(ours, theirs, error=0.05)
    assert tfnb.diff(corpus / name, result, feeds=feeds, outputs=outputs).comparison.relative < 0.3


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
