"""Reduces the leaves to the path that data takes, for an overview."""

import re
from collections.abc import Collection
from operator import attrgetter

from tfnb import spelling
from tfnb.core import traits, walk
from tfnb.errors import counted
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.leaves import MAIN_FAMILIES
from tfnb.views.diagram.picture import Note
from tfnb.views.diagram.units import Leaf, Link, Mark
from tfnb.views.families import family

_PASS_THROUGH = re.compile(
    r"(Ref)?(Identity|Enter|Exit|Switch|Merge|NextIteration|NoOp|Tensor(Array|List).*)", re.DOTALL
)
_source = attrgetter("source")

Links = dict[Leaf, list[Link]]


def simplify(
    drawn_graph: DrawnGraph, folding: Folding, leaves: list[Leaf], pinned_names: Collection[str]
) -> list[Leaf]:
    """Returns the leaves that an overview draws, linked to one another.

    It drops shape arithmetic, loop bookkeeping and dead ends, and bypasses the ops that only pass a
    value on. It keeps the pinned nodes whatever they are.
    """
    pinned = {leaf for leaf in leaves if leaf.name in pinned_names}
    ops = {leaf.node.op for leaf in leaves}
    links = {leaf: leaf.links for leaf in leaves}
    for leaf in _with_op(leaves, ops & {"Switch", "RefSwitch"}):
        links[leaf] = leaf.links[: 0 if _first_is_folded(folding, leaf) else 1]
    carrying = _data_carriers(folding, links, pinned)
    if len(carrying) < len(leaves):
        links = {leaf: [x for x in own if x.source in carrying] for leaf, own in links.items()}
    passing = _with_op(leaves, set(filter(_PASS_THROUGH.fullmatch, ops)))
    bypassed = {leaf for leaf in passing if not leaf.mark}
    if any(op.startswith("Quantized") for op in ops):
        bypassed |= _eight_bit_plumbing(links)
    bypassed -= pinned
    bypass = _Bypass(links, bypassed)
    rerouted = {
        leaf: bypass.links(leaf) for leaf in leaves if leaf in carrying and leaf not in bypassed
    }
    needed = _needed_leaves(drawn_graph, rerouted, pinned)
    kept = [leaf for leaf in rerouted if leaf in needed]
    if all(leaf.mark for leaf in kept):
        return leaves
    kept = _in_new_order(kept, rerouted)
    if skipped := len(leaves) - len(kept):
        drawn_graph.notes.append(
            Note(
                f"Skipped: {counted(skipped, 'node')} of plumbing, such as shape arithmetic, loop "
                "bookkeeping, eight-bit ranges and dead ends",
                f"{spelling.parameter('depth')} shows every node",
            )
        )
    return kept


def _in_new_order(kept: list[Leaf], links: Links) -> list[Leaf]:
    """Orders some leaves by their new links, and gives each its links and its place."""
    if not all(x.is_back or x.source.order < leaf.order for leaf in kept for x in links[leaf]):
        kept = walk.postorder(kept, lambda leaf: [x.source for x in links[leaf] if not x.is_back])
    for index, leaf in enumerate(kept):
        leaf.order = index
    for leaf in kept:
        leaf.links = links[leaf]
        for link in leaf.links:
            if link.is_back or link.source.order >= leaf.order:
                others = (x for x in leaf.links if x.source is not leaf)
                leaf.links = [x._replace(is_back=x.source.order > leaf.order) for x in others]
                break
    return kept


def _with_op(leaves: list[Leaf], ops: Collection[str]) -> list[Leaf]:
    return [leaf for leaf in leaves if leaf.node.op in ops] if ops else []


def _plain_op(leaf: Leaf) -> str:
    """Returns a leaf's op without its `Ref` prefix."""
    return leaf.node.op.removeprefix("Ref")


def _first_is_folded(folding: Folding, leaf: Leaf) -> bool:
    return any(folded.index_ == 0 for folded in folding.inputs(leaf.node))


