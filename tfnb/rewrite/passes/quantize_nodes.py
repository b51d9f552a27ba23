"""Replaces float ops with eight-bit ones."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tfnb.core import edits, names, traits, walk
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.rewrite.passes.weights import (
    QUINT8,
    add_constants,
    dequantize,
    finite_range,
    quantize_tensor,
)
from tfnb.rewrite.passes.wiring import plain_axis
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

_FLOAT = DType("float32")
_WINDOW = "strides=strides, padding=padding"
_TURNS = "transpose_a=transpose_a, transpose_b=transpose_b"
# Each op's eight-bit form. `a` and `b` are its inputs' codes, and `ranges` their ranges' ends.
_FORMS = {
    "Relu": "QuantizedRelu(a, *ranges, out_type=quint8)",
    "Reshape": "QuantizedReshape(a, shape, *ranges)",
    "MaxPool": f"QuantizedMaxPool(a, *ranges, ksize=ksize, {_WINDOW})",
    "AvgPool": f"QuantizedAvgPool(a, *ranges, ksize=ksize, {_WINDOW})",
}
# These give 32-bit sums.
_SUMMING_FORMS = {
    "Conv2D": f"QuantizedConv2D(a, b, *ranges, {_WINDOW}, out_type=qint32)",
    "MatMul": f"QuantizedMatMul(a, b, *ranges, {_TURNS}, Toutput=qint32)",
    "BiasAdd": "QuantizedBiasAdd(a, b, *ranges, out_type=qint32)",
}
_SETTINGS = ("ksize", "strides", "padding", "transpose_a", "transpose_b")
_QUANTIZE = "QuantizeV2(x, *ends, T=quint8, mode=MIN_FIRST)"
_MEASURE = """
    shape = Const([-1])
    axis = Const([0])
    reshape = Reshape(x, shape)
    min = Min(reshape, axis, keep_dims=False)
    max = Max(reshape, axis, keep_dims=False)
    min, max
