"""Eight-bit activations, pooling, joining, resizing and normalization."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops import registry
from tfnb.ops.dims import Dims, merge_dim, require
from tfnb.ops.families import pooling, resizing, shapes
from tfnb.ops.families.quantize import unchanged_dims_with_range
from tfnb.ops.registry import op
from tfnb.ops.support import quantization
from tfnb.ops.support.quantization import as_float32, dims_with_range
from tfnb.ops.support.windows import Window
from tfnb.ops.tensor_info import TensorInfo


def _float_op_dims(name: str, *inputs: Any, **attrs: Any) -> Dims | None:
    """Applies the shape rule of the op for floats."""
    rule = registry.built_in()[name].shape
    assert rule
    result = rule(*inputs, **attrs)
    return result.dims if isinstance(result, TensorInfo) else result


def _clip_codes(
    x: Array, most: quantization.Bound | None, low: Array, high: Array, dtype: DType
) -> list[Any]:
    require(x.dtype == dtype.numpy, "the output must have the input's dtype")
    least = quantization.quantize_in_double(0.0, low, high, x.dtype)
    if most is None:
        return [np.maximum(x, least), as_float32(low), as_float32(high)]
    return [
        np.clip(x, least, quantization.quantize_in_double(most, low, high, x.dtype)),
        as_float32(low),
        as_float32(high),
    ]


@op("QuantizedRelu", "QuantizedRelu6", shape=unchanged_dims_with_range)
def relu(x: Array, low: Array, high: Array, *, op: str, out_type: DType) -> list[Any]:
    return _clip_codes(x, 6.0 if op == "QuantizedRelu6" else None, low, high, out_type)


@op("QuantizedReluX", shape=unchanged_dims_with_range)
def relu_x(x: Array, most: Array, low: Array, high: Array, *, out_type: DType) -> list[Any]:
    return _clip_codes(x, as_float32(most), low, high, out_type)


def _pool_dims(
    x: TensorInfo,
    *bounds: TensorInfo,
    op: str,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
) -> list[Dims | None]:
    name = op.removeprefix("Quantized")
    dims = _float_op_dims(name, x, op=name, ksize=ksize, strides=strides, padding=padding)
    return dims_with_range(dims, *bounds)


@op("QuantizedMaxPool", shape=_pool_dims)
def max_pool(
    x: Array, *bounds: Array, ksize: tuple[int, ...], strides: Sequence[int], padding: str
) -> list[Any]:
    codes = pooling.max_pool_op(x, op="MaxPool", ksize=ksize, strides=strides, padding=padding)
    return [codes, *map(as_float32, bounds)]


@op("QuantizedAvgPool", shape=_pool_dims)
def average_pool(
    x: Array, *bounds: Array, ksize: Sequence[int], strides: Sequence[int], padding: str
) -> list[Any]:
    window, sizes = Window.of(strides, padding), ksize[1:3]
    sums = pooling.sum_pool(x.astype(np.int32 if x.itemsize == 1 else np.int64), sizes, window)
    # The cast to the output's dtype truncates, as TensorFlow's integer division does.
    return [sums / pooling.count_unpadded(x.shape[1:3], sizes, window), *map(as_float32, bounds)]


@op(
    "QuantizedReshape",
    shape=lambda x, shape, *bounds: dims_with_range(_float_op_dims("Reshape", x, shape), *bounds),
)
def reshape(x: Array, shape: Array, *bounds: Array) -> list[Any]:
    return [shapes.reshape(x, shape), *map(as_float32, bounds)]


def _concat_dims(
    axis: TensorInfo, parts: list[TensorInfo], lows: list[TensorInfo], highs: list[TensorInfo]
) -> list[Dims | None]:
    return dims_with_range(_float_op_dims("Concat", axis, parts), *lows, *highs)


@op("QuantizedConcat", shape=_concat_dims)
def concat(axis: Array, parts: list[Array], lows: list[Array], highs: list[Array]) -> list[Any]:
    require(axis.item() >= 0, "the axis must be counted from the front")
    ranges = list(zip(map(as_float32, lows), map(as_float32, highs), strict=True))
    low, high = min(np.float32(0), *(pair[0] for pair in ranges)), max(pair[1] for pair in ranges)
    if parts[0].dtype.kind == "i":
        high = max(abs(low), abs(high))
        low = -high
    alike = [
        part
        if bounds == (low, high)
        else quantization.requantize_via_floats(part, *bounds, low, high, part.dtype)
        for part, bounds in zip(parts, ranges, strict=True)
    ]
    return [np.concatenate(alike, axis.item()), low, high]


def _divide_by_positive(x: Array, divisor: int) -> Array:
    """Divides integers by a positive number as C does, towards zero."""
    quotient: Array = (x + (x < 0) * x.dtype.type(divisor - 1)) // divisor
    return quotient


def _resize_dims(
    x: TensorInfo,
    size: TensorInfo,
    *bounds: TensorInfo,
    align_corners: bool,
    half_pixel_centers: bool = False,
) -> list[Dims | None]:
    flags = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return dims_with_range(resizing.resize_dims(x, size, **flags), *bounds)


def _resize_codes(x: Array, size: Sequence[int], *flags: bool) -> Array:
    """Interpolates in fixed point, with as many bits as TensorFlow's sums have room for."""
    one, dtype = (1 << 7, np.int32) if x.itemsize == 1 else (1 << 30, np.int64)
    # A 32-bit code is widened by way of float32.
    x = (x if x.itemsize == 1 else x.astype(np.float32)).astype(dtype)
    *sides, share = resizing.neighbours(x.shape[2], size[1], *flags)
    left, right = (x.take(side, 2) for side in sides)
    rows = left * one + (right - left) * (share * one).astype(dtype)[:, None]
    *sides, share = resizing.neighbours(x.shape[1], size[0], *flags)
    top, bottom = (rows.take(side, 1) for side in sides)
    blend = (
        top + _divide_by_positive(bottom - top, one) * (share * one).astype(dtype)[:, None, None]
    )
    return _divide_by_positive(blend + one // 2, one)


@op("QuantizedResizeBilinear", shape=_resize_dims)
def resize_bilinear(
    x: Array, size: Array, *bounds: Array, align_corners: bool, half_pixel_centers: bool = False
) -> list[Any]:
    if x.shape[1:3] != tuple(size):
        resize = resizing.bilinear if x.dtype.kind == "f" else _resize_codes
        x = resize(x, size.tolist(), align_corners, half_pixel_centers)
    return [x, *map(as_float32, bounds)]


@op(
    "QuantizedInstanceNorm",
    shape=lambda x, *bounds: dims_with_range(x.with_rank(4, "the input"), *bounds),
)
def instance_norm(
    x: Array,
    low: Array,
    high: Array,
    *,
    output_range_given: bool,
    given_y_min: float,
    given_y_max: float,
    variance_epsilon: float,
    min_separation: float,
) -> list[Any]:
    require(as_float32(low) < as_float32(high), "the range's maximum must be above its minimum")
    values, count = x.astype(np.float32), np.float32(x.shape[1] * x.shape[2])
    values -= values.sum((1, 2), keepdims=True) / count
    values *= quantization.step_size(low, high, x.dtype)
    variance = np.square(values).sum((1, 2), keepdims=True) / count
    values *= 1 / np.sqrt(variance + np.float32(variance_epsilon))
    if output_range_given:
        require(given_y_min < given_y_max, "given_y_min must be below given_y_max")
        least, most = np.float32(given_y_min), np.float32(given_y_max)
    else:
        least, most = values.min(initial=np.inf), values.max(initial=-np.inf)
    if most - least < np.float32(min_separation):
        most = least + np.float32(min_separation)
    return [quantization.quantize(values, least, most, x.dtype), least, most]


def _batch_norm_dims(*inputs: TensorInfo) -> list[Dims | None]:
    x, *vectors = inputs[::3]
    *places, channels = x.with_rank(4, "the input")
    for vector in vectors:
        channels = merge_dim(channels, vector.with_rank(1)[0], "the counts of channels")
    return dims_with_range((*places, channels), *inputs[1::3], *inputs[2::3])


@op("QuantizedBatchNormWithGlobalNormalization", shape=_batch_norm_dims)
def batch_norm(
    x: Array,
    low: Array,
    high: Array,
    *others: Array,
    out_type: DType,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> list[Any]:
    require(out_type == "qint32", "the output must be qint32")
    mean, variance, beta, gamma = map(
        quantization.dequantize_in_double, others[::3], others[1::3], others[2::3]
    )
    scale = 1 / np.sqrt(variance + np.float32(variance_epsilon))
    scale = scale * gamma if scale_after_normalization else scale
    most = 2.0**20

    def fixed(values: quantization.Bound) -> Array:
        return quantization.quantize_in_double(values, -most, most, np.int32)

    # A product beyond 512 wraps around in 32 bits, as it does in TensorFlow.
    products = quantization.map_codes(
        lambda some: fixed(quantization.dequantize_in_double(some, low, high)), x
    ) * fixed(scale)
    return [
        _divide_by_positive(products, int(fixed(1.0))) + fixed(beta - mean * scale),
        -most,
        most,
    ]
