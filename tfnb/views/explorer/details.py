"""Builds the side panel's content. Its text is plain: the page never reads it as HTML."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from tfnb.analysis.weights import statistics, weight_of
from tfnb.core import names, ports
from tfnb.core.lite import ops as lite_ops
from tfnb.core.lite.quantization import PREFIX
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, counted
from tfnb.model.variables import variables
from tfnb.ops.dims import dim_sum
from tfnb.targets.report import Blocker
from tfnb.views import formatting
from tfnb.views.diagram import lite_lines
from tfnb.views.explorer.graph_view import GraphView

Data = dict[str, Any]

_MAX_ROWS = 60
# The page folds away all but the first few links of a row.
_MAX_LINKS = 200
_MAX_SCALES = 32
_BINS = 32
_MAX_BINNED = 1 << 20
_MAX_DEQUANTIZED = 1 << 24


def _row(key: str, text: str = "", links: tuple[str, ...] = ()) -> Data:
    return {
        "key": key,
        "text": formatting.printable(formatting.clip(text, 600)),
        "links": list(links[:_MAX_LINKS]),
        "count": len(links),
    }


def _section(title: str, rows: Iterable[Data], count: int | None = None) -> Data:
    """Returns a section of the first rows, which says how many of all `count` it leaves out."""
    pending = iter(rows)
    shown = list(itertools.islice(pending, _MAX_ROWS))
    left = sum(1 for _ in pending) if count is None else count - len(shown)
    return {"title": title, "rows": shown + ([_row("", f"and {left:,} more")] if left else [])}


def of_blockers(blockers: Iterable[Blocker]) -> Data:
    """Returns a section with the reason why each of some nodes would be refused, and its cure."""
    pairs = (((b.op, b.reason), ("cure", b.cure)) for b in blockers)
    return _section(
        "Would be refused", (_row(*row) for pair in dict.fromkeys(pairs) for row in pair)
    )


def of_node(graph_view: GraphView, node: Node) -> Data:
    """Returns the panel for one node: its inputs, outputs, attributes and any value."""
    layer = graph_view.layer_with(node.name)
    cost, batch = _multiply_adds(graph_view, [node])
    extras = [_row("device", node.device)] if node.device else []
    extras += [_row("multiply-adds", f"{cost:,}{batch}")] if cost else []
    is_lite = lite_ops.TENSOR_NAMES in node.attrs
    attrs = [
        _row(name, formatting.value(value))
        for name, value in node.attrs.items()
        if not is_lite or lite_lines.is_option(name)
    ]
    sections = [
        _section("Inputs", _inputs(graph_view, node), len(node.inputs)),
        _section("Waits for", [_row("", "", node.control_inputs)] if node.control_inputs else []),
        _section("Outputs", _outputs(graph_view, node)),
        _section("Quantization", _quantization(node) if is_lite else []),
        _section("Options" if is_lite else "Attributes", attrs + extras),
        _section("In the file", _stored_names(node) if is_lite else []),
    ]
    return {
        "title": node.op,
        "name": node.name,
        "steps": [[leaf.node.op, leaf.name] for leaf in layer] if layer[1:] else [],
        "inside": graph_view.step_in_targets(node),
        "weight": _weight_details(graph_view, node),
        "sections": [section for section in sections if section["rows"]],
    }


def _quantization(node: Node) -> Iterator[Data]:
    """Yields the fields of the quantization of a TensorFlow Lite node's outputs."""
    stated = {k.removeprefix(PREFIX): v for k, v in node.attrs.items() if k.startswith(PREFIX)}
    for name in sorted(
        stated, key=lambda k: (names.split(k)[1], not k.startswith(("scale", "zero")))
    ):
        value = stated[name]
        yield _row(
            name.replace("_", " "),
            _listed(value) if isinstance(value, Tensor) else formatting.value(value),
        )


def _listed(tensor: Tensor) -> str:
    """Lists the first of a tensor's scales or zero points, and says how many there are."""
    try:
        values = tensor.numpy().ravel()
    except TfnbError as error:
        return str(error)
    if values.size and (values == values[0]).all():
        return f"{formatting.value(values[0].item())} for all {values.size:,}"
    first = [formatting.value(value) for value in values[:_MAX_SCALES].tolist()]
    more = f", and {values.size - _MAX_SCALES:,} more" if values[_MAX_SCALES:].size else ""
    return ", ".join(first) + more


def _stored_names(node: Node) -> Iterator[Data]:
    """Yields the names that a `.tflite` file has for a node's outputs, where they are others."""
    for port, name in enumerate(node.attrs[lite_ops.TENSOR_NAMES]):
        if name and names.plain(name) != names.join(node.name, port):
            yield _row(f"tensor {port}" if port else "tensor", name)


def _multiply_adds(graph_view: GraphView, nodes: list[Node]) -> tuple[int | None, str]:
    """Returns the cost of some nodes, and words to follow it if it is for one example."""
    if (cost := dim_sum(map(graph_view.drawn_graph.multiply_adds, nodes))) is not None:
        return cost, ""
    drawn_graph, batch = graph_view.costed
    return dim_sum(map(drawn_graph.multiply_adds, nodes)), batch


