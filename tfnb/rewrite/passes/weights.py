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
_LEAST_ROUNDED = 16
# The inputs of ops that magnify a small error in a small value.
_SENSITIVE = {
    **dict.fromkeys(traits.FUSED_BATCH_NORM_OPS, 4),
    **dict.fromkeys(traits.BATCH_NORM_OPS - traits.FUSED_BATCH_NORM_OPS, 2),
    "RealDiv": 1,
    "Div": 1,
    **dict.fromkeys(("Rsqrt", "Reciprocal", "Log"), 0),
}


def require_finite(values: Array) -> None:
    with np.errstate(all="ignore"):
        width = values.max(initial=0) - values.min(initial=0)
    if not np.isfinite(width):
        raise Declined("its weights include an infinity or a NaN")


def eight_bit(values: Array) -> tuple[Array, np.float32, np.float32]:
    """Returns codes, and a range that includes zero and is not empty."""
    require_finite(values)
    low, high = np.float32(values.min(initial=0)), np.float32(values.max(initial=0))
    high = np.float32(1) if low == high else high
    return quantization.quantize_in_double(values, low, high, np.uint8), low, high


def _floats(work: Workspace, node: Node, least: int) -> Array | None:
    value = node.attrs.get("value")
    if not isinstance(value, Tensor) or value.dtype != "float32" or value.size < max(least, 1):
        return None
    if value.stored_values().size * 4 <= value.size:
        raise Declined("it repeats one value, so it is small already")
    for name in walk.reachable([node.name], partial(_relays, work)):
        for use in work.uses(name):
            if use.place is not None and _SENSITIVE.get(use.op) == use.place:
                raise Declined(f"a {use.op} would magnify the error")
    require_finite(value.numpy())
    return value.numpy()


def _relays(work: Workspace, name: str) -> Iterator[str]:
    """Yields the readers that pass a value on, as it is or with an epsilon added."""
    for use in work.uses(name):
        if use.op in ("Add", "AddV2") and use.place is not None:
            addends = map(work.stored, work[use.reader].inputs)
            if any(addend is not None and not addend.shape for addend in addends):
                yield use.reader
        elif use.op in ("Identity", "Switch", "Enter") and use.place == 0:
            yield use.reader


def quantize_weights(graph: Graph, context: PassContext, *, minimum_size: int = 1024) -> Graph:
    """Stores each large float constant in eight bits, behind a Dequantize of its name."""
    work = Workspace(graph, context)
    work.apply(Pattern({"Const"}), partial(_quantize, minimum_size))
    return work.result()


def _quantize(minimum_size: int, work: Workspace, node: Node) -> None:
    if (values := _floats(work, node, minimum_size)) is None:
        return
    codes, low, high = eight_bit(values)
    lost = np.count_nonzero((codes == quantization.zero_point(low, high, np.uint8)) & (values != 0))
    if lost > 0.9 * np.count_nonzero(values):
        raise Declined("a few values are so large that nearly all the others would become zero")
    parts = []
    for suffix, value, dtype in (("const", codes, QUINT8), ("min", low, None), ("max", high, None)):
        name = work.constant(f"{node.name}_quantized_{suffix}", value, dtype)
        parts.append(work.put(work[name].replace(control_inputs=node.control_inputs)))
    work.replace_op(node, "Dequantize", *parts, T=QUINT8, mode="MIN_FIRST")


def round_weights(graph: Graph, context: PassContext, *, num_steps: int = 256) -> Graph:
    """Moves each weight to the middle of one of a few steps, so that the file compresses well."""
    if not 1 <= num_steps < 1 << 31:
        raise TfnbError(f"num_steps must be a positive 32-bit number, not {num_steps}")
    work = Workspace(graph, context)
    work.apply(Pattern({"Const"}), partial(_round, num_steps))
    return work.result()


def _round(steps: int, work: Workspace, node: Node) -> None:
    values = _floats(work, node, _LEAST_ROUNDED)
    if values is not None and (width := (values.max() - values.min()) / np.float32(steps)):
        places = np.floor((values - values.min()) / width).clip(0, steps - 1)
        rounded = values.min() + (places + np.float32(0.5)) * width
        work.put(node.replace(attrs={"value": Tensor.from_array(rounded, DType("float32"))}))
