"""What `run`, `profile` and `freeze` promise, apart from the ops' own results."""

import contextlib
import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.helpers import judging, support, whole_graphs
from tests.helpers.loops import LOOP
from tfnb.ops import registry

GRAPH = tfnb.parse(
    """
    x = Placeholder(dtype=float32, shape=[None, 2])
    other = Placeholder(dtype=float32)
    log = Log(x)
    y = Mul(log, 2.0)
    z = Add(y, other)
    """
)


@pytest.fixture(autouse=True)
def no_custom_ops():
    yield
    registry.registered.clear()


@pytest.mark.parametrize(("name", "feeds", "expected"), support.KNOWN_RESULTS)
def test_tfcompile_graphs(name, feeds, expected, tmp_path):
    tfnb.write_tfcompile_graphs(tmp_path)
    checkpoint = tmp_path / f"test_graph_{name}.ckpt" if "ckpt" in name else None
    outputs = {"tfgather": "gather_output", "tfmatmul": "x_y_prod", "tffunction": "func_call"}
    outputs["tfmatmulandadd"] = "x_y_prod,x_y_sum"
    path = tmp_path / f"test_graph_{name}.pb"
    values = tfnb.run(path, feeds, outputs.get(name, "x_y_sum"), checkpoint=checkpoint)
    assert [value.ravel().tolist() for value in values.values()] == expected


