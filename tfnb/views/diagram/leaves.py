"""Turns the nodes to draw into linked leaves."""

from tfnb.core import names, traits, walk
from tfnb.core.lite.ops import activation
from tfnb.core.node import Node
from tfnb.errors import counted
from tfnb.model import boundary
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.heads import LAYER_FAMILIES, mark_heads
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.picture import Note
from tfnb.views.diagram.units import Leaf, Link, Mark
from tfnb.views.diagram.windows import strides_of

MAIN_FAMILIES = (*LAYER_FAMILIES, "pooling", "signal", "custom")
_QUIET_FAMILIES = ("shape", "quantization", "control", "weight", "input")
_BRANCHING = frozenset({"Concat", "ConcatV2", "QuantizedConcat", "Split", "SplitV"})
_BRANCHING |= {"CONCATENATION", "SPLIT", "SPLIT_V"}
# These are main ops, since they mark a classifier's end or the heart of an attention layer.
_SOFTMAX_OPS = frozenset({"Softmax", "LogSoftmax", "SOFTMAX", "LOG_SOFTMAX"})
_MAX_MARKED = 16


def build(
    drawn_graph: DrawnGraph, folding: Folding, order: list[Node], options: Options
) -> list[Leaf]:
    """Returns a leaf for each node that is not folded, in execution order."""
    graph = drawn_graph.graph
    nodes = [node for node in order if node not in folding.folded]
    leaves = {node: Leaf(node, index) for index, node in enumerate(nodes)}
    for node in drawn_graph.outputs[:_MAX_MARKED]:
        if node in leaves:
            leaves[node].mark = Mark.OUTPUT
    leaf_named = {name: leaves.get(node) for name, node in graph.by_name.items()}
    missing: dict[str, Leaf] = {}
    for node, leaf in leaves.items():
        if node.op in traits.INPUT_OPS and boundary.is_input(node):
            leaf.mark = Mark.INPUT
        elif folding.is_lookup(node):
            leaf.family = "matrix"
        wanted: list[tuple[str, int | None]] = [*map(names.split, node.inputs)]
        if node.control_inputs:
            wanted += ((name, None) for name in node.control_inputs)
        for name, port in wanted:
            if source := leaf_named.get(name):
                leaf.links.append(Link(source, port, source.order >= leaf.order))
            elif name not in leaf_named and name not in drawn_graph.whole:
                absent = missing.setdefault(name, Leaf(Node(name, ""), -1, Mark.MISSING))
                leaf.links.append(Link(absent, port))
    found = [*missing.values(), *leaves.values()]
    if options.around is not None:
        centre = leaves[graph[options.around]]
        return _with_neighbours(drawn_graph, found, _neighbourhood(found, centre, options))
    if options.scope is not None:
        inside = {leaf for leaf in found if names.is_within(leaf.name, options.scope)}
        return _with_neighbours(drawn_graph, found, inside)
    return found


def _neighbourhood(leaves: list[Leaf], centre: Leaf, options: Options) -> set[Leaf]:
    """Returns the leaves within `radius` steps upstream or downstream of `centre`."""
    predecessors = {leaf: [link.source for link in leaf.links] for leaf in leaves}
    near = {centre: None}
    directions = (predecessors, walk.invert_edges(predecessors))
    fronts = [[centre], [centre]]
    for _ in range(min(options.radius, len(leaves))):
        for side, edges in enumerate(directions):
            reached = (other for leaf in fronts[side] for other in edges[leaf])
            fronts[side] = [other for other in dict.fromkeys(reached) if other not in near]
            near |= dict.fromkeys(fronts[side])
    return set(near)


def _with_neighbours(drawn_graph: DrawnGraph, leaves: list[Leaf], inside: set[Leaf]) -> list[Leaf]:
    """Returns the leaves of a part, and the first few that it exchanges tensors with.

    Those neighbours are marked as outside the part.
    """
    feeding = [link.source for leaf in leaves if leaf in inside for link in leaf.links]
    reading = [leaf for leaf in leaves if any(link.source in inside for link in leaf.links)]
    outside: set[Leaf] = set()
    for side in (feeding, reading):
        others = [leaf for leaf in dict.fromkeys(side) if leaf not in inside]
        outside.update(others[:8])
        if others[8:]:
            drawn_graph.notes.append(
                Note(f"Not shown: {counted(len(others[8:]), 'more neighbour')}")
            )
    for leaf in outside:
        leaf.mark = Mark.MISSING if leaf.mark is Mark.MISSING else Mark.OUTSIDE
    both = inside | outside
    kept = [leaf for leaf in leaves if leaf in both]
    for leaf in kept:
        allowed = inside if leaf in outside else both
        leaf.links = [link for link in leaf.links if link.source in allowed]
    return kept


