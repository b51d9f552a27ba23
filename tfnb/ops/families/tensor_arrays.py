"""TensorArrays, in which TF1 loops collect their results.

An op that writes returns a scalar, the flow, which orders later reads. Inference hangs what it
knows of the array on that scalar.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.tensor_list import TensorList, drop_first_dim, element_dims, prepend_dim
from tfnb.ops.tensor_info import HandleData, TensorInfo


class TensorArray(TensorList):
    """Holds a TensorArray, which unlike a list changes in place and is written once per element."""

    can_grow = False
    is_uniform = False

    @cached_property
    def gradients(self) -> dict[str, "GradientArray"]:
        """The arrays of its gradients, one for each call of `tf.gradients`."""
        return {}

    def contents(self) -> Iterable[Any]:
        return [*super().contents(), *self.gradients.values()]

    def put(self, index: int, value: Array, *, grow: bool) -> None:
        require(not self.is_written(index), f"element {index} is written twice")
        super().put(index, value, grow=grow)
        if self.is_uniform:
            self.dims = value.shape


class GradientArray(TensorArray):
    """Holds the gradients of a TensorArray's elements, which start as zeros and add up."""

    def __init__(self, forward: TensorArray) -> None:
        super().__init__(forward.element_dtype, forward.dims, len(forward))
        for index in filter(forward.is_written, range(len(forward))):
            super().put(index, self._zeros(forward.get(index).shape), grow=False)

    def put(self, index: int, value: Array, *, grow: bool) -> None:
        if self.is_written(index):
            merge_shapes(self.get(index).shape, value.shape)
            value = np.asarray(self.get(index) + value)
        TensorList.put(self, index, value, grow=grow)


def _versions(name: str) -> list[str]:
    return [f"TensorArray{name}{version}" for version in ("", "V2", "V3")]


def _as_tensor_array(handle: Any) -> TensorArray:
    if not isinstance(handle, TensorArray):
        raise OpError("its first input is not a TensorArray")
    return handle


def _handle_data(handle: TensorInfo, flow: TensorInfo) -> HandleData:
    """Returns what is known of the array's elements.

    A flow that has lost track, such as a constant, says nothing of what was written.
    """
    return flow.handle_data or (handle.handle_data or HandleData()).after_write(None)


def _flow_after_write(handle: TensorInfo, flow: TensorInfo, dims: Dims | None) -> TensorInfo:
    return TensorInfo((), handle_data=_handle_data(handle, flow).after_write(dims))


def _create_infos(
    size: TensorInfo, *, element_shape: Shape, dynamic_size: bool, op: str
) -> list[TensorInfo]:
    handle_data = HandleData(element_shape.dims, None if dynamic_size else size.scalar())
    handle, flow = (
        TensorInfo((2,), handle_data=handle_data),
        TensorInfo((), handle_data=handle_data),
    )
    return [handle, flow] if op.endswith("V3") else [handle]


@op(*_versions(""), shape=_create_infos)
def create(
    size: Array,
    *,
    dtype: DType,
    element_shape: Shape,
    dynamic_size: bool,
    op: str,
    identical_element_shapes: bool = False,
) -> list[Any]:
    array = TensorArray(dtype, element_shape.dims, size.item())
    array.can_grow, array.is_uniform = dynamic_size, identical_element_shapes
    return [array, 0.0] if op.endswith("V3") else [array]


@op(*_versions("Write"), shape=lambda handle, at, x, flow: _flow_after_write(handle, flow, x.dims))
def write(handle: Any, index: Array, value: Array, flow: Array) -> Array:
    _as_tensor_array(handle).put(index.item(), value, grow=handle.can_grow)
    return flow


@op(
    *_versions("Read"),
    shape=lambda handle, at, flow: element_dims(_handle_data(handle, flow), None),
)
def read(handle: Any, index: Array, flow: Array) -> Array:
    return _as_tensor_array(handle).get(index.item())


