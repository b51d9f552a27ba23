"""Closes and reopens whole trees of widgets, and frees those whose cell has been run again.

ipywidgets holds on to every open widget, and each control's callback leads back to the explorer or
form that owns it. So one is freed, with its graph, only when all of its parts are closed and
IPython's history of results has let go of it.
"""

from __future__ import annotations

import gc
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, cast
from weakref import WeakSet

import ipywidgets as w
from IPython.core.getipython import get_ipython

from tfnb.core import walk

_HISTORY_NAME = re.compile(r"_{1,3}|_\d+")


def kernel_shell() -> Any:
    """Returns IPython's shell if this is a Jupyter kernel, and otherwise None."""
    shell = get_ipython()
    return shell if hasattr(shell, "kernel") else None


def variables() -> Mapping[str, object]:
    """Returns the notebook's variables, as they are at any time. Outside IPython there are none."""
    shell: Any = get_ipython()
    return shell.user_ns if shell else {}


def variable_for(value: object) -> str | None:
    """Returns the name of a variable of the user's that holds a value, if there is one."""
    found = (name for name, held in variables().items() if held is value)
    return next((name for name in found if not _HISTORY_NAME.fullmatch(name)), None)


def output_for(value: object) -> str | None:
    """Returns the code for a value that was a cell's result, such as `Out[3]`, if it was one."""
    results: Any = variables().get("_oh", {})
    return next((f"Out[{number}]" for number, held in results.items() if held is value), None)


def _widgets_in(values: Iterable[object]) -> Iterator[w.Widget]:
    """Yields the widgets among some values, and in the lists, tuples and dicts among them."""
    for value in values:
        if isinstance(value, w.Widget):
            yield value
        elif isinstance(value, dict | list | tuple):
            yield from _widgets_in(value.values() if isinstance(value, dict) else value)


def _parts(widget: w.Widget) -> list[w.Widget]:
    """Returns a widget and all that it holds, on the page or not, with parts before wholes."""
    return walk.postorder([widget], lambda whole: _widgets_in(vars(whole).values()))


def _user_children(value: object) -> tuple[w.Widget, ...]:
    """Returns the children of a box that the user made, and nothing for any other value."""
    is_layout = isinstance(value, w.Box) and not isinstance(value, Freeable)
    return cast(w.Box, value).children if is_layout else ()


def laid_out_in(value: object) -> list[Freeable]:
    """Returns the explorers and forms that a user has put in a box, at any depth."""
    found = walk.postorder(_user_children(value), _user_children)
    return [widget for widget in found if isinstance(widget, Freeable)]


def close_all(widget: w.Widget) -> None:
    """Closes a widget with all its parts, such as its children, layout and style."""
    for part in reversed(_parts(widget)):
        w.Widget.close(part)


def reopen_all(widget: w.Widget) -> None:
    """Opens the closed parts of a widget again, as new models for the page."""
    for part in _parts(widget):
        if part.comm is None:
            part._model_id = None
            part.open()


def free(widget: w.Widget) -> None:
    """Closes a widget and takes it out of IPython's history, so that only its user holds it."""
    close_all(widget)
    # Closing masks the method that would show it again, which is the first in ipywidgets 7.
    for method in ("_ipython_display_", "_repr_mimebundle_"):
        vars(widget).pop(method, None)
    if (shell := kernel_shell()) is None:
        return
    results = shell.history_manager.output_hist
    for count in [count for count, result in results.items() if result is widget]:
        del results[count]
    for names in (shell.user_ns, shell.user_ns_hidden, vars(shell.displayhook)):
        names.update({name: "" for name, value in names.items() if _is_past(name, value, widget)})


def _is_past(name: str, value: object, widget: w.Widget) -> bool:
    """Returns whether a variable is one in which IPython keeps that widget as a past result."""
    return value is widget and bool(_HISTORY_NAME.fullmatch(name))


class _Cells:
    """Records which widgets each cell made or showed, and frees them when it is run again."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._used: dict[str, WeakSet[w.Widget]] = {}
        self.running: WeakSet[w.Widget] = WeakSet()
        shell.events.register("post_run_cell", self._after_cell)

    def _after_cell(self, outcome: Any) -> None:
        request = self._shell.get_parent()
        # Some front ends send no id for a cell, which then goes by its text.
        cell = request.get("metadata", {}).get("cellId") or request["content"].get("code", "")
        used, self.running = self.running, WeakSet()
        shown = getattr(outcome, "result", None)
        if laid_out_in(shown):
            used.add(shown)
        replaced = self._used.pop(cell, ())
        if used:
            self._used[cell] = used
        if replaced:
            self._free_unused(replaced)
            gc.collect()  # Widgets are full of cycles, which would otherwise linger.

    def _free_unused(self, replaced: Iterable[w.Widget]) -> None:
        """Frees the widgets that no cell shows, with the user's boxes that only laid them out."""
        kept = set().union(*self._used.values())
        variables = self._shell.user_ns.items()
        named = {v for k, v in variables if isinstance(v, w.Box) and not _HISTORY_NAME.fullmatch(k)}

        def inside(box: w.Widget) -> Iterable[w.Widget]:
            return () if box in named or box in kept else _user_children(box)

        found = walk.reachable(replaced, inside) - kept
        for box in filter(inside, found):
            box.children = ()
        boxes = (box for box in gc.get_objects() if issubclass(type(box), w.Box))
        nested = {child for box in boxes for child in box.children}
        for widget in found - nested:
            if isinstance(widget, Freeable):
                free(widget)


@cache
def _cells(shell: Any) -> _Cells:
    return _Cells(shell)


class Freeable(w.VBox):  # type: ignore[misc]
    """A box that closes with all its parts, also when the cell that showed it is run again.

    Its state in Python stays, so it opens again if someone who has kept it shows it.
    """

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self._tie_to_cell()

    def _tie_to_cell(self) -> None:
        """Notes that the running cell uses this widget."""
        if shell := kernel_shell():
            _cells(shell).running.add(self)

    @property
    def model_id(self) -> str:
        """Returns the id by which the page knows this widget, which opens it if it is closed."""
        if self.comm is None:
            reopen_all(self)
        return str(self.comm.comm_id)

    def close(self) -> None:
        """Takes the widget off the page, and lets its memory go once no variable holds it."""
        if self.comm is not None:
            free(self)

    def __del__(self) -> None:
        w.Widget.close(self)  # An open widget is collected only as Python exits.
