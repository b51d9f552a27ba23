import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.core.test_tensors import tensor
from tfnb import Graph, Node, Tensor, TfnbError
from tfnb.io.formats import binary

VALUES = np.arange(12_000_000, dtype="float32").reshape(3000, 4000)


@pytest.mark.parametrize(
    "stored",
    [
        tensor("DT_FLOAT", [2, 5], float_val=[1, 2, 3, 4]),
        tensor("DT_FLOAT", [2, 5], float_val=[1, 2, 3]),
        tensor("DT_FLOAT", [7]),
        tensor("DT_FLOAT", [0, 3], float_val=[1]),
        tensor("DT_INT32", [2], int_val=[1, 2, 3]),
        tensor("DT_QUINT8", [], int_val=[200]),
        tensor("DT_STRING", [5], string_val=[b"a", b"b"]),
        Tensor.from_array(np.arange(10, dtype="int16")),
    ],
)
def test_pieces_are_cut_alike_however_a_tensor_is_stored(stored):
    flat = stored.numpy().ravel()
    pieces = list(stored.pieces(3))
    expected = [flat[at : at + 3].tolist() for at in range(0, flat.size, 3)]
    assert [piece.tolist() for piece in pieces] == expected
    assert all(piece.dtype == flat.dtype and not piece.flags.writeable for piece in pieces)


def test_a_short_list_on_disk_repeats_its_last(tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "LAZY_FILE_BYTES", 0)
    value = tensor("DT_FLOAT", [3000], float_val=range(2000))
    path = tfnb.save(Graph([Node("w", "Const", [], {"value": value})]), tmp_path / "w.pb")
    pieces = list(tfnb.load(path)["w"].attrs["value"].pieces(700))
    np.testing.assert_array_equal(np.concatenate(pieces), np.minimum(np.arange(3000), 1999))


def in_graph(folder):
    graph = Graph([Node("w", "Const", [], {"value": VALUES})])
    return tfnb.load(tfnb.save(graph, folder / "w.pb"))["w"].attrs["value"]


def in_checkpoint(folder):
    tfnb.save_checkpoint({"w": VALUES}, folder / "c", version=2)
    return tfnb.load_checkpoint(folder / "c").tensors["w"]


@pytest.mark.parametrize("store", [in_graph, in_checkpoint])
def test_a_weight_on_disk_is_never_whole(store, tmp_path):
    stored, ones = store(tmp_path), tensor("DT_FLOAT", VALUES.shape, float_val=[0, 1])
    tracemalloc.start()
    pairs = zip(stored.pieces(), ones.pieces(), strict=True)
    total = sum((a * b).sum(dtype="float64") for a, b in pairs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == VALUES.sum(dtype="float64") and peak < VALUES.nbytes / 2


def test_the_first_piece_of_a_checkpoint_tells_of_damage_in_the_last(tmp_path):
    tfnb.save_checkpoint({"w": VALUES}, tmp_path / "c", version=2)
    with (tmp_path / "c.data-00000-of-00001").open("r+b") as file:
        file.seek(-2, 2)
        file.write(b"?")
    with pytest.raises(TfnbError, match="fails its checksum for 'w'"):
        next(tfnb.load_checkpoint(tmp_path / "c").tensors["w"].pieces())
