"""Reference and resource variables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, merge_shapes, require
from tfnb.ops.families.shapes import shape_info
from tfnb.ops.registry import op
from tfnb.ops.state import State, Variable
from tfnb.ops.tensor_info import HandleData, TensorInfo

# The shared name that tells TensorFlow to share nothing.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


def value_info(variable: TensorInfo) -> TensorInfo:
    """Describes a resource variable's value."""
    return TensorInfo(variable.handle_data.dims if variable.handle_data else None)


def as_variable(value: Any) -> Variable:
    if not isinstance(value, Variable):
        raise OpError("its first input is not a variable")
    return value


def _variable_info(*, shape: Shape, op: str) -> TensorInfo:
    if op == "VarHandleOp":
        return TensorInfo((), handle_data=HandleData(shape.dims))
    # The oldest op writes an unknown shape as it writes a scalar's.
    return TensorInfo(None if op == "Variable" and shape.dims == () else shape.dims)


@op("Variable", "VariableV2", "VarHandleOp", shape=_variable_info)
def variable(*, container: str, shared_name: str, state: State) -> Any:
    name = state.node if shared_name in ("", _ANONYMOUS) else shared_name
    resources = state.session.resources
    if (container, name) not in resources:
        resources[container, name] = state.session.variable(state.node)
    return resources[container, name]


@op("ReadVariableOp", shape=value_info)
def read(resource: Any) -> Array:
    return as_variable(resource).read()


@op("VariableShape", shape=lambda resource: shape_info(value_info(resource)))
def variable_shape(resource: Any) -> Array:
    return np.array(read(resource).shape, np.int64)


@op("IsVariableInitialized", "VarIsInitializedOp", shape=lambda variable: ())
def is_initialized(variable: Any) -> bool:
    return as_variable(variable).has_value


@op("DisableCopyOnRead", shape=lambda resource: [])
def disable_copy_on_read(resource: Any) -> None:
    return None


def _assign_dims(ref: TensorInfo, value: TensorInfo, *, validate_shape: bool = True) -> Dims | None:
    return merge_shapes(ref.dims, value.dims) if validate_shape else value.dims


@op("Assign", shape=_assign_dims)
def assign(ref: Any, value: Array, *, validate_shape: bool = True) -> Variable:
    target = as_variable(ref)
    if validate_shape and target.has_value:
        merge_shapes(target.read().shape, value.shape)
    target.value = value
    return target


def _check_assignable(resource: TensorInfo, value: TensorInfo) -> list[TensorInfo]:
    merge_shapes(value_info(resource).dims, value.dims)
    return []


@op("AssignVariableOp", shape=_check_assignable)
def assign_resource(resource: Any, value: Array, *, validate_shape: bool = False) -> None:
    assign(resource, value, validate_shape=validate_shape)


def _define_update(name: str, combine: Callable[[Array, Array], Array]) -> None:
    @op(name, shape=_assign_dims)
    def update(ref: Any, value: Array) -> Variable:
        merge_shapes(read(ref).shape, value.shape)
        return assign(ref, np.asarray(combine(read(ref), value)))

    @op(f"{name}VariableOp", shape=_check_assignable)
    def update_resource(resource: Any, value: Array) -> None:
        update(resource, value)


_define_update("AssignAdd", np.add)
_define_update("AssignSub", np.subtract)


@op("CountUpTo", shape=lambda ref: ref.with_rank(0))
def count_up_to(ref: Any, *, limit: int) -> Array:
    before = read(ref)
    require(before < limit, f"it has reached its limit of {limit}")
    assign(ref, np.asarray(before + 1, before.dtype))
    return before
