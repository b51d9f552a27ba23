"""Tracks where a user is in a graph: the functions stepped into, the selection, and the search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.model.choose import usual_model
from tfnb.model.lookup import GraphWithViews
from tfnb.model.resolver import ResolvedShapes
from tfnb.tracing.api import Trace
from tfnb.views.diagram.palette import Colouring
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.units import Kind, Leaf, Unit
from tfnb.views.explorer import colours, pattern_search, readiness_colours, stepping
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.hits import Results
from tfnb.views.explorer.location import Location
from tfnb.views.explorer.node_table import Arrangement, NodeTable
from tfnb.views.explorer.value_panel import Choice
from tfnb.views.flow.overlay import Overlay
from tfnb.views.flow.reader import Reader


class Navigator:
    """The state of one explorer, with a method for each thing that a user can do.

    Attributes:
        locations: The graph, and then each function or embedded graph that has been stepped into.
        selection: The names of the selected nodes.
        selected_group: The group that they are, if they are one.
        trace: `up` or `down`, to light what the selection depends on, or what depends on it.
        anchor: The unit that has just opened or closed, which should not move on the screen.
        moves: Counts the times that the selection was to be brought into sight.
        is_before_hit: Whether an edit has removed the current hit, so that `hit_at` is the next.
        revision: Counts the times that the graph, its shapes or its values changed under the view.
        choice: The sample, channel and iteration that the panel shows.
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
        self.query, self.results, self.hit_at, self.moves = "", Results(), 0, 0
        self.revision, self.is_before_hit = 0, False
        self.choice, self._arrangement = Choice(), Arrangement()
        self._last_colouring: tuple[object, Any, Colouring] | None = None

    @property
    def graph_view(self) -> GraphView:
        """Returns the current view."""
        return self.locations[-1].view(self.locations[-1].as_stored)

    @property
    def graph(self) -> Graph:
        """Returns the graph that is shown, in which any name that is shown can be looked up."""
        stored = self.locations[0].graph
        visited = (view for at in reversed(self.locations) for view in at.views.values())
        drawn = [view.drawn_graph for view in dict.fromkeys([self.graph_view, *visited])]
        if not stored.library and all(
            d.whole.by_name.keys() <= stored.by_name.keys() for d in drawn
        ):
            return stored
        inside = [drawn[0].whole] if self.locations[1:] else []
        in_functions = [d.model.library.nodes_by_name for d in drawn]
        views = [view for d in drawn for view in (d.model, d.whole)]
        return GraphWithViews(stored, [*inside, *views, *in_functions])

    @property
    def selected_names(self) -> tuple[str, ...]:
        """Returns the selection, with a loop in place of any node that is only there to draw it."""
        loops = self.graph_view.drawn_graph.stands_for
        return tuple(
            dict.fromkeys(names.node_of(loops[n]) if n in loops else n for n in self.selection)
        )

    @property
    def node_table(self) -> NodeTable:
        """Returns the current table, filtered and sorted as the user has chosen."""
        table = self.locations[-1].table
        table.arrange(self._arrangement)
        return table

    def change_table(self, asked: dict[str, Any]) -> None:
        """Applies the filter, sort order or page that the browser has asked for."""
        chosen = {key: asked[key] for key in vars(self._arrangement) if key in asked}
        self._arrangement = replace(self._arrangement, **chosen)
        self.node_table.page_number = int(asked.get("page", 0))

    @property
    def input_shapes(self) -> ResolvedShapes:
        """Returns the shapes that have been given for the graph's inputs."""
        return self.locations[0].input_shapes or {}

    def set_input_shapes(self, input_shapes: ResolvedShapes) -> None:
        """Shows the graph for other input shapes. What is open and selected stays."""
        for location in self.locations:
            if location.input_shapes is not None:
                location.show(location.graph, input_shapes, {})
        self._set_selection(self.selection, None)
        self.revision += 1

    def show_trace(self, trace: Trace | None) -> None:
        """Shows the values of a run on the graph, or with None takes them off."""
        top = self.locations[0]
        if trace is not None or top.overlay:
            top.overlay, self.choice = None if trace is None else Overlay(trace), Choice()
            top.show(top.graph, top.input_shapes, {})
            if trace is not None and trace.first_nan:
                top.view(top.as_stored).reveal(names.node_of(trace.first_nan), is_hit=False)
            whole = self.graph_view.drawn_graph.whole
            self._set_selection(tuple(name for name in self.selection if name in whole), None)
            self.revision += 1

    def pin_refused(self, colors: Any) -> None:
        """Makes the overview draw every node that the chosen colours mark as refused."""
        top = self.locations[0]
        refused = readiness_colours.refused(top.graph, top.input_shapes, colors)
        if refused != top.pinned:
            top.pinned = refused
            top.show(top.graph, top.input_shapes, {})
            self._set_selection(self.selection, None)
            self.revision += 1

    def step_to(self, step: int | None) -> None:
        """Shows the run as it was at one step, counted from 0, or with None at its end."""
        if overlay := self.graph_view.overlay:
            overlay.moment = stepping.moment_of(self.graph_view, step)
            self._repaint()

    def choose(self, **places: int | None) -> None:
        """Picks a sample, a channel or an iteration for the panel. Thumbnails follow the sample."""
        self.choice, overlay = self.choice._replace(**places), self.locations[0].overlay
        if overlay and overlay.reader.sample != (self.choice.sample or 0):
            overlay.reader = Reader(overlay.reader.trace, self.choice.sample or 0)
            self._repaint()

    def _repaint(self) -> None:
        for view in self.locations[0].views.values():
            view.groups.repaint()
        self.revision += 1

    def step_by(self, count: int) -> None:
        """Moves some steps on or back. After the whole run comes its first step."""
        if steps := stepping.controls(self.graph_view):
            at = (-1 if count > 0 else steps["count"]) if steps["at"] is None else steps["at"]
            self.step_to(at + count)

    def show_edited(
        self,
        graph: Graph,
        input_shapes: ResolvedShapes,
        renames: Mapping[str, str],
        heirs: Sequence[str],
    ) -> None:
        """Shows an edited graph. What is open, selected and searched for stays.

        If the selected nodes are gone, the first of `heirs` that is left is selected.
        """
        earlier, model = self.graph_view.groups, usual_model(graph)
        top, *inside = self.locations
        top.show(graph, input_shapes, renames)
        self.locations = [top, *takewhile(lambda at: at.function in model.functions, inside)]
        for location in self.locations[1:]:
            location.show(model, input_shapes, renames)
        view = self.graph_view
        group = self.selected_group and view.groups.group_like(
            self.selected_group, earlier, renames
        )
        moved = (renames.get(name, name) for name in self.selection)
        nodes = [node.name for node in view.nodes_in(group)] if group else moved
        left = [name for name in nodes if name in view.drawn_graph.whole]
        self._set_selection(tuple(left or [n for n in heirs if view.shows(n)][:1]), group)
        current = [hit.node.name for hit in self.results.hits[self.hit_at : self.hit_at + 1]]
        self.results = pattern_search.search(self.locations, self.query)
        found = {hit.node.name: at for at, hit in enumerate(self.results.hits)}
        at = found.get(renames.get(current[0], current[0])) if current else None
        self.is_before_hit = self.is_before_hit or at is None
        self.hit_at = self.hit_at % max(len(found), 1) if at is None else at
        self.revision += 1

    def colouring(self, colors: Any) -> Colouring:
        """Returns the colours of the current picture, and caches the last answer."""
        picture, last = self.graph_view.picture, self._last_colouring
        if last is None or last[0] is not picture or last[1] is not colors:
            last = self._last_colouring = (
                picture,
                colors,
                colours.colouring(self.graph_view, colors),
            )
        return last[2]

    def set_as_stored(self, as_stored: bool) -> None:
        """Switches between the overview and the view of every node.

        The first selected node stays selected if the new view shows it.
        """
        self.locations[-1].as_stored = self.locations[-1].prefers_stored = as_stored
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

    def select_anywhere(self, nodes: list[str]) -> None:
        """Selects nodes by name, after stepping back out to the nearest view that has the first."""
        if not self.locations[1:]:
            self.locations[0].open_calls_for(map(names.node_of, nodes))
        for depth, location in reversed(list(enumerate(self.locations)) if nodes else []):
            for as_stored in (location.prefers_stored, location.as_stored):
                whole = location.view(as_stored).drawn_graph.whole
                if nodes[0] in whole or names.node_of(nodes[0]) in whole:
                    del self.locations[depth + 1 :]
                    location.as_stored = as_stored
                    return self.select(nodes)
        return self.select(nodes)

    def select_in_model(self, name: str) -> None:
        """Steps out of any function, and selects a node of the model in the overview."""
        self.leave(0)
        self.locations[0].prefers_stored = False
        self.select_anywhere([name])

    def _set_selection(self, nodes: tuple[str, ...], selected_group: Unit | None) -> None:
        if nodes != self.selection:
            self.choice = self.choice._replace(channel=None)
        self.selection, self.selected_group, self.anchor = nodes, selected_group, None
        if nodes and self.locations[-1].tables:
            self.node_table.show_page_of(nodes[0])

    def select_item(self, item: Box | Frame | None, add: bool) -> None:
        """Selects what was clicked: an op, a layer's main op, or all that is in a group.

        With `add`, these nodes join the selection, or leave it if they are all in it.
        """
        self.graph_view.groups.keep_open()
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
            self.graph_view.groups.open(unit)
            self.anchor = unit

    def close(self, item: Box | Frame) -> None:
        """Closes a frame, or the one around a box."""
        around = [f for f in self.graph_view.picture.frames() if f is item or item in f.contents]
        if around and (unit := around[-1].unit):
            self.graph_view.groups.close(unit)
            self.anchor = unit

    def reset(self) -> None:
        """Goes back to the groups that were open at first in the current view."""
        self.graph_view.groups.reset()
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

    def search(self, query: str, at: int = 0) -> None:
        """Searches the whole model, and goes to the first hit, or to the one `at` further on."""
        self.query, self.hit_at, self.is_before_hit = query.strip(), 0, False
        self.results = pattern_search.search(self.locations, self.query)
        if not self.results.hint:
            self._set_selection((), None)
        self.next_hit(at)

    def next_hit(self, by: int) -> None:
        """Moves `by` hits forwards or backwards, wrapping round, and selects that node."""
        self.go_to_hit(self.hit_at + (by - 1 if self.is_before_hit and by > 0 else by))

    def go_to_hit(self, at: int) -> None:
        """Selects the node of a hit, by its place in the list."""
        if places := self.results.places:
            self.hit_at, self.is_before_hit = at % len(places), False
            self.locations = places[self.hit_at].breadcrumb()
            self.select([places[self.hit_at].node.name], is_hit=True)

    def dismiss(self) -> None:
        """Clears the search, the trace and the selection."""
        self.query, self.results, self.trace = "", Results(), None
        self._set_selection((), None)
