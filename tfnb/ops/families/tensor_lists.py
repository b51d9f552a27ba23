"""TensorLists, in which TF2 loops collect their results."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, dim_sum, merge_dim, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.tensor_list import TensorList, drop_first_dim, element_dims, prepend_dim
from tfnb.ops.tensor_info import HandleData, TensorInfo


def _element_shape_dims(element_shape: TensorInfo) -> Dims | None:
    """Returns the shape that an `element_shape` input states.

    A scalar -1 is an unknown rank, and -1 in a vector an unknown dimension.
    """
    dims = element_shape.ints() if element_shape.rank == 1 else None
    return dims and tuple(None if dim is None or dim < 0 else dim for dim in dims)


def _element_shape_value(element_shape: Array) -> Dims | None:
    if element_shape.ndim != 1:
        return None
    return tuple([None if dim < 0 else dim for dim in element_shape.tolist()])


def _handle_data(handle: TensorInfo) -> HandleData:
    return handle.handle_data or HandleData()


def _list_info(handle_data: HandleData) -> TensorInfo:
    return TensorInfo((), handle_data=handle_data)


def _element_dims(handle: TensorInfo, element_shape: TensorInfo) -> Dims | None:
    return element_dims(_handle_data(handle), _element_shape_dims(element_shape))


def _copy(handle: Any) -> TensorList:
    """Returns a copy to change. Lists are values: an op that changes one returns another."""
    return _as_list(handle).copy()


def _as_list(handle: Any) -> TensorList:
    if not isinstance(handle, TensorList):
        raise OpError("its first input is not a TensorList")
    return handle


def _build_list(element_shape: Array, dtype: DType, values: Iterable[Array]) -> TensorList:
    listed = list(values)
    items = TensorList(dtype, _element_shape_value(element_shape), len(listed))
    for index, value in enumerate(listed):
        items.put(index, value, grow=False)
    return items


@op(
    "EmptyTensorList",
    shape=lambda shape, most: _list_info(HandleData(_element_shape_dims(shape), 0)),
)
def empty(element_shape: Array, most: Array, *, element_dtype: DType) -> TensorList:
    return TensorList(
        element_dtype,
        _element_shape_value(element_shape),
        max_length=None if most < 0 else int(most),
    )


@op(
    "TensorListReserve",
    shape=lambda shape, n: _list_info(HandleData(_element_shape_dims(shape), n.scalar())),
)
def reserve(element_shape: Array, count: Array, *, element_dtype: DType) -> TensorList:
    return TensorList(element_dtype, _element_shape_value(element_shape), int(count))


def _from_tensor_info(tensor: TensorInfo, element_shape: TensorInfo) -> TensorInfo:
    dims, length = _element_shape_dims(element_shape), tensor.dims[0] if tensor.dims else None
    return _list_info(
        HandleData(dims, length).after_write(merge_shapes(dims, drop_first_dim(tensor.dims)))
    )


@op("TensorListFromTensor", shape=_from_tensor_info)
def from_tensor(tensor: Array, element_shape: Array, *, element_dtype: DType) -> TensorList:
    return _build_list(element_shape, element_dtype, (tensor[at, ...] for at in range(len(tensor))))


def _stack_dims(handle: TensorInfo, element_shape: TensorInfo, *, num_elements: int) -> Dims | None:
    stated = None if num_elements < 0 else num_elements
    length = merge_dim(_handle_data(handle).length, stated, "the list's length and num_elements")
    return prepend_dim(length, _element_dims(handle, element_shape))


@op("TensorListStack", shape=_stack_dims)
def stack(handle: Any, element_shape: Array, *, num_elements: int) -> Array:
    count = len(_as_list(handle))
    require(num_elements in (-1, count), f"the list has {count} elements, not {num_elements}")
    return _as_list(handle).gather(range(count), _element_shape_value(element_shape))


@op(
    "TensorListGather",
    shape=lambda handle, at, shape: prepend_dim(at.with_rank(1)[0], _element_dims(handle, shape)),
)
def gather(handle: Any, indices: Array, element_shape: Array) -> Array:
    return _as_list(handle).gather(indices.tolist(), _element_shape_value(element_shape))


@op("TensorListGetItem", shape=lambda handle, index, shape: _element_dims(handle, shape))
def get_item(handle: Any, index: Array, element_shape: Array) -> Array:
    return _as_list(handle).get(int(index), _element_shape_value(element_shape))


def _set_item_info(
    handle: TensorInfo,
    index: TensorInfo,
    item: TensorInfo,
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> TensorInfo:
    handle_data = _handle_data(handle).after_write(
        merge_shapes(_handle_data(handle).dims, item.dims)
    )
    return _list_info(
        handle_data._replace(length=None) if resize_if_index_out_of_bounds else handle_data
    )


@op("TensorListSetItem", shape=_set_item_info)
def set_item(
    handle: Any, index: Array, item: Array, *, resize_if_index_out_of_bounds: bool = False
) -> TensorList:
    items = _copy(handle)
    items.put(int(index), item, grow=resize_if_index_out_of_bounds)
    return items


def _with_length_changed(handle: TensorInfo, by: int) -> HandleData:
    return _handle_data(handle)._replace(length=dim_sum([_handle_data(handle).length, by]))


@op(
    "TensorListPushBack",
    shape=lambda handle, item: _list_info(_with_length_changed(handle, 1).after_write(item.dims)),
)
def push_back(handle: Any, item: Array) -> TensorList:
    items = _copy(handle)
    items.append(item)
    return items


@op(
    "TensorListPopBack",
    shape=lambda handle, shape: [
        _list_info(_with_length_changed(handle, -1)),
        _element_dims(handle, shape),
    ],
)
def pop_back(handle: Any, element_shape: Array) -> list[Any]:
    items = _copy(handle)
    require(len(items), "the list is empty")
    last = items.get(len(items) - 1, _element_shape_value(element_shape))
    items.resize(len(items) - 1)
    return [items, last]


@op("TensorListLength", shape=lambda handle: TensorInfo.of_ints(_handle_data(handle).length))
def length(handle: Any) -> int:
    return len(_as_list(handle))


@op("TensorListElementShape", shape=lambda handle: None)
def element_shape_of(handle: Any) -> Any:
    dims = _as_list(handle).dims
    return np.array(-1 if dims is None else [-1 if dim is None else dim for dim in dims])


@op(
    "TensorListResize",
    shape=lambda handle, size: _list_info(_handle_data(handle)._replace(length=size.scalar())),
)
def resize(handle: Any, size: Array) -> TensorList:
    items = _copy(handle)
    items.resize(int(size))
    return items


def _scatter_info(
    tensor: TensorInfo, indices: TensorInfo, element_shape: TensorInfo, *_: TensorInfo
) -> TensorInfo:
    return _list_info(
        HandleData(_element_shape_dims(element_shape)).after_write(drop_first_dim(tensor.dims))
    )


@op("TensorListScatter", "TensorListScatterV2", shape=_scatter_info)
def scatter(
    tensor: Array, indices: Array, element_shape: Array, count: Any = -1, *, element_dtype: DType
) -> TensorList:
    items = TensorList(element_dtype, _element_shape_value(element_shape), max(int(count), 0))
    items.scatter(indices, tensor, grow=count < 0)
    return items


def _scatter_into_info(handle: TensorInfo, tensor: TensorInfo, indices: TensorInfo) -> TensorInfo:
    return _list_info(
        _handle_data(handle)._replace(length=None).after_write(drop_first_dim(tensor.dims))
    )


@op("TensorListScatterIntoExistingList", shape=_scatter_into_info)
def scatter_into(handle: Any, tensor: Array, indices: Array) -> TensorList:
    items = _copy(handle)
    items.scatter(indices, tensor, grow=True)
    return items


def _concat_dims(handle: TensorInfo, *_: TensorInfo) -> list[Dims | None]:
    handle_data = _handle_data(handle)
    return [
        prepend_dim(None, drop_first_dim(element_dims(handle_data, None))),
        (handle_data.length,),
    ]


@op("TensorListConcat", shape=_concat_dims)
def concat(handle: Any, *, element_shape: Shape) -> list[Array]:
    return _as_list(handle).concat(element_shape.dims)


@op("TensorListConcatV2", shape=_concat_dims)
def concat_v2(handle: Any, element_shape: Array, leading_dims: Array) -> list[Array]:
    return _as_list(handle).concat(_element_shape_value(element_shape), leading_dims.tolist())


def _split_info(tensor: TensorInfo, element_shape: TensorInfo, lengths: TensorInfo) -> TensorInfo:
    handle_data = HandleData(None, lengths.with_rank(1)[0])
    return _list_info(handle_data.after_write(prepend_dim(None, drop_first_dim(tensor.dims))))


@op("TensorListSplit", shape=_split_info)
def split(
    tensor: Array, element_shape: Array, lengths: Array, *, element_dtype: DType
) -> TensorList:
    require(lengths.sum() == len(tensor), "the lengths do not add up to the tensor's rows")
    return _build_list(element_shape, element_dtype, np.split(tensor, np.cumsum(lengths))[:-1])
