"""Turns a buffer into a `Tensor`. Packed and sparse values are spelt out when they are read."""

import math
from functools import partial

import numpy as np

from tfnb.core import limits
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor, bare_tensor, lazy_tensor
from tfnb.errors import TfnbError, counted
from tfnb.io.tflite.decoder import DamageError, Record, Vector
from tfnb.io.tflite.schema import enum_name

_BITS = {"int4": 4, "uint4": 4, "int2": 2}
Dims = tuple[int, ...]


def needed_bytes(dtype: DType, shape: Dims) -> int:
    """Returns the size of a dense buffer of numbers."""
    return -(-math.prod(shape) * _BITS.get(dtype, 8 * dtype.numpy.itemsize) // 8)


def dense(dtype: DType, shape: Dims, data: Vector) -> Tensor:
    """Returns a tensor of numbers, which stay where they are until they are needed."""
    size = math.prod(shape) * dtype.numpy.itemsize
    read = partial(_unpacked, data, _BITS[dtype]) if dtype in _BITS else data.read
    return lazy_tensor(dtype, shape, size, partial(read, 0, size), read)


def _unpacked(data: Vector, bits: int, start: int, count: int) -> bytes:
    """Returns some elements that share bytes, each in a byte of its own. Low bits come first."""
    per_byte = 8 // bits
    first, skipped = divmod(start, per_byte)
    packed = np.frombuffer(data.read(first, -(-(skipped + count) // per_byte)), np.uint8)
    elements = packed[:, None] >> np.arange(0, 8, bits, dtype=np.uint8) & (1 << bits) - 1
    return elements.ravel()[skipped : skipped + count].tobytes()


def strings(shape: Dims, data: bytes) -> Tensor:
    """Returns a tensor of strings, given their number, their offsets and then their text."""
    count = math.prod(shape)
    fits = len(data) >= 4 * (count + 2)
    stated, *offsets = np.frombuffer(data, "<i4", count + 2).tolist() if fits else [-1]
    if stated != count or offsets != sorted(offsets) or offsets[-1] > len(data):
        raise DamageError("is damaged: a tensor of strings does not match its shape")
    message = bare_tensor(DType("string"), shape).bare_proto()
    message.string_val.extend(data[offsets[at] : offsets[at + 1]] for at in range(count))
    return Tensor(message)


def sparse(dtype: DType, shape: Dims, data: Vector, sparsity: Record, label: str) -> Tensor:
    """Returns a tensor of which the file stores only some elements. The others are zero."""
    size = math.prod(shape) * dtype.numpy.itemsize

    def read() -> bytes:
        limits.TENSOR_BYTES.check(size, f"a sparse tensor of shape {Shape(shape)}")
        count = data.nbytes * 8 // (needed_bytes(dtype, (8,)))
        try:
            places = _places(shape, sparsity, count)
            values = np.zeros(shape, dtype.numpy)
            values[places] = dense(dtype, places[0].shape, data).numpy()
        except (ValueError, LookupError, TypeError):
            raise TfnbError(
                f"{label} is damaged: a sparse tensor's indices do not fit its shape, "
                f"{Shape(shape)}, and its {counted(count, 'value')}"
            ) from None
        return values.tobytes()

    return lazy_tensor(dtype, shape, size, read)


def _places(shape: Dims, sparsity: Record, most: int) -> tuple[Array, ...]:
    """Returns the index along each axis of every stored element, of which there are up to `most`.

    The axes are walked in a stated order, and further axes stand for the insides of blocks. Each
    is either dense, or lists the indices that are present as compressed sparse rows do.
    """
    order, levels = sparsity["traversal_order"].array().tolist(), sparsity["dim_metadata"]
    indices: dict[int, Array] = {}
    count = 1
    for axis, level in zip(order, levels, strict=True):
        is_dense = enum_name("DimensionType", level["format"]) == "DENSE"
        if is_dense:
            lengths = np.full(count, level["dense_size"])
        else:
            lengths = np.diff(level["array_segments"]["values"].array().astype(np.int64))
        if len(lengths) != count or (lengths < 0).any() or lengths.sum() > max(most, *shape) * 64:
            raise ValueError("the segments do not fit")
        indices = {other: np.repeat(found, lengths) for other, found in indices.items()}
        if is_dense:
            indices[axis] = np.tile(np.arange(level["dense_size"]), count)
        else:
            indices[axis] = level["array_indices"]["values"].array().astype(np.int64)
        count = int(lengths.sum())
    if count > most or sorted(order) != list(range(max(len(order), len(shape)))):
        raise ValueError("the indices do not fit")
    for inner, axis in enumerate(sparsity["block_map"].array().tolist(), len(shape)):
        block = levels[order.index(inner)]["dense_size"]
        indices[axis] = indices[axis] * block + indices[inner]
    return tuple(indices[axis] for axis in range(len(shape)))
