"""Finds a recorded loop, and the runs of its nodes in each iteration."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tfnb.core import bodies, names, traits
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.errors import MissingKeyError, TfnbError, choices, listing
from tfnb.model import layer_outputs
from tfnb.ops.state import Position
from tfnb.tracing.recording import NodeRecord, Recording

# These only hand values on.
_PLUMBING = traits.CONSTANT_OPS | traits.READ_OPS | traits.CONTROL_FLOW_OPS


class Iteration(NamedTuple):
    """One pass through a loop's body: where it is, and the moments that it spans."""

    position: Position
    moments: range


def short_name(loop: str) -> str:
    """Returns the name that a loop goes by. TensorFlow 1 calls `while` `while/while_context`."""
    return loop.rstrip("/").removesuffix("/while_context")


def loops_of(recording: Recording) -> list[str]:
    """Returns the loops that ran, in the order in which they started."""
    return list(dict.fromkeys(r.loops[-1] for r in recording.records.values() if r.loops))


def find(recording: Recording, name: str | None) -> str:
    """Returns the loop that has a name or is the only one in that scope, or else raises."""
    loops, label = loops_of(recording), recording.program.graph.origin.label
    known = list(map(short_name, loops))
    if not loops:
        raise TfnbError(f"no loop ran in {label}")
    if name is not None:
        wanted = names.unquoted(name).rstrip("/")
        scope = layer_outputs.full_name(recording.program.graph, wanted)
        loops = [loop for loop in loops if wanted in (loop, short_name(loop))] or [
            loop for loop in loops if names.is_within(loop, scope)
        ]
        if not loops:
            raise MissingKeyError(f"no loop {name!r} ran in {label}{choices(name, known)}")
    if loops[1:]:
        some = listing(list(map(short_name, loops)))
        raise TfnbError(f"several loops ran, so name one: {some}")
    return loops[0]


def iterations(recording: Recording, loop: str) -> list[Iteration]:
    """Returns a loop's iterations, without the last test of its condition, which ends it."""
    starts: list[tuple[int, Position]] = []
    for moment, position in recording.positions:
        depth = next((at + 1 for at, (name, _) in enumerate(position) if name == loop), 0)
        if not starts or starts[-1][1] != position[:depth]:
            starts.append((moment, position[:depth]))
    return [
        Iteration(position, range(start, end))
        for (start, position), (end, following) in itertools.pairwise(starts)
        if position and following == (*position[:-1], (loop, position[-1][1] + 1))
    ]


def columns(recording: Recording, loop: str) -> dict[str, TensorId]:
    """Returns what is worth listing of a loop: the variables that it changes, then its results."""
    found = dict(_variables(recording, loop))
    for name, record in recording.records.items():
        if _gives_to(record) == loop and name != loop and record.node.op not in _PLUMBING:
            found |= {names.join(name, port): (name, port) for port in record.tallies}
    return found


def _gives_to(record: NodeRecord) -> str | None:
    """Returns the loop in which a node's outputs are read, if any."""
    leaves = record.node.op in traits.LOOP_OPS | traits.EXIT_OPS
    return next(reversed(record.loops[:-1] if leaves else record.loops), None)


def _variables(recording: Recording, loop: str) -> Iterator[tuple[str, TensorId]]:
    """Yields the name and the tensor of each array that a loop carries round and changes."""
    graph, record = recording.program.graph, recording.records.get(loop)
    if record and record.node.op in traits.LOOP_OPS:
        prefix = re.sub(r"\W", "_", loop).lower()
        for port, name in _changed_arguments(graph, bodies.parts(record.node)["body"].name).items():
            # TensorFlow starts each argument's name with the loop's.
            name = re.sub(f"^({prefix}_)+", "", name)
            if port in record.tallies:
                yield names.join(loop, port) if name in recording.records else name, (loop, port)
        return
    for name, record in recording.records.items():
        if record.node.op in traits.MERGE_OPS and _gives_to(record) == loop:
            sources = (graph[source].op for source in record.node.sources if source in graph)
            if not traits.BACK_EDGE_OPS.isdisjoint(sources) and 0 in record.tallies:
                yield name, (name, 0)


def _changed_arguments(graph: Graph, function: str) -> dict[int, str]:
    """Returns the names of the arguments that a loop's body does not just give back, by place."""
    body = bodies.body(graph, graph.function(function))
    arguments = enumerate(bodies.arguments(body))
    return {at: node.name for at, node in arguments if at not in bodies.invariants(body)}
