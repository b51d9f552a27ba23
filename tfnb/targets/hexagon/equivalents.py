"""Puts ops that the DSP has, or that quantize_nodes turns into such ops, in place of others."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.rewrite.passes import batch_norms, wiring
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.rewrite.passes.quantize_nodes import QUANTIZABLE
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace, ports_read

_FLOAT = np.dtype("float32")
_MAX_KERNEL_BYTES = 1 << 27
_SETTINGS = ("strides", "padding", "dilations", "data_format", "explicit_paddings")

# A text in the notation, and the values that it names besides those of the pattern.
Replacement = tuple[str, dict[str, Any]]


def _sum(work: Workspace, match: Match) -> Replacement:
    """Rewrites AddN as a chain of Add nodes."""
    a, *rest = match.node.inputs
    for b in rest[:-1]:
        (a,) = work.build("Add(a, b)", match.node, a=a, b=b)
    return ("Add(a, b)", {"a": a, "b": rest[-1]}) if rest else ("Identity(a)", {"a": a})


def _leaky_relu(work: Workspace, match: Match) -> Replacement:
    """Rewrites LeakyRelu as a weighted sum of its input and a Relu."""
    return "Add(Mul(x, slope), Mul(Relu(x), rest))", {"rest": 1 - match["slope"]}


def _maximum_or_minimum(work: Workspace, match: Match) -> Replacement:
    """Rewrites Maximum and Minimum with a Relu of the difference."""
    a, b = sorted(match.node.inputs, key=lambda tensor: work.constant_behind(tensor) is not None)
    # Eight bits cover the difference, so a far bound would leave none for the values.
    if (bound := work.constant_behind(b)) is not None and not (np.abs(bound.numpy()) <= 10).all():
        raise Declined("its bound is too far from zero to go through an eight-bit Relu")
    text = "Add(b, Relu(Sub(a, b)))" if match.node.op == "Maximum" else "Sub(a, Relu(Sub(a, b)))"
    return text, {"a": a, "b": b}


def _quotient(work: Workspace, match: Match) -> Replacement:
    """Rewrites division by a constant as multiplication by its inverse."""
    with np.errstate(all="ignore"):
        inverse = 1 / work.value(match["divisor"].tensor, "divisor").astype(np.float64)
    return "Mul(x, inverse)", {"inverse": batch_norms.cast_weights(np.asarray(inverse), _FLOAT)}


def _batch_norm(work: Workspace, match: Match) -> Replacement:
    """Rewrites a batch norm as a Mul and an Add."""
    shape = (-1, *[1] * len(str(work.attr(match.node, "data_format")).partition("C")[2]))
    scale, offset = (
        batch_norms.cast_weights(values, _FLOAT).reshape(shape)
        for values in batch_norms.scale_and_offset(work, match.node)
    )
    return "Add(Mul(x, scale), offset)", {"scale": scale, "offset": offset}


def _fixed_dims(work: Workspace, tensor: str) -> tuple[int, ...]:
    """Returns a tensor's dimensions, or declines if any is unknown."""
    if (dims := work.inferred[tensor].fully_defined_dims) is None:
        raise Declined("its shape is not fixed; give the inputs' shapes")
    return dims


def _squeeze(work: Workspace, match: Match) -> Replacement:
    """Rewrites Squeeze as a Reshape."""
    return "Reshape(x, shape)", {"shape": _fixed_dims(work, match.node.name)}


def _mean(work: Workspace, match: Match) -> Replacement:
    """Rewrites Mean and Sum as a convolution.

    Neighbouring axes become the height of an image, which the convolution adds up. QuantizedAvgPool
    would round down, and keep the input's range, of which means use little.
    """
    dims, shape = _fixed_dims(work, match["x"].tensor), _fixed_dims(work, match.node.name)
    given = work.value(match["axes"].tensor, "axis").ravel().tolist()
    axes = sorted({axis % len(dims) for axis in given})
    if not axes or 0 in dims or axes[-1] - axes[0] >= len(axes):
        raise Declined("its axes are not next to one another")
    parts = dims[: axes[0]], dims[axes[0] : axes[-1] + 1], dims[axes[-1] + 1 :]
    batch, count, depth = map(math.prod, parts)
    kernel = np.full((count, 1, 1, 1), 1 / count if match.node.op == "Mean" else 1, np.float32)
    text = "Reshape(Conv2D(Reshape(x, image), kernel, strides=[1, 1, 1, 1], padding=VALID), shape)"
    return text, {"image": [batch, count, depth, 1], "kernel": kernel, "shape": shape}


