"""A row of tensors, some of them not yet written: what TensorLists and TensorArrays hold."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, require, same
from tfnb.ops.state import Handle
from tfnb.ops.support.arrays import check_size
from tfnb.ops.tensor_info import Contents

_SLOT = np.dtype("V8")


def prefixed(dim: Dim, dims: Dims | None) -> Dims | None:
    return None if dims is None else (dim, *dims)


def rest_of(dims: Dims | None) -> Dims | None:
    require(dims != (), "a scalar has no rows")
    return dims and dims[1:]


def item_dims(contents: Contents, stated: Dims | None) -> Dims | None:
    """An item that was never written reads as zeros, shaped like those that were."""
    return same(contents.dims, stated, contents.written if contents.is_written else None)


class Items(Handle):
    """Each item's shape must agree with `dims`."""

    def __init__(
        self, dtype: DType, dims: Dims | None, length: int = 0, most: int | None = None
    ) -> None:
        self.dtype_of_items, self.dims, self._most = dtype, dims, most
        self._values: list[Array | None] = []
        self.resize(length)

    def __len__(self) -> int:
        return len(self._values)

    def copy(self) -> "Items":
        other = copy.copy(self)
        other._values = list(self._values)
        return other

    def resize(self, length: int) -> None:
        require(length >= 0, f"it cannot have {length} elements")
        require(self._most is None or length <= self._most, "it is full")
        check_size([length], _SLOT)
        self._values[length:] = []
        self._values += [None] * (length - len(self))

    def is_written(self, index: int) -> bool:
        return 0 <= index < len(self) and self._values[index] is not None

    def put(self, index: int, value: Array, *, grow: bool) -> None:
        if grow and index >= len(self):
            self.resize(index + 1)
        same(self.dims, value.shape)
        self._values[self._checked(index)] = value

    def append(self, value: Array) -> None:
        self.put(len(self), value, grow=True)

    def scatter(self, indices: Array, rows: Array, *, grow: bool) -> None:
        require(indices.shape == rows.shape[:1], "it needs one index for each row")
        for row, index in enumerate(indices.tolist()):
            self.put(index, rows[row, ...], grow=grow)

    def get(self, index: int, stated: Dims | None = None) -> Array:
        value = self._values[self._checked(index)]
        return self._zeros(self._common(stated)) if value is None else value

    def gather(self, indices: Iterable[int], stated: Dims | None) -> Array:
        found = [self._values[self._checked(index)] for index in indices]
        dims = same(self.dims, stated, *(value.shape for value in found if value is not None))
        if not found:
            return self._zeros(prefixed(0, dims))
        blank = self._zeros(dims)
        check_size([len(found), *blank.shape], blank.dtype)
        return np.stack([blank if value is None else value for value in found])

    def concatenated(self, stated: Dims | None, rows: Sequence[int] = ()) -> list[Array]:
        """Returns the items joined along their first axis, and how many rows each has."""
        declared = same(self.dims, stated)
        written = (value.shape for value in self._values if value is not None)
        rest = same(*map(rest_of, (declared, *written)))
        parts = []
        for at, value in enumerate(self._values):
            count = rows[at] if at < len(rows) else declared[0] if declared else None
            parts.append(self._zeros(prefixed(count, rest)) if value is None else value)
        whole = np.concatenate(parts) if parts else self._zeros(prefixed(0, rest))
        return [whole, np.array([len(part) for part in parts], np.int64)]

    def _common(self, stated: Dims | None) -> Dims | None:
        dims = same(self.dims, stated)
        if Shape(dims).size is not None:
            return dims
        return same(dims, *(value.shape for value in self._values if value is not None))

    def _zeros(self, dims: Dims | None) -> Array:
        whole = [dim for dim in dims or () if dim is not None]
        if dims is None or len(whole) < len(dims):
            raise OpError(f"nothing was written there, and the shape is {Shape(dims)}")
        dtype = self.dtype_of_items.numpy
        check_size(whole, dtype)
        return np.broadcast_to(np.array(b"" if dtype.kind == "O" else 0, dtype), whole)

    def _checked(self, index: int) -> int:
        require(0 <= index < len(self), f"index {index} is outside its {len(self)} elements")
        return index
