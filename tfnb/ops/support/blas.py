"""Computes matrix products so that they reach BLAS whatever their operands' layout."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import merge_leading_axes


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
    return np.matmul(_with_blas_layout(a), _with_blas_layout(b))
