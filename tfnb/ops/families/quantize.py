"""Quantizing, dequantizing and changing a range."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import Dims, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support import quantization
from tfnb.ops.support.quantization import as_float32, code_range, dims_with_range, round_half_away
from tfnb.ops.tensor_info import TensorInfo

_ZERO = np.float32(0)


def range_dims(x: TensorInfo, low: TensorInfo, high: TensorInfo, axis: int) -> Dims:
    """Checks a range for the whole tensor, or one for each place along `axis`."""
    require(axis >= -1, f"the axis must be -1, for none, or counted from the front, not {axis}")
    if axis == -1:
        quantization.require_scalar_bounds(low, high)
        return ()
    require(x.rank is None or axis < x.rank, f"there is no axis {axis} in the input")
    count = None if x.dims is None else x.dims[axis]
    for bound in (low, high):
        count = merge_dim(
            count, bound.with_rank(1, "a range's end")[0], "the counts of slices and ranges"
        )
    return (count,)


def reshape_bound(bound: Array, axis: int, rank: int) -> Array:
    """Reshapes a bound of a range to broadcast against the tensor."""
    return bound.reshape(() if axis == -1 else (bound.size, *(1,) * (rank - axis - 1)))


def code_scales(low: Array, high: Array, lowest: int, highest: int) -> tuple[Array, Array]:
    """Returns for each bound the factor that takes it to the last code on its side of zero."""
    kind, most = low.dtype.type, np.finfo(low.dtype).max
    below, above = (
        np.where(kind(code) * bound > 0, kind(code) / bound, most)
        for code, bound in ((lowest, low), (highest, high))
    )
    return below, above


def _check_mode(mode: str, ranges: Dims) -> None:
    require(mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"), f"there is no mode {mode!r}")
    is_whole = ranges in ((), (1,), (None,))
    require(mode != "MIN_FIRST" or is_whole, "the mode MIN_FIRST takes only one range")


def _quantize_dims(
    x: TensorInfo, low: TensorInfo, high: TensorInfo, *, mode: str, round_mode: str, axis: int = -1
) -> list[Dims | None]:
    ranges = range_dims(x, low, high, axis)
    _check_mode(mode, ranges)
    is_even = mode == "SCALED" and round_mode == "HALF_TO_EVEN"
    require(
        is_even or round_mode == "HALF_AWAY_FROM_ZERO", f"the mode {mode} cannot round {round_mode}"
    )
    return [x.dims, ranges, ranges]


def _adjust_range(low: Array, high: Array, least_share: float) -> tuple[Array, Array]:
    """Makes a range include zero and have some width."""
    size = np.maximum(np.float32(1), np.maximum(np.abs(low), np.abs(high)))
    share = np.float32(least_share)
    # TensorFlow 1.15 has only the default share, and divides.
    least = size / np.float32(100) if share == np.float32(0.01) else size * share
    low = np.minimum(low, _ZERO)
    return low, np.maximum(np.maximum(high, low + least), _ZERO)


@op("QuantizeV2", shape=_quantize_dims)
def quantize(
    x: Array,
    low: Array,
    high: Array,
    *,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool = False,
    axis: int = -1,
    ensure_minimum_range: float = 0.01,
) -> list[Any]:
    require(not (high < low).any(), "the range's maximum is below its minimum")
    low, high = _adjust_range(
        reshape_bound(low, axis, x.ndim), reshape_bound(high, axis, x.ndim), ensure_minimum_range
    )
    lowest, highest = code_range(T.numpy)
    if mode == "MIN_FIRST":
        codes = quantization.quantize(x, low, high, T.numpy)
    elif mode == "MIN_COMBINED":
        scale = ((highest - lowest) / (high - low).astype(np.float64)).astype(np.float32)
        codes = (np.clip(x, low, high) - low) * scale
        codes = round_half_away(codes + np.float32(lowest)) if lowest else codes + np.float32(0.5)
    else:
        lowest += narrow_range
        scale = np.minimum(*code_scales(low, high, lowest, highest))
        low, high = np.float32(lowest) / scale, np.float32(highest) / scale
        rounded = np.rint if round_mode == "HALF_TO_EVEN" else round_half_away
        codes = rounded(np.clip(x, low, high) * scale)
    if T == "qint32":  # The highest code rounds up to 2**31 as a float, and wraps in TensorFlow.
        codes = codes.astype(np.int64)
    return [codes, *(bound.reshape(() if axis == -1 else bound.size) for bound in (low, high))]


def _dequantize_dims(
    codes: TensorInfo,
    low: TensorInfo,
    high: TensorInfo,
    *,
    mode: str,
    axis: int = -1,
    dtype: str = "float32",
) -> Dims | None:
    _check_mode(mode, range_dims(codes, low, high, axis))
    require(dtype == "float32" or mode == "MIN_COMBINED", f"the mode {mode} gives only float32")
    return codes.dims


@op("Dequantize", shape=_dequantize_dims)
def dequantize(
    codes: Array, low: Array, high: Array, *, mode: str, narrow_range: bool = False, axis: int = -1
) -> Any:
    if mode == "MIN_FIRST":
        return quantization.dequantize(codes, low, high)
    low, high = reshape_bound(low, axis, codes.ndim), reshape_bound(high, axis, codes.ndim)
    (lowest, highest), values = code_range(codes.dtype), codes.astype(np.float32)
    if mode == "MIN_COMBINED":
        return (values - np.float32(lowest)) * ((high - low) / np.float32(highest - lowest)) + low
    scale = high / np.float32(highest)
    return values * (
        np.maximum(low / np.float32(lowest + narrow_range), scale) if lowest else scale
    )


def unchanged_dims_with_range(codes: TensorInfo, *bounds: TensorInfo) -> list[Dims | None]:
    return dims_with_range(codes.dims, *bounds)


@op("RequantizationRange", shape=lambda codes, *bounds: dims_with_range(None, *bounds)[1:])
def requantization_range(codes: Array, low: Array, high: Array) -> tuple[Any, Any]:
    return quantization.used_range(codes, low, high)


@op("Requantize", shape=unchanged_dims_with_range)
def requantize(
    codes: Array, low: Array, high: Array, new_low: Array, new_high: Array, *, out_type: DType
) -> list[Any]:
    bounds = as_float32(new_low), as_float32(new_high)
    require(bounds[0] <= 0, f"the requested minimum must not be above zero, but is {bounds[0]:g}")
    require(bounds[0] <= bounds[1], "the requested maximum is below the minimum")
    return [quantization.requantize(codes, low, high, *bounds, out_type.numpy), *bounds]


@op("QuantizeDownAndShrinkRange", shape=unchanged_dims_with_range)
def shrink_range(codes: Array, low: Array, high: Array, *, out_type: DType) -> list[Any]:
    bounds = quantization.used_range(codes, low, high)
    return [quantization.requantize(codes, low, high, *bounds, out_type.numpy), *bounds]
