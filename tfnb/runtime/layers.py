"""Runs a convolution and the element-wise nodes after it as one step.

The nodes do the same arithmetic as they would alone, but in place, on each block of the
convolution's result while that is in the cache. So the values are the same to the last bit,
unless one on the way is subnormal: only the layer's result is flushed to zero.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.core import traits
from tfnb.core.dtypes import Array
from tfnb.ops.families.convolution import as_grouped_filter
from tfnb.ops.registry import InPlace
from tfnb.ops.state import DEAD
from tfnb.ops.support.convolving import convolve, for_each_place, result_shape
from tfnb.ops.support.windows import Window
from tfnb.runtime.steps import Accepted, Layer, Step, mark_last_uses, sizes_of

_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
# An image with fewer elements gains nothing from operands that are repeated along its rows.
_FEWEST_FOR_ROWS = 1 << 16


def _is_plain(step: Step) -> bool:
    """Returns whether a step is a built-in op that is sure to give one full-width float."""
    dtypes = step.bound.dtypes
    return (
        not (step.bound.definition.is_custom or step.controls or step.references)
        and [port for port, _ in step.outputs] == [0]
        and bool(dtypes and dtypes[0] in ("float32", "float64"))
    )


def _is_convolution(step: Step) -> bool:
    """Returns whether a step is a plain convolution whose channels are last."""
    return (
        step.node.op in _CONVOLUTIONS
        and step.node.attrs.get("data_format") in (None, "NHWC", "NDHWC")
        and _is_plain(step)
    )


def can_start(step: Step) -> bool:
    """Returns whether a step can be the first of a layer: a convolution, or a Pad before one."""
    return _is_plain(step) if step.node.op == "Pad" else _is_convolution(step)


def can_follow(step: Step, last: Step) -> bool:
    """Returns whether a step can join a layer, whose `last` step it reads once."""
    is_first = step.inputs[0] in last.writes
    if last.node.op == "Pad":
        return is_first and _is_convolution(step)
    is_in_order = is_first or step.node.op in traits.COMMUTATIVE_OPS
    return is_in_order and _is_plain(step) and step.bound.in_place() is not None


def layer_of(steps: list[Step]) -> Layer | None:
    """Returns the layer for steps that have joined, or None if no convolution is among them."""
    convolution = next(filter(_is_convolution, steps), None)
    if convolution is None:
        return None
    inner = {slot for step in steps[:-1] for slot in step.writes}
    inputs = [slot for step in steps for slot in step.inputs if slot not in inner]
    mark_last_uses(steps, kept=steps[-1].writes)
    fused = Step(convolution.node, convolution.bound, inputs, outputs=steps[-1].outputs)
    return Layer(steps, fused)


def accept(layer: Layer, inputs: list[Any]) -> None:
    """Lets a layer run as one on inputs like these, if its steps then keep the result's shape.

    Call it once the steps have run on these inputs, and so have checked them.
    """
    shapes = [value.shape for value in inputs]
    if DEAD.shape in shapes or not all(map(math.prod, shapes)):
        return

    def places(step: Step) -> list[int]:
        """Returns where those of a step's inputs that come from outside are among the layer's."""
        return [layer.reads.index(slot) for slot in step.inputs if slot in layer.reads]

    steps, node = iter(layer.steps), layer.fused.node
    convolution, window = next(steps), Window.of_node(node.op, node.attrs)
    sizing = []
    if convolution.node.op == "Pad":
        sizing, convolution = places(convolution)[1:], next(steps)
        batch, *space, channels = inputs[sizing[0]].tolist()
        if any(batch + channels) or window.explicit is None or any(map(any, window.explicit)):
            return
        window = window._replace(explicit=tuple(map(tuple, space)))
    assert convolution.accepted
    dtype, new_bytes = convolution.accepted.only_dtype, convolution.accepted.new_bytes
    filters_at = places(convolution)[-1]
    filters = shapes[filters_at]
    if node.op == "DepthwiseConv2dNative":
        filters = as_grouped_filter(inputs[filters_at]).shape
    result = np.broadcast_to(np.zeros((), dtype), result_shape(shapes[0], filters, window))
    followers = [_Follower(step, places(step), result) for step in steps]
    if not all(_broadcasts_along(shapes[at], result.shape) for f in followers for at in f.places):
        return

    def kernel(*inputs: Array) -> Array:
        then = [part for follower in followers for part in follower.in_place(inputs)]
        return convolve(inputs[0], inputs[filters_at].reshape(filters), window, 0, then)

    sizes = sizes_of(inputs, sizing)
    layer.fused.accepted = Accepted(shapes, kernel, (dtype,), new_bytes, sizing, sizes)


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return next((shape[at:] for at, dim in enumerate(shape) if dim != 1), ())


def _broadcasts_along(shape: tuple[int, ...], result: tuple[int, ...]) -> bool:
    """Returns whether an operand is repeated only along the first axes of a result."""
    rest = _without_leading_ones(shape)
    return len(shape) <= len(result) and result[len(result) - len(rest) :] == rest


class _Follower:
    """A step after the convolution.

    Its operands are at some `places` among the layer's inputs. `result` has the shape and the dtype
    of the layer's result.
    """

    def __init__(self, step: Step, places: list[int], result: Array) -> None:
        kernel = step.bound.in_place()
        assert kernel
        self.places, self._kernel, self._result = places, kernel, result
        self._last: tuple[Sequence[Array], list[InPlace]] | None = None

    def in_place(self, inputs: Sequence[Array]) -> list[InPlace]:
        """Returns the step's work. What it makes of weights is kept until they are replaced."""
        operands = [inputs[at] for at in self.places]
        if self._last and all(map(operator.is_, operands, self._last[0])):
            return self._last[1]
        steps = self._kernel(self._result, *operands)
        work = [(function, self._fitted(operand)) for function, operand in steps]
        if all(operand.size <= self._result.shape[-1] for operand in operands):
            self._last = operands, work
        return work

    def _fitted(self, operand: Array) -> Array:
        """Returns an operand whose shape is the end of the result's."""
        operand = operand.reshape(_without_leading_ones(operand.shape))
        if operand.ndim == 1 and self._result.size >= _FEWEST_FOR_ROWS:
            return for_each_place(operand, self._result.shape[-2])
        return operand
