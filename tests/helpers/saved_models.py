"""The SavedModels that flat models are judged on, inputs for them, and TensorFlow's answers."""

import pickle
import warnings
from contextlib import contextmanager

import numpy as np
import pytest

import tfnb
from tfnb.core import varint

CASES = (
    *("keras_cnn", "keras_conv1d", "no_signature"),
    *("table_of_constants", "table_from_asset", "table_exported_twice"),
)
OURS = (
    "cnn",
    "transformer",
    "lstm",
    "lstm_of_one",
    "flow",
    "resources",
    "grouped",
    "tables",
    "session",
)
CORPUS = (
    *("sm_tf1_half_plus_two", "sm_tf2_half_plus_two", "sm_tf2_keras_lstm"),
    *("more/guesslang", "more/tfx_taxi_estimator", "more/tfx_transform_fn"),
)
SERVED = (*(name for name in CASES if name != "no_signature"), *OURS, *CORPUS)
each = pytest.mark.parametrize("name", SERVED)

_WORDS = np.array([b"gull", b"owl", b"wren"], object)
_CODE = np.array(
    [b"def f(x):\n    return x + 1\n", b"SELECT name FROM birds WHERE id = 3;"], object
)
_TRIPS = {"company": [b"Yellow Cab", b"None such"], "payment_type": [b"Cash", b"Credit Card"]}


def path_of(name, exports, corpus):
    return (corpus if name in CORPUS else exports) / name


@contextmanager
def quietly():
    with warnings.catch_warnings(action="ignore", category=tfnb.TfnbWarning):
        yield


def _example(features):
    """Returns a serialised tf.Example of strings."""
    field = varint.delimited
    entries = (field(1, k.encode()) + field(2, field(1, field(1, v))) for k, v in features.items())
    return field(1, b"".join(field(1, entry) for entry in entries))


def _sparse_part(key, spec, random):
    column, part = key.split(".")
    if part != "values":
        return np.array([[0, 0], [1, 0]] if part == "indices" else [2, 1], np.int64)
    if column in _TRIPS:
        return np.array(_TRIPS[column], object)
    return random.uniform(1, 9, 2).astype(spec.dtype.numpy)


def feeds_for(name, graph):
    """Returns inputs for the default signature, by key."""
    random, feeds = np.random.default_rng(0), {}
    for key, spec in next(iter(graph.signatures.values())).inputs.items():
        if "." in key:
            feeds[key] = _sparse_part(key, spec, random)
        elif "taxi" in name:
            trips = ({column: rows[at] for column, rows in _TRIPS.items()} for at in (0, 1))
            feeds[key] = np.array(list(map(_example, trips)), object)
        elif spec.dtype == "string":
            feeds[key] = _CODE if "guesslang" in name else _WORDS
        else:
            shape = [dim or 2 for dim in spec.shape.dims]
            values = (
                random.normal(size=shape)
                if spec.dtype.is_floating
                else random.integers(20, size=shape)
            )
            feeds[key] = np.asarray(values, spec.dtype.numpy)
    return feeds


def serve(tf2, folder, questions):
    """Asks TensorFlow about each (SavedModel, signature, feeds, whether to convert it) by key."""
    file = folder / "questions"
    listed = [(str(path), *rest) for path, *rest in questions.values()]
    file.write_bytes(pickle.dumps(listed, protocol=4))
    tf2.script("serve", file)
    return dict(zip(questions, pickle.loads(file.read_bytes()), strict=True))


def assert_same(ours, theirs):
    assert not isinstance(ours, str), ours
    assert not isinstance(theirs, str), theirs
    assert sorted(ours) == sorted(theirs)
    for key, expected in theirs.items():
        assert ours[key].shape == expected.shape, key
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(ours[key], expected, rtol=1e-4, atol=1e-5, err_msg=key)
        else:
            assert ours[key].tolist() == expected.tolist(), key
