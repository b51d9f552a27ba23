"""Describes the constants and variables in a box: by their values if small, and else by shape.

A value always follows `=` or `≈`, and a shape is never a bare number, so that neither can be taken
for the other.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from tfnb.analysis.weights import Weight, is_stripped
from tfnb.core import names, ports
from tfnb.core.dtypes import Array
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model.variables import variables
from tfnb.views import formatting
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.folding import FoldedInput
from tfnb.views.families import family

# The most characters on a line of details.
LINE_WIDTH = 40
_MAX_ELEMENTS = 8
_RANGE_PORT = re.compile(r"(^|_)(min|max)(_|s?$|es$)")


def shape_text(shape: Shape) -> str:
    """Returns a shape as a picture shows it.

    >>> shape_text(Shape((3, 3))), shape_text(Shape((10,))), shape_text(Shape(()))
    ('3×3', '10 elements', 'scalar')
    """
    if shape.dims and len(shape.dims) == 1 and shape.dims[0] is not None:
        return f"{shape} element{'' if shape.dims[0] == 1 else 's'}"
    return str(shape)


class Operands:
    """Writes the lines for the weights of one drawn graph."""

    def __init__(self, drawn_graph: DrawnGraph) -> None:
        self._drawn_graph, self._graph = drawn_graph, drawn_graph.graph

    def port_name(self, node: Node, folded: FoldedInput) -> str:
        """Returns the name that a node's op gives to one of its inputs."""
        port = ports.port_at(ports.input_ports(self._graph, node), folded.index_)
        return port.name if port else f"input {folded.index_}"

    def lines(self, node: Node, folded: list[FoldedInput]) -> list[str]:
        """Returns a line for each folded input, such as `filter 3×3×3×32` or `axis = 3`."""
        lines = []
        for item in folded:
            port = self.port_name(node, item)
            if family(node.op) == "matrix" and port in ("a", "b", "x", "y"):
                port = "weights"
            if not (node.op.startswith("Quantized") and _RANGE_PORT.search(port)):
                lines.append(self._line(port, item, node.inputs[item.index_]))
        return lines

    def weight_line(self, label: str, weight: Weight) -> str:
        """Returns a label, and then a weight's value or else its shape."""
        said = _value_line(label, self._value(weight), _saved_mark(weight))
        return said or _shape_line(label, weight)

    def _line(self, port: str, item: FoldedInput, tensor: str) -> str:
        if item.weight and item.is_unchanged and not item.is_reshaped:
            return self.weight_line(port, item.weight)
        inferred = self._drawn_graph.info(*names.split(tensor)).value
        stored = item.weight.value if item.weight else None
        is_true = stored.has_values if stored else not is_stripped(self._drawn_graph.model)
        if inferred is not None and is_true and (said := _value_line(port, inferred)):
            return said
        if item.weight is None:
            return f"{port} (constant)"
        if item.is_reshaped:
            value = self._value(item.weight) if item.is_unchanged else None
            shape = f"{_shape_line(port, item.weight)}, reshaped"
            return _value_line(port, value, f"{_saved_mark(item.weight)}, reshaped") or shape
        return _shape_line(port, item.weight)

    def _value(self, weight: Weight) -> Array | None:
        """Returns the value of a small weight, or None if it is large or not at hand."""
        if (weight.shape.size or 0) > _MAX_ELEMENTS:
            return None
        tensor = self._saved.get(weight.name) if weight.is_variable else weight.value
        if not tensor or tensor.size > _MAX_ELEMENTS:
            return None
        if not (tensor.dtype.is_numeric or tensor.dtype == "string"):
            return None
        is_bare = tensor.size and not tensor.has_values
        if is_bare and (weight.parameters or is_stripped(self._drawn_graph.model)):
            return None
        try:
            values = tensor.numpy()
            return weight.quantization.real(values) if weight.quantization else values
        except TfnbError:
            return None

    @cached_property
    def _saved(self) -> Mapping[str, Tensor]:
        """Returns the variables' saved values. A graph is drawn even if its checkpoint is bad."""
        try:
            return variables(self._drawn_graph.model).values
        except TfnbError:
            return {}


def _saved_mark(weight: Weight) -> str:
    """Returns what follows a value to say that it is from the checkpoint."""
    return " (saved)" if weight.is_variable else ""


def _shape_line(label: str, weight: Weight) -> str:
    shape = "(variable)" if weight.shape.dims is None else shape_text(weight.shape)
    # In a .tflite file, how a weight is stored is what conversions differ in.
    is_narrow = weight.buffer and weight.parameters and weight.dtype not in ("float32", label)
    storage = weight.storage if len(weight.shape.dims or ()) > 1 else weight.dtype
    return f"{label} {shape}, {storage}" if is_narrow else f"{label} {shape}"


def _value_line(label: str, array: Array | None, suffix: str = "") -> str | None:
    """Returns a line such as `y = [42]`, rounded if only that fits, or None if it is too long.

    The shape says more than the value of a filter, or of an empty matrix.
    """
    if array is None or array.size > _MAX_ELEMENTS or array.ndim > (2 if array.size else 1):
        return None
    for sign, digits in (("=", 6), ("≈", 3)):
        shown = formatting.value(_plain(array.tolist(), digits))
        if len(line := f"{label} {sign} {shown}{suffix}") <= LINE_WIDTH or len(shown) < 8:
            return line
    return None


def _plain(item: Any, digits: int) -> Any:
    """Returns nested lists with their floats rounded and their bytes decoded."""
    match item:
        case list():
            return [_plain(element, digits) for element in item]
        case float():
            return float(f"{item:.{digits}g}")
        case bytes():
            return item.decode(errors="replace")
    return item
