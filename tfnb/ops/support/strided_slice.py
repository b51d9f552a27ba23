"""Decodes the index that StridedSlice and its relatives give as three vectors and five masks."""

from collections.abc import Iterator, Mapping
from typing import Any

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, OpError, merge_dim, require
from tfnb.ops.tensor_info import TensorInfo

_MASKS = ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "begin_mask", "end_mask")


def _index_items(begin: Dims, end: Dims, strides: Dims, masks: Mapping[str, Any]) -> Iterator[Any]:
    """Yields an index with one ellipsis. NotImplemented stands for a bound that is unknown."""
    ellipsis, new_axis, shrink, no_begin, no_end = (masks.get(name) or 0 for name in _MASKS)
    require(not ellipsis & (ellipsis - 1), "an index can have only one ellipsis")
    for at, bounds in enumerate(zip(begin, end, strides, strict=True)):
        bit = 1 << at
        start, stop, step = (NotImplemented if bound is None else bound for bound in bounds)
        if ellipsis & bit:
            yield ...
        elif new_axis & bit:
            yield None
        elif step == 0:
            raise OpError("a stride is 0")
        elif shrink & bit:
            require((bounds[2] or 1) > 0, "a single index cannot have a negative stride")
            yield start
        else:
            yield slice(None if no_begin & bit else start, None if no_end & bit else stop, step)
    if not ellipsis & ((1 << len(begin)) - 1):
        yield ...


def strided_index(begin: Array, end: Array, strides: Array, **masks: Any) -> tuple[Any, ...]:
    """Returns a NumPy index, which always gives a view. `masks` may hold other attributes too.

    >>> from numpy import array
    >>> strided_index(array([1, 0]), array([2, 0]), array([1, -1]), shrink_axis_mask=1, end_mask=2)
    (1, slice(0, None, -1), Ellipsis)
    """
    return tuple(_index_items(begin.tolist(), end.tolist(), strides.tolist(), masks))


def _slice_length(dim: Dim, part: slice) -> Dim:
    """Returns how many elements a slice takes from a dimension, or None if that is unknown."""
    if dim == 0 or (part.start is part.stop is None and part.step in (1, -1)):
        return dim
    if dim is None or any(b is NotImplemented for b in (part.start, part.stop, part.step)):
        return None
    return len(range(*part.indices(dim)))


def strided_dims(
    dims: Dims | None, begin: TensorInfo, end: TensorInfo, strides: TensorInfo, **masks: Any
) -> Dims | None:
    """Returns the shape of the part that is picked from a tensor of shape `dims`."""
    count = None
    for vector in (begin, end, strides):
        (length,) = vector.with_rank(1, "each of begin, end and strides")
        count = merge_dim(count, length, "the lengths of begin, end and strides")
    blank = TensorInfo((count,)).ints()
    if dims is None or blank is None:
        return None
    starts, stops, steps = (vector.ints() or blank for vector in (begin, end, strides))
    items = list(_index_items(starts, stops, steps, masks))
    spare = len(dims) - sum(item is not None and item is not ... for item in items)
    require(spare >= 0, f"there are too many indices for a tensor of rank {len(dims)}")
    result: list[Dim] = []
    rest = iter(dims)
    for item in items:
        if item is ...:
            result += [next(rest) for _ in range(spare)]
        elif item is None:
            result.append(1)
        elif isinstance(item, slice):
            result.append(_slice_length(next(rest), item))
        elif (dim := next(rest)) is not None and item is not NotImplemented:
            require(-dim <= item < dim, f"the index {item} is outside a dimension of {dim}")
    return tuple(result)
