"""Adds nodes that are written in the short notation to a graph, each in its right place."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from tfnb.core import frames, names, ports, traits
from tfnb.core.binding import Literal, Output
from tfnb.core.builder import BuiltNode
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, counted, suggestion
from tfnb.io.notation.fragments import FragmentReader
from tfnb.io.notation.scope import Host
from tfnb.io.notation.statements import Fragment


class Splicer(Editor):
    """An editor that builds nodes from the notation, and keeps them in their TF1 loop or branch.

    In the text, a name is one of the keyword arguments, or else a node of the graph. An argument
    that is a `str` names a tensor, and so does each in a list of them. Any other is a plain value.

    Attributes:
        original: The graph before any edit.
        is_terse: Whether nodes are built as a terse `Builder` builds them.
    """

    is_terse = False

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.original = graph
        self._reader = FragmentReader()

    def build(self, text: str, beside: Node, /, **given: Any) -> list[str]:
        """Adds the nodes of a text, and returns the tensors of its last line.

        They are named under the node `beside`, and get its device. A mistake adds nothing.
        """
        fragment = self._read(text, beside, given)
        self._insert(fragment, beside)
        return fragment.results

    def replacement(self, old: Node, text: str, given: Mapping[str, Any]) -> Node:
        """Adds the nodes of a text but for the last, which it returns to take `old`'s place.

        That is an Identity if the last line only names a tensor.
        """
        fragment = self._read(text, old, given)
        results, last = fragment.results, fragment.nodes[-1] if fragment.nodes else None
        wanted = max((use.port or 0 for use in self.uses(old.name)), default=0)
        if wanted >= len(results):
            raise TfnbError(
                f"{names.join(old.name, wanted)!r} is read, but the replacement gives "
                f"{counted(len(results), 'output')}"
            )
        existing = set(_existing_tensors(fragment))
        if old.name in map(names.node_of, existing):
            raise TfnbError(f"{old.name!r} cannot be replaced by nodes that read it")
        is_whole = last and results == [names.join(last.name, at) for at in range(len(results))]
        self._insert(fragment, old)
        # What reads the graph's tensors does so no sooner than the old node did.
        for node in (n for n in fragment.nodes if not existing.isdisjoint(n.inputs)):
            self.wait(node.name, old.control_inputs)
        if last and is_whole and last.name.startswith(f"{old.name}/") and not _is_read(fragment):
            new = self[last.name]
            self.remove(last.name)
        else:
            new = self.forwarding(old.name, results)
        held = self.branch_anchors(old.name, [*results, *old.control_inputs])
        colocation = {"_class": old.attrs["_class"]} if "_class" in old.attrs else {}
        return new.replace(control_inputs=[*new.control_inputs, *held], attrs=colocation)

    def forwarding(self, name: str, tensors: list[str]) -> Node:
        """Returns an Identity or an IdentityN that gives some tensors."""
        dtypes = [self.dtype(tensor) for tensor in tensors]
        if None in dtypes:
            raise TfnbError(f"the dtype of {tensors[dtypes.index(None)]!r} is unknown")
        if len(tensors) > 1:
            return Node(name, "IdentityN", tensors, {"T": dtypes})
        return Node(name, "Identity", tensors, {"T": dtypes[0]})

    def dtype(self, tensor: str) -> DType | None:
        """Returns a tensor's dtype, as its node says or else its readers. None is unknown."""
        name, port = names.split(tensor)
        given = ports.port_at(self._output_ports(self[name]), port)
        if given and given.dtype:
            return given.dtype
        for use in self.uses(name):
            if use.port == port and use.place is not None:
                taken = ports.port_at(ports.input_ports(self.original, self[use.reader]), use.place)
                if taken and taken.dtype:
                    return taken.dtype
        return None

    def _output_ports(self, node: Node) -> list[ports.Port] | None:
        """Returns a node's outputs, or None if their number is unknown."""
        if made := self.new_functions.get(node.op):
            return ports.expand(node, made.signature, made.signature.outputs)
        return ports.output_ports(self.original, node)

    def _read(self, text: str, beside: Node, given: Mapping[str, Any]) -> Fragment:
        """Returns the nodes of a text, without adding them."""

        def find(name: str, is_word: bool) -> Any:
            if name not in given:
                return self._whole(self[name]) if name in self and not is_word else None
            value = given[name]
            if not is_word and isinstance(value, str):
                return self._tensor(value)
            if not is_word and _is_list_of_names(value):
                return [self._tensor(tensor) for tensor in value]
            return value if isinstance(value, Literal) else Literal(value)

        library = self.original.functions
        return self._reader.read(
            text,
            Host(self.unique_name.taken, beside.name, find, self.is_terse),
            {**library, **self.new_functions} if self.new_functions else library,
        )

    def _whole(self, node: Node) -> BuiltNode:
        """Returns a node as the notation knows it."""
        if (given := self._output_ports(node)) is None:
            return BuiltNode(node, (Output(node.name, 0, self.dtype(node.name)),))
        # The outputs of an op without a signature have no names, and count as one list.
        is_named = node.op in self.new_functions or self.original.op_signature(node.op)
        outputs = (
            Output(node.name, at, port.dtype, port.arg if is_named else None)
            for at, port in enumerate(given)
        )
        return BuiltNode(node, tuple(outputs))

    def _tensor(self, tensor: str) -> Output | BuiltNode:
        """Returns a tensor as the notation knows it, or its node if that has no outputs."""
        name, port = names.split(tensor)
        if name not in self:
            raise MissingKeyError(f"no node {name!r}{suggestion(name, (n.name for n in self))}")
        outputs = self._output_ports(self[name])
        if outputs is None:
            return Output(name, port, self.dtype(tensor))
        if port >= max(len(outputs), 1):
            has = counted(len(outputs), "output")
            raise MissingKeyError(f"no tensor {tensor!r}: {name!r} has {has}")
        if not outputs:
            return self._whole(self[name])
        found = outputs[port]
        return Output(name, port, found.dtype or self.dtype(tensor), found.arg)

    def _insert(self, fragment: Fragment, beside: Node) -> None:
        """Adds a fragment. A node without inputs joins the loop of what the others read."""
        anchors: list[str] = []
        if self._looped:
            anchors = self._loop_anchors(_existing_tensors(fragment)) or self.loop_anchors(beside)
        self.new_functions |= {function.name: function for function in fragment.functions}
        for node in fragment.nodes:
            signature = self.original.op_signature(node.op)
            waits = [*node.control_inputs] if node.inputs or node.control_inputs else anchors
            if signature and signature.is_stateful:
                waits = [*waits, *beside.control_inputs]
            device = node.device or beside.device
            if waits or device:
                node = node.replace(control_inputs=dict.fromkeys(waits), device=device)
            self.put(node)
            self._conditions.add(node)

    def loop_anchors(self, node: Node) -> list[str]:
        """Returns what a constant has to wait for to be in a node's loop, if there is one."""
        return self._loop_anchors(node.inputs[:1] or node.control_inputs[:1])

    def _loop_anchors(self, tensors: Iterable[str]) -> list[str]:
        """Returns what a constant has to wait for to be in the loop of some tensors.

        That is never a Switch: TensorFlow's optimizer can hang on a control edge from one.
        """
        for tensor in tensors:
            source = self[tensor]
            while source.op in traits.SWITCH_OPS and source.inputs:
                source = self[source.inputs[0]]
            # Of a node that has been added, all we know is whether the graph has loops.
            if source.name in self._looped if source.name in self.original else self._looped:
                return [source.name]
        return []

    def branch_anchors(self, old: str, read: Iterable[str]) -> list[str]:
        """Returns what a node that reads some tensors has to wait for to run only when `old` does.

        A TF1 branch or loop holds a node only through its inputs.
        """
        conditions = self._conditions
        missing = wanted = conditions.of_tensor(old)
        for tensor in read:
            if not conditions.of_tensor(tensor) <= wanted:
                raise TfnbError(
                    f"{tensor!r} has a value only in a branch or a loop that {old!r} is not in"
                )
            missing -= conditions.of_tensor(tensor)
        anchors = []
        while missing:
            anchors.append(self._first_with(min(missing), old))
            missing -= conditions.of_node(anchors[-1]) | {min(missing)}
        return anchors

    def _first_with(self, branch: tuple[str, int], tensor: str) -> str:
        """Returns the earliest node before a tensor that runs only in one branch."""
        while (node := self[tensor]).op not in traits.CONTROL_FLOW_OPS:
            before = (*node.inputs, *node.control_inputs)
            earlier = [t for t in before if branch in self._conditions.of_tensor(t)]
            if not earlier:
                break
            tensor = earlier[0]
        return self.anchor(tensor)

    def anchor(self, tensor: str) -> str:
        """Returns a node that runs just when a tensor has a value. It adds one after a Switch."""
        if (node := self[tensor]).op not in traits.SWITCH_OPS:
            return node.name
        return self.put(self.forwarding(self.unique_name(f"{node.name}/taken"), [tensor]))

    @cached_property
    def _looped(self) -> set[str]:
        return frames.nodes_in_loops(self.original)

    @cached_property
    def _conditions(self) -> frames.Conditions:
        return frames.Conditions(self.original)


def _existing_tensors(fragment: Fragment) -> list[str]:
    """Returns the graph's own tensors that a fragment reads, waits for or gives."""
    own = {node.name for node in fragment.nodes}
    read = (t for node in fragment.nodes for t in (*node.inputs, *node.control_inputs))
    return list(dict.fromkeys(t for t in (*read, *fragment.results) if names.node_of(t) not in own))


def _is_list_of_names(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is str for item in value)


def _is_read(fragment: Fragment) -> bool:
    """Returns whether another node of a fragment reads its last, as the Merge of a loop does."""
    return any(fragment.nodes[-1].name in node.sources for node in fragment.nodes)
