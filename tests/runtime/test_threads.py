"""Kernels that share their work among threads, and sessions that threads share."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import tfnb
from tfnb.core.threads import POOL
from tfnb.ops.support import blas, convolving
from tfnb.ops.support.windows import Window


def blas_threads():
    return {lib["num_threads"] for lib in threadpool_info() if "numpy" in lib["filepath"]}


@pytest.fixture
def three_threads(monkeypatch):
    """Has three threads share even small work, and leaves any thread free to limit BLAS."""
    if not blas_threads():
        pytest.skip("this NumPy does not bring OpenBLAS")
    before = max(blas_threads())

    def limit(count):
        threadpool_limits(count, "blas")
        getattr(OpenBLASController, "clear_controlling_thread", lambda: None)()

    monkeypatch.setattr(blas, "FEWEST_SHARED_STEPS", 0)
    monkeypatch.setattr(convolving, "FEWEST_SHARED_STEPS", 0)
    limit(3)
    yield
    limit(before)


def test_blas_has_one_thread_during_a_run_only(three_threads):
    seen = []
    graph = tfnb.parse("y = Neg(1.0)")
    with pytest.raises(tfnb.TfnbError, match="division by zero"):
        tfnb.run(graph, {}, "y", ops={"y": lambda x: seen.append(blas_threads()) or 1 / 0})
    assert (seen, blas_threads()) == ([{1}], {3})


def test_other_threads_take_parts_and_report_to_the_caller(three_threads):
    together, underflows = threading.Barrier(3, timeout=60), []

    def task(part):
        together.wait()
        np.float32([1e-30]) * np.float32(1e-30)
        if threading.current_thread().name == "tfnb":
            raise MemoryError

    noting = np.errstate(under="call", call=lambda *told: underflows.append(told))
    with POOL.in_place_of_blas(), noting, pytest.raises(MemoryError):
        POOL.for_each(task, range(3))
    assert len(underflows) == 3


@pytest.mark.parametrize(
    "shapes",
    [
        [(301, 200), (200, 150)],
        [(1, 1500), (1500, 1001)],
        [(5, 1, 90, 90), (4, 90, 90)],
        [(2, 200, 90), (1, 90, 301)],
    ],
)
def test_shared_products(shapes, three_threads):
    a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype("float32") for shape in shapes)
    np.testing.assert_array_equal(blas.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(
    "x, filters",
    [
        ((2, 61, 47, 16), (3, 3, 16, 24)),
        ((1, 8, 8, 200), (3, 3, 200, 250)),
        ((1, 90, 70, 16), (3, 2, 4, 40)),
        ((1, 90, 70, 40), (3, 3, 1, 80)),
        ((5, 17, 15, 400), (3, 3, 1, 400)),
        ((1, 1, 9000, 30), (1, 5, 1, 30)),
    ],
)
def test_shared_convolutions(x, filters, stride, padding, three_threads):
    random = np.random.default_rng(0)
    x, filters = (random.integers(-9, 9, shape).astype("float32") for shape in (x, filters))
    window = Window.of((1, stride, stride, 1), padding)
    sizes, groups = filters.shape[:2], x.shape[-1] // filters.shape[2]
    padded = np.pad(x, [(0, 0), *window.pads(x.shape[1:3], sizes), (0, 0)])
    places = np.lib.stride_tricks.sliding_window_view(padded, sizes, (1, 2))
    patches = np.moveaxis(places[:, ::stride, ::stride], 3, -1)
    expected = np.einsum(
        "nhwijgc,ijcgo->nhwgo",
        patches.reshape(*patches.shape[:-1], groups, -1),
        filters.reshape(*filters.shape[:-1], groups, -1),
        optimize=True,
    )
    result = convolving.convolve(x, filters, window)
    np.testing.assert_array_equal(result, expected.reshape(*expected.shape[:3], -1), strict=True)


def test_threads_that_share_a_session_lose_no_update():
    graph = tfnb.parse("count = VariableV2(shape=[], dtype=int32)\nstep = AssignAdd(count, 1)")
    session = pickle.loads(pickle.dumps(tfnb.Session(graph, checkpoint={"count": np.int32(0)})))
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: int(session.run({}, "step")["step"]), range(400))
        assert sorted(counts) == list(range(1, 401))


@pytest.mark.parametrize("model", ["digits", "keras_digits"])
def test_threads_that_share_a_graph_with_batches_of_their_own(model, three_threads):
    graph, (images, _) = tfnb.load(model), tfnb.example_digits()
    batches = [images[:size] for size in (1, 7, 100, 360)]
    *_, output = tfnb.run(graph, images[:1])

    def runs(batch):
        session = tfnb.Session(graph)
        return [session.run(batch)[output] for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(runs, batches))
    assert blas_threads() == {3}
    for batch, results in zip(batches, found, strict=True):
        np.testing.assert_allclose(results, [tfnb.run(graph, batch)[output]] * 5, atol=1e-5)
