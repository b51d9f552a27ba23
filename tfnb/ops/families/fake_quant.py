"""Simulated quantization: floats that are rounded as if they had been quantized."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_shapes, require
from tfnb.ops.families.quantize import code_scales, range_dims, reshape_bound
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.quantization import require_scalar_bounds, round_half_away
from tfnb.ops.tensor_info import TensorInfo

_HALF = np.float32(0.5)


def _nudge_range(low: Any, high: Any, bits: int, is_narrow: bool) -> tuple[Array, Array, Array]:
    """Returns a range shifted so that zero has a code, and its step."""
    require(2 <= bits <= 16, f"num_bits must be from 2 to 16, not {bits}")
    lowest, highest = np.float32(is_narrow), np.float32(2**bits - 1)
    step = (high - low) / (highest - lowest)
    zero = round_half_away(np.clip(lowest - low / step, lowest, highest))
    return (lowest - zero) * step, (highest - zero) * step, step


def _nudge_attr_range(
    low: float, high: float, bits: int, is_narrow: bool
) -> tuple[Array, Array, Array]:
    require(low < high, f"min must be below max, but they are {low:g} and {high:g}")
    return _nudge_range(np.float32(low), np.float32(high), bits, is_narrow)


@op("FakeQuantWithMinMaxArgs", shape=lambda x: x.dims)
def fake_quant_args(x: Array, *, min: float, max: float, num_bits: int, narrow_range: bool) -> Any:
    low, high, step = _nudge_attr_range(min, max, num_bits, narrow_range)
    # Only this form multiplies by the reciprocal, which decides some ties differently.
    return np.floor((np.clip(x, low, high) - low) * (np.float32(1) / step) + _HALF) * step + low


@op(
    "FakeQuantWithMinMaxArgsGradient", shape=lambda gradient, x: merge_shapes(gradient.dims, x.dims)
)
def fake_quant_args_gradient(
    gradient: Array, x: Array, *, min: float, max: float, num_bits: int, narrow_range: bool
) -> Any:
    low, high, _ = _nudge_attr_range(min, max, num_bits, narrow_range)
    return gradient * ((x >= low) & (x <= high))


def _vars_dims(x: TensorInfo, low: TensorInfo, high: TensorInfo, *, op: str) -> list[Dims | None]:
    """Returns the shapes of the input and of the range's bounds."""
    if "PerChannel" not in op:
        return [x.dims, low.with_rank(0, "the minimum"), high.with_rank(0, "the maximum")]
    require(x.rank != 0, "the input must have channels, but is a scalar")
    bounds = merge_shapes(
        low.with_rank(1, "the minimum"), high.with_rank(1, "the maximum"), x.dims and x.dims[-1:]
    )
    return [x.dims and bounds and (*x.dims[:-1], *bounds), bounds, bounds]


@op(
    *("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"),
    shape=lambda x, low, high, *, op: _vars_dims(x, low, high, op=op)[0],
)
def fake_quant_vars(
    x: Array, low: Array, high: Array, *, num_bits: int, narrow_range: bool
) -> Array:
    is_unset = (low == 0) & (high == 0)
    low, high, step = _nudge_range(low, high, num_bits, narrow_range)
    rounded = np.floor((np.clip(x, low, high) - low) / step + _HALF) * step + low
    return np.where(is_unset, np.float32(0), rounded) if is_unset.any() else rounded


def _vars_gradient_dims(
    gradient: TensorInfo, x: TensorInfo, low: TensorInfo, high: TensorInfo, *, op: str
) -> list[Dims | None]:
    return _vars_dims(TensorInfo(merge_shapes(gradient.dims, x.dims)), low, high, op=op)


@op(
    *("FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannelGradient"),
    shape=_vars_gradient_dims,
)
def fake_quant_vars_gradient(
    gradient: Array, x: Array, low: Array, high: Array, *, num_bits: int, narrow_range: bool
) -> list[Any]:
    is_set, axes = (low != 0) | (high != 0), tuple(range(x.ndim - low.ndim))
    low, high, _ = _nudge_range(low, high, num_bits, narrow_range)
    is_inside = ((x >= low) & (x <= high)) | ~is_set
    beyond = (np.sum(gradient * (side & is_set), axes) for side in (x < low, x > high))
    return [gradient * is_inside, *beyond]


