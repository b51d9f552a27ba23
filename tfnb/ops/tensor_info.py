"""Describes what is known of a tensor without running the graph."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, common_shape, dim_product, require

# Values are evaluated only in tensors this small. They are shapes, axes and paddings, not weights.
MAX_EVALUATED_ELEMENTS = 512


class HandleData(NamedTuple):
    """Describes the tensors in a variable, a TensorList or a TensorArray.

    Attributes:
        dims: The shape that each is declared to have.
        length: How many there are.
        written: What those stored so far have in common, if `is_written`.
        components: The shapes of the tensors in each element of a queue.
    """

    dims: Dims | None = None
    length: Dim = None
    written: Dims | None = None
    is_written: bool = False
    components: tuple[Dims | None, ...] = ()

    def after_write(self, dims: Dims | None) -> "HandleData":
        """Returns what is known after a tensor of shape `dims` is stored."""
        common = common_shape(self.written, dims) if self.is_written else dims
        return self._replace(written=common, is_written=True)

    def union(self, other: "HandleData") -> "HandleData":
        """Returns what holds of a handle that is this one or the other."""
        both = self.after_write(other.written) if other.is_written else self
        length = self.length if self.length == other.length else None
        shared = self.components if self.components == other.components else ()
        return both._replace(
            dims=common_shape(self.dims, other.dims), length=length, components=shared
        )


class TensorInfo:
    """Holds a tensor's shape, and those of its elements that are known. Rules never change one.

    Attributes:
        dims: None if even the rank is unknown.
        elements: Its value where `known` is true, or None if no element is known.
        known: Which elements are known, or None if all of `elements` is.
        handle_data: What a resource or a variant holds.
        is_dead: It is in a branch that is known not to be taken.
    """

    __slots__ = ("dims", "dtype", "elements", "handle_data", "is_dead", "known")

    def __init__(
        self,
        dims: Dims | None = None,
        dtype: DType | None = None,
        elements: Array | None = None,
        known: Array | None = None,
        handle_data: HandleData | None = None,
        is_dead: bool = False,
    ) -> None:
        if known is not None and elements is not None:
            elements = np.where(known, elements, np.ones_like(elements)) if known.any() else None
            known = None if elements is None or known.all() else known
        self.dims, self.dtype, self.handle_data, self.is_dead = dims, dtype, handle_data, is_dead
        self.elements: Array | None = elements
        self.known: Array | None = known

    @staticmethod
    def of(value: Any, dtype: DType | None = None) -> "TensorInfo":
        """Describes a value at hand. What is not an array is a handle."""
        if not isinstance(value, np.ndarray):
            return TensorInfo((), dtype)
        return TensorInfo(
            value.shape, dtype, value if value.size <= MAX_EVALUATED_ELEMENTS else None
        )

    @staticmethod
    def of_ints(values: Sequence[Dim] | Dim) -> "TensorInfo":
        """Describes a vector or a scalar of integers, with None for each unknown one."""
        items = np.array(values, object)
        known = np.asarray(np.frompyfunc(lambda item: item is not None, 1, 1)(items), bool)
        elements = np.where(known, items, 0).astype(np.int64)
        return TensorInfo(items.shape, None, elements, known if known.size else None)

    def with_status(self, dtype: DType | None, is_dead: bool) -> "TensorInfo":
        """Returns the same information with another dtype and `is_dead`."""
        if dtype == self.dtype and is_dead == self.is_dead:
            return self
        return TensorInfo(self.dims, dtype, self.elements, self.known, self.handle_data, is_dead)

    @property
    def rank(self) -> Dim:
        return None if self.dims is None else len(self.dims)

    @property
    def size(self) -> Dim:
        return dim_product(self.dims)

    @property
    def fully_defined_dims(self) -> tuple[int, ...] | None:
        """Returns the dimensions if all are known, and otherwise None."""
        known = tuple(dim for dim in self.dims or () if dim is not None)
        return known if known == self.dims else None

    @property
    def value(self) -> Array | None:
        """Returns the whole value if every element is known, and otherwise None."""
        return self.elements if self.known is None else None

    def with_rank(self, rank: int, what: str = "an input") -> Dims:
        """Returns the dimensions of a tensor that must have a certain rank."""
        if self.dims is None:
            return (None,) * rank
        if len(self.dims) != rank:
            raise OpError(f"{what} must have rank {rank}, but is {Shape(self.dims)}")
        return self.dims

    def ints(self) -> Dims | None:
        """Returns the elements in a row, with None for each unknown one, if the count is known."""
        if self.elements is None:
            size = self.size
            return None if size is None or size > MAX_EVALUATED_ELEMENTS else (None,) * size
        values = map(int, self.elements.ravel().tolist())
        if self.known is None:
            return tuple(values)
        return tuple(v if k else None for v, k in zip(values, self.known.flat, strict=True))

    def scalar(self) -> Dim:
        """Returns the value of a tensor that must have one element."""
        require(self.size in (1, None), f"one number is needed where {Shape(self.dims)} is given")
        return (self.ints() or (None,))[0]

    def union(self, other: "TensorInfo") -> "TensorInfo":
        """Returns what holds of a tensor that is this one or the other."""
        if self.is_dead != other.is_dead:
            return other if self.is_dead else self
        elements = known = None
        if self.elements is not None and other.elements is not None and self.dims == other.dims:
            elements, known = self.elements, np.asarray(self.elements == other.elements)
            for mask in (self.known, other.known):
                known = known if mask is None else np.asarray(known & mask)
        handle_data = (
            self.handle_data and other.handle_data and self.handle_data.union(other.handle_data)
        )
        dims, dtype = common_shape(self.dims, other.dims), self.dtype or other.dtype
        return TensorInfo(dims, dtype, elements, known, handle_data, self.is_dead)

    @property
    def key(self) -> Hashable:
        """Returns a key that is equal for two `TensorInfo`s that say the same."""
        facts = self.dims, self.dtype, self.handle_data, self.is_dead
        if self.elements is None:
            return facts
        return facts, _content(self.elements), None if self.known is None else _content(self.known)

    def __repr__(self) -> str:
        return f"<TensorInfo {self.dtype} {Shape(self.dims)}>"


def _content(array: Array) -> Hashable:
    """Returns a key that is equal for two arrays that have the same dtype, shape and elements."""
    elements = repr(array.tolist()) if array.dtype == object else array.tobytes()
    return array.dtype, array.shape, elements
