"""Runs a convolution and the element-wise nodes after it as one step.

The nodes do the same arithmetic as they would alone, but in place, on each block of the
convolution's result while that is in the cache. So the values are the same to the last bit,
unless one on the way is subnormal: only the layer's result is flushed to zero.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfnb.core import ports, traits
from tfnb.core.dtypes import Array
from tfnb.ops.families.convolution import as_grouped_filter
from tfnb.ops.families.normalization import normalizing_terms
from tfnb.ops.state import DEAD
from tfnb.ops.support.convolving import InPlace, convolve, for_each_place, result_shape
from tfnb.ops.support.windows import Window
from tfnb.runtime.steps import Accepted, Layer, Step, mark_last_uses, sizes_of

_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
_ARITHMETIC = {
    **dict.fromkeys(("Add", "AddV2", "BiasAdd"), np.add),
    "Mul": np.multiply,
    "Sub": np.subtract,
    "RealDiv": np.divide,
}
_FOLLOWERS = {*_ARITHMETIC, *traits.FUSED_BATCH_NORM_OPS, "Relu", "Relu6"}
# An image with fewer elements gains nothing from operands that are repeated along its rows.
_FEWEST_FOR_ROWS = 1 << 16


def _attr(step: Step, name: str) -> Any:
    return ports.attr_or_default(step.node, step.bound.signature, name)


def _is_plain(step: Step) -> bool:
    """Returns whether a step is a built-in op that gives one full-width float, channels last."""
    dtypes = step.bound.dtypes
    return (
        not (step.bound.definition.is_custom or step.controls or step.references)
        and [port for port, _ in step.outputs] == [0]
        and bool(dtypes and dtypes[0] in ("float32", "float64"))
        and _attr(step, "data_format") in (None, "NHWC", "NDHWC")
    )


def can_start(step: Step) -> bool:
    """Returns whether a step can be the first of a layer: a convolution, or a Pad before one."""
    return step.node.op in ("Pad", *_CONVOLUTIONS) and _is_plain(step)


def can_follow(step: Step, last: Step) -> bool:
    """Returns whether a step can join a layer, whose `last` step it reads once."""
    op, is_first = step.node.op, step.inputs[0] in last.writes
    if last.node.op == "Pad":
        return op in _CONVOLUTIONS and is_first and _is_plain(step)
    if op not in _FOLLOWERS or not _is_plain(step) or _attr(step, "is_training"):
        return False
    return is_first or op in traits.COMMUTATIVE_OPS


def is_layer(steps: list[Step]) -> bool:
    """Returns whether some steps that have joined have a convolution among them."""
    return any(step.node.op in _CONVOLUTIONS for step in steps)


def layer_of(steps: list[Step]) -> Layer:
    """Returns the layer for any Pad, a convolution and the steps that follow it."""
    inner = {slot for step in steps[:-1] for slot in step.writes}
    inputs = [slot for step in steps for slot in step.inputs if slot not in inner]
    mark_last_uses(steps, kept=steps[-1].writes)
    convolution = next(step for step in steps if step.node.op in _CONVOLUTIONS)
    fused = Step(convolution.node, convolution.bound, inputs, outputs=steps[-1].outputs)
    return Layer(steps, fused)


def accept(layer: Layer, inputs: list[Any]) -> None:
    """Lets a layer run as one on inputs like these, if its steps then keep the result's shape.

    Call it once the steps have run on these inputs, and so have checked them.
    """
    shapes, is_padded = [value.shape for value in inputs], layer.steps[0].node.op == "Pad"
    convolution, *followers = layer.steps[is_padded:]
    if DEAD.shape in shapes or not all(map(math.prod, shapes)):
        return
    assert convolution.accepted
    dtype = convolution.accepted.only_dtype
    node, (filters, *operands) = convolution.node, shapes[1 + is_padded :]
    window = Window.of_node(node.op, node.attrs)
    if is_padded:
        batch, *space, channels = inputs[1].tolist()
        if any(batch + channels) or window.explicit is None or any(map(any, window.explicit)):
            return
        window = window._replace(explicit=tuple(map(tuple, space)))
    if node.op == "DepthwiseConv2dNative":
        filters = as_grouped_filter(inputs[1 + is_padded]).shape
    result = result_shape(shapes[0], filters, window)
    if not all(_broadcasts_along(shape, result) for shape in operands):
        return
    at, tails = 2 + is_padded, []
    for step in followers:
        tails.append(_Follower(step, slice(at, at := at + len(step.inputs) - 1), result, dtype))

    def kernel(*inputs: Array) -> Array:
        then = [part for tail in tails for part in tail.in_place(inputs)]
        return convolve(inputs[0], inputs[1 + is_padded].reshape(filters), window, 0, then)

    sizing = [1] if is_padded else []
    layer.fused.accepted = Accepted(
        shapes, kernel, (dtype,), convolution.accepted.new_bytes, sizing, sizes_of(inputs, sizing)
    )


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return next((shape[at:] for at, dim in enumerate(shape) if dim != 1), ())


def _broadcasts_along(shape: tuple[int, ...], result: tuple[int, ...]) -> bool:
    """Returns whether an operand is repeated only along the first axes of a result."""
    rest = _without_leading_ones(shape)
    return len(shape) <= len(result) and result[len(result) - len(rest) :] == rest


class _Follower:
    """A step after the convolution. Its operands are in a `part` of the layer's inputs."""

    def __init__(self, step: Step, part: slice, result: tuple[int, ...], dtype: Any) -> None:
        self._op, self._epsilon = step.node.op, _attr(step, "epsilon")
        self._part, self._result, self._dtype = part, result, dtype
        self._last: tuple[Sequence[Array], list[InPlace]] | None = None

    def in_place(self, inputs: Sequence[Array]) -> list[InPlace]:
        """Returns the step's work. What it makes of weights is kept until they are replaced."""
        operands = inputs[self._part]
        if self._last and all(map(operator.is_, operands, self._last[0])):
            return self._last[1]
        work = [(function, self._fitted(operand)) for function, operand in self._work(operands)]
        if all(operand.size <= self._result[-1] for operand in operands):
            self._last = operands, work
        return work

    def _work(self, operands: Sequence[Array]) -> Iterable[InPlace]:
        if self._op == "Relu":
            return [(np.maximum, np.zeros(self._result[-1], self._dtype))]
        if self._op == "Relu6":
            return [(_clip_from_zero, np.array(6, self._dtype))]
        if self._op in _ARITHMETIC:
            return [(_ARITHMETIC[self._op], operands[0])]
        terms = normalizing_terms(*operands, epsilon=self._epsilon)
        return zip((np.subtract, np.multiply, np.add), terms, strict=True)

    def _fitted(self, operand: Array) -> Array:
        """Returns an operand whose shape is the end of the result's."""
        operand = operand.reshape(_without_leading_ones(operand.shape))
        if operand.ndim == 1 and math.prod(self._result) >= _FEWEST_FOR_ROWS:
            return for_each_place(operand, self._result[-2])
        return operand


def _clip_from_zero(y: Array, top: Any, out: Array) -> None:
    y.clip(y.dtype.type(0), top, out=out)
