"""Makes boxes, frames and arrows of the units that are open and closed."""

from collections import Counter
from dataclasses import replace

from tfnb.core import ports
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.views import words
from tfnb.views.diagram import budget
from tfnb.views.diagram.labels import Labeller, dominant_scope, name_of
from tfnb.views.diagram.picture import Arrow, Box, Frame
from tfnb.views.diagram.subject import Subject
from tfnb.views.diagram.units import Kind, Leaf, Link, Mark, Unit

# An arrow between large groups stands for thousands of tensors.
_MAX_SAMPLED = 64


class Painter:
    """Makes a box of each closed unit, and remembers which box shows each op."""

    def __init__(self, labeller: Labeller, opened: set[Unit], framed: set[Unit]) -> None:
        """The units that are `framed` get a frame however small they are."""
        self.labeller = labeller
        self.opened, self.framed = opened, framed
        self.boxes: list[Box] = []
        self.box_of: dict[Leaf, Box] = {}
        # For each op in an open repeat: which copy it is in, of every repeat around it.
        self.copy_of: dict[Leaf, dict[Unit, int]] = {}

    def contents(self, units: list[Unit], within: str) -> list[Box | Frame]:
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
                inside = self.contents(budget.shown_inside(unit), scope)
                self._show_copies_as_first(unit)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            elif unit in self.framed or _is_framed(unit, within):
                inside = self.contents(unit.children, unit.name or within)
                contents.append(replace(self.labeller.frame(unit, inside, within), unit=unit))
            else:
                contents += self.contents(unit.children, within)
        return contents

    def _show_copies_as_first(self, repeat: Unit) -> None:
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

    def arrows(self, subject: Subject, ops: list[Leaf], with_shapes: bool) -> list[Arrow]:
        """A side input that reaches many boxes is named in each, rather than drawn."""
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
                target.details.append(f"← {words.shorten(source.name or source.title, 30)}")
                continue
            label = "" if source.is_group or source.steps else _port_label(subject.graph, data)
            shape = _shape_label(subject, data) if with_shapes else ""
            # A tensor that goes to several boxes is labelled once.
            if (source, shape) not in labelled and source.mark is not Mark.INPUT:
                labelled.add((source, shape))
                label = " ".join(filter(None, [label, shape]))
            drawn.add(source)
            arrows.append(Arrow(source, target, not data, is_back, label))
        return arrows

    def _joins_copies(self, source: Leaf, target: Leaf) -> bool:
        theirs = self.copy_of.get(target, {})
        return any(
            theirs.get(r, index) != index for r, index in self.copy_of.get(source, {}).items()
        )


def _is_framed(unit: Unit, within: str) -> bool:
    """Scopes get frames unless they are trifling; blocks of layers do where no scope does."""
    if unit.kind is Kind.SCOPE:
        return unit.size > 2 or unit.main != 1
    framed_inside = any(
        child.kind is Kind.SCOPE or (child.kind is Kind.BLOCK and child.main > 2)
        for child in unit.children
    )
    is_module = unit.kind is Kind.BLOCK and unit.main > 2 and not framed_inside
    return is_module and name_of(unit) != within


def _shape_label(subject: Subject, links: list[Link]) -> str:
    """Scalars, such as a quantized tensor's range, go unsaid. The highest rank is the data's."""
    infos = (subject.info(link.source.node.name, link.port or 0) for link in links[:_MAX_SAMPLED])
    found = [info.dims for info in infos if info.dims and info.dtype not in ("resource", "variant")]
    shapes = sorted(dict.fromkeys(found), key=len, reverse=True)
    return f"{Shape(shapes[0])}{', …' * (len(shapes) > 1)}" if shapes else ""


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
