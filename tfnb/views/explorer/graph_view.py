"""Defines the view of one graph or function body, and finds its nodes in its picture."""

from dataclasses import replace
from functools import cached_property

from tfnb.analysis import costs
from tfnb.analysis.inference import infer
from tfnb.core import bodies, remote, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model.resolver import ResolvedShapes
from tfnb.views.diagram import steps
from tfnb.views.diagram.compose import Hierarchy
from tfnb.views.diagram.drawn_graph import DrawnGraph, select_graph
from tfnb.views.diagram.labels import Labeller
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.picture import Box, Picture
from tfnb.views.diagram.units import Kind, Leaf, Unit
from tfnb.views.explorer.open_groups import OpenGroups
from tfnb.views.flow.overlay import Overlay
from tfnb.views.flow.timeline import Timeline


class GraphView:
    """A view of one graph or function body, whose groups open and close.

    Attributes:
        groups: Which of its groups are open.
        stored: The graph as it was loaded.
        function: The name of the function that is shown, or None for the graph itself.
        as_stored: Whether it shows every node in its name scope, and not the model's structure.
        overlay: The values of a run that it shows, if any.
    """

    def __init__(
        self,
        graph: Graph,
        function: str | None,
        as_stored: bool,
        input_shapes: ResolvedShapes | None,
        named: frozenset[str] = frozenset(),
        overlay: Overlay | None = None,
        pinned: frozenset[str] = frozenset(),
    ) -> None:
        self.stored, self.function, self.as_stored = graph, function, as_stored
        options = Options(
            function=function,
            everything=as_stored,
            by_name=as_stored,
            input_shapes=input_shapes,
            named=named,
            pinned=pinned,
        )
        self.overlay, self.options = overlay, overlay.options(options) if overlay else options
        self._hierarchy = Hierarchy(graph, self.options)
        self.drawn_graph = self._hierarchy.drawn_graph
        self.groups = OpenGroups(self._hierarchy)

    @property
    def picture(self) -> Picture:
        """Returns the picture with the groups that are open now."""
        return self.groups.picture

    @property
    def nodes(self) -> Graph:
        """Returns the nodes that this view is made of, as a graph."""
        return self.drawn_graph.graph

    @cached_property
    def costed(self) -> tuple[DrawnGraph, str]:
        """Returns the drawn graph to take costs from, and words to follow "multiply-adds"."""
        drawn, given = self.drawn_graph, self.options.input_shapes or {}
        # The overview of a training graph has inferred the model alone, which is a small part.
        graph = drawn.inferred.graph if self.function is None else drawn.model
        shapes = costs.one_example(graph, given)
        if shapes is None:
            return drawn, ""
        if self.function is None and not drawn.shape_sources:
            drawn = replace(drawn, inferred=infer(graph, shapes).top)
        else:
            drawn = select_graph(self.stored, replace(self.options, input_shapes=shapes))
        return drawn, " for one example"

    @property
    def timeline(self) -> Timeline | None:
        """Returns any run that is shown, at the moment that has been stepped to."""
        if self.overlay is None:
            return None
        return Timeline(self.overlay.recording, self.drawn_graph, self.overlay.moment)

    @property
    def op_names(self) -> list[str]:
        """Returns the names of the ops that the view is made of, in sight or not."""
        return [leaf.name for leaf in self._hierarchy.ops]

    def node(self, name: str) -> Node:
        """Returns the node of a name, even one that the view leaves out."""
        return self.drawn_graph.whole[name]

    def readers(self, name: str) -> list[Node]:
        """Returns the nodes that read or wait for a node, the last in the file first.

        In a view that has opened its calls, these include the nodes inside the calls.
        """
        whole = self.drawn_graph.whole
        if name not in whole.by_name:
            return []
        found = dict.fromkeys(reversed(walk.consumers(whole)[whole.by_name[name]]))
        return [node for node in found if whole.by_name[node.name] is node]

    @cached_property
    def _leaf_of(self) -> dict[str, Leaf]:
        """Returns the leaf that shows each node, by the node's name.

        A weight is shown by the first op that it is folded into.
        """
        ops, folded = self._hierarchy.ops, self._hierarchy.folding.folded
        found, before = {leaf.name: leaf for leaf in ops}, walk.producers(self.nodes)
        for leaf in ops:
            pending = [*before.get(leaf.node, ())]
            for node in pending:
                if node in folded and node.name not in found:
                    found[node.name] = leaf
                    pending += before[node]
        for node in self.nodes:  # A read that nothing needs goes with its weight.
            is_left = node.name not in found and node in folded
            if is_left and node.sources and node.sources[0] in found:
                found[node.name] = found[node.sources[0]]
        return found

    def layer_with(self, name: str) -> list[Leaf]:
        """Returns the ops that share a layer's box with a node, if they do now."""
        box = self.box_of(name)
        if box is None or box.is_group or isinstance(box.unit, Leaf):
            return []
        leaf, top = self._leaf_of[name], self._hierarchy.top
        unit = next(root for root in top if leaf in root.leaves())
        while unit.kind not in (Kind.OP, Kind.LAYER):
            unit = next(child for child in unit.children if leaf in child.leaves())
        return list(unit.leaves())

    def op_details(self) -> dict[str, list[str]]:
        """Returns the details in the box that each op has when nothing around it is closed."""
        details = self._new_labeller().details
        return {leaf.name: details(leaf) for leaf in self._hierarchy.ops}

    @cached_property
    def layer_boxes(self) -> list[Box]:
        """Returns the box of every layer, in view or not."""
        labeller = self._new_labeller()
        atoms = (atom for unit in self._hierarchy.top for atom in unit.atoms())
        return [labeller.box(atom, "") for atom in atoms if atom.kind is Kind.LAYER]

    def _new_labeller(self) -> Labeller:
        return Labeller(self.drawn_graph, self._hierarchy.folding, is_overview=False)

    def shows(self, name: str) -> bool:
        """Returns whether some box stands for a node."""
        return name in self._leaf_of

    def prominence(self, name: str) -> int:
        """Returns how much a node tells about its layer: 0 if it is folded away or left out."""
        leaf = self._leaf_of.get(name)
        return 1 + sum(steps.rank(leaf)) if leaf and leaf.name == name else 0

    def box_of(self, name: str) -> Box | None:
        """Returns the box that stands for a node now, or None if the view leaves it out."""
        return self.picture.box_of[self._leaf_of[name]] if self.shows(name) else None

    def nodes_in(self, unit: Unit) -> list[Node]:
        """Returns a unit's ops, and the weights that are folded into them."""
        return self._hierarchy.folding.with_folded([leaf.node for leaf in unit.leaves()])

    def step_in_targets(self, node: Node) -> list[str]:
        """Returns what one can step into from a node: its functions, or the node itself."""
        model = self.drawn_graph.model
        functions = [name for name in bodies.functions_used(model, node) if name in model.functions]
        if body := node.attrs.get("body"):  # A loop's work is there, and not in its condition.
            functions.sort(key=lambda name: name != getattr(body, "name", None))
        return [*functions, node.name] if node.op == remote.OP else functions

    def reveal(self, name: str, is_hit: bool) -> None:
        """Opens what hides a node. A search's hit closes what the hit before it opened."""
        self.groups.reveal(self._leaf_of.get(name), is_hit)

    def trace_from(self, starts: list[str], upstream: bool) -> set[str]:
        """Returns the nodes that these depend on, or that depend on them.

        From inside a repeat's first copy, it leaves out the other copies, which share its boxes.
        """
        by_name = self.drawn_graph.whole.by_name
        if upstream:
            found = walk.reachable(starts, lambda n: by_name[n].sources if n in by_name else ())
        else:
            found = walk.reachable(starts, lambda n: (r.name for r in self.readers(n)))
        for frame in self.picture.frames():
            if frame.unit and frame.unit.kind is Kind.REPEAT:
                first, *others = frame.unit.children
                if not {node.name for node in self.nodes_in(first)}.isdisjoint(starts):
                    found -= {leaf.name for other in others for leaf in other.leaves()}
        return found
