"""The names and dtypes of a node's inputs and outputs, from its op's signature."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tfnb.core import names
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import Arg, OpSignature
from tfnb.errors import TfnbError, counted

# A damaged `N` must not make us build a list of billions of ports.
_MAX_PORTS = 1_000_000
_MANY_PORTS = 32


class Port(NamedTuple):
    """One tensor going into or out of a node. `position` is its place in a list argument."""

    arg: Arg
    position: int
    dtype: DType | None

    @property
    def name(self) -> str:
        return f"{self.arg.name}[{self.position}]" if self.arg.is_list else self.arg.name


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


_kept: WeakKeyDictionary[Node, dict[int, tuple[object, list[Port]]]] = WeakKeyDictionary()


def _shared(node: Node, signature: OpSignature, args: Iterable[Arg]) -> list[Port] | None:
    """Keeps long lists, since callers ask once for each edge. Holding `args` keeps its id valid."""
    if (known := _kept.get(node)) and id(args) in known:
        return known[id(args)][1]
    ports = expand(node, signature, args)
    if ports and len(ports) > _MANY_PORTS:
        _kept.setdefault(node, {})[id(args)] = args, ports
    return ports


def input_ports(graph: Graph, node: Node) -> list[Port] | None:
    signature = graph.op_signature(node.op)
    return _shared(node, signature, signature.inputs) if signature else None


def output_ports(graph: Graph, node: Node) -> list[Port] | None:
    signature = graph.op_signature(node.op)
    return _shared(node, signature, signature.outputs) if signature else None


def port_at(ports: list[Port] | None, index: int) -> Port | None:
    return ports[index] if ports and index < len(ports) else None


def find(graph: Graph, tensor: str) -> tuple[str, int]:
    """Returns the node and port of a tensor that a user names, which must exist."""
    name, index = names.split(tensor)
    outputs = output_ports(graph, graph[name])
    if outputs is not None and index >= len(outputs):
        raise TfnbError(f"no tensor {tensor!r}: {name!r} has {counted(len(outputs), 'output')}")
    return name, index


def dtype_of(graph: Graph, tensor: str) -> DType | None:
    """Returns the dtype of `node` or `node:port`, or None if it is unknown."""
    name, index = names.split(tensor)
    port = port_at(output_ports(graph, graph[name]), index) if name in graph else None
    return port.dtype if port else None
