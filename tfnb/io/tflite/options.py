"""Turns an operator's options, built in or custom, into a node's attributes."""

import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.lite import ops, quantization
from tfnb.core.node import Node
from tfnb.io.tflite.decoder import Decoder, Record, Vector
from tfnb.io.tflite.schema import enum_name, fields_of
from tfnb.io.tflite.tensors import dtype_named
from tfnb.io.tflite.values import dense

# The attribute that names the function behind each option that is a subgraph's index.
SUBGRAPH_OPTIONS = {
    "body_subgraph_index": "body",
    "branch_subgraph_indices": "branches",
    "called_computations": "called_computations",
    "comparator_subgraph_index": "comparator",
    "cond_subgraph_index": "cond",
    "decomposition_subgraph_index": "decomposition",
    "else_subgraph_index": "else_branch",
    "init_subgraph_index": "init_branch",
    "subgraph": "subgraph",
    "then_subgraph_index": "then_branch",
    "update_computation_subgraph_index": "update_computation",
}
_UNIONS = {"builtin_options": "BuiltinOptions", "builtin_options_2": "BuiltinOptions2"}
_OWN = (quantization.PREFIX, "op_version")
# Longer custom options are a compiled model or a table, and stay on disk.
_MAX_DECODED_BYTES = 1 << 16
# What FlexBuffers' library raises at bytes that are in some other format.
_NOT_FLEXBUFFERS = (
    *(ValueError, TypeError, LookupError, ArithmeticError),
    *(AssertionError, RecursionError, struct.error, DecodeError),
)


def built_in(
    decoder: Decoder, operator: Record, function: Callable[[int], FunctionRef]
) -> dict[str, Any]:
    """Returns an operator's built-in options. `function` finds a subgraph by its index."""
    attrs: dict[str, Any] = {}
    for union, enum in _UNIONS.items():
        if not (kind := enum_name(enum, number := operator[f"{union}_type"])):
            attrs["unknown_options"] = f"{enum} {number}, from a newer schema"
        for name, value in (operator[union] or {}).items():
            field = fields_of(kind or "")[name]
            if isinstance(value, Vector) and value.dtype == "uint8":
                attrs |= _packed(decoder, name, value, f"{name}.")
                continue
            if isinstance(value, Vector):
                value = tuple(decoder.contents(value))
            if name in SUBGRAPH_OPTIONS:
                found = tuple(map(function, value)) if isinstance(value, tuple) else function(value)
                attrs[SUBGRAPH_OPTIONS[name]] = found
            elif field.get("enum") == "TensorType":
                # There the default stands for "not stated".
                if value or name != "quantized_bias_type":
                    attrs[name] = dtype_named(value)
            elif "enum" in field:
                attrs[name] = enum_name(field["enum"], value) or f"unknown ({value})"
            elif value is not None:
                attrs[name] = value
    return attrs


def custom(decoder: Decoder, operator: Record, op: str) -> dict[str, Any]:
    """Returns an operator's custom options. Those of a Flex op are its TensorFlow attributes."""
    data = operator["custom_options"]
    if (offset := operator["large_custom_options_offset"]) > 1:
        data = decoder.span(offset, operator["large_custom_options_size"])
    attrs = _packed(decoder, "custom_options", data, is_flex=op.startswith("Flex"))
    # An option must not pass for what the reader itself says of a node.
    return {
        f"option.{name}" if name in ops.BOOKKEEPING or name.startswith(_OWN) else name: value
        for name, value in attrs.items()
    }


def _packed(
    decoder: Decoder, name: str, data: Vector, prefix: str = "", *, is_flex: bool = False
) -> dict[str, Any]:
    """Returns the entries of a FlexBuffers map, or else the bytes as one attribute."""
    if not data.nbytes:
        return {}
    if data.nbytes <= _MAX_DECODED_BYTES:
        decoder.spend(data.nbytes)
        try:
            root = flexbuffers.GetRoot(data.whole())
            if is_flex:
                return _node_attrs(root.AsVector[1].AsStringBytes)
            if root.IsMap:
                return dict(_entries(prefix, _plain(root, iter(range(4 * data.nbytes)))))
        except (StopIteration, *_NOT_FLEXBUFFERS):
            pass
    return {name: dense(DType("uint8"), (data.nbytes,), data)}


def _node_attrs(serialized: bytes) -> dict[str, Any]:
    """Returns the attributes in a NodeDef, with a function as its bare name."""
    attrs = Node.from_proto(proto.NodeDef.FromString(serialized)).attrs
    return {k: v.name if isinstance(v, FunctionRef) else v for k, v in attrs.items()}


def _plain(ref: Any, steps: Iterator[int]) -> Any:
    """Returns a FlexBuffers value as plain data, taking one of the `steps` for each part of it."""
    next(steps)
    if ref.IsMap:
        keys, items = ref.AsMap.Keys, ref.AsMap.Values
        pairs = [(_plain(keys[at], steps), _plain(items[at], steps)) for at in range(len(items))]
        return {str(key): value for key, value in pairs}
    for kind in ("Vector", "TypedVector", "FixedTypedVector"):
        if getattr(ref, f"Is{kind}"):
            vector = getattr(ref, f"As{kind}")
            return [_plain(vector[at], steps) for at in range(len(vector))]
    value = ref.AsStringBytes if ref.IsString else ref.AsKeyBytes if ref.IsKey else ref.Value
    if not isinstance(value, bytes | bytearray):
        return value
    for _ in range(len(value) // 16):
        next(steps)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return bytes(value)


def _entries(prefix: str, mapping: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yields a map's entries as attributes. What no attribute can hold is spelt as JSON."""
    for key, value in mapping.items():
        items = value if isinstance(value, list) else [value]
        if isinstance(value, dict) and value:
            yield from _entries(f"{prefix}{key}.", value)
        elif len(set(map(type, items))) <= 1 and all(map(_fits_attribute, items)):
            yield prefix + key, tuple(value) if isinstance(value, list) else value
        else:
            yield prefix + key, json.dumps(value, default=repr)


def _fits_attribute(value: Any) -> bool:
    return value < 1 << 63 if isinstance(value, int) else isinstance(value, float | str | bytes)
