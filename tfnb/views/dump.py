"""Writes the text listing of a graph that TOCO, the first TensorFlow Lite converter, logs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfnb import proto
from tfnb.core import varint
from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import FLOAT_VAL_FIELD, Tensor
from tfnb.display import Text
from tfnb.errors import TfnbError
from tfnb.model.load import Model, load
from tfnb.views import formatting

_FIRST = 4
_RAW = {"int32": ("ints", np.int32), "float32": ("floats", np.float32)}
_LINE_PART = re.compile(r"[^\t\n]+")


def dump(model: Model, message: str = "AT IMPORT", *, full: bool = False) -> Text:
    """Lists every node with its inputs and attributes, as TOCO's `LogDumpGraphDef` does.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        message: Goes in the first and last lines.
        full: Adds what TOCO hides: lists, the values of every dtype, unknown ranks, devices, and
            functions' names and bodies.

    Returns:
        The listing.

    Raises:
        TfnbError: The model cannot be loaded.

    Example:
        >>> import tfnb
        >>> tfnb.dump("tfadd").splitlines()[2]
        'There are 3 nodes.'
    """
    graph = require_tensorflow(load(model))
    ops = sorted({node.op for node in graph})
    lines = [
        "",
        f"BEGIN DUMP OF TENSORFLOW GRAPHDEF ({message})",
        f"There are {len(graph)} nodes.",
        f"There are {len(ops)} different op types:",
        *(f"  {formatting.printable(op)}" for op in ops),
        "",
        "PROTO DUMP",
        *(line for node in graph for line in _node_lines(node, full)),
        *(line for function in graph.library if full for line in _function_lines(function)),
        f"END DUMP OF TENSORFLOW GRAPHDEF ({message})",
    ]
    return Text("\n".join(lines) + "\n")


def _function_lines(function: Function) -> Iterator[str]:
    yield ""
    yield f"BEGIN FUNCTION: name = {formatting.printable(function.name)}"
    for arg in function.signature.inputs:
        dtype = arg.dtype.enum_name if arg.dtype else arg.type_attr or arg.type_list_attr
        yield formatting.printable(f"  argument {arg.name}: {dtype}")
    for arg in function.signature.outputs:
        yield formatting.printable(f"  result {arg.name} = {function.returns.get(arg.name, '')}")
    for node in function.nodes:
        yield from _node_lines(node, full=True)
    yield "END FUNCTION"


def _node_lines(node: Node, full: bool) -> Iterator[str]:
    yield ""
    yield f"BEGIN NODE: name = {formatting.printable(node.name)}"
    yield f"  op = {formatting.printable(node.op)}"
    if full and node.device:
        yield f"  device = {formatting.printable(node.device)}"
    yield "  inputs = ["
    for name in (*node.inputs, *(f"^{name}" for name in node.control_inputs)):
        yield f"    {formatting.printable(name)}"
    yield "  ]"
    for name, value in node.attrs.items():
        yield f"  ATTR: name = {formatting.printable(name)}"
        yield from _value_lines(value, full)
    yield "END NODE"


def _value_lines(value: Any, full: bool) -> Iterator[str]:
    match value:
        case tuple():
            yield "  LIST"
            for item in value if full else ():
                yield from _value_lines(item, full)
        case DType():
            yield f"    type: {value.enum_name}"
        case str() | bytes():
            text = value if isinstance(value, str) else value.decode(errors="backslashreplace")
            text = _LINE_PART.sub(lambda found: formatting.printable(found[0]), text)
            yield from ("    string:", "", "      BEGIN EMBEDDED STRING")
            yield from (f"      {line}" for line in text.split("\n"))
            yield from ("", "      END EMBEDDED STRING")
        case bool():
            yield f"    bool: {str(value).lower()}"
        case int():
            yield f"    int: {value}"
        case float():
            yield f"    float: {_number(value)}"
        case Shape(None) if full:
            yield "    shape: unknown rank"
        case Shape(dims):
            yield f"    shape: {_in_brackets(-1 if dim is None else dim for dim in dims or ())}"
        case Tensor():
            yield from _tensor_lines(value, full)
        case FunctionRef(name, attrs) if full:
            given = ", ".join(f"{key}={formatting.value(attrs[key])}" for key in sorted(attrs))
            yield formatting.printable(f"    func: {name}{given and f'[{given}]'}")
        case FunctionRef():
            yield "    func"
        case AttrRef(name):
            yield f"    placeholder: {formatting.printable(name)}"


def _tensor_lines(tensor: Tensor, full: bool) -> Iterator[str]:
    message, sizes = _first_bytes(tensor)
    content = message.tensor_content
    yield "    TENSOR:"
    yield f"      type: {DType.from_number(message.dtype).enum_name}"
    yield f"      shape: {_in_brackets(tensor.shape)}"
    if content:
        yield f"      tensor_content: {sizes.get('tensor_content', len(content))} bytes"
    if tensor.dtype in _RAW:
        noun, item = _RAW[tensor.dtype]
        raw = np.frombuffer(content, item, len(content) // 4)
        yield f"        tensor_content as {noun}: {_first_values(raw[: _FIRST + 1].tolist())}"
    for field, noun in (("int_val", "ints"), ("float_val", "floats")):
        if values := getattr(message, field):
            count = sizes.get(field, len(values))
            yield f"      {field}: {count} {noun}: {_first_values(values[: _FIRST + 1])}"
    if message.string_val:
        yield f"      string_val: {len(message.string_val)} strings"
    if full and tensor.dtype not in _RAW and not message.int_val:
        try:
            yield f"      values: {_first_values(tensor.numpy().flat[: _FIRST + 1].tolist())}"
        except TfnbError as error:
            yield f"      values: unreadable: {error}"


def _first_bytes(tensor: Tensor) -> tuple[proto.Message, dict[str, int]]:
    """Returns a tensor's message with only the start of its payload, and that field's length."""
    message, payload = tensor.bare_proto(), tensor.payload
    if payload is None:
        return message, {}
    message.MergeFromString(varint.delimited(payload.field, next(payload.chunks(), b"")))
    if payload.field == FLOAT_VAL_FIELD:
        return message, {"float_val": payload.size // 4}
    return message, {"tensor_content": payload.size}


def _first_values(values: Sequence[Any]) -> str:
    """Returns the first few values in brackets, with an ellipsis if there are more."""
    shown = [_number(value) for value in values[:_FIRST]]
    return _in_brackets([*shown, "..."] if len(values) > _FIRST else shown)


def _number(value: Any) -> str:
    """Formats a number as TOCO prints it."""
    if isinstance(value, float):
        is_negative_nan = math.isnan(value) and math.copysign(1, value) < 0
        return "-nan" if is_negative_nan else f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else formatting.value(value)


def _in_brackets(items: Iterable[object]) -> str:
    return "[ " + "".join(f"{item} " for item in items) + "]"
