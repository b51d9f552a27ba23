"""Matrix products that reach BLAS whatever their operands' layout."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.support.arithmetic import widened
from tfnb.ops.support.arrays import as_rows


def _packed(x: Array) -> Array:
    """NumPy falls back to a slow loop unless each matrix has contiguous rows or columns."""
    strides = x.strides[-2:]
    return x if min(strides) == x.itemsize < max(strides) else np.ascontiguousarray(x)


def matmul(a: Array, b: Array) -> Any:
    """Batch dimensions broadcast. A stack times one matrix is a single large product."""
    a, b = widened(a), widened(b)
    if a.ndim > 2 and b.ndim == 2:
        return matmul(as_rows(a, -1), b).reshape(*a.shape[:-1], b.shape[1])
    return np.matmul(_packed(a), _packed(b))
