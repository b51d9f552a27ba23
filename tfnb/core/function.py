"""A graph's library, and the functions in it."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from tfnb import proto
from tfnb.core.immutable import FrozenDict, Immutable
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.shape import Shape


class Function(Immutable):
    """A function in a graph's library. It never changes. `graph.functions` holds them by name.

    Attributes:
        name: What nodes call it by.
        nodes: Its body as stored: inputs are spelt `argument` or `node:output:index`.
    """

    name: str
    nodes: tuple[Node, ...]
    # The FunctionDef less its nodes. Whoever passes it in must not change it afterwards.
    _rest: proto.Message

    def __init__(self, rest: proto.Message, nodes: Iterable[Node]) -> None:
        vars(self).update(_rest=rest, name=rest.signature.name, nodes=tuple(nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._rest, self.nodes)

    @cached_property
    def signature(self) -> OpSignature:
        return OpSignature.from_proto(self._rest.signature)

    @property
    def returns(self) -> Mapping[str, str]:
        """The tensor behind each result."""
        return dict(self._rest.ret)

    @property
    def control_returns(self) -> tuple[str, ...]:
        """The nodes that run on every call, whether or not a result needs them."""
        return tuple(sorted(self._rest.control_ret.values()))

    def argument_shape(self, index: int) -> Shape:
        """Returns the shape that an argument was traced with, or an unknown one if unrecorded."""
        arg_attrs, attrs = self._rest.arg_attr, self._rest.attr
        shapes = []
        if index in arg_attrs and "_output_shapes" in arg_attrs[index].attr:
            shapes = arg_attrs[index].attr["_output_shapes"].list.shape
        elif "_input_shapes" in attrs:
            shapes = attrs["_input_shapes"].list.shape[index:]
        return Shape.from_proto(shapes[0]) if shapes else Shape(None)

    def argument_name(self, index: int) -> str:
        """Returns an argument's name as its author wrote it. The signature's is in lower case."""
        noted = self._rest.arg_attr[index].attr if index in self._rest.arg_attr else {}
        given = noted["_user_specified_name"].s if "_user_specified_name" in noted else b""
        return given.decode(errors="replace") or self.signature.inputs[index].name

    def copy_notes_into(self, message: proto.Message) -> None:
        """Gives a FunctionDef that has the same arguments this one's attributes and types."""
        message.MergeFrom(proto.FunctionDef(attr=self._rest.attr))
        for index, noted in self._rest.arg_attr.items():
            message.arg_attr[index].CopyFrom(noted)
        for side in ("input_arg", "output_arg"):
            old, new = getattr(self._rest.signature, side), getattr(message.signature, side)
            for given, made in zip(old, new, strict=False):
                if given.type == made.type:
                    made.handle_data.extend(given.handle_data)

    def named(self, name: str) -> "Function":
        """Returns the same function under another name."""
        rest = proto.copy(self._rest)
        rest.signature.name = name
        return Function(rest, self.nodes)

    def without_shapes(self) -> "Function":
        """Returns a function that does not record the shapes that it was traced with."""
        rest = proto.copy(self._rest)
        rest.attr.pop("_input_shapes", None)
        for noted in rest.arg_attr.values():
            noted.attr.pop("_output_shapes", None)
        return Function(rest, self.nodes)

    def with_nodes(self, nodes: Iterable[Node]) -> "Function":
        """Returns a function with other nodes and everything else the same."""
        return Function(self._rest, nodes)

    def to_proto(self) -> proto.Message:
        """Returns a new FunctionDef message."""
        message = proto.copy(self._rest)
        message.node_def.extend(node.to_proto() for node in self.nodes)
        return message

    def __repr__(self) -> str:
        inputs = ", ".join(arg.name for arg in self.signature.inputs)
        outputs = ", ".join(arg.name for arg in self.signature.outputs)
        return f"<Function {self.name}({inputs}) -> {outputs}>"


class Library(tuple[Function, ...]):
    """A graph's functions in file order. The graph and all its function bodies share one."""

    @cached_property
    def by_name(self) -> Mapping[str, Function]:
        return FrozenDict({function.name: function for function in self})

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes of all the functions."""
        return tuple(node for function in self for node in function.nodes)

    @cached_property
    def nodes_by_name(self) -> Mapping[str, Node]:
        """The nodes of all the functions. Of nodes that share a name, it holds the first."""
        return FrozenDict({node.name: node for f in reversed(self) for node in f.nodes})
