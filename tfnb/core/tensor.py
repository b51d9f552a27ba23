"""Constant tensors, which tell their dtype, shape and size without being read."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfnb import proto
from tfnb.core import limits, varint
from tfnb.core.dtypes import Array, DType
from tfnb.core.immutable import Immutable
from tfnb.core.payload import Payload
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted

CONTENT_FIELD = 4
FLOAT_VAL_FIELD = 5
PIECE_ELEMENTS = 1 << 20
# Decoding a small tensor at every run would take longer than using it.
_MAX_KEPT_BYTES = 4096

# The list that holds each dtype's elements, and the NumPy type of that list's items.
_LISTS = {
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
    "float16": ("half_val", "int32"),
    "bfloat16": ("half_val", "int32"),
    "int64": ("int64_val", "int64"),
    "uint32": ("uint32_val", "uint32"),
    "uint64": ("uint64_val", "uint64"),
    "bool": ("bool_val", "bool"),
    "string": ("string_val", "object"),
    "resource": ("resource_handle_val", "object"),
    "variant": ("variant_val", "object"),
}


def _list_for(dtype: DType) -> tuple[str, str]:
    """Returns the TensorProto field that lists a dtype's elements, and its items' NumPy type."""
    return _LISTS.get(dtype, ("float8_val", "uint8") if dtype.is_floating else ("int_val", "int32"))


class Tensor(Immutable):
    """A constant value. Its elements are read only when they are asked for.

    Attributes:
        dtype: The `DType` of its elements.
        shape: Its dimensions, as a tuple.

    >>> tensor = Tensor.from_array([[1, 2, 3]], DType("int32"))
    >>> tensor.shape, tensor.nbytes
    ((1, 3), 12)
    """

    __slots__ = ("_array", "_message", "_payload", "dtype", "shape")

    dtype: DType
    shape: tuple[int, ...]
    _message: proto.Message
    _payload: Payload | None
    _array: Array | None

    def __init__(self, message: proto.Message, payload: Payload | None = None) -> None:
        assign = object.__setattr__
        assign(self, "dtype", DType.from_number(message.dtype).base)
        assign(self, "shape", tuple([dim.size for dim in message.tensor_shape.dim]))
        assign(self, "_message", message)
        assign(self, "_payload", payload)
        assign(self, "_array", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self.to_proto(),)

    @staticmethod
    def from_array(values: ArrayLike, dtype: DType | None = None) -> "Tensor":
        """Copies values into a tensor, encoded as TensorFlow would encode them."""
        dtype = dtype or DType.of(np.asarray(values).dtype)
        array = np.asarray(values, dtype.numpy)
        message = _bare_proto(dtype, array.shape)
        if dtype != "string" and not dtype.is_numeric:
            raise TfnbError(f"a constant of dtype {dtype} cannot be made from an array")
        if dtype.is_numeric and (array.size > 1 or _list_for(dtype)[0] == "float8_val"):
            content = array.tobytes()
            return Tensor(message, Payload(CONTENT_FIELD, len(content), lambda: content))
        message.MergeFrom(to_list_proto(array.ravel(), dtype))
        return Tensor(message)

    @staticmethod
    def filled(shape: tuple[int, ...], element: Array, dtype: DType) -> "Tensor":
        """Returns a tensor that stores one element, however many it has."""
        message = Tensor.from_array(element.reshape(()), dtype).to_proto()
        message.tensor_shape.CopyFrom(Shape(shape).to_proto())
        return Tensor(message)

    @staticmethod
    def from_pieces(shape: tuple[int, ...], pieces: Iterable[Array], dtype: DType) -> "Tensor":
        """Returns a numeric tensor whose elements come as `pieces` yields them."""
        chunks = (piece.astype(dtype.numpy, copy=False).tobytes() for piece in pieces)
        tensor = Tensor(_bare_proto(dtype, shape), Payload.of(CONTENT_FIELD, chunks))
        return tensor if tensor.size > 1 else Tensor.from_array(tensor.numpy(), dtype)

    @property
    def size(self) -> int:
        """The number of elements."""
        return 0 if self.shape and min(self.shape) < 0 else math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements in memory; for strings and handles, their stored size."""
        if self.dtype.is_numeric:
            return self.size * self.dtype.numpy.itemsize
        if self._message.string_val:
            return sum(map(len, self._message.string_val))
        return self._payload.size if self._payload else int(self._message.ByteSize())

    @property
    def has_values(self) -> bool:
        """Whether it stores any elements. TensorFlow reads a bare shape as zeros."""
        if self._payload or self._message.tensor_content:
            return True
        return any(field.number > 3 for field, _ in self._message.ListFields())

    @property
    def payload(self) -> Payload | None:
        """The elements, if they are kept out of its message."""
        return self._payload

    def bare_proto(self) -> proto.Message:
        """Returns a new TensorProto message without the `payload`."""
        return proto.copy(self._message)

    def to_proto(self) -> proto.Message:
        """Returns a new TensorProto message, with the elements read."""
        message = self.bare_proto()
        if self._payload:
            message.MergeFromString(varint.delimited(self._payload.field, self._payload.read()))
        return message

    def defect(self) -> str | None:
        """Says why the elements cannot be read, if so, without reading any that are on disk."""
        if any(dim < 0 for dim in self.shape) or self._message.tensor_shape.unknown_rank:
            return "the tensor's shape is not fully known"
        if not self.dtype.is_numeric:
            known = self.dtype in _LISTS
            return None if known else f"the tensor's dtype is {self.dtype}"
        payload = self._payload
        if payload and payload.field == CONTENT_FIELD:
            stored = payload.size
        else:
            stored = len(self._message.tensor_content)
        if stored and stored != self.nbytes:
            return (
                f"the tensor holds {counted(stored, 'byte')}, but {self.dtype} of shape "
                f"{Shape(self.shape)} takes {self.nbytes:,}"
            )
        return None

    def stored_values(self) -> Array:
        """Returns the stored elements as a flat array of at least one.

        The last repeats to the end.
        """
        if defect := self.defect():
            raise TfnbError(defect)
        payload = self._payload
        if payload and payload.field == CONTENT_FIELD:
            values = self._from_content(payload.read())
        elif content := self._message.tensor_content:
            values = self._from_content(content)
        elif payload and self.dtype == "float32":
            values = np.frombuffer(payload.read(), np.float32)
        else:
            values = self.listed_values()
        if not values.size:
            return np.full(1, 0 if self.dtype.is_numeric else b"", self.dtype.numpy)
        return values[: max(self.size, 1)]

    @property
    def stored_count(self) -> int:
        """The number of elements that are stored, after which the last one repeats.

        It is at least one. A weight on disk is not read for it.
        """
        return self._stored_ranges()[0]

    def pieces(self, count: int = PIECE_ELEMENTS) -> Iterator[Array]:
        """Yields the elements in order, as flat read-only arrays of `count`. The last is shorter.

        Tensors of one shape are cut alike, however each is stored. A weight on disk or a repeated
        value is never whole in memory. It raises what `numpy` does, but has no limit on size.

        >>> [piece.tolist() for piece in Tensor.from_array([[1, 2, 3], [4, 5, 6]]).pieces(4)]
        [[1, 2, 3, 4], [5, 6]]
        """
        stored, read = self._stored_ranges()
        size, last = self.size, None
        for start in range(0, size, count):
            stop = min(start + count, size)
            if stop <= stored:
                piece = read(start, stop)
            else:
                last = read(stored - 1, stored) if last is None else last
                piece = np.broadcast_to(last, stop - max(start, stored))
                if start < stored:
                    piece = np.concatenate([read(start, stored), piece])
            piece.flags.writeable = False
            yield piece

    def _stored_ranges(self) -> tuple[int, Callable[[int, int], Array]]:
        """Returns how many elements are stored, and a function that reads from one to another."""
        if defect := self.defect():
            raise TfnbError(defect)
        payload = self._payload
        if payload and payload.size and (read := payload.read_range) and self.dtype.is_numeric:
            dtype, width = self.dtype.numpy, self.dtype.numpy.itemsize
            if payload.field == CONTENT_FIELD or self.dtype == "float32":

                def elements(start: int, stop: int) -> Array:
                    return np.frombuffer(read(start * width, (stop - start) * width), dtype)

                return min(payload.size // width, max(self.size, 1)), elements
        values = self.stored_values()
        return values.size, lambda start, stop: values[start:stop]

    def numpy(self) -> Array:
        """Returns the elements as a read-only array.

        Raises a `TfnbError` if the tensor is damaged or over the size limit, or if its file has
        changed since it was loaded.

        Strings are `bytes` objects; resources and variants are their serialised messages.
        """
        if self._array is not None:
            return self._array.view()
        array = self._expand()
        if array.nbytes < _MAX_KEPT_BYTES and self.dtype.is_numeric:
            object.__setattr__(self, "_array", array.view())
        return array

    def _expand(self) -> Array:
        """Returns the stored elements, repeated to fill the tensor's shape."""
        values = self.stored_values()
        try:
            if values.size == 1:
                return np.broadcast_to(values.reshape(()), self.shape)
            if values.size < self.size:
                # A few stored values can stand for any number of elements.
                if self.size * values.itemsize > limits.TENSOR_BYTES.value:
                    raise limits.TENSOR_BYTES.error(f"a tensor of shape {Shape(self.shape)}")
                values = np.concatenate([values, np.repeat(values[-1:], self.size - values.size)])
            values = values.reshape(self.shape)
        except ValueError as error:
            raise TfnbError(f"cannot make an array of shape {Shape(self.shape)}: {error}") from None
        values.flags.writeable = False
        return values

    def item(self, index: int) -> Any:
        """Returns one element by its flat index, without copying a list of strings."""
        strings = self._message.string_val
        return strings[index] if index < len(strings) else self.numpy().flat[index]

    def _from_content(self, content: bytes) -> Array:
        """Decodes the bytes of `tensor_content` into a flat array."""
        if self.dtype.is_numeric:
            return np.frombuffer(content, self.dtype.numpy)
        if self.dtype != "string":
            return np.array([content], object)
        try:
            return np.array(_split_strings(content, self.size), object)
        except (IndexError, ValueError):
            raise TfnbError("the string tensor's lengths do not match its content") from None

    def listed_values(self) -> Array:
        """Returns what is in the list for the tensor's dtype, whatever its shape says."""
        field, item = _list_for(self.dtype)
        items = getattr(self._message, field)
        if field == "float8_val":
            return np.frombuffer(items, self.dtype.numpy)
        if self.dtype in ("resource", "variant"):
            items = [entry.SerializeToString(deterministic=True) for entry in items]
        values = np.fromiter(items, item, len(items))
        if field == "half_val":
            return values.astype(np.uint16).view(self.dtype.numpy)
        if self.dtype.is_complex:
            return values[: values.size // 2 * 2].view(self.dtype.numpy)
        return values.astype(self.dtype.numpy, copy=False)

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype} {Shape(self.shape)}>"


def _bare_proto(dtype: DType, shape: tuple[int, ...]) -> proto.Message:
    return proto.TensorProto(dtype=dtype.number, tensor_shape=Shape(shape).to_proto())


def bare_tensor(dtype: DType, shape: tuple[int, ...]) -> Tensor:
    """Returns a tensor that has a dtype and a shape, but no values."""
    return Tensor(_bare_proto(dtype, shape))


def lazy_tensor(
    dtype: DType,
    shape: tuple[int, ...],
    size: int,
    read: Callable[[], bytes],
    read_range: Callable[[int, int], bytes] | None = None,
) -> Tensor:
    """Returns a tensor whose `size` bytes of content are read when needed, as a `Payload` says."""
    return Tensor(_bare_proto(dtype, shape), Payload(CONTENT_FIELD, size, read, read_range))


def to_list_proto(flat: Array, dtype: DType) -> proto.Message:
    """Returns a TensorProto with nothing but the elements, in the list for their dtype."""
    field, item = _list_for(dtype)
    if dtype == "string":
        if not all(isinstance(text, str | bytes) for text in flat):
            raise TfnbError("a string tensor can hold only str and bytes")
        return proto.TensorProto(string_val=[s.encode() if isinstance(s, str) else s for s in flat])
    if field == "half_val":
        flat = flat.view(np.uint16)
    elif dtype.is_complex:
        flat = flat.view(item)
    return proto.TensorProto(**{field: flat.astype(item).tolist()})


def _split_strings(content: bytes, count: int) -> list[bytes]:
    """Reads `count` lengths, and then the strings themselves."""
    lengths, at = [], 0
    for _ in range(count):
        length, at = varint.decode(content, at)
        lengths.append(length)
    if at + sum(lengths) != len(content):
        raise ValueError("lengths do not add up")
    strings = []
    for length in lengths:
        strings.append(content[at : at + length])
        at += length
    return strings
