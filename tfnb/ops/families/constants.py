"""Constants, placeholders and ops that pass a tensor on."""

import sys
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.ops.dims import Dims, OpError, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo

# Floats matter to shapes only as scales and bounds, so more than a few are weights.
_MAX_EVALUATED_FLOATS = 8


def _constant_info(*, value: Tensor) -> TensorInfo:
    most = _MAX_EVALUATED_FLOATS if value.dtype.is_floating else MAX_EVALUATED_ELEMENTS
    if value.size > most or not value.dtype.is_numeric or value.defect():
        return TensorInfo(tuple(dim if dim >= 0 else None for dim in value.shape))
    return TensorInfo.of(value.numpy())


@op("Const", "HostConst", shape=_constant_info)
def constant(*, value: Tensor) -> Array:
    return value.numpy()


@shape_only("Placeholder", "PlaceholderV2")
def placeholder(*, shape: Shape) -> Dims | None:
    return shape.dims


@op("PlaceholderWithDefault", shape=lambda default, *, shape: shape.dims, evaluated=False)
def placeholder_with_default(default: Array) -> Array:
    return default


@op(
    *("Identity", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy"),
    *("GuaranteeConst", "DebugGradientIdentity"),
    shape=lambda x: x,
)
def identity(x: Any) -> Any:
    return x


@op("IdentityN", shape=lambda xs: list(xs))
def identity_n(xs: list[Any]) -> list[Any]:
    return xs


@op("NoOp", "ControlTrigger", shape=list)
def no_op() -> None:
    return None


@op("EnsureShape", shape=lambda x, *, shape: merge_shapes(x.dims, shape.dims))
def ensure_shape(x: Array) -> Array:
    return x


@op("CheckNumerics", "CheckNumericsV2", shape=lambda x: x)
def check_numerics(x: Array, *, message: str) -> Array:
    require(np.isfinite(x).all(), f"a value is NaN or infinite: {message}")
    return x


def _format_values(values: list[Array]) -> str:
    items = (value.ravel()[:6].tolist() for value in values)
    return " ".join(
        item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        for listed in items
        for item in listed
    )


@op("Assert", shape=lambda condition, data: [])
def assertion(condition: Array, data: list[Array]) -> None:
    if not condition.all():
        raise OpError(f"the graph's own assertion failed: {_format_values(data)}")


@op("Print", shape=lambda x, data: x, evaluated=False)
def print_and_pass(x: Array, data: list[Array], *, message: str) -> Array:
    print(repr(message + _format_values(data))[1:-1], file=sys.stderr)
    return x
