"""Convolutions: plain, grouped and depthwise, in one to three dimensions."""

import math
from typing import Any

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.convolving import convolve
from tfnb.ops.support.windows import Layout, Window
from tfnb.ops.tensor_info import TensorInfo


def as_grouped_filter(filters: Array) -> Array:
    """Reshapes a depthwise filter to a grouped one with a group for each channel."""
    return filters.reshape(*filters.shape[:-2], 1, filters.shape[-2] * filters.shape[-1])


def convolve_in_layout(x: Array, filters: Array, window: Window) -> Array:
    """Convolves an input of either layout and any float dtype, with any number of batch axes."""
    x = window.layout.to_channels_last(upcast(x))
    batch, image = x.shape[: 1 - filters.ndim], x.shape[1 - filters.ndim :]
    result = convolve(x.reshape(math.prod(batch), *image), upcast(filters), window)
    return window.layout.from_channels_last(result.reshape(*batch, *result.shape[1:]))


def convolution_dims(
    x: TensorInfo,
    filters: TensorInfo,
    window: Window,
    is_depthwise: bool = False,
    batch_rank: int = 1,
) -> Dims:
    layout = window.layout
    *sizes, depth, outputs = filters.with_rank(layout.rank + 2, "the filter")
    batch, space, channels = layout.split(x.with_rank(batch_rank + layout.rank + 1, "the input"))
    if is_depthwise:
        outputs = dim_product(
            [merge_dim(channels, depth, "the input's and filter's depths"), outputs]
        )
    elif channels is not None and depth is not None:
        require(
            channels and depth and channels % depth == 0,
            f"the input's depth of {channels} is no multiple of the filter's, {depth}",
        )
        groups = channels // depth
        require((outputs or 0) % groups == 0, f"{outputs} filters do not make {groups} groups")
    return layout.join(batch, window.outputs(space, tuple(sizes)), outputs)


def multiply_adds(filters: TensorInfo, out: TensorInfo, is_depthwise: bool = False) -> Dim:
    """Returns a convolution's number of multiply-adds. Products with padding count too."""
    if filters.dims is None:
        return None
    return dim_product([out.size, *filters.dims[: -2 if is_depthwise else -1]])


def _dims(x: TensorInfo, filters: TensorInfo, *, op: str, **attrs: Any) -> Dims:
    return convolution_dims(x, filters, Window.of_node(op, attrs), "Depthwise" in op)


def _cost(x: TensorInfo, filters: TensorInfo, *, op: str, out: TensorInfo) -> Dim:
    return multiply_adds(filters, out, "Depthwise" in op)


@op("Conv2D", "Conv3D", "DepthwiseConv2dNative", shape=_dims, cost=_cost)
def convolution(x: Array, filters: Array, *, op: str, **attrs: Any) -> Array:
    filters = as_grouped_filter(filters) if "Depthwise" in op else filters
    return convolve_in_layout(x, filters, Window.of_node(op, attrs))


def _general_window(attrs: dict[str, Any]) -> Window:
    """Reads the window of a Conv node.

    The strides cover one batch axis however many there are, so they tell the spatial rank.
    """
    rank = len(attrs.get("strides") or ()) - 2
    require(rank in (2, 3), "the strides must cover 4 or 5 axes")
    layout = Layout(rank, attrs.get("data_format") == "CHANNELS_FIRST")
    return Window.of_node("Conv", attrs | {"data_format": layout})


def _general_dims(
    x: TensorInfo, filters: TensorInfo, *, batch_dims: int, groups: int, **attrs: Any
) -> Dims:
    require(0 <= batch_dims < 255, f"there cannot be {batch_dims} batch axes")
    window = _general_window(attrs)
    dims = convolution_dims(x, filters, window, batch_rank=batch_dims)
    if x.dims and filters.dims:
        depth = dim_product([filters.dims[-2], groups])
        merge_dim(window.layout.split(x.dims)[2], depth, "the input's and all groups' depths")
    return dims


@op("Conv", shape=_general_dims, cost=_cost)
def general_convolution(x: Array, filters: Array, **attrs: Any) -> Array:
    return convolve_in_layout(x, filters, _general_window(attrs))
