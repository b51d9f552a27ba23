"""Finding the checkpoint and the assets that go with a graph's file."""

import pytest

import tfnb
from tfnb import TfnbWarning
from tfnb.io.side_files import files_of


@pytest.fixture
def run(tmp_path):
    """A training folder where `y_saved` is 1, and 2 in its subfolder `best`."""
    for value, folder in enumerate((tmp_path / "run", tmp_path / "run/best"), 1):
        folder.mkdir()
        tfnb.save(tfnb.tfcompile_graph("tfadd_with_ckpt_saver"), folder / "model.ckpt.meta")
        tfnb.save_checkpoint({"y_saved": [value]}, folder / "model.ckpt", version=2)
    return tmp_path / "run"


def state(folder, path):
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "{path}"\n')
    return folder


def value(model):
    return tfnb.run(model, {"x_hold": [0]}, "x_y_sum")["x_y_sum"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("best/model.ckpt", 2),
        ("./best/model.ckpt", 2),
        (r"best\\model.ckpt", 2),
        ("../run/best/model.ckpt", 2),
        ("run/best/model.ckpt", 2),
        ("/elsewhere/trial/best/model.ckpt", 2),
        ("model.ckpt", 1),
        ("run/model.ckpt", 1),
        (r"C:\\elsewhere\\model.ckpt", 1),
    ],
)
def test_the_state_files_path_is_followed(run, path, expected):
    assert value(state(run, path)) == tfnb.load_checkpoint(run)["y_saved"] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_state_file_from_a_windows_editor(run, encoding):
    (run / "checkpoint").write_bytes(
        'model_checkpoint_path: "best/model.ckpt"\r\n'.encode(encoding)
    )
    assert value(run) == 2


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('model_checkpoint_path: "é/model.ckpt"'.encode("cp1252"), "line 1: this is not UTF-8"),
        (b"model_checkpoint_path: best/model.ckpt", "line 1: Expected string"),
        (b'model_checkpoint_path: "best/model.ckpt"\nall_model_checkpoint_paths: "', "line 2"),
    ],
)
def test_a_state_file_that_cannot_be_read_is_ignored_with_the_reason(run, content, reason):
    (run / "checkpoint").write_bytes(content)
    with pytest.warns(TfnbWarning, match=f"is ignored: .*checkpoint, {reason}"):
        assert tfnb.load_checkpoint(run)["y_saved"] == 1


def test_a_state_file_that_leads_nowhere_is_named(run):
    with pytest.raises(tfnb.TfnbError, match="checkpoint names 'gone', whose values are missing"):
        tfnb.load_checkpoint(state(run, "gone"))
    with pytest.raises(tfnb.TfnbError, match="name too long"):
        tfnb.load_checkpoint(state(run, "long" * 100))


def test_older_values_never_stand_in_silently(run):
    with pytest.warns(TfnbWarning, match="names 'gone/model.ckpt', which is missing"):
        assert value(state(run, "gone/model.ckpt")) == 1
    (run / "best/model.ckpt.meta").unlink()
    with pytest.warns(TfnbWarning, match="the latest checkpoint is .*best/model.ckpt"):
        assert value(state(run, "best/model.ckpt")) == 1
    for file in ("index", "data-00000-of-00001"):
        (run / f"model.ckpt.{file}").unlink()
    assert value(run) == 2


@pytest.mark.parametrize("name", ["latest.meta", "latest"])
def test_a_link_to_a_meta_file_keeps_its_values(run, tmp_path, name):
    (tmp_path / name).symlink_to(run / "best/model.ckpt.meta")
    assert value(tmp_path / name) == tfnb.load_checkpoint(tmp_path / name)["y_saved"] == 2


@pytest.mark.parametrize("name", ["saved_model.pb", "latest.pb"])
def test_a_link_to_a_saved_model_keeps_its_variables_and_assets(corpus, tmp_path, name):
    (tmp_path / name).symlink_to(corpus / "sm_tf1_half_plus_two/saved_model.pb")
    graph = tfnb.load(tmp_path / name)
    assert tfnb.run(graph, {"x": [[4.0]]}, "y")["y"] == [[4.0]]
    assert list(files_of(graph.origin)) == ["assets/foo.txt"]


def test_a_download_cache_of_links_keeps_its_values(run, tmp_path):
    (blobs := tmp_path / "blobs").mkdir()
    for number, file in enumerate(sorted((run / "best").iterdir())):
        file.symlink_to(file.rename(blobs / str(number)))
    assert value(run / "best/model.ckpt.meta") == 2
