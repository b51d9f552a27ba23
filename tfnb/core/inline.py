"""Replaces each function call by the function's nodes."""

from collections import deque
from collections.abc import Collection, Iterable

from tfnb.core import bodies, edits, limits, ports, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.names import Namer
from tfnb.core.node import Node
from tfnb.core.splice import scope_for, splice
from tfnb.errors import TfnbError, counted

_MAX_COPIED_EDGES = 1000


def inline_calls(
    graph: Graph,
    kept: Collection[str],
    unique_name: Namer | None = None,
    *,
    only: Collection[str] | None = None,
) -> Graph:
    """Returns the graph with its own calls inlined, and the calls in those.

    Loops and branches stay. New nodes get their names from `unique_name`, if it is given.
    `only` limits it to the calls of those names.

    A call that is `kept` leaves a node of its name that passes on its results. Any other leaves a
    NoOp, for what waited for it.
    """
    chosen = [node for node in graph if only is None or node.name in only]
    check_copies(graph, chosen)
    editor = Editor(graph)
    if unique_name:
        unique_name.taken.update(graph.by_name)
        editor.unique_name = unique_name
    has_flow = any(node.op in traits.CONTROL_FLOW_OPS for node in (*graph, *graph.library.nodes))
    pending = deque((node.name, tuple[str, ...]()) for node in chosen)
    while pending:
        name, inside = pending.popleft()
        if target := bodies.callee(graph, editor[name]):
            check_nesting(target.name, inside)
            added = _inline(editor, graph, editor[name], target, name in kept, has_flow)
            pending += ((other, (*inside, target.name)) for other in added)
            check_size(editor.unique_name)
    return editor.graph()


def check_nesting(function: str, inside: Collection[str]) -> None:
    """Raises if a function cannot be inlined from inside some others."""
    if function in inside:
        raise TfnbError(f"function {function!r} calls itself, so it cannot be inlined")
    limits.CALL_DEPTH.check(len(inside) + 1, f"calling {function!r}")


def check_size(unique_name: Namer) -> None:
    """Raises if inlining has named too many nodes."""
    limits.NODES.check(len(unique_name.taken), "the graph with its calls inlined")


def check_copies(
    graph: Graph, nodes: Iterable[Node], targets: bodies.Targets | None = None
) -> None:
    """Raises if inlining what is behind some nodes would copy functions too often."""
    copies = bodies.count_copied_nodes(graph, nodes, targets)
    limits.COPIED_NODES.check(copies, f"inlining calls into {copies:,} more nodes")


def _inline(
    editor: Editor, graph: Graph, call: Node, target: FunctionRef, is_kept: bool, has_flow: bool
) -> list[str]:
    """Replaces one call by its function's nodes, and returns their names."""
    function = graph.function(target.name)
    body, scope = bodies.body(graph, function, target.attrs), scope_for(call)
    arguments = bodies.arguments(body)
    if len(arguments) != len(call.inputs):
        takes = counted(len(arguments), "argument")
        raise TfnbError(f"{call.name!r} calls {function.name!r}, which takes {takes}, wrongly")
    # Nothing in a call starts before all its inputs are there. That keeps its constants in the
    # caller's loop, and out of a branch that is not taken.
    pairs = zip(call.inputs, arguments, strict=True) if has_flow else ()
    arrivals = [editor.add(f"{call.name}/input", "Identity", t, T=a.attrs["T"]) for t, a in pairs]
    start = Node(
        editor.unique_name(f"{call.name}/start"),
        "NoOp",
        control_inputs=[*arrivals, *call.control_inputs],
    )
    editor.put(start)
    nodes, results = splice(body, scope, call.inputs, editor.unique_name)
    if "" in results:
        raise TfnbError(f"function {function.name!r} does not say what all its results are")
    inner = {node.name for node in nodes.values()}
    for node in nodes.values():
        # Keras compiles a grouped convolution with XLA. Without that, TensorFlow's optimizer would
        # fuse it with its bias into an op that has no such kernel, unless it is told to keep it.
        if node.op in ("Conv2D", "Conv3D") and call.attrs.get("_XlaMustCompile"):
            node = node.replace(attrs={"_grappler_do_not_remove": True})
        if inner.isdisjoint(node.sources):
            node = node.replace(control_inputs=[start.name])
        editor.put(edits.restrict_colocation(node, ()).replace(device=node.device or call.device))
    effects = [nodes[name].name for name in bodies.effects(body, function)]
    dtypes = tuple(port.dtype for port in ports.output_ports(graph, call) or ())
    if len(dtypes) != len(results):
        gives = counted(len(results), "result")
        raise TfnbError(f"{call.name!r} calls {function.name!r}, which gives {gives}, wrongly")
    ends = [
        editor.put(
            Node(
                editor.unique_name(f"{call.name}/output"),
                "Identity",
                [result],
                {"T": dtype},
                control_inputs=[start.name, *effects],
            )
        )
        for result, dtype in zip(results, dtypes, strict=True)
    ]
    if not is_kept:  # One that is kept may be fed, so its readers go on reading it.
        editor.redirect(call.name, dict(enumerate(ends)))
    editor.put(_stand_in(call.name, ends if is_kept else [], dtypes, [start.name, *effects]))
    return [node.name for node in nodes.values()]


def _stand_in(name: str, results: list[str], dtypes: tuple[object, ...], after: list[str]) -> Node:
    """Returns the node that keeps a call's name: it passes on the results, or else only waits."""
    if len(results) == 1:
        return Node(name, "Identity", results, {"T": dtypes[0]})
    if results:
        return Node(name, "IdentityN", results, {"T": dtypes})
    return Node(name, "NoOp", control_inputs=after)


def without_result_identities(graph: Graph, original: Collection[str]) -> Graph:
    """Bypasses the Identity nodes that tracing and inlining put around results."""
    editor = Editor(graph)
    for node in editor:
        if _wraps_result(node, original) and not node.control_inputs:
            readers = editor.readers(node.name)
            if not any(node.name in reader.control_inputs for reader in readers):
                editor.redirect(node.name, {0: node.inputs[0]})
                editor.remove(node.name)
    return editor.graph()


def without_call_plumbing(graph: Graph, original: Collection[str]) -> Graph:
    """Bypasses the Identity and NoOp nodes that tracing and inlining put around calls.

    The result of a call that has effects keeps one Identity, which waits for those effects.
    """
    graph = without_result_identities(graph, original)
    if not any(node.control_inputs and node.name not in original for node in graph):
        return graph
    editor = Editor(graph)
    for node in editor:
        readers = editor.readers(node.name)
        is_few = len(readers) * len(node.control_inputs) <= _MAX_COPIED_EDGES
        if node.name in original or not (readers and is_few):
            continue
        only_wrapped = all(_wraps_result(reader, original) for reader in readers)
        if node.op == "NoOp" or (_wraps_result(node, original) and only_wrapped):
            editor.bypass(node.name)
    return editor.graph()


def _wraps_result(node: Node, original: Collection[str]) -> bool:
    """Returns whether a node is an Identity that tracing or inlining put around a result."""
    last = node.name.rpartition("/")[2].rstrip("_0123456789")
    is_identity = node.op == "Identity" and bool(node.inputs)
    return is_identity and node.name not in original and last in ("Identity", "output")
