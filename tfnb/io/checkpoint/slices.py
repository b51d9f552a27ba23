"""Tensors that are saved in pieces, and the keys that the pieces are filed under."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfnb import proto
from tfnb.core import varint
from tfnb.core.dtypes import Array
from tfnb.core.tensor import Tensor
from tfnb.io.checkpoint.damage import DamagedCheckpointError


def key_prefix(name: str) -> bytes:
    """Returns the start of the key of every piece of a tensor."""
    escaped = (bytes([b, 255 - b]) if b in (0, 255) else bytes([b]) for b in name.encode())
    return b"\0" + b"".join(escaped) + b"\0\1"


def key(name: str, box: proto.Message) -> bytes:
    """Returns the key of the piece of a tensor that a TensorSliceProto describes.

    Numbers are written so that keys sort as the numbers do.
    """
    rank = len(box.extent)
    numbers = (n for e in box.extent for n in (e.start, e.length if e.HasField("length") else -1))
    return (
        key_prefix(name)
        + (bytes([1, rank]) if rank else b"\0")
        + b"".join(map(_encode_signed, numbers))
    )


def _encode_signed(number: int) -> bytes:
    """Encodes a signed integer so that the bytes sort as the numbers do."""
    size = (~number if number < 0 else number).bit_length() // 7 + 1
    marks = ((1 << size) - 1) << 7 * size
    return (number % (1 << 8 * size) ^ marks).to_bytes(size, "big")


def _region(box: proto.Message) -> Any:
    """Returns the NumPy index for a TensorSliceProto."""
    extents = (
        slice(e.start, e.start + e.length) if e.HasField("length") else slice(None)
        for e in box.extent
    )
    return (*extents, ...)


def assemble(
    file: str, name: str, whole: Tensor, pieces: Iterable[tuple[proto.Message, Array]]
) -> bytes:
    """Returns a tensor's content from its boxes and their flat values."""
    pieces = list(pieces)
    if sum(values.size for _, values in pieces) != whole.size:
        raise DamagedCheckpointError(file, f"lacks a part of {name!r}")
    array = np.full(whole.shape, b"" if whole.dtype == "string" else 0, whole.dtype.numpy)
    for box, values in pieces:
        target = array[_region(box)]
        target[...] = values.reshape(target.shape)
    if whole.dtype.is_numeric:
        return array.tobytes()
    return b"".join([*(varint.encode(len(item)) for item in array.flat), *array.flat])


def described_tensor(dtype: int, shape: proto.Message) -> Tensor:
    """Returns the tensor that a record describes by its dtype and shape, without its values."""
    return Tensor(proto.TensorProto(dtype=dtype, tensor_shape=shape))
