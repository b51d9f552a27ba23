"""Holds each figure of a comparison against one that is worked out from TensorFlow's results."""

import numpy as np
import pytest

import tfnb
from tests.helpers import whole_graphs


def sounds(count):
    """Spectra with a loudness that falls from the first coefficient on, as speech has."""
    random = np.random.default_rng(0)
    spectra = random.normal(size=(count, 49, 10)).cumsum(axis=1) * 4 / np.arange(1, 11)
    return spectra.astype("float32"), random.integers(12, size=count)


def results(tensorflow, folder, graph, name, samples, tensors):
    """Runs each sample by itself, and returns each tensor's float values in all of them."""
    dtypes = {tensor: tfnb.shapes(graph)[tensor].dtype for tensor in tensors}
    attrs = {"T": tfnb.DType("quint8"), "mode": "MIN_FIRST"}
    added = [
        tfnb.Node(f"{t}/float", "Dequantize", [t, f"{t}:1", f"{t}:2"], attrs)
        for t in tensors
        if dtypes[t] == "quint8"
    ]
    more = {"quint8": ["/float"], "qint32": ["", ":2"]}
    fetches = [t + suffix for t in tensors for suffix in more.get(dtypes[t], [""])]
    feeds = [{name: sample[None]} for sample in samples]
    graph = graph.with_nodes([*graph, *added])
    found = whole_graphs.values_for_each(tensorflow, folder, graph, feeds, fetches)

    def floats(t):
        if dtypes[t] == "qint32":  # The range of sums is symmetric.
            return [
                c * (float(high) / 2**31) for c, high in zip(found[t], found[f"{t}:2"], strict=True)
            ]
        return found.get(f"{t}/float") or found[t]

    return {tensor: np.stack(floats(tensor)).astype("float64") for tensor in tensors}


def assert_figures(row, expected, actual, tolerance):
    gaps = np.abs(expected - actual)
    assert row["error"] == pytest.approx(gaps.max(), rel=tolerance)
    assert row["relative"] == pytest.approx(gaps.max() / np.abs(expected).max(), rel=tolerance)
    assert row["mean_error"] == pytest.approx(gaps.mean(), rel=tolerance)
    snr = 10 * np.log10(np.square(expected).sum() / np.square(gaps).sum())
    assert row["snr"] == pytest.approx(snr, abs=10 * tolerance)
    # Two samples may tie, as where each is off by one step.
    assert gaps[row["worst_sample"]].max() == pytest.approx(gaps.max(), rel=tolerance)


@pytest.mark.parametrize("model", ["digits", "kws_ds_cnn.pb"])
def test_the_figures_of_a_preparation(tf1, corpus, tmp_path, model):
    if model == "digits":
        graph, name, output = tfnb.load(model), "image", "probabilities"
        samples, labels = tfnb.example_digits()
    else:
        graph, name, output = tfnb.load(corpus / model), "Mfcc", "labels_softmax"
        samples, labels = sounds(40)
    shapes = {name: [1, *samples.shape[1:]]}
    prepared = tfnb.prepare_for_hexagon(
        graph, name, output, shapes, samples={name: samples}, labels=labels
    )
    comparison = prepared.comparison
    assert comparison.ran_on == f"{len(samples)} samples, one at a time"
    layers = comparison.layers.set_index("tensor")
    assert len(layers) >= 10
    floats = list(layers["compared_with"])
    before = results(tf1, tmp_path, graph, name, samples, list(layers.index))
    after = results(tf1, tmp_path, prepared.graph, name, samples, floats)

    (row,) = comparison.table.to_dict("records")
    assert_figures(row, before[output], after[output], 1e-3)
    old, new = (values[output].argmax(axis=-1).ravel() for values in (before, after))
    assert row["agreement"] == np.mean(old == new)
    assert (row["accuracy_before"], row["accuracy_after"]) == (
        np.mean(old == labels),
        np.mean(new == labels),
    )
    for (tensor, row), other in zip(layers.iterrows(), floats, strict=True):
        if row["error"]:
            assert_figures(row, before[tensor], after[other], 1e-3)
        else:
            np.testing.assert_allclose(after[other], before[tensor], atol=1e-5)

    # A layer's own error: TensorFlow runs the float layer on the eight-bit graph's input to it.
    worst = comparison.worst_layers[0]
    order = list(layers.index)
    source = order[order.index(worst) - 1] if order.index(worst) else None
    inputs = after[floats[order.index(source)]][:, 0].astype("float32") if source else samples
    alone = results(tf1, tmp_path, graph, source or name, inputs, [worst])[worst]
    gaps = np.abs(alone - after[floats[order.index(worst)]])
    assert layers.loc[worst, "own_error"] == pytest.approx(gaps.max(), rel=1e-3)
    snr = 10 * np.log10(np.square(alone).sum() / np.square(gaps).sum())
    assert layers.loc[worst, "own_snr"] == pytest.approx(snr, abs=0.01)
