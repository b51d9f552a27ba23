"""Shows a `Trace`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tfnb import spelling
from tfnb.core import bodies, names
from tfnb.errors import TfnbError, counted, listing
from tfnb.model.resolver import Names
from tfnb.runtime.steps import CONTROL
from tfnb.tracing import causes, loops
from tfnb.tracing.api import Trace
from tfnb.views import formatting
from tfnb.views.dataframe import dataframe
from tfnb.views.diagram.api import Diagram
from tfnb.views.diagram.options import Options
from tfnb.views.flow.overlay import Overlay
from tfnb.views.flow.reader import Reader
from tfnb.views.pictures.plot import TensorPlot
from tfnb.views.view import Fields, View

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED = 8
_COLUMNS = {
    "name": "string",
    "op": "category",
    "dtype": "category",
    "shape": "object",
    "runs": "int64",
    **dict.fromkeys(("min", "max", "mean", "sparsity"), "float64"),
    **dict.fromkeys(("channels", "dead_channels"), "Int64"),
    **dict.fromkeys(("nans", "infinities"), "int64"),
    "first_nan": "bool",
    "seconds": "float64",
}


def view(trace: Trace) -> View:
    """Returns what went in and came out, and the diagram with the values on it."""
    ran = counted(len(trace._recording.records), "node")
    remark = f"{ran} ran, on random inputs" if trace._request.is_random else f"{ran} ran"
    draw = partial(diagram, trace)
    return View(trace.graph.origin.label, remark, fields(trace), draw, label_width=11)


def fields(trace: Trace) -> Fields:
    """Returns the inputs, the outputs, the loops' iterations, and what a reader should know."""
    recording, reader = trace._recording, Reader(trace)
    fed = {names.join(*tensor): tensor for tensor in recording.program.fed}
    return [
        ("Inputs", _value_lines(reader, fed)),
        ("Outputs", _value_lines(reader, dict(recording.program.fetches))),
        ("Loops", formatting.first_lines(list(_loop_lines(trace)), _MAX_LISTED)),
        ("First NaN", list(_nan_lines(trace))),
        ("Note", list(_notes(trace))),
    ]


def _nan_lines(trace: Trace) -> Iterator[str]:
    """Says where the first NaN arose, and what else would help to find its cause."""
    recording = trace._recording
    if recording.first_nan is None:
        return

    def described(tensor: str) -> str:
        return f"{tensor} ({recording.records[names.node_of(tensor)].node.op})"

    first, moment = recording.first_nan
    inside = (f"iteration {at} of {loops.short_name(x)}" for x, at in recording.position_at(moment))
    yield ", in ".join([described(first), *inside])
    if (infinity := causes.infinity_behind(recording, first)) is not None:
        yield f"it is made from an infinity, which arose in {described(infinity)}"
    for output, source in causes.nan_sources(recording).items():
        if source != first:
            yield f"the NaN in {output} arose apart from that, in {described(source)}"


def _value_lines(reader: Reader, tensors: dict[str, names.TensorId]) -> list[str]:
    """Returns a line for each of the first tensors, with its value or its shape and range."""
    records, first = reader.recording.records, list(tensors.items())[: _MAX_LISTED + 1]
    outputs = {
        name: (node, port, records[node].last_runs[port])
        for name, (node, port) in first
        if node in records and port in records[node].last_runs
    }
    glimpses, lines = reader.glimpses(outputs.values()), []
    for name, (node, port) in first:
        if glimpse := name in outputs and glimpses[outputs[name]]:
            said = ", ".join(filter(None, [*glimpse.facts, glimpse.value]))
            lines.append(f"{name}{':' if glimpse.facts else ' ='} {said}")
        elif port == CONTROL or name in outputs:
            lines.append(f"{name} {'ran' if node in records else 'did not run'}")
        else:
            lines.append(f"{name} has no value: it is in a branch that was not taken")
    return formatting.first_lines([*lines, *list(tensors)[len(lines) :]], _MAX_LISTED)


def _loop_lines(trace: Trace) -> Iterator[str]:
    for loop in loops.loops_of(trace._recording):
        iterations = loops.iterations(trace._recording, loop)
        in_all = " in all" if any(iteration.position[1:] for iteration in iterations) else ""
        yield f"{loops.short_name(loop)}: {counted(len(iterations), 'iteration')}{in_all}"


def _notes(trace: Trace) -> Iterator[str]:
    graph, records = trace.graph, trace._recording.records.values()
    if trace._request.is_random:
        yield f"The inputs are random, as none was fed; {spelling.parameter('feeds')} feeds them."
    if not graph.origin.flattening:
        callers = [r.node.name for r in records if bodies.functions_used(graph, r.node)]
        if callers:
            yield f"Values inside the functions of {listing(callers)} are not kept."


def diagram(trace: Trace) -> Diagram:
    """Draws the graph with the values on its edges."""
    return Diagram(trace._request.drawn, Overlay(trace).options(Options()), None)


def table(trace: Trace) -> "pd.DataFrame":
    """Returns a row for each tensor, in the order in which they were first computed."""
    reader = Reader(trace)
    rows = [
        (
            *(names.join(name, port), record.node.op, reader.dtype((name, port)), t.shape),
            *(t.values, t.min, t.max, t.mean, t.sparsity),
            *((None, None) if t.is_alive is None else (t.is_alive.size, np.sum(~t.is_alive))),
            *(t.nans, t.infinities, names.join(name, port) == trace.first_nan, record.seconds),
        )
        for name, record in trace._recording.records.items()
        for port, t in record.tallies.items()
    ]
    return dataframe(_COLUMNS, rows)


def show(
    trace: Trace,
    name: str | None,
    kind: str | None,
    sample: int | None,
    channel: int | None,
    iteration: int | None,
    labels: list[str] | None,
) -> TensorPlot:
    """Returns the picture that `Trace.show` documents."""
    fetches = trace._recording.program.fetches.items()
    if name is None and not (name := next((n for n, t in fetches if t[1] != CONTROL), None)):
        raise TfnbError("no output has a value, so name the tensor to show")
    tensor = trace._tensor(name)
    subject = Reader(trace).subject(tensor, trace._value(tensor, iteration))
    if labels:
        subject = replace(subject, labels=labels)
    count, title = trace._recording.records[tensor[0]].last_runs[tensor[1]] + 1, name
    if subject.name != name:
        title += f" ({subject.name})"
    if count > 1:
        title += f", iteration {trace._run(tensor, iteration)} of {count:,}"
    return TensorPlot(subject, kind, sample, channel, title=title)


def steps(trace: Trace, loop: str | None, tensors: Names) -> "pd.DataFrame":
    """Returns the table that `Trace.steps` documents."""
    from tfnb.views.flow.loop_table import loop_table

    return loop_table(trace, loop, tensors)