def _round_trip_dims(
    x: TensorInfo, low: TensorInfo, high: TensorInfo, *bits: TensorInfo, axis: int = -1
) -> Dims | None:
    ranges = range_dims(x, low, high, axis)
    require_scalar_bounds(*bits)
    return (*x.dims[:axis], *ranges, *x.dims[axis + 1 :]) if x.dims and ranges else x.dims


@op("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4", shape=_round_trip_dims)
def quantize_and_dequantize(
    x: Array,
    low: Array,
    high: Array,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
) -> Any:
    most_bits = 62 - signed_input
    require(0 < num_bits <= most_bits, f"num_bits must be from 1 to {most_bits}, not {num_bits}")
    require(round_mode in ("HALF_TO_EVEN", "HALF_UP"), f"there is no round mode {round_mode!r}")
    x = upcast(x)
    if range_given:
        low, high = (reshape_bound(upcast(bound), axis, x.ndim) for bound in (low, high))
        require((low <= high).all(), "the range's maximum is below its minimum")
    else:
        others = tuple(at for at in range(x.ndim) if at != axis)
        low = x.min(others, keepdims=True, initial=np.inf)
        high = x.max(others, keepdims=True, initial=-np.inf)
    lowest = narrow_range - 2 ** (num_bits - 1) if signed_input else 0
    highest, kind = 2 ** (num_bits - signed_input) - 1, x.dtype.type
    # The end that needs the larger step stays, and the other moves outwards.
    below, above = code_scales(low, high, lowest, highest)
    keeps_low = below < above
    step = np.where(keeps_low, low / kind(lowest), high / kind(highest))
    if range_given:
        x = np.minimum(x, np.where(keeps_low, kind(highest) * step, high))
        x = np.maximum(x, np.where(keeps_low, low, kind(lowest) * step))
    codes = x * np.minimum(below, above)
    return (np.rint(codes) if round_mode == "HALF_TO_EVEN" else np.floor(codes + kind(0.5))) * step


@op("QuantizeAndDequantize", shape=lambda x: x.dims)
def quantize_and_dequantize_v1(
    x: Array,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    input_min: float,
    input_max: float,
) -> Any:
    low, high = np.asarray(input_min, x.dtype), np.asarray(input_max, x.dtype)
    return quantize_and_dequantize(
        x, low, high, signed_input=signed_input, num_bits=num_bits, range_given=range_given
    )


@op("QuantizeAndDequantizeV3", shape=_round_trip_dims)
def quantize_and_dequantize_v3(
    x: Array,
    low: Array,
    high: Array,
    bits: Array,
    *,
    signed_input: bool,
    range_given: bool,
    narrow_range: bool = False,
    axis: int = -1,
) -> Any:
    flags: dict[str, Any] = {"signed_input": signed_input, "range_given": range_given}
    return quantize_and_dequantize(
        x, low, high, num_bits=bits.item(), narrow_range=narrow_range, axis=axis, **flags
    )


def _round_trip_gradient_dims(
    gradient: TensorInfo, x: TensorInfo, low: TensorInfo, high: TensorInfo, *, axis: int
) -> list[Dims | None]:
    both = TensorInfo(merge_shapes(gradient.dims, x.dims))
    ranges = range_dims(both, low, high, axis)
    return [_round_trip_dims(both, low, high, axis=axis), ranges, ranges]


@op("QuantizeAndDequantizeV4Grad", shape=_round_trip_gradient_dims)
def quantize_and_dequantize_gradient(
    gradient: Array, x: Array, low: Array, high: Array, *, axis: int
) -> list[Any]:
    is_inside = (x >= reshape_bound(low, axis, x.ndim)) & (x <= reshape_bound(high, axis, x.ndim))
    return [gradient * is_inside, *[np.zeros(() if axis == -1 else low.shape)] * 2]