def classify(leaves: list[Leaf]) -> None:
    """Sets `main` and `notable` on each leaf."""
    for leaf in leaves:
        node = leaf.node
        if leaf.family in MAIN_FAMILIES or node.op in _SOFTMAX_OPS:
            leaf.main = int(not leaf.mark or leaf.mark not in (Mark.MISSING, Mark.OUTSIDE))
        if leaf.family not in _QUIET_FAMILIES:
            leaf.notable = 1
        elif node.op in _BRANCHING:  # Shapes are split and joined too, as integers.
            leaf.notable = int(node.attrs.get("T") not in ("int32", "int64"))
        elif node.op in traits.INPUT_OPS:  # An input with no mark is one of very many.
            leaf.notable = int(boundary.is_input(node) and not leaf.mark)


def annotate(folding: Folding, leaves: list[Leaf]) -> None:
    """Sets the other attributes of each leaf, by which an overview finds structure."""
    for leaf in leaves:
        sources: dict[Leaf, None] = {}
        for source, _, is_back, is_side in leaf.links:
            if not (is_back or is_side or source in sources):
                sources[source] = None
                source.successors.append(leaf)
        leaf.predecessors = tuple(sources)
    mark_heads(leaves)
    known: dict[object, tuple[int, int]] = {}
    for leaf in leaves:
        node = leaf.node
        if (key := (node.op_config, leaf.mark, leaf.is_head, leaf.main)) not in known:
            form = hash((node.op, activation(node), leaf.mark, leaf.is_head))
            known[key] = form, hash((form, str(strides_of(node) if leaf.main else None)))
        leaf.form, leaf.pattern = known[key]
        if leaf.main:
            leaf.weights = tuple([f.weight.name for f in folding.inputs(node) if f.weight])


def mark_side_links(drawn_graph: DrawnGraph, leaves: list[Leaf]) -> None:
    """Marks the links from a setting, mask or style that is fed to layers at many depths.

    Grouping ignores these links, which would hide the layers' structure.
    """
    settings = _setting_inputs(drawn_graph, leaves)
    above: dict[Leaf, int] = {}  # The most main ops on any path to a leaf.
    fed_at: dict[Leaf, set[int]] = {}
    for leaf in leaves:
        deepest, shallow = 0, []
        for source, _, is_back, _ in leaf.links:
            if not is_back:
                if (depth := above[source] + source.main) > deepest:
                    deepest = depth
                elif not depth:
                    shallow.append(source)
        above[leaf] = deepest
        for source in shallow if deepest or leaf.main else ():
            fed_at.setdefault(source, set()).add(deepest)
    for leaf in reversed(leaves):
        if not above[leaf] and not leaf.main:
            for link in leaf.links:
                fed_at.setdefault(link.source, set()).update(fed_at.get(leaf, ()))
    sides = {source for source, depths in fed_at.items() if len(depths) > 3}
    both = settings | sides
    for leaf in leaves if both else ():
        # A first layer's input is the data itself, even where later layers read it too.
        is_first = not above[leaf] and (leaf.main or 0 in fed_at.get(leaf, ()))
        aside = settings if is_first or leaf in sides else both
        leaf.links = [x._replace(is_side=True) if x.source in aside else x for x in leaf.links]


def unmark_crowded_inputs(leaves: list[Leaf]) -> None:
    """Unmarks the inputs if there are very many, as with a table's columns.

    They can then join groups.
    """
    inputs = [leaf for leaf in leaves if leaf.mark and leaf.mark is Mark.INPUT]
    if len(inputs) > _MAX_MARKED:
        for leaf in inputs:
            leaf.mark = None


def _setting_inputs(drawn_graph: DrawnGraph, leaves: list[Leaf]) -> set[Leaf]:
    """Returns the inputs that are settings, such as `keep_prob` and `is_training`.

    These reach many layers but are not the data.
    """
    inputs = [leaf for leaf in leaves if leaf.node.op in traits.PLACEHOLDER_OPS]
    specs = {leaf: boundary.spec_of(drawn_graph.graph, leaf.node) for leaf in inputs}
    shaped = any(len(spec.shape.dims or ()) > 1 for spec in specs.values())
    return {
        leaf
        for leaf, spec in specs.items()
        if spec.dtype == "bool" or (shaped and spec.dtype != "string" and not spec.shape.dims)
    }
