"""Padding and tiling."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, dim_sum, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import common_length, pad_constant, padding_pairs, unknown_dims
from tfnb.ops.tensor_info import TensorInfo

# How many elements at an edge each mode leaves out of the mirror image.
_SKIPPED = {"REFLECT": 1, "SYMMETRIC": 0}


def _sizes_and_paddings(x: TensorInfo, paddings: TensorInfo) -> list[tuple[Dim, Dim, Dim]] | None:
    """Returns for each axis: its size, and the padding before and after."""
    rows = paddings.with_rank(2, "the paddings")[0]
    blank = unknown_dims(merge_dim(x.rank, rows, "the rank and the number of paddings"))
    if blank is None:
        return None
    pairs = padding_pairs(paddings, len(blank), "the paddings")
    return [(dim, *pair) for dim, pair in zip(x.dims or blank, pairs, strict=True)]


def _pad_dims(x: TensorInfo, paddings: TensorInfo, value: TensorInfo | None = None) -> Dims | None:
    if value is not None:
        value.with_rank(0, "the value to pad with")
    axes = _sizes_and_paddings(x, paddings)
    return None if axes is None else tuple(map(dim_sum, axes))


@op("Pad", shape=_pad_dims, moves=(0,))
def pad(x: Array, paddings: Array) -> Array:
    return pad_constant(x, paddings.tolist())


@op("PadV2", shape=_pad_dims, moves=(0, 2))
def pad_v2(x: Array, paddings: Array, value: Array) -> Array:
    return pad_constant(x, paddings.tolist(), value)


def _check_mirror(dim: Dim, before: Dim, after: Dim, mode: str) -> None:
    require(mode in _SKIPPED, f"there is no mode {mode!r}")
    widest = max(before or 0, after or 0)
    fits = dim is None or not widest or widest <= dim - _SKIPPED[mode]
    require(fits, f"a dimension of {dim} is too small for a {mode} padding of {widest}")


def mirror_dims(x: TensorInfo, paddings: TensorInfo, *, mode: str) -> Dims | None:
    for axis in _sizes_and_paddings(x, paddings) or ():
        _check_mirror(*axis, mode)
    return _pad_dims(x, paddings)


@op("MirrorPad", shape=mirror_dims, moves=(0,))
def mirror_pad(x: Array, paddings: Array, *, mode: str) -> Array:
    mirror_dims(TensorInfo(x.shape), TensorInfo.of(paddings), mode=mode)
    if not x.size or not x.ndim:
        return pad_constant(x, paddings.tolist())
    return np.pad(x, paddings.tolist(), "reflect" if _SKIPPED[mode] else "symmetric")


def _mirror_gradient_dims(dy: TensorInfo, paddings: TensorInfo, *, mode: str) -> Dims | None:
    axes = _sizes_and_paddings(dy, paddings)
    if axes is None:
        return None
    dims = []
    for dim, before, after in axes:
        cut = dim_sum((before, after))
        dims.append(None if dim is None or cut is None else dim - cut)
        _check_mirror(dims[-1], before, after, mode)
    return tuple(dims)


@op("MirrorPadGrad", shape=_mirror_gradient_dims)
def mirror_pad_gradient(dy: Array, paddings: Array, *, mode: str) -> Array:
    _mirror_gradient_dims(TensorInfo(dy.shape), TensorInfo.of(paddings), mode=mode)
    skip = _SKIPPED[mode]
    for axis, (before, after) in enumerate(paddings.tolist()):
        rows = np.moveaxis(dy, axis, 0)
        end = len(rows) - after
        inner = rows[before:end].copy()
        inner[skip : skip + before] += rows[:before][::-1]
        inner[::-1][skip : skip + after] += rows[end:]
        dy = np.moveaxis(inner, 0, axis)
    return dy


def _tile_dims(x: TensorInfo, multiples: TensorInfo) -> Dims | None:
    blank = unknown_dims(common_length(x.rank, multiples, what="the multiples"))
    if blank is None:
        return None
    counts = multiples.ints() or blank
    require(all(count is None or count >= 0 for count in counts), "a multiple is negative")
    return tuple(map(dim_product, zip(x.dims or blank, counts, strict=True)))


@op("Tile", shape=_tile_dims, moves=(0,))
def tile(x: Array, multiples: Array) -> Array:
    counts = multiples.tolist()
    require(min(counts, default=0) >= 0, "a multiple is negative")
    shape = [dim * count for dim, count in zip(x.shape, counts, strict=True)]
    return np.empty(shape, x.dtype) if 0 in shape else np.tile(x, counts)
