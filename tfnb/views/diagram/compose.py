"""Takes a graph through every step up to a `Picture`."""

from dataclasses import replace

from tfnb import spelling
from tfnb.core import garbage_collection, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import counted
from tfnb.views import formatting
from tfnb.views.diagram import expansion, leaves, scopes
from tfnb.views.diagram.arrows import arrows_between
from tfnb.views.diagram.drawn_graph import DrawnGraph, select_graph
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.labels import Labeller
from tfnb.views.diagram.options import SMALL, Options
from tfnb.views.diagram.picture import Note, Picture
from tfnb.views.diagram.picture_builder import PictureBuilder
from tfnb.views.diagram.simplify import simplify
from tfnb.views.diagram.units import Leaf, Unit

# Layout time grows steeply with edges, and a thicket of them cannot be read anyway.
_ARROWS_PER_BOX = 4
_EVERY_SCOPE = 1 << 30


class Hierarchy:
    """A graph as a tree of units, some of which are open.

    Attributes:
        ops: The tree's leaves.
        top: Its roots.
        opened: The groups whose contents are drawn.
        framed: The open groups that get a frame however small they are.
    """

    @garbage_collection.paused()
    def __init__(self, graph: Graph, options: Options) -> None:
        self.drawn_graph = drawn_graph = select_graph(graph, options)
        self.options = options = replace(
            options, around=drawn_graph.around, scope=drawn_graph.scope
        )
        order = walk.in_order(drawn_graph.graph)
        self._focus = [drawn_graph.graph[options.around]] if options.around is not None else []
        served = (
            _outputs_and_state(drawn_graph) if drawn_graph.keys and not options.everything else []
        )
        unfolded = filter(None, map(drawn_graph.graph.by_name.get, options.unfolded))
        kept = {*self._focus, *served, *unfolded}
        folding = Folding(drawn_graph.graph, order, kept, options.fold)
        ops = leaves.build(drawn_graph, folding, order, options)
        if not ops:  # A scope of nothing but weights.
            folding = Folding(drawn_graph.graph, order, [], enabled=False)
            ops = leaves.build(drawn_graph, folding, order, options)
        literal = _group_by_name(drawn_graph, ops, options)
        if literal is None:
            ops = simplify(drawn_graph, folding, ops, options.pinned)
            leaves.unmark_crowded_inputs(ops)
        leaves.classify(ops)
        if literal is None:
            leaves.mark_side_links(drawn_graph, ops)
            leaves.annotate(folding, ops)
        self.ops, self.folding = ops, folding
        self.top, self.opened = literal or expansion.expand_to_fit(
            scopes.by_structure(ops), options.max_boxes
        )
        self.framed: set[Unit] = set()
        self._labeller = Labeller(drawn_graph, folding, is_overview=literal is None)

    @garbage_collection.paused()
    def picture(self) -> Picture:
        """Returns the picture of the tree with the groups that are open now."""
        drawn_graph, notes = self.drawn_graph, list(self.drawn_graph.notes)
        builder = PictureBuilder(self._labeller, self.opened, self.framed)
        contents = builder.build(self.top)
        for leaf in self.ops if self._focus else ():
            builder.box_of[leaf].is_focus |= leaf.node in self._focus
        arrows = arrows_between(
            builder.box_of, builder.places, drawn_graph, self.ops, self.options.shapes
        )
        max_arrows = _ARROWS_PER_BOX * max(self.options.max_boxes, len(builder.boxes))
        if len(arrows) > max_arrows:
            notes.append(
                Note(f"Not shown: the {counted(len(arrows) - max_arrows, 'longest edge')}")
            )
            place = {box: index for index, box in enumerate(builder.boxes)}
            arrows = sorted(arrows, key=lambda a: abs(place[a.target] - place[a.source]))[
                :max_arrows
            ]
        notes += _shape_notes(drawn_graph, self.options)
        picture = Picture(contents, builder.boxes, arrows, notes, builder.box_of)
        if self.options.overlay:
            self.options.overlay(picture, drawn_graph)
        return picture


def compose(graph: Graph, options: Options) -> Picture:
    """Returns the picture of a graph, with a note on how to open the groups that are closed."""
    picture = Hierarchy(graph, options).picture()
    if closed := sum(box.is_group for box in picture.boxes):
        scope, around, depth = map(spelling.parameter, ("scope", "around", "depth"))
        picture.notes.append(
            Note(
                f"Closed: {counted(closed, 'group')}",
                f"open them with {scope}, {around} or {depth}",
            )
        )
    return picture


def _shape_notes(drawn_graph: DrawnGraph, options: Options) -> list[Note]:
    """Returns notes on given shapes that the graph does not admit, and on the first other clash."""
    inferred, given = drawn_graph.inferred, {node for node, _ in options.input_shapes or {}}
    clashing = [name for name in inferred.clashes if name not in inferred.malformed]
    texts = [
        f"The shape given for {name!r} is used, though the graph has another"
        for name in clashing
        if name in given
    ]
    others = [name for name in clashing if name not in given]
    texts += [f"Some shapes are unknown: {name!r} {inferred.clashes[name]}" for name in others[:1]]
    return [Note(formatting.clip(text, 400)) for text in texts]


def _outputs_and_state(drawn_graph: DrawnGraph) -> list[Node]:
    """Returns a signature's outputs, and the variables that it changes, which are no weights."""
    graph = drawn_graph.graph
    updates = (node for node in graph if node.op in traits.VARIABLE_UPDATE_OPS and node.inputs)
    changed = (walk.source(graph, node.inputs[0])[0] for node in updates)
    return [*drawn_graph.outputs, *filter(None, changed)]


def _group_by_name(
    drawn_graph: DrawnGraph, ops: list[Leaf], options: Options
) -> tuple[list[Unit], set[Unit]] | None:
    """Returns the tree of scopes just as they are named, and those to open.

    Returns None if an overview is to be drawn: the graph is large and no detail was asked for, or
    what was asked for takes too many boxes.
    """
    if options.by_name and len(ops) > options.max_boxes:
        return expansion.expand_to_fit(scopes.by_name(ops, _EVERY_SCOPE), options.max_boxes // 3)
    if not (options.is_explicit or options.by_name) and len(ops) > max(
        SMALL, options.max_nodes or 0
    ):
        return None
    depth = _EVERY_SCOPE
    if options.depth is not None:
        depth = max(options.depth, 1) + (options.scope.count("/") + 1 if options.scope else 0)
    top = scopes.by_name(ops, depth)
    opened = expansion.expand_to_depth(top, depth)
    needed = expansion.count_boxes(top, opened)
    if needed <= options.max_boxes:
        return top, opened
    if options.is_explicit:
        drawn_graph.notes.append(
            Note(
                f"The view asked for takes {needed:,} boxes, so this is an overview",
                f"{spelling.arguments(max_nodes=needed)} draws them all",
            )
        )
    return None
