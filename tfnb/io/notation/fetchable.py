"""Makes every name that a text assigns one that can be fetched, and renames no node to do so."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from tfnb.core import binding, names
from tfnb.core.aliases import Aliases
from tfnb.core.builder import Builder, BuiltNode
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.io.notation import values

# A call named its node after the name; a call chose another name; or there was no call.
How: TypeAlias = Literal["node", "renamed", "alias"]


@dataclass(frozen=True, eq=False)
class Assignment:
    """One value that a name was given."""

    name: str
    value: Any
    how: How


def make_fetchable(build: Builder, assignments: Sequence[Assignment]) -> Aliases:
    """Returns the assigned names that are no nodes, after adding nodes for those of results.

    A name for a result, as in a last line `i, total = While(...)`, becomes an Identity. Any other
    stays out of the graph, where it would come between the ops that passes look for.
    """
    read = {name for node in build.nodes.values() for name in node.sources}
    labels = _labels(build, assignments)
    tensors: dict[str, tuple[str, ...]] = {}
    constants: dict[str, Node] = {}
    for assignment, label in labels.items():
        value, outputs = assignment.value, values.outputs_in(assignment.value)
        if label in build.nodes:
            continue
        is_result = len(outputs) == 1 and outputs[0].node not in read
        if assignment.how == "alias" and is_result and names.is_valid(label):
            build.add("Identity", outputs[0], name=label)
        elif isinstance(value, BuiltNode) and not outputs:
            tensors[label] = (value.node.name,)
        elif outputs:
            tensors[label] = tuple(output.name for output in outputs)
        else:
            with suppress(TfnbError):  # Not every attribute's value is a tensor, as `[None, 4]`.
                constant = Builder().constant(binding.Literal.plain(value))
                constants[label] = constant.node.replace(name=label)
    last = {assignment.name: label for assignment, label in labels.items()}
    return Aliases(tensors, constants, {name: to for name, to in last.items() if name != to})


def _labels(build: Builder, assignments: Sequence[Assignment]) -> dict[Assignment, str]:
    """Returns the name under which to fetch each assignment.

    A name that no node has goes to its last value, and other values get it with a number.
    """
    last = {assignment.name: assignment for assignment in assignments}
    namer = names.Namer([*build.nodes, *last])
    labels = {}
    for assignment in assignments:
        name = assignment.name
        if own := _own_node(build, assignment):
            labels[assignment] = own
        elif last[name] is assignment and name not in build.nodes:
            labels[assignment] = name
        else:
            labels[assignment] = namer(name)
    return labels


def _own_node(build: Builder, assignment: Assignment) -> str | None:
    """Returns the node that was named after an assignment, if there is one."""
    name, value = assignment.name, assignment.value
    if isinstance(value, BuiltNode) and assignment.how != "alias":
        is_own = value.node.name == name or (assignment.how == "node" and names.is_valid(name))
        return value.node.name if is_own else None
    if isinstance(value, binding.Literal) and value.name == name:
        return build.node_for(value)
    return None
