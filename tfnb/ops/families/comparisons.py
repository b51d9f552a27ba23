"""Comparisons, logic and selection."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, OpError, broadcast, merge_dim, merge_shapes
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import broadcast_dims, equal_dims, upcast
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo

_FUNCTIONS: dict[str, Callable[[Array, Array], Any]] = {
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
}


@op(
    *_FUNCTIONS, shape=broadcast_dims, shortcut=lambda x, y, *, op: _FUNCTIONS[op], elementwise=True
)
def compare(x: Array, y: Array, *, op: str) -> Any:
    return _FUNCTIONS[op](upcast(x), upcast(y))


def _equality_dims(x: TensorInfo, y: TensorInfo, *, incompatible_shape_error: bool) -> Dims | None:
    """Returns the broadcast shape. Without the error, incompatible shapes give a scalar."""
    if incompatible_shape_error or x.dims is None or y.dims is None:
        return broadcast(x.dims, y.dims)
    try:
        dims = broadcast(x.dims, y.dims)
    except OpError:
        return ()
    pairs = itertools.zip_longest(reversed(x.dims), reversed(y.dims), fillvalue=1)
    return None if any(None in pair and 1 not in pair for pair in pairs) else dims


@op("Equal", "NotEqual", shape=_equality_dims, elementwise=True)
def equal(x: Array, y: Array, *, op: str) -> Any:
    try:
        return (np.equal if op == "Equal" else np.not_equal)(upcast(x), upcast(y))
    except ValueError:  # They do not broadcast, which the shape rule has allowed.
        return op == "NotEqual"


@op("ApproximateEqual", shape=equal_dims, elementwise=True)
def approximate_equal(x: Array, y: Array, *, tolerance: float) -> Any:
    return np.abs(upcast(x) - upcast(y)) <= tolerance


def _select_dims(condition: TensorInfo, x: TensorInfo, y: TensorInfo) -> Dims | None:
    dims = merge_shapes(x.dims, y.dims)
    if not condition.dims or (condition.rank == 1 and dims is None):
        return dims
    if condition.rank == 1 and dims:
        return merge_dim(dims[0], condition.dims[0], "the rows and the conditions"), *dims[1:]
    return merge_shapes(dims, condition.dims)


def _select_info(condition: TensorInfo, x: TensorInfo, y: TensorInfo, *, op: str) -> TensorInfo:
    """Returns the output's shape, and those of its elements that are known.

    An element is known if its condition is, and the element that this picks.
    """
    if op == "Select":
        info = TensorInfo(_select_dims(condition, x, y))
    else:
        info = TensorInfo(broadcast(condition.dims, broadcast(x.dims, y.dims)))
    sides = [side.elements for side in (x, y) if side.elements is not None]
    if (
        condition.elements is None
        or not sides
        or not 0 < (info.size or 0) <= MAX_EVALUATED_ELEMENTS
    ):
        return info
    blank = np.zeros(info.fully_defined_dims or (), sides[0].dtype)
    values = (
        np.broadcast_to(blank if s.elements is None else s.elements, blank.shape) for s in (x, y)
    )
    masks = (np.broadcast_to(_known_mask(side), blank.shape) for side in (x, y))
    elements, known = (select(condition.elements, *pair, op=op) for pair in (values, masks))
    known = select(np.asarray(_known_mask(condition)), known, np.asarray(False), op=op)
    return TensorInfo(info.dims, None, elements, known)


def _known_mask(x: TensorInfo) -> Array | bool:
    return x.elements is not None if x.known is None else x.known


@op("Select", "SelectV2", shape=_select_info)
def select(condition: Array, x: Array, y: Array, *, op: str) -> Array:
    """Picks elements of `x` where the condition holds, and of `y` elsewhere.

    A vector picks whole rows in Select, and broadcasts in SelectV2.
    """
    if op == "Select":
        condition = condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return np.where(condition, x, y)
