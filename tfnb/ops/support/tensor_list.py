"""Stores the elements of TensorLists and TensorArrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, merge_shapes, require
from tfnb.ops.state import Handle
from tfnb.ops.support.arrays import check_size
from tfnb.ops.tensor_info import HandleData

_SLOT = np.dtype("V8")


def prepend_dim(dim: Dim, dims: Dims | None) -> Dims | None:
    """Returns a shape with one more dimension in front, or None if its rank is unknown."""
    return None if dims is None else (dim, *dims)


def drop_first_dim(dims: Dims | None) -> Dims | None:
    """Returns the shape of one row of a tensor, or None if its rank is unknown."""
    require(dims != (), "a scalar has no rows")
    return dims and dims[1:]


def element_dims(handle_data: HandleData, stated: Dims | None) -> Dims | None:
    """Returns what is known of the shape of an element that is read.

    An element that was never written reads as zeros, shaped like those that were.
    """
    return merge_shapes(
        handle_data.dims, stated, handle_data.written if handle_data.is_written else None
    )


class TensorList(Handle):
    """Holds a list of tensors, some of them not yet written. Each must agree with `dims`."""

    def __init__(
        self, dtype: DType, dims: Dims | None, length: int = 0, max_length: int | None = None
    ) -> None:
        """Starts with `length` unwritten elements."""
        self.element_dtype, self.dims, self._max_length = dtype, dims, max_length
        self._values: list[Array | None] = []
        self.resize(length)

    def __len__(self) -> int:
        """Returns the number of elements, written or not."""
        return len(self._values)

    def contents(self) -> Iterable[Array | None]:
        return self._values

    def copy(self) -> "TensorList":
        """Returns a new list that shares this one's arrays."""
        return self.with_values(self._values)

    def with_values(self, values: Iterable[Array | None]) -> "TensorList":
        """Returns a list like this one with other elements. None is one that is not written."""
        # A loop makes one at each step, and `copy.copy` takes several times as long.
        other = object.__new__(type(self))
        vars(other).update(vars(self), _values=list(values))
        return other

    def resize(self, length: int) -> None:
        """Drops elements from the end, or adds unwritten ones there."""
        require(length >= 0, f"it cannot have {length} elements")
        require(self._max_length is None or length <= self._max_length, "it is full")
        check_size([length], _SLOT)
        self._values[length:] = []
        self._values += [None] * (length - len(self))

    def is_written(self, index: int) -> bool:
        """Returns whether there is an element at `index` that has been written."""
        return 0 <= index < len(self) and self._values[index] is not None

    def put(self, index: int, value: Array, *, grow: bool) -> None:
        """Writes an element. With `grow`, an index beyond the end lengthens the list."""
        if grow and index >= len(self):
            self.resize(index + 1)
        merge_shapes(self.dims, value.shape)
        self._values[self._check_index(index)] = value

    def append(self, value: Array) -> None:
        """Adds an element at the end."""
        self.put(len(self), value, grow=True)

    def scatter(self, indices: Array, rows: Array, *, grow: bool) -> None:
        """Writes each row of a tensor at its index."""
        require(indices.shape == rows.shape[:1], "it needs one index for each row")
        for row, index in enumerate(indices.tolist()):
            self.put(index, rows[row, ...], grow=grow)

    def get(self, index: int, stated: Dims | None = None) -> Array:
        """Returns an element, or zeros if it was never written."""
        value = self._values[self._check_index(index)]
        return self._zeros(self._element_shape(stated)) if value is None else value

    def gather(self, indices: Iterable[int], stated: Dims | None) -> Array:
        """Returns the elements at some indices, stacked along a new first axis."""
        found = [self._values[self._check_index(index)] for index in indices]
        dims = merge_shapes(
            self.dims, stated, *(value.shape for value in found if value is not None)
        )
        if not found:
            return self._zeros(prepend_dim(0, dims))
        blank = self._zeros(dims)
        check_size([len(found), *blank.shape], blank.dtype)
        return np.stack([blank if value is None else value for value in found])

    def concat(self, stated: Dims | None, rows: Sequence[int] = ()) -> list[Array]:
        """Returns the elements joined along their first axis, and how many rows each has."""
        declared = merge_shapes(self.dims, stated)
        written = (value.shape for value in self._values if value is not None)
        rest = merge_shapes(*map(drop_first_dim, (declared, *written)))
        parts = []
        for at, value in enumerate(self._values):
            count = rows[at] if at < len(rows) else declared[0] if declared else None
            parts.append(self._zeros(prepend_dim(count, rest)) if value is None else value)
        whole = np.concatenate(parts) if parts else self._zeros(prepend_dim(0, rest))
        return [whole, np.array([len(part) for part in parts], np.int64)]

    def _element_shape(self, stated: Dims | None) -> Dims | None:
        """Returns the elements' shape, from those that were written if it is not fully stated."""
        dims = merge_shapes(self.dims, stated)
        if Shape(dims).size is not None:
            return dims
        return merge_shapes(dims, *(value.shape for value in self._values if value is not None))

    def _zeros(self, dims: Dims | None) -> Array:
        """Returns read-only zeros of a shape that must be fully known."""
        whole = [dim for dim in dims or () if dim is not None]
        if dims is None or len(whole) < len(dims):
            raise OpError(f"nothing was written there, and the shape is {Shape(dims)}")
        dtype = self.element_dtype.numpy
        check_size(whole, dtype)
        return np.broadcast_to(np.array(b"" if dtype.kind == "O" else 0, dtype), whole)

    def _check_index(self, index: int) -> int:
        """Returns the index, or raises `OpError` if it is outside the list."""
        if not 0 <= index < len(self._values):
            raise OpError(f"index {index} is outside its {len(self)} elements")
        return index
