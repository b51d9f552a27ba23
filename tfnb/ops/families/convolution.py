"""Convolutions: plain, grouped and depthwise, in one to three dimensions."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.windows import Layout, Window
from tfnb.ops.tensor_info import TensorInfo

# Patches are copied for BLAS in blocks of about this many elements, which stay in the cache.
_BLOCK = 1 << 19
# Each block makes BLAS repack the filter, which takes this many rows to pay off.
_FEWEST_ROWS = 256


def _block_indices(places: Sequence[int], most: int) -> Iterator[tuple[Any, ...]]:
    """Yields indices that cut an array into contiguous parts of at most `most` places."""
    axis = next(at for at in range(len(places)) if math.prod(places[at + 1 :]) <= most)
    parts = -(-places[axis] // (most // math.prod(places[axis + 1 :])))
    step = -(-places[axis] // parts)
    for outer in np.ndindex(*places[:axis]):
        for start in range(0, places[axis], step):
            yield (*outer, slice(start, start + step))


def _convolve_depthwise(patches: Array, filters: Array) -> Array:
    """Convolves patches with a depthwise filter, through einsum.

    Each output channel reads one input channel, which leaves nothing for BLAS to do.
    """
    rank, channels = filters.ndim - 2, patches.shape[-1]
    places, elements = patches.shape[: rank + 1], "ijk"[:rank]
    columns = np.moveaxis(filters.reshape(*filters.shape[:rank], channels, -1), -1, 0)
    if patches.strides[rank] == channels * patches.itemsize:
        # Without a stride, a whole row of the image can be einsum's inner loop.
        rows = np.moveaxis(patches, rank, -2)
        patches, columns = rows.reshape(*rows.shape[:-2], -1), np.tile(columns, places[-1])
    results = [
        np.einsum(f"...{elements}c,{elements}c->...c", patches, np.ascontiguousarray(column))
        for column in columns
    ]
    result: Array = results[0] if len(results) == 1 else np.stack(results, -1)
    return result.reshape(*places, -1)


def convolve(x: Array, filters: Array, window: Window, fill: Any = 0) -> Array:
    """Convolves a batch whose channels are last, in the arrays' own dtype.

    The filters' axes are the spatial ones, the inputs of one group, and all outputs.
    """
    *sizes, depth, outputs = filters.shape
    places = (len(x), *window.counts(x.shape[1:-1], sizes))
    if not (x.size and filters.size):
        return np.zeros((*places, outputs), x.dtype)
    patches, groups = window.patches(x, sizes, fill), x.shape[-1] // depth
    if depth == 1 and outputs < groups * 8 and groups > 1:
        return _convolve_depthwise(patches, filters)
    width = filters.size // outputs
    matrices = filters.reshape(width, groups, -1).swapaxes(0, 1)
    result = np.empty((*places, outputs), x.dtype)
    is_copied = groups > 1 or not patches.flags.c_contiguous
    most = max(_BLOCK // (width * groups), _FEWEST_ROWS) if is_copied else result.size
    for block in _block_indices(places, most):
        part, into = patches[block], result[block].reshape(-1, groups, outputs // groups)
        part = np.moveaxis(part.reshape(*part.shape[:-1], groups, depth), -2, 0)
        rows = np.ascontiguousarray(part).reshape(groups, -1, width)
        np.matmul(rows, matrices, out=into.swapaxes(0, 1))
    return result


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