"""
QUANTIZABLE = traits.FAKE_QUANT_OPS | {*_FORMS, *_SUMMING_FORMS, "Relu6", "Concat"}

Range = tuple[float, float]


class QuantizedTensor(NamedTuple):
    """The three tensors that stand for one float tensor."""

    codes: str
    low: str
    high: str


def quantize_nodes(
    graph: Graph,
    context: PassContext,
    *,
    input_min: float | None = None,
    input_max: float | None = None,
    fallback_min: float | None = None,
    fallback_max: float | None = None,
    ignore_op: tuple[str, ...] = (),
    keep_float: tuple[str, ...] = (),
) -> Graph:
    """Replaces each float32 op that has an eight-bit form by that, unless it is in `ignore_op`.

    It uses only ops that both TensorFlow's CPU kernels and the Hexagon DSP have. Each replaced
    node's name goes to a Dequantize of its result, which stays if anything reads it. The nodes and
    scopes in `keep_float` stay as they are.

    It declines other float dtypes, and what the eight-bit kernels would get wrong: layouts other
    than NHWC, explicit padding, dilations, groups, unequal strides, empty tensors, weights that are
    not finite, and fake quantization that is not to 256 steps around zero.
    """
    work = Workspace(edits.updated(graph, walk.in_order(graph)), context)
    fallback = _range("fallback", fallback_min, fallback_max)
    quantizer = _Quantizer(work, fallback, float_nodes(graph, keep_float))
    if bounds := _range("input", input_min, input_max):
        quantizer.take_bytes(bounds)
    work.apply_all({f"{op}(...)": quantizer.replace for op in QUANTIZABLE.difference(ignore_op)})
    return work.result()


def _range(what: str, low: float | None, high: float | None) -> Range | None:
    """Returns the range that a pair of parameters gives, or None if neither is given."""
    if low is None and high is None:
        return None
    if low is None or high is None or not -np.inf < low <= 0 <= high < np.inf or low == high:
        raise TfnbError(f"{what}_min and {what}_max go together, and make a range that includes 0")
    return low, high


class _Quantizer:
    """A rewriter of float nodes, which remembers the eight-bit form of each tensor."""

    def __init__(self, work: Workspace, fallback: Range | None, kept: set[str]) -> None:
        self.work, self.fallback, self._kept = work, fallback, kept
        self._coded: dict[str, QuantizedTensor] = {}
        # The 32-bit results, by the node that they replace.
        self._sums: dict[str, list[str]] = {}
        # Many layers may read one weight.
        self._finite_range = cache(finite_range)

    def take_bytes(self, bounds: Range) -> None:
        """Makes each float Placeholder that is fed take eight-bit codes in that range instead."""
        work = self.work
        for node in (n for n in work if n.name in work.fed and n.op == "Placeholder"):
            if node.attrs.get("dtype") == _FLOAT:
                work.put(node.replace(attrs={"dtype": QUINT8}))
                text = "dequantize = Dequantize(x, *ends, mode=MIN_FIRST)"
                ends = self._bounds(node, bounds)
                floats = work[self._build(text, node.name, node, x=node.name, ends=ends)[0]]
                work.redirect(node.name, {0: floats.name})
                work.put(floats)  # It alone still reads the codes.

    def replace(self, work: Workspace, match: Match) -> None:
        """Replaces one float node by eight-bit ops and a Dequantize, or declines."""
        node = match.node
        if node.op == "Reshape" and not self._codes_behind(node.inputs[0]):
            return
        if node.op not in traits.FAKE_QUANT_OPS and work.attr(node, "T") != _FLOAT:
            if getattr(work.attr(node, "T"), "is_floating", False):
                raise Declined("only float32 can be quantized")
            return
        if node.name in self._kept:
            lacks = f", and the Hexagon DSP has no float {node.op}" if node.op != "Reshape" else ""
            raise Declined(f"it is kept in float{lacks}")
        self._require_faithful(node)
        result = QuantizedTensor(*self._replacement(node))
        dequantize(work, node, result)
        # Readers that skip the Dequantize still have to wait.
        work.wait(result.codes, work[node.name].control_inputs)

    def _require_faithful(self, node: Node) -> None:
        """Declines a node whose eight-bit form would compute something else.

        The eight-bit kernels ignore, or fail on, what they do not support.
        """
        work = self.work
        strides, window = (work.attr(node, key) or (1, 1, 1, 1) for key in ("strides", "ksize"))
        if work.attr(node, "data_format") not in (None, "NHWC"):
            raise Declined("the eight-bit ops take only NHWC")
        if work.attr(node, "padding") == "EXPLICIT":
            raise Declined("the eight-bit ops have no explicit padding")
        if {*strides[::3], *window[::3]} != {1}:
            raise Declined("the eight-bit ops move only over height and width")
        if node.op == "Conv2D":
            image, kernel = (work.inferred[tensor].dims or (None,) * 4 for tensor in node.inputs)
            if set(work.attr(node, "dilations")) != {1}:
                raise Declined(
                    "QuantizedConv2D ignores dilations; flatten_atrous_conv removes them"
                )
            if strides[1] != strides[2]:
                raise Declined("QuantizedConv2D needs equal strides")
            if image[-1] and kernel[-2] and image[-1] != kernel[-2]:
                raise Declined("QuantizedConv2D has no groups")
        for tensor in node.inputs:
            if work.inferred[tensor].size == 0 and work.inferred[tensor].dtype == _FLOAT:
                raise Declined("an empty tensor has no range")
            if (stored := work.constant_behind(tensor)) is not None and stored.dtype == _FLOAT:
                self._finite_range(stored)

    def _build(self, text: str, scope: str, near: Node, /, **given: Any) -> list[str]:
        """Adds nodes under a scope, in a node's loop. They get no device, as only CPUs run them."""
        return self.work.build(text, near.replace(name=scope, device=""), **given)

    def _replacement(self, node: Node) -> list[str]:
        """Adds the eight-bit ops that do a node's work, and returns their result."""
        if node.op == "Relu6" or node.op in traits.FAKE_QUANT_OPS:
            return self._clamp(node, (0, 6) if node.op == "Relu6" else self._learnt_range(node))
        if node.op == "Concat":
            axis = plain_axis(self.work, node, node.inputs[0])
            parts = zip(*map(self.to_eight_bit, node.inputs[1:]), strict=True)
            given = dict(zip(("codes", "lows", "highs"), map(list, parts), strict=True))
            text = "eightbit = QuantizedConcat(axis, codes, lows, highs)"
            return self._build(text, node.name, node, axis=axis, **given)
        is_sum = node.op in _SUMMING_FORMS
        coded = [self.to_eight_bit(tensor) for tensor in node.inputs[: 2 if is_sum else 1]]
        result = self._build(
            f"eightbit = {(_FORMS | _SUMMING_FORMS)[node.op]}",
            node.name,
            node,
            a=coded[0].codes,
            b=coded[-1].codes,
            ranges=[end for tensor in coded for end in (tensor.low, tensor.high)],
            shape=node.inputs[-1],
            **{key: self.work.attr(node, key) for key in _SETTINGS},
        )
        if not is_sum:
            return result
        self._sums[node.name] = result
        return self._requantize(node, result, self.fallback)

    def _requantize(self, node: Node, sums: list[str], bounds: Range | None) -> list[str]:
        """Adds a Requantize of 32-bit sums, to a fixed range or to one measured at each run."""
        scope = f"{node.name}/eightbit"
        if bounds:
            ends = self._bounds(node, bounds)
        else:
            ends = self._build("requant_range = RequantizationRange(*sums)", scope, node, sums=sums)
        text = "requantize = Requantize(*sums, *ends, out_type=quint8)"
        return self._build(text, scope, node, sums=sums, ends=ends)

    def _clamp(self, node: Node, bounds: Range) -> list[str]:
        """Adds the ops that clamp a node's input to a range, and returns the eight-bit result.

        Quantizing to a range clamps to it. QuantizedRelu6 would not do: the DSP lacks it.
        """
        x = names.plain(node.inputs[0])
        if x in self._sums and x not in self.work.fed and not self.work[x].control_inputs:
            return self._requantize(node, self._sums[x], bounds)
        ends = self._bounds(node, bounds)
        return self._build(f"eightbit = {_QUANTIZE}", node.name, node, x=x, ends=ends)

    def _learnt_range(self, node: Node) -> Range:
        """Returns a fake quantization node's range, or declines if eight bits cannot match it."""
        work = self.work
        if work.attr(node, "num_bits") != 8 or work.attr(node, "narrow_range"):
            raise Declined("it simulates another number of steps than 256")
        ends = [work.value(tensor, "range").item() for tensor in node.inputs[1:]]
        low, high = ends or (work.attr(node, "min"), work.attr(node, "max"))
        if not low <= 0 <= high or high - low < max(1, -low, high) / 100:
            raise Declined("its range is very narrow, or does not include zero")
        return low, high

    def _bounds(self, node: Node, bounds: Range) -> list[str]:
        """Adds constants for the two ends of a range, and returns their names."""
        text, (low, high) = "min = Const(low); max = Const(high); min, max", map(float, bounds)
        return self.work.build(text, node.replace(name=f"{node.name}/eightbit"), low=low, high=high)

    def _codes_behind(self, tensor: str) -> QuantizedTensor | None:
        """Finds the codes behind a tensor, as long as skipping to them skips no control input."""
        chain = list(self.work.chain(tensor))
        if not chain or any(node.control_inputs for node in chain[:-1]):
            return None
        last = chain[-1]
        settings = last.op, last.attrs.get("T"), last.attrs.get("mode"), last.attrs.get("axis", -1)
        if settings != ("Dequantize", QUINT8, "MIN_FIRST", -1) or len(last.inputs) != 3:
            return None
        is_implied = set(last.control_inputs) <= set(self.work[last.inputs[0]].control_inputs)
        return QuantizedTensor(*last.inputs) if is_implied else None

    def to_eight_bit(self, tensor: str) -> QuantizedTensor:
        """Returns a float tensor in eight bits, which all its readers share."""
        tensor = names.plain(tensor)
        if tensor not in self._coded:
            self._coded[tensor] = self._codes_behind(tensor) or QuantizedTensor(
                *self._encode(tensor)
            )
        return self._coded[tensor]

    def _encode(self, tensor: str) -> list[str]:
        """Adds a float tensor's eight-bit form: constants, or ops that quantize it at each run."""
        work, scope = self.work, f"{tensor.replace(':', '_')}_eightbit"
        if (stored := work.constant_behind(tensor)) is not None:
            parts = zip(QuantizedTensor._fields, quantize_tensor(stored), strict=True)
            named = {f"{scope}/{part}": value for part, value in parts}
            return add_constants(work, named, work.controls_behind(tensor))
        near = Node(scope, "", [tensor])
        ends = work.build(_MEASURE, near, x=tensor)
        return work.build(f"quantize = {_QUANTIZE}", near, x=tensor, ends=ends)
