"""Attribute values as Python objects.

An attribute is an int, float, bool, `DType`, `Shape`, `Tensor`, `FunctionRef`, `AttrRef`, a tuple
of one of these, or None when it is empty. Its text is a `str`, or `bytes` if it is not UTF-8.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tfnb import proto
from tfnb.core.dtypes import DType
from tfnb.core.immutable import FrozenDict
from tfnb.core.payload import Payload
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, type_of

_ABSENT = object()
# A longer string, such as an embedded graph, would be in memory twice if it were kept decoded.
_MAX_KEPT_LENGTH = 4096


@dataclass(frozen=True, slots=True)
class FunctionRef:
    """The name of a library function, with values for that function's attributes."""

    name: str
    attrs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class AttrRef:
    """A reference, inside a function, to the value of one of that function's attributes."""

    name: str


def decode(message: proto.Message) -> Any:
    """Returns the Python value of an AttrValue message, or None if it is empty."""
    kind = message.WhichOneof("value")
    if kind == "list":
        return tuple(
            _decode_item(descriptor.name, item)
            for descriptor, items in message.list.ListFields()
            for item in items
        )
    return _decode_item(kind, getattr(message, kind)) if kind else None


def _decode_item(kind: str, item: Any) -> Any:
    match kind:
        case "s":
            try:
                return item.decode()
            except UnicodeDecodeError:
                return item
        case "type":
            return DType.from_number(item)
        case "shape":
            return Shape.from_proto(item)
        case "tensor":
            return Tensor(item)
        case "func":
            return FunctionRef(
                item.name, FrozenDict({key: decode(item.attr[key]) for key in item.attr})
            )
        case "placeholder":
            return AttrRef(item)
    return item


def encode(value: Any) -> proto.Message:
    """Returns the AttrValue message for a Python value."""
    if value is None:
        return proto.AttrValue()
    if not isinstance(value, tuple | list):
        return proto.AttrValue(**dict([_encode_item(value)]))
    lists: dict[str, list[Any]] = {}
    for kind, item in map(_encode_item, value):
        lists.setdefault(kind, []).append(item)
    return proto.AttrValue(list=lists)


def _encode_item(value: Any) -> tuple[str, Any]:
    """Returns the name of the AttrValue field that holds a single value, and its content."""
    match value:
        case DType():
            return "type", value.number
        case str():
            return "s", value.encode()
        case bytes():
            return "s", value
        case bool():
            return "b", value
        case int():
            return "i", value
        case float():
            return "f", value
        case Shape():
            return "shape", value.to_proto()
        case Tensor():
            return "tensor", value.to_proto()
        case FunctionRef(name, attrs):
            return "func", {"name": name, "attr": {key: encode(v) for key, v in attrs.items()}}
        case AttrRef(name):
            return "placeholder", name
    raise TfnbError(f"an attribute cannot hold {type_of(value)}")


def kind_of(value: Any) -> str:
    """Returns the attribute's type as op signatures spell it.

    >>> kind_of((1, 2)), kind_of(DType("int32")), kind_of(())
    ('list(int)', 'type', 'list')
    """
    if isinstance(value, tuple):
        return f"list({kind_of(value[0])})" if value else "list"
    return _KINDS.get(type(value), type(value).__name__)


_KINDS = {
    type(None): "empty",
    DType: "type",
    str: "string",
    bytes: "string",
    bool: "bool",
    int: "int",
    float: "float",
    Shape: "shape",
    Tensor: "tensor",
    FunctionRef: "func",
    AttrRef: "placeholder",
}
ITEM_KINDS = frozenset(_KINDS.values()) - {"empty"}


class Attrs(Mapping[str, Any]):
    """A node's attributes, sorted by name. Each is decoded once, when it is first asked for.

    Attributes:
        message: The NodeDef that they were read from. It also carries what we do not model, such as
            unknown fields, through to saving.
        changed: The attributes that override those in it.
    """

    __slots__ = ("_decoded", "changed", "message")

    def __init__(self, message: proto.Message, changed: Mapping[str, Any]) -> None:
        self.message = message
        self.changed = changed
        self._decoded: dict[str, Any] = {}

    def get(self, name: str, default: Any = None) -> Any:
        if name in self._decoded:
            return self._decoded[name]
        if name in self.changed:
            value = self.changed[name]
            return _decode_item("s", value.read()) if type(value) is Payload else value
        # Indexing a protobuf map with a missing key would add that key.
        if name not in (stored := self.message.attr):
            return default
        value = decode(stored[name])
        if type(value) not in (str, bytes) or len(value) <= _MAX_KEPT_LENGTH:
            self._decoded[name] = value
        return value

    def __getitem__(self, name: str) -> Any:
        value = self.get(name, _ABSENT)
        if value is _ABSENT:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._decoded or name in self.changed or name in self.message.attr

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self.message.attr, *self.changed}))

    def __len__(self) -> int:
        return len({*self.message.attr, *self.changed})

    def __repr__(self) -> str:
        return repr(dict(self))
