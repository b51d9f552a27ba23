"""Writes the text in each box and on each frame."""

import itertools
import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from tfnb.analysis.weights import Weight, weight_of
from tfnb.core import bodies, names, ports, traits
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import counted
from tfnb.model import boundary
from tfnb.views import formatting
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.expansion import is_simple
from tfnb.views.diagram.folding import FoldedInput, Folding
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.scopes import tidy_name
from tfnb.views.diagram.units import Kind, Leaf, Mark, Unit
from tfnb.views.families import family

_WIDTH = 34
_MAX_DETAILS = 6
# Unfused batch normalization is plain arithmetic, in a scope that TensorFlow names.
_BATCH_NORM = "batchnorm"
_BATCH_NORM_PART = re.compile(r"(^|/)batchnorm(_\d+)?/[^/]+$")
_RANGE_PORT = re.compile(r"(^|_)(min|max)(_|s?$|es$)")


class Labeller:
    """Makes the labelled box or frame for each unit."""

    def __init__(self, drawn_graph: DrawnGraph, folding: Folding, is_overview: bool) -> None:
        self.is_overview = is_overview
        self.drawn_graph = drawn_graph
        self.graph = graph = drawn_graph.graph
        self.folding = folding
        self._boxes: dict[tuple[Unit, Kind, str], Box] = {}
        self._shown: dict[tuple[Leaf, ...], list[Node]] = {}
        back_edges = (node.name for node in graph if node.op in traits.BACK_EDGE_OPS)
        # A loop that TensorFlow has lowered from a While op has `while/next_iteration/_7`.
        self.loops = {names.scope_of(name).removesuffix("/next_iteration") for name in back_edges}

    def box(self, unit: Unit, within: str) -> Box:
        """Returns the box for an op or a closed group.

        `within` is the scope of the frame around it, which its name need not repeat.
        """
        # Totalling a large group is slow, and the explorer draws it again at every click.
        key = unit, unit.kind, within
        if key not in self._boxes:
            self._boxes[key] = self._make_box(unit, within)
        return replace(self._boxes[key], details=list(self._boxes[key].details))

    def stand_for(self, box: Box, copies: list[list[Leaf]]) -> None:
        """Makes a box in or of a repeat stand for its ops in each copy."""
        box.nodes_by_copy = [self._nodes(tuple(leaves)) for leaves in copies]
        box.nodes = list(dict.fromkeys(itertools.chain(*box.nodes_by_copy)))

    def _nodes(self, leaves: tuple[Leaf, ...]) -> list[Node]:
        """Returns the nodes that some leaves show: the main ops first, and folded weights last."""
        if leaves not in self._shown:
            ranked = sorted(leaves, key=lambda leaf: (-leaf.main, -leaf.notable))
            self._shown[leaves] = self.folding.with_folded([leaf.node for leaf in ranked])
        return self._shown[leaves]

    def _make_box(self, unit: Unit, within: str) -> Box:
        copies = unit.children if unit.kind is Kind.REPEAT else [unit]
        first = copies[0]
        if isinstance(first, Leaf) and len(copies) == 1:
            box = self._op_box(first)
        elif first.kind in (Kind.OP, Kind.LAYER):
            box = self._layer_box(copies)
        else:
            box = self._group_box(first)
        box.copies = len(copies)
        box.nodes = self._nodes(tuple(unit.leaves()))
        box.nodes_by_copy = [box.nodes]
        box.name = _range_name(copies) if len(copies) > 1 else box.name
        full_name = box.name
        if isinstance(unit, Leaf) and self.is_overview and not unit.mark and box.name == unit.name:
            box.name = _layer_name(unit) if unit.main else tidy_name(unit.name)
        box.name = _relative_name(box.name, within)
        if box.is_group and box.name in (box.title, within):
            box.name = ""
        elif box.name == within:
            box.name = within.rpartition("/")[2]
        if not isinstance(unit, Leaf):
            weights = (weight_of(self.graph, node) for node in box.nodes)
            parameters = sum(weight.parameters for weight in weights if weight)
            totals = counted(len(box.nodes), "node")
            totals += f", {formatting.amount(parameters)} params" if parameters else ""
            if box.is_group:
                box.details.append(totals)
            ops = Counter(leaf.node.op for leaf in unit.leaves())
            box.tooltip = [full_name, totals, *(f"{n:,} {op}" for op, n in ops.most_common(8))]
        return box

    def frame(self, unit: Unit, contents: list[Box | Frame], within: str) -> Frame:
        """Returns the frame for an open group, which is itself in the scope `within`."""
        if unit.kind is Kind.REPEAT:
            copies = unit.children
            sizes = {self._weight_shapes(copy) for copy in copies[:64]}
            how = "side by side" if _is_side_by_side(unit) else "in series"
            caveat = "first shown; sizes differ" if len(sizes) > 1 else ""
            return Frame(_range_name(copies, within), contents, how, len(copies), caveat)
        entered = {unit.name, *names.scopes_of(unit.name)} - {within, *names.scopes_of(within)}
        loops = entered & self.loops
        return Frame(_relative_name(name_of(unit), within), contents, "loop" if loops else "")

    def _op_box(self, leaf: Leaf) -> Box:
        node = leaf.node
        if leaf.mark is Mark.MISSING:
            return Box("missing", node.name, "missing", tooltip=[node.name], mark=leaf.mark)
        name = self.drawn_graph.stands_for.get(node.name, node.name)
        box = Box(node.op, name, leaf.family, mark=leaf.mark)
        if node.op in self.graph.functions:
            box.family = "control"
        attrs = node.attrs
        stated = (f"{key} = {formatting.value(attrs[key])}" for key in itertools.islice(attrs, 12))
        folded = self.folding.inputs(node)
        sources = (f"{self._port_name(node, f)} ← {f.source.name}" for f in folded[:12])
        box.tooltip = [name, *filter(None, [node.device]), *sources, *stated]
        if leaf.mark is Mark.OUTSIDE:
            return box
        box.details += [f"key {key}" for key in self.drawn_graph.keys.get(node.name, ())]
        if weight := weight_of(self.graph, node):
            box.details.append(f"{weight.dtype} {self._weight_text(weight)}")
        elif box.family == "input" or leaf.mark is Mark.OUTPUT:
            is_source = box.family == "input" or not leaf.links
            count = len(ports.output_ports(self.graph, node) or [None]) if is_source else 1
            for port in range(min(count, 4)):
                spec = boundary.spec_of(self.graph, node, port)
                if (dims := self.drawn_graph.info(node.name, port).dims) is not None:
                    spec = replace(spec, shape=Shape(dims))
                box.details += filter(None, [spec.description])
        box.details += [f"calls {name}" for name in bodies.functions_used(self.graph, node)]
        box.details += self._folded_lines(node, folded) + _window_settings(node)
        if len(box.details) > _MAX_DETAILS:
            box.details[_MAX_DETAILS - 1 :] = [f"and {len(box.details) - _MAX_DETAILS + 1} more"]
        return box

    def _layer_box(self, copies: list[Unit]) -> Box:
        leads = [_lead_op(copy) for copy in copies]
        lead = leads[0]
        steps = _step_names(copies[0])
        at = steps.index(lead.node.op) if lead.node.op in steps else 0
        box = Box(steps[at], name_of(copies[0]), lead.family)
        box.steps = _wrap([f"→ {step}" for step in _run_lengths(steps[at + 1 :])], " ", 3)
        sampled = leads if len(leads) < 6 else [*leads[:2], *leads[-2:]]
        shapes = [self._folded_lines(x.node, self._learnt_inputs(x.node))[:1] for x in sampled]
        lines = [line for found in shapes for line in found]
        if len(set(lines)) > 1:
            box.details = lines if len(leads) < 6 else [*lines[:2], "…", *lines[2:]]
        else:
            box.details = lines[:1]
        box.details += _window_settings(lead.node)
        return box

    def _group_box(self, unit: Unit) -> Box:
        leaves = list(unit.leaves())
        ranked = [x for x in leaves if x.main] or [x for x in leaves if x.notable] or leaves
        ops = Counter(leaf.node.op for leaf in ranked).most_common()
        listed = [f"{count} {op}" if count > 1 else op for op, count in ops[:4]]
        name = name_of(unit)
        is_named = unit.kind is Kind.SCOPE
        title = name.rpartition("/")[2] if is_named else counted(unit.size, "op")
        commonest = next(leaf for leaf in ranked if leaf.node.op == ops[0][0])
        box = Box(title, name, commonest.family, is_group=True)
        box.steps = _wrap([*listed, "…"] if len(ops) > 4 else listed, ", ", 3)
        return box

    def _learnt_inputs(self, node: Node) -> list[FoldedInput]:
        """Returns a node's folded inputs that are parameters or variables."""
        return [
            f
            for f in self.folding.inputs(node)
            if f.weight and (f.weight.parameters or f.weight.is_variable)
        ]

    def _weight_shapes(self, unit: Unit) -> tuple[str, ...]:
        """Returns the shapes of the learnt weights of a unit's main ops."""
        found = (f.weight for x in unit.leaves() if x.main for f in self._learnt_inputs(x.node))
        return tuple(str(weight.shape) for weight in found if weight)

    def _port_name(self, node: Node, folded: FoldedInput) -> str:
        port = ports.port_at(ports.input_ports(self.graph, node), folded.index_)
        return port.name if port else f"input {folded.index_}"

    def _folded_lines(self, node: Node, folded: list[FoldedInput]) -> list[str]:
        """Returns a line for each folded input, such as `filter 3×3×3×32`."""
        lines = []
        for item in folded[: 4 * _MAX_DETAILS]:
            port = self._port_name(node, item)
            if family(node.op) == "matrix" and port in ("a", "b", "x", "y"):
                port = "weights"
            if not (node.op.startswith("Quantized") and _RANGE_PORT.search(port)):
                shown = self._weight_text(item.weight) if item.weight else "(constant)"
                if item.is_reshaped and not shown.startswith("="):
                    shown += ", reshaped"
                lines.append(f"{port} {shown}")
        return lines

    def _weight_text(self, weight: Weight) -> str:
        """Returns a weight's value if that is short, and else its shape."""
        value = weight.value
        if value and (value.has_values or not (weight.parameters or self._is_stripped)):
            shown = formatting.elements(value)
            if shown and len(shown) <= 24:
                return f"= {shown}"
        return "(variable)" if weight.shape.dims is None else str(weight.shape)

    @cached_property
    def _is_stripped(self) -> bool:
        """Returns whether the graph's values are kept elsewhere.

        Otherwise, a constant with no values is all zeros.
        """
        weights = (weight_of(self.graph, node) for node in self.graph)
        return any(w and w.value and w.parameters and not w.value.has_values for w in weights)


