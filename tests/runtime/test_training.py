"""Ten steps of training, against real TensorFlow in every loss and every variable."""

import pickle

import numpy as np

import tfnb

GRAPHS = ("cnn", "averaged", "recurrent", "linear", "linear_resources", "optimizers")
RESUMED = ("keras_adam", "stateful_lstm", "counting")
MODELS = (*RESUMED, "fused_adam", "recurrent", "lists", "optimizer_ops")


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
    return session, feeds[0]


def test_tf1_graphs(tf1, tmp_path):
    """One test takes them all, so that TensorFlow starts once however tests are shared out."""
    tf1.script("training_graphs", tmp_path)
    for path in (tmp_path / name for name in GRAPHS):
        graph = tfnb.load(path.with_suffix(".meta"))
        for outputs in (["train", "loss"], ["loss", "train"]):
            session, feed = check_graph(graph, path, outputs)
        assert tfnb.shapes(graph)["loss"].shape.dims is not None
        if path.name == "cnn":
            session.save_checkpoint(f"{path}_ours")
            losses = [session.run(feed, "loss,train")["loss"] for _ in range(2)]
    tf1.script("resumed", tmp_path / "cnn")
    assert_close(losses, np.load(tmp_path / "cnn_resumed.npy"), "resumed")


def check_saved_model(path):
    """Checks ten calls and saves the checkpoint. Returns the results of two further calls."""
    feeds, losses, first = pickle.loads(path.with_suffix(".pickle").read_bytes())
    session = tfnb.Session(path, signature="train")
    assert_close([session.run(feed)["loss"] for feed in feeds], losses, path.name)
    assert_close(session.run(signature="peek")["value"], first, f"{path.name}: peek")
    ours = tfnb.load_checkpoint(session.save_checkpoint(f"{path}_ours"))
    theirs = tfnb.load_checkpoint(f"{path}_after")
    keys = [key for key in theirs if key.endswith("VARIABLE_VALUE")]
    assert len(keys) == len(session.variables) > 0
    for key in keys:
        assert_close(ours[key], theirs[key], f"{path.name}: {key}")
    if path.name == "keras_adam":
        check_layer(session, feeds[0])
    flat = tfnb.Session(tfnb.load(session.graph, signature="train"))
    further = [session.run(feeds[0])["loss"] for _ in range(2)]
    assert_close([flat.run(feeds[0])["loss"] for _ in range(2)], further, f"{path.name}: flat")
    return further


def check_layer(session, feed):
    """A layer inside a function runs in the flat model, which must see the trained variables."""
    flat = tfnb.load(session.graph, signature="train")
    layer = next(node.name for node in flat if node.op == "Conv2D")
    assert layer not in session.graph.by_name
    assert_close(session.run(feed, layer)[layer], tfnb.run(flat, feed, layer)[layer], layer)


def test_saved_models(tf2, tmp_path):
    tf2.script("training_models", tmp_path)
    further = {name: check_saved_model(tmp_path / name) for name in MODELS}
    tf2.script("resumed", *(tmp_path / name for name in RESUMED))
    for name in RESUMED:
        assert_close(further[name], np.load(tmp_path / f"{name}_resumed.npy"), f"{name}, resumed")
