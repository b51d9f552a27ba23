"""Folds batch normalization into the weights before it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from tfnb.core import traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

# The rank of each layer's output. A batched product may have any.
_LAYERS = {
    "Conv2D": 4,
    "DepthwiseConv2dNative": 4,
    "Conv2DBackpropInput": 4,
    "Conv3D": 5,
    "MatMul": 2,
    "BatchMatMulV2": None,
}
_ADDING = ("BiasAdd", *traits.ADD_OPS)
# A Conv1D is a Conv2D and a Squeeze, and a Dense on a sequence a MatMul and a Reshape.
_RESHAPING = ("Squeeze", "Reshape")
_BETWEEN = ("Identity", "BatchToSpaceND", *_ADDING, *_RESHAPING)
_WITH_LAYOUT = ("BiasAdd", "BatchToSpaceND", *_LAYERS)
BATCH_NORM = f"({' | '.join(sorted(traits.BATCH_NORM_OPS))})(x, ...)"

Edits = list[Callable[[], None]]


def channel_axis(work: Workspace, node: Node) -> int:
    """Returns the axis of a node's channels by its `data_format`: 1, or -1 for the last."""
    return 1 if str(work.attr(node, "data_format")).startswith("NC") else -1


def _scaling_edits(work: Workspace, tensor: str, scale: Array, axis: int) -> Edits:
    """Returns the edits that multiply each channel of a tensor by a factor."""
    node, edits = work[tensor], Edits()
    while True:
        if node.op not in (*_LAYERS, *_BETWEEN, "ConcatV2"):
            raise Declined(f"it follows a {node.op}, which has no weights to take it")
        work.require_private(node)
        if node.op in _WITH_LAYOUT and channel_axis(work, node) != axis:
            raise Declined(f"the {node.op} before it has its channels on another axis")
        work.require_complete(node)
        if node.op == "BatchToSpaceND" and scale.size > 1:
            _require_spatial(work, node)
        if node.op == "ConcatV2":
            return edits + _concat_scaling_edits(work, node, scale, axis)
        if node.op in _RESHAPING and scale.size > 1:
            _require_same_channels(work, node, axis)
        if node.op in _ADDING:
            bias = _bias(work, node, axis)
            if bias.size not in (1, scale.size) and scale.size > 1:
                raise Declined("its factors do not match the layer's channels")
            scaled = bias.astype(np.float64).ravel() * scale
            edits.append(_bias_edit(work, node, cast_weights(scaled, bias.dtype)))
        if node.op in _LAYERS:
            weights = _scale_weights(
                work, node, work.value(node.inputs[1], "layer's kernel"), scale
            )
            return [*edits, partial(work.set_input, node, 1, weights)]
        node = work[node.inputs[0]]


def _for_each_channel(work: Workspace, tensor: str, other: str, axis: int, what: str) -> Array:
    """Returns a constant that is combined with `other`, or declines unless it is per channel."""
    value, behind = work.value(tensor, what), work[other]
    while behind.op in ("Identity", "BatchToSpaceND", *_ADDING) and behind.inputs:
        behind = work[behind.inputs[0]]
    rank = _LAYERS.get(behind.op) or work.inferred[other].rank
    if rank is None and value.ndim <= 1 and axis == -1:
        return value
    dims = (1,) * ((rank or 0) - value.ndim) + value.shape
    if rank is None or value.ndim > rank or (value.size > 1 and dims[axis] != value.size):
        raise Declined(f"its {what} varies along more than the channels")
    return value


def _bias(work: Workspace, node: Node, axis: int) -> Array:
    """Returns what a node adds to each channel of its first input, or declines."""
    if node.op == "BiasAdd":
        return work.value(node.inputs[1], "bias")
    return _for_each_channel(work, node.inputs[1], node.inputs[0], axis, "bias")


def _bias_edit(work: Workspace, node: Node, bias: Array) -> Callable[[], None]:
    """Returns the edit that makes a node add these values, one for each channel."""
    old = work.value(node.inputs[1], "bias")
    if bias.size != old.size:
        raise Declined("the bias before it is not one for each channel")
    return partial(work.set_input, node, 1, bias.reshape(old.shape))


