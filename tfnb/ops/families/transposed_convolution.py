"""Transposed convolutions, and the gradients of filters."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, same
from tfnb.ops.families.convolution import as_grouped, convolved_dims, multiply_adds
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import widened
from tfnb.ops.support.arrays import stated_dims
from tfnb.ops.support.windows import Window
from tfnb.ops.tensor_info import TensorInfo

# These take a tensor of the result's shape, where the others take its sizes.
_BY_EXAMPLE = {
    *("Conv2DBackpropInputV2", "Conv3DBackpropInput"),
    *("Conv2DBackpropFilterV2", "Conv3DBackpropFilter"),
}


def _by_group(x: Array, groups: int) -> Array:
    """Returns a matrix for each group, with a row for each place."""
    return x.reshape(-1, groups, x.shape[-1] // groups).swapaxes(0, 1)


def _input_dims(
    sizes: TensorInfo, filters: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims | None:
    window, is_depthwise = Window.of_node(op, attrs), "Depthwise" in op
    layout, rank = window.layout, window.layout.rank + 2
    batch, depth = gradient.ranked(rank)[:1], filters.ranked(rank, "the filter")[-2]
    unknown = (None,) * layout.rank
    if op in _BY_EXAMPLE:
        stated = sizes.ranked(rank)
    elif op == "Conv2DBackpropInput" and sizes.dims == (2,):
        stated = layout.join(batch, stated_dims(sizes, 2), depth)
    else:
        stated = stated_dims(sizes, rank)
    # With groups, the input is deeper than the filter. Only Conv2D's gradient may have them.
    may_have_groups = op.startswith("Conv2D")
    dims = same(stated, layout.join(batch, unknown, None if may_have_groups else depth))
    same(convolved_dims(TensorInfo(dims), filters, window, is_depthwise), gradient.dims)
    return dims


def _input_cost(sizes: TensorInfo, filters: TensorInfo, gradient: TensorInfo, *, op: str) -> Dim:
    return multiply_adds(filters, gradient, "Depthwise" in op)


@op(
    *("Conv2DBackpropInput", "Conv2DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"),
    *("Conv3DBackpropInput", "Conv3DBackpropInputV2"),
    shape=_input_dims,
    cost=_input_cost,
)
def transposed(sizes: Array, filters: Array, gradient: Array, *, op: str, **attrs: Any) -> Array:
    window = Window.of_node(op, attrs)
    gradient, filters = window.layout.to_last(widened(gradient)), widened(filters)
    shape = sizes.shape if op in _BY_EXAMPLE else tuple(sizes.tolist())
    if len(shape) == 2:
        shape = (len(gradient), *shape, filters.shape[-2])
    elif window.layout.is_channels_first:
        shape = (shape[0], *shape[2:], shape[1])
    result = np.zeros(shape, gradient.dtype)
    if result.size and gradient.size:
        filters = as_grouped(filters) if "Depthwise" in op else filters
        groups = shape[-1] // filters.shape[-2]
        rows = _by_group(gradient, groups)
        for element, outputs, inputs in window.taps(shape[1:-1], filters.shape[:-2]):
            weights = _by_group(filters[element], groups).swapaxes(1, 2)
            spread = rows * weights if weights.shape[1] == 1 else rows @ weights
            result[inputs] += spread.swapaxes(0, 1).reshape(*gradient.shape[:-1], -1)[outputs]
    return window.layout.from_last(result)


def _filter_dims(
    x: TensorInfo, sizes: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims:
    window = Window.of_node(op, attrs)
    rank = window.layout.rank + 2
    dims = sizes.ranked(rank) if op in _BY_EXAMPLE else stated_dims(sizes, rank)
    same(convolved_dims(x, TensorInfo(dims), window, "Depthwise" in op), gradient.dims)
    return dims


def _filter_cost(
    x: TensorInfo, sizes: TensorInfo, gradient: TensorInfo, *, op: str, out: TensorInfo
) -> Dim:
    return multiply_adds(out, gradient, "Depthwise" in op)


@op(
    *("Conv2DBackpropFilter", "Conv2DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"),
    *("Conv3DBackpropFilter", "Conv3DBackpropFilterV2"),
    shape=_filter_dims,
    cost=_filter_cost,
)
def filter_gradient(x: Array, sizes: Array, gradient: Array, *, op: str, **attrs: Any) -> Array:
    window = Window.of_node(op, attrs)
    x, gradient = (window.layout.to_last(widened(array)) for array in (x, gradient))
    result = np.zeros(sizes.shape if op in _BY_EXAMPLE else sizes.tolist(), x.dtype)
    if x.size and gradient.size:
        filters = as_grouped(result) if "Depthwise" in op else result
        groups = x.shape[-1] // filters.shape[-2]
        for element, outputs, inputs in window.taps(x.shape[1:-1], filters.shape[:-2]):
            seen, wanted = _by_group(x[inputs], groups), _by_group(gradient[outputs], groups)
            sums = seen.swapaxes(1, 2) @ wanted
            filters[element] = sums.swapaxes(0, 1).reshape(filters.shape[-2:])
    return result
