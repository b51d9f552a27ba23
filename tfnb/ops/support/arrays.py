"""Provides helpers for the ops that make, cut and rearrange tensors."""

import math
from collections.abc import Sequence
from operator import length_hint
from typing import Any

import numpy as np

from tfnb.core import limits
from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, dim_product, merge_dim, merge_shapes, require
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo

_MAX_OUTPUTS = 1_000_000


def unknown_dims(rank: Dim) -> Dims | None:
    """Returns a shape of that rank with every dimension unknown, or None for an unknown rank.

    A huge rank counts as unknown: it may come from a vector's stated length, which can be anything.
    """
    return None if rank is None or rank > MAX_EVALUATED_ELEMENTS else (None,) * rank


def with_rank_at_least(x: TensorInfo, rank: int, what: str = "the input") -> Dims | None:
    """Returns the dimensions of a tensor that must have at least a certain rank."""
    if x.dims is not None and len(x.dims) < rank:
        raise OpError(f"{what} must have rank {rank} or more, but is {Shape(x.dims)}")
    return x.dims


def replace_dim(dims: Dims, axis: int, *new: Dim) -> Dims:
    """Returns a shape with the dimension at `axis` replaced by any number of new ones."""
    return (*dims[:axis], *new, *dims[axis + 1 :])


def common_length(rank: Dim, *vectors: TensorInfo, what: str) -> Dim:
    """Returns the length of vectors that have one number for each of `rank` things."""
    for vector in vectors:
        rank = merge_dim(rank, vector.with_rank(1, what)[0], f"the rank and the length of {what}")
    return rank


def vector_as_dims(shape: TensorInfo) -> Dims | None:
    """Returns the dimensions that a vector states. Old graphs give one alone as a scalar."""
    require(shape.rank in (None, 0, 1), "a shape must be a vector")
    sizes = shape.ints()
    require(all(size is None or size >= 0 for size in sizes or ()), "a dimension is negative")
    return sizes


def vector_as_dims_of_rank(sizes: TensorInfo, rank: int) -> Dims:
    """Returns the shape that a vector of `rank` sizes states."""
    merge_shapes(sizes.dims, (rank,))
    dims = sizes.ints() or (None,) * rank
    require(all(dim is None or dim >= 0 for dim in dims), "a size cannot be negative")
    return dims


def reshape_dims(dims: Dims | None, sizes: Dims) -> Dims:
    """Returns the shape that results from reshaping `dims` to `sizes`.

    An unknown one of `sizes` may turn out to be -1.
    """
    require(sizes.count(-1) <= 1, "only one size can be -1")
    require(all(size is None or size >= -1 for size in sizes), "a size is negative")
    wanted = tuple(None if size == -1 else size for size in sizes)
    if dims is None:
        return wanted
    count, gaps = dim_product(dims), wanted.count(None)
    # Zeros are left out of both products, so that -1 has a meaning beside them.
    have, stated = math.prod(filter(None, dims)), math.prod(filter(None, wanted))
    gap = None
    if 0 in wanted:
        fits = not count
        gap = have // stated if -1 in sizes and gaps == 1 and None not in dims else None
    elif count is None:
        fits = gaps > 0 or stated % have == 0
    else:
        fits = count % stated == 0 if gaps else count == stated
        gap = count // stated if gaps == 1 or count == stated else None
    if not fits:
        raise OpError(f"the elements of {Shape(dims)} do not fill {Shape(wanted)}")
    return tuple(gap if size is None else size for size in wanted)


def divide_dim(dim: Dim, parts: Dim, what: str) -> Dim:
    """Divides a dimension into equal parts, and raises `OpError` if there is a remainder."""
    if dim is None or parts is None:
        return None
    if parts < 1 or dim % parts:
        raise OpError(f"{what}, {dim}, does not divide by {parts}")
    return dim // parts


def repeat_shape(dims: Dims | None, count: int) -> list[Dims | None]:
    """Returns the shapes of `count` outputs that are alike."""
    require(0 <= count <= _MAX_OUTPUTS, f"it cannot have {count} outputs")
    return [dims] * count


def axis_index(axis: int, index: Any) -> tuple[Any, ...]:
    """Returns a NumPy index that applies `index` to one axis.

    It ends in an ellipsis, which keeps a single string in an array.
    """
    return (*(slice(None),) * axis, index, ...)