def _depthwise(work: Workspace, match: Match) -> Replacement:
    """Rewrites a depthwise convolution as a Conv2D.

    A full kernel that is zero off its diagonal does the same, with more arithmetic.
    """
    kernel = work.value(match["kernel"].tensor, "kernel")
    *window, depth, multiplier = kernel.shape
    if kernel.nbytes * depth > _MAX_KERNEL_BYTES:
        raise Declined("a full kernel in its place would be too large")
    full = np.zeros((*window, depth, depth, multiplier), kernel.dtype)
    full[:, :, range(depth), range(depth)] = kernel
    attrs = {key: value for key in _SETTINGS if (value := match.node.attrs.get(key))}
    text = f"Conv2D(x, full, {', '.join(f'{key}={key}' for key in attrs)})"
    return text, {"full": Tensor.from_array(full.reshape(*window, depth, -1)), **attrs}


def _pad(work: Workspace, match: Match) -> Replacement:
    """Rewrites Pad as a Concat with zeros along each padded axis."""
    text, zeros, dims = "Identity(x)", {}, list(_fixed_dims(work, match["x"].tensor))
    for axis, (before, after) in enumerate(work.value(match["pads"].tensor, "padding").tolist()):
        for name, size in ((f"before{axis}", before), (f"after{axis}", after)):
            zeros[name] = np.zeros((*dims[:axis], size, *dims[axis + 1 :]), np.float32)
        if before or after:
            parts = [before and f"before{axis}", text, after and f"after{axis}"]
            text = f"Concat({axis}, [{', '.join(filter(None, parts))}])"
            dims[axis] += before + after
    return text, zeros


# For each pattern, a text to put in its place, or the function that gives one.
_RULES: dict[str, str | Callable[[Workspace, Match], Replacement]] = {
    "(AddV2 | BiasAddV1)(a, b)": "Add(a, b)",
    "Neg(x)": "Mul(x, -1.0)",
    "Square(x)": "Mul(x, x)",
    "SquaredDifference(a, b)": "(difference,) = Sub(a, b); Mul(difference, difference)",
    "Abs(x)": "Sub(Mul(Relu(x), 2.0), x)",
    "Tanh(x)": "Sub(Mul(Sigmoid(Mul(x, 2.0)), 2.0), 1.0)",
    "(StopGradient | PreventGradient | Snapshot | CheckNumerics | EnsureShape)(x)": "Identity(x)",
    "AddN(...)": _sum,
    "LeakyRelu(x, alpha=slope)": _leaky_relu,
    "(Maximum | Minimum)(...)": _maximum_or_minimum,
    "(RealDiv | Div)(x, divisor)": _quotient,
    batch_norms.BATCH_NORM: _batch_norm,
    "Squeeze(x)": _squeeze,
    "(Mean | Sum)(x, axes)": _mean,
    "DepthwiseConv2dNative(x, kernel)": _depthwise,
    "Pad(x, pads)": _pad,
}


def _ops_in(text: str) -> set[str]:
    """Returns the ops that one of the patterns or replacements here names."""
    return set(re.findall(r"\b[A-Z][a-z]\w*", text))


REPLACED_OPS = _ops_in(" ".join(_RULES))


def _rewrite(pattern: str, kept: set[str], work: Workspace, match: Match) -> None:
    """Replaces a float node, or any Squeeze, by what the rule for a pattern gives."""
    node, rule = match.node, _RULES[pattern]
    if work.attr(node, "T") == "float32" or node.op == "Squeeze":
        text, given = (rule, {}) if isinstance(rule, str) else rule(work, match)
        if node.name in kept and _ops_in(text) & (QUANTIZABLE - {"Reshape"}):
            raise Declined(f"it is kept in float, and the Hexagon DSP has no float {node.op}")
        work.rewrite(match, text, **given)


