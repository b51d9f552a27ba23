"""No writer replaces what is read-only, even for the superuser."""

import pytest

import tfnb
from tests.io.test_atomic import contents
from tests.io.test_snapshots import NEW, OLD, export
from tfnb import TfnbError
from tfnb.io.arrays import save_arrays


@pytest.mark.parametrize(
    "line",
    [
        "convert digits -o out.pb",
        "convert digits -o out.pbtxt",
        "freeze keras_digits -o out.pb",
        "transform --in_graph digits --transforms fold_constants --out_graph out.pb",
        "run digits --feeds images.npz -o out.npz",
        "header --graphs digits -o out.h",
        "tfcompile-config tfadd --feeds x_const,y_const --fetches x_y_sum -o out.pbtxt",
        "draw digits -o out.dot",
        "draw digits -o out.png",
        "fuse --input_graph digits --inputs image --outputs conv_1/Relu --output_graph out.pb",
        "hexagon digits -o out.pb",
    ],
)
def test_commands(tfnb_cli, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    save_arrays({"image": tfnb.example_digits()[0][:1]}, "images.npz")
    target = tmp_path / line.split()[-1]
    target.write_bytes(b"old")
    target.chmod(0o444)
    before = contents(tmp_path)
    status, _, error = tfnb_cli(*line.split())
    assert status and f"cannot write {target.name}: it is read-only" in error
    assert contents(tmp_path) == before
    target.chmod(0o644)
    assert tfnb_cli(*line.split())[0] == 0
    assert target.read_bytes() != b"old"


@pytest.mark.parametrize(
    "part",
    [
        *(".", "variables", "assets", "saved_model.pb", "assets/words.txt", "fingerprint.pb"),
        *("variables/variables.index", "variables/variables.data-00000-of-00001"),
    ],
)
def test_any_part_of_a_saved_model(tmp_path, part):
    folder, new = export(tmp_path / "model", OLD), export(tmp_path / "new", NEW)
    (folder / "fingerprint.pb").write_bytes(b"old")
    (folder / part).chmod(0o555)
    before = contents(folder)
    with pytest.raises(TfnbError, match="it is read-only") as raised:
        tfnb.save(new, folder)
    assert f"{folder / part}:" in str(raised.value)
    assert contents(folder) == before


@pytest.mark.parametrize("old", [1, 2])
@pytest.mark.parametrize("new", [1, 2])
def test_a_checkpoint_of_either_version(tmp_path, old, new):
    prefix = tfnb.save_checkpoint({"w": 1}, tmp_path / "run.ckpt", version=old)
    max(tmp_path.iterdir()).chmod(0o444)
    before = contents(tmp_path)
    with pytest.raises(TfnbError, match=r"run\.ckpt(\.index)?: it is read-only"):
        tfnb.save_checkpoint({"w": 2}, prefix, version=new)
    assert contents(tmp_path) == before


def test_a_link_to_a_read_only_file(tmp_path):
    target = tfnb.save("tfadd", tmp_path / "sum.pb")
    target.chmod(0o444)
    (tmp_path / "link.pb").symlink_to(target)
    before = contents(tmp_path)
    with pytest.raises(TfnbError, match=r"link\.pb: it is read-only"):
        tfnb.save("digits", tmp_path / "link.pb")
    assert contents(tmp_path) == before
