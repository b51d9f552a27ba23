"""Passes that make weights smaller."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from tfnb.core import bodies, edits, limits, traits, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import PIECE_ELEMENTS, Tensor
from tfnb.errors import TfnbError
from tfnb.ops.support import quantization
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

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


def finite_range(weights: Tensor) -> tuple[np.float32, np.float32]:
    """Returns the least and the greatest weight, or declines at an infinity or a NaN."""
    stored = islice(weights.pieces(), -(-weights.stored_count // PIECE_ELEMENTS))
    ends = np.array([(piece.min(), piece.max()) for piece in stored] or [(0, 0)], np.float32)
    if not np.isfinite(ends).all():
        raise Declined("its weights include an infinity or a NaN")
    with np.errstate(all="ignore"):
        if np.isinf(ends.max(initial=0) - ends.min(initial=0)):
            raise Declined("the range of its weights is too wide for float32")
    return ends.min(), ends.max()


def quantize_tensor(weights: Tensor) -> tuple[Tensor, np.float32, np.float32]:
    """Returns eight-bit codes for some floats, and a range that includes zero and is not empty."""
    limits.TENSOR_BYTES.check(weights.nbytes, f"a tensor of shape {Shape(weights.shape)}")
    least, most = finite_range(weights)
    low, high = min(np.float32(0), least), max(np.float32(0), most)
    high = np.float32(1) if low == high else high
    codes = (quantization.quantize_in_double(p, low, high, np.uint8) for p in weights.pieces())
    return Tensor.from_pieces(weights.shape, codes, QUINT8), low, high


def add_constants(work: Workspace, values: Mapping[str, Any], waits: Sequence[str]) -> list[str]:
    """Adds a constant with these control inputs for each name and value."""
    made = (edits.constant(work.unique_name(name), value) for name, value in values.items())
    return [work.put(node.replace(control_inputs=waits)) for node in made]


def dequantize(work: Workspace, node: Node, coded: Sequence[str]) -> None:
    """Replaces a node by a Dequantize of some codes and the two ends of their range."""
    work.rewrite(node, "Dequantize(*coded, mode=MIN_FIRST)", coded=list(coded))


def _float_weights(work: Workspace, node: Node, min_size: int) -> Tensor | None:
    """Returns a float32 constant's value if it has at least `min_size` elements, or else None.

    It declines one that would not get smaller, or whose error an op would magnify.
    """
    value = node.attrs.get("value")
    if not isinstance(value, Tensor) or value.dtype != "float32" or value.size < max(min_size, 1):
        return None
    if value.stored_count * 4 <= value.size:
        raise Declined("it repeats one value, so it is small already")
    for name in walk.reachable([node.name], partial(_forwarding_readers, work)):
        for use in work.uses(name):
            if use.place is not None and _SENSITIVE.get(use.op) == use.place:
                raise Declined(f"a {use.op} would magnify the error")
    return value


def _forwarding_readers(work: Workspace, name: str) -> Iterator[str]:
    """Yields the readers that pass a value on, as it is or with an epsilon added."""
    for use in work.uses(name):
        if use.op in traits.ADD_OPS and use.place is not None:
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
    work.apply("Const()", partial(_quantize, minimum_size))
    if not bodies.boundary(graph) and (largest := _largest_float_size(graph)) < minimum_size:
        context.notes.append(
            f"changed nothing, as minimum_size is {minimum_size:,} elements and the largest float "
            f"constant has {largest:,}"
        )
    return work.result()


def _largest_float_size(graph: Graph) -> int:
    """Returns the most elements that a float32 constant has, in a graph or its functions."""
    values = (n.attrs.get("value") for n in (*graph, *graph.library.nodes) if n.op == "Const")
    sizes = (v.size for v in values if isinstance(v, Tensor) and v.dtype == "float32")
    return max(sizes, default=0)


def _quantize(minimum_size: int, work: Workspace, match: Match) -> None:
    """Replaces one constant by its codes, its range and a Dequantize."""
    node = match.node
    if (values := _float_weights(work, node, minimum_size)) is None:
        return
    codes, low, high = quantize_tensor(values)
    zero, lost, nonzero = quantization.zero_point(low, high, np.uint8), 0, 0
    for coded, piece in zip(codes.pieces(), values.pieces(), strict=True):
        lost += int(np.count_nonzero((coded == zero) & (piece != 0)))
        nonzero += int(np.count_nonzero(piece))
    if lost > 0.9 * nonzero:
        raise Declined("a few values are so large that nearly all the others would become zero")
    named = {
        f"{node.name}_quantized_{k}": v for k, v in (("const", codes), ("min", low), ("max", high))
    }
    dequantize(work, node, add_constants(work, named, node.control_inputs))


def round_weights(graph: Graph, context: PassContext, *, num_steps: int = 256) -> Graph:
    """Moves each weight to the nearest of a few even steps, so that the file compresses well.

    Where the weights reach zero, zero is one of the steps, so that pruned weights stay pruned.

    It changes float32 constants of at least 16 elements. It declines one that mostly repeats one
    value or is not finite, and one whose error an op would magnify.
    """
    if not 1 <= num_steps < 1 << 31:
        raise TfnbError(f"num_steps must be a positive 32-bit number, not {num_steps}")
    work = Workspace(graph, context)
    work.apply("Const()", partial(_round, num_steps))
    return work.result()


def _round(steps: int, work: Workspace, match: Match) -> None:
    """Rounds one constant's values to that many steps."""
    if (values := _float_weights(work, match.node, _MIN_ROUNDED_SIZE)) is None:
        return
    low, high = map(float, finite_range(values))
    if low == high:
        return
    start, width, first = _levels(low, high, steps)

    def rounded(piece: Array) -> Array:
        places = np.rint((piece.astype(np.float64) - start) / width)
        return np.asarray(start + places.clip(first, first + steps - 1) * width)

    result = Tensor.from_pieces(values.shape, map(rounded, values.pieces()), values.dtype)
    work.put(match.node.replace(attrs={"value": result}))


def _levels(low: float, high: float, steps: int) -> tuple[float, float, int]:
    """Returns one value to round to, the distance between two, and the lowest's place from it.

    No number in the range is more than half that distance from one of the `steps` values.
    """
    width = (high - low) / steps
    # Weights such as a batch norm's scales are all far from zero, and would lose their spread.
    if low > width / 2 or high < -width / 2:
        return low + width / 2, width, 0
    width = (high - low) / max(steps - 1, 1)
    return 0.0, width, round(low / width) if steps > 1 else 0
