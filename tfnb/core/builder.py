"""Builds graphs op by op, inferring what an op's signature lets it."""

from collections.abc import Container, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from tfnb import proto
from tfnb.core import coerce, names, op_table, ports
from tfnb.core.binding import Binding, Literal, Output
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.errors import TfnbError, suggestion

# The GraphDef version of TensorFlow 1.15, which every later TensorFlow reads too.
PRODUCER = 134
# The first version that had functions as they are now.
_MIN_CONSUMER_OF_FUNCTIONS = 12


@dataclass(frozen=True)
class BuiltNode:
    """A node that a builder has added. Given as an input, it stands for its first output."""

    node: Node
    outputs: tuple[Output, ...]


class Builder:
    """Collects the nodes of a graph, or of a function's body.

    >>> build = Builder()
    >>> x = build.add("Placeholder", name="x", dtype="float32")
    >>> build.add("Mul", x, 2).node
    <Node Mul = Mul(x, Mul/y)>
    >>> build.graph()["Mul/y"].attrs["dtype"]
    'float32'
    """

    def __init__(
        self,
        *,
        reserved: Iterable[str] = (),
        functions: MutableMapping[str, Function] | None = None,
        among: Container[str] = (),
        scope: str = "",
        is_terse: bool = False,
    ) -> None:
        """Starts an empty graph, or new nodes that will go `among` those of another.

        `reserved` names are left for nodes that ask for them. Builders can share `functions`.
        A name that is not given exactly goes under `scope`.

        A terse builder writes no default that was not asked for, so that a rewritten graph still
        loads in an old TensorFlow. It calls a nameless constant `constant`, whatever reads it.
        """
        self._among, self._prefix = among, scope and f"{scope}/"
        self._is_terse = is_terse
        self.nodes: dict[str, Node] = {}
        self.functions = {} if functions is None else functions
        self._taken = set(reserved)
        self._claimed: set[str] = set()
        self._counts: dict[str, int] = {}
        self._arguments: dict[str, DType] = {}
        self._spelt_in_function: dict[str, str] = {}
        self._literals: dict[tuple[Literal, DType], Output] = {}
        self._first_nodes: dict[Literal, str] = {}

    def add(self, op: str, /, *inputs: Any, name: str | None = None, **attrs: Any) -> BuiltNode:
        """Adds a node. `add_node` is the same with every choice spelt out."""
        return self.add_node(op, inputs, attrs, name=name)

    def add_node(
        self,
        op: str,
        inputs: Sequence[Any],
        keywords: Mapping[str, Any],
        *,
        name: str | None = None,
        control_inputs: Iterable[BuiltNode | Output] = (),
        device: str = "",
        output_count: int | None = None,
    ) -> BuiltNode:
        """Adds a node, and a constant for each input that is a plain value.

        Args:
            op: A TensorFlow op, or a function that was defined here.
            inputs: Names, nodes or plain values, with a list for an input that takes several.
            keywords: Attributes, and further inputs by name. Types and counts are inferred.
            name: By default the op's name, numbered if need be.
            control_inputs: Nodes that must run first.
            device: The requested device.
            output_count: How many outputs are wanted, for an op like Split that must be told.
        """
        signature = self.signature(op)
        name = self._claim(name, op)
        given = [_as_input(value) for value in inputs]
        named = {key: _as_input(value) for key, value in keywords.items()}
        binding = Binding(signature, given, named, self.functions, output_count)
        tensors = [
            value
            if isinstance(value, Output)
            else self._literal(value, dtype, self._input_name(name, label), device)
            for label, value, dtype in binding.inputs
        ]
        controls = [c.node.name if isinstance(c, BuiltNode) else c.node for c in control_inputs]
        node = Node(
            name,
            op,
            [tensor.name for tensor in tensors],
            binding.settled if self._is_terse else _portable_attrs(op, binding.attrs, signature),
            control_inputs=dict.fromkeys(controls),
            device=device,
        )
        self.nodes[name] = node
        outputs = []
        for index, port in enumerate(ports.expand(node, signature, signature.outputs) or ()):
            outputs.append(Output(name, index, port.dtype, port.arg))
            self._spelt_in_function[outputs[-1].name] = f"{name}:{port.arg.name}:{port.position}"
        return BuiltNode(node, tuple(outputs))

    def constant(
        self, value: Any, dtype: DType | None = None, name: str | None = None
    ) -> BuiltNode:
        """Adds a Const node that holds a value."""
        tensor = coerce.tensor(value, dtype)
        return self.add("Const", name=name, value=tensor, dtype=tensor.dtype)

    def add_literal(self, literal: Literal, name: str | None) -> None:
        """Adds the constant for a plain value that no node takes as an input."""
        (output,) = self.constant(literal.value, name=name).outputs
        self._first_nodes.setdefault(literal, output.node)

    def node_for(self, literal: Literal) -> str | None:
        """Returns the name of the first constant that was added for a plain value, if any was."""
        return self._first_nodes.get(literal)

    def signature(self, op: str) -> OpSignature:
        """Returns the signature of an op or a function defined here, or raises if there is none."""
        if op in self.functions:
            return self.functions[op].signature
        if found := op_table.find_signature(op):
            return found
        raise TfnbError(f"no op {op!r}{suggestion(op, self.known_ops())}")

    def known_ops(self) -> list[str]:
        """Returns the names of all the ops and functions that can be added."""
        return [*op_table.known_ops(), *self.functions]

    def tensor(self, value: Any) -> Output:
        """Returns the one tensor that a node, an output or a plain value stands for."""
        value = _as_input(value)
        if isinstance(value, Output):
            return value
        if isinstance(value, list) and any(isinstance(item, Output) for item in value):
            raise TfnbError("one tensor goes here; pick one with [0]")
        literal = value if isinstance(value, Literal) else Literal(Literal.plain(value))
        return self._literal(literal, coerce.natural_dtype(literal.value), f"{self._prefix}Const")

    def output(self, tensor: str) -> Output:
        """Returns an output, by its name, of a node that was added here."""
        name, index = names.split(tensor)
        port = ports.port_at(ports.output_ports(self.graph(), self.nodes[name]), index)
        return Output(name, index, port.dtype, port.arg) if port else Output(name, index, None)

    def connect(self, stand_in: str, output: Output) -> None:
        """Closes a loop: what reads the name `stand_in` reads a later output instead."""
        for name, node in self.nodes.items():
            if stand_in in node.inputs:
                if (dtype := node.attrs.get("T")) != output.dtype:
                    raise TfnbError(
                        f"{name!r} takes {dtype}, but {output.name!r} is {output.dtype}"
                    )
                inputs = [output.name if tensor == stand_in else tensor for tensor in node.inputs]
                self.nodes[name] = node.replace(inputs=inputs)

    def unique(self, wanted: str) -> str:
        """Returns a free name: `wanted`, or that with a number."""
        name = wanted
        while name in self._taken or name in self._among:
            self._counts[wanted] = self._counts.get(wanted, 0) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        return name

    def is_used(self, name: str) -> bool:
        """Returns whether a node or an argument already has this name."""
        return name in self._claimed or name in self.nodes or name in self._among

    def name_like(self, wanted: str) -> str:
        """Returns a name in the scope for a new node, numbered if another node has it."""
        name = self._prefix + wanted
        return self.unique(name) if self.is_used(name) else name

    def _claim(self, name: str | None, op: str) -> str:
        """Takes a name for a new node, making one from the op if none is given."""
        if name is None:
            name = self.unique(self._prefix + op.lstrip("_"))
        elif self.is_used(name):
            raise TfnbError(f"there is already a node named {name!r}")
        # An odd name of the scope is the existing graph's affair.
        if not (names.is_valid(name) or names.is_valid(name.removeprefix(self._prefix))):
            raise TfnbError(
                f"{name!r} cannot name a node: use ASCII letters, digits and `_./-`, and start "
                "with a letter or a digit"
            )
        self._taken.add(name)
        self._claimed.add(name)
        return name

    def _input_name(self, node: str, label: str) -> str:
        """Returns the name for a nameless constant at one of a node's inputs."""
        return f"{self._prefix}constant" if self._is_terse else f"{node}/{label}"

    def _literal(self, literal: Literal, dtype: DType, fallback: str, device: str = "") -> Output:
        """Returns the constant for a plain value.

        A named value is added once, however often used.
        """
        if (literal, dtype) not in self._literals:
            name = self.name_like(literal.name) if literal.name else self.unique(fallback)
            added = self.constant(literal.value, dtype, name)
            self.nodes[name] = added.node.replace(device="" if literal.name else device)
            self._literals[literal, dtype] = added.outputs[0]
            self._first_nodes.setdefault(literal, name)
        return self._literals[literal, dtype]

    def graph(self) -> Graph:
        """Returns a graph of the nodes and functions added so far."""
        rest = proto.GraphDef(versions={"producer": PRODUCER})
        if self.functions:
            rest.versions.min_consumer = _MIN_CONSUMER_OF_FUNCTIONS
        return Graph(self.nodes.values(), self.functions.values(), rest)

    def argument(self, name: str, dtype: DType) -> Output:
        """Adds an argument to the function that this builder will `define`."""
        self._arguments[self._claim(name, "")] = dtype
        return Output(name, 0, dtype)

    def define(self, name: str, results: Mapping[str, Output]) -> Function:
        """Makes a function of the nodes, and adds it to `functions`."""
        if name in self.functions or op_table.find_signature(name):
            raise TfnbError(f"there is already an op or a function named {name!r}")
        arguments = [Output(argument, 0, dtype) for argument, dtype in self._arguments.items()]
        self.functions[name] = self.function(name, arguments, results)
        return self.functions[name]

    def function(
        self, name: str, arguments: Iterable[Output], results: Mapping[str, Output]
    ) -> Function:
        """Returns a function of the nodes, which takes these of the builder's arguments."""
        spelt = self._spelt_in_function
        rest = proto.FunctionDef(signature={"name": name})
        for argument in (output.node for output in arguments):
            rest.signature.input_arg.add(name=argument, type=self._arguments[argument].number)
        for result, output in results.items():
            rest.signature.output_arg.add(name=result, type=output.dtype and output.dtype.number)
            rest.ret[result] = spelt.get(output.name, output.name)
        if any(self.signature(node.op).is_stateful for node in self.nodes.values()):
            rest.signature.is_stateful = True
        nodes = (n.replace(inputs=[spelt.get(i, i) for i in n.inputs]) for n in self.nodes.values())
        return Function(rest, nodes)


def _as_input(value: Any) -> Any:
    """Replaces a built node with its first output, also inside a list.

    A node whose first output is a list, such as Split, stands for that whole list.
    """
    if isinstance(value, BuiltNode):
        if not value.outputs:
            raise TfnbError(f"{value.node.name!r} has no output; it can be a control input")
        first = value.outputs[0]
        listed = [output for output in value.outputs if output.arg == first.arg]
        return listed if len(listed) > 1 else first
    if isinstance(value, list | tuple) and any(isinstance(item, BuiltNode) for item in value):
        return [_as_input(item) for item in value]
    return value


def _portable_attrs(op: str, attrs: Mapping[str, Any], signature: OpSignature) -> dict[str, Any]:
    """Returns the attributes less any defaults that only a newer TensorFlow knows.

    An older TensorFlow would refuse them.
    """
    oldest = op_table.shipped_table(op_table.SHIPPED[-1]).signature(op) or signature
    return {
        name: value
        for name, value in attrs.items()
        if name in oldest.attrs
        or name not in signature.attrs
        or value != signature.attrs[name].default
    }