def _merge_padding(work: Workspace, match: Match) -> None:
    """Merges a Pad into the convolution after it, where SAME padding does the same.

    Keras pads by hand before a strided convolution, often by just what SAME would.
    """
    (conv, pad), inputs = match.nodes, [match["image"].tensor, match["kernel"].tensor]
    image, kernel = (work.inferred[tensor].fully_defined_dims for tensor in inputs)
    settings = [work.attr(conv, key) for key in ("padding", "data_format", "dilations")]
    if image and kernel and settings == ["VALID", "NHWC", (1, 1, 1, 1)]:
        sides = zip(image[1:3], kernel[:2], work.attr(conv, "strides")[1:3], strict=True)
        totals = [
            max((-(-size // step) - 1) * step + width - size, 0) for size, width, step in sides
        ]
        same = [[0, 0], *([total // 2, total - total // 2] for total in totals), [0, 0]]
        if np.array_equal(match["pads"].value, same):
            work.replace(conv, conv.replace(inputs=inputs, attrs={"padding": "SAME"}))
            work.remove_unused([pad.name], work.kept)


def _split(work: Workspace, match: Match) -> None:
    """Replaces a Split, a SplitV or an Unpack by a Slice for each output that is read."""
    node, x = match.node, match["x"].tensor
    if node.name in work.kept:
        return
    axis = match["at"] if "at" in match else work.value(match["axis"].tensor, "axis").item()
    rank, count = len(_fixed_dims(work, x)), len(work.inferred.outputs[node.name])
    shapes = [_fixed_dims(work, names.join(node.name, port)) for port in range(count)]
    axis, begin, parts, read = axis % rank, [0] * rank, {}, ports_read(work, node.name)
    for port, shape in enumerate(shapes):
        size = (*shape[:axis], 1, *shape[axis:]) if node.op == "Unpack" else shape
        if port in read:
            text = "Slice(x, begin, size, control_inputs=waits)"
            text = text if size == shape else f"Reshape({text}, shape)"
            given = {"begin": begin, "size": size, "shape": shape, "waits": [*node.control_inputs]}
            (parts[port],) = work.build(text, node, x=x, **given)
        begin[axis] += size[axis]
    work.redirect(node.name, parts)
    work.replace(node, Node(node.name, "NoOp"))
    work.remove_unused([node.name], work.kept)


def _add_in_float(only: set[str] | None, work: Workspace, match: Match) -> None:
    """Replaces a BiasAdd by an Add. `only` may list those to replace."""
    if only is None or match.node.name in only:
        work.rewrite(match, "Add(x, bias)")


def _relu6_of_codes(work: Workspace, match: Match) -> None:
    """Replaces QuantizedRelu6 by a Dequantize, and a QuantizeV2 to the range from 0 to 6."""
    values = "values = Dequantize(x, low, high, mode=MIN_FIRST); min = 0; max = 6"
    work.rewrite(match, f"{values}; QuantizeV2(values, min, max, T=out_type, mode=MIN_FIRST)")


def replace_for_hexagon(
    graph: Graph,
    context: PassContext,
    *,
    experimental: bool = False,
    float_biases: bool = False,
    keep_float: tuple[str, ...] = (),
) -> Graph:
    """Replaces ops that the DSP lacks by ops that it has, or that quantize_nodes turns into such.

    It rewrites float32 nodes of the `REPLACED_OPS` and splits, and also ConcatV2 and
    QuantizedRelu6. It declines a node whose replacement needs a shape that is not fixed or a value
    that is not constant, or would be too large or too coarse in eight bits.

    With `experimental`, the ops that such a build has stay. With `float_biases`, a BiasAdd becomes
    a float Add, which quantize_nodes leaves alone. So does one in the nodes and scopes of
    `keep_float`, where nothing is replaced by ops that would have to be quantized.
    """
    work, kept = Workspace(graph, context), float_nodes(graph, keep_float)
    work.apply("(Conv2D | DepthwiseConv2dNative)(Pad(image, pads), kernel)", _merge_padding)
    spared = {"Pad", "Tanh"} if experimental else set()
    work.apply_all({p: partial(_rewrite, p, kept) for p in _RULES if not spared & _ops_in(p)})
    add = partial(_add_in_float, None if float_biases else kept)
    work.apply("BiasAdd(x, bias, T=float32, data_format=NHWC)", add)
    work.apply("QuantizedRelu6(x, low, high, out_type=out_type)", _relu6_of_codes)
    splits = "SplitV(x, _, axis, T=float32) | Unpack(x, axis=at, T=float32)"
    work.apply(splits if experimental else f"{splits} | Split(axis, x, T=float32)", _split)
    if not experimental:
        work.apply(wiring.CONCAT_V2, wiring.as_old_concat)
    return work.result()
