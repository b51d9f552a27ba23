"""TensorArrays, in which TF1 loops collect their results.

An op that writes returns a scalar, the flow, which orders later reads. Inference hangs what it
knows of the array on that scalar.
"""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, require, same
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.tensor_list import Items, item_dims, prefixed, rest_of
from tfnb.ops.tensor_info import Contents, TensorInfo


class TensorArray(Items):
    """Unlike a list, it is changed in place, and each element is written once."""

    can_grow = False
    is_uniform = False

    def put(self, index: int, value: Array, *, grow: bool) -> None:
        require(not self.is_written(index), f"element {index} is written twice")
        super().put(index, value, grow=grow)
        if self.is_uniform:
            self.dims = value.shape


def _versions(name: str) -> list[str]:
    return [f"TensorArray{name}{version}" for version in ("", "V2", "V3")]


def _array(handle: Any) -> TensorArray:
    if not isinstance(handle, TensorArray):
        raise OpError("its first input is not a TensorArray")
    return handle


def _contents(handle: TensorInfo, flow: TensorInfo) -> Contents:
    """A flow that has lost track, such as a constant, says nothing of what was written."""
    return flow.contents or (handle.contents or Contents()).storing(None)


def _stored(handle: TensorInfo, flow: TensorInfo, dims: Dims | None) -> TensorInfo:
    return TensorInfo((), contents=_contents(handle, flow).storing(dims))


def _new_facts(
    size: TensorInfo, *, element_shape: Shape, dynamic_size: bool, op: str
) -> list[TensorInfo]:
    contents = Contents(element_shape.dims, None if dynamic_size else size.scalar())
    return [TensorInfo((2,), contents=contents), TensorInfo((), contents=contents)][
        : 1 + op.endswith("V3")
    ]


@op(*_versions(""), shape=_new_facts)
def new(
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
    return [array, 0.0][: 1 + op.endswith("V3")]


@op(*_versions("Write"), shape=lambda handle, at, x, flow: _stored(handle, flow, x.dims))
def write(handle: Any, index: Array, value: Array, flow: Array) -> Array:
    _array(handle).put(index.item(), value, grow=handle.can_grow)
    return flow


@op(*_versions("Read"), shape=lambda handle, at, flow: item_dims(_contents(handle, flow), None))
def read(handle: Any, index: Array, flow: Array) -> Array:
    return _array(handle).get(index.item())


@op(*_versions("Scatter"), shape=lambda handle, at, x, flow: _stored(handle, flow, rest_of(x.dims)))
def scatter(handle: Any, indices: Array, value: Array, flow: Array) -> Array:
    _array(handle).scatter(indices, value, grow=handle.can_grow)
    return flow


@op("TensorArrayUnpack", shape=lambda handle, x, flow: _stored(handle, flow, rest_of(x.dims)))
def unpack(handle: Any, value: Array, flow: Array) -> Array:
    return scatter(handle, np.arange(len(value)), value, flow)


def _gather_dims(
    handle: TensorInfo, indices: TensorInfo, flow: TensorInfo, *, element_shape: Shape
) -> Dims | None:
    return prefixed(indices.ranked(1)[0], item_dims(_contents(handle, flow), element_shape.dims))


@op(*_versions("Gather"), shape=_gather_dims)
def gather(handle: Any, indices: Array, flow: Array, *, element_shape: Shape) -> Array:
    return _array(handle).gather(indices.tolist(), element_shape.dims)


def _pack_dims(handle: TensorInfo, flow: TensorInfo, *, element_shape: Shape) -> Dims | None:
    indices = TensorInfo((_contents(handle, flow).length,))
    return _gather_dims(handle, indices, flow, element_shape=element_shape)


@op("TensorArrayPack", shape=_pack_dims)
def pack(handle: Any, flow: Array, *, element_shape: Shape) -> Array:
    return _array(handle).gather(range(len(handle)), element_shape.dims)


def _concat_dims(
    handle: TensorInfo, flow: TensorInfo, *, element_shape_except0: Shape
) -> list[Dims | None]:
    contents = _contents(handle, flow)
    rest = same(rest_of(item_dims(contents, None)), element_shape_except0.dims)
    return [prefixed(None, rest), (contents.length,)]


@op(*_versions("Concat"), shape=_concat_dims)
def concat(handle: Any, flow: Array, *, element_shape_except0: Shape) -> list[Array]:
    return _array(handle).concatenated(prefixed(None, element_shape_except0.dims))


@op(
    *_versions("Split"),
    shape=lambda handle, x, lengths, flow: _stored(handle, flow, prefixed(None, rest_of(x.dims))),
)
def split(handle: Any, value: Array, lengths: Array, flow: Array) -> Array:
    require(lengths.sum() == len(value), "the lengths do not add up to the tensor's rows")
    for index, part in enumerate(np.split(value, np.cumsum(lengths))[:-1]):
        _array(handle).put(index, part, grow=handle.can_grow)
    return flow


@op(
    *_versions("Size"),
    shape=lambda handle, flow: TensorInfo.of_ints(_contents(handle, flow).length),
)
def size(handle: Any, flow: Array) -> int:
    return len(_array(handle))


@op(*_versions("Close"), shape=lambda handle: [])
def close(handle: Any) -> None:
    return None


@shape_only("TensorArrayGradV3")
def gradient_array(handle: TensorInfo, flow: TensorInfo) -> list[TensorInfo]:
    return [TensorInfo((2,), contents=handle.contents), TensorInfo(())]
