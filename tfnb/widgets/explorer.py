"""The explorer: a viewer, with controls above it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import ipywidgets as w
import traitlets

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes
from tfnb.views.diagram.palette import Colors
from tfnb.views.explorer.colours import MODES
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets.fields import row
from tfnb.widgets.viewer import Viewer

_OWN_COLOURS = "your values"


def _labelled(modes: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((f"Colour: {mode}", mode) for mode in modes)


class Explorer(w.VBox):  # type: ignore[misc]
    """What `explore` returns.

    Attributes:
        selection: The names of the selected nodes. Setting it reveals the first, and
            `observe(handler, "selection")` watches it.
    """

    selection = traitlets.Any(())

    def __init__(
        self, model: Model | None, colors: Any, input_shapes: InputShapes | None, height: int
    ) -> None:
        self._input_shapes, self._own_colours = input_shapes, None
        self._viewer = viewer = Viewer(height)
        self._search = w.Text(
            placeholder="Search names, ops or attributes",
            continuous_update=False,
            _dom_classes=["tfnb-search", "tfnb-wide"],
        )
        self._colour = w.Dropdown(options=_labelled(MODES), _dom_classes=["tfnb-colour"])
        self._detail = w.Dropdown(
            options=[("Overview", False), ("Every node", True)],
            tooltip="The model's structure, or every node in its name scope",
            _dom_classes=["tfnb-detail"],
        )
        self._table = w.ToggleButton(description="Table", _dom_classes=["tfnb-auto"])
        self._tools = row(self._search, self._colour, self._detail, self._table)
        self._is_following = False
        super().__init__([self._tools, viewer], _dom_classes=["tfnb-widget"])
        for control, action in (
            (self._search, lambda navigator: navigator.search(self._search.value)),
            (self._detail, lambda navigator: navigator.set_as_stored(self._detail.value)),
            (self._colour, self._recolour),
            (self._table, self._toggle_table),
        ):
            control.observe(partial(self._changed, action), "value")
        viewer.changed = self._follow
        if colors is not None:
            self.colors = colors
        if model is None:
            from tfnb.widgets.opener import Opener

            self.children = [Opener(lambda opened: self._open(opened.graph)), viewer]
        else:
            viewer.show(load(model), input_shapes)

    def _changed(self, action: Callable[[Navigator], object], change: object) -> None:
        if not self._is_following:
            self._viewer.act(action)

    def _open(self, graph: Graph) -> None:
        self._viewer.show(graph, self._input_shapes)
        self.children = [self.children[0], self._tools, self._viewer]

    @property
    def graph(self) -> Graph | None:
        """The graph that was given, or that has been opened since."""
        return self._viewer.navigator.locations[0].graph if self._viewer.navigator else None

    @property
    def svg(self) -> str:
        """The current view."""
        return self._viewer.svg

    @property
    def colors(self) -> Any:
        """One of the dropdown's choices, or values as `diagram` takes them. It can be set."""
        return self._viewer.colors

    @colors.setter
    def colors(self, colors: Any) -> None:
        if self._viewer.navigator:
            self._viewer.navigator.colouring(colors)
        if not isinstance(colors, str):
            self._own_colours = colors
        self._viewer.colors = colors
        self._viewer.refresh()

    def search(self, query: str) -> list[str]:
        """Searches as the box does, and returns the names of the nodes that match."""
        self._navigator().search(query)
        self._viewer.refresh()
        return [hit.node.name for hit in self._navigator().hits]

    def _navigator(self) -> Navigator:
        if self._viewer.navigator is None:
            raise TfnbError("no graph is open yet")
        return self._viewer.navigator

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> tuple[str, ...]:
        if self._is_following:
            return tuple(proposal.value)
        given: str | Iterable[str] = () if proposal.value is None else proposal.value
        self._navigator().select(names.listed(given))
        self._viewer.refresh()
        return self._navigator().selection

    def _recolour(self, navigator: Navigator) -> None:
        chosen = self._own_colours if self._colour.value == _OWN_COLOURS else self._colour.value
        navigator.colouring(chosen)
        self._viewer.colors = chosen

    def _toggle_table(self, navigator: Navigator) -> None:
        self._viewer.has_table = self._table.value
        for name in navigator.selection[:1]:
            navigator.node_table.turn_to(name)

    def _follow(self) -> None:
        """Makes the controls say what the viewer shows, without their acting on it again."""
        navigator, colors = self._navigator(), self._viewer.colors
        self._is_following = True
        try:
            self._search.value, self._detail.value = (
                navigator.query,
                navigator.locations[-1].as_stored,
            )
            self._colour.options = _labelled(
                [*MODES, *[_OWN_COLOURS] * (self._own_colours is not None)]
            )
            self._colour.value = colors if isinstance(colors, str) else _OWN_COLOURS
            self.selection = navigator.selection
        finally:
            self._is_following = False

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {"image/svg+xml": self.svg} if self.graph is not None else {}
        return {**super()._repr_mimebundle_(**options), **still}

    def __repr__(self) -> str:
        return f"<Explorer of {'no graph yet' if self.graph is None else self.graph.origin.label}>"


def explore(
    model: Model | None = None,
    *,
    colors: str | Colors | None = None,
    input_shapes: InputShapes | None = None,
    height: int = 560,
) -> Explorer:
    """Opens a widget in which to pan, zoom, search and inspect a graph.

    Args:
        model: Anything that `load` takes. Without it, the widget offers examples, a path and an
            upload.
        colors: One of its choices, such as `"dtype"`, or values as `diagram` takes them.
        input_shapes: As for `shapes`.
        height: Of the diagram, in pixels.

    Returns:
        An `Explorer`, which a notebook shows.

    Raises:
        TfnbError: The model cannot be loaded, or `colors` or `input_shapes` do not fit it.

    Example:
        >>> import tfnb
        >>> tfnb.explore("digits").search("softmax")
        ['probabilities']
    """
    return Explorer(model, colors, input_shapes, height)
