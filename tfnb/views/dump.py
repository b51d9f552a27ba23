"""The text listing of a graph that TOCO, the first TensorFlow Lite converter, logs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfnb import proto
from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.display import Text
from tfnb.errors import TfnbError
from tfnb.model.load import Model, load
from tfnb.views import words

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
    graph = load(model)
    ops = sorted({node.op for node in graph})
    lines = [
        "",
        f"BEGIN DUMP OF TENSORFLOW GRAPHDEF ({message})",
        f"There are {len(graph)} nodes.",
        f"There are {len(ops)} different op types:",
        *(f"  {words.printable(op)}" for op in ops),
        "",
        "PROTO DUMP",
        *(line for node in graph for line in _node(node, full)),
        *(line for function in graph.library if full for line in _function(function)),
        f"END DUMP OF TENSORFLOW GRAPHDEF ({message})",
    ]
    return Text("\n".join(lines) + "\n")


def _function(function: Function) -> Iterator[str]:
    yield ""
    yield f"BEGIN FUNCTION: name = {words.printable(function.name)}"
    for arg in function.signature.inputs:
        dtype = arg.dtype.enum_name if arg.dtype else arg.type_attr or arg.type_list_attr
        yield words.printable(f"  argument {arg.name}: {dtype}")
    for arg in function.signature.outputs:
        yield words.printable(f"  result {arg.name} = {function.returns.get(arg.name, '')}")
    for node in function.nodes:
        yield from _node(node, full=True)
    yield "END FUNCTION"


def _node(node: Node, full: bool) -> Iterator[str]:
    yield ""
    yield f"BEGIN NODE: name = {words.printable(node.name)}"
    yield f"  op = {words.printable(node.op)}"
    if full and node.device:
        yield f"  device = {words.printable(node.device)}"
    yield "  inputs = ["
    for name in (*node.inputs, *(f"^{name}" for name in node.control_inputs)):
        yield f"    {words.printable(name)}"
    yield "  ]"
    for name, value in node.attrs.items():
        yield f"  ATTR: name = {words.printable(name)}"
        yield from _value(value, full)
    yield "END NODE"


def _value(value: Any, full: bool) -> Iterator[str]:
    match value:
        case tuple():
            yield "  LIST"
            for item in value if full else ():
                yield from _value(item, full)
        case DType():
            yield f"    type: {value.enum_name}"
        case str() | bytes():
            text = value if isinstance(value, str) else value.decode(errors="backslashreplace")
            text = _LINE_PART.sub(lambda found: words.printable(found[0]), text)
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
            yield f"    shape: {_bracketed(-1 if dim is None else dim for dim in dims or ())}"
        case Tensor():
            yield from _tensor(value, full)
        case FunctionRef(name, attrs) if full:
            given = ", ".join(f"{key}={words.value(attrs[key])}" for key in sorted(attrs))
            yield words.printable(f"    func: {name}{given and f'[{given}]'}")
        case FunctionRef():
            yield "    func"
        case AttrRef(name):
            yield f"    placeholder: {words.printable(name)}"


def _tensor(tensor: Tensor, full: bool) -> Iterator[str]:
    message: proto.Message = tensor.to_proto()
    content = message.tensor_content
    yield "    TENSOR:"
    yield f"      type: {DType.from_number(message.dtype).enum_name}"
    yield f"      shape: {_bracketed(tensor.shape)}"
    if content:
        yield f"      tensor_content: {len(content)} bytes"
    if tensor.dtype in _RAW:
        noun, item = _RAW[tensor.dtype]
        raw = np.frombuffer(content, item, len(content) // 4)
        yield f"        tensor_content as {noun}: {_leading(raw[: _FIRST + 1].tolist())}"
    for field, noun in (("int_val", "ints"), ("float_val", "floats")):
        if values := getattr(message, field):
            yield f"      {field}: {len(values)} {noun}: {_leading(values[: _FIRST + 1])}"
    if message.string_val:
        yield f"      string_val: {len(message.string_val)} strings"
    if full and tensor.dtype not in _RAW and not message.int_val:
        try:
            yield f"      values: {_leading(tensor.numpy().flat[: _FIRST + 1].tolist())}"
        except TfnbError as error:
            yield f"      values: unreadable: {error}"


def _leading(values: Sequence[Any]) -> str:
    return _bracketed([*map(_number, values[:_FIRST]), *["..."] * (len(values) > _FIRST)])


def _number(value: Any) -> str:
    if isinstance(value, float):
        is_negative_nan = math.isnan(value) and math.copysign(1, value) < 0
        return "-nan" if is_negative_nan else f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else words.value(value)


def _bracketed(items: Iterable[object]) -> str:
    return "[ " + "".join(f"{item} " for item in items) + "]"