def _require_same_channels(work: Workspace, node: Node, axis: int) -> None:
    """Declines unless a Squeeze or a Reshape is known to leave the channels where they are."""

    def channels(tensor: str) -> int | None:
        dims = work.inferred[tensor].dims or ()
        return dims[axis] if dims[axis:] else None

    count = channels(node.inputs[0])
    if count is None or count != channels(node.name) or (axis == 1 and node.op == "Reshape"):
        raise Declined(f"the {node.op} before it may move channels")


def _require_spatial(work: Workspace, node: Node) -> None:
    """Declines unless a BatchToSpaceND is known to leave the channels alone."""
    rank, blocked = work.inferred[node.name].rank, work.inferred[node.inputs[1]].size
    if rank is None or blocked is None or blocked > rank - 2:
        raise Declined("the BatchToSpaceND before it may move channels")


def _concat_scaling_edits(work: Workspace, node: Node, scale: Array, axis: int) -> Edits:
    """Returns the edits that scale a ConcatV2's channels, by scaling each of its inputs."""
    *parts, along = node.inputs
    rank, factors = work.inferred[node.name].rank, [scale] * len(parts)
    sizes = [dims[axis] for part in parts if (dims := work.inferred[part].dims)]
    if not rank or len(sizes) < len(parts) or None in sizes:
        raise Declined("the sizes of the tensors that are joined before it are unknown")
    if scale.size > 1 and work.value(along, "axis").item() % rank == axis % rank:
        factors = np.split(scale, np.cumsum([size or 0 for size in sizes])[:-1])
    return [
        e
        for part, f in zip(parts, factors, strict=True)
        for e in _scaling_edits(work, part, f, axis)
    ]


def _scale_weights(work: Workspace, node: Node, weights: Array, scale: Array) -> Array:
    """Returns a layer's weights with each output channel multiplied by its factor.

    Output channels are the last axis, the last but one, or a depthwise kernel's last two.
    """
    is_turned = node.op == "Conv2DBackpropInput" or any(
        work.attr(node, key) for key in ("transpose_b", "adj_y")
    )
    channels = weights.shape[-2:] if node.op == "DepthwiseConv2dNative" else weights.shape[-1:]
    if is_turned:
        channels = (*weights.shape[-2:-1], 1)
    if scale.size not in (1, np.prod(channels)):
        raise Declined("its factors do not match the layer's channels")
    factors = scale.reshape(channels if scale.size > 1 else (1,) * weights.ndim)
    # NumPy widens the weights a few at a time, and rounds each product once.
    scaled = np.empty_like(weights)
    with np.errstate(all="ignore"):
        np.multiply(weights, factors, out=scaled, casting="unsafe")
    return cast_weights(scaled, weights.dtype)


def cast_weights(values: Array, dtype: np.dtype[np.generic]) -> Array:
    """Returns values in the weights' dtype, or declines if they would not be finite floats."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype, copy=False)
    if dtype.kind in "iuc" or not np.isfinite(result).all():
        raise Declined("the folded weights would not be finite floats")
    return result


def fold_batch_norms(graph: Graph, context: PassContext) -> Graph:
    """Folds a Mul by a constant for each channel into the convolution or MatMul before it.

    That is what fold_constants leaves of an unfused batch norm. If the layer has a bias, the
    constant that is added after the Mul joins it. It declines if the factor varies along more than
    the channels, if the weights are not constant or would not stay finite, or if the layer's result
    is also read elsewhere, fed or fetched.
    """
    work = Workspace(graph, context)
    work.apply("Mul(x, factor := Const())", _fold_product)
    return work.result()


def _fold_product(work: Workspace, match: Match) -> None:
    """Folds one Mul into the layer before it, if it multiplies a layer's result by a constant."""
    node, tensor, factor = match.node, match["x"].tensor, match["factor"].tensor
    layer = work[tensor]
    while layer.op in _BETWEEN and layer.inputs:
        if layer.op in traits.ADD_OPS and work.constant_behind(layer.inputs[-1]) is None:
            return  # A sum of two tensors, as at the end of a residual block.
        layer = work[layer.inputs[0]]
    if layer.op not in _LAYERS:
        return
    axis = channel_axis(work, layer)
    scale = _for_each_channel(work, factor, tensor, axis, "factor")
    for edit in _scaling_edits(work, tensor, scale.astype(np.float64).ravel(), axis):
        edit()
    _absorb(work, node, tensor)
    with suppress(Declined):
        _merge_biases(work, work[node.name], axis)


