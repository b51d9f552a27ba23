"""Runs `%%tfgraph`, which reads a cell as a graph."""

import keyword
from collections.abc import MutableMapping
from typing import Any

from tfnb import spelling
from tfnb.analysis.check import Problem, check
from tfnb.commands.command import Context, UsageError
from tfnb.core.graph import Graph
from tfnb.errors import warn
from tfnb.model.load import from_text
from tfnb.ops import registry

_MAX_REMARKS = 5


def run_cell(line: str, cell: str, context: Context, namespace: MutableMapping[str, Any]) -> Graph:
    """Reads the cell as a graph, and binds it to the name on the line, if there is one."""
    name = variable_named(line.partition("#")[0].strip())
    graph = from_text(cell, context.variables, "the cell", first_line=2)
    _remark_on_problems(graph)
    if name:
        graph = namespace[name] = graph.with_origin(label=name)
    return graph


def variable_named(name: str) -> str:
    """Returns a name, which may be empty, or raises if no variable can have it."""
    if name and (not name.isidentifier() or keyword.iskeyword(name)):
        raise UsageError(f"%%tfgraph takes the name of a variable to bind, not {name!r}")
    return name


def _remark_on_problems(graph: Graph) -> None:
    """Warns of the first things that would make TensorFlow refuse a graph."""
    problems = [p for p in check(graph).problems if not _is_about_registered_op(graph, p)]
    for problem in problems[:_MAX_REMARKS]:
        warn(str(problem))
    if more := len(problems[_MAX_REMARKS:]):
        warn(f"{spelling.function('check')} lists these problems and {more:,} more")


def _is_about_registered_op(graph: Graph, problem: Problem) -> bool:
    """Returns whether a problem only says that TensorFlow lacks an op that the user has defined."""
    nodes = graph.functions[problem.function].nodes if problem.function else graph.nodes
    return problem.kind == "unknown op" and any(
        node.name == problem.node and node.op in registry.registered for node in nodes
    )