@op(
    *_versions("Scatter"),
    shape=lambda handle, at, x, flow: _flow_after_write(handle, flow, drop_first_dim(x.dims)),
)
def scatter(handle: Any, indices: Array, value: Array, flow: Array) -> Array:
    _as_tensor_array(handle).scatter(indices, value, grow=handle.can_grow)
    return flow


@op(
    "TensorArrayUnpack",
    shape=lambda handle, x, flow: _flow_after_write(handle, flow, drop_first_dim(x.dims)),
)
def unpack(handle: Any, value: Array, flow: Array) -> Array:
    return scatter(handle, np.arange(len(value)), value, flow)


def _gather_dims(
    handle: TensorInfo, indices: TensorInfo, flow: TensorInfo, *, element_shape: Shape
) -> Dims | None:
    return prepend_dim(
        indices.with_rank(1)[0], element_dims(_handle_data(handle, flow), element_shape.dims)
    )


@op(*_versions("Gather"), shape=_gather_dims)
def gather(handle: Any, indices: Array, flow: Array, *, element_shape: Shape) -> Array:
    return _as_tensor_array(handle).gather(indices.tolist(), element_shape.dims)


def _pack_dims(handle: TensorInfo, flow: TensorInfo, *, element_shape: Shape) -> Dims | None:
    indices = TensorInfo((_handle_data(handle, flow).length,))
    return _gather_dims(handle, indices, flow, element_shape=element_shape)


@op("TensorArrayPack", shape=_pack_dims)
def pack(handle: Any, flow: Array, *, element_shape: Shape) -> Array:
    return _as_tensor_array(handle).gather(range(len(handle)), element_shape.dims)


def _concat_dims(
    handle: TensorInfo, flow: TensorInfo, *, element_shape_except0: Shape
) -> list[Dims | None]:
    handle_data = _handle_data(handle, flow)
    rest = merge_shapes(drop_first_dim(element_dims(handle_data, None)), element_shape_except0.dims)
    return [prepend_dim(None, rest), (handle_data.length,)]


@op(*_versions("Concat"), shape=_concat_dims)
def concat(handle: Any, flow: Array, *, element_shape_except0: Shape) -> list[Array]:
    return _as_tensor_array(handle).concat(prepend_dim(None, element_shape_except0.dims))


@op(
    *_versions("Split"),
    shape=lambda handle, x, lengths, flow: _flow_after_write(
        handle, flow, prepend_dim(None, drop_first_dim(x.dims))
    ),
)
def split(handle: Any, value: Array, lengths: Array, flow: Array) -> Array:
    require(lengths.sum() == len(value), "the lengths do not add up to the tensor's rows")
    for index, part in enumerate(np.split(value, np.cumsum(lengths))[:-1]):
        _as_tensor_array(handle).put(index, part, grow=handle.can_grow)
    return flow


@op(
    *_versions("Size"),
    shape=lambda handle, flow: TensorInfo.of_ints(_handle_data(handle, flow).length),
)
def size(handle: Any, flow: Array) -> int:
    return len(_as_tensor_array(handle))


@op(*_versions("Close"), shape=lambda handle: [])
def close(handle: Any) -> None:
    return None


def _gradient_infos(handle: TensorInfo, flow: TensorInfo, *, op: str) -> list[TensorInfo]:
    gradients = TensorInfo((2,), handle_data=handle.handle_data)
    return [gradients, TensorInfo(())] if op.endswith("V3") else [gradients]


@op(*_versions("Grad"), shape=_gradient_infos)
def gradient_array(handle: Any, flow: Array, *, source: str, op: str) -> list[Any]:
    forward = _as_tensor_array(handle)
    if source not in forward.gradients:
        forward.gradients[source] = GradientArray(forward)
    gradients = forward.gradients[source]
    return [gradients, flow] if op.endswith("V3") else [gradients]
