"""Finds what a dilated convolution really pads, even where the image's size is unknown.

SpaceToBatchND pads by that and by a little more, which depends on the size and is cropped again.
"""

import math
from typing import NamedTuple

import numpy as np

from tfnb.core import names, traits
from tfnb.core.dtypes import Array
from tfnb.ops.bound import FAILURES, bind
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

# Ops that only move elements, each with the inputs whose elements they are.
_MOVING = {
    "Identity": slice(1),
    "StridedSlice": slice(1),
    "Pack": slice(None),
    "ConcatV2": slice(-1),
}
_MAX_DEPTH, _MAX_ELEMENTS = 12, 16
_UNKNOWN = "its padding is not constant; set_input_shapes and fold_constants may make it so"


class _Amounts(NamedTuple):
    """An array of partly known integers.

    Each element is a known number, plus the unknown one that a label other than 0 stands for.
    """

    known: Array
    labels: Array


def net_padding(work: Workspace, pads: str, crops: str) -> Array:
    """Returns the padding less the cropping, or declines if the unknown parts do not cancel."""
    padded, cropped = map(_PaddingEvaluator(work).amounts, (pads, crops))
    if not np.array_equal(padded.labels, cropped.labels):
        raise Declined(_UNKNOWN)
    return np.subtract(padded.known, cropped.known)


class _PaddingEvaluator:
    """An evaluator of padding tensors, which labels the numbers that it cannot know."""

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._found: dict[str, _Amounts] = {}
        self._labels = 0

    def amounts(self, tensor: str, depth: int = 0) -> _Amounts:
        """Returns a tensor's elements as known numbers and labels."""
        tensor = names.plain(tensor)
        if tensor not in self._found:
            self._found[tensor] = self._evaluate(tensor, depth) or self._label_unknown(tensor)
        return self._found[tensor]

    def _value(self, tensor: str) -> Array | None:
        """Returns a tensor's value if it is constant or inferred, and else None."""
        stored = self._work.constant_behind(tensor)
        return self._work.inferred[tensor].value if stored is None else stored.numpy()

    def _evaluate(self, tensor: str, depth: int) -> _Amounts | None:
        """Evaluates a constant, a sum or a rearrangement, and returns None for anything else."""
        node = self._work[tensor]
        if (value := self._value(tensor)) is not None:
            return _Amounts(value, np.zeros_like(value))
        if node.name in self._work.fed or depth > _MAX_DEPTH:
            return None
        try:
            if node.op in traits.ADD_OPS:
                a, b = (self.amounts(source, depth + 1) for source in node.inputs)
                is_single = not (a.labels.any() and b.labels.any())
                return _Amounts(a.known + b.known, a.labels + b.labels) if is_single else None
            if node.op in _MOVING and (bound := bind(self._work.original, node)):
                parts = [
                    self.amounts(source, depth + 1) for source in node.inputs[_MOVING[node.op]]
                ]
                settings = [self._value(source) for source in node.inputs[len(parts) :]]
                if all(setting is not None for setting in settings):
                    sides = zip(*parts, strict=True)
                    return _Amounts(*(bound.run([*side, *settings])[0] for side in sides))
        except FAILURES:
            pass
        return None

    def _label_unknown(self, tensor: str) -> _Amounts:
        """Returns a tensor as wholly unknown, with a new label for each element."""
        dims = self._work.inferred[tensor].fully_defined_dims
        if dims is None or math.prod(dims) > _MAX_ELEMENTS:
            raise Declined(_UNKNOWN)
        first, self._labels = self._labels + 1, self._labels + math.prod(dims)
        return _Amounts(np.zeros(dims, int), np.arange(first, self._labels + 1).reshape(dims))
