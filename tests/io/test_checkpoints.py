import pickle
import shutil
import struct

import cramjam
import numpy as np
import pytest

import tfnb
from tfnb.core import varint
from tfnb.io.checkpoint import slices, table
from tfnb.io.checksum import masked_crc

IN_CORPUS = [
    "ckpt_v1_half_plus_two/export-00000-of-00001",
    "ckpt_v1_mnist/MNISTBias.ckpt",
    "ckpt_v1_mnist/MNISTWts.ckpt",
    "ckpt_v2_cifar/model.ckpt",
    "sm_tf1_half_plus_two/variables/variables",
    "sm_tf2_decision_forest/variables/variables",
    "sm_tf2_half_plus_two/variables/variables",
    "sm_tf2_keras_lstm/variables/variables",
]
KINDS = ["v1_False", "v1_True", "v2_False", "v2_True"]


def assert_same(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for name, value in theirs.items():
        value = np.array(value, object) if isinstance(value, bytes) else np.asarray(value)
        np.testing.assert_array_equal(ours[name], value, name, strict=True)


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


@pytest.fixture(scope="module")
def written(tf1, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    tf1.script("checkpoints", "write", folder)
    return folder


@pytest.fixture
def cifar(corpus, tmp_path):
    return shutil.copytree(corpus / "ckpt_v2_cifar", tmp_path / "m", copy_function=shutil.copyfile)


def test_values_equal_tensorflows(corpus, reference, tf2):
    paths = [*(corpus / name for name in IN_CORPUS), *reference.glob("test_graphs/*.ckpt")]
    assert len(paths) == 10
    read = pickle.loads(tf2.script("checkpoints", "read", *paths))
    for path, theirs in zip(paths, read, strict=True):
        assert_same(tfnb.load_checkpoint(path), theirs)


@pytest.mark.parametrize("kind", KINDS)
def test_every_dtype_shard_and_partition(written, kind):
    values = pickle.loads((written / kind / "model.ckpt.pickle").read_bytes())
    parts = [values.pop(f"split/part_{index}") for index in range(3)]
    assert_same(tfnb.load_checkpoint(written / kind), values | {"split": np.concatenate(parts)})
    weights = tfnb.weights(written / kind).set_index("name")
    assert weights.loc["split/part_1", ["checkpoint_key", "shape"]].tolist() == ["split", (67, 2)]
    assert weights.loc["split/part_1", "max"] == parts[1].max()
    assert tfnb.check(written / kind).ok


@pytest.mark.parametrize(
    "name",
    ["", "checkpoint", "model.ckpt", "model.ckpt.index", "model.ckpt.data-00000-of-00001"],
)
def test_any_name_for_a_checkpoint_opens_it(corpus, name):
    assert len(tfnb.load_checkpoint(corpus / "ckpt_v2_cifar" / name)) == 14


def test_tensorflow_reads_what_we_write(written, tf, tmp_path):
    values = dict(tfnb.load_checkpoint(written / "v2_True"))
    path = tfnb.save_checkpoint(values | {"a\0ÿ": [1]}, tmp_path / "ours.ckpt")
    (theirs,) = pickle.loads(tf.script("checkpoints", "read", path))
    assert_same(tfnb.load_checkpoint(path), theirs)
    assert_same({name: theirs[name] for name in values}, values)


def test_what_we_write_has_tensorflows_bytes(corpus, tmp_path):
    original = corpus / "ckpt_v1_half_plus_two/export-00000-of-00001"
    values = tfnb.load_checkpoint(original)
    ours = tfnb.load_checkpoint(tfnb.save_checkpoint(values, tmp_path / "a"))
    assert_same(ours, values)
    assert (tmp_path / "a").read_bytes() == original.read_bytes()


def test_snappy_blocks(tmp_path, monkeypatch):
    plain = table._encode_block

    def compressed(records, interval):
        data = bytes(cramjam.snappy.compress_raw(plain(records, interval)[:-5]))
        return data + b"\1" + struct.pack("<I", masked_crc(data, b"\1"))

    monkeypatch.setattr(table, "_encode_block", compressed)
    values = {"w": np.ones(5000, "float32")}
    path = tfnb.save_checkpoint(values, tmp_path / "old.ckpt")
    assert path.stat().st_size < 2000
    assert_same(tfnb.load_checkpoint(path), values)


def test_keys_sort_as_their_numbers():
    numbers = [-(2**40), -65, -64, -1, 0, 63, 64, 8191, 8192, 2**40]
    keys = [slices._encode_signed(number) for number in numbers]
    assert keys == sorted(keys)
    assert keys[3:7] == [b"\x7f", b"\x80", b"\xbf", b"\xc0\x40"]
    assert varint.decode(varint.encode(300), 0) == (300, 2)


def test_no_damage_to_a_v1_file_goes_unnoticed(tmp_path):
    values = {"b": np.float32([1, 2]), "w": np.int32([[3]])}
    path = tfnb.save_checkpoint(values, tmp_path / "a.ckpt")
    whole, noticed = path.read_bytes(), 0
    for at in range(len(whole)):
        path.write_bytes(whole)
        flip(path, at)
        try:
            assert_same(tfnb.load_checkpoint(path), values)  # The footer has padding.
        except tfnb.TfnbError as error:
            noticed += "the checkpoint is damaged" in str(error)
    assert noticed > len(whole) - 60
    path.write_bytes(whole[:-9])
    with pytest.raises(tfnb.TfnbError, match=r"damaged.*cut off"):
        tfnb.load_checkpoint(path)


def test_a_flipped_bit_names_its_tensor(cifar, tfnb_cli):
    flip(cifar / "model.ckpt.data-00000-of-00001", 100)
    with pytest.raises(tfnb.TfnbError, match=r"checkpoint is damaged.*fails its checksum for '\w+"):
        tfnb.weights(cifar)
    status, out, _ = tfnb_cli("check", cifar)
    assert status == 1
    assert out.count("bad checkpoint") == 1


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("data-00000-of-00001", b"x" * 1000, "damaged.*is cut off at 1,000 bytes"),
        ("data-00000-of-00001", None, "damaged.*data-00000-of-00001 is missing"),
        ("data-00000-of-00001", b"version https://git-lfs.example/v1", "Git LFS pointer"),
        ("index", b"", "damaged.*index is cut off"),
        ("index", None, "damaged.*index is missing"),
    ],
)
def test_a_damaged_checkpoint_leaves_the_summary_standing(cifar, file, content, words):
    path = cifar / f"model.ckpt.{file}"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(tfnb.TfnbError, match=words) as error:
        tfnb.load_checkpoint(cifar)
    summary = tfnb.summary(cifar)
    assert (summary.nodes, summary.restored) == (344, 0)
    assert str(error.value) in summary.notes[0]


