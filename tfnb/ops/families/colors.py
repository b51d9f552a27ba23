"""Color spaces, hue, saturation and contrast."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.tensor_info import TensorInfo


def _color_dims(x: TensorInfo) -> Dims | None:
    if x.dims is None:
        return None
    require(x.dims, "a scalar has no channels")
    return (*x.dims[:-1], merge_dim(x.dims[-1], 3, "the number of channels and 3"))


@op("RGBToHSV", shape=_color_dims)
def rgb_to_hsv(x: Array) -> Array:
    red, green, blue = np.moveaxis(upcast(x), -1, 0)
    value = np.maximum(np.maximum(red, green), blue)
    spread = value - np.minimum(np.minimum(red, green), blue)
    sixth = np.reciprocal(spread) / value.dtype.type(6)
    hues = [(green - blue) * sixth, (blue - red) * sixth + 1 / 3]
    hue = np.select([red == value, green == value], hues, (red - green) * sixth + 2 / 3)
    hue = np.where(spread > 0, hue + (hue < 0), 0)
    return np.stack([hue, np.where(value > 0, spread / value, 0), value], -1)


@op("HSVToRGB", shape=_color_dims)
def hsv_to_rgb(x: Array) -> Array:
    hue, saturation, value = np.split(upcast(x), 3, -1)
    distances = np.abs(hue * 6 - np.array([3, 2, 4], hue.dtype))
    pure = np.clip(np.concatenate([distances[..., :1] - 1, 2 - distances[..., 1:]], -1), 0, 1)
    result: Array = (1 - saturation + saturation * pure) * value
    return result


def _adjust_dims(x: TensorInfo, amount: TensorInfo, *, op: str) -> Dims | None:
    amount.with_rank(0, "the adjustment")
    require(x.dims is None or len(x.dims) >= 3, "an image needs a height, a width and channels")
    return x.dims if "Contrast" in op else _color_dims(x)


@op("AdjustContrastv2", shape=_adjust_dims)
def adjust_contrast(x: Array, factor: Array) -> Array:
    if not x.size:
        return x
    x = upcast(x)
    mean = x.mean((-3, -2), np.float64, keepdims=True).astype(x.dtype)
    result: Array = (x - mean) * factor + mean
    return result


@op("AdjustHue", shape=_adjust_dims)
def adjust_hue(x: Array, delta: Array) -> Array:
    """Rotates the hue.

    Each pixel keeps its least and its greatest channel, even if these are negative.
    """
    x = upcast(x)
    least = x.min(-1, keepdims=True)
    hsv = rgb_to_hsv(x - least)
    hsv[..., 0] = (hsv[..., 0] + delta) % 1
    result: Array = hsv_to_rgb(hsv) + least
    return result


@op("AdjustSaturation", shape=_adjust_dims)
def adjust_saturation(x: Array, scale: Array) -> Array:
    hsv = rgb_to_hsv(x)
    hsv[..., 1] = np.clip(hsv[..., 1] * scale, 0, 1)
    return hsv_to_rgb(hsv)
