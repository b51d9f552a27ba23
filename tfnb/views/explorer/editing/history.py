"""Keeps a list of edits, with undo, and writes the Python that repeats them."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, reworded
from tfnb.model.choose import usual_model
from tfnb.rewrite.editing import naming
from tfnb.rewrite.editing.faults import TOGETHER


class Value(NamedTuple):
    """A weight's new value, with the code that gives it.

    Attributes:
        needs: That code's import.
        is_current: Returns whether the variable or the file that the code reads still holds it.
    """

    value: object
    code: str
    needs: str = ""
    is_current: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class EditCall:
    """One call of a method of `graph.edit()`.

    >>> print(EditCall("Renamed it.", "rename", ("it's", "b")).code)
    edit.rename("it's", 'b')
    """

    summary: str
    verb: str
    arguments: tuple[object, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    @property
    def code(self) -> str:
        """The call as a line of Python."""
        words = [a.code if isinstance(a, Value) else repr(a) for a in self.arguments]
        words += [f"{name}={value!r}" for name, value in self.keywords.items()]
        return f"edit.{self.verb}({', '.join(words)})"

    def bypassed(self, model: Graph) -> naming.Layer | None:
        """Returns the node or scope that this edit bypasses, with its inputs from the kept one."""
        if self.verb != "bypass":
            return None
        layer = naming.layer(model, str(self.arguments[0]))
        return layer._replace(inputs=layer.inputs[self.keywords.get("input", 0) :])

    def applied_to(self, graph: Graph) -> Graph:
        """Returns a graph with this edit."""
        editor = graph.edit()
        values = (a.value if isinstance(a, Value) else a for a in self.arguments)
        try:
            getattr(editor, self.verb)(*values, **self.keywords)
        except TfnbError as error:
            # The panel makes one edit at a time, so advice on making several does not apply.
            raise reworded(error, str(error).removesuffix(f"\n{TOGETHER}")) from None
        return editor.result()


class Step(NamedTuple):
    """An edit that has been made, the graph that it gave, and the nodes' new names by their old."""

    edit: EditCall
    graph: Graph
    renames: Mapping[str, str]


class History:
    """The edits that have been made to a graph.

    Attributes:
        original: The graph before any edit.
        source: A function that returns the Python expression for it.
        owner: One that returns the expression for the explorer.
        done: The steps that lead to `graph`.
        undone: Those that have been taken back, the latest last.
    """

    def __init__(
        self, original: Graph, source: Callable[[], str], owner: Callable[[], str]
    ) -> None:
        self.original, self.source, self.owner = original, source, owner
        self.done: list[Step] = []
        self.undone: list[Step] = []

    @property
    def graph(self) -> Graph:
        """The graph with every edit."""
        return self.done[-1].graph if self.done else self.original

    def add(self, edit: EditCall) -> Mapping[str, str]:
        """Makes an edit, and returns the names that it changes. A mistake changes nothing."""
        graph = edit.applied_to(self.graph)
        self.done.append(Step(edit, graph, _renames(edit, self.graph, graph)))
        self.undone.clear()
        return self.done[-1].renames

    def undo(self) -> Mapping[str, str]:
        """Takes the last edit back, and returns the names that this changes."""
        self.undone.append(self.done.pop())
        return {new: old for old, new in self.undone[-1].renames.items()}

    def redo(self) -> Mapping[str, str]:
        """Makes the edit again that was last taken back, and returns the names that it changes."""
        self.done.append(self.undone.pop())
        return self.done[-1].renames

    @property
    def values(self) -> list[Value]:
        """The values that have been given to weights, in order."""
        return [a for step in self.done for a in step.edit.arguments if isinstance(a, Value)]

    @property
    def python(self) -> str:
        """Code that leaves the edited graph in `edited`, or `""` if there is no edit.

        A value whose variable or file has changed since is taken from the explorer.
        """
        if not self.done:
            return ""
        source, places = self.source(), itertools.count()
        needs = {"import tfnb"} if source.startswith("tfnb.") else set()

        def as_code(argument: object) -> object:
            if not isinstance(argument, Value):
                return argument
            at = next(places)
            if not argument.is_current():
                return Value(argument.value, f"{self.owner()}.weights[{at}]")
            needs.update(filter(None, [argument.needs]))
            return argument

        edits = (step.edit for step in self.done)
        lines = [replace(e, arguments=tuple(map(as_code, e.arguments))).code for e in edits]
        return "\n".join(
            [*sorted(needs), f"edit = {source}.edit()", *lines, "edited = edit.result()"]
        )


def _renames(edit: EditCall, before: Graph, after: Graph) -> dict[str, str]:
    """Returns the new name of each node that an edit has renamed."""
    if edit.verb != "rename":
        return {}
    (old, new), model, renamed = map(str, edit.arguments), usual_model(before), usual_model(after)
    within = (name for name in naming.everything(model) if names.is_within(name, old))
    moved = {name: new + name.removeprefix(old) for name in within}
    return {name: to for name, to in moved.items() if to in renamed}
