"""One operation in a graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfnb import proto
from tfnb.core import attrs as attr_values
from tfnb.core import op_table, varint
from tfnb.core.attrs import Attrs
from tfnb.core.dtypes import DType, is_dtype_object
from tfnb.core.immutable import Immutable
from tfnb.core.names import node_of
from tfnb.core.payload import Payload
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import warn

_BLANK = proto.NodeDef()
_NO_CHANGES: Mapping[str, Any] = {}
_READY = frozenset({DType, Tensor, Payload, Shape, int, float, bool, bytes})


class Node(Immutable):
    """One operation in a graph. It never changes, so graphs share the nodes they have in common.

    `Node(name, op, inputs, attrs)` makes a new one, and `replace` a changed copy. `inputs` is a
    list of names. In `attrs`, an array becomes a `Tensor`, a list a tuple or a `Shape` as the op
    needs, and any spelling of a dtype a `DType`.

    Attributes:
        name: Unique in a valid graph; slashes separate its scopes.
        op: The op type, or the name of a library function.
        inputs: The tensors it reads, as written: `node` or `node:port`.
        control_inputs: The nodes that must run first, without their `^`.
        device: The requested device, or "".
    """

    # `_base` is the NodeDef that the node was read from. It carries what we do not model, such as
    # unknown fields, through to saving. `_changed` holds attributes that override those in it.
    __slots__ = (
        "__weakref__",
        "_base",
        "_changed",
        "_stored_size",
        "control_inputs",
        "device",
        "inputs",
        "name",
        "op",
    )
    name: str
    op: str
    inputs: tuple[str, ...]
    control_inputs: tuple[str, ...]
    device: str
    _base: proto.Message
    _changed: Mapping[str, Any]
    _stored_size: int

    def __init__(
        self,
        name: str,
        op: str,
        inputs: Iterable[str] = (),
        attrs: Mapping[str, Any] | None = None,
        *,
        control_inputs: Iterable[str] = (),
        device: str = "",
    ) -> None:
        _set_name(self, name)
        _set_op(self, op)
        _set_inputs(self, _name_tuple(inputs))
        _set_controls(self, _name_tuple(control_inputs))
        _set_device(self, device)
        _set_base(self, _BLANK)
        _set_changed(self, _normalize_attrs(op, attrs) if attrs else _NO_CHANGES)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_proto().SerializeToString(),)

    @staticmethod
    def from_proto(message: proto.Message, attrs: Mapping[str, Any] | None = None) -> "Node":
        """Wraps a NodeDef, which must not be changed afterwards."""
        # Loading spends most of its time here, so this skips `__init__` and its copying.
        node = object.__new__(Node)
        inputs, controls = _split_inputs(message.input[:])
        _set_name(node, message.name)
        _set_op(node, message.op)
        _set_inputs(node, inputs)
        _set_controls(node, controls)
        _set_device(node, message.device)
        _set_base(node, message)
        _set_changed(node, dict(attrs) if attrs else _NO_CHANGES)
        return node

    @property
    def attrs(self) -> Mapping[str, Any]:
        """A read-only mapping of the attributes that it states, without its op's defaults."""
        return Attrs(self._base.attr, self._changed)

    @property
    def payloads(self) -> dict[str, Payload]:
        """The long strings and tensors' elements that are kept out of its message, by attribute."""
        found = ((k, v.payload if type(v) is Tensor else v) for k, v in self._changed.items())
        return {name: payload for name, payload in found if type(payload) is Payload}

    @property
    def sources(self) -> list[str]:
        """The names of the nodes that this one waits for, through data or control edges."""
        found = [*self.inputs, *self.control_inputs]
        if ":" in "".join(self.inputs):
            found[: len(self.inputs)] = map(node_of, self.inputs)
        return found

    def replace(
        self,
        *,
        name: str | None = None,
        op: str | None = None,
        inputs: Iterable[str] | None = None,
        control_inputs: Iterable[str] | None = None,
        device: str | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> "Node":
        """Returns a copy of the node that differs in what is given.

        `attrs` are set over the existing attributes, and the others stay.
        """
        node = Node(
            self.name if name is None else name,
            self.op if op is None else op,
            self.inputs if inputs is None else inputs,
            {**self._changed, **(attrs or {})},
            control_inputs=self.control_inputs if control_inputs is None else control_inputs,
            device=self.device if device is None else device,
        )
        _set_base(node, self._base)
        return node

    def without(self, *attrs: str) -> "Node":
        """Returns a node that lacks these attributes."""
        if not any(name in self.attrs for name in attrs):
            return self
        base = proto.copy(self._base)
        for name in attrs:
            base.attr.pop(name, None)
        node = Node(
            self.name,
            self.op,
            self.inputs,
            {name: value for name, value in self._changed.items() if name not in attrs},
            control_inputs=self.control_inputs,
            device=self.device,
        )
        _set_base(node, base)
        return node

    @property
    def stored_size(self) -> int:
        """The bytes that the node takes in a binary GraphDef."""
        if not hasattr(self, "_stored_size"):
            size = self.to_proto().ByteSize()
            object.__setattr__(self, "_stored_size", 1 + len(varint.encode(size)) + size)
        return self._stored_size

    def to_proto(self) -> proto.Message:
        """Returns a new NodeDef message."""
        return self.write_into(proto.NodeDef())

    def write_into(self, message: proto.Message) -> proto.Message:
        """Fills a NodeDef that is already part of a graph, which saves a copy of its weights."""
        message.CopyFrom(self._base)
        message.name, message.op, message.device = self.name, self.op, self.device
        # An untouched list stays as written, even with a control input out of place.
        if _split_inputs(message.input) != (self.inputs, self.control_inputs):
            message.input[:] = [*self.inputs, *(f"^{name}" for name in self.control_inputs)]
        for name, value in self._changed.items():
            if isinstance(value, Payload):
                message.attr[name].s = value.read()
            else:
                message.attr[name].CopyFrom(attr_values.encode(value))
        return message

    @property
    def has_misplaced_control_input(self) -> bool:
        """Whether the file lists a control input before a data input, which TensorFlow refuses."""
        written = list(self._base.input)
        return (
            bool(self.control_inputs)
            and _split_inputs(written) == (self.inputs, self.control_inputs)
            and tuple(written[: len(self.inputs)]) != self.inputs
        )

    def __repr__(self) -> str:
        inputs = [*self.inputs, *(f"^{name}" for name in self.control_inputs)]
        return f"<Node {self.name} = {self.op}({', '.join(inputs)})>"


# The slots' own setters, which `__setattr__` does not guard.
_set_name, _set_op, _set_inputs, _set_controls, _set_device, _set_base, _set_changed = (
    vars(Node)[slot].__set__
    for slot in ("name", "op", "inputs", "control_inputs", "device", "_base", "_changed")
)


def _name_tuple(given: Iterable[str]) -> tuple[str, ...]:
    """Copies a list of names. A string is one name a letter, which is seldom what was meant."""
    if isinstance(given, str) and len(given) > 1:
        warn(f"each letter of {given!r} is taken as an input; for one input, write [{given!r}]")
    return tuple(given)


def _normalize_attrs(op: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Copies attributes, with each value in the immutable form that a loaded node has."""
    return {
        name: value if type(value) in _READY else _normalize_value(value, _kind_of(op, name))
        for name, value in attrs.items()
    }


def _kind_of(op: str, attr: str) -> str | None:
    """Returns an attribute's type in its op's signature, which tells a dtype's name from text."""
    signature = op_table.find_signature(op)
    spec = signature.attrs.get(attr) if signature else None
    return spec.kind if spec else None


def _normalize_value(value: Any, kind: str | None) -> Any:
    if type(value) in _READY:
        return value
    if hasattr(value, "tolist") and not is_dtype_object(value):  # A NumPy array or scalar.
        if kind == "tensor" or (kind is None and value.ndim):
            return Tensor.from_array(value)
        value = value.tolist()
    if isinstance(value, list | tuple):
        if kind == "shape":
            return Shape.of(value)
        item = kind and kind.removeprefix("list(").removesuffix(")")
        return tuple(_normalize_value(each, item) for each in value)
    is_dtype = kind == "type" if isinstance(value, str) else is_dtype_object(value)
    return DType.of(value) if is_dtype else value


def _from_bytes(data: bytes) -> Node:
    return Node.from_proto(proto.NodeDef.FromString(data))


def _split_inputs(written: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns a NodeDef's data inputs, and its control inputs without their `^`."""
    if "^" not in "".join(written):
        return tuple(written), ()
    data, controls = [], []
    for name in written:
        if name.startswith("^"):
            controls.append(name[1:])
        else:
            data.append(name)
    return tuple(data), tuple(controls)
