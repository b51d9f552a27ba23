"""Computes matrix products in BLAS and on all cores, whatever their operands' layout."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.threads import FEWEST_SHARED_STEPS, POOL, blocks_along
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import merge_leading_axes

# Reading an element from memory takes as long as this many multiply-adds.
_STEPS_PER_READ = 8


def _with_blas_layout(x: Array) -> Array:
    """Returns the array, or a contiguous copy if BLAS cannot read its layout.

    NumPy falls back to a slow loop unless each matrix has contiguous rows or columns.
    """
    strides = x.strides[-2:]
    return x if min(strides) == x.itemsize < max(strides) else np.ascontiguousarray(x)


def matmul(a: Array, b: Array) -> Any:
    """Multiplies matrices or stacks of them.

    Batch dimensions broadcast. A stack times one matrix is a single large product.
    """
    a, b = upcast(a), upcast(b)
    if a.ndim > 2 and b.ndim == 2:
        return matmul(merge_leading_axes(a, -1), b).reshape(*a.shape[:-1], b.shape[1])
    a, b = _with_blas_layout(a), _with_blas_layout(b)
    # Reading a large matrix takes long even when each of its elements is used only once.
    steps = max(a.size * b.shape[-1], b.size * max(a.shape[-2], _STEPS_PER_READ))
    return np.matmul(a, b) if steps < FEWEST_SHARED_STEPS else _shared_product(a, b)


def _shared_product(a: Array, b: Array) -> Array:
    """Multiplies on all cores, which share the batch if there is one, or else the longer side."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (a, b))
    result = np.empty((*batch, a.shape[-2], b.shape[-1]), np.result_type(a, b))

    def multiply(block: tuple[slice, ...]) -> None:
        *matrices, rows, columns = block
        np.matmul(a[(*matrices, rows)], b[(*matrices, slice(None), columns)], out=result[block])

    with POOL.in_place_of_blas() as threads:
        axes = range(len(batch)) if max(batch, default=0) >= threads else range(result.ndim)
        axis = max(axes, key=result.shape.__getitem__)
        POOL.for_each(multiply, blocks_along(result.shape, axis, threads))
    return result
