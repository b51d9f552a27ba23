"""Makes the edits that the user asks for in a view, and keeps that view on the edited graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfnb.core import bodies, names
from tfnb.model.choose import usual_model
from tfnb.model.resolver import ResolvedShapes
from tfnb.views.explorer.editing import offers
from tfnb.views.explorer.editing.history import History
from tfnb.views.explorer.navigator import Navigator

_ONLY_STORED = "Edits change the model that the file computes, and this node is not part of that."
_CONVERTED = "To change a .tflite file, change the source and convert that again."
_BOUNDARY = "A function's arguments and results cannot be edited."
_COPIED = "This is the function as it is stored. Edit its node where the model uses it:"


class EditSession:
    """The editing of one open graph.

    Attributes:
        on_change: A function that is called with the changed names whenever the graph changes.
    """

    def __init__(
        self, navigator: Navigator, history: History, variables: Mapping[str, object]
    ) -> None:
        """`variables` are those that a new weight may name."""
        self.history = history
        self.on_change: Callable[[Mapping[str, str]], None] = lambda renames: None
        self._navigator, self._variables = navigator, variables
        # The shapes that were given for inputs that a cut has dropped, which undo brings back.
        self._unused_shapes: ResolvedShapes = {}
        self._said: dict[str, str] = {}
        self._said_of: tuple[str, ...] = ()

    def make(self, kind: str, targets: Sequence[str], text: str = "") -> None:
        """Makes an edit that was offered, or raises and changes nothing."""
        model = usual_model(self.history.graph)
        edit = offers.edit_for(model, kind, targets, text, self._variables)
        renames = self.history.add(edit)
        bypassed = edit.bypassed(model)
        passed_on = bypassed.inputs if bypassed else ()
        added = (name for name in usual_model(self.history.graph).by_name if name not in model)
        self._show(renames, [*map(names.node_of, passed_on), *added])
        self.say(done=edit.summary)

    def undo(self) -> None:
        """Takes the last edit back, if there is one."""
        if self.history.done:
            self._show(self.history.undo())
            self.say(undone=f"Undone: {self.history.undone[-1].edit.summary}")

    def redo(self) -> None:
        """Makes the edit again that was last taken back, if there is one."""
        if self.history.undone:
            self._show(self.history.redo())
            self.say(done=self.history.done[-1].edit.summary)

    def say(self, **texts: str) -> None:
        """Sets what the panel says until the selection changes."""
        self._said, self._said_of = texts, self._navigator.selection

    def add_remark(self, text: str) -> None:
        """Adds a warning to what the panel says."""
        self._said = self._said | {"remark": text}

    def _show(self, renames: Mapping[str, str], heirs: Sequence[str] = ()) -> None:
        """Moves the view to the history's graph."""
        graph = self.history.graph
        given = {**self._unused_shapes, **self._navigator.input_shapes}
        shapes = {(renames.get(name, name), port): shape for (name, port), shape in given.items()}
        kept = {
            t: shape for t, shape in shapes.items() if t[0] in usual_model(graph) or t[0] in graph
        }
        self._unused_shapes = {t: shape for t, shape in shapes.items() if t not in kept}
        self._navigator.show_edited(graph, kept, renames, heirs)
        self.on_change(renames)

    def panel(self) -> dict[str, Any]:
        """Returns the viewer's `edits` trait: what is offered, and what became of the last edit."""
        navigator = self._navigator
        if navigator.selection != self._said_of:
            self.say()
        offered = offers.offers(navigator)
        hint, copies = "", []
        if not offered and len(navigator.selection) == 1 and not navigator.selected_group:
            node = navigator.graph_view.node(navigator.selection[0])
            copies = offers.namesakes(navigator, node)
            is_boundary = node.op in (bodies.ARGUMENT, bodies.RESULT)
            hint = _COPIED if copies else _BOUNDARY if is_boundary else _ONLY_STORED
            hint = _CONVERTED if self.history.graph.origin.lite else hint
        return {
            "revision": navigator.revision,
            "offers": [offer._asdict() for offer in offered],
            "hint": hint,
            "copies": copies,
            **self._said,
        }
