"""Describes one step of the explorer's breadcrumb: a graph or a function body, with its views."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tfnb.core.graph import Graph
from tfnb.model.resolver import ResolvedShapes
from tfnb.views.diagram import as_written
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.node_table import NodeTable
from tfnb.views.explorer.search import Index
from tfnb.views.flow.overlay import Overlay


@dataclass(eq=False)
class Location:
    """A graph or a function body. Its two views remember what is open in them.

    Attributes:
        prefers_stored: Whether the user has chosen to see every node, and not the overview.
        is_found: Whether a search has led here, and not the user's own steps.
        as_stored: Whether every node is shown now, perhaps only for one that the overview lacks.
        overlay: The values of a run that its views show, if any.
        pinned: The nodes that its overview draws even if they are plumbing.
    """

    label: str
    graph: Graph
    function: str | None
    input_shapes: ResolvedShapes | None
    prefers_stored: bool
    is_found: bool = False
    as_stored: bool = field(init=False)
    overlay: Overlay | None = None
    pinned: frozenset[str] = frozenset()
    views: dict[bool, GraphView] = field(default_factory=dict)
    _indexes: dict[bool, Index] = field(default_factory=dict)
    _named: frozenset[str] = frozenset()
    tables: dict[bool, NodeTable] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.as_stored = self.prefers_stored

    def view(self, as_stored: bool) -> GraphView:
        """Returns one of the two views, which is made when it is first needed."""
        if as_stored not in self.views:
            self.views[as_stored] = GraphView(
                self.graph,
                self.function,
                as_stored,
                self.input_shapes,
                self._named,
                self.overlay,
                self.pinned,
            )
        return self.views[as_stored]

    def index(self, as_stored: bool) -> Index:
        """Returns a view's search index, which is made when it is first needed."""
        if as_stored not in self._indexes:
            self._indexes[as_stored] = Index(self.view(as_stored))
        return self._indexes[as_stored]

    @property
    def table(self) -> NodeTable:
        """The table of the view that the user has chosen, so a click on a row never replaces it."""
        if self.prefers_stored not in self.tables:
            self.tables[self.prefers_stored] = NodeTable(self.view(self.prefers_stored))
        return self.tables[self.prefers_stored]

    def open_calls_for(self, nodes: Iterable[str]) -> None:
        """Opens the calls of a graph that is drawn as written, if that shows a named node."""
        overview = self.view(False)
        lacking = frozenset(name for name in nodes if name not in overview.drawn_graph.whole)
        if lacking and as_written.keeps_functions(overview.nodes, overview.options):
            opened = GraphView(self.graph, self.function, False, self.input_shapes, lacking)
            if any(name in opened.drawn_graph.whole for name in lacking):
                self._named, self.views = lacking, {False: opened}
                self._indexes, self.tables = {}, {}

    def show(
        self, graph: Graph, input_shapes: ResolvedShapes | None, renames: Mapping[str, str]
    ) -> None:
        """Makes the views again for an edited graph, other shapes or another overlay.

        The same groups stay open, unless the overlay has the graph drawn in another way.
        """
        earlier, self.graph, self.input_shapes = self.views, graph, input_shapes
        table = self.tables.get(self.prefers_stored)
        self.views, self._indexes, self.tables = {}, {}, {}
        self._named = frozenset(renames.get(name, name) for name in self._named)
        for as_stored, view in earlier.items():
            new = self.view(as_stored)
            if new.overlay is view.overlay or new.op_names == view.op_names:
                new.groups.open_as_in(view.groups, renames)
        if table:
            self.table.turn_to(table)
