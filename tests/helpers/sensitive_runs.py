"""Chooses feeds and outputs for corpus models so that a wrong value inside shows in the result."""

import numpy as np

from tests.helpers import whole_graphs


def feeds_for(entry, seed=0):
    """Returns random feeds, adjusted for the models whose result would not depend on them."""
    feeds = whole_graphs.feeds_for(entry, seed)
    if entry["path"] == "mtcnn.pb":
        # At its usual thresholds it finds no face in noise, and all of its outputs are empty.
        feeds |= {"input": feeds["input"] * 255, "thresholds": np.zeros(3, "float32")}
    if entry["path"] == "fake_quant.pbtxt":
        # Larger inputs push every element of the output to the top of its range.
        feeds["input"] = feeds["input"] / 20
    return feeds


def outputs_for(entry, graph):
    """Returns the entry's outputs, and the scores behind each ArgMax, which hides most errors."""
    scores = [graph[name].inputs[0] for name in entry["outputs"] if graph[name].op == "ArgMax"]
    return [*entry["outputs"], *(tensor.removesuffix(":0") for tensor in scores)]


def assert_informative(arrays):
    """Fails if there is nothing to compare: no array, an empty one, or one repeated value."""
    assert arrays
    for array in arrays:
        assert array.size == 1 or len(np.unique(array)) > 1, array
