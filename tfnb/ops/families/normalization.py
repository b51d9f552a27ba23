"""Batch normalization and local response normalization."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, require
from tfnb.ops.families.pooling import sum_pool
from tfnb.ops.registry import InPlace, InPlaceKernel, op, shape_only
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.windows import Layout, Window
from tfnb.ops.tensor_info import TensorInfo

# NumPy's loops reach their speed on rows of about this many elements.
_ROW = 4096


def _normalizing_steps(*vectors: Array, epsilon: float) -> list[InPlace]:
    """Returns the steps that apply a scale, an offset, a mean and a variance.

    The mean is subtracted first. Folded into the offset, a large one would cost precision.
    """
    scale, offset, mean, variance = vectors
    factor = scale / np.sqrt(variance + variance.dtype.type(epsilon))
    return [(np.subtract, mean), (np.multiply, factor), (np.add, offset)]


def normalize(x: Array, *vectors: Array, epsilon: float) -> Array:
    """Applies a scale, an offset, a mean and a variance to the last axis."""
    steps, shape = _normalizing_steps(*vectors, epsilon=epsilon), x.shape
    if x.size > 8 * _ROW and x.ndim > 2 and shape[-1] < _ROW and x.flags.c_contiguous:
        x = x.reshape(-1, shape[-2] * shape[-1])
        steps = [(function, np.tile(operand, shape[-2])) for function, operand in steps]
    out = None  # The first step makes a new array, which the others overwrite.
    for function, operand in steps:
        x = out = function(x, operand, out=out)
    return x.reshape(shape)


def _merge_channel_dims(
    x: Dims | None, vectors: list[TensorInfo], layout: Layout
) -> tuple[Dims, Dims]:
    """Returns the shapes of an image, and of vectors that have an element for each channel."""
    batch, space, channels = layout.split(TensorInfo(x).with_rank(layout.rank + 2, "the input"))
    for vector in vectors:
        length = vector.with_rank(1, "a parameter")[0]
        channels = merge_dim(channels, length, "the input's depth and a parameter's length")
    return layout.join(batch, space, channels), (channels,)


def _global_dims(x: TensorInfo, *vectors: TensorInfo) -> Dims:
    return _merge_channel_dims(x.dims, list(vectors), Layout())[0]


@op("BatchNormWithGlobalNormalization", shape=_global_dims)
def global_batch_norm(
    x: Array, *vectors: Array, variance_epsilon: float, scale_after_normalization: bool
) -> Array:
    mean, variance, offset, scale = map(upcast, vectors)
    scale = scale if scale_after_normalization else np.ones_like(scale)
    return normalize(upcast(x), scale, offset, mean, variance, epsilon=variance_epsilon)


@shape_only("BatchNormWithGlobalNormalizationGrad")
def global_gradient(
    x: TensorInfo, mean: TensorInfo, variance: TensorInfo, scale: TensorInfo, gradient: TensorInfo
) -> list[Dims]:
    image, vector = _merge_channel_dims(
        merge_shapes(x.dims, gradient.dims), [mean, variance, scale], Layout()
    )
    return [image, *[vector] * 4]


def _fused_dims(
    x: TensorInfo,
    *vectors: TensorInfo,
    op: str,
    data_format: str,
    is_training: bool,
    exponential_avg_factor: float = 1.0,
) -> list[Dims]:
    # Training with no running average ignores the mean and the variance, which are often empty.
    used = vectors[:2] if is_training and exponential_avg_factor == 1 else vectors[:4]
    image, vector = _merge_channel_dims(x.dims, list(used), Layout.of(data_format))
    shapes = [image, *[vector] * 4]
    return [*shapes, ()] if op.endswith(("V3", "Ex")) else shapes


def _fused_in_place(*, epsilon: float, data_format: str, is_training: bool) -> InPlaceKernel | None:
    if is_training or data_format.startswith("NC"):
        return None
    return lambda x, *vectors: _normalizing_steps(*vectors, epsilon=epsilon)


@op(
    *("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
    shape=_fused_dims,
    in_place=_fused_in_place,
)
def fused_batch_norm(
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    op: str,
    epsilon: float,
    data_format: str,
    is_training: bool,
    exponential_avg_factor: float = 1.0,
) -> list[Array]:
    """Returns the normalized input, the running statistics, and those that the gradient needs."""
    layout, share = Layout.of(data_format), exponential_avg_factor
    x, running = layout.to_channels_last(upcast(x)), [mean, variance]
    if not x.size:
        mean = variance = np.full(scale.shape, np.nan, scale.dtype)
        running = [mean, variance]
    elif is_training:
        axes, count = tuple(range(x.ndim - 1)), x.size // x.shape[-1]
        mean = x.mean(axes, np.float64).astype(x.dtype)
        variance = np.square(x - mean).mean(axes, np.float64).astype(x.dtype)
        latest = [mean, variance * (count / max(count - 1, 1))]
        pairs = zip(running, latest, strict=True)
        running = latest if share == 1 else [old * (1 - share) + new * share for old, new in pairs]
    y = layout.from_channels_last(normalize(x, scale, offset, mean, variance, epsilon=epsilon))
    results = [y, *running, mean, variance]
    return [*results, np.zeros(())] if op.endswith("V3") else results


shape_only("_FusedBatchNormEx")(_fused_dims)


def _gradient_dims(
    gradient: TensorInfo,
    x: TensorInfo,
    scale: TensorInfo,
    mean: TensorInfo,
    variance: TensorInfo,
    *unused: TensorInfo,
    data_format: str,
) -> list[Dims]:
    dims, layout = merge_shapes(gradient.dims, x.dims), Layout.of(data_format)
    image, vector = _merge_channel_dims(dims, [scale, mean, variance], layout)
    return [image, vector, vector, (0,), (0,)]


@op("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3", shape=_gradient_dims)
def fused_gradient(
    gradient: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *unused: Array,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> list[Array]:
    layout, axes = Layout.of(data_format), tuple(range(x.ndim - 1))
    gradient, x = (layout.to_channels_last(upcast(array)) for array in (gradient, x))
    inverse = 1 / np.sqrt(variance + epsilon)
    standard = (x - mean) * inverse
    of_scale, of_offset = (
        terms.sum(axes, np.float64).astype(x.dtype) for terms in (gradient * standard, gradient)
    )
    if is_training and x.size:
        gradient = gradient - (of_offset + standard * of_scale) / (x.size // x.shape[-1])
    of_x = layout.from_channels_last(gradient * (scale * inverse))
    return [of_x, of_scale, of_offset, np.zeros(0), np.zeros(0)]


def _sum_nearby_channels(x: Array, radius: int) -> Array:
    require(radius >= 0, "the radius cannot be negative")
    if not x.size:
        return x
    window = Window.of((1, 1, 1), "SAME", Layout(1))
    return sum_pool(x.reshape(-1, x.shape[-1], 1), [2 * radius + 1], window).reshape(x.shape)


@op("LRN", shape=lambda x: x.with_rank(4))
def local_response_norm(
    x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Array:
    x = upcast(x)
    result: Array = x * (bias + alpha * _sum_nearby_channels(np.square(x), depth_radius)) ** -beta
    return result


@op("LRNGrad", shape=lambda *images: merge_shapes(*(image.with_rank(4) for image in images)))
def local_response_gradient(
    gradient: Array,
    x: Array,
    y: Array,
    *,
    depth_radius: int,
    bias: float,
    alpha: float,
    beta: float,
) -> Array:
    gradient, x, y = map(upcast, (gradient, x, y))
    norms = bias + alpha * _sum_nearby_channels(np.square(x), depth_radius)
    through_norms = _sum_nearby_channels(gradient * y / norms, depth_radius)
    result: Array = gradient * norms**-beta - 2 * alpha * beta * x * through_norms
    return result