def _window_settings(node: Node) -> list[str]:
    """Returns a window's size, stride and dilation where they are not 1."""
    attrs = node.attrs
    parts = []
    for key, word in (("ksize", "window"), ("strides", "stride"), ("dilations", "dilation")):
        value = attrs.get(key)
        if isinstance(value, tuple) and len(value) > 2 and set(value) != {1}:
            spatial = value[2:] if str(attrs.get("data_format")).startswith("NC") else value[1:-1]
            square = key != "ksize" and len(set(spatial)) == 1
            parts.append(f"{word} {'×'.join(map(str, spatial[:1] if square else spatial))}")
    return [", ".join(parts)] if parts else []


def _lead_op(layer: Unit) -> Leaf:
    """Returns the op that a layer is named after: its main op, if it has one."""
    return max(layer.leaves(), key=lambda leaf: (leaf.main, leaf.notable))


def _step_names(layer: Unit) -> list[str]:
    """Names a layer's steps: an op by its type, and a scope of several ops by its own name."""
    steps = []
    for step in layer.children or [layer]:
        ops = [_step_name(leaf) for leaf in step.leaves() if leaf.notable]
        if len(ops) > 2 and step.name and not step.main:
            steps.append(re.sub(r"_\d+$", "", step.name.rpartition("/")[2]))
        else:
            # Equal ops in one step are alternatives, such as the arms of a branch.
            steps += [op for op, _ in itertools.groupby(ops)]
    if steps:
        runs = ((name, list(run)) for name, run in itertools.groupby(steps))
        return [step for name, run in runs for step in (run[:1] if name == _BATCH_NORM else run)]
    return list(dict.fromkeys(leaf.node.op for leaf in layer.leaves()))


