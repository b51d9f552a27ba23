"""A graph: nodes in file order, and a library of functions."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar

from tfnb import proto
from tfnb.core import garbage_collection, limits, op_table
from tfnb.core.function import Function, Library
from tfnb.core.immutable import FrozenDict, Immutable
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.lite.ops import STAND_IN_OPS
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.origin import Origin
from tfnb.core.sharing import sharing_reader
from tfnb.core.signature_def import Signature
from tfnb.display import Displayable
from tfnb.errors import MissingKeyError, choices, counted, suggestion

if TYPE_CHECKING:
    from tfnb.rewrite.editing.edit import Edit

T = TypeVar("T")


class Graph(Immutable, Displayable, view="graph"):
    """A TensorFlow graph. It never changes, and it may be broken: `tfnb.check` says how.

    Iterating gives its nodes. `graph["conv1/Relu"]` finds one by name, or raises an error that is
    both a `KeyError` and a `TfnbError`. In a flat model that also finds the nodes inside its loops
    and branches. Graphs can be pickled.

    Attributes:
        nodes: Every top-level node, in file order.

    >>> import tfnb
    >>> graph = tfnb.load("tfadd")
    >>> [node.name for node in graph], graph["x_y_sum"].op
    (['x_const', 'y_const', 'x_y_sum'], 'Add')
    """

    nodes: tuple[Node, ...]
    library: Library
    # The GraphDef less its nodes and functions: its versions, and fields that we do not know.
    rest: proto.Message
    origin: Origin
    # The other graphs of its SavedModel by position, so that saving loses none.
    siblings: Mapping[int, "Graph"]
    _derived: dict[object, Any]

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        library: Iterable[Function] = (),
        rest: proto.Message | None = None,
        origin: Origin | None = None,
        siblings: Mapping[int, "Graph"] | None = None,
    ) -> None:
        vars(self).update(
            nodes=tuple(nodes),
            library=library if isinstance(library, Library) else Library(library),
            rest=proto.GraphDef() if rest is None else rest,
            origin=origin or Origin(),
            siblings=FrozenDict(siblings or {}),
            _derived={},
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the graph without its derived data, which is computed again when needed."""
        return Graph, (self.nodes, tuple(self.library), self.rest, self.origin, self.siblings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Reads a pickle of the kind that holds attributes, and the siblings in the origin."""
        origin, siblings = replace(state["origin"]), state["origin"].others
        Graph.__init__(self, state["nodes"], state["library"], state["rest"], origin, siblings)

    @staticmethod
    def from_proto(
        message: proto.Message,
        origin: Origin | None = None,
        to_node: Callable[[proto.Message], Node] | None = None,
    ) -> "Graph":
        """Returns the graph in a GraphDef, taking the message apart.

        The caller must not use the message afterwards. `to_node` replaces `sharing_reader()`.
        """
        count = len(message.node) + sum(len(f.node_def) for f in message.library.function)
        limits.NODES.check(count, origin.label if origin else "the graph")
        to_node = to_node or sharing_reader()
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
        """Returns a new GraphDef message, with every weight read.

        It is of tfnb's own class; serialise it to hand it to TensorFlow. Raises a `TfnbError` if
        weights are still on disk and their file has changed since it was loaded, or if it is a
        TensorFlow Lite model.
        """
        message = proto.copy(require_tensorflow(self).rest)
        for node in self.nodes:
            node.write_into(message.node.add())
        for function in self.library:
            message.library.function.append(function.to_proto())
        return message

    def edit(self) -> "Edit":
        """Starts changing a copy of the graph, and returns the `Edit` that has the verbs.

        >>> import tfnb
        >>> tfnb.load("tfadd").edit().replace("x_y_sum", "Mul(x, y)").result()["x_y_sum"].op
        'Mul'
        """
        edit: Edit = importlib.import_module("tfnb.rewrite.editing.edit").Edit(self)
        return edit

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        """Returns a graph with other nodes and everything else the same.

        >>> import tfnb
        >>> graph = tfnb.load("tfadd")
        >>> graph.with_nodes(node for node in graph if node.op == "Const")
        <Graph of 2 nodes, 0 functions>
        """
        return Graph(nodes, self.library, self.rest, self.origin, self.siblings)

    def with_functions(
        self, functions: Iterable[Function], rest: proto.Message | None = None
    ) -> "Graph":
        """Returns a graph with another library, and with another `rest` if one is given."""
        rest = self.rest if rest is None else rest
        return Graph(self.nodes, functions, rest, self.origin, self.siblings)

    def with_origin(self, **changes: Any) -> "Graph":
        """Returns a graph whose `Origin` has some fields changed."""
        origin = replace(self.origin, **changes)
        return Graph(self.nodes, self.library, self.rest, origin, self.siblings)

    @cached_property
    def by_name(self) -> Mapping[str, Node]:
        """The nodes by name. Of nodes that share a name, it holds the first."""
        last_first = self.nodes[::-1]
        return FrozenDict(zip([node.name for node in last_first], last_first, strict=True))

    @cached_property
    def functions(self) -> Mapping[str, Function]:
        """The library's functions by name."""
        return self.library.by_name

    def function(self, name: str) -> Function:
        """Returns a library function, or raises an error that suggests a near name."""
        if name not in self.functions:
            hint = choices(name, self.functions) or "; it has no functions"
            raise MissingKeyError(f"no function {name!r} in {self.origin.label}{hint}")
        return self.functions[name]

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags of the meta graph that it came from, or none for a plain GraphDef."""
        meta = self.origin.meta
        return () if meta is None else tuple(meta.meta_info_def.tags)

    @cached_property
    def signatures(self) -> Mapping[str, Signature]:
        """A SavedModel's or a `.tflite` file's signatures by name, the default one first."""
        if self.origin.lite:
            return FrozenDict(self.origin.lite.signatures)
        stored = {} if self.origin.meta is None else self.origin.meta.signature_def
        # TensorFlow keeps its own initialisation ops in this map too.
        names = [name for name in stored if not name.startswith("__saved_model_")]
        chosen = self.origin.flattening and self.origin.flattening.signature
        names.sort(key=lambda name: (name != chosen, name != "serving_default", name))
        return FrozenDict({name: Signature.from_proto(stored[name]) for name in names})

    def signature(self, name: str) -> Signature:
        """Returns a signature, or raises an error that suggests a near name."""
        if name not in self.signatures:
            hint = choices(name, self.signatures) or "; it has no signatures"
            raise MissingKeyError(f"no signature {name!r} in {self.origin.label}{hint}")
        return self.signatures[name]

    @property
    def producer(self) -> int:
        """The GraphDef version of the TensorFlow that wrote the graph, or 0."""
        return int(self.rest.versions.producer)

    def op_signature(self, op: str) -> OpSignature | None:
        """Returns an op's signature from the library, TensorFlow's ops or the file's own list."""
        if op in self.functions:
            return self.functions[op].signature
        if self.is_lite_op(op):
            return None
        return op_table.find_signature(op) or self._listed_ops.get(op)

    def is_lite_op(self, op: str) -> bool:
        """Returns whether an op is TensorFlow Lite's here, even if TensorFlow has its name too."""
        return self.origin.lite is not None and op not in STAND_IN_OPS

    @cached_property
    def _listed_ops(self) -> Mapping[str, OpSignature]:
        """The op signatures that the meta graph itself lists, by name."""
        meta = self.origin.meta
        listed = () if meta is None else meta.meta_info_def.stripped_op_list.op
        return {op.name: OpSignature.from_proto(op) for op in listed}

    def __getitem__(self, name: str) -> Node:
        if name in self.by_name:
            return self.by_name[name]
        if name not in self._nested:
            if tensors := self.origin.aliases.tensors.get(name):
                raise MissingKeyError(f"{name!r} is no node, but an alias of {tensors[0]!r}")
            hint = suggestion(str(name), [*self.by_name, *self._nested])
            raise MissingKeyError(f"no node {name!r} in {self.origin.label}{hint}")
        return self._nested[name]

    def __contains__(self, name: object) -> bool:
        return name in self.by_name or name in self._nested

    @cached_property
    def _nested(self) -> Mapping[str, Node]:
        """The nodes inside a flat model's loops and branches, whose names are unique in it."""
        return self.library.nodes_by_name if self.origin.flattening else {}

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        counts = f"{counted(len(self), 'node')}, {counted(len(self.library), 'function')}"
        return f"<Graph of {counts}>"

    __str__ = __repr__


def derived(compute: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Makes a function of a graph compute its result once, and keep it on that graph.

    The result lives as long as the graph does, and is not part of its pickle.
    """

    @wraps(compute)
    def get(graph: Graph) -> T:
        if compute not in graph._derived:
            graph._derived[compute] = compute(graph)
        result: T = graph._derived[compute]
        return result

    return get