def _merge_biases(work: Workspace, node: Node, axis: int) -> None:
    """Folds into a layer's bias the constant that its one reader adds, or declines."""
    work.require_private(node)
    for reader in work.readers(node.name):
        if node.op in _ADDING and reader.op in traits.ADD_OPS and reader.name not in work.fed:
            (offset,) = (t for t in reader.inputs if work[t].name != node.name)
            old = _bias(work, node, axis)
            more = _for_each_channel(work, offset, node.name, axis, "offset")
            if more.size in (1, old.size):
                total = old.astype(np.float64).ravel() + more.astype(np.float64).ravel()
                _bias_edit(work, node, cast_weights(total, old.dtype))()
                _absorb(work, reader, node.name)


def _absorb(work: Workspace, node: Node, tensor: str) -> None:
    """Replaces a node by the one that gives `tensor`, which now does the work of both.

    The old layer goes at once, or the next match would take it for a second reader.
    """
    work.replace(node, work[tensor])
    work.drop_orphans()


def fold_old_batch_norms(graph: Graph, context: PassContext) -> Graph:
    """Folds each batch norm op into the layer before it, leaving a BiasAdd.

    It declines if the op is training, if its statistics are read or not constant, if it does not
    follow a layer with constant weights, or if that layer's result is also read elsewhere, fed or
    fetched.
    """
    work = Workspace(graph, context)
    work.apply(BATCH_NORM, _fold_batch_norm)
    return work.result()


def scale_and_offset(work: Workspace, node: Node) -> tuple[Array, Array]:
    """Returns a batch norm as `x * scale + offset`, in double precision."""
    if work.attr(node, "is_training"):
        raise Declined("it is training, so it uses the statistics of each batch")
    if work.ports_needed(node.name) - {0}:
        raise Declined("its statistics are read")
    a, b, c, d = (
        work.value(t, "scale, offset, mean or variance").astype(np.float64) for t in node.inputs[1:]
    )
    if node.op in traits.FUSED_BATCH_NORM_OPS:
        gamma, beta, mean, variance, epsilon = a, b, c, d, work.attr(node, "epsilon")
    else:
        mean, variance, beta, epsilon = a, b, c, work.attr(node, "variance_epsilon")
        gamma = d if work.attr(node, "scale_after_normalization") else np.ones_like(d)
    if not gamma.shape == beta.shape == mean.shape == variance.shape:
        raise Declined("its statistics differ in shape")
    with np.errstate(all="ignore"):
        scale = gamma / np.sqrt(variance + epsilon)
        return scale, beta - mean * scale


def _fold_batch_norm(work: Workspace, match: Match) -> None:
    """Folds one batch norm op into the layer before it."""
    node, tensor, axis = match.node, match["x"].tensor, channel_axis(work, match.node)
    scale, offset = scale_and_offset(work, node)
    edits, before = _scaling_edits(work, tensor, scale, axis), work[tensor]
    if before.op in _ADDING:
        offset = offset + _bias(work, before, axis).ravel() * scale
    bias = cast_weights(offset, node.attrs["T"].numpy)
    if before.op in _ADDING:
        edits.append(_bias_edit(work, before, bias))
    for edit in edits:
        edit()
    if before.op in _ADDING:
        _absorb(work, node, tensor)
    else:
        text = "offset = bias; BiasAdd(x, offset, data_format=layout)"
        work.rewrite(match, text, bias=bias, layout="NCHW" if axis == 1 else "NHWC")
