"""Turns floats into the eight-bit codes that a quantized graph takes in their place."""

from tfnb.core import names, ports, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.ops.support import quantization


def as_codes(graph: Graph, tensor: str, values: Array, dtype: DType) -> Array:
    """Returns the codes for an input's values, in the one range that its readers give them."""
    readers = (node for node in graph if tensor in map(names.plain, node.inputs))
    ranges = {_range_in(graph, node, tensor) for node in readers}
    if len(ranges) != 1 or (bounds := ranges.pop()) is None:
        raise TfnbError(f"{tensor!r} takes {dtype} codes, and their range is not one constant")
    return quantization.quantize_in_double(values, *bounds, dtype.numpy)


def _range_in(graph: Graph, reader: Node, tensor: str) -> tuple[float, float] | None:
    """Returns the constant range that a node takes with some codes, or None.

    Eight-bit ops take the ranges last: in pairs, or for a concatenation all the minimums first.
    """
    dtypes = ((names.plain(t), ports.dtype_of(graph, t)) for t in reader.inputs)
    coded = [name for name, dtype in dtypes if dtype and dtype.is_quantized]
    mode = ports.attr_or_default(reader, graph.op_signature(reader.op), "mode")
    if len(reader.inputs) < 3 * len(coded) or mode not in (None, "MIN_FIRST"):
        return None
    at, ends = coded.index(tensor), reader.inputs[-2 * len(coded) :]
    pair = ends[at :: len(coded)] if reader.op == "QuantizedConcat" else ends[2 * at : 2 * at + 2]
    low, high = (walk.source(graph, end)[0] for end in pair)
    if not (low and high and low.op == high.op == "Const"):
        return None
    return low.attrs["value"].numpy().item(), high.attrs["value"].numpy().item()
