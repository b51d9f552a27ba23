"""What differs on Windows: files in use, backslashes, code pages and pipes.

`scripts/check_install.py` runs these under Wine.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers.support import svg_texts
from tests.io.test_snapshots import LARGE, NEW, OLD, answer, export
from tfnb import TfnbError, TfnbWarning
from tfnb.core import edits

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="this is not Windows")
NAME = "мой 模型"


def large_graph(path, value):
    """Writes a graph whose weights stay on disk."""
    return tfnb.save(tfnb.Graph([edits.constant("w", np.full(LARGE, value, "float32"))]), path)


def weight(model):
    return tfnb.run(model, outputs="w")["w"][-1]


def command(*words, **options):
    """Runs `tfnb` with a code page that has no Cyrillic or Chinese, and no `×`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    variables = os.environ | {"PYTHONIOENCODING": "cp437"}
    return subprocess.run([sys.executable, "-m", "tfnb", *words], env=variables, **options)


def test_an_open_file_is_in_the_way_here(tmp_path):
    """Without this, the tests below would prove nothing."""
    with large_graph(tmp_path / "a.pb", 1).open("rb"), pytest.raises(PermissionError):
        large_graph(tmp_path / "b.pb", 2).replace(tmp_path / "a.pb")


def test_saving_over_the_source(tmp_path):
    path = large_graph(tmp_path / "model.pb", 1)
    graph = tfnb.load(path)
    large_graph(path, 2)
    assert (weight(graph), weight(path)) == (1, 2)
    tfnb.save(graph, str(path).upper())
    assert weight(graph) == weight(path) == 1
    assert len(os.listdir(tmp_path)) == 1


def test_another_program_replaces_overwrites_and_removes_a_graph(tmp_path):
    path = large_graph(tmp_path / "model.pb", 1)
    first = tfnb.load(path)
    large_graph(tmp_path / "new.pb", 2).replace(path)
    second = tfnb.load(path)
    path.write_bytes(b"")
    shutil.rmtree(tmp_path)
    assert (weight(first), weight(second)) == (1, 2)


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint(tmp_path, version):
    prefix = tfnb.save_checkpoint({"w": np.ones(LARGE, "float32")}, tmp_path / "a", version=version)
    values = tfnb.load_checkpoint(prefix)
    tfnb.save_checkpoint(values, prefix, version=version)
    again = tfnb.load_checkpoint(prefix)
    shutil.rmtree(tmp_path)
    assert values["w"][-1] == again["w"][-1] == 1


def test_a_saved_model(tmp_path):
    folder, new = export(tmp_path / NAME, OLD, LARGE), export(tmp_path / "new", NEW, LARGE)
    first = tfnb.load(folder)
    for file in filter(Path.is_file, list(new.rglob("*"))):  # As TensorFlow exports again.
        file.replace(folder / file.relative_to(new))
    second = tfnb.load(folder)
    third = tfnb.load(tfnb.save(first, f"{folder}\\"))
    shutil.rmtree(folder.rename(tmp_path / "moved"))
    assert [answer(first), answer(second), answer(third)] == [OLD, NEW, OLD]


@pytest.mark.parametrize(("kinds", "inside"), [("zip", ""), ("tar", ""), ("tar zip", "model.tar")])
def test_an_archive(tmp_path, kinds, inside):
    path = export(tmp_path / "model", OLD, LARGE)
    for kind in kinds.split():
        path = Path(shutil.make_archive(tmp_path / "model", kind, tmp_path, path.name))
    graph = tfnb.load(path / inside)
    shutil.rmtree(tmp_path)
    assert answer(graph) == OLD


@pytest.mark.parametrize("read", [tfnb.load, tfnb.load_checkpoint])
def test_an_error_that_is_kept_locks_nothing(tmp_path, read):
    path = large_graph(tmp_path / "model.pb", 1)
    os.truncate(path, 1000)
    with pytest.raises(TfnbError) as kept:
        read(path)
    large_graph(tmp_path / "whole.pb", 2).replace(path)
    assert "model.pb" in str(kept.value) and weight(path) == 2


def test_with_no_room_for_a_copy_tfnb_can_still_save_over_the_source(tmp_path, monkeypatch):
    path = large_graph(tmp_path / "model.pb", 1)
    with monkeypatch.context() as patch, pytest.warns(TfnbWarning, match="no room for a copy"):
        patch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
        graph = tfnb.load(path)
    large_graph(path, 2)
    assert (weight(graph), weight(path)) == (1, 2)


def test_running_and_drawing(tmp_path):
    images, labels = tfnb.example_digits()[:2]
    graph = pickle.loads(pickle.dumps(tfnb.load(tfnb.save("digits", tmp_path / f"{NAME}.pbtxt"))))
    (scores,) = tfnb.run(graph, {"image": images[:100]}).values()
    assert np.mean(scores.argmax(1) == labels[:100]) > 0.9
    diagram = tfnb.diagram(tfnb.Graph([edits.constant(NAME, np.zeros(50))]))
    assert NAME in svg_texts(diagram.svg) and diagram.png.startswith(b"\x89PNG\r\n")


def test_the_command_writes_utf_8_whatever_the_code_page(tmp_path):
    tfnb.save("digits", tmp_path / f"{NAME}.pb")
    shown = command("summary", f".\\{NAME}.pb", cwd=tmp_path).stdout.decode()
    assert NAME in shown and "?×10" in shown
    refused = command("summary", f"{NAME}\\none.pb", cwd=tmp_path)
    assert refused.returncode == 1 and f"{NAME}\\none.pb" in refused.stderr.decode()


def test_a_closed_pipe_is_not_an_error():
    reading, writing = os.pipe()
    os.close(reading)
    done = command("--help", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_magics_take_backslashes(kernel):
    (kernel.folder / "new" / NAME).mkdir(parents=True)
    path = large_graph(kernel.folder / "new" / "test.pb", 1)
    for line in (
        r"g = %tfgraph new\test.pb",
        rf'%tfgraph convert {path} -o "new\{NAME}\b.pb"',
        r"%tfgraph convert g -o new\test.pb",
        r"%tfgraph explore .\new\test.pb",
    ):
        assert not [o for o in kernel.run(line) if "ename" in o or o.get("name") == "stderr"], line
    assert weight(kernel.folder / "new" / NAME / "b.pb") == weight(path) == 1
    reply = kernel.client.complete(line := r"%tfgraph summary new\te", reply=True, timeout=120)
    start, (match, *_) = reply["content"]["cursor_start"], reply["content"]["matches"]
    assert Path((line[:start] + match).split()[-1]) == Path("new/test.pb")
    shutil.rmtree(kernel.folder / "new")
