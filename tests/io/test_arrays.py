import os
import tracemalloc

import numpy as np
import pytest

import tfnb
from tfnb.io.arrays import load_arrays, read_array, save_arrays
from tfnb.io.source import Source


def test_a_large_file_takes_no_second_copy(tmp_path):
    values = np.arange(25_000_000, dtype="int32")
    tracemalloc.start()
    path = save_arrays({"x": values}, tmp_path / "x.npz")
    saving = tracemalloc.get_traced_memory()[1]
    loaded = load_arrays(path)
    loading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert saving < values.nbytes * 0.4 and loading < values.nbytes * 1.1
    assert np.array_equal(loaded["x"], values) and np.array_equal(np.load(path)["x"], values)


def test_a_pipe_gets_the_same_bytes_as_a_file(tmp_path):
    arrays, (reading, writing) = {"x": np.arange(9)}, os.pipe()
    save_arrays(arrays, f"/dev/fd/{writing}")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == save_arrays(arrays, tmp_path / "x.npz").read_bytes()


def test_a_damaged_header_is_refused(tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(3))
    path.write_bytes(path.read_bytes().replace(b"{", b" ", 1))
    with pytest.raises(tfnb.TfnbError, match=r"cannot read the array in .*x\.npy"):
        read_array(Source.open(path))


def test_a_path_with_a_nul_is_refused():
    with pytest.raises(tfnb.TfnbError, match="NUL character"):
        load_arrays("a\0b.npz")
