"""The names and dtypes of a node's inputs and outputs, from its op's signature."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tfnb.core import names
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.lite.ops import INPUT_NAMES
from tfnb.core.node import Node
from tfnb.core.op_signature import Arg, OpSignature
from tfnb.errors import MissingKeyError, counted

# A damaged `N` must not make us build a list of billions of ports.
_MAX_PORTS = 1_000_000


class Port(NamedTuple):
    """One tensor going into or out of a node. `position` is its place in a list argument."""

    arg: Arg
    position: int
    dtype: DType | None

    @property
    def name(self) -> str:
        """The argument's name, with the position if it is a list, as in `values[2]`."""
        return f"{self.arg.name}[{self.position}]" if self.arg.is_list else self.arg.name

    @property
    def is_handle(self) -> bool:
        """Whether it stands for a resource or a reference variable, and not for a value."""
        return self.dtype == "resource" or self.arg.is_ref


def attr_or_default(node: Node, signature: OpSignature | None, name: str) -> Any:
    """Returns the attribute as the node states it, else its op's default, else None."""
    value = node.attrs.get(name)
    if value is None and signature and name in signature.attrs:
        return signature.attrs[name].default
    return value


def expand(node: Node, signature: OpSignature, args: Iterable[Arg]) -> list[Port] | None:
    """Returns one port for each tensor, or None if the attributes do not say how many."""
    ports = []
    for arg in args:
        if arg.type_list_attr:
            dtypes = attr_or_default(node, signature, arg.type_list_attr)
            if not isinstance(dtypes, tuple):
                return None
        else:
            count = attr_or_default(node, signature, arg.number_attr) if arg.number_attr else 1
            if not isinstance(count, int) or not 0 <= count <= _MAX_PORTS:
                return None
            dtypes = (arg.dtype or attr_or_default(node, signature, arg.type_attr),) * count
        for position, dtype in enumerate(dtypes):
            ports.append(Port(arg, position, dtype.base if isinstance(dtype, DType) else None))
    return ports


def _ports(graph: Graph, node: Node, side: str) -> list[Port] | None:
    """Returns a node's ports on one side, "inputs" or "outputs". Like nodes share the list."""
    signature = graph.op_signature(node.op)
    if signature is None:
        return None
    # In another graph, the same op can be another function.
    memo = node.op_config.memo
    kept_for, ports = memo.get(side) or (None, None)
    if kept_for is not signature:
        ports = expand(node, signature, getattr(signature, side))
        memo[side] = signature, ports
    return ports


def input_ports(graph: Graph, node: Node) -> list[Port] | None:
    """Returns a port for each tensor that a node takes, or None if their number is unknown."""
    found = _ports(graph, node, "inputs")
    if found is None and isinstance(stated := node.attrs.get(INPUT_NAMES), tuple):
        return [Port(Arg(str(name)), 0, None) for name in stated]
    return found


def output_ports(graph: Graph, node: Node) -> list[Port] | None:
    """Returns a port for each tensor that a node gives, or None if their number is unknown."""
    found = _ports(graph, node, "outputs")
    return stated_outputs(node) if found is None and not graph.op_signature(node.op) else found


def stated_outputs(node: Node) -> list[Port] | None:
    """Returns the outputs that a custom op states in `_output_types`, as TensorFlow Lite's do.

    They have the names under which a fusion declares them, since functions name each output.
    """
    stated = node.attrs.get("_output_types")
    if not isinstance(stated, tuple) or not all(isinstance(dtype, DType) for dtype in stated):
        return None
    if len(stated) == 1 and INPUT_NAMES in node.attrs:  # It is from a .tflite file.
        return [Port(Arg("output", stated[0]), 0, stated[0])]
    return [Port(Arg(f"output_{at}", dtype), 0, dtype) for at, dtype in enumerate(stated)]


def port_at(ports: list[Port] | None, index: int) -> Port | None:
    """Returns the port at an index, or None if the ports are unknown or too few."""
    return ports[index] if ports and index < len(ports) else None


def find(graph: Graph, tensor: str) -> tuple[str, int]:
    """Returns the node and port of a tensor that a user names, which must exist."""
    name, index = names.split(tensor)
    outputs = output_ports(graph, graph[name])
    if outputs is not None and index >= len(outputs):
        raise MissingKeyError(
            f"no tensor {tensor!r}: {name!r} has {counted(len(outputs), 'output')}"
        )
    return name, index


def port_of(graph: Graph, tensor: str) -> Port | None:
    """Returns the output that `node` or `node:port` names, or None if it is unknown."""
    name, index = names.split(tensor)
    return port_at(output_ports(graph, graph[name]), index) if name in graph else None


def dtype_of(graph: Graph, tensor: str) -> DType | None:
    """Returns the dtype of `node` or `node:port`, or None if it is unknown."""
    port = port_of(graph, tensor)
    return port.dtype if port else None
