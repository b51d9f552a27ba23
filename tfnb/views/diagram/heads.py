"""Finds the heads of a network such as a detector, to keep them apart from its backbone.

A layer here is a convolution or a matrix product.
"""

from tfnb.core import walk
from tfnb.views.diagram.units import Leaf

LAYER_FAMILIES = ("convolution", "matrix")


def mark_heads(leaves: list[Leaf]) -> None:
    """Sets `layers_after` and `is_head` on leaves that are in execution order.

    Heads are equally deep branches that leave a backbone at several depths, and whose layers never
    read one another. The last one follows the backbone's end with no fork, and so can be told from
    it only by being as deep as the others.
    """
    layers = {leaf for leaf in leaves if leaf.family in LAYER_FAMILIES}
    mixing = _layers_with_several_sources(leaves, layers)
    rejoining: set[Leaf] = set()
    depth: dict[Leaf, int] = {}  # The most layers on any path that starts with an op.
    for leaf in reversed(leaves):
        for after in leaf.successors:
            if depth[after] > leaf.layers_after:
                leaf.layers_after = depth[after]
            if after in rejoining or after in mixing:
                rejoining.add(leaf)
        depth[leaf] = leaf.layers_after + (leaf in layers)
    free = layers - rejoining
    forks: dict[int, set[int]] = {}
    # For each op, the most layers after the latest layer or join before it.
    upstream: dict[Leaf, int] = {}
    for leaf in leaves:
        before = leaf.predecessors
        is_step = len(before) == 1 and leaf not in layers
        upstream[leaf] = upstream[before[0]] if is_step else leaf.layers_after
        if leaf in free and before:
            above = max(map(upstream.__getitem__, before))
            if above > depth[leaf]:
                forks.setdefault(depth[leaf], set()).add(above)
    head_depth = max((at for at, found in forks.items() if len(found) > 1), default=0)
    first = [leaf for leaf in free if depth[leaf] <= head_depth]
    for leaf in walk.reachable(first, lambda leaf: leaf.successors):
        leaf.is_head = True


def _layers_with_several_sources(leaves: list[Leaf], layers: set[Leaf]) -> set[Leaf]:
    """Returns the layers whose input joins the results of other layers."""
    nearest: dict[Leaf, Leaf] = {}  # One of the nearest layers before each op's result.
    joins: set[Leaf] = set()  # The ops that have more than one such layer.
    found: set[Leaf] = set()
    for leaf in leaves:
        source, is_join = None, False
        for before in leaf.predecessors:
            if other := nearest.get(before):
                is_join = is_join or before in joins or (source or other) is not other
                source = other
        if is_join:
            (found if leaf in layers else joins).add(leaf)
        if leaf in layers:
            nearest[leaf] = leaf
        elif source:
            nearest[leaf] = source
    return found
