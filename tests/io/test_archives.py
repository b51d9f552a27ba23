import bz2
import gc
import gzip
import io
import lzma
import os
import pickle
import stat
import tarfile
import tempfile
import warnings
import zipfile

import numpy as np
import pytest

import tfnb
from tests.helpers.containers import GRAPH, events, meta, saved_model
from tests.helpers.files import files_in, zipped
from tests.helpers.support import TEXT
from tfnb import TfnbError, TfnbWarning
from tfnb.core import limits
from tfnb.io.side_files import files_of

BINARY = GRAPH.SerializeToString()
SAVED = saved_model(meta("serve")).SerializeToString()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def from_a_mac(files):
    litter = {f"__MACOSX/m/._{name}": b"\0\5\x16\7" for name in files}
    return zipped({f"m/{name}": data for name, data in files.items()} | litter | {"m/": b""})


PACKERS = {
    "zip": zipped,
    "macOS": from_a_mac,
    "Windows": lambda files: zipped({f"a/b/{n}".replace("/", "\\"): d for n, d in files.items()}),
    "tar": tarred,
    "TF Hub": lambda files: tarred({f"./{name}": data for name, data in files.items()}, "w:gz"),
    "bzip2": lambda files: tarred(files, "w:bz2"),
    "xz": lambda files: tarred(files, "w:xz"),
    "nested": lambda files: zipped({"m.tar.gz": tarred(files, "w:gz"), "README": b"hello"}),
}


