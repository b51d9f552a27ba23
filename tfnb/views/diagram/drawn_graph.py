"""Selects the graph, and the nodes of it, that a diagram draws."""

from collections import Counter
from dataclasses import dataclass, field

from tfnb import spelling
from tfnb.analysis.inference import Inference, infer, infer_model
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names, ports, remote, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, suggestion
from tfnb.model import boundary, roles
from tfnb.ops.tensor_info import TensorInfo
from tfnb.views.diagram.flatten import ShapeSources, flatten
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.picture import Note


@dataclass
class DrawnGraph:
    """The nodes to draw, as a graph of their own, with their inferred shapes.

    Attributes:
        graph: The nodes to draw.
        whole: The graph that they are from, which tells a hidden input from a missing one.
        outputs: The nodes to mark as results.
        inferred: The shapes of its nodes, but for those in `shape_sources`.
        notes: What has been left out so far.
        shape_sources: Where to find the shapes of the nodes that came from opened calls.
    """

    graph: Graph
    whole: Graph
    outputs: list[Node]
    inferred: InferredGraph
    notes: list[Note] = field(default_factory=list)
    shape_sources: ShapeSources = field(default_factory=dict)

    def info(self, node: str, port: int) -> TensorInfo:
        """Returns what is inferred about one output of a node."""
        inferred, name = self.shape_sources.get(node, (self.inferred, node))
        return inferred[names.join(name, port)]

    def multiply_adds(self, node: Node) -> int | None:
        """Returns a node's cost in multiply-adds, or None if that is unknown."""
        inferred, name = self.shape_sources.get(node.name, (self.inferred, node.name))
        return inferred.cost(inferred.graph[name]) if name in inferred.graph else 0


def select_graph(graph: Graph, options: Options) -> DrawnGraph:
    """Returns the nodes that the options ask for, or raises if a node or scope does not exist.

    A node or scope is looked for in the default picture first, and then in the whole graph.
    """
    stored = graph
    if options.function is not None:
        graph = bodies.body(graph, graph.function(options.function))
    candidates = [] if options.everything else [_select_model(graph, stored, options)]
    if not candidates or not _holds_target(candidates[0].graph, options):
        outputs = boundary.output_nodes(graph)
        candidates.append(
            DrawnGraph(
                graph, graph, outputs, infer(stored, options.input_shapes).of(options.function)
            )
        )
    if not _holds_target(candidates[-1].graph, options):
        raise _not_found_error(graph, [node for c in candidates for node in c.graph], options)
    return candidates[-1]


def _select_model(graph: Graph, stored: Graph, options: Options) -> DrawnGraph:
    """Returns the default selection: the model's nodes or one signature's, with calls opened."""
    notes, everything = [], spelling.arguments(everything=True)
    is_usual = options.function is None and options.signature is None
    inference = (infer_model if is_usual else infer)(stored, options.input_shapes)
    shape_sources: ShapeSources = {}
    signature = options.signature
    if signature is None and graph.library and options.function is None:
        signature = next(iter(graph.signatures), None)
    role_of = roles.roles(graph)
    if signature is not None:
        results = [spec.name for spec in graph.signature(signature).outputs.values()]
        part = _needed_for(graph, results)
        others = [name for name in graph.signatures if name != signature]
        also = f". Other signatures: {', '.join(others)}" if others else ""
        notes.append(Note(f"Signature {signature}{also}"))
    else:
        part = graph.with_nodes(roles.model_nodes(graph))
        results = [node.name for node in boundary.output_nodes(graph)]
        if aside := Counter(role for role in role_of.values() if role != roles.MODEL):
            counts = ", ".join(f"{count:,} {role}" for role, count in aside.most_common())
            notes.append(Note(f"Set aside: {counts} nodes", f"{everything} shows them"))
    whole = graph
    is_remote = any(node.op == remote.OP for node in part)
    if (graph.library or is_remote) and options.function is None:
        flat, opened, shape_sources = flatten(part, results, inference)
        if flat.by_name.keys() != part.by_name.keys():
            notes.append(
                Note(
                    f"This is the graph inside the {remote.OP} node", f"{everything} shows the node"
                )
                if is_remote
                else Note("Function calls, loops and branches are drawn opened up")
            )
            # What was a result or had no reader stays; what the functions left unused goes.
            waited_for = {name for node in part for name in node.sources}
            ends = [node.name for node in part if node.name not in waited_for]
            results = _every_result(part, flat, results, opened, inference)
            part = _needed_for(flat, results + ends)
            whole = graph.with_nodes([*flat, *graph])
    found = (part.by_name.get(names.node_of(name)) for name in results)
    return DrawnGraph(
        part,
        whole,
        list(dict.fromkeys(filter(None, found))),
        inference.of(options.function),
        notes,
        shape_sources,
    )


def _every_result(
    part: Graph, flat: Graph, results: list[str], opened: list[str], inference: Inference
) -> list[str]:
    """Returns the results in the opened graph, with the other outputs of each call.

    A result that is named by its node alone stands for all the outputs of a call.
    """
    calls = [name for name in results if name in part and name not in flat]
    extra = [
        names.join(name, port)
        for name in calls
        for port in range(1, len(ports.output_ports(part, part[name]) or ()))
    ]
    return opened + (flatten(part, extra, inference)[1] if extra else [])


def _needed_for(graph: Graph, tensors: list[str]) -> Graph:
    """Returns the part of a graph that some tensors need, or all of it if it has none of them."""
    before = walk.producers(graph)
    ends = [graph[name] for name in map(names.node_of, tensors) if name in graph]
    needed = walk.reachable(ends, before.__getitem__)
    return graph.with_nodes(node for node in graph if node in needed) if needed else graph


def _holds_target(graph: Graph, options: Options) -> bool:
    """Returns whether a graph has the node or scope that the options ask for, if any."""
    if options.around is not None:
        return options.around in graph
    scope = options.scope
    return scope is None or any(names.is_within(node.name, scope) for node in graph)


def _not_found_error(graph: Graph, nodes: list[Node], options: Options) -> TfnbError:
    """Returns the error for a missing node or scope, with a suggestion."""
    label = graph.origin.label
    if options.around is None:
        scopes = {scope for node in nodes for scope in names.scopes_of(node.name)}
        hint = suggestion(options.scope or "", sorted(scopes))
        return MissingKeyError(f"no scope {options.scope!r} in {label}{hint}")
    hint = suggestion(options.around, (node.name for node in nodes))
    for function in graph.library:
        if not options.function and any(node.name == options.around for node in function.nodes):
            hint = f"; it is in a function, so add {spelling.arguments(function=function.name)}"
    return MissingKeyError(f"no node {options.around!r} in {label}{hint}")
