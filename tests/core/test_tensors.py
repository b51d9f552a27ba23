import json

import numpy as np
import pytest

import tfnb
from tfnb import DType, Tensor, TfnbError, proto
from tfnb.analysis.weights import statistics


def tensor(dtype, shape, **values):
    dims = [{"size": size} for size in shape]
    return Tensor(proto.TensorProto(dtype=dtype, tensor_shape={"dim": dims}, **values))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (tensor("DT_FLOAT", [4], float_val=[1, 2]), np.float32([1, 2, 2, 2])),
        (tensor("DT_FLOAT", [2, 1]), np.zeros((2, 1), "float32")),
        (tensor("DT_FLOAT", [0, 3], float_val=[1]), np.zeros((0, 3), "float32")),
        (tensor("DT_INT32", [2], int_val=[1, 2, 3]), np.int32([1, 2])),
        (tensor("DT_INT16", [2], tensor_content=b"\1\0\xff\xff"), np.int16([1, -1])),
        (tensor("DT_HALF", [2], half_val=[0x3C00, 0xC000]), np.float16([1, -2])),
        (tensor("DT_QUINT8", [], int_val=[200]), np.array(200, "uint8")),
        (tensor("DT_COMPLEX64", [2], scomplex_val=[1, 2]), np.complex64([1 + 2j, 1 + 2j])),
        (tensor("DT_STRING", [2]), np.array([b"", b""], object)),
        (tensor("DT_STRING", [2], tensor_content=b"\1\2abc"), np.array([b"a", b"bc"], object)),
    ],
)
def test_values(stored, expected):
    np.testing.assert_array_equal(stored.numpy(), expected, strict=True)
    assert not stored.numpy().flags.writeable


def test_handles_become_their_serialised_messages():
    handle = tensor("DT_RESOURCE", [], resource_handle_val=[{"name": "v"}])
    assert handle.numpy().item() == b"\x1a\x01v"


def test_every_dtype_reads_as_in_tensorflow(tf2, tmp_path):
    expected = json.loads(tf2.script("tensors", tmp_path / "all.pb"))
    assert len(expected) == 4 * 31
    for node in tfnb.load(tmp_path / "all.pb"):
        value = node.attrs["value"]
        items = [repr(item) for item in value.numpy().ravel().tolist()]
        assert [value.dtype, list(value.shape), items] == expected[node.name], node.name


@pytest.mark.parametrize("name", ["bfloat16", "float16", "complex128", "bool", "int4", "uint64"])
@pytest.mark.parametrize("values", [1, [1], [[1, 0]], []])
def test_arrays_survive_encoding(name, values):
    array = np.array(values, DType(name).numpy)
    back = Tensor(Tensor.from_array(array).to_proto())
    np.testing.assert_array_equal(back.numpy(), array, strict=True)


def test_content_of_the_wrong_length_is_named():
    with pytest.raises(TfnbError, match="holds 3 bytes, but float32 of shape 2 takes 8"):
        tensor("DT_FLOAT", [2], tensor_content=b"abc").numpy()


def test_a_huge_constant_is_measured_without_being_expanded():
    huge = tensor("DT_FLOAT", [400_000, 400_000], float_val=[0, 2])
    assert huge.nbytes == 640e9
    found = statistics(huge)
    assert (found.min, found.max, found.sparsity) == (0, 2, 1 / 160e9)
    with pytest.raises(TfnbError, match=r"over the limit .* TFNB_MAX_TENSOR_BYTES"):
        huge.numpy()


def test_statistics_equal_numpy():
    array = np.random.default_rng(0).normal(3, 2, 2_500_000).astype("float32").clip(0)
    found, wide = statistics(Tensor.from_array(array)), array.astype("float64")
    expected = (0, wide.max(), wide.mean(), wide.std(), (wide == 0).mean())
    assert (found.min, found.max, found.mean, found.std, found.sparsity) == pytest.approx(expected)
