"""Passes that make weights smaller."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tfnb.core import traits, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.ops.support import quantization
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Pattern, Workspace

QUINT8 = DType("quint8")
# TensorFlow leaves smaller constants as they are.
_MIN_ROUNDED_SIZE = 16
# The inputs of ops that magnify a small error in a small value.
_SENSITIVE = {
    **dict.fromkeys(traits.FUSED_BATCH_NORM_OPS, 4),
    **dict.fromkeys(traits.BATCH_NORM_OPS - traits.FUSED_BATCH_NORM_OPS, 2),
    "RealDiv": 1,
    "Div": 1,
    **dict.fromkeys(("Rsqrt", "Reciprocal", "Log"), 0),
}


def require_finite(values: Array) -> None:
    """Declines weights that include an infinity or a NaN."""
    with np.errstate(all="ignore"):
        width = values.max(initial=0) - values.min(initial=0)
    if not np.isfinite(width):
        raise Declined("its weights include an infinity or a NaN")


def quantize_array(values: Array) -> tuple[Array, np.float32, np.float32]:
    """Returns eight-bit codes for some floats, and a range that includes zero and is not empty."""
    require_finite(values)
    low, high = np.float32(values.min(initial=0)), np.float32(values.max(initial=0))
    high = np.float32(1) if low == high else high
    return quantization.quantize_in_double(values, low, high, np.uint8), low, high


def _float_weights(work: Workspace, node: Node, min_size: int) -> Array | None:
    """Returns a float32 constant's values if it has at least `min_size`, or else None.

    It declines one that would not get smaller, or whose error an op would magnify.
    """
    value = node.attrs.get("value")
    if not isinstance(value, Tensor) or value.dtype != "float32" or value.size < max(min_size, 1):
        return None
    if value.stored_values().size * 4 <= value.size:
        raise Declined("it repeats one value, so it is small already")
    for name in walk.reachable([node.name], partial(_forwarding_readers, work)):
        for use in work.uses(name):
            if use.place is not None and _SENSITIVE.get(use.op) == use.place:
                raise Declined(f"a {use.op} would magnify the error")
    require_finite(value.numpy())
    return value.numpy()


def _forwarding_readers(work: Workspace, name: str) -> Iterator[str]:
    """Yields the readers that pass a value on, as it is or with an epsilon added."""
    for use in work.uses(name):
        if use.op in ("Add", "AddV2") and use.place is not None:
            addends = map(work.constant_behind, work[use.reader].inputs)
            if any(addend is not None and not addend.shape for addend in addends):
                yield use.reader
        elif use.op in ("Identity", "Switch", "Enter") and use.place == 0:
            yield use.reader


def quantize_weights(graph: Graph, context: PassContext, *, minimum_size: int = 1024) -> Graph:
    """Stores each large float constant in eight bits, behind a Dequantize of its name.

    Large means at least `minimum_size` elements. It declines a constant that mostly repeats one
    value or is not finite, one whose error an op would magnify, as a batch norm does its
    variance's, and one in which nearly all values would become zero.
    """
    work = Workspace(graph, context)
    work.apply(Pattern({"Const"}), partial(_quantize, minimum_size))
    return work.result()


def _quantize(minimum_size: int, work: Workspace, node: Node) -> None:
    """Replaces one constant by its codes, its range and a Dequantize."""
    if (values := _float_weights(work, node, minimum_size)) is None:
        return
    codes, low, high = quantize_array(values)
    lost = np.count_nonzero((codes == quantization.zero_point(low, high, np.uint8)) & (values != 0))
    if lost > 0.9 * np.count_nonzero(values):
        raise Declined("a few values are so large that nearly all the others would become zero")
    parts = []
    for suffix, value, dtype in (("const", codes, QUINT8), ("min", low, None), ("max", high, None)):
        name = work.constant(f"{node.name}_quantized_{suffix}", value, dtype)
        parts.append(work.put(work[name].replace(control_inputs=node.control_inputs)))
    work.replace_op(node, "Dequantize", *parts, T=QUINT8, mode="MIN_FIRST")


def round_weights(graph: Graph, context: PassContext, *, num_steps: int = 256) -> Graph:
    """Moves each weight to the middle of one of a few steps, so that the file compresses well.

    It changes float32 constants of at least 16 elements. It declines one that mostly repeats one
    value or is not finite, and one whose error an op would magnify.
    """
    if not 1 <= num_steps < 1 << 31:
        raise TfnbError(f"num_steps must be a positive 32-bit number, not {num_steps}")
    work = Workspace(graph, context)
    work.apply(Pattern({"Const"}), partial(_round, num_steps))
    return work.result()


def _round(steps: int, work: Workspace, node: Node) -> None:
    """Rounds one constant's values to that many steps."""
    values = _float_weights(work, node, _MIN_ROUNDED_SIZE)
    if values is not None and (width := (values.max() - values.min()) / np.float32(steps)):
        places = np.floor((values - values.min()) / width).clip(0, steps - 1)
        rounded = values.min() + (places + np.float32(0.5)) * width
        work.put(node.replace(attrs={"value": Tensor.from_array(rounded, DType("float32"))}))
