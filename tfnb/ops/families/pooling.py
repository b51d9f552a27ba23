"""Max and average pooling, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.arithmetic import finite_range, upcast
from tfnb.ops.support.arrays import check_indices, vector_as_dims_of_rank
from tfnb.ops.support.windows import Layout, Window
from tfnb.ops.tensor_info import TensorInfo


def _pool(x: Array, sizes: Sequence[int], window: Window, combine: np.ufunc, start: Any) -> Array:
    """Pools one axis at a time, so the work grows with the sum of the sizes, not their product."""
    space = x.shape[1:-1]
    for axis, count in enumerate(window.counts(space, sizes)):
        before = (slice(None),) * (axis + 1)
        result = np.full((*x.shape[: axis + 1], count, *x.shape[axis + 2 :]), start, x.dtype)
        for _, outputs, inputs in window.overlaps(axis, space, sizes):
            part = result[(*before, outputs)]
            combine(part, x[(*before, inputs)], out=part)
        x = result
    return x


def max_pool(x: Array, sizes: Sequence[int], window: Window) -> Array:
    """Pools a batch whose channels are last. `sizes` are the spatial ones."""
    return _pool(x, sizes, window, np.maximum, finite_range(x.dtype)[0])


def sum_pool(x: Array, sizes: Sequence[int], window: Window) -> Array:
    return _pool(x, sizes, window, np.add, 0)


def count_unpadded(space: Sequence[int], sizes: Sequence[int], window: Window) -> Array:
    """Returns how many elements of each window are not padding, to divide `sum_pool` by."""
    return sum_pool(np.ones((1, *space, 1), np.int32), sizes, window)


def pool_dims(x: TensorInfo, sizes: Dims, window: Window) -> Dims:
    layout = window.layout
    batch, space, channels = layout.split(x.with_rank(layout.rank + 2, "the input"))
    return layout.join(batch, window.outputs(space, sizes), channels)


def _is_depth_pooling(ksize: Dims, layout: Layout) -> bool:
    return len(ksize) == 4 and layout.split(ksize)[2] not in (1, None)


def _depth_pool_dims(x: TensorInfo, ksize: Dims, strides: Dims, layout: Layout) -> Dims:
    batch, space, channels = layout.split(x.with_rank(4, "the input"))
    size = layout.split(ksize)[2] or 0
    require(size > 0, "a window's size must be positive")
    require(
        ksize == strides == layout.join((1,), (1, 1), size),
        "pooling over channels must step by its size, and cannot pool other axes",
    )
    require((channels or 0) % size == 0, f"{channels} channels do not divide into pools of {size}")
    return layout.join(batch, space, channels and channels // size)


def _dims(x: TensorInfo, *, op: str, ksize: tuple[int, ...], **attrs: Any) -> Dims:
    if attrs.get("data_format") == "NCHW_VECT_C":
        *dims, lanes = x.with_rank(5, "the input")
        plain = _dims(
            TensorInfo(tuple(dims)), op=op, ksize=ksize, **attrs | {"data_format": "NCHW"}
        )
        return (*plain, lanes)
    if op == "MaxPool" and _is_depth_pooling(
        ksize, layout := Layout.of(attrs.get("data_format", "NHWC"))
    ):
        return _depth_pool_dims(x, ksize, attrs["strides"], layout)
    window = Window.of_node(op, attrs)
    return pool_dims(x, window.layout.spatial(ksize, "the window"), window)


def _work(*inputs: TensorInfo, out: TensorInfo, ksize: Sequence[int]) -> int:
    """Returns the elements of all windows together, for a pool or its gradient."""
    return min(inputs[-1].size or 0, out.size or 0) * math.prod(ksize)


def _v2_work(x: TensorInfo, ksize: TensorInfo, strides: TensorInfo, *, out: TensorInfo) -> int:
    return _work(x, out=out, ksize=[size or 1 for size in ksize.ints() or ()])


@op("MaxPool", "MaxPool3D", shape=_dims, work=_work)
def max_pool_op(x: Array, *, op: str, ksize: tuple[int, ...], **attrs: Any) -> Array:
    if attrs.get("data_format") == "NCHW_VECT_C":
        attrs |= {"data_format": "NCHW"}
        lanes = [max_pool_op(lane, op=op, ksize=ksize, **attrs) for lane in np.moveaxis(x, -1, 0)]
        return np.stack(lanes, -1)
    if op == "MaxPool" and _is_depth_pooling(
        ksize, layout := Layout.of(attrs.get("data_format", "NHWC"))
    ):
        x, size = layout.to_channels_last(x), max(ksize)
        return layout.from_channels_last(x.reshape(*x.shape[:3], x.shape[3] // size, size).max(-1))
    window = Window.of_node(op, attrs)
    layout = window.layout
    sizes = layout.spatial(ksize, "the window")
    return layout.from_channels_last(max_pool(layout.to_channels_last(upcast(x)), sizes, window))


def _v2_dims(
    x: TensorInfo, ksize: TensorInfo, strides: TensorInfo, *, padding: str, data_format: str
) -> Dims:
    for vector in (ksize, strides):
        merge_shapes(vector.dims, (4,))
    if ksize.value is not None and strides.value is not None:
        attrs: dict[str, Any] = {"ksize": ksize.ints(), "strides": strides.ints()}
        return _dims(x, op="MaxPool", padding=padding, data_format=data_format, **attrs)
    if data_format == "NCHW_VECT_C":
        return (x.with_rank(5, "the input")[0], None, None, None, None)
    layout = Layout.of(data_format)
    batch, _, channels = layout.split(x.with_rank(4, "the input"))
    keeps_depth = any(layout.split(v.ints() or (None,) * 4)[2] == 1 for v in (ksize, strides))
    return layout.join(batch, (None, None), channels if keeps_depth else None)


@op("MaxPoolV2", shape=_v2_dims, work=_v2_work)
def max_pool_v2(x: Array, ksize: Array, strides: Array, **attrs: Any) -> Array:
    return max_pool_op(
        x, op="MaxPool", ksize=tuple(ksize.tolist()), strides=strides.tolist(), **attrs
    )


@op("AvgPool", "AvgPool3D", shape=_dims, work=_work)
def avg_pool(x: Array, *, op: str, ksize: tuple[int, ...], **attrs: Any) -> Array:
    window = Window.of_node(op, attrs)
    x, sizes = window.layout.to_channels_last(upcast(x)), window.layout.spatial(ksize, "the window")
    sums = sum_pool(x, sizes, window)
    sums /= count_unpadded(x.shape[1:-1], sizes, window).astype(x.dtype)
    return window.layout.from_channels_last(sums)


def _argmax_dims(x: TensorInfo, *, op: str, ksize: tuple[int, ...], **attrs: Any) -> list[Dims]:
    return [_dims(x, op=op, ksize=ksize, **attrs)] * 2


def _max_and_argmax(x: Array, sizes: Sequence[int], window: Window) -> tuple[Array, Array]:
    """Returns the maxima, and where in the flattened `x` each first occurs."""
    space, places = x.shape[1:-1], np.arange(x.size).reshape(x.shape)
    shape = (len(x), *window.counts(space, sizes), x.shape[-1])
    best, where = np.full(shape, finite_range(x.dtype)[0], x.dtype), np.full(shape, -1)
    for _, outputs, inputs in window.taps(space, sizes):
        wins = (x[inputs] > best[outputs]) | (where[outputs] < 0)
        np.copyto(best[outputs], x[inputs], where=wins)
        np.copyto(where[outputs], places[inputs], where=wins)
    return best, where


@op("MaxPoolWithArgmax", shape=_argmax_dims, work=_work)
def max_pool_with_argmax(
    x: Array, *, op: str, ksize: tuple[int, ...], include_batch_in_index: bool, **attrs: Any
) -> tuple[Array, Array]:
    best, where = _max_and_argmax(upcast(x), ksize[1:3], Window.of_node(op, attrs))
    return best, where if include_batch_in_index else where % max(x[:1].size, 1)


def _rank(op: str) -> int:
    return 5 if "3D" in op else 4


def _max_gradient_dims(
    x: TensorInfo, y: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims:
    merge_shapes(_dims(x, op=op.removesuffix("Grad"), **attrs), y.dims, gradient.dims)
    return x.with_rank(_rank(op))


@op("MaxPoolGrad", "MaxPool3DGrad", shape=_max_gradient_dims, work=_work)
def max_pool_gradient(
    x: Array, y: Array, gradient: Array, *, op: str, ksize: tuple[int, ...], **attrs: Any
) -> Array:
    window = Window.of_node(op, attrs)
    x, y, gradient = (window.layout.to_channels_last(upcast(array)) for array in (x, y, gradient))
    sizes = window.layout.spatial(ksize, "the window")
    if "3D" in op:  # Every element that is near its window's maximum gets the whole gradient.
        result = np.zeros(x.shape, gradient.dtype)
        for _, outputs, inputs in window.taps(x.shape[1:-1], sizes):
            result[inputs] += np.where(abs(x[inputs] - y[outputs]) < 1e-5, gradient[outputs], 0)
        return window.layout.from_channels_last(result)
    _, where = _max_and_argmax(x, sizes, window)
    sums = np.bincount(where[where >= 0], gradient[where >= 0], x.size)
    return window.layout.from_channels_last(sums.reshape(x.shape))


def _v2_gradient_dims(
    x: TensorInfo,
    y: TensorInfo,
    gradient: TensorInfo,
    *window: TensorInfo,
    padding: str,
    data_format: str,
) -> Dims:
    pooled = _v2_dims(x, *window, padding=padding, data_format=data_format)
    merge_shapes(pooled, y.dims, gradient.dims)
    return x.with_rank(4)


def _v2_gradient_work(x: TensorInfo, y: TensorInfo, *others: TensorInfo) -> int:
    return _v2_work(x, *others[1:], out=y)


@op("MaxPoolGradV2", shape=_v2_gradient_dims, work=_v2_gradient_work)
def max_pool_v2_gradient(
    x: Array, y: Array, gradient: Array, ksize: Array, strides: Array, **attrs: Any
) -> Array:
    attrs |= {"ksize": tuple(ksize.tolist()), "strides": strides.tolist()}
    return max_pool_gradient(x, y, gradient, op="MaxPoolGrad", **attrs)


def _argmax_gradient_dims(
    x: TensorInfo, gradient: TensorInfo, where: TensorInfo, *, op: str, **attrs: Any
) -> Dims:
    merge_shapes(_dims(x, op=op, **attrs), gradient.dims, where.dims)
    return x.with_rank(4)


@op("MaxPoolGradWithArgmax", shape=_argmax_gradient_dims)
def max_pool_gradient_by_argmax(
    x: Array, gradient: Array, where: Array, *, include_batch_in_index: bool
) -> Array:
    if not include_batch_in_index:
        where = where + np.arange(len(x)).reshape(-1, 1, 1, 1) * x[:1].size
    check_indices(where, x.size)
    return np.bincount(where.ravel(), upcast(gradient).ravel(), x.size).reshape(x.shape)


def _average_gradient_dims(
    sizes: TensorInfo, gradient: TensorInfo, *, op: str, **attrs: Any
) -> Dims:
    dims = vector_as_dims_of_rank(sizes, _rank(op))
    merge_shapes(_dims(TensorInfo(dims), op=op, **attrs), gradient.dims)
    return dims


@op("AvgPoolGrad", "AvgPool3DGrad", shape=_average_gradient_dims, work=_work)
def avg_pool_gradient(
    shape: Array, gradient: Array, *, op: str, ksize: tuple[int, ...], **attrs: Any
) -> Array:
    window = Window.of_node(op, attrs)
    gradient = window.layout.to_channels_last(upcast(gradient))
    result = window.layout.to_channels_last(np.zeros(shape.tolist(), gradient.dtype))
    space, sizes = result.shape[1:-1], window.layout.spatial(ksize, "the window")
    shares = gradient / count_unpadded(space, sizes, window).astype(gradient.dtype)
    for _, outputs, inputs in window.taps(space, sizes):
        result[inputs] += shares[outputs]
    return window.layout.from_channels_last(result)


@shape_only("FractionalMaxPoolGrad")
def gradient_like_input(x: TensorInfo, *others: TensorInfo) -> Dims:
    return x.with_rank(4)


@shape_only("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def second_gradient(
    x: TensorInfo, y: TensorInfo, gradient: TensorInfo, *window: TensorInfo, op: str, **attrs: Any
) -> Dims | None:
    x = TensorInfo(merge_shapes(x.dims, gradient.dims))
    if window:
        ksize, strides = window
        data_format = attrs.get("data_format", "NHWC")
        return merge_shapes(
            y.dims, _v2_dims(x, ksize, strides, padding=attrs["padding"], data_format=data_format)
        )
    return merge_shapes(y.dims, _dims(x, op=op, **attrs))


@shape_only("MaxPoolGradGradWithArgmax")
def second_gradient_by_argmax(
    x: TensorInfo, gradient: TensorInfo, where: TensorInfo, *, op: str, **attrs: Any
) -> Dims | None:
    return merge_shapes(
        where.dims, _dims(TensorInfo(merge_shapes(x.dims, gradient.dims)), op=op, **attrs)
    )


@shape_only("FractionalMaxPool", "FractionalAvgPool")
def fractional_pool(x: TensorInfo, *, pooling_ratio: tuple[float, ...]) -> list[Dims]:
    require(len(pooling_ratio) == 4 and min(pooling_ratio) >= 1, "it needs 4 ratios of 1 or more")
    axes = zip(x.with_rank(4), pooling_ratio, strict=True)
    dims = tuple(dim and int(np.float32(dim) / np.float32(ratio)) for dim, ratio in axes)
    return [dims, *((None if dim is None else dim + 1,) for dim in dims[1:3])]


@shape_only("FractionalAvgPoolGrad")
def fractional_average_gradient(sizes: TensorInfo, *others: TensorInfo) -> Dims:
    return vector_as_dims_of_rank(sizes, 4)
