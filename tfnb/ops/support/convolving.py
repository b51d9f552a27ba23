"""Computes a convolution in blocks that stay in the cache, on all cores."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.threads import (
    FEWEST_SHARED_STEPS,
    POOL,
    STEPS_PER_ELEMENT,
    Block,
    blocks_along,
    even_slices,
)
from tfnb.ops.registry import InPlace
from tfnb.ops.support.windows import Patches, Window

# Patches are copied for BLAS in blocks of about this many elements, which stay in the cache.
_BLOCK = 1 << 19
# Each block makes BLAS repack the filter, which takes this many rows to pay off.
_FEWEST_ROWS = 256
# On fewer elements, threads that share an element-wise step mostly wait for Python's global lock.
_FEWEST_SHARED_ELEMENTS = 1 << 17
# An inner loop of einsum is near its full speed from this length on.
_LONG_LOOP = 128

# A block of the result, and the patches that it is computed from.
_Part = tuple[Block, Patches]


def convolve(
    x: Array, filters: Array, window: Window, fill: Any = 0, then: Sequence[InPlace] = ()
) -> Array:
    """Convolves a batch whose channels are last, in the arrays' own dtype.

    The filters' axes are the spatial ones, the inputs of one group, and all outputs. The steps in
    `then` are applied to the result, or to each block of a large one, while it is in the cache.
    Each one's operand has the last axes of the result.
    """
    if not (x.size and filters.size):
        return np.zeros(result_shape(x.shape, filters.shape, window), x.dtype)
    with POOL.in_place_of_blas() as threads:
        shape, parts = _cut(x.shape, filters.shape, window, x.itemsize, threads)
        x, result = np.ascontiguousarray(x), np.empty(shape, x.dtype)
        compute = _method(x.shape[-1], filters.shape)(filters, x.shape[-1], window, shape)

        is_large = result.size >= _FEWEST_SHARED_ELEMENTS

        def fill_block(part: _Part) -> None:
            block, patches = part
            y = result[block]
            compute(patches.view(x, fill), block, y)
            for function, operand in then if is_large else ():
                function(y, operand[block[len(shape) - operand.ndim :]], out=y)

        POOL.for_each(fill_block, parts)
    for function, operand in () if is_large else then:
        function(result, operand, out=result)
    return result


def result_shape(x: Sequence[int], filters: Sequence[int], window: Window) -> tuple[int, ...]:
    """Returns the shape of what `convolve` gives for an input's and a filter's."""
    return (x[0], *window.counts(x[1:-1], filters[:-2]), filters[-1])


def for_each_place(x: Array, places: int) -> Array:
    """Repeats the channels along a row of the image, since NumPy is slow on short rows."""
    return x[..., None, :].repeat(places, -2)


@lru_cache(512)
def _cut(
    x: tuple[int, ...], filters: tuple[int, ...], window: Window, itemsize: int, threads: int
) -> tuple[tuple[int, ...], list[_Part]]:
    """Returns the shape of a convolution's result, and the parts to compute it in."""
    shape = result_shape(x, filters, window)
    *places, outputs = shape
    rows, width, method = math.prod(places), math.prod(filters[:-1]), _method(x[-1], filters)
    steps = width * STEPS_PER_ELEMENT if method is _depthwise else width + 2 * STEPS_PER_ELEMENT
    if rows * outputs * steps < FEWEST_SHARED_STEPS:
        threads = 1
    is_copied = method is not _depthwise or window.strides[-1] > 1
    copied = math.prod(filters[:-2]) * x[-1] if is_copied else 0
    most = max(_BLOCK // max(copied, outputs), _FEWEST_ROWS)
    # With few rows, most of the work is to repack the filter, so the threads share that instead.
    if method is _plain and 2 * rows <= min(most, outputs):
        blocks = blocks_along(shape, len(places), threads, multiple=16)
    else:
        blocks = [(*part, slice(None)) for part in _contiguous_parts(places, most, threads)]
    return shape, [(part, Patches.of(x, filters[:-2], window, itemsize, part)) for part in blocks]


def _contiguous_parts(places: Sequence[int], most: int, threads: int) -> Iterator[Block]:
    """Yields parts of an array that have about `most` places, and that threads share evenly."""
    most = min(most, -(-math.prod(places) // threads))
    axis = next(at for at in range(len(places)) if math.prod(places[at + 1 :]) <= most)
    count = -(-math.prod(places[axis:]) // most)
    count += -count % threads
    inner = (slice(None),) * (len(places) - axis - 1)
    for outer in np.ndindex(*places[:axis]):
        for part in even_slices(places[axis], count):
            yield (*(slice(at, at + 1) for at in outer), part, *inner)


# Computes a block of the result from its patches, into the array that it is given.
_Compute = Callable[[Array, Block, Array], None]


def _method(channels: int, filters: Sequence[int]) -> Callable[..., _Compute]:
    """Returns the function that prepares to compute blocks, for filters of some shape."""
    depth, outputs = filters[-2:]
    if depth == channels:
        return _plain
    return _depthwise if depth == 1 and outputs < channels * 8 else _grouped


def _plain(filters: Array, channels: int, window: Window, result: Sequence[int]) -> _Compute:
    """Copies the patches into rows, which BLAS multiplies by the filters."""
    matrix = filters.reshape(-1, filters.shape[-1])

    def compute(patches: Array, block: Block, y: Array) -> None:
        rows = np.ascontiguousarray(patches).reshape(-1, len(matrix))
        np.matmul(rows, matrix[:, block[-1]], out=y.reshape(len(rows), -1))

    return compute


def _grouped(filters: Array, channels: int, window: Window, result: Sequence[int]) -> _Compute:
    """Does as `_plain` does, with a product for each group of channels."""
    groups, width = channels // filters.shape[-2], math.prod(filters.shape[:-1])
    matrices = filters.reshape(width, groups, -1).swapaxes(0, 1)

    def compute(patches: Array, block: Block, y: Array) -> None:
        by_group = np.moveaxis(patches.reshape(*patches.shape[:-1], groups, -1), -2, 0)
        rows = np.ascontiguousarray(by_group).reshape(groups, -1, width)
        np.matmul(rows, matrices, out=y.reshape(rows.shape[1], groups, -1).swapaxes(0, 1))

    return compute


def _depthwise(filters: Array, channels: int, window: Window, result: Sequence[int]) -> _Compute:
    """Uses einsum, since each output channel reads one input, which leaves nothing for BLAS."""
    rank, multiplier = filters.ndim - 2, filters.shape[-1] // channels
    equation = "...{0}c,{0}c->...c".format("ijk"[:rank])
    columns = [filters[..., 0, at::multiplier] for at in range(multiplier)]

    def by_place(patches: Array, block: Block, y: Array) -> None:
        for at, column in enumerate(columns):
            np.einsum(equation, patches, column, out=y[..., at::multiplier])

    # A whole row of the image makes a longer inner loop, but with a stride it must be copied.
    if channels >= _LONG_LOOP * (3 if window.strides[-1] == 1 else 1):
        return by_place
    columns = [for_each_place(column, result[-2]) for column in columns]
    order = (*range(rank), *range(rank + 1, 2 * rank + 1), rank, -1)

    def by_row(patches: Array, block: Block, y: Array) -> None:
        rows = _as_rows(patches.transpose(order))
        for at, column in enumerate(columns):
            weights, into = _as_rows(column[..., block[-2], :]), _as_rows(y)[..., at::multiplier]
            np.einsum(equation, rows, weights, out=into)

    return by_row


def _as_rows(x: Array) -> Array:
    """Merges the last spatial axis with the channels."""
    return x.reshape(*x.shape[:-2], -1)
