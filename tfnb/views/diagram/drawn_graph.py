"""Selects the graph, and the nodes of it, that a diagram draws."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from tfnb import spelling
from tfnb.analysis.inference import infer, infer_model
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names, ports, remote, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, suggestion
from tfnb.model import boundary, roles
from tfnb.model.choose import usual_model
from tfnb.model.flat import offered
from tfnb.ops.tensor_info import TensorInfo
from tfnb.views import formatting
from tfnb.views.diagram import as_written, targets
from tfnb.views.diagram.opener import Opener, ShapeSources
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
        model: The graph whose nodes and functions are drawn: the flat model, or the stored graph.
        stands_for: The loop, or its output, behind each node that is only there to draw a loop.
        keys: The signature's keys for each node that gives one of its inputs or outputs.
        function_sources: The user's name for each function that the flat model has copied.
        around: The full name of the node that was asked for.
        scope: The full name of the scope that was asked for.
    """

    graph: Graph
    whole: Graph
    outputs: list[Node]
    inferred: InferredGraph
    model: Graph
    notes: list[Note] = field(default_factory=list)
    shape_sources: ShapeSources = field(default_factory=dict)
    stands_for: Mapping[str, str] = field(default_factory=dict)
    keys: Mapping[str, list[str]] = field(default_factory=dict)
    function_sources: Mapping[str, str] = field(default_factory=dict)
    around: str | None = None
    scope: str | None = None

    def info(self, node: str, port: int) -> TensorInfo:
        """Returns what is inferred about one output of a node."""
        inferred, name = self.shape_sources.get(node, (self.inferred, node))
        return inferred[names.join(name, port)]

    def with_stored_functions(self, node: Node) -> Node:
        """Returns a node whose loop or branch functions have the names that the user gave them."""
        parts, sources = bodies.parts(node).items(), self.function_sources
        stored = {label: FunctionRef(sources[f.name]) for label, f in parts if f.name in sources}
        return bodies.with_parts(node, stored) if stored else node

    def multiply_adds(self, node: Node) -> int | None:
        """Returns a node's cost in multiply-adds, or None if that is unknown."""
        inferred, name = self.shape_sources.get(node.name, (self.inferred, node.name))
        return inferred.cost(inferred.graph[name]) if name in inferred.graph else 0


def select_graph(graph: Graph, options: Options) -> DrawnGraph:
    """Returns the nodes that the options ask for, or raises if a node or scope does not exist.

    A node or scope is looked for in the default picture first, and then in the whole graph. Failing
    that, its name is resolved by `targets`.
    """
    candidates = _candidates(graph, options)
    default, notes = candidates[0], []
    if _holds_target(candidates[-1].graph, options):
        if options.scope and (note := targets.layer_note(default.graph, options.scope)):
            notes.append(note)
    else:
        given, options = options.around or options.scope or "", _resolved(default, options)
        candidates = _candidates(graph, options)
        if not _holds_target(candidates[-1].graph, options):
            raise _not_found_error(graph, [node for c in candidates for node in c.graph], options)
        if (meant := options.around or options.scope or "") != names.node_of(given):
            notes.append(Note(f"{given!r} is taken as {meant!r}"))
    found = candidates[-1]
    return replace(found, notes=notes + found.notes, around=options.around, scope=options.scope)


def _resolved(default: DrawnGraph, options: Options) -> Options:
    """Returns the options with the full name of their node or scope, if one can be found."""
    drawn = default.graph
    if options.around is None:
        return replace(
            options, scope=targets.scope_named(drawn, options.scope or "") or options.scope
        )
    model = default.model if options.function is None else drawn
    return replace(
        options, around=targets.node_named(drawn, model, options.around, options.signature)
    )


def _candidates(graph: Graph, options: Options) -> list[DrawnGraph]:
    """Returns the default picture's nodes, and all nodes too if it lacks the node or scope."""
    stored = graph
    if options.function is not None:
        if (
            options.function not in stored.functions
            and options.function in usual_model(stored).functions
        ):
            stored = usual_model(stored)
        graph = bodies.body(stored, stored.function(options.function))
    candidates = [] if options.everything else [_select_model(graph, stored, options)]
    if not candidates or not _holds_target(candidates[0].graph, options):
        inferred = infer(stored, options.input_shapes).of(options.function)
        plain, keys = _plain(graph), _keys(graph, options)
        candidates.append(
            DrawnGraph(plain, plain, boundary.output_nodes(graph), inferred, stored, keys=keys)
        )
    return candidates


