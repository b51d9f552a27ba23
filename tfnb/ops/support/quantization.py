"""Arithmetic on quantized values: integer codes, and the range of floats that they stand for.

The lowest code stands for about `low` and the highest for about `high`. The range is shifted by
less than half a step, so that zero has a code of its own. TensorFlow calls this MIN_FIRST.

A network amplifies a difference of one step, so each operation here has the precision and the
order that it has in TensorFlow's CPU kernels. Constants are made float32 explicitly, because
NumPy 1 and 2 promote scalars differently. TensorFlow widens a 32-bit code by way of float32, which
loses its lowest bits.

>>> codes = quantize(np.array([-1, 0, 0.5, 9], np.float32), -1, 1.55, np.uint8)
>>> codes.tolist(), dequantize(codes, -1, 1.55).astype(float).round(5).tolist()
([0, 100, 150, 255], [-1.0, 0.0, 0.5, 1.55])
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError
from tfnb.ops.tensor_info import TensorInfo

# One end of a range: a number, or an array of one element.
End: TypeAlias = float | np.floating[Any] | Array

# The largest float32 that fits in an int32.
_LARGEST_INT32 = 2**31 - 128
# Requantizing counts steps with this many bits after the point.
_FRACTION_BITS = 16
# Long tensors are requantized in pieces whose 64-bit intermediates stay in the cache.
_PIECE = 1 << 15


def single(end: End) -> np.float32:
    return np.float32(np.asarray(end).item())


def limits(dtype: DTypeLike) -> tuple[int, int]:
    """Returns the lowest and the highest code."""
    lowest = -(_steps(dtype) + 1) // 2 if np.dtype(dtype).kind == "i" else 0
    return lowest, lowest + _steps(dtype)


def _steps(dtype: DTypeLike) -> int:
    return int(256 ** np.dtype(dtype).itemsize) - 1


def round_away(x: Any) -> Any:
    """Rounds as C does, with halves away from zero.

    >>> round_away(np.array([-2.5, 0.49999997, 0.5, 2.5], np.float32)).tolist()
    [-3.0, 0.0, 1.0, 3.0]
    """
    kind = x.dtype.type
    return np.trunc(x + np.copysign(np.nextafter(kind(0.5), kind(0)), x))


def quantize(values: Array, low: End, high: End, dtype: DTypeLike) -> Array:
    """Returns the codes of float32 values, as QuantizeV2 does."""
    low, high, (lowest, highest) = single(low), single(high), limits(dtype)
    scale = np.float32(0 if low == high else _steps(dtype) / np.float64(high - low))
    codes = round_away(values * scale) - (round_away(low * scale) - np.float32(lowest))
    return np.asarray(np.clip(codes, lowest, min(highest, _LARGEST_INT32))).astype(dtype)


def dequantize(codes: Array, low: End, high: End) -> Array:
    """Returns the float32 values of codes, as Dequantize does."""
    low, high = single(low), single(high)
    scale = np.float32(float(high - low) / _steps(codes.dtype))
    start = low if low == high else round_away(low / scale) * scale
    values = codes.astype(np.float32)
    values *= scale
    values += start - np.float32(limits(codes.dtype)[0]) * scale
    return values


def _span(low: np.float32, high: np.float32, dtype: DTypeLike) -> np.float64:
    """The width of a range, with half a step more at each end."""
    return np.float64(high - low) * ((_steps(dtype) + 1) / _steps(dtype))


def unclamped_codes(values: End, low: End, high: End, dtype: DTypeLike) -> Array:
    """Returns int64 codes, which lie beyond the dtype for values outside the range."""
    low, high, lowest = single(low), single(high), limits(dtype)[0]
    if low == high:
        return np.full(np.shape(values), lowest, np.int64)
    scale = (_steps(dtype) + 1) / _span(low, high, dtype)
    codes = round_away(np.asarray(values, np.float64) * scale) - round_away(float(low) * scale)
    return np.asarray(codes + lowest).astype(np.int64)


def codes_of(values: End, low: End, high: End, dtype: DTypeLike) -> Array:
    """Like `quantize`, but in double precision, which kernels use for bounds and offsets."""
    codes = unclamped_codes(values, low, high, dtype)
    return np.asarray(np.clip(codes, *limits(dtype))).astype(dtype)


def values_of(codes: Array, low: End, high: End) -> Array:
    """Like `dequantize`, but with the arithmetic in double precision."""
    low, high = single(low), single(high)
    if low == high:
        return np.full(codes.shape, low)
    scale = _span(low, high, codes.dtype) / (_steps(codes.dtype) + 1)
    start = round_away(low / np.float32(scale)) * np.float32(scale)
    steps = codes.astype(np.float32).astype(np.float64) - limits(codes.dtype)[0]
    return np.asarray(float(start) + steps * scale).astype(np.float32)


def zero_code(low: End, high: End, dtype: DTypeLike) -> int:
    """Returns the code for zero, which lies beyond the dtype if the range excludes zero."""
    return int(unclamped_codes(0.0, low, high, dtype))


def step(low: End, high: End, dtype: DTypeLike) -> np.float32:
    """Returns by how much the values of neighbouring codes differ."""
    return (single(high) - single(low)) / np.float32(_steps(dtype))


def product_range(step_a: np.float32, step_b: np.float32) -> tuple[np.float32, np.float32]:
    """Returns the range of int32 codes that are products of codes counted from zero."""
    high = step_a * step_b * np.float32(2**31)
    return -high, high


def used_range(codes: Array, low: End, high: End) -> tuple[np.float32, np.float32]:
    """Returns the range that the codes occupy, extended down to zero."""
    lowest, highest = limits(codes.dtype)
    ends = np.array([codes.min(initial=highest), codes.max(initial=lowest)], codes.dtype)
    least, most = values_of(ends, low, high)
    return min(np.float32(0), least), most


def mapped(function: Callable[[Array], Array], codes: Array) -> Array:
    """Applies a function of single codes, through a table if there are only 256."""
    if codes.itemsize > 1 or codes.size <= 256:
        return function(codes)
    return function(np.arange(256, dtype=np.uint8).view(codes.dtype)).take(codes.view(np.uint8))


def requantize(
    codes: Array, low: End, high: End, new_low: End, new_high: End, dtype: DTypeLike
) -> Array:
    """Returns the codes for the same values in another range."""
    if codes.dtype == np.int32 and np.dtype(dtype) == np.uint8:
        return _in_fixed_point(codes, single(low), single(high), single(new_low), single(new_high))
    return through_floats(codes, low, high, new_low, new_high, dtype)


def through_floats(
    codes: Array, low: End, high: End, new_low: End, new_high: End, dtype: DTypeLike
) -> Array:
    """Requantizes by way of float32 values."""
    return mapped(lambda c: quantize(dequantize(c, low, high), new_low, new_high, dtype), codes)


def _in_fixed_point(
    codes: Array, low: np.float32, high: np.float32, new_low: np.float32, new_high: np.float32
) -> Array:
    """TensorFlow's way from 32 bits to 8. Its 64-bit products wrap around here as they do there."""
    one, width = 1 << _FRACTION_BITS, np.float64(new_high - new_low)
    if width == 0:
        return np.zeros(codes.shape, np.uint8)
    factor = (255 * one * float(high - low) / width).astype(np.int64)
    middle = (low + high) / np.float32(2) * np.float32(255 / width) * np.float32(one)
    # TensorFlow 1.15 truncates this, and later versions round it.
    start = one * (float(new_low) * 255) / width
    offset = middle.astype(np.int64) - start.astype(np.int64) + one // 2
    flat, result = codes.reshape(-1), np.empty(codes.size, np.uint8)
    for at in range(0, codes.size, _PIECE):
        piece = flat[at : at + _PIECE].astype(np.float32).astype(np.int64)
        piece *= factor
        piece >>= 32
        piece += offset
        piece >>= _FRACTION_BITS
        result[at : at + _PIECE] = piece.clip(np.int64(0), np.int64(255), out=piece)
    return result.reshape(codes.shape)


def require_single(*ends: TensorInfo) -> None:
    for end in ends:
        if end.size not in (1, None):
            raise OpError(f"each end of a range must be one number, not {Shape(end.dims)}")


def with_range(dims: Dims | None, *ends: TensorInfo) -> list[Dims | None]:
    """Returns the shapes of codes and their range, after checking the ranges that an op takes."""
    require_single(*ends)
    return [dims, (), ()]
