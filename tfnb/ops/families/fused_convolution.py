"""Convolutions fused with the ops before or after them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, OpError, merge_shapes, require
from tfnb.ops.families.activations import ACTIVATIONS
from tfnb.ops.families.convolution import convolution, convolution_dims, multiply_adds
from tfnb.ops.families.normalization import normalize
from tfnb.ops.families.padding import mirror_dims, mirror_pad
from tfnb.ops.families.resizing import bilinear, resize_dims
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.windows import Window
from tfnb.ops.tensor_info import TensorInfo

# How many of the extra inputs each step takes. Activations take none.
_ARGUMENTS = {"BiasAdd": 1, "FusedBatchNorm": 4, "Add": 1, "Prelu": 1}
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    **{name: ACTIVATIONS[name] for name in ("Relu", "Relu6", "Elu", "Tanh", "Sigmoid")},
    "_MklSwish": lambda x: x / (1 + np.exp(-x)),
    "_FusedHardSwish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
}


def _fused_dims(
    x: TensorInfo,
    filters: TensorInfo,
    extra: list[TensorInfo],
    *on_host: list[TensorInfo],
    op: str,
    **attrs: Any,
) -> Dims:
    require(attrs.get("filter_format", "HWIO") == "HWIO", "only HWIO filters are supported")
    return convolution_dims(x, filters, Window.of_node(op, attrs), "Depthwise" in op)


def _fused_cost(
    x: TensorInfo, filters: TensorInfo, *extra: list[TensorInfo], op: str, out: TensorInfo
) -> Dim:
    return multiply_adds(filters, out, "Depthwise" in op)


@op(
    *("_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative"),
    shape=_fused_dims,
    cost=_fused_cost,
)
def fused_convolution(
    x: Array,
    filters: Array,
    extra: list[Array],
    *on_host: list[Array],
    op: str,
    fused_ops: tuple[str, ...],
    epsilon: float,
    leakyrelu_alpha: float,
    **attrs: Any,
) -> Array:
    counts = [_ARGUMENTS.get(step, 0) for step in fused_ops]
    require(fused_ops, "it names no fused ops")
    require(sum(counts) == len(extra), f"its fused ops take {sum(counts)} extra inputs")
    layout, waiting = Window.of_node(op, attrs).layout, map(upcast, extra)
    y = layout.to_channels_last(convolution(x, filters, op=op, **attrs))
    for step, count in zip(fused_ops, counts, strict=True):
        given = [next(waiting) for _ in range(count)]
        if step in ("BiasAdd", "FusedBatchNorm"):
            merge_shapes(y.shape[-1:], *(vector.shape for vector in given))
            y = y + given[0] if step == "BiasAdd" else normalize(y, *given, epsilon=epsilon)
        elif step == "Add":
            y = y + layout.to_channels_last(given[0])
        elif step in ("LeakyRelu", "Prelu"):
            y = np.where(y < 0, y * (given[0] if given else leakyrelu_alpha), y)
        elif step in _ACTIVATIONS:
            y = _ACTIVATIONS[step](y)
        else:
            raise OpError(f"the fused op {step!r} is not supported")
    return layout.from_channels_last(y)


def _pad_conv_dims(
    x: TensorInfo, paddings: TensorInfo, filters: TensorInfo, *, mode: str, **attrs: Any
) -> Dims:
    padded = mirror_dims(TensorInfo(x.with_rank(4, "the input")), paddings, mode=mode)
    amounts = paddings.ints() or ()
    require(not any(amounts[:2] + amounts[6:]), "the batch and the channels cannot be padded")
    batch, _, _, channels = x.with_rank(4)
    dims = padded and (batch, *padded[1:3], channels)
    return convolution_dims(TensorInfo(dims), filters, Window.of_node("", attrs))


def _cost(*inputs: TensorInfo, out: TensorInfo) -> Dim:
    return multiply_adds(inputs[-1], out)


@op("FusedPadConv2D", shape=_pad_conv_dims, cost=_cost)
def pad_and_convolve(
    x: Array, paddings: Array, filters: Array, *, mode: str, **attrs: Any
) -> Array:
    x = mirror_pad(x, paddings, mode=mode)
    x = Window.of_node("", attrs).crop_to_center(x, filters.shape[:2])
    return convolution(x, filters, op="Conv2D", **attrs)


def _resize_pad_conv_dims(
    x: TensorInfo, size: TensorInfo, paddings: TensorInfo, filters: TensorInfo, **attrs: Any
) -> Dims:
    return _pad_conv_dims(TensorInfo(resize_dims(x, size)), paddings, filters, **attrs)


@op("FusedResizeAndPadConv2D", shape=_resize_pad_conv_dims, cost=_cost)
def resize_pad_and_convolve(
    x: Array,
    size: Array,
    paddings: Array,
    filters: Array,
    *,
    resize_align_corners: bool,
    **attrs: Any,
) -> Array:
    x = bilinear(upcast(x), size.tolist(), resize_align_corners)
    return pad_and_convolve(x, paddings, filters, **attrs)
