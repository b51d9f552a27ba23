"""Bundles the links between ops into arrows between boxes, and labels them."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from tfnb.core import ports
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims
from tfnb.views import formatting
from tfnb.views.diagram.copies import Copies, Copy, Places
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.operands import shape_text
from tfnb.views.diagram.picture import Arrow, Box
from tfnb.views.diagram.units import Leaf, Link, Mark


def arrows_between(
    box_of: Mapping[Leaf, Box],
    places: Places,
    drawn_graph: DrawnGraph,
    ops: list[Leaf],
    with_shapes: bool,
) -> list[Arrow]:
    """Returns the arrows between the boxes of some ops.

    A side input that reaches many boxes is named in each, rather than drawn.
    """
    bundles: dict[tuple[Box, Box, bool], list[Link]] = defaultdict(list)
    structural = set()
    for leaf in ops:
        target = box_of[leaf]
        for link in leaf.links:
            before, _, is_back, is_side = link
            source = box_of[before]
            if not is_side:
                structural.add((source, target))
            is_inner = source is target and before is not leaf
            if not is_inner and not places.are_in_different_copies(before, leaf):
                bundles[source, target, is_back].append(link)
    arrows = []
    labelled = set()
    drawn = {source for source, _ in structural}
    fan_out = Counter(source for source, _, _ in bundles)
    for (source, target, is_back), links in bundles.items():
        data = [link for link in links if link.port is not None]
        if fan_out[source] > 3 and (source, target) not in structural and source in drawn:
            target.details.append(f"← {formatting.clip_start(source.name or source.title, 30)}")
            continue
        label = "" if source.is_group or source.steps else _port_label(drawn_graph.graph, data)
        shape = _shape_label(drawn_graph, places, data) if with_shapes else ""
        # A tensor that goes to several boxes is labelled once.
        if (source, shape) not in labelled and source.mark is not Mark.INPUT:
            labelled.add((source, shape))
            label = " ".join(filter(None, [label, shape]))
        drawn.add(source)
        arrows.append(Arrow(source, target, not data, is_back, label, data))
    return arrows


def _shape_label(drawn_graph: DrawnGraph, places: Places, links: list[Link]) -> str:
    """Returns the shape to write on an arrow: that of highest rank, which is the data's.

    An arrow from a box in an open repeat may stand for any of its copies. The label names the copy
    that it speaks of, unless it is true of them all and of the one that is drawn.
    """
    by_copy: dict[Copies, list[Link]] = defaultdict(list)
    for link in links:
        by_copy[places.open_copies.get(link.source, ())].append(link)
    shapes = {copies: _shapes(drawn_graph, found) for copies, found in by_copy.items()}
    earliest = min(shapes, key=lambda copies: [c.number for c in reversed(copies)], default=())
    if not (said := shapes.get(earliest)):
        return ""
    as_drawn = [x._replace(source=places.drawn[x.source]) for x in by_copy[earliest] if earliest]
    is_as_drawn = not earliest or _shapes(drawn_graph, as_drawn) == said
    unlike = [copies for copies, found in shapes.items() if found != said]
    which = " of ".join(
        dict.fromkeys(
            _ordinal(copy)
            for copy in earliest
            if (copy.number and not is_as_drawn) or any(copy not in other for other in unlike)
        )
    )
    text = shape_text(Shape(said[0])) + (", …" if said[1:] else "")
    return f"{which}: {text}" if which else text


def _shapes(drawn_graph: DrawnGraph, links: list[Link]) -> list[Dims]:
    """Returns the different shapes that some links carry, the highest rank first.

    Scalars, such as a quantized tensor's range, are left out.
    """
    found: dict[Dims, None] = {}
    for source, port, _, _ in links:
        info = drawn_graph.info(source.node.name, port or 0)
        if info.dims and info.dtype not in ("resource", "variant"):
            found[info.dims] = None
    return sorted(found, key=len, reverse=True)


def _ordinal(copy: Copy) -> str:
    if copy.number == 0:
        return "first"
    return "last" if copy.number == len(copy.repeat.children) - 1 else f"copy {copy.number + 1}"


def _port_label(graph: Graph, links: list[Link]) -> str:
    """Names the output that an arrow carries, where its source has a choice."""
    used = {(link.source, link.port) for link in links}
    if len(used) != 1:
        return ""
    source, port = used.pop()
    outputs = ports.output_ports(graph, source.node)
    found = ports.port_at(outputs, port or 0)
    if source.node.op in ("Switch", "RefSwitch"):
        return "true" if port else "false"
    if found and outputs and len(outputs) > 1 and (port or found.arg.is_list):
        return found.name
    return f":{port}" if port else ""
