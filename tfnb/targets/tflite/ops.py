"""Judges a node by the converter's table, and by the limits that one probe cannot show."""

import math
from collections import Counter
from collections.abc import Iterator

from tfnb import spelling
from tfnb.core import names, op_table, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import listing
from tfnb.ops.dims import Dims
from tfnb.targets import cures
from tfnb.targets.survey import Site, Survey
from tfnb.targets.tflite.faults import Fault, open_shape
from tfnb.targets.tflite.gelu import is_gelu
from tfnb.targets.tflite.shapes import ConverterShapes
from tfnb.targets.tflite.table import BUILTIN, CUSTOM, REFUSED, SELECT, Entry, table

# These give their first input, so `remove_nodes` can take them out.
_REMOVABLE = frozenset({"Print", "EnsureShape", "DebugIdentityV2", "CheckNumericsV2"})
_POOLS = frozenset({"MaxPool", "AvgPool"})
_CONVOLUTIONS = frozenset({"Conv2D", "DepthwiseConv2dNative"})


def dtype_faults(site: Site) -> Iterator[Fault]:
    """Yields a fault if a node reads or gives a tensor that a `.tflite` file cannot hold."""
    dtypes = {info.dtype.base for info in (*site.inputs, *site.outputs) if info.dtype}
    if lacking := sorted(dtypes.difference(table().dtypes)):
        cure = "convert the float model, and let the converter quantize it"
        is_quantized = all(dtype.is_quantized for dtype in lacking)
        yield Fault(REFUSED, f"TensorFlow Lite has no {lacking[0]}", cure if is_quantized else "")


def op_faults(
    found: Survey, site: Site, read: set[str], shapes: ConverterShapes
) -> Iterator[Fault]:
    """Yields why a node does not become builtin ops. `read` are the tensors that are needed."""
    node = site.node
    if is_gelu(site) or (node.op == "EnsureShape" and _is_redundant_shape(site, shapes)):
        return
    if (entry := table().ops.get(node.op)) is None:
        yield _unlisted(node)
    elif node.op in _REMOVABLE and (entry.verdict != BUILTIN or node.op == "EnsureShape"):
        verdict = SELECT if entry.verdict == BUILTIN else entry.verdict
        yield Fault(verdict, f"no builtin does {node.op}", *cures.removing_node(node))
    elif entry.verdict != BUILTIN and found.is_only_waited_for(site):
        yield Fault(entry.verdict, f"no builtin does {node.op}", *cures.removing_control_edges())
    elif entry.verdict != BUILTIN:
        yield Fault(entry.verdict, f"no builtin does {node.op}", _way_around(site))
    else:
        yield from _attr_faults(site, entry)
        yield from _edge_faults(site, entry, read)
        yield from _shape_faults(found, site, entry)
        if node.op in _CONVOLUTIONS:
            yield from _channel_faults(found, site, shapes)


def _way_around(site: Site) -> str:
    """Returns how to do without an op that has no builtin, if there is a usual way."""
    if site.node.op in ("Erf", "Erfc"):
        return "if it is part of a GELU, write that as tf.nn.gelu"
    if site.node.op == "TensorArrayV3":
        return "export the loop with TensorFlow 2, whose tensor lists can become builtins"
    if any(info.dtype == "string" for info in site.inputs) and site.caller is None:
        inputs = spelling.parameter("inputs")
        return f"handle the text outside the model ({inputs} cuts it after a node or a layer)"
    return ""


def _unlisted(node: Node) -> Fault:
    """Returns the fault of an op that the table lacks."""
    if op_table.find_signature(node.op):
        return Fault(CUSTOM, f"{node.op} could not be probed, so it is taken as a custom op")
    declare = f"{spelling.function('fuse')} writes the declaration of an op that it makes"
    cure = f"declare it to the converter, allow custom ops and register a kernel; {declare}"
    return Fault(CUSTOM, f"TensorFlow has no op {node.op}", cure)


def _attr_faults(site: Site, entry: Entry) -> Iterator[Fault]:
    node = site.node
    signature = site.inferred.graph.op_signature(node.op)
    for name, groups in entry.attrs.items():
        value, taken = ports.attr_or_default(node, signature, name), groups.get(BUILTIN, ())
        if value is None or value in taken:
            continue
        verdict = next((v for v, values in groups.items() if value in values), None)
        if isinstance(value, DType):
            where = "" if name == "T" else f" as {name}"
            reason = f"the builtin for {node.op} takes {', '.join(taken)}{where}, but not {value}"
            yield Fault(verdict or SELECT, reason, "compute it in one of those dtypes")
        elif verdict:
            cure = f"build the model with {name}={taken[0]}" if taken else ""
            yield Fault(verdict, f"the builtin for {node.op} does not take {name}={value}", cure)


