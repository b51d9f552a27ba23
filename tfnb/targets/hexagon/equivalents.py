"""Puts ops that the DSP has, or that quantize_nodes turns into such ops, in place of others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfnb.core import names, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.rewrite.passes import batch_norms
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.rewrite.passes.quantize_nodes import QUANTIZABLE
from tfnb.rewrite.passes.wiring import as_old_concat
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Pattern, Workspace, ints, ports_read

_FLOAT, _INT32 = DType("float32"), DType("int32")
_MAX_KERNEL_BYTES = 1 << 27

# A tensor, a number or array for a constant, or an op with its inputs.
Expression = Any
Rule = Callable[[Workspace, Node], Expression]
RULES: dict[str, Rule] = {}


def _rule(*ops: str) -> Callable[[Rule], Rule]:
    """Registers a function that returns the expression to put in place of a node of these ops."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def _formula(op: str, formula: Callable[..., Expression]) -> None:
    """Registers a rule for an op whose replacement depends only on its inputs."""
    RULES[op] = lambda work, node: formula(*node.inputs)


_formula("AddV2", lambda a, b: ("Add", a, b))
_formula("BiasAddV1", lambda a, b: ("Add", a, b))
_formula("Neg", lambda x: ("Mul", x, -1.0))
_formula("Square", lambda x: ("Mul", x, x))
_formula("SquaredDifference", lambda a, b: ("Mul", *[("Sub", a, b)] * 2))
_formula("Abs", lambda x: ("Sub", ("Mul", ("Relu", x), 2.0), x))
_formula("Tanh", lambda x: ("Sub", ("Mul", ("Sigmoid", ("Mul", x, 2.0)), 2.0), 1.0))
for _op in ("StopGradient", "PreventGradient", "Snapshot", "CheckNumerics", "EnsureShape"):
    _formula(_op, lambda x: ("Identity", x))


@_rule("AddN")
def _sum(work: Workspace, node: Node) -> Expression:
    """Rewrites AddN as a chain of Add nodes."""
    result, *rest = node.inputs
    for tensor in rest[:-1]:
        result = work.add(f"{node.name}/Add", "Add", result, tensor, T=_FLOAT)
    return ("Add", result, rest[-1]) if rest else ("Identity", result)


@_rule("LeakyRelu")
def _leaky_relu(work: Workspace, node: Node) -> Expression:
    """Rewrites LeakyRelu as a weighted sum of its input and a Relu."""
    (x,), slope = node.inputs, work.attr(node, "alpha")
    return "Add", ("Mul", x, slope), ("Mul", ("Relu", x), 1 - slope)


@_rule("Maximum", "Minimum")
def _maximum_or_minimum(work: Workspace, node: Node) -> Expression:
    """Rewrites Maximum and Minimum with a Relu of the difference."""
    a, b = sorted(node.inputs, key=lambda tensor: work.constant_behind(tensor) is not None)
    # Eight bits cover the difference, so a far bound would leave none for the values.
    if (bound := work.constant_behind(b)) is not None and not (np.abs(bound.numpy()) <= 10).all():
        raise Declined("its bound is too far from zero to go through an eight-bit Relu")
    excess = "Relu", ("Sub", a, b)
    return ("Add", b, excess) if node.op == "Maximum" else ("Sub", a, excess)


@_rule("RealDiv", "Div")
def _quotient(work: Workspace, node: Node) -> Expression:
    """Rewrites division by a constant as multiplication by its inverse."""
    with np.errstate(all="ignore"):
        inverse = 1 / work.value(node.inputs[1], "divisor").astype(np.float64)
    return "Mul", node.inputs[0], batch_norms.cast_weights(np.asarray(inverse), _FLOAT.numpy)


@_rule(*traits.BATCH_NORM_OPS)
def _batch_norm(work: Workspace, node: Node) -> Expression:
    """Rewrites a batch norm as a Mul and an Add."""
    shape = (-1, *[1] * len(str(work.attr(node, "data_format")).partition("C")[2]))
    scale, offset = (
        batch_norms.cast_weights(values, _FLOAT.numpy).reshape(shape)
        for values in batch_norms.scale_and_offset(work, node)
    )
    return "Add", ("Mul", node.inputs[0], scale), offset


def _fixed_dims(work: Workspace, tensor: str) -> tuple[int, ...]:
    """Returns a tensor's dimensions, or declines if any is unknown."""
    if (dims := work.inferred[tensor].fully_defined_dims) is None:
        raise Declined("its shape is not fixed; give the inputs' shapes")
    return dims


@_rule("Squeeze")
def _squeeze(work: Workspace, node: Node) -> Expression:
    """Rewrites Squeeze as a Reshape."""
    return "Reshape", node.inputs[0], ints(_fixed_dims(work, node.name))


