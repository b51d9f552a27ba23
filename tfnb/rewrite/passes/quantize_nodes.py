"""Replaces float ops with eight-bit ones."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from tfnb.core import names, traits, walk
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.rewrite.passes.weights import QUINT8, finite_range, quantize_tensor
from tfnb.rewrite.passes.wiring import plain_axis
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Pattern, Workspace, ints

_QINT32, _FLOAT, _INT32 = DType("qint32"), DType("float32"), DType("int32")
_WINDOW = ("ksize", "strides", "padding")
QUANTIZABLE = traits.FAKE_QUANT_OPS | {
    "Conv2D",
    "MatMul",
    "BiasAdd",
    "Relu",
    "Relu6",
    "MaxPool",
    "AvgPool",
    "Concat",
    "Reshape",
}

Range = tuple[float, float]


class QuantizedTensor(NamedTuple):
    """The three tensors that stand for one float tensor."""

    codes: str
    low: str
    high: str

    @staticmethod
    def given_by(node: str) -> "QuantizedTensor":
        """Returns the first three outputs of a quantized op's node."""
        return QuantizedTensor(*(names.join(node, port) for port in range(3)))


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
    work = Workspace(graph.with_nodes(walk.execution_order(walk.producers(graph))), context)
    fallback = _range("fallback", fallback_min, fallback_max)
    quantizer = _Quantizer(work, fallback, float_nodes(graph, keep_float))
    if bounds := _range("input", input_min, input_max):
        quantizer.take_bytes(bounds)
    work.apply(Pattern(QUANTIZABLE.difference(ignore_op)), quantizer.replace)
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
        self._sums: dict[
            str, QuantizedTensor
        ] = {}  # The 32-bit results, by the node that they replace.

    def take_bytes(self, bounds: Range) -> None:
        """Makes each float Placeholder that is fed take eight-bit codes in that range instead."""
        work = self.work
        for node in (n for n in work if n.name in work.fed and n.op == "Placeholder"):
            if node.attrs.get("dtype") == _FLOAT:
                name = work.unique_name(f"{node.name}/dequantize")
                work.redirect(node.name, {0: name})
                work.put(node.replace(attrs={"dtype": QUINT8}))
                inputs = [node.name, *self._bounds(node, bounds)]
                work.put(Node(name, "Dequantize", inputs, {"T": QUINT8, "mode": "MIN_FIRST"}))

    def replace(self, work: Workspace, node: Node) -> None:
        """Replaces one float node by eight-bit ops and a Dequantize, or declines."""
        if node.op == "Reshape" and not self._codes_behind(node.inputs[0]):
            return
        if node.op not in traits.FAKE_QUANT_OPS and work.attr(node, "T") != _FLOAT:
            if getattr(work.attr(node, "T"), "is_floating", False):
                raise Declined("only float32 can be quantized")
            return
        if node.name in self._kept:
            lacks = f", and the Hexagon DSP has no float {node.op}" * (node.op != "Reshape")
            raise Declined(f"it is kept in float{lacks}")
        self._require_faithful(node)
        result = self._replacement(node)
        work.replace_op(node, "Dequantize", *result, T=QUINT8, mode="MIN_FIRST")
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
                finite_range(stored)

    def _replacement(self, node: Node) -> QuantizedTensor:
        """Adds the eight-bit ops that do a node's work, and returns their result."""
        work, x = self.work, node.inputs[0]

        def add_op(
            op: str, *inputs: str, copied: tuple[str, ...] = (), **attrs: Any
        ) -> QuantizedTensor:
            attrs |= {key: work.attr(node, key) for key in copied}
            return QuantizedTensor.given_by(work.add(f"{node.name}/eightbit", op, *inputs, **attrs))

        if node.op == "Relu6" or node.op in traits.FAKE_QUANT_OPS:
            return self._clamp(node, (0, 6) if node.op == "Relu6" else self._learnt_range(node))
        if node.op == "Concat":
            axis = plain_axis(work, node, x)
            parts = zip(*(self.to_eight_bit(tensor) for tensor in node.inputs[1:]), strict=True)
            inputs = axis, *itertools.chain(*parts)
            return add_op("QuantizedConcat", *inputs, T=QUINT8, copied=("N",))
        a = self.to_eight_bit(x)
        if node.op == "Relu":
            return add_op("QuantizedRelu", *a, Tinput=QUINT8, out_type=QUINT8)
        if node.op == "Reshape":
            return add_op(
                "QuantizedReshape",
                a.codes,
                node.inputs[1],
                a.low,
                a.high,
                T=QUINT8,
                copied=("Tshape",),
            )
        if node.op in ("MaxPool", "AvgPool"):
            return add_op(f"Quantized{node.op}", *a, T=QUINT8, copied=_WINDOW)
        b = self.to_eight_bit(node.inputs[1])
        op, inputs6 = f"Quantized{node.op}", (a.codes, b.codes, a.low, a.high, b.low, b.high)
        if node.op == "Conv2D":
            sums = add_op(
                op, *inputs6, Tinput=QUINT8, Tfilter=QUINT8, out_type=_QINT32, copied=_WINDOW[1:]
            )
        elif node.op == "MatMul":
            turns = ("transpose_a", "transpose_b")
            sums = add_op(op, *inputs6, T1=QUINT8, T2=QUINT8, Toutput=_QINT32, copied=turns)
        else:
            sums = add_op(op, *inputs6, T1=QUINT8, T2=QUINT8, out_type=_QINT32)
        self._sums[node.name] = sums
        return self._requantize(node, sums, self.fallback)

    def _requantize(
        self, node: Node, sums: QuantizedTensor, bounds: Range | None
    ) -> QuantizedTensor:
        """Adds a Requantize of 32-bit sums, to a fixed range or to one measured at each run."""
        work, scope = self.work, f"{node.name}/eightbit"
        if bounds:
            ends = self._bounds(node, bounds)
        else:
            finder = work.add(
                f"{scope}/requant_range", "RequantizationRange", *sums, Tinput=_QINT32
            )
            ends = [finder, f"{finder}:1"]
        typed = {"Tinput": _QINT32, "out_type": QUINT8}
        return QuantizedTensor.given_by(
            work.add(f"{scope}/requantize", "Requantize", *sums, *ends, **typed)
        )

    def _clamp(self, node: Node, bounds: Range) -> QuantizedTensor:
        """Adds the ops that clamp a node's input to a range, and returns the eight-bit result.

        Quantizing to a range clamps to it. QuantizedRelu6 would not do: the DSP lacks it.
        """
        x = names.plain(node.inputs[0])
        if x in self._sums and x not in self.work.fed and not self.work[x].control_inputs:
            return self._requantize(node, self._sums[x], bounds)
        return self._quantize(f"{node.name}/eightbit", x, *self._bounds(node, bounds))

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
        pairs = zip(("min", "max"), bounds, strict=True)
        return [self.work.add_constant(node, f"eightbit/{end}", np.float32(v)) for end, v in pairs]

    def _quantize(self, name: str, tensor: str, low: str, high: str) -> QuantizedTensor:
        """Adds a QuantizeV2 of a float tensor, and returns its outputs."""
        attrs = {"T": QUINT8, "mode": "MIN_FIRST"}
        return QuantizedTensor.given_by(
            self.work.add(name, "QuantizeV2", tensor, low, high, **attrs)
        )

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
            self._coded[tensor] = self._codes_behind(tensor) or self._encode(tensor)
        return self._coded[tensor]

    def _encode(self, tensor: str) -> QuantizedTensor:
        """Adds a float tensor's eight-bit form: constants, or ops that quantize it at each run."""
        work, scope = self.work, f"{tensor.replace(':', '_')}_eightbit"
        if (stored := work.constant_behind(tensor)) is not None:
            waits = work.controls_behind(tensor)
            values = zip(
                QuantizedTensor._fields,
                quantize_tensor(stored),
                (QUINT8, None, None),
                strict=True,
            )
            made = [work.constant(f"{scope}/{part}", value, dtype) for part, value, dtype in values]
            return QuantizedTensor(
                *(work.put(work[name].replace(control_inputs=waits)) for name in made)
            )
        near = Node(scope, "", [tensor])
        all_of, first = (
            work.add_constant(near, label, ints([v])) for label, v in (("shape", -1), ("axis", 0))
        )
        flat = work.add(f"{scope}/reshape", "Reshape", tensor, all_of, T=_FLOAT, Tshape=_INT32)
        low, high = (
            work.add(
                f"{scope}/{op.lower()}", op, flat, first, T=_FLOAT, Tidx=_INT32, keep_dims=False
            )
            for op in ("Min", "Max")
        )
        return self._quantize(f"{scope}/quantize", tensor, low, high)
