"""A loaded model keeps its values, whatever happens to its files."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers.support import ROOT
from tests.io.test_tfjs import Model
from tfnb import TfnbError, proto
from tfnb.io import snapshot

SMALL, LARGE = 3, 5_000_000
OLD, NEW = (1, 0), (2, 1)
GRAPH = """
word = Placeholder(dtype=string, shape=[])
w = VariableV2(dtype=float32, shape=[{size}])
weight = Max(w, [0])
table = HashTableV2(key_dtype=string, value_dtype=int64, shared_name="words")
file = Const(value="", dtype=string)
init = InitializeTableFromTextFileV2(table, file, key_index=-2, value_index=-1)
id = LookupTableFindV2(table, word, missing)
"""
sizes = pytest.mark.parametrize("size", [SMALL, LARGE])


def export(folder, version, size=SMALL):
    """Writes a SavedModel with a variable and a vocabulary, for which `answer` gives `version`."""
    weight, line = version
    graph = tfnb.parse(GRAPH.format(size=size), {"missing": np.int64(-1)})
    model = proto.SavedModel(saved_model_schema_version=1)
    meta = model.meta_graphs.add(graph_def=graph.to_proto(), meta_info_def={"tags": ["serve"]})
    meta.asset_file_def.add(filename="words.txt", tensor_info={"name": "file:0"})
    meta.collection_def["saved_model_main_op"].node_list.value.append("init")
    signature = meta.signature_def["serving_default"]
    signature.inputs["word"].name = "word:0"
    for key in ("weight", "id"):
        signature.outputs[key].name = f"{key}:0"
    for name in ("assets", "variables"):
        (folder / name).mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())
    (folder / "assets/words.txt").write_text(["gull\nwren\n", "wren\ngull\n"][line])
    values = {"w": np.full(size, weight, "float32")}
    tfnb.save_checkpoint(values, folder / "variables/variables", version=2)
    return folder


def answer(model):
    result = tfnb.run(model, {"word": "gull"})
    return result["weight"], result["id"]


def open_descriptors():
    gc.collect()
    return len(os.listdir("/dev/fd"))


@sizes
def test_saving_other_values_in_its_folder(tmp_path, size):
    folder = export(tmp_path / "model", OLD, size)
    first = tfnb.load(folder)
    tfnb.save(export(tmp_path / "new", NEW, size), folder)
    assert (answer(first), answer(folder)) == (OLD, NEW)
    assert [change.node for change in tfnb.diff(first, folder).changes] == ["w"]
    tfnb.save(first, folder)
    assert answer(folder) == OLD


@pytest.mark.parametrize("other", [OLD, (2, 0), (1, 1)])
def test_saving_into_its_own_folder_writes_the_values_only_if_they_differ(tmp_path, other):
    folder = export(tmp_path / "model", OLD)
    graph = tfnb.load(folder)
    shutil.copytree(export(tmp_path / "other", other), folder, dirs_exist_ok=True)
    index = folder / "variables/variables.index"
    before = index.stat().st_ino
    assert answer(tfnb.save(graph, folder / "saved_model.pbtxt")) == OLD
    assert (index.stat().st_ino == before) == (folder / "saved_model.pb").exists() == (other == OLD)


@sizes
def test_tensorflow_exporting_again(tf2, tmp_path, size):
    folder, script = tmp_path / "model", ROOT / "tests/helpers/in_tensorflow/export_again.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([tf2.python, script, folder, str(size)], **pipes) as exporter:
        assert exporter.stdout.readline() == "exported\n"
        first = tfnb.load(folder)
        assert exporter.communicate("\n")[0] == "exported\n"
    assert (answer(first), answer(folder)) == (OLD, NEW)


@sizes
def test_removing_its_folder(tmp_path, size):
    folder = export(tmp_path / "model", OLD, size)
    graph, flat = tfnb.load(folder), tfnb.load(folder, signature="serving_default")
    shutil.rmtree(folder)
    assert answer(graph) == answer(flat) == answer(tfnb.save(graph, f"{folder}/")) == OLD


def test_files_that_come_later_are_not_its_own(tmp_path):
    folder = export(tmp_path / "model", OLD)
    (folder / "assets").rename(tmp_path / "assets")
    graph = tfnb.load(folder)
    (tmp_path / "assets").rename(folder / "assets")
    with pytest.raises(TfnbError, match=r"lacks assets/words\.txt"):
        answer(graph)


def test_small_files_overwritten_in_place(tmp_path):
    folder = export(tmp_path / "model", OLD)
    first = tfnb.load(folder)
    shutil.copytree(export(tmp_path / "new", NEW), folder, dirs_exist_ok=True)
    assert (answer(first), answer(folder)) == (OLD, NEW)


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_large_file_overwritten_in_place_is_an_error(tmp_path, keeps_time):
    folder, new = export(tmp_path / "model", OLD, LARGE), export(tmp_path / "new", NEW, LARGE)
    for file in (*folder.rglob("*"), *(new.rglob("*") if keeps_time else ())):
        os.utime(file, (0, 0))
    first = tfnb.load(folder)
    shutil.copytree(new, folder, dirs_exist_ok=True)
    with pytest.raises(TfnbError, match=r"00001 has changed since it was loaded; load it again"):
        answer(first)
    assert answer(folder) == NEW


@pytest.mark.parametrize("version", [1, 2])
def test_a_meta_file_and_a_checkpoint(tmp_path, version):
    prefix = tmp_path / "run.ckpt"
    tfnb.save(export(tmp_path / "model", OLD), f"{prefix}.meta")
    tfnb.save_checkpoint({"w": np.float32([1, 1, 1])}, prefix, version=version)
    graph, values = tfnb.load(f"{prefix}.meta"), tfnb.load_checkpoint(prefix)
    tfnb.save_checkpoint({"w": np.float32([2, 2, 2])}, prefix, version=version)
    assert tfnb.run(f"{prefix}.meta", outputs="weight")["weight"] == 2
    for file in tmp_path.glob("run.ckpt*"):
        file.write_bytes(b"")
    assert tfnb.run(graph, outputs="weight")["weight"] == 1
    assert values["w"].tolist() == [1, 1, 1]


def test_tensorflow_js_shards(tmp_path):
    model = Model()
    model.weight("w", np.arange(60))
    graph = tfnb.load(model.write(tmp_path))
    for shard in (tmp_path / "shards").iterdir():
        shard.write_bytes(bytes(shard.stat().st_size))
    assert graph["w"].attrs["value"].numpy().tolist() == list(range(60))


def test_tensorflow_js_weights_stay_on_disk(tmp_path):
    model, values = Model(), np.arange(LARGE, dtype="float32")
    model.weight("w", values)
    path = model.write(tmp_path, shard_bytes=999_999)
    tfnb.load(path)  # Imports are not what is measured.
    tracemalloc.start()
    graph = tfnb.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 5
    weight = graph["w"].attrs["value"]
    assert np.array_equal(weight.numpy(), values)
    assert np.array_equal(np.concatenate(list(weight.pieces(70_001))), values)


@sizes
def test_a_pickle_holds_the_values(tmp_path, size):
    folder = export(tmp_path / "model", OLD, size)
    graphs = tfnb.load(folder), tfnb.load(folder, signature="serving_default")
    tfnb.save(export(tmp_path / "new", NEW, size), folder)
    assert [answer(graph) for graph in pickle.loads(pickle.dumps(graphs))] == [OLD, OLD]


def test_a_pickle_with_only_a_path_takes_the_values_when_it_is_opened(tmp_path, monkeypatch):
    """The file has `model` as stored, flat and frozen, as pickled by the release 2346c7d."""
    monkeypatch.chdir(tmp_path)
    folder = export(tmp_path / "model", OLD)
    graphs = pickle.loads((ROOT / "tests/released/2346c7d/graphs.pickle").read_bytes())
    tfnb.save(export(tmp_path / "new", NEW), folder)
    assert [answer(graph) for graph in graphs] == [OLD] * 3
    assert [answer(graph) for graph in pickle.loads(pickle.dumps(graphs))] == [OLD] * 3


def test_loading_keeps_no_values_in_memory(tmp_path):
    folder = export(tmp_path / "model", OLD, LARGE)
    (folder / "assets/unused.txt").write_bytes(bytes(40_000_000))
    tfnb.load(folder)  # Imports are not what is measured.
    tracemalloc.start()
    graph = tfnb.load(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000
    assert answer(graph) == OLD


def test_with_no_room_for_copies_the_files_stay_open(tmp_path, monkeypatch):
    folder = export(tmp_path / "model", OLD)
    monkeypatch.setattr(snapshot, "_SHARED_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    graph = tfnb.load(folder)
    shutil.rmtree(folder)
    assert answer(graph) == OLD


@sizes
@pytest.mark.parametrize("packed", [False, True])
def test_descriptors_are_shared_and_freed(tmp_path, size, packed):
    path = export(tmp_path / "model", OLD, size)
    if packed:
        path = Path(shutil.make_archive(path, "zip", path))
    before = open_descriptors()
    graphs = [tfnb.load(path) for _ in range(10)]
    # A large file is unpacked for each graph.
    assert open_descriptors() - before <= (11 if packed and size == LARGE else 2)
    assert answer(graphs[0]) == answer(graphs[-1]) == OLD
    graphs.clear()
    assert open_descriptors() <= before


def test_more_models_than_descriptors(tmp_path):
    script = f"""if True:
        import pathlib, resource, shutil, tfnb
        from tests.io.test_snapshots import answer, export, snapshot
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        snapshot.CHECKPOINT_BYTES = snapshot.ASSET_BYTES = 0  # Every file counts as large.
        folder, graphs = pathlib.Path({str(tmp_path / "model")!r}), []
        for weight in range(60):
            graphs.append(tfnb.load(export(folder, (weight, weight % 2))))
            shutil.rmtree(folder)
        assert list(map(answer, graphs)) == [(weight, weight % 2) for weight in range(60)]
    """
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_pickle_names_no_class_that_another_system_lacks(tmp_path):
    graph = tfnb.load(export(tmp_path / "model", OLD))
    data = pickle.dumps(graph)
    assert b"pathlib" not in data
    assert pickle.loads(data).origin.path == graph.origin.path
