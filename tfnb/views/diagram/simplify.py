"""Reduces the leaves to the path that data takes, for an overview."""

from collections.abc import Collection

from tfnb import spelling
from tfnb.core import traits, walk
from tfnb.errors import counted
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.leaves import MAIN_FAMILIES
from tfnb.views.diagram.picture import Note
from tfnb.views.diagram.units import Leaf, Link, Mark
from tfnb.views.families import family

_PASS_THROUGH_OPS = frozenset(
    {"Identity", "Enter", "Exit", "Switch", "Merge", "NextIteration", "NoOp"}
)


def simplify(
    drawn_graph: DrawnGraph, folding: Folding, leaves: list[Leaf], pinned_names: Collection[str]
) -> list[Leaf]:
    """Returns the leaves that an overview draws, linked to one another.

    It drops shape arithmetic, loop bookkeeping and dead ends, and bypasses the ops that only pass a
    value on. It keeps the pinned nodes whatever they are.
    """
    pinned = {leaf for leaf in leaves if leaf.name in pinned_names}
    original = {leaf: leaf.links for leaf in leaves}
    for leaf in leaves:
        if _plain_op(leaf) == "Switch":
            leaf.links = leaf.links[: 0 if _first_is_folded(folding, leaf) else 1]
    carrying = _data_carriers(folding, leaves, pinned)
    for leaf in leaves:
        leaf.links = [link for link in leaf.links if link.source in carrying]
    bypassed = {leaf for leaf in leaves if _is_pass_through(leaf)} | _eight_bit_plumbing(leaves)
    bypassed -= pinned
    bypass = _Bypass(bypassed)
    rerouted = {
        leaf: bypass.links(leaf) for leaf in leaves if leaf in carrying and leaf not in bypassed
    }
    needed = _needed_leaves(drawn_graph, rerouted, pinned)
    kept = [leaf for leaf in rerouted if leaf in needed]
    if not any(not leaf.mark for leaf in kept):
        for leaf in leaves:
            leaf.links = original[leaf]
        return leaves
    kept = walk.postorder(kept, lambda leaf: (x.source for x in rerouted[leaf] if not x.is_back))
    for index, leaf in enumerate(kept):
        leaf.order = index
    for leaf in kept:
        links = (link for link in rerouted[leaf] if link.source is not leaf)
        leaf.links = [link._replace(is_back=link.source.order > leaf.order) for link in links]
    if skipped := len(leaves) - len(kept):
        drawn_graph.notes.append(
            Note(
                f"Skipped: {counted(skipped, 'node')} of plumbing, such as shape arithmetic, loop "
                "bookkeeping, eight-bit ranges and dead ends",
                f"{spelling.parameter('depth')} shows every node",
            )
        )
    return kept


def _plain_op(leaf: Leaf) -> str:
    """Returns a leaf's op without its `Ref` prefix."""
    return leaf.node.op.removeprefix("Ref")


def _first_is_folded(folding: Folding, leaf: Leaf) -> bool:
    return any(folded.index_ == 0 for folded in folding.inputs(leaf.node))


def _is_pass_through(leaf: Leaf) -> bool:
    """Returns whether a leaf is unmarked and only passes a value on."""
    op = _plain_op(leaf)
    return not leaf.mark and (
        op in _PASS_THROUGH_OPS or op.startswith(("TensorArray", "TensorList"))
    )


def _eight_bit_plumbing(leaves: list[Leaf]) -> set[Leaf]:
    """Returns the conversions around Quantized ops, and the ops that find ranges for them."""
    if not any(leaf.node.op.startswith("Quantized") for leaf in leaves):
        return set()
    readers = walk.invert_edges({leaf: [link.source for link in leaf.links] for leaf in leaves})
    found: set[Leaf] = set()
    for leaf in reversed(leaves):
        finds_range = leaf.node.op in ("Min", "Max", "Reshape") and all(
            reader in found and (leaf.node.op != "Reshape" or reader.node.op != "QuantizeV2")
            for reader in readers[leaf]
        )
        if not leaf.mark and (finds_range or family(leaf.node.op) == "quantization"):
            found.add(leaf)
    return found


def _data_carriers(folding: Folding, leaves: list[Leaf], pinned: set[Leaf]) -> set[Leaf]:
    """Returns what is computed from inputs, weights or noise, rather than from shapes alone."""
    readers: dict[Leaf, list[Leaf]] = {leaf: [] for leaf in leaves}
    for leaf in leaves:
        for link in leaf.links:
            if link.port is not None and leaf.node.op not in traits.MEASURING_OPS:
                readers[link.source].append(leaf)

    def is_source(leaf: Leaf) -> bool:
        op = leaf.node.op
        if leaf.mark or family(op) in (*MAIN_FAMILIES, "state") or "Random" in op:
            return True
        folded = (item.weight for item in folding.inputs(leaf.node))
        return op not in traits.MEASURING_OPS and any(
            weight and weight.parameters for weight in folded
        )

    if not any(leaf.mark in (Mark.INPUT, Mark.OUTSIDE) for leaf in leaves):
        return set(leaves)
    return walk.reachable([*filter(is_source, leaves), *pinned], readers.__getitem__)


def _needed_leaves(
    drawn_graph: DrawnGraph, links: dict[Leaf, list[Link]], pinned: set[Leaf]
) -> set[Leaf]:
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
    return walk.reachable(ends + marked, lambda leaf: (link.source for link in links[leaf]))


class _Bypass:
    """Follows links through skipped leaves to the leaves that are drawn."""

    def __init__(self, skipped: set[Leaf]) -> None:
        self.skipped = skipped
        self.known: dict[Leaf, list[Link]] = {}

    def links(self, leaf: Leaf) -> list[Link]:
        """Returns a leaf's links, with each one from a skipped leaf replaced by its sources'."""
        found: dict[Link, None] = {}
        for link in leaf.links:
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
            links = [link for link in leaf.links if link.port is not None]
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
