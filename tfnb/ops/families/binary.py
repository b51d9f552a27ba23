"""Element-wise arithmetic on several tensors."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, require
from tfnb.ops.registry import InPlaceKernel, OpFunction, op
from tfnb.ops.support import special, variants
from tfnb.ops.support.arithmetic import (
    broadcast_dims,
    is_integer,
    scalar_or_equal_dims,
    truncate_divide,
    upcast,
)
from tfnb.ops.support.arrays import with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

_Function = Callable[[Array, Array], Any]


def _division_kernel(integers: _Function, floats: _Function) -> _Function:
    def divide(x: Array, y: Array) -> Any:
        if not is_integer(x):
            return floats(x, y)
        require(x.size == 0 or y.all(), "it divides an integer by zero")
        return integers(x, y)

    return divide


def _power(x: Array, y: Array) -> Any:
    require(not (is_integer(y) and x.size and (y < 0).any()), "an integer's power is negative")
    # NumPy's general power is many times slower, and GELU's usual approximation takes a cube.
    if y.ndim == 0 and y.item() in (2, 3):
        return x * x if y == 2 else x * x * x
    return np.power(x, y)


def _squared_difference(x: Array, y: Array) -> Any:
    difference = x - y
    difference *= difference.conj() if x.dtype.kind == "c" else difference
    return difference


def _clamp_shift(y: Array) -> Any:
    return np.clip(y, y.dtype.type(0), y.dtype.type(8 * y.itemsize - 1))


_FUNCTIONS: dict[str, _Function] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _division_kernel(truncate_divide, np.divide),
    "RealDiv": _division_kernel(truncate_divide, np.divide),
    "TruncateDiv": _division_kernel(truncate_divide, lambda x, y: np.trunc(x / y)),
    # NumPy's floor_divide rounds the exact quotient, and TensorFlow the computed one.
    "FloorDiv": _division_kernel(np.floor_divide, lambda x, y: np.floor(x / y)),
    "FloorMod": _division_kernel(np.mod, np.mod),
    "Mod": _division_kernel(np.fmod, np.fmod),
    "TruncateMod": _division_kernel(np.fmod, np.fmod),
    "DivNoNan": lambda x, y: np.where(y == 0, y, x / y),
    "MulNoNan": lambda x, y: np.where(y == 0, y, x * y),
    "Xdivy": lambda x, y: np.where(x == 0, x, x / y),
    "Xlogy": lambda x, y: np.where(x == 0, x, x * np.log(y)),
    "Xlog1py": lambda x, y: np.where(x == 0, x, x * np.log1p(y)),
    "Pow": _power,
    "SquaredDifference": _squared_difference,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Atan2": np.arctan2,
    "NextAfter": np.nextafter,
    "Igamma": special.igamma,
    "Igammac": special.igammac,
    "Zeta": special.zeta,
    "Polygamma": special.polygamma,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "LeftShift": lambda x, y: np.left_shift(x, _clamp_shift(y)),
    "RightShift": lambda x, y: np.right_shift(x, _clamp_shift(y)),
}


def _in_place(*, op: str) -> InPlaceKernel | None:
    """Serves the four basic operations, which round alike in all of NumPy's loops."""
    if op not in ("Add", "AddV2", "Sub", "Mul", "RealDiv"):
        return None
    return lambda x, y: [(np.divide if op == "RealDiv" else _FUNCTIONS[op], y)]


@op(
    *_FUNCTIONS,
    shape=broadcast_dims,
    shortcut=lambda x, y, *, op: _FUNCTIONS[op],
    in_place=_in_place,
    elementwise=True,
)
def binary(x: Array, y: Array, *, op: str) -> Any:
    return _FUNCTIONS[op](upcast(x), upcast(y))


@op("Complex", shape=broadcast_dims, elementwise=True)
def to_complex(real: Array, imaginary: Array) -> Array:
    """Builds complex numbers by assigning their two parts.

    Multiplying by 1j would turn an infinity into NaN.
    """
    shape = np.broadcast_shapes(real.shape, imaginary.shape)
    result = np.empty(shape, f"c{2 * real.itemsize}")
    result.real[...], result.imag[...] = real, imaginary
    return result


@op("Betainc", shape=scalar_or_equal_dims)
def betainc(a: Array, b: Array, x: Array) -> Array:
    return special.betainc(a, b, x)


def _add_n_info(xs: list[TensorInfo], *, shape: Shape | None = None) -> TensorInfo:
    dims = merge_shapes(shape.dims if shape is not None else None, *(x.dims for x in xs))
    return TensorInfo(dims, handle_data=xs[0].handle_data)


@op("AddN", "AccumulateNV2", shape=_add_n_info, elementwise=True)
def add_n(xs: list[Any]) -> Any:
    if not all(isinstance(x, np.ndarray) for x in xs):
        return functools.reduce(variants.add, xs)
    return functools.reduce(np.add, map(upcast, xs))


def _channel_axis(data_format: str) -> int:
    return 1 if data_format.startswith("NC") else -1


def bias_add_dims(x: TensorInfo, bias: TensorInfo, *, data_format: str = "NHWC") -> Dims | None:
    (channels,) = bias.with_rank(1, "the bias")
    if (known := with_rank_at_least(x, 2)) is None:
        return None
    dims, axis = list(known), _channel_axis(data_format)
    dims[axis] = merge_dim(dims[axis], channels, "the channels of the input and the bias")
    return tuple(dims)


def _bias_shortcut(*inputs: TensorInfo, data_format: str = "NHWC") -> OpFunction | None:
    return np.add if _channel_axis(data_format) == -1 else None


def _bias_in_place(*, data_format: str = "NHWC") -> InPlaceKernel | None:
    return _in_place(op="Add") if _channel_axis(data_format) == -1 else None


@op("BiasAdd", "BiasAddV1", shape=bias_add_dims, shortcut=_bias_shortcut, in_place=_bias_in_place)
def bias_add(x: Array, bias: Array, *, data_format: str = "NHWC") -> Any:
    if _channel_axis(data_format) == 1:
        bias = bias.reshape(bias.shape + (1,) * (x.ndim - 2))
    return upcast(x) + upcast(bias)


def _bias_gradient_dims(dy: TensorInfo, *, data_format: str) -> Dims:
    dims = with_rank_at_least(dy, 2)
    return (dims[_channel_axis(data_format)] if dims else None,)


@op("BiasAddGrad", shape=_bias_gradient_dims)
def bias_add_gradient(dy: Array, *, data_format: str) -> Any:
    channels_first = np.moveaxis(upcast(dy), _channel_axis(data_format), 0)
    return channels_first.sum(tuple(range(1, dy.ndim)))


def _clip_dims(x: TensorInfo, low: TensorInfo, high: TensorInfo) -> Dims | None:
    """Returns the input's shape. Each bound must be a scalar or have that shape."""
    return merge_shapes(x.dims, low.dims or None, high.dims or None)


@op("ClipByValue", shape=_clip_dims, elementwise=True)
def clip_by_value(x: Array, low: Array, high: Array) -> Any:
    return np.maximum(np.minimum(upcast(x), upcast(high)), upcast(low))
