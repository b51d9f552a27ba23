"""Patches of images, and morphological dilation."""

import math
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, dim_product, merge_dim
from tfnb.ops.families.pooling import pool_dims
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.arithmetic import finite_range, upcast
from tfnb.ops.support.windows import Patches, Window
from tfnb.ops.tensor_info import TensorInfo


def _patches_dims(x: TensorInfo, *, op: str, ksizes: tuple[int, ...], **attrs: Any) -> Dims:
    window = Window.of_node(op, attrs)
    sizes = window.layout.spatial(ksizes, "the patches")
    *places, channels = pool_dims(x, sizes, window)
    return (*places, dim_product([*sizes, channels]))


@op("ExtractImagePatches", "ExtractVolumePatches", shape=_patches_dims)
def extract_patches(x: Array, *, op: str, ksizes: tuple[int, ...], **attrs: Any) -> Array:
    window, sizes = Window.of_node(op, attrs), ksizes[1:-1]
    shape = (len(x), *window.counts(x.shape[1:-1], sizes), math.prod(sizes) * x.shape[-1])
    if not x.size:
        return np.empty(shape, x.dtype)
    x = np.ascontiguousarray(window.crop_to_center(x, sizes) if "Volume" in op else x)
    return Patches.of(x.shape, sizes, window, x.itemsize).view(x).reshape(shape)


def _dilation_dims(x: TensorInfo, filters: TensorInfo, *, op: str, **attrs: Any) -> Dims:
    *sizes, depth = filters.with_rank(3, "the filter")
    *places, channels = pool_dims(x, tuple(sizes), Window.of_node(op, attrs))
    return (*places, merge_dim(channels, depth, "the input's and filter's depths"))


@op("Dilation2D", shape=_dilation_dims)
def dilation(x: Array, filters: Array, *, op: str, **attrs: Any) -> Array:
    x, filters, window = upcast(x), upcast(filters), Window.of_node(op, attrs)
    space, sizes = x.shape[1:3], filters.shape[:2]
    shape = (len(x), *window.counts(space, sizes), x.shape[3])
    result = np.full(shape, finite_range(x.dtype)[0], x.dtype)
    for element, outputs, inputs in window.taps(space, sizes):
        np.fmax(result[outputs], x[inputs] + filters[element], out=result[outputs])
    return result


@shape_only("Dilation2DBackpropInput", "Dilation2DBackpropFilter")
def dilation_gradient(x: TensorInfo, filters: TensorInfo, gradient: TensorInfo, *, op: str) -> Dims:
    return x.with_rank(4) if op.endswith("Input") else filters.with_rank(3)
