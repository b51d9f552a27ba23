"""Reductions and running totals."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, normalize_axis, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import finite_range, is_integer, truncate_divide, upcast
from tfnb.ops.support.arrays import with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

_Axes = tuple[int, ...]


def reduction_dims(x: TensorInfo, axes: TensorInfo, *, keep_dims: bool) -> Dims | None:
    """Returns the shape that is left after reducing some axes.

    TensorFlow 1 lets an axis be named twice, so a count of axes does not give the rank.
    """
    require((axes.rank or 0) <= 1, "the axes must be a scalar or a vector")
    listed = axes.ints()
    if x.dims is None:
        return None
    chosen = {normalize_axis(axis, len(x.dims)) for axis in listed or () if axis is not None}
    is_sure = listed is not None and None not in listed
    if keep_dims:
        kept = (dim if is_sure or dim == 1 else None for dim in x.dims)
        return tuple(1 if at in chosen else dim for at, dim in enumerate(kept))
    rest = tuple(dim for at, dim in enumerate(x.dims) if at not in chosen)
    if is_sure or not rest:
        return rest
    return (None,) * (len(rest) - 1) if listed == (None,) else None


def _mean(x: Array, axes: _Axes) -> Any:
    count = math.prod(x.shape[axis] for axis in axes)
    if not is_integer(x):
        return x.sum(axes) / count
    total = x.sum(axes, f"{x.dtype.kind}8")
    return truncate_divide(total, np.asarray(max(count, 1), total.dtype))


def _extremes(x: Array) -> tuple[Any, Any]:
    return finite_range(x.dtype) if is_integer(x) else (-np.inf, np.inf)


_REDUCTIONS: dict[str, Callable[[Array, _Axes], Any]] = {
    "Sum": lambda x, axes: x.sum(axes, x.dtype),
    "Prod": lambda x, axes: x.prod(axes, x.dtype),
    "Mean": _mean,
    "Max": lambda x, axes: x.max(axes, initial=_extremes(x)[0]),
    "Min": lambda x, axes: x.min(axes, initial=_extremes(x)[1]),
    "All": lambda x, axes: x.all(axes),
    "Any": lambda x, axes: x.any(axes),
    "EuclideanNorm": lambda x, axes: np.sqrt((x * x.conj()).sum(axes)),
}


@op(*_REDUCTIONS, shape=reduction_dims)
def reduce(x: Array, axes: Array, *, op: str, keep_dims: bool) -> Any:
    chosen = tuple({normalize_axis(axis, x.ndim) for axis in axes.ravel().tolist()})
    result = _REDUCTIONS[op](upcast(x), chosen)
    return np.expand_dims(result, chosen) if keep_dims else result


def _cumulative_dims(x: TensorInfo, axis: TensorInfo) -> Dims | None:
    axis.with_rank(0, "the axis")
    return with_rank_at_least(x, 1)


_CUMULATIVE: dict[str, np.ufunc] = {
    "Cumsum": np.add,
    "Cumprod": np.multiply,
    "CumulativeLogsumexp": np.logaddexp,
}


@op(*_CUMULATIVE, shape=_cumulative_dims)
def accumulate(x: Array, axis: Array, *, op: str, exclusive: bool, reverse: bool) -> Array:
    at, step, function = normalize_axis(int(axis), x.ndim), -1 if reverse else 1, _CUMULATIVE[op]
    rows = np.moveaxis(upcast(x), at, 0)[::step]
    totals = function.accumulate(rows, 0, rows.dtype)
    if exclusive:
        totals = np.roll(totals, 1, 0)
        totals[:1] = function.identity
    return np.moveaxis(totals[::step], 0, at)
