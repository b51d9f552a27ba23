"""One graph or function body, whose groups open and close."""

from functools import cached_property

from tfnb.core import bodies, remote, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model.resolver import ResolvedShapes
from tfnb.views.diagram import budget
from tfnb.views.diagram.compose import Outline
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.picture import Box, Picture
from tfnb.views.diagram.units import Kind, Leaf, Unit

_WIDEST_LEVEL = 64
# Beyond this, the groups that were opened longest ago close again, to keep layout quick.
_MAX_BOXES = 300


class GraphView:
    """Its `picture` is what is open now."""

    def __init__(
        self,
        graph: Graph,
        function: str | None,
        as_stored: bool,
        input_shapes: ResolvedShapes | None,
    ) -> None:
        """`as_stored` shows every node in its name scope, and not the model's structure."""
        self.stored, self.function, self.as_stored = graph, function, as_stored
        self.options = Options(
            function=function, everything=as_stored, by_name=as_stored, input_shapes=input_shapes
        )
        self._outline = Outline(graph, self.options)
        self.subject = self._outline.subject
        self._at_first = set(self._outline.opened)
        self._recent: list[Unit] = []
        self._unrolled: dict[Unit, list[Unit]] = {}
        # What was open, and what was unrolled, before a search began to open things.
        self._before_search: tuple[set[Unit], set[Unit]] | None = None
        self.picture: Picture = self._outline.picture()

    @property
    def nodes(self) -> Graph:
        """The nodes that this view is made of."""
        return self.subject.graph

    def node(self, name: str) -> Node:
        return self.subject.whole[name]

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        """In a view that has opened its calls, nodes are read by what is in those."""
        found: dict[str, list[Node]] = {}
        for node in self.subject.whole.by_name.values():
            for source in dict.fromkeys(node.sources):
                found.setdefault(source, []).append(node)
        return found

    @cached_property
    def _leaf_of(self) -> dict[str, Leaf]:
        """A weight is shown by the first op that it is folded into."""
        ops, folding = self._outline.ops, self._outline.folding
        found = {leaf.name: leaf for leaf in ops}
        for leaf in ops:
            pending = [leaf.node]
            while pending:
                for name in pending.pop().sources:
                    if name not in found and self.nodes.by_name.get(name) in folding.folded:
                        found[name] = leaf
                        pending.append(self.nodes[name])
        for node in self.nodes:  # A read that nothing needs goes with its weight.
            if node in folding.folded and node.sources and node.sources[0] in found:
                found.setdefault(node.name, found[node.sources[0]])
        return found

    def shows(self, name: str) -> bool:
        return name in self._leaf_of

    def box_of(self, name: str) -> Box | None:
        return self.picture.box_of[self._leaf_of[name]] if self.shows(name) else None

    def within(self, unit: Unit) -> list[Node]:
        """Returns a unit's ops, and the weights that are folded into them."""
        return self._outline.folding.behind([leaf.node for leaf in unit.leaves()])

    def inside(self, node: Node) -> list[str]:
        """Returns what one can step into from a node: its functions, or the node itself."""
        used = bodies.functions_used(self.stored, node)
        return [n for n in used if n in self.stored.functions] + [node.name] * (
            node.op == remote.OP
        )

    def open(self, unit: Unit) -> None:
        """A repeat opens to its first copy, and if it is open already, to all its copies."""
        self.keep()
        self._open(unit, unroll=unit in self._outline.opened or budget.is_simple(unit))
        self._redraw(next(unit.leaves()))

    def close(self, unit: Unit) -> None:
        self.keep()
        self._close(unit)
        self.picture = self._outline.picture()

    def keep(self) -> None:
        """What a search has opened now stays open."""
        self._before_search = None

    def reset(self) -> None:
        self.keep()
        for unit in list(self._unrolled):
            self._close(unit)
        self._outline.opened, self._outline.framed = set(self._at_first), set()
        self._recent.clear()
        self.picture = self._outline.picture()

    def reveal(self, name: str, is_hit: bool) -> None:
        """Opens what hides a node. A search's hit closes what the hit before it opened."""
        before = set(self._outline.opened), set(self._unrolled)
        if not is_hit:
            self.keep()
        elif self._before_search:
            opened, unrolled = self._before_search
            for unit in self._unrolled.keys() - unrolled:
                self._roll_up(unit)
            self._outline.opened &= opened
        else:
            self._before_search = before
        leaf = self._leaf_of.get(name)
        self._open_to(leaf)
        if (self._outline.opened, set(self._unrolled)) != before:
            self._redraw(leaf)

    def _open_to(self, leaf: Leaf | None) -> None:
        """Stops at the layer that holds it."""
        units = self._outline.top
        while leaf and leaf not in units:
            unit = next(u for u in units if any(other is leaf for other in u.leaves()))
            if unit.kind is Kind.LAYER:
                break
            is_first = any(other is leaf for other in unit.children[0].leaves())
            unroll = unit.kind is Kind.REPEAT and (not is_first or budget.is_simple(unit))
            if unroll or unit not in self._outline.opened:
                self._open(unit, unroll)
            units = budget.shown_inside(unit)

    def _open(self, unit: Unit, unroll: bool) -> None:
        if unit.kind is Kind.REPEAT and unroll:
            self._unrolled[unit], unit.kind = unit.children, Kind.STRETCH
        holder = unit.children[0] if unit.kind is Kind.REPEAT else unit
        if holder.kind not in (Kind.REPEAT, Kind.LAYER):
            holder.children = budget.sliced(holder.children, _WIDEST_LEVEL)
        self._outline.opened.add(unit)
        self._outline.framed.add(unit)
        self._recent.append(unit)

    def _close(self, unit: Unit) -> None:
        for inner in walk.reachable([unit], lambda u: u.children):
            self._outline.opened.discard(inner)
            if inner in self._unrolled:
                self._roll_up(inner)

    def _roll_up(self, unit: Unit) -> None:
        unit.children, unit.kind = self._unrolled.pop(unit), Kind.REPEAT

    def _redraw(self, target: Leaf | None) -> None:
        self.picture = self._outline.picture()
        self._recent = [unit for unit in self._recent if unit in self._outline.opened]
        for unit in list(self._recent):
            if len(self.picture.boxes) <= _MAX_BOXES:
                break
            if all(leaf is not target for leaf in unit.leaves()):
                self._recent.remove(unit)
                self._close(unit)
                self.picture = self._outline.picture()

    def traced(self, starts: list[str], upstream: bool) -> set[str]:
        """Returns the nodes that these depend on, or that depend on them."""
        by_name = self.subject.whole.by_name
        if upstream:
            return walk.reachable(starts, lambda n: by_name[n].sources if n in by_name else ())
        return walk.reachable(starts, lambda n: (node.name for node in self.readers.get(n, ())))
