"""How a result shows itself, in a notebook and as text.

A result's class names a module of `tfnb.views.results`, whose `view` function describes it as a
`View`. The views are the one layer that this module reaches up to, and they are imported only when
something is shown.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from tfnb import spelling
from tfnb.errors import explaining_system_errors

if TYPE_CHECKING:
    import pandas as pd

    from tfnb.views.diagram.api import Diagram

MimeBundle = dict[str, str]
_MAX_SHOWN = 200_000


class Displayable:
    """A result with a view, as in `class Summary(Displayable, view="summary")`."""

    __slots__ = ()
    _view: ClassVar[str]

    def __init_subclass__(cls, view: str | None = None) -> None:
        super().__init_subclass__()
        if view:
            cls._view = view

    def _view_module(self) -> ModuleType:
        return importlib.import_module(f"tfnb.views.results.{self._view}")

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> MimeBundle:
        with explaining_system_errors(), spelling.using(spelling.of_result(self)):
            bundle: MimeBundle = self._view_module().view(self).as_bundle()
        return bundle

    def __str__(self) -> str:
        text: str = self._view_module().view(self).as_text()
        return text


class HasTable(Displayable):
    """A result whose view module also has a `table` function."""

    __slots__ = ()

    @property
    def table(self) -> "pd.DataFrame":
        """The result as a DataFrame."""
        table: pd.DataFrame = self._view_module().table(self)
        return table


class HasDiagram(Displayable):
    """A result whose view module also has a `diagram` function."""

    __slots__ = ()

    @property
    def diagram(self) -> "Diagram":
        """The graph as a `Diagram`, coloured by the result."""
        diagram: Diagram = self._view_module().diagram(self)
        return diagram


class Text(str):
    """A string that a notebook shows as it is, without quotes or escapes."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        # IPython has a printer of its own for strings, which would replace a MIME bundle's text.
        if len(printer.stack) > 1:
            printer.text(repr(self))  # Inside a list or a dict, the quotes show where it ends.
            return
        printer.text(self[:_MAX_SHOWN])
        if rest := len(self[_MAX_SHOWN:]):
            printer.text(f"\n[{rest:,} more characters: print() this result or write it to a file]")