def test_a_missing_v1_shard(written, tmp_path):
    folder = shutil.copytree(written / "v1_True", tmp_path / "m")
    (folder / "model.ckpt-00001-of-00003").unlink()
    with pytest.raises(tfnb.TfnbError, match="00001-of-00003 is missing"):
        tfnb.load_checkpoint(folder)


def test_tf2_variables_go_by_their_own_names(corpus):
    model = corpus / "sm_tf2_keras_lstm"
    row = tfnb.weights(model).set_index("name").loc["dense/kernel"]
    assert row.checkpoint_key == "layer_with_weights-1/kernel/.ATTRIBUTES/VARIABLE_VALUE"
    assert row["max"] == tfnb.load_checkpoint(model)[row.checkpoint_key].max()
    summary = tfnb.summary(model)
    assert summary.restored == summary.variables == 21
    assert "dense/kernel" in tfnb.weights(tfnb.load_checkpoint(model)).name.tolist()


def test_checkpoints_can_be_given(corpus, tfnb_cli):
    folder = corpus / "ckpt_v1_mnist"
    flags = ["--checkpoint", folder / "MNISTWts.ckpt", "--checkpoint", folder / "MNISTBias.ckpt"]
    # The graph calls its bias "Variable", and has no restore op to say otherwise.
    assert "2, 1 with values" in tfnb_cli("summary", folder / "MNIST.pb", *flags)[1]
    assert "2, without values" in tfnb_cli("summary", folder / "MNIST.pb")[1]
    assert "not a checkpoint" in tfnb_cli("checkpoint", folder / "MNIST.pb")[2]


def test_a_value_that_does_not_fit_is_not_used():
    graph = tfnb.load(tfnb.tfcompile_graph("tfadd_with_ckpt"), checkpoint={"y_saved": [1.5, 2]})
    (problem,) = tfnb.check(graph).problems
    assert problem.message == "is int32 1, but 'y_saved' in the values given is float32 2"
    assert tfnb.summary(graph).restored == 0


def test_mistakes(tmp_path):
    with pytest.raises(tfnb.TfnbError, match="there is no checkpoint at"):
        tfnb.load_checkpoint(tmp_path)
    with pytest.raises(tfnb.TfnbError, match="cannot hold 'w', which is uint64"):
        tfnb.save_checkpoint({"w": np.uint64(1)}, tmp_path / "a")
    assert not list(tmp_path.iterdir())
    values = tfnb.load_checkpoint({"weights": 1})
    assert values.get("other") is None
    with pytest.raises(tfnb.TfnbError, match="did you mean 'weights'"):
        values["wieghts"]
