"""A graph being rewritten by a pass: its patterns, its constants, and who else reads a node."""

from collections.abc import Callable, Iterator, Set
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import edits, frames, names, ports, traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import assets
from tfnb.rewrite.pipeline.context import PassContext


class Pattern(NamedTuple):
    """A pattern for a node that has one of the `ops`, and whose first inputs match `inputs`."""

    ops: Set[str]
    inputs: tuple["Pattern | None", ...] = ()


class Declined(TfnbError):
    """A match has to be left alone. The message says why. Nothing has been edited yet."""


class Workspace(Editor):
    """An editor for one pass, which also knows the graph's inputs and outputs."""

    def __init__(self, graph: Graph, context: PassContext) -> None:
        super().__init__(graph)
        self.original, self.context = graph, context
        # A loader feeds each asset's path, so that constant's value must not be built on.
        self.kept, self.fed = context.kept, context.fed.union(assets.paths(graph))
        self._fetched: dict[str, set[int]] = {}
        for name, port in map(names.split, context.outputs):
            self._fetched.setdefault(name, set()).add(port)
        self._orphans: list[str] = []
        self._shortcuts: dict[str, str] = {}

    def apply(self, pattern: Pattern, rewrite: Callable[..., None]) -> None:
        """Calls `rewrite` with this and the nodes of each match, outermost first.

        The inner nodes of a match have no other readers. The outermost comes with their control
        inputs added to its own, so that `replace` keeps them. `rewrite` may raise `Declined`.
        """
        for node in self:
            if (
                node.op in pattern.ops
                and node.name not in self.fed
                and (found := self._match(node, pattern))
            ):
                try:
                    for member in found:
                        self.require_complete(member)
                    for inner in found[1:]:
                        self.require_private(inner)
                    rewrite(self, _with_controls_of(*found), *found[1:])
                except Declined as reason:
                    self.context.decline(node, str(reason))

    def _match(self, node: Node, pattern: Pattern) -> list[Node] | None:
        """Returns the nodes that match a pattern at a node, outermost first, or None."""
        wanted = ports.input_ports(self.original, node)
        if node.op not in pattern.ops or wanted is None or len(wanted) != len(node.inputs):
            return None
        found = [node]
        for tensor, inner in zip(node.inputs, pattern.inputs, strict=False):
            if inner:
                if not (more := self._match(self[tensor], inner)):
                    return None
                found += more
        return found

    def ports_needed(self, name: str) -> set[int]:
        """Returns the ports of a node that are read or fetched."""
        return ports_read(self, name) | self._fetched.get(name, set())

    def require_complete(self, node: Node) -> None:
        """Declines if a node lacks an attribute that its op needs."""
        signature = self.original.op_signature(node.op)
        for name in signature.attrs if signature else ():
            if name not in node.attrs and self.attr(node, name) is None:
                raise Declined(f"the {node.op} lacks the attribute {name!r}")

    def require_private(self, node: Node) -> None:
        """Declines unless a node has one reader, which reads it once, and is not fed or fetched.

        Only then may its value change.
        """
        if node.name in self.kept:
            raise Declined(f"the {node.op} before it is an input or an output")
        if self.is_shared(node.name):
            raise Declined(f"other nodes read the {node.op} before it")

    def chain(self, tensor: str) -> Iterator[Node]:
        """Yields the node that gives a tensor, and those behind it as far as they are Identity."""
        while (node := self[tensor]).name not in self.fed:
            yield node
            if node.op != "Identity" or not node.inputs:
                return
            tensor = node.inputs[0]

    def _source(self, tensor: str) -> Node:
        """Returns the end of the `chain`, or the fed node that cuts it short."""
        passed, node = [], self[tensor]
        while node.op == "Identity" and node.inputs and node.name not in self.fed:
            passed.append(node.name)
            further = self._shortcuts.get(node.name, "")
            node = self[further if further in self else node.inputs[0]]
        self._shortcuts.update(dict.fromkeys(passed, node.name))
        return node

    def constant_behind(self, tensor: str) -> Tensor | None:
        """Returns the constant behind a tensor, if there is one."""
        last = self._source(tensor)
        value = last.attrs.get("value") if last.op == "Const" else None
        return value if isinstance(value, Tensor) and last.name not in self.fed else None

    def controls_behind(self, tensor: str) -> list[str]:
        """Returns the control inputs along the `chain`."""
        return list(dict.fromkeys(n for link in self.chain(tensor) for n in link.control_inputs))

    def value(self, tensor: str, what: str) -> Array:
        """Returns the constant array behind a tensor, or declines, calling the tensor `what`."""
        if (found := self.constant_behind(tensor)) is None:
            raise Declined(f"its {what} is not constant; freeze and fold_constants may make it so")
        return found.numpy()

    def attr(self, node: Node, name: str) -> Any:
        """Returns a node's attribute, or else its op's default, or else None."""
        return ports.attr_or_default(node, self.original.op_signature(node.op), name)

    def add_constant(self, node: Node, label: str, value: Any, dtype: str | None = None) -> str:
        """Adds a constant for a node to read, in the same loop as that node."""
        name = self.unique_name(f"{node.name}/{label}")
        made = edits.constant(name, value, DType(dtype) if dtype else None)
        waits = self.loop_anchors(node)
        return self.put(made.replace(control_inputs=waits, device=node.device))

    def set_input(self, node: Node, index: int, value: Array) -> None:
        """Gives a node another constant, in the old one's place if nothing else reads that."""
        node = self[node.name]
        chain = list(self.chain(node.inputs[index]))
        if not any(self.is_shared(link.name) or link.name in self.kept for link in chain):
            for link in chain:
                changes = {"value": Tensor.from_array(value)} if link.op == "Const" else {}
                self.put(link.replace(attrs=changes).without("_output_shapes"))
            return
        made = edits.constant(self.unique_name(chain[-1].name), value)
        inputs = list(node.inputs)
        inputs[index] = self.put(made.replace(control_inputs=self.controls_behind(inputs[index])))
        self._orphans.append(chain[0].name)
        self.put(node.replace(inputs=inputs))

    def replace(self, old: Node, new: Node) -> None:
        """Puts a node in another's place. `result` removes what only the old one read.

        The new node keeps the old one's control inputs, and those of each constant that it no
        longer reads. Such an edge may be all that holds a node in a branch, or after an Assert.
        """
        self._orphans += self[old.name].sources
        still_read = set(new.inputs)
        dropped = (
            t for t in old.inputs if t not in still_read and self.constant_behind(t) is not None
        )
        inherited = (name for tensor in dropped for name in self.controls_behind(tensor))
        controls = dict.fromkeys([*old.control_inputs, *new.control_inputs, *inherited])
        self.put(new.replace(name=old.name, control_inputs=controls, device=old.device))

    def replace_op(self, old: Node, op: str, /, *inputs: str, **attrs: Any) -> None:
        """Puts a new node of this op in another's place, as `replace` does."""
        self.replace(old, Node(old.name, op, inputs, attrs))

    @cached_property
    def inferred(self) -> InferredGraph:
        """The shapes in the graph as it was before the pass."""
        return self.context.infer(self.original)

    def loop_anchors(self, node: Node) -> list[str]:
        """Returns what a constant has to wait for to be in a node's loop, if there is one.

        That is never a Switch: TensorFlow's optimizer can hang on a control edge from one.
        """
        for tensor in node.inputs[:1] or node.control_inputs[:1]:
            source = self[tensor]
            while source.op in traits.SWITCH_OPS and source.inputs:
                source = self[source.inputs[0]]
            if self._may_be_looped(source.name):
                return [source.name]
        return []

    def _may_be_looped(self, name: str) -> bool:
        """Returns whether a node may be inside a TF1 loop.

        Of a node that this pass has added, all we know is whether the graph has loops.
        """
        return name in self._looped if name in self.original else bool(self._looped)

    @cached_property
    def _looped(self) -> set[str]:
        return frames.nodes_in_loops(self.original)

    def drop_orphans(self) -> None:
        """Removes the nodes that only replaced nodes were reading."""
        self.remove_unused(self._orphans, self.kept)
        self._orphans.clear()

    def result(self) -> Graph:
        """Returns the rewritten graph, less the nodes and functions that the pass left unused."""
        self.drop_orphans()
        return edits.clean_up(self.graph())


def _with_controls_of(node: Node, *others: Node) -> Node:
    """Returns a node that also waits for the control inputs of some others."""
    more = [name for other in others for name in other.control_inputs]
    controls = dict.fromkeys([*node.control_inputs, *more])
    return node.replace(control_inputs=controls) if more else node


def ints(values: ArrayLike) -> Array:
    """Returns values as an int32 array."""
    return np.asarray(values, np.int32)


def ports_read(editor: Editor, name: str) -> set[int]:
    """Returns the ports of a node's outputs that other nodes read."""
    return {use.port for use in editor.uses(name) if use.port is not None}