def _eight_bit_plumbing(links: Links) -> set[Leaf]:
    """Returns the conversions around Quantized ops, and the ops that find ranges for them."""
    readers = walk.invert_edges({leaf: [*map(_source, own)] for leaf, own in links.items()})
    found: set[Leaf] = set()
    for leaf in reversed(links):
        finds_range = leaf.node.op in ("Min", "Max", "Reshape") and all(
            reader in found and (leaf.node.op != "Reshape" or reader.node.op != "QuantizeV2")
            for reader in readers[leaf]
        )
        if not leaf.mark and (finds_range or family(leaf.node.op) == "quantization"):
            found.add(leaf)
    return found


def _data_carriers(folding: Folding, links: Links, pinned: set[Leaf]) -> set[Leaf]:
    """Returns what is computed from inputs, weights or noise, rather than from shapes alone."""
    if not any(leaf.mark in (Mark.INPUT, Mark.OUTSIDE) for leaf in links):
        return set(links)

    def is_source(leaf: Leaf) -> bool:
        op = leaf.node.op
        if leaf.mark or family(op) in (*MAIN_FAMILIES, "state") or "Random" in op:
            return True
        folded = (item.weight for item in folding.inputs(leaf.node))
        return op not in traits.MEASURING_OPS and any(
            weight and weight.parameters for weight in folded
        )

    carrying = set(pinned)
    # The readers of each leaf that did not carry data when they were seen, as in a loop.
    waiting: dict[Leaf, list[Leaf]] = {}
    for leaf, own in links.items():
        for source, port, _, _ in () if leaf.node.op in traits.MEASURING_OPS else own:
            if port is None:
                continue
            if source in carrying:
                carrying.add(leaf)
                break
            waiting.setdefault(source, []).append(leaf)
        if leaf not in carrying and is_source(leaf):
            carrying.add(leaf)
    return carrying | walk.reachable(waiting.keys() & carrying, lambda x: waiting.get(x, ()))


def _needed_leaves(drawn_graph: DrawnGraph, links: Links, pinned: set[Leaf]) -> set[Leaf]:
    """Returns what leads to an output, and the marked leaves. Outputs may lie outside the part."""
    outputs = set(drawn_graph.outputs)
    ends = [leaf for leaf in links if leaf.node in outputs]
    if not outputs or len(ends) < len(outputs):
        before = walk.producers(drawn_graph.graph)
        useful = walk.reachable(outputs or drawn_graph.graph, before.__getitem__)
        ends = [leaf for leaf in links if leaf.node in useful]
        if not ends:
            return set(links)
    marked = [leaf for leaf in links if leaf.mark or leaf in pinned]
    return walk.reachable(ends + marked, lambda leaf: map(_source, links[leaf]))


class _Bypass:
    """Follows links through skipped leaves to the leaves that are drawn."""

    def __init__(self, links: Links, skipped: set[Leaf]) -> None:
        self._links, self.skipped = links, skipped
        self.known: Links = {}

    def links(self, leaf: Leaf) -> list[Link]:
        """Returns a leaf's links, with each one from a skipped leaf replaced by its sources'."""
        found: dict[Link, None] = {}
        for link in self._links[leaf]:
            if link.source not in self.skipped:
                found[link] = None
            elif link.port is not None:
                for inner in self._links_into(link.source):
                    found[inner._replace(is_back=inner.is_back or link.is_back)] = None
        return list(found)

    def _links_into(self, start: Leaf) -> list[Link]:
        """Returns the links from drawn leaves that reach a skipped leaf."""
        found: dict[Link, None] = {}
        # A step is a skipped leaf, whether a back edge led to it, and whether a loop's exit did.
        steps = [(start, False, False)]
        seen = set(steps)
        for leaf, is_back, exited in steps:
            if leaf in self.known and not exited:
                found |= {x._replace(is_back=x.is_back or is_back): None for x in self.known[leaf]}
                continue
            links = [link for link in self._links[leaf] if link.port is not None]
            exited = exited or _plain_op(leaf) == "Exit"
            if exited and _plain_op(leaf) == "Merge":
                # What leaves a loop is what its body made last, so it is drawn after the body.
                links = [link._replace(is_back=False) for link in links if link.is_back]
                exited = False
            for link in links:
                step = (link.source, is_back or link.is_back, exited)
                if link.source not in self.skipped:
                    found[link._replace(is_back=step[1])] = None
                elif step not in seen:
                    seen.add(step)
                    steps.append(step)
        self.known[start] = list(found)
        return self.known[start]
