"""TensorLists, in which TF2 loops collect their results."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, require, same, same_dim, total
from tfnb.ops.registry import op
from tfnb.ops.support.tensor_list import Items, item_dims, prefixed, rest_of
from tfnb.ops.tensor_info import Contents, TensorInfo


def _stated(element_shape: TensorInfo) -> Dims | None:
    """A scalar -1 is an unknown rank, and -1 in a vector an unknown dimension."""
    dims = element_shape.ints() if element_shape.rank == 1 else None
    return dims and tuple(None if dim is None or dim < 0 else dim for dim in dims)


def _given(element_shape: Array) -> Dims | None:
    return _stated(TensorInfo.of(element_shape))


def _contents(handle: TensorInfo) -> Contents:
    return handle.contents or Contents()


def _holding(contents: Contents) -> TensorInfo:
    return TensorInfo((), contents=contents)


def _item_dims(handle: TensorInfo, element_shape: TensorInfo) -> Dims | None:
    return item_dims(_contents(handle), _stated(element_shape))


def _copy(handle: Any) -> Items:
    """Lists are values: an op that changes one returns another."""
    return _list(handle).copy()


def _list(handle: Any) -> Items:
    if not isinstance(handle, Items):
        raise OpError("its first input is not a TensorList")
    return handle


def _new(element_shape: Array, dtype: DType, values: Iterable[Array]) -> Items:
    items = Items(dtype, _given(element_shape))
    for value in values:
        items.append(value)
    return items


@op("EmptyTensorList", shape=lambda shape, most: _holding(Contents(_stated(shape), 0)))
def empty(element_shape: Array, most: Array, *, element_dtype: DType) -> Items:
    return Items(element_dtype, _given(element_shape), most=None if most < 0 else int(most))


@op("TensorListReserve", shape=lambda shape, n: _holding(Contents(_stated(shape), n.scalar())))
def reserve(element_shape: Array, count: Array, *, element_dtype: DType) -> Items:
    return Items(element_dtype, _given(element_shape), int(count))


def _from_tensor_fact(tensor: TensorInfo, element_shape: TensorInfo) -> TensorInfo:
    dims, length = _stated(element_shape), tensor.dims[0] if tensor.dims else None
    return _holding(Contents(dims, length).storing(same(dims, rest_of(tensor.dims))))


@op("TensorListFromTensor", shape=_from_tensor_fact)
def from_tensor(tensor: Array, element_shape: Array, *, element_dtype: DType) -> Items:
    return _new(element_shape, element_dtype, (tensor[at, ...] for at in range(len(tensor))))


def _stack_dims(handle: TensorInfo, element_shape: TensorInfo, *, num_elements: int) -> Dims | None:
    stated = None if num_elements < 0 else num_elements
    length = same_dim(_contents(handle).length, stated, "the list's length and num_elements")
    return prefixed(length, _item_dims(handle, element_shape))


@op("TensorListStack", shape=_stack_dims)
def stack(handle: Any, element_shape: Array, *, num_elements: int) -> Array:
    count = len(_list(handle))
    require(num_elements in (-1, count), f"the list has {count} elements, not {num_elements}")
    return _list(handle).gather(range(count), _given(element_shape))


@op(
    "TensorListGather",
    shape=lambda handle, at, shape: prefixed(at.ranked(1)[0], _item_dims(handle, shape)),
)
def gather(handle: Any, indices: Array, element_shape: Array) -> Array:
    return _list(handle).gather(indices.tolist(), _given(element_shape))


@op("TensorListGetItem", shape=lambda handle, index, shape: _item_dims(handle, shape))
def get_item(handle: Any, index: Array, element_shape: Array) -> Array:
    return _list(handle).get(int(index), _given(element_shape))


def _set_fact(
    handle: TensorInfo,
    index: TensorInfo,
    item: TensorInfo,
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> TensorInfo:
    contents = _contents(handle).storing(same(_contents(handle).dims, item.dims))
    return _holding(contents._replace(length=None) if resize_if_index_out_of_bounds else contents)


@op("TensorListSetItem", shape=_set_fact)
def set_item(
    handle: Any, index: Array, item: Array, *, resize_if_index_out_of_bounds: bool = False
) -> Items:
    items = _copy(handle)
    items.put(int(index), item, grow=resize_if_index_out_of_bounds)
    return items


def _grown(handle: TensorInfo, by: int) -> Contents:
    return _contents(handle)._replace(length=total([_contents(handle).length, by]))


@op("TensorListPushBack", shape=lambda handle, item: _holding(_grown(handle, 1).storing(item.dims)))
def push_back(handle: Any, item: Array) -> Items:
    items = _copy(handle)
    items.append(item)
    return items


@op(
    "TensorListPopBack",
    shape=lambda handle, shape: [_holding(_grown(handle, -1)), _item_dims(handle, shape)],
)
def pop_back(handle: Any, element_shape: Array) -> list[Any]:
    items = _copy(handle)
    require(len(items), "the list is empty")
    last = items.get(len(items) - 1, _given(element_shape))
    items.resize(len(items) - 1)
    return [items, last]


@op("TensorListLength", shape=lambda handle: TensorInfo.of_ints(_contents(handle).length))
def length(handle: Any) -> int:
    return len(_list(handle))


@op("TensorListElementShape", shape=lambda handle: None)
def element_shape_of(handle: Any) -> Any:
    dims = _list(handle).dims
    return np.array(-1 if dims is None else [-1 if dim is None else dim for dim in dims])


@op(
    "TensorListResize",
    shape=lambda handle, size: _holding(_contents(handle)._replace(length=size.scalar())),
)
def resize(handle: Any, size: Array) -> Items:
    items = _copy(handle)
    items.resize(int(size))
    return items


def _scatter_fact(
    tensor: TensorInfo, indices: TensorInfo, element_shape: TensorInfo, *_: TensorInfo
) -> TensorInfo:
    return _holding(Contents(_stated(element_shape)).storing(rest_of(tensor.dims)))


@op("TensorListScatter", "TensorListScatterV2", shape=_scatter_fact)
def scatter(
    tensor: Array, indices: Array, element_shape: Array, count: Any = -1, *, element_dtype: DType
) -> Items:
    items = Items(element_dtype, _given(element_shape), max(int(count), 0))
    items.scatter(indices, tensor, grow=count < 0)
    return items


def _scatter_into_fact(handle: TensorInfo, tensor: TensorInfo, indices: TensorInfo) -> TensorInfo:
    return _holding(_contents(handle)._replace(length=None).storing(rest_of(tensor.dims)))


@op("TensorListScatterIntoExistingList", shape=_scatter_into_fact)
def scatter_into(handle: Any, tensor: Array, indices: Array) -> Items:
    items = _copy(handle)
    items.scatter(indices, tensor, grow=True)
    return items


def _concat_dims(handle: TensorInfo, *_: TensorInfo) -> list[Dims | None]:
    contents = _contents(handle)
    return [prefixed(None, rest_of(item_dims(contents, None))), (contents.length,)]


@op("TensorListConcat", shape=_concat_dims)
def concat(handle: Any, *, element_shape: Shape) -> list[Array]:
    return _list(handle).concatenated(element_shape.dims)


@op("TensorListConcatV2", shape=_concat_dims)
def concat_v2(handle: Any, element_shape: Array, leading_dims: Array) -> list[Array]:
    return _list(handle).concatenated(_given(element_shape), leading_dims.tolist())


def _split_fact(tensor: TensorInfo, element_shape: TensorInfo, lengths: TensorInfo) -> TensorInfo:
    contents = Contents(None, lengths.ranked(1)[0])
    return _holding(contents.storing(prefixed(None, rest_of(tensor.dims))))


@op("TensorListSplit", shape=_split_fact)
def split(tensor: Array, element_shape: Array, lengths: Array, *, element_dtype: DType) -> Items:
    require(lengths.sum() == len(tensor), "the lengths do not add up to the tensor's rows")
    return _new(element_shape, element_dtype, np.split(tensor, np.cumsum(lengths))[:-1])
