"""Stands in for the kernels of small, common ops, once their inputs' shapes have been accepted.

In a recurrent loop these ops work on a few hundred numbers, so a kernel takes longer to decide what
to do than to do it. A shortcut has made those decisions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.ops.bound import BoundOp
from tfnb.ops.families import activations, binary, comparisons, concat_split, unary
from tfnb.ops.registry import OpFunction
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.strided_slice import strided_index
from tfnb.ops.tensor_info import TensorInfo

_ELEMENTWISE: dict[str, OpFunction] = {
    **activations.ACTIVATIONS,
    **binary.FUNCTIONS,
    **comparisons.FUNCTIONS,
    **unary.FUNCTIONS,
}
# With so few multiply-adds, a matrix product is quick whatever its operands' layout.
_SMALL_PRODUCT = 1 << 17


def shortcut(
    bound: BoundOp, inputs: Sequence[Any], outputs: Sequence[TensorInfo], fixed: Sequence[int]
) -> OpFunction | None:
    """Returns a function that does what the kernel would for inputs like these, if there is one.

    Inputs are alike if they have the same shapes, and the `fixed` ones the same values.
    """
    op, attrs = bound.node.op, bound.node.attrs
    if bound.definition.is_custom:
        return None
    if op in _ELEMENTWISE:
        return _ELEMENTWISE[op] if _are_full_width(inputs) else None
    if op == "BiasAdd" and attrs.get("data_format", "NHWC") == "NHWC":
        return np.add if _are_full_width(inputs) else None
    if op == "MatMul" and not (attrs.get("transpose_a") or attrs.get("transpose_b")):
        is_small = len(inputs[0]) * inputs[1].size <= _SMALL_PRODUCT
        return np.matmul if is_small and _are_full_width(inputs) else None
    if op in ("Reshape", "Squeeze", "ExpandDims") and (dims := outputs[0].fully_defined_dims):
        return lambda x, *how: x.reshape(dims)
    if op == "StridedSlice" and {1, 2, 3}.issubset(fixed):
        index = strided_index(*inputs[1:], **attrs)
        return lambda x, *bounds: x[index]
    if op == "Split" and 0 in fixed:
        parts = concat_split.split_indices(inputs[0], inputs[1], len(outputs))
        return lambda axis, x: list(map(x.__getitem__, parts))
    return None


def _are_full_width(inputs: Sequence[Any]) -> bool:
    """Returns whether a kernel would compute on some inputs in the dtype that they have."""
    return all(upcast(x) is x for x in inputs)
