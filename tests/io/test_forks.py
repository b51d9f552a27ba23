"""Graphs are read rightly from forked workers and from threads."""

import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tfnb
from tests.helpers.support import ROOT
from tests.io.test_snapshots import LARGE, NEW, OLD, answer, export
from tfnb.core.builder import Builder
from tfnb.io import open_file
from tfnb.views.diagram import render

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
COUNT, WORKERS = 2200, 4


def in_workers(work):
    """Returns what `work(number)` gives in each of some forked processes, which start together."""
    context = multiprocessing.get_context("fork")
    results, barrier = context.Queue(), context.Barrier(WORKERS)

    def run(number):
        barrier.wait()
        try:
            results.put((number, work(number)))
        except Exception as error:
            results.put((number, repr(error)))

    workers = [context.Process(target=run, args=[number]) for number in range(WORKERS)]
    for worker in workers:
        worker.start()
    try:
        return [result for _, result in sorted(results.get(timeout=120) for _ in workers)]
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def in_threads(work):
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(work, range(WORKERS)))


@pytest.fixture(scope="module", params=["graph", "archive", "checkpoint"])
def tensors(request, tmp_path_factory):
    """Tensors in one file over 16 MiB. Each is filled with its own index."""
    folder, build = tmp_path_factory.mktemp("large"), Builder()
    values = {f"c{index:04}": np.full(2048, index, "float32") for index in range(COUNT)}
    if request.param == "checkpoint":
        path = tfnb.save_checkpoint(values, folder / "large.ckpt", version=2)
        return list(tfnb.load_checkpoint(path).tensors.values())
    for name, value in values.items():
        build.constant(value, name=name)
    path = tfnb.save(build.graph(), folder / "large.pb")
    if request.param == "archive":
        path = shutil.make_archive(tmp_path_factory.mktemp("packed") / "large", "zip", folder)
    return [node.attrs["value"] for node in tfnb.load(path)]


@pytest.mark.parametrize("together", [in_workers, in_threads])
def test_each_reads_its_own_bytes(tensors, together):
    def count_right(number):
        order = np.random.default_rng(number).integers(COUNT, size=10_000)
        return sum(bool((tensors[index].numpy() == index).all()) for index in order)

    assert together(count_right) == [10_000] * WORKERS


@pytest.mark.parametrize("together", [in_workers, in_threads])
def test_each_loads_models_of_its_own(tmp_path, together):
    first = tfnb.load(export(tmp_path / "first", NEW))
    folders = [export(tmp_path / str(number), (10 + number, 0)) for number in range(WORKERS)]

    def load_many(number):
        graphs = [tfnb.load(folders[number]) for _ in range(30)]
        return {tuple(map(int, answer(graph))) for graph in (first, *graphs)}

    assert together(load_many) == [{NEW, (10 + number, 0)} for number in range(WORKERS)]
    assert answer(first) == NEW


def test_locks_that_are_held_at_the_fork(tmp_path):
    graph = tfnb.load(export(tmp_path / "model", OLD, LARGE))
    locks = [render.worker._lock, *(file._seeking for file in open_file._OPEN)]
    for lock in locks:
        lock.acquire()
    try:
        results = in_workers(lambda _: (answer(graph), "<svg" in tfnb.diagram("tfadd").svg))
    finally:
        for lock in locks:
            lock.release()
    assert results == [(OLD, True)] * WORKERS


def test_a_child_that_exits_takes_no_file_with_it(tmp_path):
    folder = export(tmp_path / "model", OLD, LARGE)
    script = """if True:
        import os, sys, tfnb
        from tests.io.test_snapshots import OLD, answer
        graphs = [tfnb.load(path) for path in sys.argv[1:]]
        if not os.fork():
            sys.exit()
        os.wait()
        assert list(map(answer, graphs)) == [OLD, OLD]
    """
    paths = [folder, shutil.make_archive(folder, "zip", folder)]
    subprocess.run([sys.executable, "-c", script, *paths], cwd=ROOT, check=True)
