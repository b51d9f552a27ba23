"""The few edits that every rewrite is made of."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple

from tfnb import proto
from tfnb.core import bodies, names, walk
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.graph import Graph, derived
from tfnb.core.node import COLOCATION, Node
from tfnb.core.tensor import Tensor

_COLOCATED = "loc:@"


def constant(name: str, value: Any, dtype: DType | None = None) -> Node:
    """Returns a Const node that holds a value."""
    tensor = value if isinstance(value, Tensor) else Tensor.from_array(value, dtype)
    return Node(name, "Const", attrs={"dtype": tensor.dtype, "value": tensor})


def updated(graph: Graph, nodes: Iterable[Node]) -> Graph:
    """Returns a graph with other nodes, or the graph itself if they are its own.

    What has been derived from a graph, such as its shapes, thus outlasts a step that does nothing.
    """
    listed = tuple(nodes)
    return graph if listed == graph.nodes else graph.with_nodes(listed)


def ancestors(graph: Graph, ends: Iterable[str], stops: Collection[str] = ()) -> set[str]:
    """Returns the names of some nodes and of all that they wait for, as far as `stops`."""
    by_name, before = graph.by_name, walk.producers(graph)
    starts = (by_name[name] for name in ends if name in by_name)
    found = walk.reachable(starts, lambda node: () if node.name in stops else before[node])
    return {node.name for node in found}


def needed_part(graph: Graph, ends: Iterable[str]) -> Graph:
    """Returns the graph with only the nodes `ends` and their ancestors."""
    needed = ancestors(graph, ends)
    return updated(graph, [node for node in graph if node.name in needed])


def prune(graph: Graph, ends: Iterable[str]) -> Graph:
    """Returns the graph with only the nodes and functions that `ends` need."""
    return clean_up(needed_part(graph, ends))


def clean_up(graph: Graph) -> Graph:
    """Returns the graph without unused functions, or colocations with absent nodes.

    TensorFlow refuses a node that is colocated with one that is not there.
    """
    graph = without_lost_colocations(graph)
    if not graph.library:
        return graph
    used = set(bodies.functions_reached(graph, list(graph)))
    if len(used) == len(graph.library):
        return graph
    rest, kept = proto.copy(graph.rest), {function.name for function in used}
    gradients = [g for g in rest.library.gradient if {g.function_name, g.gradient_func} <= kept]
    rest.ClearField("library")
    if gradients:
        rest.library.gradient.extend(gradients)
    return graph.with_functions((f for f in graph.library if f in used), rest)


def colocated_with(node: Node) -> list[str]:
    """Returns the names of the nodes that a node's `_class` attribute colocates it with."""
    groups = node.attrs.get(COLOCATION)
    if not isinstance(groups, tuple):
        return []
    texts = (g.decode(errors="replace") if isinstance(g, bytes) else str(g) for g in groups)
    return [text.removeprefix(_COLOCATED) for text in texts]


def without_lost_colocations(graph: Graph) -> Graph:
    """Returns the graph without its colocations with nodes that it lacks."""
    changed = {node: restrict_colocation(node, graph.by_name) for node in _colocated(graph)}
    return updated(graph, map(changed.get, graph, graph)) if changed else graph


@derived
def _colocated(graph: Graph) -> list[Node]:
    return [node for node in graph if COLOCATION in node.attrs]


def restrict_colocation(node: Node, present: Collection[str]) -> Node:
    """Returns a node without its colocations with nodes that are not `present`."""
    others = colocated_with(node)
    kept = tuple(_COLOCATED + name for name in others if name in present)
    if len(kept) == len(others):
        return node
    return node.replace(attrs={COLOCATION: kept}) if kept else node.without(COLOCATION)