def _step_name(leaf: Leaf) -> str:
    is_part = leaf.family == "math" and _BATCH_NORM_PART.search(leaf.name)
    return _BATCH_NORM if is_part else leaf.node.op


def _run_lengths(steps: list[str]) -> list[str]:
    """Replaces each run of equal steps by one entry, such as `Relu ×2`."""
    runs = ((step, len(list(group))) for step, group in itertools.groupby(steps))
    return [f"{step} ×{count}" if count > 1 else step for step, count in runs]


def _wrap(parts: list[str], separator: str, max_lines: int) -> list[str]:
    """Joins parts into lines that fit a box. An ellipsis stands for what is left over."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(separator) + len(part) <= _WIDTH - 4:
            lines[-1] += separator + part
        elif len(lines) == max_lines:
            lines[-1] += " …"
            break
        else:
            lines[-1:] = [*(line + separator.rstrip() for line in lines[-1:]), part]
    return lines


def name_of(unit: Unit) -> str:
    """Returns a unit's name, or else the name of the node or scope that says most about it."""
    if isinstance(unit, Leaf):
        return _layer_name(unit)
    if unit.name:
        return unit.name
    if unit.kind is Kind.REPEAT:
        return name_of(unit.children[0])
    if unit.kind is Kind.SLICE:
        return _range_name(unit.children)
    if unit.kind is Kind.LAYER:
        return _layer_name(_lead_op(unit))
    last = unit.children[-1]
    if name := dominant_scope(unit):
        return name
    if unit.main:
        return name_of(last)
    every = [leaf.name for leaf in unit.leaves()]
    outermost = Counter(name.partition("/")[0] for name in every).most_common(1)[0][0]
    return names.common_scope(every) or outermost


