"""Defines the explorer: a viewer, with controls above it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import ipywidgets as w
import traitlets

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model.choose import shapes_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes
from tfnb.views.diagram.palette import Colors, names_in
from tfnb.views.explorer.colours import MODES
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets.fields import PathText, row
from tfnb.widgets.notebook_widget import NotebookWidget
from tfnb.widgets.shapes_panel import ShapesPanel
from tfnb.widgets.viewer import Viewer

_OWN_COLOURS = "your values"


def _colour_options(modes: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((f"Colour: {mode}", mode) for mode in modes)


class Explorer(NotebookWidget):
    """A widget in which to pan, zoom, search and inspect a graph, as `tfnb.explore` returns it.

    It needs a live kernel. A saved notebook keeps a picture of the view. `close()` takes it off the
    page and lets its memory go.

    Attributes:
        selection: The names of the selected nodes, as a tuple. Set it to a name or to several,
            which reveals the first, or to None to clear it. `observe(handler, "selection")` calls
            `handler` at each change.
        colors: What the boxes are coloured by. It can be set.
        input_shapes: The shapes that have been given for inputs, by name. They can be set.
        graph: The open graph, or None if there is none yet. `graph[name]` finds the node for any
            name that `selection` or `search` gives.
        svg: The current view with its selection, trace and legend, as SVG text.
    """

    selection = cast(
        "traitlets.TraitType[tuple[str, ...], str | Iterable[str] | None]", traitlets.Any(())
    )

    def __init__(
        self,
        model: Model | None,
        colors: str | Colors | None,
        input_shapes: InputShapes | None,
        height: int,
    ) -> None:
        self._input_shapes = input_shapes
        self._own_colours: Colors | None = None
        self._viewer = viewer = Viewer(height)
        self._search = PathText(placeholder="Search names, ops, sizes or attributes")
        self._search.observe(lambda change: self._on_enter(change.new - change.old), "entered")
        self._search.add_class("tfnb-search").add_class("tfnb-wide")
        self._last_query = ""
        self._colour = w.Dropdown(options=_colour_options(MODES), _dom_classes=["tfnb-colour"])
        views = [("Overview", False), ("Every node", True)]
        self._detail = w.Dropdown(options=views, _dom_classes=["tfnb-detail"])
        # ipywidgets 7 has no tooltip on a dropdown, and would warn of the argument.
        self._detail.tooltip = "The model's structure, or every node as it is stored"
        self._table = w.ToggleButton(description="Table", _dom_classes=["tfnb-auto"])
        self._shapes = w.ToggleButton(
            description="Shapes", tooltip="Set the inputs' shapes", _dom_classes=["tfnb-auto"]
        )
        self._shapes.observe(lambda _: self._lay_out(), "value")
        self._shapes_panel = ShapesPanel(partial(setattr, self, "input_shapes"))
        self._tools = row(self._search, self._colour, self._detail, self._shapes, self._table)
        self._head: list[w.Widget] = []
        self._is_syncing = False
        super().__init__()
        for control, action in (
            (self._detail, lambda navigator: navigator.set_as_stored(self._detail.value)),
            (self._colour, self._recolour),
            (self._table, self._toggle_table),
        ):
            control.observe(partial(self._on_control_change, action), "value")
        viewer.on_refresh = self._sync_controls
        if colors is not None:
            self.colors = colors
        if model is None:
            from tfnb.widgets.opener import Opener

            self._head.append(Opener(lambda opened: self._open(opened.graph)))
            self._lay_out()
        else:
            self._open(load(model))

    def _lay_out(self) -> None:
        """Shows the controls that apply, above the viewer."""
        navigator, controls = self._viewer.navigator, []
        if navigator:
            controls.append(self._tools)
        if navigator and self._shapes.value:
            self._shapes_panel.fill(navigator.locations[0].graph, navigator.input_shapes)
            controls.append(self._shapes_panel)
        self.children = [*self._head, *controls, self._viewer]

    def _on_enter(self, presses: int) -> None:
        """Searches for a new query, and goes to the next hit at each further press of Enter.

        Presses that come while the kernel is busy arrive together.
        """
        query = self._search.value.strip()

        def go(navigator: Navigator) -> None:
            is_new = query != navigator.query
            if is_new:
                navigator.search(query)
            navigator.next_hit(presses - is_new)

        self._viewer.act(go)

    def _on_control_change(self, action: Callable[[Navigator], object], change: object) -> None:
        """Runs a control's action, unless the control was only being set to match the viewer."""
        if not self._is_syncing:
            self._viewer.act(action)

    def _open(self, graph: Graph) -> None:
        self._viewer.show(graph, self._input_shapes)
        self._lay_out()

    @property
    def graph(self) -> Graph | None:
        """Returns the graph that was given or has been opened since, or None if there is none."""
        return self._viewer.navigator.graph if self._viewer.navigator else None

    @property
    def svg(self) -> str:
        """Returns the current view as SVG text, which is empty until a graph is open."""
        return self._viewer.svg

    @property
    def colors(self) -> str | Colors:
        """Returns what the boxes are coloured by. Setting it recolours them.

        It is one of `"family"`, `"dtype"`, `"device"`, `"parameters"`, `"multiply-adds"` and
        `"Hexagon readiness"`, or a pandas Series or dict of numbers or categories, keyed by node
        name.

        Raises:
            TfnbError: It is set to anything else while a graph is open.
        """
        colors: str | Colors = self._viewer.colors
        return colors

    @colors.setter
    def colors(self, colors: str | Colors) -> None:
        if self._viewer.navigator:
            self._viewer.navigator.locations[0].open_calls_for(names_in(colors))
            self._viewer.navigator.colouring(colors)
        if not isinstance(colors, str):
            self._own_colours = colors
        self._viewer.colors = colors
        self._viewer.refresh()

    @property
    def input_shapes(self) -> InputShapes:
        """Returns the input shapes that have been given. Setting them redraws the graph.

        Raises:
            TfnbError: They do not fit the graph, or no graph is open yet.
        """
        given = self._navigator().input_shapes
        return {names.join(*tensor): shape.dims for tensor, shape in given.items()}

    @input_shapes.setter
    def input_shapes(self, input_shapes: InputShapes | None) -> None:
        navigator = self._navigator()
        navigator.set_input_shapes(shapes_for(navigator.locations[0].graph, input_shapes))
        self._viewer.refresh()
        self._lay_out()

    def search(self, query: str) -> list[str]:
        """Searches as the search box does, and selects the first node that matches.

        Args:
            query: Words that must all be in a node's name, its op or its box, in any case.
                Dimensions such as `1x7` match only whole. If no node matches, or the query has an
                `=`, attributes count too, as in `padding=same`.

        Returns:
            The names of the nodes that match, with exact matches first and weights last.

        Raises:
            TfnbError: No graph is open yet.
        """
        self._navigator().search(query)
        self._viewer.refresh()
        return [hit.node.name for hit in self._navigator().hits]

    def _navigator(self) -> Navigator:
        """Returns the viewer's navigator, or raises if no graph is open."""
        if self._viewer.navigator is None:
            raise TfnbError("no graph is open yet")
        return self._viewer.navigator

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> tuple[str, ...]:
        """Selects the nodes that are assigned to `selection`, and returns their names."""
        if self._is_syncing:
            return tuple(proposal.value)
        given: str | Iterable[str] = () if proposal.value is None else proposal.value
        self._navigator().select_anywhere(names.listed(given))
        self._viewer.refresh()
        return self._navigator().selected_names

    def _recolour(self, navigator: Navigator) -> None:
        chosen = self._own_colours if self._colour.value == _OWN_COLOURS else self._colour.value
        navigator.colouring(chosen)
        self._viewer.colors = chosen

    def _toggle_table(self, navigator: Navigator) -> None:
        self._viewer.has_table = self._table.value
        for name in navigator.selection[:1]:
            navigator.node_table.show_page_of(name)

    def _sync_controls(self) -> None:
        """Makes the controls say what the viewer shows, without their acting on it again."""
        navigator, colors = self._navigator(), self._viewer.colors
        self._is_syncing = True
        try:
            if self._last_query != navigator.query:  # Otherwise what is half typed stays.
                self._search.value = self._last_query = navigator.query
            self._detail.value = navigator.locations[-1].as_stored
            modes = MODES if self._own_colours is None else (*MODES, _OWN_COLOURS)
            self._colour.options = _colour_options(modes)
            self._colour.value = colors if isinstance(colors, str) else _OWN_COLOURS
            self.selection = navigator.selected_names
        finally:
            self._is_syncing = False

    def __repr__(self) -> str:
        return "<Explorer>" if self.graph is None else f"<Explorer of {self.graph.origin.label}>"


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
