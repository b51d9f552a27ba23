"""Takes a graph through every step up to a `Picture`."""

from tfnb import spelling
from tfnb.core import garbage_collection, walk
from tfnb.core.graph import Graph
from tfnb.errors import counted
from tfnb.views import words
from tfnb.views.diagram import budget, leaves, scopes
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.labels import Labeller
from tfnb.views.diagram.options import SMALL, Options
from tfnb.views.diagram.painter import Painter
from tfnb.views.diagram.picture import Note, Picture
from tfnb.views.diagram.simplify import simplify
from tfnb.views.diagram.subject import Subject, choose
from tfnb.views.diagram.units import Leaf, Unit

# Layout time grows steeply with edges, and a thicket of them cannot be read anyway.
_ARROWS_PER_BOX = 4
_EVERY_SCOPE = 1 << 30


class Outline:
    """A graph as a tree of units, some of which are open.

    Attributes:
        ops: The tree's leaves.
        top: Its roots.
    """

    @garbage_collection.paused()
    def __init__(self, graph: Graph, options: Options) -> None:
        self.options = options
        self.subject = subject = choose(graph, options)
        order = walk.execution_order(walk.producers(subject.graph))
        self._focus = [subject.graph[options.around]] if options.around is not None else []
        folding = Folding(subject.graph, order, self._focus, options.fold)
        ops = leaves.build(subject, folding, order, options)
        if not ops:  # A scope of nothing but weights.
            folding = Folding(subject.graph, order, [], enabled=False)
            ops = leaves.build(subject, folding, order, options)
        literal = _as_named(subject, ops, options)
        if literal is None:
            ops = simplify(subject, folding, ops)
            leaves.mark_side_links(subject, ops)
            leaves.free_crowded_inputs(ops)
        leaves.describe(ops)
        self.ops, self.folding = ops, folding
        self.top, self.opened = literal or budget.fit(scopes.by_structure(ops), options.budget)
        self.framed: set[Unit] = set()
        self._labeller = Labeller(subject, folding, is_overview=literal is None)

    @garbage_collection.paused()
    def picture(self) -> Picture:
        subject, notes = self.subject, list(self.subject.notes)
        painter = Painter(self._labeller, self.opened, self.framed)
        contents = painter.contents(self.top, "")
        for leaf in self.ops if self._focus else ():
            painter.box_of[leaf].is_focus |= leaf.node in self._focus
        arrows = painter.arrows(subject, self.ops, self.options.shapes)
        most = _ARROWS_PER_BOX * max(self.options.budget, len(painter.boxes))
        if len(arrows) > most:
            notes.append(Note(f"Not shown: the {counted(len(arrows) - most, 'longest edge')}"))
            place = {box: index for index, box in enumerate(painter.boxes)}
            arrows = sorted(arrows, key=lambda a: abs(place[a.target] - place[a.source]))[:most]
        clashes = subject.inferred.clashes
        if name := next((name for name in clashes if name not in subject.inferred.malformed), None):
            notes.append(
                Note(words.clip(f"Some shapes are unknown: {name!r} {clashes[name]}", 400))
            )
        return Picture(contents, painter.boxes, arrows, notes, painter.box_of)


def compose(graph: Graph, options: Options) -> Picture:
    picture = Outline(graph, options).picture()
    if closed := sum(box.is_group for box in picture.boxes):
        scope, around, depth = map(spelling.parameter, ("scope", "around", "depth"))
        picture.notes.append(
            Note(
                f"Closed: {counted(closed, 'group')}",
                f"open them with {scope}, {around} or {depth}",
            )
        )
    return picture


def _as_named(
    subject: Subject, ops: list[Leaf], options: Options
) -> tuple[list[Unit], set[Unit]] | None:
    """Returns scopes just as they are named, and those to open, if that is wanted and fits."""
    if options.by_name and len(ops) > options.budget:
        return budget.fit(scopes.by_name(ops, _EVERY_SCOPE), options.budget // 3)
    if not (options.is_explicit or options.by_name) and len(ops) > max(
        SMALL, options.max_nodes or 0
    ):
        return None
    depth = _EVERY_SCOPE
    if options.depth is not None:
        depth = max(options.depth, 1) + (options.scope.count("/") + 1 if options.scope else 0)
    top = scopes.by_name(ops, depth)
    opened = budget.by_depth(top, depth)
    needed = budget.boxes(top, opened)
    if needed <= options.budget:
        return top, opened
    if options.is_explicit:
        subject.notes.append(
            Note(
                f"The view asked for takes {needed:,} boxes, so this is an overview",
                f"{spelling.arguments(max_nodes=needed)} draws them all",
            )
        )
    return None
