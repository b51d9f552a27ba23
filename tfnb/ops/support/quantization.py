"""Does arithmetic on quantized values: integer codes, and the range of floats they stand for.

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

# One bound of a range: a number, or an array of one element.
Bound: TypeAlias = float | np.floating[Any] | Array

# The largest float32 that fits in an int32.
_LARGEST_INT32 = 2**31 - 128
# Requantizing counts steps with this many bits after the point.
_FRACTION_BITS = 16
# Long tensors are requantized in pieces whose 64-bit intermediates stay in the cache.
_PIECE = 1 << 15


def as_float32(bound: Bound) -> np.float32:
    """Returns one bound of a range as a float32 scalar."""
    return np.float32(np.asarray(bound).item())


def code_range(dtype: DTypeLike) -> tuple[int, int]:
    """Returns the lowest and the highest code."""
    lowest = -(_step_count(dtype) + 1) // 2 if np.dtype(dtype).kind == "i" else 0
    return lowest, lowest + _step_count(dtype)


def _step_count(dtype: DTypeLike) -> int:
    """Returns the number of steps from the lowest code to the highest."""
    return int(256 ** np.dtype(dtype).itemsize) - 1


def round_half_away(x: Any) -> Any:
    """Rounds as C does, with halves away from zero.

    >>> round_half_away(np.array([-2.5, 0.49999997, 0.5, 2.5], np.float32)).tolist()
    [-3.0, 0.0, 1.0, 3.0]
    """
    kind = x.dtype.type
    return np.trunc(x + np.copysign(np.nextafter(kind(0.5), kind(0)), x))


def quantize(values: Array, low: Bound, high: Bound, dtype: DTypeLike) -> Array:
    """Returns the codes of float32 values, as QuantizeV2 does."""
    low, high, (lowest, highest) = as_float32(low), as_float32(high), code_range(dtype)
    scale = np.float32(0 if low == high else _step_count(dtype) / np.float64(high - low))
    codes = round_half_away(values * scale) - (round_half_away(low * scale) - np.float32(lowest))
    return np.asarray(np.clip(codes, lowest, min(highest, _LARGEST_INT32))).astype(dtype)


def dequantize(codes: Array, low: Bound, high: Bound) -> Array:
    """Returns the float32 values of codes, as Dequantize does."""
    low, high = as_float32(low), as_float32(high)
    scale = np.float32(float(high - low) / _step_count(codes.dtype))
    start = low if low == high else round_half_away(low / scale) * scale
    values = codes.astype(np.float32)
    values *= scale
    values += start - np.float32(code_range(codes.dtype)[0]) * scale
    return values


def _adjusted_width(low: np.float32, high: np.float32, dtype: DTypeLike) -> np.float64:
    """Returns the width of a range, with half a step more at each end."""
    return np.float64(high - low) * ((_step_count(dtype) + 1) / _step_count(dtype))


def quantize_unclamped(values: Bound, low: Bound, high: Bound, dtype: DTypeLike) -> Array:
    """Returns int64 codes, which lie beyond the dtype for values outside the range."""
    low, high, lowest = as_float32(low), as_float32(high), code_range(dtype)[0]
    if low == high:
        return np.full(np.shape(values), lowest, np.int64)
    scale = (_step_count(dtype) + 1) / _adjusted_width(low, high, dtype)
    codes = round_half_away(np.asarray(values, np.float64) * scale) - round_half_away(
        float(low) * scale
    )
    return np.asarray(codes + lowest).astype(np.int64)


def quantize_in_double(values: Bound, low: Bound, high: Bound, dtype: DTypeLike) -> Array:
    """Quantizes in double precision, as TensorFlow's kernels do for bounds and offsets."""
    codes = quantize_unclamped(values, low, high, dtype)
    return np.asarray(np.clip(codes, *code_range(dtype))).astype(dtype)


def dequantize_in_double(codes: Array, low: Bound, high: Bound) -> Array:
    """Returns the float32 values of codes, with the arithmetic in double precision."""
    low, high = as_float32(low), as_float32(high)
    if low == high:
        return np.full(codes.shape, low)
    scale = _adjusted_width(low, high, codes.dtype) / (_step_count(codes.dtype) + 1)
    start = round_half_away(low / np.float32(scale)) * np.float32(scale)
    steps = codes.astype(np.float32).astype(np.float64) - code_range(codes.dtype)[0]
    return np.asarray(float(start) + steps * scale).astype(np.float32)


def zero_point(low: Bound, high: Bound, dtype: DTypeLike) -> int:
    """Returns the code for zero, which lies beyond the dtype if the range excludes zero."""
    return int(quantize_unclamped(0.0, low, high, dtype))


def step_size(low: Bound, high: Bound, dtype: DTypeLike) -> np.float32:
    """Returns by how much the values of neighbouring codes differ."""
    return (as_float32(high) - as_float32(low)) / np.float32(_step_count(dtype))


def product_range(step_a: np.float32, step_b: np.float32) -> tuple[np.float32, np.float32]:
    """Returns the range of int32 codes that are products of codes counted from zero."""
    high = step_a * step_b * np.float32(2**31)
    return -high, high


def used_range(codes: Array, low: Bound, high: Bound) -> tuple[np.float32, np.float32]:
    """Returns the range that the codes occupy, extended down to zero."""
    lowest, highest = code_range(codes.dtype)
    bounds = np.array([codes.min(initial=highest), codes.max(initial=lowest)], codes.dtype)
    least, most = dequantize_in_double(bounds, low, high)
    return min(np.float32(0), least), most


def map_codes(function: Callable[[Array], Array], codes: Array) -> Array:
    """Applies a function of single codes, through a table if there are only 256."""
    if codes.itemsize > 1 or codes.size <= 256:
        return function(codes)
    return function(np.arange(256, dtype=np.uint8).view(codes.dtype)).take(codes.view(np.uint8))


def requantize(
    codes: Array, low: Bound, high: Bound, new_low: Bound, new_high: Bound, dtype: DTypeLike
) -> Array:
    """Returns the codes for the same values in another range."""
    if codes.dtype == np.int32 and np.dtype(dtype) == np.uint8:
        return _requantize_in_fixed_point(
            codes, as_float32(low), as_float32(high), as_float32(new_low), as_float32(new_high)
        )
    return requantize_via_floats(codes, low, high, new_low, new_high, dtype)


def requantize_via_floats(
    codes: Array, low: Bound, high: Bound, new_low: Bound, new_high: Bound, dtype: DTypeLike
) -> Array:
    """Requantizes by way of float32 values."""
    return map_codes(lambda c: quantize(dequantize(c, low, high), new_low, new_high, dtype), codes)


def _requantize_in_fixed_point(
    codes: Array, low: np.float32, high: np.float32, new_low: np.float32, new_high: np.float32
) -> Array:
    """Requantizes from 32 bits to 8 in fixed point, as TensorFlow does.

    The 64-bit products wrap around here as they do there.
    """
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


def require_scalar_bounds(*bounds: TensorInfo) -> None:
    """Raises `OpError` unless each bound of a range has one element."""
    for bound in bounds:
        if bound.size not in (1, None):
            raise OpError(f"each end of a range must be one number, not {Shape(bound.dims)}")


def dims_with_range(dims: Dims | None, *bounds: TensorInfo) -> list[Dims | None]:
    """Returns the shapes of codes and their range, after checking the ranges that an op takes."""
    require_scalar_bounds(*bounds)
    return [dims, (), ()]
