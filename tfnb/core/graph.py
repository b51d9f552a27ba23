"""A graph: nodes in file order, and a library of functions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

from tfnb import proto
from tfnb.core import garbage_collection, limits, op_table
from tfnb.core.function import Function
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.origin import Origin, Signature
from tfnb.display import Displayable
from tfnb.errors import TfnbError, choices, counted, suggestion


class Graph(Displayable):
    """An immutable TensorFlow graph, which may be broken: `tfnb.check` says how.

    Iterating gives its nodes, and `graph["conv1/Relu"]` finds one by name.

    Attributes:
        nodes: Every top-level node, in file order.
    """

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        functions: Iterable[Function] = (),
        rest: proto.Message | None = None,
        origin: Origin | None = None,
    ) -> None:
        """`rest` is the GraphDef less its nodes and functions: versions and unknown fields."""
        self.nodes = tuple(nodes)
        self.library = tuple(functions)
        self.rest = proto.GraphDef() if rest is None else rest
        self.origin = origin or Origin()

    @staticmethod
    def from_proto(
        message: proto.Message,
        origin: Origin | None = None,
        to_node: Callable[[proto.Message], Node] = Node.from_proto,
    ) -> "Graph":
        """Takes a GraphDef apart. The caller must not use the message afterwards."""
        count = len(message.node) + sum(len(f.node_def) for f in message.library.function)
        limits.NODES.check(count, origin.label if origin else "the graph")
        with garbage_collection.paused():
            nodes = list(map(to_node, message.node))
        message.ClearField("node")
        functions = []
        for function in message.library.function:
            functions.append(Function(function, map(to_node, function.node_def)))
            function.ClearField("node_def")
        if functions:
            message.library.ClearField("function")
        return Graph(nodes, functions, message, origin)

    def to_proto(self) -> proto.Message:
        """Returns a new GraphDef message, with every weight read."""
        message = proto.copy(self.rest)
        for node in self.nodes:
            node.write_into(message.node.add())
        for function in self.library:
            message.library.function.append(function.to_proto())
        return message

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        """Returns a graph with other nodes and everything else the same."""
        return Graph(nodes, self.library, self.rest, self.origin)

    def with_functions(self, functions: Iterable[Function]) -> "Graph":
        return Graph(self.nodes, functions, self.rest, self.origin)

    def with_origin(self, **changes: Any) -> "Graph":
        return Graph(self.nodes, self.library, self.rest, replace(self.origin, **changes))

    @cached_property
    def by_name(self) -> Mapping[str, Node]:
        """Of nodes that share a name, this holds the first."""
        return {node.name: node for node in reversed(self.nodes)}

    @cached_property
    def functions(self) -> Mapping[str, Function]:
        """The library's functions by name."""
        return MappingProxyType({function.name: function for function in self.library})

    def function(self, name: str) -> Function:
        if name not in self.functions:
            hint = choices(name, self.functions) or "; it has no functions"
            raise TfnbError(f"no function {name!r} in {self.origin.label}{hint}")
        return self.functions[name]

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags of the meta graph that it came from."""
        meta = self.origin.meta
        return () if meta is None else tuple(meta.meta_info_def.tags)

    @cached_property
    def signatures(self) -> Mapping[str, Signature]:
        """A SavedModel's signatures by name, the default one first."""
        stored = {} if self.origin.meta is None else self.origin.meta.signature_def
        # TensorFlow keeps its own initialisation ops in this map too.
        names = [name for name in stored if not name.startswith("__saved_model_")]
        names.sort(key=lambda name: (name != "serving_default", name))
        return MappingProxyType({name: Signature.from_proto(stored[name]) for name in names})

    def signature(self, name: str) -> Signature:
        if name not in self.signatures:
            hint = choices(name, self.signatures) or "; it has no signatures"
            raise TfnbError(f"no signature {name!r} in {self.origin.label}{hint}")
        return self.signatures[name]

    @property
    def producer(self) -> int:
        """The GraphDef version of the TensorFlow that wrote the graph, or 0."""
        return int(self.rest.versions.producer)

    def op_signature(self, op: str) -> OpSignature | None:
        """Looks in the library, then in TensorFlow's ops, then in the file's own list of ops."""
        if op in self.functions:
            return self.functions[op].signature
        return op_table.find_signature(op) or self._listed_ops.get(op)

    @cached_property
    def _listed_ops(self) -> Mapping[str, OpSignature]:
        meta = self.origin.meta
        listed = () if meta is None else meta.meta_info_def.stripped_op_list.op
        return {op.name: OpSignature.from_proto(op) for op in listed}

    def __getitem__(self, name: str) -> Node:
        if name not in self.by_name:
            hint = suggestion(str(name), self.by_name)
            raise TfnbError(f"no node {name!r} in {self.origin.label}{hint}")
        return self.by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self.by_name

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        counts = f"{counted(len(self), 'node')}, {counted(len(self.library), 'function')}"
        return f"<Graph of {counts}>"

    __str__ = __repr__