@pytest.fixture
def put(tmp_path):
    def write(data, name="download"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


@pytest.mark.parametrize("packer", PACKERS)
def test_a_saved_model_keeps_its_variables_and_assets(corpus, put, packer):
    folder = corpus / "sm_tf1_half_plus_two"
    path = put(data := PACKERS[packer](files_in(folder)))
    graphs = [tfnb.load(path), tfnb.load(data)]
    path.write_bytes(b"overwritten")
    gc.collect()
    assets = dict(files_of(tfnb.load(folder).origin))
    assert assets
    for graph in (*graphs, pickle.loads(pickle.dumps(graphs[0]))):
        assert graph.origin.saved_model is not None
        assert dict(files_of(graph.origin)) == assets
        assert tfnb.run(graph, {"x": [[4.0]]}, "y")["y"] == [[4.0]]


@pytest.mark.parametrize("packer", PACKERS)
def test_other_models(corpus, packer):
    pack, cifar = PACKERS[packer], corpus / "ckpt_v2_cifar"
    for files in ({"g.pb": BINARY}, {"g.pbtxt": TEXT.encode()}, {"graph": BINARY}):
        assert tfnb.load(pack(files)).to_proto() == GRAPH
    logs = {"a/events.out.tfevents.1": events(GRAPH), "b/events.out.tfevents.2": events()}
    assert tfnb.load(pack(logs)).to_proto() == GRAPH
    if packer not in ("bzip2", "xz"):  # They take seconds to pack these.
        with pytest.warns(TfnbWarning, match="also holds .*frozen_model.pb"):
            assert tfnb.weights(pack(files_in(cifar))).equals(tfnb.weights(cifar))
        script = corpus / "more/tfjs_selfie"
        assert tfnb.load(pack(files_in(script))).to_proto() == tfnb.load(script).to_proto()


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
@pytest.mark.parametrize("data", [BINARY, TEXT.encode(), SAVED, events(GRAPH)])
def test_one_compressed_file(module, data):
    assert tfnb.load(module.compress(data)).to_proto() == GRAPH


def test_a_compressed_file_finds_the_files_beside_it(corpus, tmp_path):
    for name, data in files_in(corpus / "ckpt_v2_cifar").items():
        is_graph = name.endswith(".meta")
        (tmp_path / (f"{name}.gz" if is_graph else name)).write_bytes(
            gzip.compress(data) if is_graph else data
        )
    assert tfnb.summary(tmp_path / "model.ckpt.meta.gz").restored == 14


def test_a_detection_zoo_tarball_opens_as_its_folder_does(put):
    files = {
        "ssd/checkpoint": b'model_checkpoint_path: "model.ckpt"',
        "ssd/model.ckpt.meta": meta("trained").SerializeToString(),
        "ssd/frozen_inference_graph.pb": BINARY,
        "ssd/saved_model/saved_model.pb": SAVED,
        "ssd/labels.pbtxt": b"item { id: 1 }",
    }
    path = put(tarred(files, "w:gz"), "ssd.tar.gz")
    others = "also holds 'ssd/frozen_inference_graph.pb', 'ssd/saved_model/saved_model.pb'$"
    with pytest.warns(TfnbWarning, match=others):
        assert tfnb.load(path).tags == ("trained",)
    assert tfnb.load(path / "ssd/saved_model").tags == ("serve",)
    assert tfnb.load(path / "ssd/model.ckpt").tags == ("trained",)
    assert tfnb.summary(path / "ssd/frozen_inference_graph.pb").kind == "GraphDef in a tar archive"


def test_one_of_several_models_is_picked_by_its_path(put):
    inner = tarred({"c/d.pb": BINARY})
    path = put(zipped({"a/saved_model.pb": SAVED, "b/g.pb": BINARY, "more.tar": inner}), "m.zip")
    several = r"one of 'a/saved_model.pb', 'b/g.pb' by its path in the archive: .*m.zip/a/saved_m"
    with pytest.raises(TfnbError, match=several):
        tfnb.load(path)
    assert tfnb.load(path / "a").origin.label == f"{path}/a/saved_model.pb"
    assert tfnb.load(path / "b").tags == tfnb.load(path / "more.tar/c").tags == ()
    with pytest.raises(TfnbError, match=r"no such file.*did you mean 'g.pb'"):
        tfnb.load(path / "b/gg.pb")


def test_a_checkpoint_opens_from_an_archive(corpus, put):
    path = put(zipped(files_in(corpus / "ckpt_v2_cifar", "run/")))
    for name in (path, path / "run", path / "run/model.ckpt"):
        assert tfnb.load_checkpoint(name).name == f"{path}/run/model.ckpt"


def test_damaged_variables_leave_the_graph_standing(corpus, put):
    files = files_in(corpus / "sm_tf1_half_plus_two")
    del files["variables/variables.data-00000-of-00001"]
    graph = pickle.loads(pickle.dumps(tfnb.load(put(zipped(files), "m.zip"))))
    message = "m.zip/variables/variables.data-00000-of-00001 is missing"
    assert message in tfnb.summary(graph).notes[0]
    with pytest.raises(TfnbError, match=message):
        tfnb.run(graph, {"x": [[4.0]]}, "y")


@pytest.mark.parametrize("data", [zipped({"saved_model.pb": SAVED}), gzip.compress(BINARY)])
def test_saving_over_an_archive_is_refused(put, data):
    path = put(data, "saved_model.pb")
    with pytest.raises(TfnbError, match="archive holds"):
        tfnb.save(path, path)
    assert path.read_bytes() == data


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it counts files through /proc")
def test_nothing_is_written_by_name_or_left_open(corpus, tmp_path, monkeypatch):
    (scratch := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    files = files_in(corpus / "sm_tf1_half_plus_two", "../../") | {f"{tmp_path}/x": b"x"}
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    graphs = [tfnb.load(pack(files)) for pack in (zipped, tarred)]
    assert all(tfnb.summary(graph).restored for graph in graphs)
    assert sorted(tmp_path.rglob("*")) == [scratch.parent, scratch]
    del graphs
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) == before


def test_links_are_not_followed(put):
    outside = put(SAVED, "outside.pb")
    in_zip, in_tar = zipfile.ZipInfo("link.pb"), tarfile.TarInfo("link.pb")
    in_zip.external_attr = (stat.S_IFLNK | 0o777) << 16
    in_tar.type, in_tar.linkname = tarfile.SYMTYPE, str(outside)
    for data in (
        zipped({in_zip: str(outside), "g.pb": BINARY}),
        tarred({in_tar: b"", "g.pb": BINARY}),
    ):
        with pytest.warns(TfnbWarning, match="links, which are not followed: 'link.pb'"):
            assert tfnb.load(data).tags == ()


def test_the_limit_counts_real_bytes(monkeypatch):
    monkeypatch.setenv(limits.UNPACKED_BYTES.variable, "100000")
    claims_little = gzip.compress(bytes(3_000_000))[:-4] + b"\1\0\0\0"
    assets = {"saved_model.pb": SAVED, "assets/a": bytes(60_000), "assets/b": bytes(60_000)}
    noise = np.random.default_rng(0).bytes(60_000)
    twice = zipped({"m.zip": zipped({"saved_model.pb": SAVED, "assets/a": noise})})
    for data in (claims_little, zipped(assets), tarred(assets, "w:gz"), twice):
        with pytest.raises(TfnbError, match=limits.UNPACKED_BYTES.variable):
            tfnb.load(data)
    assert len(tfnb.load(zipped({"g.pb": BINARY, "unused": bytes(200_000)}))) == 3
    monkeypatch.setenv(limits.ARCHIVE_FILES.variable, "2")
    with pytest.raises(TfnbError, match=limits.ARCHIVE_FILES.variable):
        tfnb.load(tarred(dict.fromkeys("abc", b"")))


def test_endless_packing_is_refused():
    data = BINARY
    for _ in range(7):
        data = gzip.compress(data)
    with pytest.raises(TfnbError, match="packed more than 6 times over"):
        tfnb.load(data)


def with_password(data):
    at = data.index(b"PK\1\2") + 8
    return data[:at] + b"\1" + data[at + 1 :]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({"g.pb": BINARY})[:-30], "a zip archive that is cut off or damaged"),
        (gzip.compress(BINARY)[:-12], "a gzip archive that is cut off or damaged"),
        (tarred({"g.pb": BINARY, "h.pb": BINARY})[:1100], "a tar archive that is cut off"),
        (with_password(zipped({"g.pb": BINARY})), "the data/g.pb needs a password"),
        (zipped({"g.pb": BINARY}, zipfile.ZIP_BZIP2), "packed with bzip2; unpack"),
        (zipped({"a.txt": b"", "b.csv": b""}), "holds no saved_model.pb.*it has 'a.txt', 'b.csv'"),
        (zipped({}), "holds no saved_model.pb"),
        (zipped({"a": b"", "g.pb": b"version https://git-lfs"}), "the data/g.pb is a Git LFS"),
        (zipped({"a": b"", "m.tflite": b"\x1c\0\0\0TFL3"}), "m.tflite is a TensorFlow Lite"),
        (zipped({"metadata.json": b"{}", "config.json": b"{}", "model.weights.h5": b""}), "Keras"),
        (zipped({"m/w.index": b"", "m/w.data-00000-of-00001": b""}), "without their graph"),
        (zipped({"a/" * 200 + "g.pb": BINARY}), "more than 100 levels deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_cause(data, message):
    with pytest.raises(TfnbError, match=message):
        tfnb.load(data)


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(files)[:2048], PACKERS["xz"]])
def test_no_damage_raises_anything_but_our_error(pack):
    data = pack({"m/g.pb": BINARY})
    cut = (data[:length] for length in range(0, len(data), 3))
    flipped = (data[:at] + bytes([data[at] ^ 0x81]) + data[at + 1 :] for at in range(len(data)))
    for damaged in (*cut, *flipped):
        try:
            with warnings.catch_warnings(action="ignore", category=TfnbWarning):
                assert len(tfnb.load(damaged)) <= 3
        except TfnbError as error:
            assert "the data" in str(error)
