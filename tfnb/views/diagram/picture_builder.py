"""Makes boxes, frames and arrows of the units that are open and closed."""

from collections import Counter
from dataclasses import replace

from tfnb.core import ports
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.views import formatting
from tfnb.views.diagram import expansion
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.labels import Labeller, dominant_scope, name_of
from tfnb.views.diagram.picture import Arrow, Box, Frame
from tfnb.views.diagram.units import Kind, Leaf, Link, Mark, Unit

# An arrow between large groups stands for thousands of tensors.
_MAX_SAMPLED = 64


class PictureBuilder:
    """Makes the parts of a picture, and remembers which box shows each op.

    A closed unit becomes a box. The open units that are in `framed` get a frame however small they
    are.
    """

    def __init__(self, labeller: Labeller, opened: set[Unit], framed: set[Unit]) -> None:
        self.labeller = labeller
        self.opened, self.framed = opened, framed
        self.boxes: list[Box] = []
        self.box_of: dict[Leaf, Box] = {}
        # For each op in an open repeat: which copy it is in, of every repeat around it.
        self.copy_of: dict[Leaf, dict[Unit, int]] = {}

    def contents(self, units: list[Unit], within: str) -> list[Box | Frame]:
        """Returns the boxes and frames for some sibling units in the scope `within`."""
        contents: list[Box | Frame] = []
        for unit in units:
            if unit not in self.opened:
                self.boxes.append(box := self.labeller.box(unit, within))
                self.box_of |= dict.fromkeys(unit.leaves(), box)
                box.unit = unit
                contents.append(box)
            elif unit.kind is Kind.REPEAT:
                first = unit.children[0]
                scope = first.name or dominant_scope(first) or within
                inside = self.contents(expansion.visible_children(unit), scope)
                self._show_copies_as_first(unit)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            elif unit in self.framed or _is_framed(unit, within):
                inside = self.contents(unit.children, unit.name or within)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            else:
                contents += self.contents(unit.children, within)
        return contents

    def _show_copies_as_first(self, repeat: Unit) -> None:
        """Maps the ops of every copy in a repeat to the boxes of the first copy."""
        shown = [
            [(self.box_of[leaf], self.copy_of.get(leaf, {})) for leaf in atom.leaves()]
            for atom in repeat.children[0].atoms()
        ]
        for index, copy in enumerate(repeat.children):
            for atom, places in zip(copy.atoms(), shown, strict=True):
                # Copies of a layer may differ in their reshaping, and so in their length.
                for at, leaf in enumerate(atom.leaves()):
                    self.box_of[leaf], copies = places[min(at, len(places) - 1)]
                    self.copy_of[leaf] = {**copies, repeat: index}

    def arrows(self, drawn_graph: DrawnGraph, ops: list[Leaf], with_shapes: bool) -> list[Arrow]:
        """Returns the arrows between the boxes that `contents` has made.

        A side input that reaches many boxes is named in each, rather than drawn.
        """
        bundles: dict[tuple[Box, Box, bool], list[Link]] = {}
        structural = set()
        for leaf in ops:
            target = self.box_of[leaf]
            for link in leaf.links:
                source = self.box_of[link.source]
                if not link.is_side:
                    structural.add((source, target))
                is_inner = source is target and link.source is not leaf
                if not is_inner and not self._joins_copies(link.source, leaf):
                    bundles.setdefault((source, target, link.is_back), []).append(link)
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
            shape = _shape_label(drawn_graph, data) if with_shapes else ""
            # A tensor that goes to several boxes is labelled once.
            if (source, shape) not in labelled and source.mark is not Mark.INPUT:
                labelled.add((source, shape))
                label = " ".join(filter(None, [label, shape]))
            drawn.add(source)
            arrows.append(Arrow(source, target, not data, is_back, label))
        return arrows

    def _joins_copies(self, source: Leaf, target: Leaf) -> bool:
        """Returns whether two ops are in different copies of one open repeat."""
        theirs = self.copy_of.get(target, {})
        return any(
            theirs.get(r, index) != index for r, index in self.copy_of.get(source, {}).items()
        )


def _is_framed(unit: Unit, within: str) -> bool:
    """Returns whether an open group gets a frame.

    A scope does unless it is very small. A block of layers does where no scope does.
    """
    if unit.kind is Kind.SCOPE:
        return unit.size > 2 or unit.main != 1
    framed_inside = any(
        child.kind is Kind.SCOPE or (child.kind is Kind.BLOCK and child.main > 2)
        for child in unit.children
    )
    is_module = unit.kind is Kind.BLOCK and unit.main > 2 and not framed_inside
    return is_module and name_of(unit) != within


def _shape_label(drawn_graph: DrawnGraph, links: list[Link]) -> str:
    """Returns the shape to write on an arrow: that of highest rank, which is the data's.

    Scalars, such as a quantized tensor's range, are left out.
    """
    infos = (
        drawn_graph.info(link.source.node.name, link.port or 0) for link in links[:_MAX_SAMPLED]
    )
    found = [info.dims for info in infos if info.dims and info.dtype not in ("resource", "variant")]
    shapes = sorted(dict.fromkeys(found), key=len, reverse=True)
    if not shapes:
        return ""
    return f"{Shape(shapes[0])}, …" if len(shapes) > 1 else str(Shape(shapes[0]))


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
