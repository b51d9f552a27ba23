"""Finds the heads of a network such as a detector, to keep them apart from its backbone.

A layer here is a convolution or a matrix product.
"""

from tfnb.views.diagram.units import Leaf

LAYER_FAMILIES = ("convolution", "matrix")


def mark_heads(leaves: list[Leaf]) -> None:
    """Sets `layers_after` and `is_head` on leaves that are in execution order.

    Heads are equally deep branches that leave a backbone at several depths, and whose layers never
    read one another. The last one follows the backbone's end with no fork, and so can be told from
    it only by being as deep as the others.
    """
    mixing = _layers_with_several_sources(leaves)
    rejoining: set[Leaf] = set()
    for leaf in reversed(leaves):
        leaf.layers_after = max(map(_depth, leaf.successors), default=0)
        if any(after in mixing or after in rejoining for after in leaf.successors):
            rejoining.add(leaf)
    # For each op, the most layers after the latest layer or join before it.
    upstream: dict[Leaf, int] = {}
    forks: dict[int, set[int]] = {}
    for leaf in leaves:
        above = max((upstream[before] for before in leaf.predecessors), default=0)
        is_step = not _is_layer(leaf) and len(leaf.predecessors) == 1
        upstream[leaf] = above if is_step else leaf.layers_after
        if _is_layer(leaf) and leaf not in rejoining and above > _depth(leaf):
            forks.setdefault(_depth(leaf), set()).add(above)
    head_depth = max((depth for depth, found in forks.items() if len(found) > 1), default=0)
    for leaf in leaves:
        is_shallow = _is_layer(leaf) and leaf not in rejoining and _depth(leaf) <= head_depth
        leaf.is_head = is_shallow or any(before.is_head for before in leaf.predecessors)


def _is_layer(leaf: Leaf) -> bool:
    return leaf.family in LAYER_FAMILIES


def _depth(leaf: Leaf) -> int:
    """Returns the most layers on any path that starts with an op."""
    return leaf.layers_after + _is_layer(leaf)


def _layers_with_several_sources(leaves: list[Leaf]) -> set[Leaf]:
    """Returns the layers whose input joins the results of other layers."""
    sources: dict[Leaf, list[Leaf]] = {}  # Up to two of the nearest layers before each op's result.
    found = set()
    for leaf in leaves:
        nearest = list(dict.fromkeys(x for before in leaf.predecessors for x in sources[before]))
        sources[leaf] = [leaf] if _is_layer(leaf) else nearest[:2]
        if _is_layer(leaf) and nearest[1:]:
            found.add(leaf)
    return found