@_rule("Mean", "Sum")
def _mean(work: Workspace, node: Node) -> Expression:
    """Rewrites Mean and Sum as a convolution.

    Neighbouring axes become the height of an image, which the convolution adds up. QuantizedAvgPool
    would round down, and keep the input's range, of which means use little.
    """
    x, dims, shape = node.inputs[0], _fixed_dims(work, node.inputs[0]), _fixed_dims(work, node.name)
    axes = sorted(
        {axis % len(dims) for axis in work.value(node.inputs[1], "axis").ravel().tolist()}
    )
    if not axes or 0 in dims or axes[-1] - axes[0] >= len(axes):
        raise Declined("its axes are not next to one another")
    parts = dims[: axes[0]], dims[axes[0] : axes[-1] + 1], dims[axes[-1] + 1 :]
    batch, count, depth = (int(np.prod(part)) for part in parts)
    image = "Reshape", x, ints([batch, count, depth, 1])
    kernel = np.full((count, 1, 1, 1), 1 / count if node.op == "Mean" else 1, np.float32)
    sums = "Conv2D", image, kernel, {"strides": (1, 1, 1, 1), "padding": "VALID"}
    return "Reshape", sums, ints(shape)


@_rule("DepthwiseConv2dNative")
def _depthwise(work: Workspace, node: Node) -> Expression:
    """Rewrites a depthwise convolution as a Conv2D.

    A full kernel that is zero off its diagonal does the same, with more arithmetic.
    """
    kernel = work.value(node.inputs[1], "kernel")
    *window, depth, multiplier = kernel.shape
    if kernel.nbytes * depth > _MAX_KERNEL_BYTES:
        raise Declined("a full kernel in its place would be too large")
    full = np.zeros((*window, depth, depth, multiplier), kernel.dtype)
    full[:, :, range(depth), range(depth)] = kernel
    keys = ("strides", "padding", "dilations", "data_format", "explicit_paddings")
    attrs = {key: node.attrs[key] for key in keys if node.attrs.get(key)}
    return "Conv2D", node.inputs[0], full.reshape(*window, depth, -1), attrs


@_rule("Pad")
def _pad(work: Workspace, node: Node) -> Expression:
    """Rewrites Pad as a Concat with zeros along each padded axis."""
    result: Expression = "Identity", node.inputs[0]
    dims = list(_fixed_dims(work, node.inputs[0]))
    for axis, (before, after) in enumerate(work.value(node.inputs[1], "padding").tolist()):
        first, last = (
            np.zeros((*dims[:axis], n, *dims[axis + 1 :]), "float32") for n in (before, after)
        )
        if before or after:
            parts = [first, result] if before else [result]
            if after:
                parts.append(last)
            result = "Concat", np.int32(axis), *parts, {"N": len(parts)}
            dims[axis] += before + after
    return result


