"""Tracks where a user is in a graph: the functions stepped into, the selection, and the search."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.model.lookup import GraphWithViews
from tfnb.model.resolver import ResolvedShapes
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.units import Kind, Leaf, Unit
from tfnb.views.explorer import colours
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.node_table import NodeTable
from tfnb.views.explorer.search import Hit, Index


@dataclass
class Location:
    """A graph or a function body. Its two views remember what is open in them."""

    label: str
    graph: Graph
    function: str | None
    input_shapes: ResolvedShapes | None
    as_stored: bool
    graph_views: dict[bool, GraphView] = field(default_factory=dict)


class Navigator:
    """The state of one explorer, with a method for each thing that a user can do.

    Attributes:
        locations: The graph, and then each function or embedded graph that has been stepped into.
        selection: The names of the selected nodes.
        selected_group: The group that they are, if they are one.
        trace: `up` or `down`, to light what the selection depends on, or what depends on it.
        anchor: The unit that has just opened or closed, which should not move on the screen.
        moves: Counts the times that the selection was to be brought into sight.
    """

    def __init__(self, graph: Graph, input_shapes: ResolvedShapes | None, as_stored: bool) -> None:
        label = graph.origin.label
        if graph.origin.path:
            path = PurePath(label)
            label = (path.stem == "saved_model" and path.parent.name) or path.name
        self.locations = [Location(label, graph, None, input_shapes, as_stored)]
        self.selection: tuple[str, ...] = ()
        self.selected_group: Unit | None = None
        self.anchor: Unit | None = None
        self.trace: str | None = None
        self.query, self.hits, self.hit_at, self.moves = "", list[Hit](), 0, 0
        self._search_start = 1, as_stored
        self._node_tables: dict[GraphView, NodeTable] = {}
        self._indexes: dict[GraphView, Index] = {}
        self._last_colouring: tuple[object, Any, Any] = (None, None, None)

    @property
    def graph_view(self) -> GraphView:
        """Returns the current view, which is made when it is first needed."""
        location = self.locations[-1]
        if location.as_stored not in location.graph_views:
            made = GraphView(
                location.graph, location.function, location.as_stored, location.input_shapes
            )
            location.graph_views[location.as_stored] = made
        return location.graph_views[location.as_stored]

    @property
    def graph(self) -> Graph:
        """Returns the graph that was opened, in which any name that is shown can be looked up."""
        stored, drawn = self.locations[0].graph, self.graph_view.drawn_graph
        if not stored.library and drawn.whole.by_name.keys() <= stored.by_name.keys():
            return stored
        inside = [drawn.whole] if self.locations[1:] else []
        in_functions = drawn.model.library.nodes_by_name
        return GraphWithViews(stored, [*inside, drawn.model, drawn.whole, in_functions])

    @property
    def selected_names(self) -> tuple[str, ...]:
        """Returns the selection, with a loop in place of any node that is only there to draw it."""
        loops = self.graph_view.drawn_graph.stands_for
        return tuple(
            dict.fromkeys(names.node_of(loops[n]) if n in loops else n for n in self.selection)
        )

    @property
    def node_table(self) -> NodeTable:
        """Returns the current view's table, which is made when it is first needed."""
        if self.graph_view not in self._node_tables:
            self._node_tables[self.graph_view] = NodeTable(self.graph_view)
        return self._node_tables[self.graph_view]

    def colouring(self, colors: Any) -> tuple[colours.Colouring, str]:
        """Returns `colours.colouring` for the current picture, and caches the last answer."""
        picture, used, _ = self._last_colouring
        if picture is not self.graph_view.picture or used is not colors:
            self._last_colouring = (
                self.graph_view.picture,
                colors,
                colours.colouring(self.graph_view, colors),
            )
        result: tuple[colours.Colouring, str] = self._last_colouring[2]
        return result

    def set_as_stored(self, as_stored: bool) -> None:
        """Switches between the overview and the view of every node.

        The first selected node stays selected if the new view shows it.
        """
        self.locations[-1].as_stored = as_stored
        shown = [name for name in self.selection[:1] if self.graph_view.shows(name)]
        self.select(shown)

    def select(self, nodes: list[str], is_hit: bool = False) -> None:
        """Selects nodes by name, and reveals the first.

        If the overview leaves that node out, the view switches to the graph as it is stored.
        """
        whole = self.graph_view.drawn_graph.whole
        found = [whole[names.node_of(name) if name not in whole else name].name for name in nodes]
        if found and not self.graph_view.shows(found[0]) and not self.graph_view.as_stored:
            location = self.locations[-1]
            location.as_stored = True
            location.as_stored = all(name in self.graph_view.nodes for name in found)
        if found:
            self.graph_view.reveal(found[0], is_hit)
            self.moves += 1
        self._set_selection(tuple(found), None)

    def _set_selection(self, nodes: tuple[str, ...], selected_group: Unit | None) -> None:
        self.selection, self.selected_group, self.anchor = nodes, selected_group, None
        if nodes and self.graph_view in self._node_tables:
            self.node_table.show_page_of(nodes[0])

    def select_item(self, item: Box | Frame | None, add: bool) -> None:
        """Selects what was clicked: an op, a layer's main op, or all that is in a group.

        With `add`, these nodes join the selection, or leave it if they are all in it.
        """
        self.graph_view.keep_open()
        unit = item.unit if item else None
        if isinstance(item, Box) and not item.is_group and item.copies == 1:
            nodes, unit = [node.name for node in item.nodes[:1]], None
        else:
            nodes = [node.name for node in self.graph_view.nodes_in(unit)] if unit else []
        nodes = [name for name in nodes if name in self.graph_view.drawn_graph.whole]
        if add:
            # Adding what is selected already takes it away.
            both = set(nodes) if set(nodes) <= set(self.selection) else set()
            nodes, unit = (
                [n for n in dict.fromkeys([*self.selection, *nodes]) if n not in both],
                None,
            )
        self._set_selection(tuple(nodes), unit)

    def open(self, item: Box | Frame) -> None:
        """Opens a group, shows all the copies in a repeat, or steps into an op."""
        unit = item.unit
        if isinstance(unit, Leaf):
            if inner := self.graph_view.step_in_targets(unit.node):
                self.enter(inner[0])
        elif unit and (isinstance(item, Box) or unit.kind is Kind.REPEAT):
            self.graph_view.open(unit)
            self.anchor = unit

    def close(self, item: Box | Frame) -> None:
        """Closes a frame, or the one around a box."""
        around = [f for f in self.graph_view.picture.frames() if f is item or item in f.contents]
        if around and (unit := around[-1].unit):
            self.graph_view.close(unit)
            self.anchor = unit

    def reset(self) -> None:
        """Goes back to the groups that were open at first in the current view."""
        self.graph_view.reset()
        self.anchor = None

    def enter(self, name: str) -> None:
        """Steps into a library function, or into the graph that a node holds."""
        location = self.locations[-1]
        model = (
            location.graph
            if name in location.graph.functions
            else self.graph_view.drawn_graph.model
        )
        if name in model.functions:
            self.locations.append(
                Location(name, model, name, location.input_shapes, location.as_stored)
            )
        else:
            from tfnb.targets.hexagon.embed import extract

            self.locations.append(Location(name, extract(location.graph, name), None, None, False))
        self.dismiss()

    def leave(self, depth: int) -> None:
        """Steps back out to the location at `depth`, where 0 is the graph itself."""
        del self.locations[max(depth, 0) + 1 :]
        self.dismiss()

    def go_to(self, name: str, function: str | None, is_hit: bool = False) -> None:
        """Selects a node, after stepping into the function that holds it, if one is given."""
        if function and function != self.locations[-1].function:
            model, shapes = self.graph_view.drawn_graph.model, self.locations[-1].input_shapes
            self.locations.append(Location(function, model, function, shapes, True))
        self.select([name], is_hit)

    def search(self, query: str) -> None:
        """Searches from the current view, and goes to the first hit."""
        graph_view = self.graph_view
        if graph_view not in self._indexes:
            self._indexes[graph_view] = Index(graph_view.drawn_graph, graph_view.function is None)
        self.query, self.hits, self.hit_at = query.strip(), self._indexes[graph_view].find(query), 0
        self._search_start = len(self.locations), self.locations[-1].as_stored
        self._set_selection((), None)
        self.next_hit(0)

    def next_hit(self, by: int) -> None:
        """Moves `by` hits forwards or backwards, wrapping round, and selects that node."""
        if self.hits:
            self.hit_at = (self.hit_at + by) % len(self.hits)
            depth, as_stored = self._search_start
            del self.locations[depth:]
            self.locations[-1].as_stored = as_stored
            node, function = self.hits[self.hit_at]
            self.go_to(node.name, function, is_hit=True)

    def dismiss(self) -> None:
        """Clears the search, the trace and the selection."""
        self.query, self.hits, self.trace = "", [], None
        self._set_selection((), None)
