"""Transposed convolutions, and the gradients of filters."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, merge_shapes
from tfnb.ops.families.convolution import as_grouped_filter, convolution_dims, multiply_adds
from tfnb.ops.registry import op
from tfnb.ops.support import blas
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import vector_as_dims_of_rank
from tfnb.ops.support.windows import Window
from tfnb.ops.tensor_info import TensorInfo

# These take a tensor of the result's shape, where the others take its sizes.
_SHAPED_LIKE_INPUT = {
    *("Conv2DBackpropInputV2", "Conv3DBackpropInput"),
    *("Conv2DBackpropFilterV2", "Conv3DBackpropFilter"),
}


def _split_groups(x: Array, groups: int) -> Array:
    """Returns a matrix for each group, with a row for each place."""
    return x.reshape(-1, groups, x.shape[-1] // groups).swapaxes(0, 1)


def _input_dims(
    sizes: TensorInfo, filters: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims | None:
    window, is_depthwise = Window.of_node(op, attrs), "Depthwise" in op
    layout, rank = window.layout, window.layout.rank + 2
    batch, depth = gradient.with_rank(rank)[:1], filters.with_rank(rank, "the filter")[-2]
    unknown = (None,) * layout.rank
    if op in _SHAPED_LIKE_INPUT:
        stated = sizes.with_rank(rank)
    elif op == "Conv2DBackpropInput" and sizes.dims == (2,):
        stated = layout.join(batch, vector_as_dims_of_rank(sizes, 2), depth)
    else:
        stated = vector_as_dims_of_rank(sizes, rank)
    # With groups, the input is deeper than the filter. Only Conv2D's gradient may have them.
    may_have_groups = op.startswith("Conv2D")
    dims = merge_shapes(stated, layout.join(batch, unknown, None if may_have_groups else depth))
    merge_shapes(convolution_dims(TensorInfo(dims), filters, window, is_depthwise), gradient.dims)
    return dims


def _input_cost(sizes: TensorInfo, filters: TensorInfo, gradient: TensorInfo, *, op: str) -> Dim:
    return multiply_adds(filters, gradient, "Depthwise" in op)


@op(
    *("Conv2DBackpropInput", "Conv2DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"),
    *("Conv3DBackpropInput", "Conv3DBackpropInputV2"),
    shape=_input_dims,
    cost=_input_cost,
)
def transposed_convolution(
    sizes: Array, filters: Array, gradient: Array, *, op: str, **attrs: Any
) -> Array:
    window = Window.of_node(op, attrs)
    gradient, filters = window.layout.to_channels_last(upcast(gradient)), upcast(filters)
    shape = sizes.shape if op in _SHAPED_LIKE_INPUT else tuple(sizes.tolist())
    if len(shape) == 2:
        shape = (len(gradient), *shape, filters.shape[-2])
    elif window.layout.is_channels_first:
        shape = (shape[0], *shape[2:], shape[1])
    result = np.zeros(shape, gradient.dtype)
    if result.size and gradient.size:
        filters = as_grouped_filter(filters) if "Depthwise" in op else filters
        groups = shape[-1] // filters.shape[-2]
        rows = _split_groups(gradient, groups)
        for element, outputs, inputs in window.taps(shape[1:-1], filters.shape[:-2]):
            weights = _split_groups(filters[element], groups).swapaxes(1, 2)
            spread = rows * weights if weights.shape[1] == 1 else blas.matmul(rows, weights)
            result[inputs] += spread.swapaxes(0, 1).reshape(*gradient.shape[:-1], -1)[outputs]
    return window.layout.from_channels_last(result)


def _filter_dims(
    x: TensorInfo, sizes: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims:
    window = Window.of_node(op, attrs)
    rank = window.layout.rank + 2
    dims = (
        sizes.with_rank(rank) if op in _SHAPED_LIKE_INPUT else vector_as_dims_of_rank(sizes, rank)
    )
    merge_shapes(convolution_dims(x, TensorInfo(dims), window, "Depthwise" in op), gradient.dims)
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
    x, gradient = (window.layout.to_channels_last(upcast(array)) for array in (x, gradient))
    result = np.zeros(sizes.shape if op in _SHAPED_LIKE_INPUT else sizes.tolist(), x.dtype)
    if x.size and gradient.size:
        filters = as_grouped_filter(result) if "Depthwise" in op else result
        groups = x.shape[-1] // filters.shape[-2]
        for element, outputs, inputs in window.taps(x.shape[1:-1], filters.shape[:-2]):
            seen, wanted = (
                _split_groups(x[inputs], groups),
                _split_groups(gradient[outputs], groups),
            )
            sums = blas.matmul(seen.swapaxes(1, 2), wanted)
            filters[element] = sums.swapaxes(0, 1).reshape(filters.shape[-2:])
    return result
