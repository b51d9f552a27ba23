"""Lists what would make TensorFlow refuse a graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tfnb.analysis import check_calls, check_loops, check_ops
from tfnb.analysis.inference import infer
from tfnb.core import bodies, garbage_collection, names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.node import Node
from tfnb.display import Displayable
from tfnb.errors import TfnbError, listing, suggestion
from tfnb.model import assets, initializers
from tfnb.model.load import Model, load
from tfnb.model.variables import variables

# Finding near names is slow on a large graph, and a few say enough.
_MAX_SUGGESTIONS = 10


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault that `check` found.

    Attributes:
        kind: What sort of fault it is, such as `missing input` or `dtype clash`.
        node: The name of the node that has it.
        function: The library function that the node is in, or None in the top-level graph.
        message: What is wrong, in words that follow the node's name.
    """

    kind: str
    node: str
    function: str | None
    message: str

    def __str__(self) -> str:
        where = f" in function {self.function!r}" if self.function else ""
        return f"{self.kind}: {self.node!r}{where} {self.message}"


@dataclass(frozen=True)
class Report(Displayable, view="check"):
    """The problems that `check` found in a model.

    Attributes:
        name: What messages call the model.
        problems: Each has a `kind`, a `node`, a `function` and a `message`.
    """

    name: str
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        """Whether there are no problems."""
        return not self.problems


@garbage_collection.paused()
def check(model: Model) -> Report:
    """Lists what would make TensorFlow refuse a graph, in its function bodies too.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.

    Returns:
        A `Report`, whose `ok` is true if its `problems` are none.

    Raises:
        TfnbError: The model cannot be loaded. A fault in a graph that loads is reported, and not
            raised.

    Example:
        >>> import tfnb
        >>> graph = tfnb.load("tfadd")
        >>> tfnb.check(graph).ok
        True
        >>> tfnb.check(graph.with_nodes(graph.nodes[1:])).problems[0].kind
        'missing input'
    """
    graph = require_tensorflow(load(model))
    problems = [
        Problem(kind, node, function, message)
        for function, part in bodies.graph_and_bodies(graph)
        for kind, node, message in _faults(part)
    ]
    for name, count in Counter(function.name for function in graph.library).items():
        if count > 1:
            problems.append(Problem("duplicate name", name, None, f"names {count} functions"))
    for name, signature in graph.signatures.items():
        for spec in (*signature.inputs.values(), *signature.outputs.values()):
            if names.node_of(spec.name) not in graph:
                message = f"is in signature {name!r} but not in the graph"
                problems.append(Problem("missing input", spec.name, None, message))
    for table in initializers.empty_tables(graph):
        problems.append(Problem("empty table", table.name, None, "is read, but nothing fills it"))
    has_files = graph.origin.path or graph.origin.files is not None
    for name, path in assets.paths(graph).items():
        if has_files and path not in assets.files(graph):
            problems.append(Problem("missing asset", name, None, f"names {path}, which is missing"))
    faulty = {problem.node for problem in problems}
    for name, reason in infer(graph).top.clashes.items():
        # A node with another fault, such as a missing attribute, cannot be inferred either.
        if name not in faulty:
            problems.append(Problem("shape clash", name, None, reason))
    return Report(graph.origin.label, (*problems, *_saved_values(graph)))


def _faults(graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Yields the faults in the nodes of one graph or function body."""
    # Broken edges hide which loop a node is in.
    yield from list(wiring_faults(graph)) or check_loops.faults(graph)
    yield from check_ops.faults(graph)
    yield from check_calls.faults(graph)


def _saved_values(graph: Graph) -> Iterator[Problem]:
    """Yields the problems with the saved values of a graph's variables.

    It reads every value, since only that verifies its checksum.
    """
    try:
        saved = variables(graph)
    except TfnbError as error:
        yield Problem("bad checkpoint", graph.origin.label, None, f"has no values: {error}")
        return
    for name, reason in saved.misfits.items():
        yield Problem("bad checkpoint", name, None, reason)
    for name, value in saved.values.items():
        try:
            value.stored_values()
        except TfnbError as error:
            yield Problem("bad checkpoint", name, None, f"has no value: {error}")


def wiring_faults(graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Yields the faults in a graph's names and edges: the kind, the node's name and a message."""
    for name, count in Counter([node.name for node in graph]).items():
        if count > 1:
            yield "duplicate name", name, f"names {count} nodes"
        # TensorFlow's own passes add nodes whose names start with an underscore.
        if not names.is_valid(name.lstrip("_")):
            yield "invalid name", name, "is not a name that TensorFlow accepts"
    hints: dict[str, str] = {}
    before = walk.producers(graph)
    for node in graph:
        if len(before[node]) < len(node.inputs) + len(node.control_inputs):
            for source in (name for name in dict.fromkeys(node.sources) if name not in graph):
                if len(hints) < _MAX_SUGGESTIONS:
                    others = (name for name in graph.by_name if name != node.name)
                    hints[source] = suggestion(source, others)
                message = f"reads {source!r}, which is not in the graph{hints.get(source, '')}"
                yield "missing input", node.name, message
        if node.control_inputs and node.has_misplaced_control_input:
            yield "input order", node.name, "lists a control input before a data input"
    if walk.is_ordered(before):
        return

    def forward(node: Node) -> list[Node]:
        loops = node.op in traits.MERGE_OPS
        return [n for n in before[node] if not (loops and n.op in traits.BACK_EDGE_OPS)]

    for members in walk.cycles(graph, forward):
        through = listing([member.name for member in members[1:]])
        yield "cycle", members[0].name, "depends on itself" + (through and f" through {through}")
