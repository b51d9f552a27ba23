"""Moving blocks between space, batch and depth."""

import math

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, dim_sum, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import (
    divide_dim,
    pad_constant,
    padding_pairs,
    unknown_dims,
    with_rank_at_least,
    zeros,
)
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo


def _batch_dims(x: TensorInfo, block: TensorInfo, amounts: TensorInfo, *, op: str) -> Dims | None:
    """Returns the output's shape for SpaceToBatchND or BatchToSpaceND.

    `amounts` are the paddings on the way to the batch, or the crops on the way back.
    """
    to_batch = op.startswith("Space")
    what = "the paddings" if to_batch else "the crops"
    (count,) = block.with_rank(1, "the block shape")
    count = merge_dim(count, amounts.with_rank(2, what)[0], f"the lengths of the block and {what}")
    if count is None or count > MAX_EVALUATED_ELEMENTS:
        return unknown_dims(x.rank)
    sizes, pairs = block.ints() or (None,) * count, padding_pairs(amounts, count, what)
    require(all(size is None or size > 0 for size in sizes), "a block size is not positive")
    with_rank_at_least(x, count + 1)
    if x.dims is None:
        return None
    space: list[Dim] = []
    for dim, size, pair in zip(x.dims[1:], sizes, pairs, strict=False):
        if to_batch:
            space.append(divide_dim(dim_sum((dim, *pair)), size, "a padded dimension"))
        else:
            whole, cut = dim_product((dim, size)), dim_sum(pair)
            space.append(None if whole is None or cut is None else whole - cut)
            require((space[-1] or 0) >= 0, f"{cut} cannot be cropped from a dimension of {whole}")
    if to_batch:
        return (dim_product((x.dims[0], *sizes)), *space, *x.dims[count + 1 :])
    return (
        divide_dim(x.dims[0], dim_product(sizes), "the batch size"),
        *space,
        *x.dims[count + 1 :],
    )


def _result_shape(x: Array, block: Array, amounts: Array, op: str) -> list[int]:
    dims = _batch_dims(TensorInfo(x.shape), TensorInfo.of(block), TensorInfo.of(amounts), op=op)
    return [dim or 0 for dim in dims or ()]


@op("SpaceToBatchND", shape=_batch_dims, moves=(0,))
def space_to_batch(x: Array, block: Array, paddings: Array) -> Array:
    shape, count = _result_shape(x, block, paddings, "SpaceToBatch"), len(block)
    if not x.size:
        return zeros(shape, x.dtype)
    x = x.reshape(*x.shape[: count + 1], -1)
    x = pad_constant(x, [[0, 0], *paddings.tolist(), [0, 0]])
    pairs = (n for pair in zip(shape[1:], block.tolist(), strict=False) for n in pair)
    within, across = range(2, 2 * count + 1, 2), range(1, 2 * count, 2)
    return x.reshape(len(x), *pairs, -1).transpose(*within, 0, *across, -1).reshape(shape)


@op("BatchToSpaceND", shape=_batch_dims, moves=(0,))
def batch_to_space(x: Array, block: Array, crops: Array) -> Array:
    shape, sizes, count = _result_shape(x, block, crops, "BatchToSpace"), block.tolist(), len(block)
    if not x.size:
        return zeros(shape, x.dtype)
    space, rest = x.shape[1 : count + 1], x.shape[count + 1 :]
    pairs = (n for axis in range(count) for n in (count + 1 + axis, axis))
    x = x.reshape(*sizes, shape[0], *space, -1).transpose(count, *pairs, -1)
    x = x.reshape(shape[0], *map(math.prod, zip(space, sizes, strict=True)), *rest)
    kept = (slice(at, at + n) for at, n in zip(crops[:, 0].tolist(), shape[1:], strict=False))
    return x[(slice(None), *kept)]


def _batch_2d_dims(x: TensorInfo, amounts: TensorInfo, *, block_size: int, op: str) -> Dims | None:
    require(block_size > 1, "block_size must be at least 2")
    return _batch_dims(
        TensorInfo(x.with_rank(4)), TensorInfo.of_ints([block_size] * 2), amounts, op=op
    )


@op("SpaceToBatch", "BatchToSpace", shape=_batch_2d_dims, moves=(0,))
def space_batch_2d(x: Array, amounts: Array, *, block_size: int, op: str) -> Array:
    move = space_to_batch if op == "SpaceToBatch" else batch_to_space
    return move(x, np.array([block_size] * 2), amounts)


def _depth_dims(x: TensorInfo, *, block_size: int, op: str, data_format: str = "NHWC") -> Dims:
    require(block_size > 1, "block_size must be at least 2")
    require(data_format in ("NHWC", "NCHW", "NCHW_VECT_C"), f"there is no format {data_format!r}")
    dims = list(x.with_rank(5 if data_format == "NCHW_VECT_C" else 4))
    depth, area = data_format.index("C"), block_size**2
    for axis in map(data_format.index, "HW"):
        if op == "SpaceToDepth":
            dims[axis] = divide_dim(dims[axis], block_size, "a side")
        else:
            dims[axis] = dim_product((dims[axis], block_size))
    if op == "SpaceToDepth":
        dims[depth] = dim_product((dims[depth], area))
    else:
        dims[depth] = divide_dim(dims[depth], area, "the depth")
    return tuple(dims)


@op("SpaceToDepth", "DepthToSpace", shape=_depth_dims, moves=(0,))
def space_depth(x: Array, *, block_size: int, op: str, data_format: str = "NHWC") -> Array:
    """Moves square blocks from space to depth, or back.

    In any format, the deep side counts a block's rows, then its columns, then the channels.
    """
    dims = _depth_dims(TensorInfo(x.shape), block_size=block_size, op=op, data_format=data_format)
    shape = [dim or 0 for dim in dims]
    if not x.size:
        return zeros(shape, x.dtype)
    is_planar = data_format != "NHWC"
    if is_planar:
        x = np.moveaxis(x, 1, 3)
    batch, height, width = x.shape[:3]
    if op == "SpaceToDepth":
        x = x.reshape(batch, height // block_size, block_size, width // block_size, block_size, -1)
    else:
        x = x.reshape(batch, height, width, block_size, block_size, -1)
    x = x.swapaxes(2, 3)
    if is_planar:
        return np.moveaxis(x.reshape(batch, *shape[2:4], shape[1], *shape[4:]), 3, 1)
    return x.reshape(shape)
