"""Describes a `.tflite` file's tensors as attributes: dtype, shape, quantization and value."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.lite import ops
from tfnb.core.lite.quantization import attr_name
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor, bare_tensor
from tfnb.errors import counted
from tfnb.io.tflite import values
from tfnb.io.tflite.decoder import DamageError, Decoder, Record, Vector, item
from tfnb.io.tflite.schema import enum_name

# A type from a newer schema gets a number that none of TensorFlow's has.
_FIRST_UNKNOWN_DTYPE = 1000
_BLOCK_TENSORS = ("scales", "zero_points")
_MAX_RANK = 64
_MAX_ELEMENTS = 1 << 56


def dtype_named(number: int) -> DType:
    """Returns the dtype for a number of the schema's TensorType."""
    name = enum_name("TensorType", number)
    return DType.parse(name.lower()) if name else DType.from_number(_FIRST_UNKNOWN_DTYPE + number)


class Tensors:
    """A reader of the tensors of one file.

    Attributes:
        unread: How many constants have values that cannot be read, by the reason.
    """

    def __init__(self, decoder: Decoder, model: Record, label: str) -> None:
        self._decoder, self._model, self._label = decoder, model, label
        every = (tensor for subgraph in model["subgraphs"] for tensor in subgraph["tensors"])
        self._states_ranks = any(tensor["has_rank"] for tensor in every)
        self._is_compressed = any(m["name"] == "COMPRESSION_METADATA" for m in model["metadata"])
        self.unread = Counter[str]()

    def buffer(self, index: int) -> Vector:
        """Returns a buffer's bytes, which lie in the flatbuffer or after it."""
        if not index and not self._model["buffers"]:
            return Vector.of(b"")
        buffer = item(self._model["buffers"], index, "buffer")
        data: Vector = buffer["data"]
        return (
            self._decoder.span(buffer["offset"], buffer["size"]) if buffer["offset"] > 1 else data
        )

    def shape(self, tensor: Record, *, is_input: bool = False) -> Shape:
        """Returns the shape that a tensor declares, with its open dimensions unknown.

        Older files write a scalar and an unknown rank alike. There an input is taken as a scalar.
        """
        dims = self._dims(tensor["shape_signature"]) or self._dims(tensor["shape"])
        is_known = dims or tensor["has_rank"] or (is_input and not self._states_ranks)
        return Shape(tuple(None if dim < 0 else dim for dim in dims) if is_known else None)

    def _dims(self, vector: Vector) -> tuple[int, ...]:
        if vector.nbytes > 4 * _MAX_RANK:
            raise DamageError(f"is damaged: a tensor has {vector.nbytes // 4:,} dimensions")
        return tuple(vector.array().tolist())

    def attrs(self, tensors: list[Record], outputs: list[Record]) -> dict[str, Any]:
        """Returns the names and quantization of a node's outputs, which are among `tensors`."""
        found: dict[str, Any] = {ops.TENSOR_NAMES: tuple(t["name"] or "" for t in outputs)}
        self._decoder.spend(sum(map(len, found[ops.TENSOR_NAMES])) // 4)
        for port, tensor in enumerate(outputs):
            fields = self._quantization(tensors, tensor).items()
            found |= {attr_name(field, port): value for field, value in fields}
        return found

    def _quantization(self, tensors: list[Record], tensor: Record) -> dict[str, Any]:
        """Returns the fields of a tensor's quantization."""
        if not (stated := tensor["quantization"]):
            return {}
        names = ("scale", "zero_point", "min", "max")
        found = {name: _numbers(stated[name]) for name in names if stated[name].nbytes}
        if isinstance(found.get("scale"), Tensor):
            # Some converters give a depthwise bias the axis of its filter.
            is_flat = len(self._dims(tensor["shape"])) == 1
            found["axis"] = 0 if is_flat else stated["quantized_dimension"]
        if stated["details_type"]:
            kind = enum_name("QuantizationDetails", stated["details_type"])
            found["details"] = kind or f"unknown ({stated['details_type']})"
        for name, value in (stated["details"] or {}).items():
            if name in _BLOCK_TENSORS:
                if value >= 0:
                    found[name.removesuffix("s")] = self.value(item(tensors, value, "tensor"))
            elif isinstance(value, Vector):
                numbers = self._decoder.contents(value)
                found[name] = bytes(numbers) if value.dtype == "uint8" else tuple(numbers)
            else:
                found[name] = value
        return found

    def constant(self, tensor: Record) -> dict[str, Any]:
        """Returns the attributes of the Const node for a tensor that no op computes."""
        stored = self.buffer(tensor["buffer"]).nbytes
        attrs: dict[str, Any] = {"dtype": dtype_named(tensor["type"]), "value": self.value(tensor)}
        attrs |= {ops.BUFFER: tensor["buffer"], ops.STORED_BYTES: stored}
        if tensor["is_variable"]:
            attrs["is_variable"] = True
        if tensor["sparsity"]:
            attrs["is_sparse"] = True
        return attrs

    def count_unused(self, tensors: list[Record], used: Collection[int]) -> int:
        """Returns how many of a subgraph's constants are neither in use nor another's scales."""
        details = (t["quantization"]["details"] or {} for t in tensors if t["quantization"])
        known = {*used, *(found.get(key) for found in details for key in _BLOCK_TENSORS)}
        others = (tensor for at, tensor in enumerate(tensors) if at not in known)
        return sum(bool(self.buffer(tensor["buffer"]).nbytes) for tensor in others)

    def value(self, tensor: Record) -> Tensor:
        """Returns a constant's value, or the value that a recurrent op's state starts from."""
        dtype, shape = dtype_named(tensor["type"]), self._dims(tensor["shape"])
        data = self.buffer(tensor["buffer"])
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > _MAX_ELEMENTS:
            raise DamageError(f"is damaged: the constant {tensor['name']!r} has no possible shape")
        if tensor["sparsity"] and dtype.is_numeric and shape:
            return values.sparse(dtype, shape, data, tensor["sparsity"], self._label)
        if not math.prod(shape):
            return bare_tensor(dtype, shape)
        if not data.nbytes and tensor["is_variable"] and dtype.is_numeric:
            return Tensor.filled(shape, _first_state(tensor, dtype), dtype)
        if not data.nbytes:
            reason = "lie in another file" if tensor["external_buffer"] else "are not in the file"
        elif dtype == "string":
            self._decoder.spend(data.nbytes)
            return values.strings(shape, data.whole())
        elif not dtype.is_numeric:
            reason = f"are of the type {dtype}"
        elif data.nbytes >= (needed := values.needed_bytes(dtype, shape)):
            return values.dense(dtype, shape, data)
        elif self._is_compressed:
            reason = "are compressed for a microcontroller"
        else:
            raise DamageError(
                f"is damaged: the constant {tensor['name']!r} has {counted(data.nbytes, 'byte')}, "
                f"but {dtype} of shape {Shape(shape)} takes {needed:,}"
            )
        self.unread[reason] += 1
        return bare_tensor(dtype, shape)


def _numbers(vector: Vector) -> Any:
    """Returns a vector's one number, or a tensor of its several."""
    count = vector.nbytes // np.dtype(vector.dtype).itemsize
    return (
        values.dense(DType(vector.dtype), (count,), vector) if count > 1 else vector.array().item()
    )


def _first_state(tensor: Record, dtype: DType) -> Array:
    """Returns what LiteRT fills a variable tensor with: zero, or for int8 the code for zero."""
    stated = tensor["quantization"]["zero_point"] if tensor["quantization"] else Vector.of(b"")
    if dtype == "int8" and stated.nbytes:
        return np.frombuffer(stated.read(0, 1), np.int8)
    return np.zeros((), dtype.numpy)
