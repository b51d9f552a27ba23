"""Writes the text in each box and on each frame."""

import itertools
from collections import Counter
from dataclasses import replace

from tfnb.analysis.weights import weight_of
from tfnb.core import bodies, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.lite import ops as lite_ops
from tfnb.core.node import Node, OpConfig
from tfnb.core.shape import Shape
from tfnb.errors import counted
from tfnb.model import boundary
from tfnb.views import formatting
from tfnb.views.diagram import lite_lines
from tfnb.views.diagram.caveats import caveat
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.expansion import is_simple
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.operands import Operands, shape_text
from tfnb.views.diagram.picture import Box, Frame
from tfnb.views.diagram.scopes import tidy_name
from tfnb.views.diagram.steps import lead_of, lead_op, rank, steps_of
from tfnb.views.diagram.units import Kind, Leaf, Mark, Unit
from tfnb.views.diagram.windows import window_lines, window_of

_WIDTH = 30
_MAX_DETAILS = 6
# A closed group takes the first of these that any op in it has.
_HELD_MARKS = (Mark.MISSING, Mark.OUTPUT, Mark.INPUT)


class Labeller:
    """Makes the labelled box or frame for each unit."""

    def __init__(self, drawn_graph: DrawnGraph, folding: Folding, is_overview: bool) -> None:
        self.is_overview = is_overview
        self.drawn_graph = drawn_graph
        self.graph = graph = drawn_graph.graph
        self.folding = folding
        self._operands = Operands(drawn_graph)
        self._boxes: dict[tuple[Unit, Kind, str], Box] = {}
        self._calls: dict[OpConfig, list[str]] = {}
        self._caveats: dict[Unit, str] = {}
        self._shown: dict[tuple[Leaf, ...], list[Node]] = {}
        back_edges = (node.name for node in walk.with_op(graph, traits.BACK_EDGE_OPS))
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
        box.leaves_by_copy = list(map(tuple, copies))
        if not box.is_group:
            leads = [lead_of(leaves).node for leaves in copies]
            own = self._window_lines(leads[: box.copies])
            box.details = [line for line in box.details if line not in own]
            box.details += self._window_lines(leads)

    def _window_lines(self, nodes: list[Node]) -> list[str]:
        return window_lines([window_of(self.drawn_graph, node) for node in nodes])

    def _nodes(self, leaves: tuple[Leaf, ...]) -> list[Node]:
        """Returns the nodes that some leaves show: the main ops first, and folded weights last."""
        if leaves not in self._shown:
            ranked = sorted(leaves, key=rank, reverse=True)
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
        box.remark = _arrangement(unit) if len(copies) > 1 else ""
        box.leaves_by_copy, box.nodes_of = [unit.leaves()], self._nodes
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
            own = [leaf.node for leaf in unit.leaves()]
            nodes = self.folding.with_folded(own)
            parameters = _parameters(self.graph, nodes)
            totals = counted(len(nodes), "node")
            totals += f", {formatting.amount(parameters)} params" if parameters else ""
            if box.is_group:
                box.details.append(totals)
            ops = Counter([node.op for node in own])
            box.tooltip = [full_name, totals, *(f"{n:,} {op}" for op, n in ops.most_common(8))]
        return box

    def frame(self, unit: Unit, contents: list[Box | Frame], within: str) -> Frame:
        """Returns the frame for an open group, which is itself in the scope `within`."""
        if unit.kind is Kind.REPEAT:
            copies = unit.children
            if unit not in self._caveats:
                self._caveats[unit] = caveat(copies, self.folding, self._operands)
            how = _arrangement(unit)
            return Frame(
                _range_name(copies, within), contents, how, len(copies), self._caveats[unit]
            )
        entered = {unit.name, *names.scopes_of(unit.name)} - {within, *names.scopes_of(within)}
        loops = entered & self.loops
        return Frame(_relative_name(name_of(unit), within), contents, "loop" if loops else "")

    def _op_box(self, leaf: Leaf) -> Box:
        node = leaf.node
        if leaf.mark is Mark.MISSING:
            return Box("missing", node.name, "missing", tooltip=[node.name], mark=leaf.mark)
        name = self.drawn_graph.stands_for.get(node.name, node.name)
        box = Box(self._title(node), name, self._family(leaf), mark=leaf.mark)
        attrs = self.drawn_graph.with_stored_functions(node).attrs
        is_lite = lite_ops.TENSOR_NAMES in attrs
        keys = (key for key in attrs if not (is_lite and key in lite_ops.BOOKKEEPING))
        stated = (f"{key} = {formatting.value(attrs[key])}" for key in itertools.islice(keys, 12))
        folded = self.folding.inputs(node)
        sources = (f"{self._operands.port_name(node, f)} ← {f.source.name}" for f in folded[:12])
        box.tooltip = [name, *filter(None, [node.device]), *sources, *stated]
        box.details = self.details(leaf)
        if is_lite and leaf.mark is not Mark.OUTSIDE and (fused := lite_ops.activation(node)):
            box.steps = [f"→ {fused}"]
        return box

    def _family(self, leaf: Leaf) -> str:
        return "control" if leaf.node.op in self.graph.functions else leaf.family

    def details(self, leaf: Leaf) -> list[str]:
        """Returns the lines of weights, shapes and settings in the box of one op."""
        if leaf.mark and leaf.mark in (Mark.MISSING, Mark.OUTSIDE):
            return []
        node, is_input = leaf.node, self._family(leaf) == "input"
        lines = [f"key {key}" for key in self.drawn_graph.keys.get(node.name, ())]
        if weight := weight_of(self.graph, node):
            lines.append(self._operands.weight_line(str(weight.dtype), weight))
        elif is_input or leaf.mark is Mark.OUTPUT:
            is_source = is_input or not leaf.links
            count = len(ports.output_ports(self.graph, node) or [None]) if is_source else 1
            for port in range(min(count, 4)):
                spec = boundary.spec_of(self.graph, node, port)
                dims = self.drawn_graph.info(node.name, port).dims
                shape = spec.shape if dims is None else Shape(dims)
                said = [spec.dtype, "" if shape.dims is None else shape_text(shape)]
                lines += filter(None, [" ".join(filter(None, said))])
        if node.op_config not in self._calls:
            self._calls[node.op_config] = self._function_lines(node)
        lines += self._calls[node.op_config]
        lines += self._operands.lines(node, self.folding.inputs(node)[: 4 * _MAX_DETAILS])
        if len(lines) > _MAX_DETAILS:
            lines[_MAX_DETAILS - 1 :] = [f"and {len(lines) - _MAX_DETAILS + 1} more"]
        lines += self._window_lines([node])
        if lite_ops.TENSOR_NAMES in node.attrs:
            lines += [*lite_lines.options(node), *lite_lines.scale(node)]
        return lines

    def _title(self, node: Node) -> str:
        """Returns a node's op, or TensorFlow Lite's words for a node that is no op in its file."""
        is_stand_in = node.name in self.drawn_graph.stands_for or node.op in lite_ops.STAND_IN_OPS
        return (
            lite_lines.TITLES.get(node.op, node.op)
            if is_stand_in and self.graph.origin.lite
            else node.op
        )

    def _function_lines(self, node: Node) -> list[str]:
        """Returns a line for each function of a node, such as `body: double` or `calls swish`."""
        node = self.drawn_graph.with_stored_functions(node)
        if parts := bodies.parts(node):
            in_order = sorted(parts, key=lambda label: label != "cond")
            return [f"{label}: {parts[label].name}" for label in in_order]
        return [f"calls {name}" for name in bodies.functions_used(self.graph, node)]

    def _layer_box(self, copies: list[Unit]) -> Box:
        leads = list(map(lead_op, copies))
        before, title, after = steps_of(copies[0])
        box = Box(title, name_of(copies[0]), leads[0].family)
        box.steps = _wrap([f"{step} →" for step in before], " ", 3)
        box.title_at = len(box.steps)
        box.steps += _wrap([f"→ {step}" for step in after], " ", 3)
        firsts = ((lead.node, self.folding.learnt_inputs(lead.node)[:1]) for lead in leads)
        lines = [line for node, first in firsts for line in self._operands.lines(node, first)]
        if len(set(lines)) > 1:
            box.details = lines if len(lines) < 6 else [*lines[:2], "…", *lines[-2:]]
        else:
            box.details = lines[:1]
        box.details += self._window_lines([lead.node for lead in leads])
        return box

    def _group_box(self, unit: Unit) -> Box:
        leaves = unit.leaves()
        ranked = [x for x in leaves if x.main] or [x for x in leaves if x.notable] or leaves
        ops = Counter([leaf.node.op for leaf in ranked]).most_common()
        listed = [f"{count} {op}" if count > 1 else op for op, count in ops[:4]]
        name = name_of(unit)
        is_named = unit.kind is Kind.SCOPE
        title = name.rpartition("/")[2] if is_named else counted(unit.size, "op")
        commonest = next(leaf for leaf in ranked if leaf.node.op == ops[0][0])
        box = Box(title, name, commonest.family, is_group=True)
        box.steps = _wrap([*listed, "…"] if len(ops) > 4 else listed, ", ", 3)
        marks = {leaf.mark for leaf in leaves}
        box.mark = next((mark for mark in _HELD_MARKS if mark in marks), None)
        keyed = self.drawn_graph.keys
        keys = (key for leaf in (leaves if keyed else ()) for key in keyed.get(leaf.name, ()))
        box.details = _wrap([f"key {key}" for key in keys], ", ", 2)
        return box


def _parameters(graph: Graph, nodes: list[Node]) -> int:
    """Returns the number of parameters that some nodes hold."""
    configs = [node.op_config for node in nodes]
    examples = dict(zip(configs, nodes, strict=True))
    weights = ((weight_of(graph, examples[c]), count) for c, count in Counter(configs).items())
    return sum(weight.parameters * count for weight, count in weights if weight)


def _wrap(parts: list[str], separator: str, max_lines: int) -> list[str]:
    """Joins parts into lines that fit a box. An ellipsis stands for what is left over."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(separator) + len(part) <= _WIDTH:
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
        return _layer_name(lead_op(unit))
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


def _arrangement(repeat: Unit) -> str:
    """Returns how a repeat's copies are arranged: in series if the second reads the first."""
    first = set(repeat.children[0].leaves())
    reads = any(o in first for leaf in repeat.children[1].leaves() for o in leaf.predecessors)
    return "in series" if reads else "side by side"
