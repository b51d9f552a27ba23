"""The part of a model that one edit works in: its top level, or the body of one function."""

from collections.abc import Iterable

from tfnb.core import bodies, edits, mentions, names
from tfnb.core.binding import Output
from tfnb.core.builder import BuiltNode
from tfnb.core.define import define
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model import nested
from tfnb.rewrite.editing import ends
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace


def function_of(graph: Graph, tensor: str | None) -> Function | None:
    """Returns the function of a flat model that holds a tensor, or None at the top level."""
    name = names.node_of(tensor or "")
    if name in graph.by_name or name not in graph:
        return None
    return next(f for f in graph.library if any(node.name == name for node in f.nodes))


def around(graph: Graph, tensor: str | None) -> Graph:
    """Returns the graph that holds a tensor: the model itself, or the body of a function."""
    function = function_of(graph, tensor)
    return bodies.body(graph, function) if function else graph


class Part(Workspace):
    """A workspace on the part of a model that holds a tensor.

    Attributes:
        whole: The model as it was before this edit.
        named: The nodes that a signature, the saver or a collection names, or that a function runs
            for their effects.
        notes: What the user is to be warned of.
    """

    is_terse = False

    def __init__(self, model: Graph, tensor: str | None) -> None:
        self.whole, self._edited, self._function = model, tensor, function_of(model, tensor)
        super().__init__(around(model, tensor), PassContext((), ()))
        # Names are unique in the whole model, so that one name finds a node in any function.
        self.unique_name.taken.update(
            model.by_name, model.library.nodes_by_name if model.origin.flattening else ()
        )
        self._effects = bodies.effects(self.original, self._function) if self._function else []
        self.named = set(self._effects) if self._function else mentions.mentioned(model.origin.meta)
        self._moved: dict[str, str] = {}
        self.notes: list[str] = []

    def require_here(self, tensors: Iterable[str]) -> None:
        """Raises if one of the model's tensors is in another part."""
        for tensor in tensors:
            if names.node_of(tensor) not in self:
                raise TfnbError(
                    f"{tensor!r} is {self._place(tensor)}, but {self._edited!r} is "
                    f"{self._place(self._edited)}; only that op's inputs and outputs cross its edge"
                )

    def _tensor(self, tensor: str) -> Output | BuiltNode:
        if names.node_of(tensor) in self.whole:
            self.require_here([tensor])
        return super()._tensor(tensor)

    def _place(self, tensor: str | None) -> str:
        path = nested.holders(self.whole, names.node_of(tensor or ""))
        if not path:
            return "outside any loop or branch"
        return f"in the {path[-1][1]} function of {nested.describe(path[-1][0])}"

    def move_output(self, old: str, new: str) -> bool:
        """Makes signatures give one tensor in place of another, and returns whether any did."""
        self._moved[names.plain(old)] = new
        return not self._function and names.plain(old) in ends.served(self.whole)

    def model(self) -> Graph:
        """Returns the model with this part as it is now, less what the edits left unread."""
        if self._function:
            return self._with_function(self._function)
        model = ends.with_outputs_moved(self.whole, self._moved)
        # A signature does not keep an input that nothing needs any more.
        fed = (spec.name for s in model.signatures.values() for spec in s.inputs.values())
        kept = mentions.mentioned(model.origin.meta).difference(map(names.node_of, fed))
        self.kept = frozenset(
            [*kept, *map(names.node_of, [*ends.served(model), *self._moved.values()])]
        )
        self.drop_orphans()
        edited = self.graph().with_origin(meta=model.origin.meta)
        return ends.with_inputs_refitted(model, _tidy(model, edited))

    def _with_function(self, function: Function) -> Graph:
        self.kept = frozenset([*bodies.boundary(self.original), *self._effects])
        self.drop_orphans()
        body = edits.without_lost_colocations(self.graph())
        made = define(function.name, body, self._effects, function)
        library = (made if other is function else other for other in body.library)
        return _tidy(self.whole, self.whole.with_functions(library))


def _tidy(before: Graph, after: Graph) -> Graph:
    """Returns a graph without the colocations and functions that an edit made needless."""
    idle = set(before.library).difference(bodies.functions_reached(before, list(before)))
    if not idle:
        return edits.clean_up(after)
    return edits.without_lost_colocations(after)
