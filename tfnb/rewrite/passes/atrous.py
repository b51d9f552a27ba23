"""Turns dilated convolutions into plain ones with sparse kernels."""

from collections.abc import Sequence

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.rewrite.passes.atrous_padding import net_padding
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

_CONVOLUTION = "(Conv2D | DepthwiseConv2dNative)(x, kernel)"
_SANDWICH = f"""
    x = SpaceToBatchND(image, block, pads)
    BatchToSpaceND({_CONVOLUTION}, last_block, crops)
"""
_PLAIN = (1, 1, 1, 1)


def flatten_atrous_conv(graph: Graph, context: PassContext) -> Graph:
    """Turns each dilated convolution into a plain one whose kernel has zeros between its weights.

    It takes both forms: between SpaceToBatchND and BatchToSpaceND, and with `dilations`. It
    declines if the kernel, block shape or padding is not constant, if the new kernel would be too
    large, if other nodes read the inner ops, or if the three ops do not amount to a dilated
    convolution.
    """
    work = Workspace(graph, context)
    work.apply(_SANDWICH, _flatten_sandwich)
    work.apply(_CONVOLUTION, _flatten_dilations)
    return work.result()


def _dilate_kernel(kernel: Array, rates: Sequence[int]) -> Array:
    """Returns a kernel with zeros between its weights, at the given dilation rates."""
    sizes = [(size - 1) * rate + 1 for size, rate in zip(kernel.shape, rates, strict=False)]
    if min(rates) < 1 or sizes[0] * sizes[1] * kernel[0, 0].nbytes > 1 << 30:
        raise Declined("its kernel would be too large")
    result = np.zeros((*sizes, *kernel.shape[2:]), kernel.dtype)
    result[:: rates[0], :: rates[1]] = kernel
    return result


def _flatten_dilations(work: Workspace, match: Match) -> None:
    """Moves a convolution's `dilations` into its kernel."""
    node, dilations = match.node, work.attr(match.node, "dilations")
    if dilations != _PLAIN:
        rates = dilations[2:] if work.attr(node, "data_format") == "NCHW" else dilations[1:3]
        work.set_input(node, 1, _dilate_kernel(work.value(match["kernel"].tensor, "kernel"), rates))
        work.put(work[node.name].replace(attrs={"dilations": _PLAIN}))


def _flatten_sandwich(work: Workspace, match: Match) -> None:
    """Replaces a SpaceToBatchND, a convolution and a BatchToSpaceND by one convolution."""
    last, conv, first = match.nodes
    rates, again = (work.value(match[n].tensor, "block shape") for n in ("block", "last_block"))
    borders = net_padding(work, match["pads"].tensor, match["crops"].tensor).tolist()
    settings = [work.attr(conv, key) for key in ("strides", "dilations", "padding", "data_format")]
    is_plain = settings == [_PLAIN, _PLAIN, "VALID", "NHWC"] and rates.shape == (2,)
    is_plain &= np.shape(borders) == (2, 2)
    if not is_plain or not np.array_equal(rates, again) or np.any(np.less(borders, 0)):
        raise Declined("the three ops do not amount to a dilated convolution")
    kernel = _dilate_kernel(work.value(match["kernel"].tensor, "kernel"), rates.tolist())
    image, padding = match["image"].tensor, "VALID"
    if borders == [[(size - 1) // 2, size // 2] for size in kernel.shape[:2]]:
        padding = "SAME"
    elif np.any(borders):
        (margins,) = work.build("margins = Const(sizes)", first, sizes=[[0, 0], *borders, [0, 0]])
        (image,) = work.build("Pad(x, margins)", conv, x=image, margins=margins)
    work.set_input(conv, 1, kernel)
    flat = work[conv.name].without("_output_shapes")
    constants = (t for t in first.inputs[1:] if work.constant_behind(t) is not None)
    waits = [name for tensor in constants for name in work.controls_behind(tensor)]
    inputs = [image, flat.inputs[1]]
    work.replace(
        last, flat.replace(inputs=inputs, control_inputs=waits, attrs={"padding": padding})
    )