def dominant_scope(unit: Unit) -> str:
    """Returns the name of the scope that holds most of a group's main ops, if one does."""
    largest = max(unit.children, key=lambda child: child.main)
    return largest.name if 2 * largest.main > unit.main and not is_simple(largest) else ""


def _layer_name(lead: Leaf) -> str:
    return tidy_name(lead.layer_name)


def _relative_name(name: str, within: str) -> str:
    return name.removeprefix(f"{within}/") if within else name


def _range_name(copies: list[Unit], within: str = "") -> str:
    """Returns a name made of the first and the last unit's, as in `net/block_0 … block_9`."""
    start, end = copies[0], copies[-1]
    is_pair = len(copies) == 2
    if start.kind is Kind.CHAIN and not dominant_scope(start):
        start, end, is_pair = start.children[0], end.children[-1], False
    first, last = (_relative_name(name_of(copy), within) for copy in (start, end))
    if first == last:
        return first
    shared = names.common_scope([first, last])
    return f"{first}{', ' if is_pair else ' … '}{_relative_name(last, shared)}"


def _is_side_by_side(repeat: Unit) -> bool:
    """Returns whether a repeat's copies are parallel: the second does not read the first."""
    first = set(repeat.children[0].leaves())
    return not any(o in first for leaf in repeat.children[1].leaves() for o in leaf.predecessors)
