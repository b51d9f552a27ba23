"""Optionals, which carry values out of the branches and loops that may not compute them."""

from typing import Any

from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError
from tfnb.ops.registry import op
from tfnb.ops.support.variants import Optional
from tfnb.ops.tensor_info import TensorInfo


def _values(optional: Any) -> list[Any] | None:
    if not isinstance(optional, Optional):
        raise OpError("its input is not an optional")
    return optional.values


@op("OptionalNone", shape=lambda: ())
def none() -> Optional:
    return Optional(None)


@op("OptionalFromValue", shape=lambda components: ())
def from_value(components: list[Any]) -> Optional:
    return Optional(components)


@op("OptionalHasValue", shape=lambda optional: ())
def has_value(optional: Any) -> bool:
    return _values(optional) is not None


def _value_dims(optional: TensorInfo, *, output_shapes: tuple[Shape, ...]) -> list[Dims | None]:
    return [shape.dims for shape in output_shapes]


@op("OptionalGetValue", shape=_value_dims)
def get_value(optional: Any) -> list[Any]:
    if (values := _values(optional)) is None:
        raise OpError("it has no value, since its branch was not taken or its loop never ran")
    return values
