import pickle
import shutil
import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.io.test_checkpoints import assert_same
from tfnb import proto
from tfnb.core import varint


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_tensorflow_reads_our_v2(tf, tmp_path):
    dtypes = ["bool", "complex64", "float16", "float32", "float64", "int8", "int64", "uint8"]
    values = {dtype: np.arange(6).reshape(2, 3).T.astype(dtype) for dtype in dtypes}
    values |= {f"layer/{index}/{'é' * 900}": np.int32([index]) for index in range(200)}
    values |= {
        "words": np.array([[b"", b"a\0b"], [b"\xff" * 300, b"z"]], object),
        "word": np.array(b"", object),
        "no words": np.empty((0, 2), object),
        "empty": np.zeros((0, 3), "float32"),
        "scalar": np.float32(2.5),
    }
    prefix = tfnb.save_checkpoint(values, tmp_path / "m", version=2)
    assert names(tmp_path) == ["m.data-00000-of-00001", "m.index"]
    assert_same(tfnb.load_checkpoint(prefix), values)
    assert_same(values, pickle.loads(tf.script("checkpoints", "read", prefix))[0])


def test_variants_and_rare_dtypes_are_rewritten(tf, tmp_path):
    tf.script("checkpoints", "write_rare", tmp_path / "theirs")
    read = pickle.loads(pickle.dumps(tfnb.load_checkpoint(tmp_path / "theirs")))
    prefix = tfnb.save_checkpoint(read, tmp_path / "ours", version=2)
    restored = tf.script("checkpoints", "read_rare", prefix)
    assert restored.decode().strip() == str([[1, 2, 3, 4]] * 4 + [[1.5, 2.5]])

    # A graph's constant holds the same variant as a message.
    stored = read["variant"].item()
    size, start = varint.decode(stored, 0)
    message = proto.TensorProto(dtype="DT_VARIANT")
    message.variant_val.add().ParseFromString(stored[start : start + size])
    tfnb.save_checkpoint({"variant": tfnb.Tensor(message)}, prefix, version=2)
    assert tfnb.load_checkpoint(prefix)["variant"].item() == stored


def test_our_v2_has_tensorflows_bytes_even_over_its_source(corpus, tmp_path):
    original = corpus / "ckpt_v2_cifar"
    folder = shutil.copytree(original, tmp_path / "m", copy_function=shutil.copyfile)
    prefix = tfnb.save_checkpoint(folder, folder / "model.ckpt.index", version=2)
    assert prefix == folder / "model.ckpt"
    assert names(folder) == names(original)
    for name in names(folder):
        assert (folder / name).read_bytes() == (original / name).read_bytes()


def test_v2_holds_one_tensor_at_a_time(tmp_path):
    values = {f"w{index}": np.ones(1 << 20, "uint8") for index in range(16)}
    prefix = tfnb.save_checkpoint(values, tmp_path / "a", version=2)
    tracemalloc.start()
    tfnb.save_checkpoint(prefix, tmp_path / "b", version=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 << 20


def test_an_older_checkpoint_never_shadows_a_new_one(tmp_path):
    prefix = tfnb.save_checkpoint({"w": 1}, tmp_path / "m", version=2)
    for name in ("m.meta", "m-1.index", "m.data-00001-of-00002"):
        (tmp_path / name).write_text("")
    with pytest.warns(tfnb.TfnbWarning, match=r"'m.data-00001-of-00002', 'm.index' had to be"):
        tfnb.save_checkpoint({"w": 2}, prefix)
    assert tfnb.load_checkpoint(prefix)["w"] == 2
    assert names(tmp_path) == ["m", "m-1.index", "m.meta"]
    with pytest.warns(tfnb.TfnbWarning, match="so 'm' had to be removed"):
        tfnb.save_checkpoint({"w": 3}, prefix, version=2)
    assert tfnb.load_checkpoint(prefix)["w"] == 3
    with pytest.raises(tfnb.TfnbError, match="cannot hold"):
        tfnb.save_checkpoint({"w": np.uint64(4)}, prefix)
    assert tfnb.load_checkpoint(prefix)["w"] == 3


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "m").write_text("notes")
    assert tfnb.load_checkpoint(tfnb.save_checkpoint({"w": 1}, tmp_path / "m", version=2))["w"] == 1
    assert (tmp_path / "m").read_text() == "notes"


@pytest.mark.parametrize(
    ("values", "name", "version", "message"),
    [
        ({"w": 1}, "m", 3, "is 1 or 2, not 3"),
        ({"w": 1}, "", 2, "it is a folder"),
        ({"w": 1}, "absent/m", 2, "there is no folder"),
        ({"\0w": 1}, "m", 2, "cannot name a tensor"),
        ({"w": tfnb.Tensor(proto.TensorProto(dtype="DT_RESOURCE"))}, "m", 2, "which is resource"),
    ],
)
def test_mistakes(tmp_path, values, name, version, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.save_checkpoint(values, tmp_path / name, version=version)
    assert not names(tmp_path)