def _tensor_text(graph_view: GraphView, name: str, port: int) -> str:
    """Returns the dtype and shape of one output, as text."""
    info = graph_view.drawn_graph.info(name, port)
    dtype = info.dtype or ports.dtype_of(graph_view.drawn_graph.whole, names.join(name, port))
    return TensorSpec("", dtype, Shape(info.dims)).description


def _inputs(graph_view: GraphView, node: Node) -> Iterator[Data]:
    taken = ports.input_ports(graph_view.nodes, node)
    for index, tensor in enumerate(node.inputs):
        port = ports.port_at(taken, index)
        described = _tensor_text(graph_view, *names.split(tensor))
        yield _row(
            port.name if port else str(index), described, (_link_target(graph_view, tensor),)
        )


def _link_target(graph_view: GraphView, tensor: str) -> str:
    """Returns the name to link an input to: the weight's, if the input only reads one.

    A link to `kernel/read` would be one more click away from the weight's values.
    """
    graph = graph_view.drawn_graph.whole
    node = graph.by_name.get(names.node_of(tensor))
    is_read = node and node.op in ("Identity", "ReadVariableOp") and node.inputs
    source = graph.by_name.get(node.inputs[0]) if node and is_read else None
    return source.name if source and weight_of(graph, source) else tensor


def _outputs(graph_view: GraphView, node: Node) -> Iterator[Data]:
    readers: dict[int, dict[str, None]] = {}
    waiting = []
    for reader in graph_view.readers(node.name):
        for name, port in map(names.split, reader.inputs):
            if name == node.name:
                readers.setdefault(port, {})[reader.name] = None
        if node.name in reader.control_inputs:
            waiting.append(reader.name)
    given = ports.output_ports(graph_view.nodes, node)
    for index in sorted({*range(len(given or ())), *readers}):
        label = found.name if (found := ports.port_at(given, index)) else str(index)
        yield _row(label, _tensor_text(graph_view, node.name, index), tuple(readers.get(index, ())))
    if waiting:
        yield _row("waited for by", "", tuple(waiting))


def value_of(graph_view: GraphView, node: Node) -> Tensor | None:
    """Returns a constant's value, or a variable's saved one."""
    weight = weight_of(graph_view.nodes, node)
    if weight and weight.is_variable:
        return variables(graph_view.stored).values.get(node.name)
    return weight.value if weight else None


def _weight_details(graph_view: GraphView, node: Node) -> Data | None:
    """Returns the statistics, histogram and elements of a node's value, or None if it has none."""
    try:
        if (value := value_of(graph_view, node)) is None:
            return None
        weight = weight_of(graph_view.nodes, node)
        if weight and weight.buffer and value.size and not value.has_values:
            raise TfnbError("The file holds no values for it that tfnb can read.")
        stats, array = statistics(value), value.numpy()
    except TfnbError as error:
        return {"rows": [_row("", str(error))]}
    nbytes = weight.buffer[1] if weight and weight.buffer else value.nbytes
    rows = [_row("size", f"{counted(value.size, 'element')}, {formatting.size(nbytes)}")]
    if value.dtype.is_numeric and value.size > 1:
        rows.append(_row("range", f"{stats.min:.4g} to {stats.max:.4g}"))
        rows.append(_row("mean", f"{stats.mean:.4g} ± {stats.std:.4g}"))
        rows.append(_row("zeros", f"{stats.sparsity:.1%}"))
    if weight and weight.quantization and 0 < value.size <= _MAX_DEQUANTIZED:
        with suppress(TfnbError):
            real = weight.quantization.real(array)
            rows.append(_row("real range", f"{real.min():.4g} to {real.max():.4g}"))
    shown = np.array2string(array, 60, precision=4, threshold=200, edgeitems=2)
    has_spread = value.size > 8 and math.isfinite(stats.max - stats.min) and stats.max > stats.min
    bins = None
    if has_spread and not value.dtype.is_complex:
        stored = value.stored_values()
        # An odd step meets every channel.
        some = stored[:: len(stored) // _MAX_BINNED | 1].astype(np.float64)
        places = ((some - stats.min) / (stats.max - stats.min) * _BINS).astype(int)
        bins = np.bincount(places.clip(0, _BINS - 1), minlength=_BINS).tolist()
    ends = [f"{end:.3g}" for end in (stats.min, stats.max)]
    return {"rows": rows, "bins": bins, "ends": ends, "values": formatting.clip(shown, 4000)}


def of_nodes(graph_view: GraphView, title: str, nodes: list[Node]) -> Data:
    """Returns the panel for several nodes: their totals, their ops and their names."""
    weights = [weight for node in nodes if (weight := weight_of(graph_view.nodes, node))]
    cost, batch = _multiply_adds(graph_view, nodes)
    totals = [_row("nodes", f"{len(nodes):,}")]
    totals.append(_row("parameters", f"{sum(weight.parameters for weight in weights):,}"))
    totals.append(_row("multiply-adds", "unknown" if cost is None else f"{cost:,}{batch}"))
    ops = [_row(op, f"{count:,}") for op, count in Counter(n.op for n in nodes).most_common()]
    listed = (_row(node.op, "", (node.name,)) for node in nodes)
    sections = [
        _section("Totals", totals),
        _section("Ops", ops),
        _section("Nodes", listed, len(nodes)),
    ]
    return {"title": "Group", "name": title, "sections": sections}