def rename_nodes(graph: Graph, new_names: Mapping[str, str]) -> Graph:
    """Returns the graph with nodes renamed wherever they are mentioned."""

    def tensor(name: str) -> str:
        node = names.node_of(name)
        return new_names.get(node, node) + name[len(node) :]

    def rename_in(node: Node) -> Node:
        groups = tuple(_COLOCATED + new_names.get(name, name) for name in colocated_with(node))
        return node.replace(
            name=new_names.get(node.name),
            inputs=map(tensor, node.inputs),
            control_inputs=map(tensor, node.control_inputs),
            attrs={COLOCATION: groups} if groups else None,
        )

    return graph.with_nodes(map(rename_in, graph))


class Use(NamedTuple):
    """One edge into a node. A control edge has None for the input's place and for the port."""

    reader: str
    op: str
    place: int | None
    port: int | None


class Editor:
    """A graph that is being changed. Each edit costs only as much as the edges that it touches.

    Attributes:
        unique_name: Returns a free name that is like the one given.
        new_functions: Those that the graph's library will gain.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes = {node.name: node for node in graph}
        # Edges that have moved. A node with many inputs is rebuilt once, when it is next asked for.
        self._drafts: dict[str, tuple[list[str], dict[str, None]]] = {}
        self.unique_name = names.Namer(self._nodes)
        self.new_functions: dict[str, Function] = {}

    @cached_property
    def _readers(self) -> dict[str, dict[str, list[int | None]]]:
        """For each node, its readers and the places at which they read it.

        It is made just before the first edit, so a pass that finds nothing to do never pays for it.
        """
        readers: dict[str, dict[str, list[int | None]]] = {}
        for node in self._nodes.values():
            _note_edges(readers, node)
        return readers

    def __getitem__(self, tensor: str) -> Node:
        """Returns the node of that name, or the one that gives that tensor."""
        name = names.node_of(tensor)
        if name in self._drafts:
            draft = self._drafts.pop(name)
            self._nodes[name] = self._nodes[name].replace(inputs=draft[0], control_inputs=draft[1])
        return self._nodes[name]

    def __contains__(self, name: str) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[Node]:
        """Yields, as they are by then, the nodes that were there at the start and still are."""
        return (self[name] for name in list(self._nodes) if name in self._nodes)

    def with_op(self, ops: Container[str]) -> Iterator[Node]:
        """Yields those of the nodes that iterating would give which have one of some ops."""
        nodes = self._nodes
        return (self[name] for name in list(nodes) if name in nodes and nodes[name].op in ops)

    def readers(self, name: str) -> list[Node]:
        """Returns the nodes that wait for this one, through data or control edges."""
        return [self[reader] for reader in self._readers.get(name, ())]

    def count_readers(self, name: str) -> int:
        """Returns how many nodes wait for this one, through data or control edges."""
        return len(self._readers.get(name, ()))

    def uses(self, name: str) -> Iterator[Use]:
        """Yields the edges that leave a node."""
        for reader, places in self._readers.get(name, {}).items():
            node = self._nodes[reader]
            inputs = self._drafts[reader][0] if reader in self._drafts else node.inputs
            for place in places:
                port = None if place is None else names.split(inputs[place])[1]
                yield Use(reader, node.op, place, port)

    def is_shared(self, name: str) -> bool:
        """Returns whether more than one edge leaves a node."""
        return self.count_readers(name) > 1 or len(list(self.uses(name))) > 1

    def put(self, node: Node) -> str:
        """Adds a node, or replaces the one of that name in its place. Returns the name."""
        self._forget(node.name)
        _note_edges(self._readers, node)
        self._nodes[node.name] = node
        self.unique_name.taken.add(node.name)
        return node.name

    def _note(self, tensor: str, reader: str, place: int | None) -> None:
        """Records that `reader` reads a tensor at that input, or at None for a control edge."""
        self._readers.setdefault(names.node_of(tensor), {}).setdefault(reader, []).append(place)

    def add(self, name: str, op: str, /, *inputs: str, **attrs: Any) -> str:
        """Adds a node under a free name like `name`, and returns the name that it got."""
        return self.put(Node(self.unique_name(name), op, inputs, attrs))

    def constant(self, name: str, value: Any, dtype: DType | None = None) -> str:
        """Adds a Const node under a free name like `name`, and returns the name that it got."""
        return self.put(constant(self.unique_name(name), value, dtype))

    def remove(self, name: str) -> None:
        """Removes a node, without changing any that read it."""
        self._forget(name)
        del self._nodes[name]

    def _forget(self, name: str) -> None:
        """Drops the records of the edges that lead into a node."""
        readers = self._readers
        for source in self[name].sources if name in self._nodes else ():
            readers[source].pop(name, None)

    def _draft(self, name: str) -> tuple[list[str], dict[str, None]]:
        """Returns a node's inputs and control inputs in a form that can be changed in place."""
        if name not in self._drafts:
            node = self._nodes[name]
            self._drafts[name] = list(node.inputs), dict.fromkeys(node.control_inputs)
        return self._drafts[name]

    def wait(self, name: str, others: Iterable[str]) -> None:
        """Gives a node more control inputs."""
        if wanted := dict.fromkeys(others):
            readers, waits = self._readers, self._draft(name)[1]
            for other in filterfalse(waits.__contains__, wanted):
                readers.setdefault(names.node_of(other), {}).setdefault(name, []).append(None)
            waits.update(wanted)

    def redirect(self, name: str, tensors: Mapping[int, str]) -> None:
        """Makes the readers of a node's outputs read other tensors, given by port."""
        self._redirect(name, list(self.uses(name)), tensors)

    def _redirect(self, name: str, uses: Iterable[Use], tensors: Mapping[int, str]) -> None:
        self._readers[name] = {}
        for reader, _, place, port in uses:
            if place is not None and port is not None and port in tensors:
                self._draft(reader)[0][place] = tensors[port]
                self._note(tensors[port], reader, place)
            else:
                self._note(name, reader, place)

    def bypass(self, name: str, anchors: Collection[str] | None = None) -> None:
        """Removes a node. Its readers take over its first input and what it waited for.

        Those that waited for it now wait for the `anchors`, by default for that input's node.
        """
        node = self[name]
        if anchors is None:
            anchors = [names.node_of(tensor) for tensor in node.inputs[:1]]
        uses = list(self.uses(name))
        for use in uses:
            if use.place is None:
                del self._draft(use.reader)[1][name]
                self.wait(use.reader, anchors)
            self.wait(use.reader, node.control_inputs)
        self._redirect(name, uses, dict(enumerate(node.inputs[:1])))
        self._readers[name].clear()
        self.remove(name)

    def remove_unused(self, candidates: Iterable[str], kept: Collection[str]) -> None:
        """Removes those of some nodes that nothing reads, and then what only they read."""
        pending = list(candidates)
        while pending:
            name = pending.pop()
            if name in self._nodes and name not in kept and not self._readers.get(name):
                pending += self[name].sources
                self.remove(name)

    def graph(self) -> Graph:
        """Returns the graph as it is after the edits so far."""
        for name in list(self._drafts):
            self._nodes[name] = self[name]
        graph = updated(self._graph, self._nodes.values())
        if self.new_functions:
            return graph.with_functions([*graph.library, *self.new_functions.values()])
        return graph


def _note_edges(readers: dict[str, dict[str, list[int | None]]], node: Node) -> None:
    """Records the edges that lead into a node."""
    name = node.name
    for place, tensor in enumerate(node.inputs):
        source = names.node_of(tensor)
        if source in readers:
            readers[source].setdefault(name, []).append(place)
        else:
            readers[source] = {name: [place]}
    for other in dict.fromkeys(node.control_inputs) if node.control_inputs else ():
        readers.setdefault(names.node_of(other), {}).setdefault(name, []).append(None)
