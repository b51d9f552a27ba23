"""Defines the row of controls at the top of the explorer."""

from collections.abc import Callable, Iterable
from functools import partial

import ipywidgets as w

from tfnb.views.diagram.palette import Colors
from tfnb.views.explorer.colours import MODES, VALUE_MODES
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets.fields import PathText
from tfnb.widgets.viewer import Viewer

_OWN_COLOURS = "your values"


def _colour_options(modes: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((f"Colour: {mode}", mode) for mode in modes)


def _toggle(label: str, tooltip: str) -> w.ToggleButton:
    return w.ToggleButton(description=label, tooltip=tooltip, _dom_classes=["tfnb-auto"])


class Toolbar(w.Box):  # type: ignore[misc]
    """The search box, the choices of colours and of detail, and the switches for other panels.

    Attributes:
        own_colours: The values that the user last gave to colour by, which stay on offer.
    """

    def __init__(self, viewer: Viewer, on_switch: Callable[[], object]) -> None:
        """`on_switch` is called when `values` or `shapes` is switched."""
        self._viewer, self._last_query, self._is_syncing = viewer, "", False
        self.own_colours: Colors | None = None
        self.search = PathText(
            placeholder="Search names, ops, sizes or attributes, or a pattern: Relu(Add(x, y))"
        )
        self.search.observe(lambda change: self._on_enter(change.new - change.old), "entered")
        self.search.observe(self._on_typing, "value")
        self.search.add_class("tfnb-search").add_class("tfnb-wide")
        self.colour = w.Dropdown(options=_colour_options(MODES), _dom_classes=["tfnb-colour"])
        views = [("Overview", False), ("Every node", True)]
        self.detail = w.Dropdown(options=views, _dom_classes=["tfnb-detail"])
        # ipywidgets 7 has no tooltip on a dropdown, and would warn of the argument.
        self.detail.tooltip = "The model's structure, or every node as it is stored"
        self.values = _toggle("Values", "Feed the inputs and run")
        self.shapes = _toggle("Shapes", "Set the inputs' shapes")
        self.table = _toggle("Table", "List the nodes")
        controls = self.search, self.colour, self.detail, self.values, self.shapes, self.table
        super().__init__(controls, _dom_classes=["tfnb-row"])
        for switch in (self.values, self.shapes):
            switch.observe(lambda _: on_switch(), "value")
        for control, action in (
            (self.detail, lambda navigator: navigator.set_as_stored(self.detail.value)),
            (self.colour, self._recolour),
            (self.table, self._toggle_table),
        ):
            control.observe(partial(self._on_change, action), "value")

    def sync(self, navigator: Navigator) -> None:
        """Makes the controls say what the viewer shows, without their acting on it again."""
        colors, self._is_syncing = self._viewer.colors, True
        try:
            if self._last_query != navigator.query:  # Otherwise what is half typed stays.
                self.search.value = self._last_query = navigator.query
            self.detail.value = navigator.locations[-1].as_stored
            modes = [*MODES, *VALUE_MODES] if navigator.locations[0].overlay else [*MODES]
            if self.own_colours is not None:
                modes.append(_OWN_COLOURS)
            self.colour.options = _colour_options(modes)
            self.colour.value = colors if isinstance(colors, str) else _OWN_COLOURS
        finally:
            self._is_syncing = False

    def _on_change(self, action: Callable[[Navigator], object], change: object) -> None:
        if not self._is_syncing:
            self._viewer.act(action)

    def _on_typing(self, change: object) -> None:
        """Builds the search index while the user is still typing the first query."""
        if self._viewer.navigator and not self._is_syncing:
            location = self._viewer.navigator.locations[0]
            location.index(location.prefers_stored)

    def _on_enter(self, presses: int) -> None:
        """Searches for a new query, and goes to the next hit at each further press of Enter.

        Presses that come while the kernel is busy arrive together.
        """
        query = self.search.value.strip()

        def go(navigator: Navigator) -> None:
            if query == navigator.query:
                navigator.next_hit(presses)
            else:
                navigator.search(query, presses - 1)

        self._viewer.act(go)

    def _recolour(self, navigator: Navigator) -> None:
        chosen = self.own_colours if self.colour.value == _OWN_COLOURS else self.colour.value
        navigator.colouring(chosen)
        self._viewer.colors = chosen

    def _toggle_table(self, navigator: Navigator) -> None:
        self._viewer.has_table = self.table.value
        for name in navigator.selection[:1]:
            navigator.node_table.show_page_of(name)
