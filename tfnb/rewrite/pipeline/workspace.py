"""A graph being rewritten by a pass: its patterns, its constants, and who else reads a node."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import edits, names, ports
from tfnb.core.dtypes import Array
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import assets
from tfnb.rewrite.patterns import syntax
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.patterns.scene import Scene
from tfnb.rewrite.patterns.search import Search
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.splicer import Splicer

# A pass reads its patterns again for each loop and branch.
_read_pattern = lru_cache(maxsize=256)(syntax.read)

Rewrite = Callable[["Workspace", Match], None]


class Declined(TfnbError):
    """A match has to be left alone. The message says why. Nothing has been edited yet."""


class Workspace(Splicer):
    """An editor for one pass, which also knows the graph's inputs and outputs."""

    is_terse = True

    def __init__(self, graph: Graph, context: PassContext) -> None:
        super().__init__(graph)
        self.context = context
        # A loader feeds each asset's path, so that constant's value must not be built on.
        self.kept, self.fed = context.kept, context.fed.union(assets.paths(graph))
        self._fetched: dict[str, set[int]] = {}
        for name, port in map(names.split, context.outputs):
            self._fetched.setdefault(name, set()).add(port)
        self._orphans: list[str] = []
        self._shortcuts: dict[str, str] = {}

    def apply(self, pattern: str, rewrite: Rewrite) -> None:
        """Calls `rewrite` with this and each `Match` of a pattern in the notation.

        Ops are taken as they are: Add is not AddV2, and only a constant is seen behind Identity.
        The inner nodes of a match have no other readers. `match.node` comes with their control
        inputs added to its own, so that `replace` keeps them. `rewrite` may raise `Declined`.
        """
        self.apply_all({pattern: rewrite})

    def apply_all(self, rewrites: Mapping[str, Rewrite]) -> None:
        """Applies several patterns in one walk. At each node, the first that matches is taken."""
        scene = Scene(self.original, self, self.constant_behind, lambda: self.inferred)
        searches = [(Search(_read_pattern(text), scene), call) for text, call in rewrites.items()]
        ops = {op for search, _ in searches for op in search.first_ops}
        for node in self.with_op(ops):
            for search, rewrite in searches if node.name not in self.fed else ():
                if match := search.at(node):
                    try:
                        rewrite(self, self._checked(match))
                    except Declined as reason:
                        self.context.decline(node, str(reason))
                    break

    def _checked(self, match: Match) -> Match:
        """Returns a match as `apply` hands it on, or declines it."""
        inner = match.nodes[1:]
        for node in match.nodes:
            self.require_complete(node)
        for node in inner:
            self.require_private(node)
        return replace(match, nodes=(_with_controls_of(*match.nodes), *inner))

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

    def rewrite(self, old: Node | Match, text: str, /, **given: Any) -> None:
        """Puts the nodes of a text in a node's place, as `build` adds them and `replace` does.

        In the place of a match, the text may also use the names of its pattern.
        """
        if isinstance(old, Match):
            given, old = old.arguments() | given, old.node
        self.replace(old, self.replacement(old, text, given))

    @cached_property
    def inferred(self) -> InferredGraph:
        """The shapes in the graph as it was before the pass."""
        return self.context.infer(self.original)

    def orphan(self, name: str) -> None:
        """Has `result` remove a node if by then nothing reads it, with what only it reads."""
        self._orphans.append(name)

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


def ports_read(editor: Editor, name: str) -> set[int]:
    """Returns the ports of a node's outputs that other nodes read."""
    return {use.port for use in editor.uses(name) if use.port is not None}