def check_size(shape: Sequence[int], dtype: np.dtype[Any]) -> None:
    """Raises an error if an array of this shape and dtype would exceed the limit on a tensor.

    A run applies it to what shape rules foresee, and a kernel to a size that they cannot.
    """
    require(min(shape, default=0) >= 0, "a dimension is negative")
    if math.prod(shape) * dtype.itemsize > limits.TENSOR_BYTES.value:
        raise limits.TENSOR_BYTES.error(f"an output of shape {Shape(tuple(shape))}")


def size_in_bytes(x: Array) -> int:
    """Returns the size of an array with its strings, each as often as it occurs."""
    if x.dtype != object or not x.size:
        return x.nbytes
    distinct = x[(*(slice(None) if stride else slice(1) for stride in x.strides), ...)]
    return x.nbytes + sum(map(length_hint, distinct.flat)) * (x.size // distinct.size)


def check_strings(size: int) -> None:
    """Raises an error if strings of this total length would exceed the limit on a tensor."""
    limits.TENSOR_BYTES.check(size, f"an output of {size:,} bytes of strings")


def zeros(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Returns an array of zeros or of empty strings, after checking its size."""
    check_size(shape, dtype)
    return np.full(shape, b"", object) if dtype.kind == "O" else np.zeros(shape, dtype)


def full(shape: Sequence[int], value: Array) -> Array:
    """Returns an array filled with one value, after checking its size."""
    check_size(shape, value.dtype)
    return np.full(shape, value.reshape(()), value.dtype)


def padding_pairs(amounts: TensorInfo, count: int, what: str) -> list[tuple[Dim, Dim]]:
    """Returns the paddings or crops before and after each of `count` axes."""
    if not Shape((count, 2)).admits(amounts.with_rank(2, what)):
        raise OpError(f"{what} must be {Shape((count, 2))}, but are {Shape(amounts.dims)}")
    flat = amounts.ints() or (None,) * (2 * count)
    require(all(amount is None or amount >= 0 for amount in flat), f"{what} cannot be negative")
    return list(zip(flat[::2], flat[1::2], strict=True))


def pad_constant(x: Array, paddings: list[list[int]], value: Array | None = None) -> Array:
    """Pads every axis with a value, or else with zeros or empty strings.

    It takes much less time than `np.pad` on small arrays.
    """
    if not any(map(any, paddings)):
        return x
    require(min(map(min, paddings)) >= 0, "the paddings cannot be negative")
    axes = list(zip(x.shape, paddings, strict=True))
    shape = [before + dim + after for dim, (before, after) in axes]
    result = zeros(shape, x.dtype) if value is None else full(shape, value)
    result[tuple(slice(before, before + dim) for dim, (before, _) in axes)] = x
    return result


def check_indices(indices: Array, count: int, what: str = "index") -> None:
    """Raises `OpError` unless every index is in [0, count).

    NumPy would count a negative one from the end, and TensorFlow refuses it.
    """
    if indices.size and (int(indices.min()) < 0 or int(indices.max()) >= count):
        wide = indices.astype(np.int64).ravel()
        raise OpError(f"the {what} {wide[(wide < 0) | (wide >= count)][0]} is not in [0, {count})")


def ravel_indices(indices: Array, shape: Sequence[int], policy: str = "") -> tuple[Array, Array]:
    """Numbers the slices of `shape` that the last axis of `indices` points at.

    Returns the numbers in a row, and which are in range. Unless `policy` is IGNORE, all must be.
    """
    depth = indices.shape[-1]
    points = indices.reshape(math.prod(indices.shape[:-1]), depth).astype(np.int64, copy=False)
    rows, inside = np.zeros(len(points), np.int64), np.ones(len(points), bool)
    for column, size in zip(points.T, shape[:depth], strict=True):
        inside &= (column >= 0) & (column < size)
        rows = rows * size + column
    if policy != "IGNORE" and not inside.all():
        point = points[inside.argmin()].tolist()
        raise OpError(f"the index {point} is outside {Shape(tuple(shape))}")
    return rows, inside


def merge_leading_axes(x: Array, depth: int) -> Array:
    """Merges the axes before axis `depth` into one, so that -1 gives a matrix.

    Unlike reshaping with a size of -1, this works for empty tensors.
    """
    return x.reshape(math.prod(x.shape[:depth]), *x.shape[depth:])