def test_only_what_is_needed_runs_and_any_tensor_can_be_fed():
    assert tfnb.run(GRAPH, {"log:0": [1, 2, 3]}, "y:0")["y:0"].tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": [[1, 2]]}, "need a feed for 'other'"),
        ({"x": [1, 2], "other": 1}, r"its shape is \?×2, but the value's is 2"),
        ({"x": [["a", "b"]], "other": 1}, "takes float32"),
        ({"x": [[1, 2]], "other": [1, 2, 3]}, r"'z'.*\(Add\) cannot take 1×2, 3"),
        ({"xx": 1}, "did you mean 'x'"),
    ],
)
def test_bad_feeds(feeds, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.run(GRAPH, feeds, "z")


def test_unsupported_ops_are_all_listed_before_any_work():
    graph = support.sketch("x Placeholder", "s Spy x", "a Odd s", "b Odd a", "c WriteFile b")
    with pytest.raises(tfnb.TfnbError, match=r"3 nodes.*\n  Odd: 'a', 'b'\n  WriteFile: 'c'"):
        tfnb.run(graph, {"x": 1.0}, "c", ops={"Spy": pytest.fail})


def test_a_registered_op():
    graph = tfnb.Graph([GRAPH["x"], tfnb.Node("y", "Repeat", ["x"], {"times": 3})])
    tfnb.register_op(
        "Repeat",
        lambda x, *, times: np.repeat(x, times, 1),
        shape=lambda x, *, times: (x[0], x[1] * times),
        cost=lambda x: 7,
        dtypes=["float32"],
    )
    assert tfnb.run(graph, {"x": [[1, 2]]})["y"].tolist() == [[1, 1, 1, 2, 2, 2]]
    assert str(tfnb.shapes(graph)["y"]) == "y:0 (float32 ?×6)"
    assert tfnb.nodes(graph)["multiply_adds"].tolist() == [0, 7]


def test_intermediates_are_freed():
    lines = ["x0 = Placeholder(dtype=float32)", *(f"x{n + 1} = Neg(x{n})" for n in range(50))]
    graph, x = tfnb.parse("\n".join(lines)), np.ones(1 << 20, "float32")
    tracemalloc.start()
    tfnb.run(graph, {"x0": x}, "x50")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes


def test_an_interrupt_is_not_swallowed():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tfnb.run(GRAPH, {"x": [[1, 2]]}, "y", ops={"Log": interrupted})


def test_an_endless_loop_meets_its_limit(monkeypatch):
    monkeypatch.setenv("TFNB_MAX_ITERATIONS", "50")
    with pytest.raises(tfnb.TfnbError, match=r"limit of 50 iterations.*TFNB_MAX_ITERATIONS"):
        tfnb.run(LOOP, {"x": np.zeros((2, 4))}, "y")


def test_the_profile_marks_the_first_nan():
    table = tfnb.profile(GRAPH, {"x": [[-1, 0], [1, np.e]]}, "y").set_index("name")
    assert table.index[table.first_nan].tolist() == ["log"]
    assert table.loc["y", ["min", "nans", "infinities"]].tolist() == [-np.inf, 1, 1]
    assert table["max"]["y"] == pytest.approx(2) and (table.seconds > 0).all()
    assert tfnb.profile(GRAPH, outputs="y")["shape"].iloc[-1] == (1, 2)


def test_the_commands(tfnb_cli, tmp_path):
    path, out = tfnb.save(GRAPH, tmp_path / "g.pb"), tmp_path / "out.npz"
    np.savez(tmp_path / "in.npz", x=np.ones((1, 2)))
    flags = ["run", path, "--feeds", tmp_path / "in.npz", "--outputs", "y:0,log", "-o", out]
    assert tfnb_cli(*flags) == (0, "", "")
    assert {k: v.tolist() for k, v in np.load(out).items()} == {"y:0": [[0, 0]], "log": [[0, 0]]}
    np.savez(tmp_path / "in.npz", x=np.array([{}]))
    assert "pickle" in tfnb_cli(*flags)[2]
    assert tfnb_cli("freeze", "tfadd_with_ckpt", "--outputs", "x_y_sum", "-o", path)[0] == 0
    assert tfnb.run(path, {"x_hold": [1]})["x_y_sum"] == 43


def test_variables_without_values():
    graph = tfnb.Graph(tfnb.tfcompile_graph("tfadd_with_ckpt"))
    with pytest.raises(tfnb.TfnbError, match=r"'y_saved' has no value.*initialize=True"):
        tfnb.freeze(graph, "x_y_sum")
    frozen = tfnb.freeze(graph, "x_y_sum", initialize=True)
    assert tfnb.run(frozen, {"x_hold": [1]})["x_y_sum"] == 1


def test_freezing_drops_an_update_that_nothing_reads():
    graph = tfnb.parse(
        "v = VariableV2(dtype=float32, shape=[])\nread = Identity(v)\n"
        "step = AssignAdd(v, 1.0)\ny = Neg(read)"
    )

    def waiting(name):
        nodes = (n.replace(control_inputs=["step"]) if n.name == name else n for n in graph)
        return tfnb.load(graph.with_nodes(nodes), checkpoint={"v": np.float32(2)})

    with pytest.warns(tfnb.TfnbWarning, match="no longer updates 1 variable: 'v'"):
        assert tfnb.run(tfnb.freeze(waiting("y"), "y"))["y"] == -2
    with pytest.raises(tfnb.TfnbError, match="'read' reads variable 'v' after 'step' changes it"):
        tfnb.freeze(waiting("read"), "y")


@pytest.mark.parametrize("name", ["ckpt_v2_cifar", "sm_tf2_keras_lstm", "sm_tf2_half_plus_two"])
def test_frozen_corpus_models_match_tensorflow(name, corpus, tf2, tmp_path):
    graph = tfnb.load(corpus / name)
    about = tfnb.summary(graph)
    output = about.outputs[0].name
    frozen = tfnb.freeze(graph, output)
    random = np.random.default_rng(0)
    feeds = {
        spec.name: np.asarray(random.random([d or 2 for d in spec.shape.dims]), spec.dtype.numpy)
        if spec.shape.dims
        else np.ones((), spec.dtype.numpy)
        for spec in tfnb.summary(frozen).inputs
    }
    np.savez(tmp_path / "feeds.npz", **{whole_graphs.full(k): v for k, v in feeds.items()})
    tf2.script("restored", corpus / name, tmp_path, whole_graphs.full(output))
    expected = tfnb.Tensor.from_array(np.load(tmp_path / "result.npy"))
    ((_, (theirs,)),) = whole_graphs.ask(tf2, tmp_path, (frozen, feeds, [output]))
    ours = [tfnb.run(model, feeds, output)[output] for model in (graph, frozen)]
    for value in (theirs.numpy(), *ours):
        judging.assert_close(value, expected, error=whole_graphs.ERROR)


def test_the_size_limit_follows_values_from_run_to_run(monkeypatch):
    graph = tfnb.parse(
        """
        size = Placeholder(dtype=int32, shape=[2])
        y = ResizeBilinear([[[[1.0]]]], size)
        """
    )
    tfnb.run(graph, {"size": [100, 100]}, "y")
    monkeypatch.setenv("TFNB_MAX_TENSOR_BYTES", "1000")
    for size in (100, 2, 100):
        refusal = pytest.raises(tfnb.TfnbError, match="TFNB_MAX_TENSOR_BYTES")
        with refusal if size > 2 else contextlib.nullcontext():
            tfnb.run(graph, {"size": [size, size]}, "y")


def test_singular_vectors_rebuild_their_matrix():
    """Their signs are arbitrary, so TensorFlow cannot judge them."""
    x = np.random.default_rng(0).random((4, 3), "float32")
    graph = tfnb.parse("svd = Svd(Placeholder(dtype=float32, name='x'))")
    s, u, v = tfnb.run(graph, {"x": x}, "svd:0,svd:1,svd:2").values()
    np.testing.assert_allclose(u * s @ v.T, x, atol=1e-5)


def test_the_example_of_a_shape_fits_the_input():
    graph = tfnb.parse("y = Neg(Placeholder(dtype=float32, shape=[None, None, 5], name='x'))")
    with pytest.raises(tfnb.TfnbError, match=r"input_shapes={'x': \[1, 8, 5\]}`$"):
        tfnb.profile(graph)
