"""One operation in a graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfnb import proto
from tfnb.core import attrs as attr_values
from tfnb.core import op_table
from tfnb.core.attrs import Attrs
from tfnb.core.dtypes import DType, is_dtype_object
from tfnb.core.immutable import FrozenDict, Immutable
from tfnb.core.names import node_of
from tfnb.core.payload import Payload
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import warn

_BLANK = proto.NodeDef()
_NO_CHANGES: Mapping[str, Any] = FrozenDict()
_READY = frozenset({DType, Tensor, Payload, Shape, int, float, bool, bytes})
COLOCATION = "_class"


class OpConfig:
    """Stands for an op with one choice of attributes, so that work on those is done only once.

    Nodes that hold the same `OpConfig` have equal ops and attributes, colocation aside. Nodes that
    hold different ones may be equal in those too.

    Attributes:
        memo: What has been worked out from the op and the attributes alone.
    """

    __slots__ = ("memo",)

    def __init__(self) -> None:
        self.memo: dict[object, Any] = {}


class _Fields:
    """A node that is still being made, and whose fields can therefore be set."""

    __slots__ = (
        "__weakref__",
        "attrs",
        "control_inputs",
        "device",
        "inputs",
        "name",
        "op",
        "op_config",
    )


class Node(Immutable, _Fields):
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
        attrs: A read-only mapping of the attributes that it states, without its op's defaults.
    """

    __slots__ = ()
    name: str
    op: str
    inputs: tuple[str, ...]
    control_inputs: tuple[str, ...]
    device: str
    attrs: Attrs
    op_config: OpConfig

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
        _set_attrs(self, Attrs(_BLANK, _normalize_attrs(op, attrs) if attrs else _NO_CHANGES))
        _set_config(self, OpConfig())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_proto().SerializeToString(),)

    @staticmethod
    def from_proto(message: proto.Message, attrs: Mapping[str, Any] | None = None) -> "Node":
        """Wraps a NodeDef, which must not be changed afterwards."""
        inputs, controls = split_inputs(message.input[:])
        stated = Attrs(message, FrozenDict(attrs) if attrs else _NO_CHANGES)
        return assemble(
            message.name, message.op, inputs, controls, message.device, stated, OpConfig()
        )

    @property
    def payloads(self) -> dict[str, Payload]:
        """The long strings and tensors' elements that are kept out of its message, by attribute."""
        if not (changed := self.attrs.changed):
            return {}
        found = ((k, v.payload if type(v) is Tensor else v) for k, v in changed.items())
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
        op = self.op if op is None else op
        stated, config = self.attrs, self.op_config
        if attrs or op != self.op:
            kept = stated.changed if op == self.op else _normalize_attrs(op, stated.changed)
            changed = FrozenDict({**kept, **_normalize_attrs(op, attrs or {})})
            stated, config = Attrs(stated.message, changed), OpConfig()
        return assemble(
            self.name if name is None else name,
            op,
            self.inputs if inputs is None else _name_tuple(inputs),
            self.control_inputs if control_inputs is None else _name_tuple(control_inputs),
            self.device if device is None else device,
            stated,
            config,
        )

    def without(self, *attrs: str) -> "Node":
        """Returns a node that lacks these attributes."""
        if not any(name in self.attrs for name in attrs):
            return self
        message = proto.copy(self.attrs.message)
        for name in attrs:
            message.attr.pop(name, None)
        kept = FrozenDict({k: v for k, v in self.attrs.changed.items() if k not in attrs})
        rest = Attrs(message, kept)
        config = self.op_config if attrs == (COLOCATION,) else OpConfig()
        return assemble(
            self.name, self.op, self.inputs, self.control_inputs, self.device, rest, config
        )

    def to_proto(self) -> proto.Message:
        """Returns a new NodeDef message."""
        return self.write_into(proto.NodeDef())

    def write_into(self, message: proto.Message) -> proto.Message:
        """Fills a NodeDef that is already part of a graph, which saves a copy of its weights."""
        message.CopyFrom(self.attrs.message)
        message.name, message.op, message.device = self.name, self.op, self.device
        # An untouched list stays as written, even with a control input out of place.
        if not self.has_misplaced_control_input:
            message.input[:] = [*self.inputs, *[f"^{name}" for name in self.control_inputs]]
        for name, value in self.attrs.changed.items():
            if isinstance(value, Payload):
                message.attr[name].s = value.read()
            else:
                message.attr[name].CopyFrom(attr_values.encode(value))
        return message

    @property
    def has_misplaced_control_input(self) -> bool:
        """Whether the file lists a control input before a data input, which TensorFlow refuses."""
        if not (self.control_inputs and self.inputs):
            return False
        written = self.attrs.message.input[:]
        is_untouched = split_inputs(written) == (self.inputs, self.control_inputs)
        return is_untouched and tuple(written[: len(self.inputs)]) != self.inputs

    def __repr__(self) -> str:
        inputs = [*self.inputs, *(f"^{name}" for name in self.control_inputs)]
        return f"<Node {self.name} = {self.op}({', '.join(inputs)})>"


# The slots' own setters, which `__setattr__` does not guard.
_set_name, _set_op, _set_inputs, _set_controls, _set_device, _set_attrs, _set_config = (
    vars(_Fields)[slot].__set__
    for slot in ("name", "op", "inputs", "control_inputs", "device", "attrs", "op_config")
)


def assemble(
    name: str,
    op: str,
    inputs: tuple[str, ...],
    control_inputs: tuple[str, ...],
    device: str,
    attrs: Attrs,
    op_config: OpConfig,
) -> Node:
    """Returns a node with exactly these fields, several times as fast as `Node` sets them."""
    node: Any = _Fields()
    node.name = name
    node.op = op
    node.inputs = inputs
    node.control_inputs = control_inputs
    node.device = device
    node.attrs = attrs
    node.op_config = op_config
    node.__class__ = Node
    return node  # type: ignore[no-any-return]


def _name_tuple(given: Iterable[str]) -> tuple[str, ...]:
    """Copies a list of names. A string is one name a letter, which is seldom what was meant."""
    if isinstance(given, str) and len(given) > 1:
        warn(f"each letter of {given!r} is taken as an input; for one input, write [{given!r}]")
    return tuple(given)


def _normalize_attrs(op: str, attrs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Copies attributes, with each value in the immutable form that a loaded node has."""
    normalized = {
        name: value if type(value) in _READY else _normalize_value(value, _kind_of(op, name))
        for name, value in attrs.items()
    }
    return FrozenDict(normalized)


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


def split_inputs(written: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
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
