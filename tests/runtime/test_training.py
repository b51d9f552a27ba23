"""Ten steps of training, against real TensorFlow in every loss and every variable."""

import pickle

import numpy as np

import tfnb

GRAPHS = ("cnn", "averaged", "recurrent", "linear", "linear_resources", "optimizers")
MODELS = ("keras_adam", "fused_adam", "recurrent", "lists", "stateful_lstm", "optimizer_ops")


def assert_close(ours, theirs, what):
    assert np.shape(ours) == np.shape(theirs) and np.isfinite(theirs).all(), what
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4, err_msg=what)


def check_graph(model, path, outputs):
    feeds, losses, variables = pickle.loads(path.with_suffix(".pickle").read_bytes())
    session, what = tfnb.Session(model), f"{path.name}, fetching {outputs}"
    assert_close([session.run(feed, outputs)["loss"] for feed in feeds], losses, what)
    assert set(session.variables) == set(variables)
    for name, value in variables.items():
        assert_close(session.variables[name], value, f"{what}: {name}")


def test_tf1_graphs(tf1, tmp_path):
    """One test takes them all, so that TensorFlow starts once however tests are shared out."""
    tf1.script("training_graphs", tmp_path)
    for path in (tmp_path / name for name in GRAPHS):
        graph = tfnb.load(path.with_suffix(".meta"))
        for outputs in (["train", "loss"], ["loss", "train"]):
            check_graph(graph, path, outputs)
        assert tfnb.shapes(graph)["loss"].shape.dims is not None


def test_saved_models(tf2, tmp_path):
    tf2.script("training_models", tmp_path)
    for path in (tmp_path / name for name in MODELS):
        feeds, losses = pickle.loads(path.with_suffix(".pickle").read_bytes())
        session = tfnb.Session(path, signature="train")
        assert_close([session.run(feed)["loss"] for feed in feeds], losses, path.name)
        ours = tfnb.load_checkpoint(session.save_checkpoint(f"{path}_ours"))
        theirs = tfnb.load_checkpoint(f"{path}_after")
        keys = [key for key in theirs if key.endswith("VARIABLE_VALUE")]
        assert len(keys) == len(session.variables) > 0
        for key in keys:
            assert_close(ours[key], theirs[key], f"{path.name}: {key}")