def _edge_faults(site: Site, entry: Entry, read: set[str]) -> Iterator[Fault]:
    """Yields the inputs that would have to be constant, and outputs that the builtin lacks."""
    node = site.node
    given = ports.input_ports(site.inferred.graph, node) or ()
    for port, is_constant in zip(given, site.constant_inputs, strict=False):
        if not is_constant and (verdict := entry.constants.get(port.arg.name)):
            reason = f"the builtin for {node.op} needs a constant {port.arg.name}"
            yield Fault(verdict, reason, f"make its {port.arg.name} a constant")
    later = (names.join(node.name, port) for port in range(1, len(site.outputs)))
    if entry.outputs != BUILTIN and (used := [tensor for tensor in later if tensor in read]):
        reason = (
            f"the builtin for {node.op} gives only its first output, but {listing(used)} is read"
        )
        yield Fault(entry.outputs, reason)


def _shape_faults(found: Survey, site: Site, entry: Entry) -> Iterator[Fault]:
    node, inputs = site.node, site.inputs
    op, shapes = node.op, [info.dims for info in inputs]
    rank = max((len(info.dims or ()) for info in (*inputs, *site.outputs)), default=0)
    first = shapes[0] if shapes else ()
    opened = math.inf if first is None else first.count(None)
    are_alike = all(dims == first for dims in shapes)
    if entry.rank and rank > entry.rank[0] and not (op in traits.BROADCASTING_OPS and are_alike):
        reason = f"the builtin for {op} takes rank {entry.rank[0]} at most, not {rank}"
        yield Fault(entry.rank[1], reason, "merge some axes with a Reshape")
    if entry.broadcast != BUILTIN and not are_alike:
        cure = "give both inputs one shape with BroadcastTo"
        yield Fault(entry.broadcast, f"the builtin for {op} does not broadcast", cure)
    if entry.open != BUILTIN and opened:
        reason = f"the builtin for {op} needs a fixed shape, not {Shape(first)}"
        yield open_shape(found, entry.open, reason, first)
    if op == "StridedSlice" and first and opened > 1 and _adds_later_axes(site, len(first)):
        reason = f"the builtin for {op} cannot add these axes to {Shape(first)}"
        yield open_shape(found, SELECT, reason)
    if op in _POOLS and any(
        node.attrs.get("ksize", (1,) * 4)[at] > 1 for at in (0, _channel_axis(node))
    ):
        yield Fault(SELECT, f"the builtin for {op} pools only over height and width")
    if op == "Einsum" and not _is_plain_product(str(node.attrs.get("equation", ""))):
        reason = (
            "the builtins for Einsum cannot take a diagonal, or sum one operand before a product"
        )
        yield Fault(SELECT, reason, "write it as a Sum and a matrix product")


def _channel_faults(found: Survey, site: Site, shapes: ConverterShapes) -> Iterator[Fault]:
    """Yields a fault if the converter cannot tell how many channels a convolution reads."""

    def has_channels(dims: Dims | None) -> bool:
        return dims is not None and len(dims) > 1 and dims[_channel_axis(site.node)] is not None

    dims, needs = site.inputs[0].dims, f"the builtin for {site.node.op} needs fixed channels"
    if not has_channels(dims):
        yield open_shape(found, SELECT, f"{needs}, but the shape is {Shape(dims)}")
    elif not has_channels(seen := shapes.first_input(site).dims):
        reason = f"{needs}, but the converter sees {Shape(dims)} as {Shape(seen)}"
        if has_channels(shapes.first_input(site, folded=True).dims):
            yield Fault(
                SELECT, reason, "fold_constants writes the channels in", ("fold_constants",)
            )
        else:
            yield open_shape(found, SELECT, reason, dims)


def _adds_later_axes(site: Site, rank: int) -> bool:
    """Returns whether a StridedSlice adds axes, and has an ellipsis or more indices than axes."""
    attrs, indices = site.node.attrs, site.inputs[1].size or 0
    return bool(attrs.get("new_axis_mask") and (attrs.get("ellipsis_mask") or indices > rank))


def _channel_axis(node: Node) -> int:
    return 1 if node.attrs.get("data_format") == "NCHW" else -1


def _is_redundant_shape(site: Site, shapes: ConverterShapes) -> bool:
    """Returns whether an EnsureShape states only what the converter knows, so that it goes."""
    return shapes.first_input(site).dims == site.outputs[0].dims


def _is_plain_product(equation: str) -> bool:
    """Returns whether an Einsum is a transpose, a sum, or a matrix product between transposes."""
    left, _, result = equation.replace("...", "").replace(" ", "").partition("->")
    operands = left.split(",")
    if any(len(set(labels)) < len(labels) for labels in (*operands, result)):
        return False
    counts = Counter("".join([*operands, result]))
    return len(operands) == 1 or (1 not in counts.values() and bool(result or "..." in equation))
