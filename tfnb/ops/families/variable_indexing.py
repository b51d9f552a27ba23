"""Reading and changing parts of variables."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims
from tfnb.ops.families import gathering
from tfnb.ops.families.variables import assign, read, value_info
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import check_indices
from tfnb.ops.support.strided_slice import strided_index
from tfnb.ops.tensor_info import TensorInfo

_COMBINERS = {
    "Update": None,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
}


def _gather_dims(resource: TensorInfo, indices: TensorInfo, *, batch_dims: int = 0) -> Dims | None:
    return gathering.gather_dims(value_info(resource), indices, batch_dims=batch_dims)


@op("ResourceGather", shape=_gather_dims)
def gather(resource: Any, indices: Array, *, batch_dims: int = 0) -> Array:
    gathering.gather_dims(
        TensorInfo.of(read(resource)), TensorInfo.of(indices), batch_dims=batch_dims
    )
    return gathering.gather(read(resource), indices, batch_dims=batch_dims)


@op(
    "ResourceGatherNd",
    shape=lambda resource, at: gathering.gather_nd_dims(value_info(resource), at),
)
def gather_nd(resource: Any, indices: Array) -> Array:
    return gathering.gather_nd(read(resource), indices)


def _update_dims(
    variable: TensorInfo, *rest: TensorInfo, op: str
) -> Dims | list[TensorInfo] | None:
    return [] if op.startswith("Resource") else variable.dims


def _update(variable: Any, index: Any, updates: Array, op: str) -> Any:
    changed = read(variable).copy()
    if combine := _COMBINERS.get(op.rpartition("Scatter")[2].removeprefix("Nd")):
        combine.at(changed, index, updates)
    else:
        changed[index] = updates
    assign(variable, changed)
    return None if op.startswith("Resource") else variable


def _ref_and_resource_names(stem: str, *kinds: str) -> list[str]:
    return [prefix + stem + kind for prefix in ("", "Resource") for kind in kinds]


@op(*_ref_and_resource_names("Scatter", *_COMBINERS), shape=_update_dims)
def scatter(variable: Any, indices: Array, updates: Array, *, op: str) -> Any:
    check_indices(indices, len(read(variable)))
    return _update(variable, indices, updates, op)


@op(*_ref_and_resource_names("ScatterNd", "Update", "Add", "Sub", "Min", "Max"), shape=_update_dims)
def scatter_nd(variable: Any, indices: Array, updates: Array, *, op: str) -> Any:
    index = tuple(np.moveaxis(indices, -1, 0))
    for along, count in zip(index, read(variable).shape, strict=False):
        check_indices(np.asarray(along), count)
    return _update(variable, index, updates, op)


@op(*_ref_and_resource_names("StridedSlice", "Assign"), shape=_update_dims)
def assign_slice(
    variable: Any, begin: Array, end: Array, strides: Array, value: Array, *, op: str, **masks: Any
) -> Any:
    return _update(variable, strided_index(begin, end, strides, **masks), value, op)