def _merge_padding(work: Workspace, conv: Node, pad: Node) -> None:
    """Merges a Pad into the convolution after it, where SAME padding does the same.

    Keras pads by hand before a strided convolution, often by just what SAME would.
    """
    image, kernel = (
        work.inferred[pad.inputs[0]].fully_defined_dims,
        work.inferred[conv.inputs[1]].fully_defined_dims,
    )
    settings = [work.attr(conv, key) for key in ("padding", "data_format", "dilations")]
    amounts = work.constant_behind(pad.inputs[1])
    if image and kernel and amounts and settings == ["VALID", "NHWC", (1, 1, 1, 1)]:
        sides = zip(image[1:3], kernel[:2], work.attr(conv, "strides")[1:3], strict=True)
        totals = [
            max((-(-size // step) - 1) * step + width - size, 0) for size, width, step in sides
        ]
        same = [[0, 0], *([total // 2, total - total // 2] for total in totals), [0, 0]]
        if amounts.numpy().tolist() == same:
            inputs = [pad.inputs[0], conv.inputs[1]]
            work.replace(conv, conv.replace(inputs=inputs, attrs={"padding": "SAME"}))
            work.remove_unused([pad.name], work.kept)


def _split(work: Workspace, node: Node) -> None:
    """Replaces a Split, a SplitV or an Unpack by a Slice for each output that is read."""
    if node.attrs.get("T") != _FLOAT or node.name in work.kept:
        return
    x = node.inputs[node.op == "Split"]
    given = [work.value(t, "axis").item() for t in node.inputs[:1] if node.op == "Split"]
    given += [work.value(t, "axis").item() for t in node.inputs[2:]]
    dims, shapes = (
        _fixed_dims(work, x),
        [
            _fixed_dims(work, names.join(node.name, at))
            for at in range(len(work.inferred.outputs[node.name]))
        ],
    )
    axis, start, parts = (given or [work.attr(node, "axis")])[0] % len(dims), 0, {}
    read = ports_read(work, node.name)
    for port, shape in enumerate(shapes):
        size = (*shape[:axis], 1, *shape[axis:]) if node.op == "Unpack" else shape
        begin = [start if at == axis else 0 for at in range(len(dims))]
        part: Expression = "Slice", x, ints(begin), ints(size), {"Index": _INT32}
        if port in read:
            parts[port] = _build_tensor(
                work, node, part if size == shape else ("Reshape", part, ints(shape))
            )
        start += size[axis]
    work.redirect(node.name, parts)
    work.replace_op(node, "NoOp")
    work.remove_unused([node.name], work.kept)


def _add_in_float(work: Workspace, node: Node, only: set[str] | None) -> None:
    """Replaces a float BiasAdd on the last axis by an Add. `only` may list those to replace."""
    if only is not None and node.name not in only:
        return
    if node.attrs.get("T") == _FLOAT and batch_norms.channel_axis(work, node) == -1:
        work.replace_op(node, "Add", *node.inputs, T=_FLOAT)


def _relu6_of_codes(work: Workspace, node: Node) -> None:
    """Replaces QuantizedRelu6 by a Dequantize, and a QuantizeV2 to the range from 0 to 6."""
    attrs = {"T": node.attrs["Tinput"], "mode": "MIN_FIRST"}
    values = work.add(f"{node.name}/values", "Dequantize", *node.inputs, **attrs)
    ends = (
        work.add_constant(node, name, np.float32(end)) for name, end in (("min", 0), ("max", 6))
    )
    work.replace_op(
        node, "QuantizeV2", values, *ends, T=work.attr(node, "out_type"), mode="MIN_FIRST"
    )


def _build_node(work: Workspace, node: Node, expression: tuple[Any, ...]) -> Node:
    """Returns a nameless node for an expression's outermost op, after adding its inputs."""
    op, *inputs = expression
    attrs = inputs.pop() if isinstance(inputs[-1], dict) else {}
    built: dict[int, str] = {}
    for item in inputs:
        built[id(item)] = built.get(id(item)) or _build_tensor(work, node, item)
    tensors = [built[id(item)] for item in inputs]
    return Node(
        "", op, tensors, {"T": work.attr(node, "T"), **attrs}, control_inputs=node.control_inputs
    )


def _build_tensor(work: Workspace, node: Node, expression: Expression) -> str:
    """Adds the nodes for an expression, and returns the tensor that is its value."""
    if isinstance(expression, str):
        return expression
    if isinstance(expression, tuple):
        made = _build_node(work, node, expression)
        return work.put(made.replace(name=work.unique_name(f"{node.name}/{made.op}")))
    return work.add_constant(
        node, "constant", np.float32(expression) if type(expression) is float else expression
    )


def _needs_eight_bits(expression: Expression) -> bool:
    """Returns whether the DSP can compute an expression only once it is quantized."""
    if not isinstance(expression, tuple):
        return False
    op, *inputs = expression
    return op in QUANTIZABLE - {"Reshape"} or any(map(_needs_eight_bits, inputs))


def _rewrite(work: Workspace, node: Node, kept: set[str]) -> None:
    """Replaces a float node, or any Squeeze, by what its op's rule gives."""
    if work.attr(node, "T") == _FLOAT or node.op == "Squeeze":
        expression = RULES[node.op](work, node)
        if node.name in kept and _needs_eight_bits(expression):
            raise Declined(f"it is kept in float, and the Hexagon DSP has no float {node.op}")
        work.replace(node, _build_node(work, node, expression))


def replace_for_hexagon(
    graph: Graph,
    context: PassContext,
    *,
    experimental: bool = False,
    float_biases: bool = False,
    keep_float: tuple[str, ...] = (),
) -> Graph:
    """Replaces ops that the DSP lacks by ops that it has, or that quantize_nodes turns into such.

    It rewrites float32 nodes of the ops in `RULES` and splits, and also ConcatV2 and
    QuantizedRelu6. It declines a node whose replacement needs a shape that is not fixed or a value
    that is not constant, or would be too large or too coarse in eight bits.

    With `experimental`, the ops that such a build has stay. With `float_biases`, a BiasAdd becomes
    a float Add, which quantize_nodes leaves alone. So does one in the nodes and scopes of
    `keep_float`, where nothing is replaced by ops that would have to be quantized.
    """
    work, kept = Workspace(graph, context), float_nodes(graph, keep_float)
    work.apply(Pattern({"Conv2D", "DepthwiseConv2dNative"}, (Pattern({"Pad"}),)), _merge_padding)
    spared = {"Pad", "Tanh"} if experimental else set()
    work.apply(Pattern(RULES.keys() - spared), partial(_rewrite, kept=kept))
    work.apply(Pattern({"BiasAdd"}), partial(_add_in_float, only=None if float_biases else kept))
    work.apply(Pattern({"QuantizedRelu6"}), _relu6_of_codes)
    splits = {"SplitV", "Unpack"} if experimental else {"SplitV", "Unpack", "Split"}
    work.apply(Pattern(splits), _split)
    if not experimental:
        work.apply(Pattern({"ConcatV2"}), as_old_concat)
    return work.result()