def _select_model(graph: Graph, stored: Graph, options: Options) -> DrawnGraph:
    """Returns the default selection: the model's nodes, with its loops and branches opened."""
    everything = spelling.arguments(everything=True)
    is_whole_graph = options.function is None
    is_written = is_whole_graph and as_written.keeps_calls(stored, options)
    model = usual_model(stored, options.signature) if is_whole_graph and not is_written else stored
    shown = model if is_whole_graph else graph
    inference = (infer_model if is_whole_graph else infer)(model, options.input_shapes)
    signature = next(iter(model.signatures), None) if is_whole_graph else None
    if options.only_needed:
        results, notes = list(options.outputs), []
        part = _needed_for(shown, results)
    elif model.origin.lite:  # Every op runs, even one that no output needs.
        part, notes = shown, [_signature_note(stored, signature)] if signature else []
        given = (
            spec.name for entry in model.origin.lite.entries.values() for spec in entry.outputs
        )
        ends = [tensor for tensor in map(names.with_port, given) if names.node_of(tensor) in shown]
        results = [*options.outputs] or ends or [n.name for n in boundary.output_nodes(shown)]
    elif signature is not None and (model.library or model.origin.flattening):
        results = [spec.name for spec in model.signature(signature).outputs.values()]
        fed = [spec.name for spec in model.signature(signature).inputs.values()]
        part, notes = _needed_for(model, results + fed), [_signature_note(stored, signature)]
    else:
        part, notes = roles.model_part(shown), []
        results = [*options.outputs] or [node.name for node in boundary.output_nodes(shown)]
        if aside := Counter(roles.machinery(shown).values()):
            counts = ", ".join(f"{count:,} {role}" for role, count in aside.most_common())
            notes.append(Note(f"Set aside: {counts} nodes", f"{everything} shows them"))
    flattening = model.origin.flattening
    sources = flattening.function_sources if flattening and not stored.origin.flattening else {}
    part = _plain(part)
    whole = _plain(shown) if shown is graph else part.with_nodes([*shown, *graph])
    is_closed = is_whole_graph and as_written.keeps_functions(part, options)
    opener = Opener(part, inference, flattening, is_closed)
    is_remote = remote.OP in walk.op_counts(part)
    if is_whole_graph and (stored.library or is_remote):
        opened = part.with_nodes(opener.nodes())
        if is_remote and opened.by_name.keys() != part.by_name.keys():
            notes.append(
                Note(
                    f"This is the graph inside the {remote.OP} node", f"{everything} shows the node"
                )
            )
        elif not opened.by_name.keys() <= stored.by_name.keys():
            what = "Function calls" if is_closed else "Function calls, loops and branches"
            notes.append(Note(f"{what} are drawn opened up", f"{everything} shows them as stored"))
        if is_closed and (note := as_written.note(part, sources)):
            notes.append(note)
        # What was an input or a result or had no reader stays; what the functions left unused goes.
        waited_for = {name for node in part for name in node.sources}
        ends = [
            node.name for node in part if node.name not in waited_for or boundary.is_input(node)
        ]
        ends += opener.conditions
        results = list(map(opener.resolve, _with_every_port(part, opened, results)))
        part, whole = _needed_for(opened, results + ends), part.with_nodes([*opened, *whole])
    found = (part.by_name.get(names.node_of(name)) for name in results)
    return DrawnGraph(
        part,
        whole,
        list(dict.fromkeys(filter(None, found))),
        inference.of(options.function),
        model,
        notes,
        opener.shape_sources,
        opener.stands_for,
        _keys(model, options, opener.resolve),
        sources,
    )


def _plain(graph: Graph) -> Graph:
    """Returns a graph in which only the top-level nodes can be looked up."""
    return graph.with_origin(flattening=None) if graph.origin.flattening else graph


def _signature_note(stored: Graph, signature: str) -> Note:
    """Returns the note that names the signature or saved function drawn, and the others."""
    kind = "signature" if signature in stored.signatures else "function"
    others = [name for name in offered(stored) if name != signature]
    if not others:
        return Note(f"{kind.title()} {signature}")
    listed = ", ".join(formatting.first_lines(others, 12))
    which = spelling.parameter("signature")
    return Note(f"{kind.title()} {signature}. Other {kind}s: {listed}", f"{which} picks one")


def _keys(
    graph: Graph, options: Options, resolve: Callable[[str], str] = str
) -> dict[str, list[str]]:
    """Returns the signature's keys by the node that gives each tensor, as `resolve` finds it."""
    signature = graph.signatures.get(options.signature or next(iter(graph.signatures), ""))
    keys: dict[str, list[str]] = {}
    if signature and options.function is None:
        for key, spec in (*signature.inputs.items(), *signature.outputs.items()):
            keys.setdefault(names.node_of(resolve(spec.name)), []).append(key)
    return keys


def _with_every_port(part: Graph, opened: Graph, results: list[str]) -> list[str]:
    """Returns the results, with the other outputs of each opened node that is named alone."""
    return results + [
        names.join(name, port)
        for name in results
        if name in part and name not in opened
        for port in range(1, len(ports.output_ports(part, part[name]) or ()))
    ]


def _needed_for(graph: Graph, tensors: list[str]) -> Graph:
    """Returns the part of a graph that some tensors need, or all of it if it has none of them."""
    before = walk.producers(graph)
    ends = [graph[name] for name in map(names.node_of, tensors) if name in graph]
    needed = walk.reachable(ends, before.__getitem__)
    is_whole = len(needed) in (0, len(graph))
    return graph if is_whole else graph.with_nodes(node for node in graph if node in needed)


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
