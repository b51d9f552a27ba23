"""Eight-bit convolutions, matrix products, sums and products."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import Dims, broadcast, merge_dim, require
from tfnb.ops.families.binary import bias_add_dims
from tfnb.ops.families.convolution import convolution_dims, multiply_adds
from tfnb.ops.families.linalg import matmul_cost, matmul_dims
from tfnb.ops.registry import op
from tfnb.ops.support import blas, quantization
from tfnb.ops.support.convolving import convolve
from tfnb.ops.support.quantization import as_float32, dims_with_range
from tfnb.ops.support.windows import Window
from tfnb.ops.tensor_info import TensorInfo

# float32 holds every integer up to 2**24. The rest is a margin for the error in the bound itself.
_EXACT_IN_FLOAT32 = 0.99 * 2**24
# A matrix product widens about this many codes at a time, in at least this many rows.
_BLOCK, _FEWEST_ROWS = 1 << 23, 256


def _require_eight_bits(a: Array, b: Array, out_type: DType) -> None:
    is_known = a.itemsize == b.itemsize == 1 and out_type == "qint32"
    require(is_known, "the inputs must have eight bits, and the output must be qint32")


def _require_nonempty_ranges(bounds: Sequence[Array]) -> None:
    for low, high in (bounds[:2], bounds[2:]):
        require(
            as_float32(low) < as_float32(high), "each range's maximum must be above its minimum"
        )


def _zero_points(a: Array, b: Array, bounds: Sequence[Array]) -> tuple[int, int]:
    return quantization.zero_point(bounds[0], bounds[1], a.dtype), quantization.zero_point(
        bounds[2], bounds[3], b.dtype
    )


def _with_product_range(codes: Array, bounds: Sequence[Array]) -> list[Any]:
    steps = (
        quantization.step_size(bounds[0], bounds[1], np.uint8),
        quantization.step_size(bounds[2], bounds[3], np.uint8),
    )
    # Sums beyond 32 bits wrap around, as TensorFlow's do.
    exact = codes.astype(np.int64) if codes.dtype == np.float64 else codes
    return [exact, *quantization.product_range(*steps)]


def _subtract_zero_point(codes: Array, zero: int, dtype: type[Any] = np.float32) -> Array:
    values = codes.astype(dtype)
    values -= dtype(zero)
    return values


def _as_floats(a: Array, b: Array, zeros: tuple[int, int], taps: int = 1) -> tuple[Array, Array]:
    """Returns codes counted from zero, as floats in which BLAS sums their products exactly.

    Each sum runs over `taps` rows of `a` and all but the last axis of `b`. In whatever order it is
    taken, no part of it exceeds the product of the two vectors' lengths.
    """
    if all(0 <= zero <= 255 for zero in zeros):
        left, right = _subtract_zero_point(a, zeros[0]), _subtract_zero_point(b, zeros[1])
        columns = right.reshape(math.prod(b.shape[:-1]), b.shape[-1])
        if len(columns) * 255**2 < _EXACT_IN_FLOAT32:
            return left, right
        squares = np.einsum("...i,...i->...", left, left), np.einsum("ij,ij->j", columns, columns)
        if taps * math.prod(float(s.max(initial=0)) for s in squares) < _EXACT_IN_FLOAT32**2:
            return left, right
    return _subtract_zero_point(a, zeros[0], np.float64), _subtract_zero_point(
        b, zeros[1], np.float64
    )


def _convolution_dims(
    x: TensorInfo,
    filters: TensorInfo,
    *bounds: TensorInfo,
    strides: Sequence[int],
    padding: str,
    dilations: Sequence[int] = (),
) -> list[Dims | None]:
    merge_dim(
        x.with_rank(4)[3], filters.with_rank(4, "the filter")[2], "the input's and filter's depths"
    )
    window = Window.of(strides, padding, dilations=dilations)
    return dims_with_range(convolution_dims(x, filters, window), *bounds)


@op(
    "QuantizedConv2D",
    shape=_convolution_dims,
    cost=lambda x, filters, *bounds, out: multiply_adds(filters, out),
)
def convolution(
    x: Array,
    filters: Array,
    *bounds: Array,
    out_type: DType,
    strides: Sequence[int],
    padding: str,
    dilations: Sequence[int] = (),
) -> list[Any]:
    _require_eight_bits(x, filters, out_type)
    window, sizes = Window.of(strides, padding, dilations=dilations), filters.shape[:2]
    require(strides[1] == strides[2], "the strides must be equal")
    require(window.dilations == (1, 1), "dilation is not supported")
    # Unlike Conv2D, it centres the windows when long strides leave rows or columns over.
    top, left = (
        max(length - (count - 1) * strides[1] - size - (padding == "VALID"), 0) // 2
        for length, count, size in zip(
            x.shape[1:3], window.counts(x.shape[1:3], sizes), sizes, strict=True
        )
    )
    zeros = _zero_points(x, filters, bounds)
    # It pads with the code for zero, of which only the low byte is left if the range is negative.
    fill = zeros[0] % 256 - zeros[0] if zeros[0] > 255 else 0
    x, filters = _as_floats(x[:, top:, left:], filters, zeros, math.prod(sizes))
    return _with_product_range(convolve(x, filters, window, fill), bounds)


def _product_dims(
    a: TensorInfo, b: TensorInfo, *bounds: TensorInfo, transpose_a: bool, transpose_b: bool
) -> list[Dims | None]:
    return dims_with_range(
        matmul_dims(a, b, transpose_a=transpose_a, transpose_b=transpose_b), *bounds
    )


@op("QuantizedMatMul", shape=_product_dims, cost=matmul_cost)
def matrix_product(
    a: Array, b: Array, *bounds: Array, Toutput: DType, transpose_a: bool, transpose_b: bool
) -> list[Any]:
    _require_eight_bits(a, b, Toutput)
    _require_nonempty_ranges(bounds)
    zeros = _zero_points(a, b, bounds)
    a, b = a.T if transpose_a else a, b.T if transpose_b else b
    # Every sum is exact, so taking the inner axis in blocks changes nothing but the memory.
    step = max(_BLOCK // max(len(a) + b.shape[1], 1), _FEWEST_ROWS)
    products = (
        blas.matmul(*_as_floats(a[:, at : at + step], b[at : at + step], zeros))
        for at in range(0, max(len(b), 1), step)
    )
    return _with_product_range(reduce(partial(np.add, dtype=np.float64), products), bounds)


def _broadcast_dims(x: TensorInfo, y: TensorInfo, *bounds: TensorInfo) -> list[Dims | None]:
    return dims_with_range(broadcast(x.dims, y.dims), *bounds)


@op("QuantizedMul", shape=_broadcast_dims)
def multiply(x: Array, y: Array, *bounds: Array, Toutput: DType) -> list[Any]:
    _require_eight_bits(x, y, Toutput)
    _require_nonempty_ranges(bounds)
    zero_x, zero_y = np.array(_zero_points(x, y, bounds), np.int64).astype(np.int32)
    codes = _subtract_zero_point(x, zero_x, np.int32) * _subtract_zero_point(y, zero_y, np.int32)
    return _with_product_range(codes, bounds)


def _to_sum_range(codes: Array, low: Array, high: Array, most: np.float32, is_exact: bool) -> Array:
    """Returns int32 codes in the range of a sum.

    TensorFlow converts only the lowest two codes of a tensor, and extends the line through them.
    """
    if is_exact:
        return quantization.quantize_in_double(
            quantization.dequantize_in_double(codes, low, high), -most, most, np.int32
        )
    lowest = quantization.code_range(codes.dtype)[0]
    values = quantization.dequantize_in_double(
        np.array([lowest, lowest + 1], codes.dtype), low, high
    )
    first, second = quantization.quantize_unclamped(values, -most, most, np.int32)

    def on_line(some: Array) -> Array:
        line = first + (some.astype(np.int64) - lowest) * (second - first)
        return np.asarray(np.clip(line, *quantization.code_range(np.int32))).astype(np.int32)

    return quantization.map_codes(on_line, codes)


@op("QuantizedAdd", shape=_broadcast_dims)
def add(x: Array, y: Array, *bounds: Array, Toutput: DType) -> list[Any]:
    _require_eight_bits(x, y, Toutput)
    _require_nonempty_ranges(bounds)
    most = max(abs(as_float32(bound)) for bound in bounds) * np.float32(2**14)
    left = _to_sum_range(x, bounds[0], bounds[1], most, x.size == 1)
    return [
        left + _to_sum_range(y, bounds[2], bounds[3], most, x.size != 1 and y.size == 1),
        -most,
        most,
    ]


def _bias_add_dims(x: TensorInfo, bias: TensorInfo, *bounds: TensorInfo) -> list[Dims | None]:
    return dims_with_range(bias_add_dims(x, bias), *bounds)


@op("QuantizedBiasAdd", shape=_bias_add_dims)
def bias_add(x: Array, bias: Array, *bounds: Array, out_type: DType) -> list[Any]:
    _require_eight_bits(x, bias, out_type)
    low, high, bias_low, bias_high = map(as_float32, bounds)
    most = max(high, -low, bias_high, -bias_low) * np.float32(2**17)
    codes = quantization.requantize_via_floats(x, low, high, -most, most, np.int32)
    offsets = quantization.requantize_via_floats(bias, bias_low, bias_high, -most, most, np.int32)
    codes += offsets + quantization.quantize_in_double(0.0, -most, most, np.int32)
    return [codes, -most, most]
