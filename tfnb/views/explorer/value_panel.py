"""Builds the side panel's pictures: a node's inputs and outputs in a run, or else its kernels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tfnb.analysis.weights import weight_of
from tfnb.core import names, ports
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted
from tfnb.ops.state import DEAD
from tfnb.tracing.cache import Run
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.families import family
from tfnb.views.flow.reader import Output, Reader
from tfnb.views.flow.timeline import Timeline
from tfnb.views.pictures.plot import TensorPlot
from tfnb.views.pictures.roles import Role, role_of
from tfnb.views.pictures.subject import Subject
from tfnb.views.pictures.weights import weight_subject, weights_read_by

Data = dict[str, Any]

_WIDTH = 286
_MAX_PICTURES = 6


class Choice(NamedTuple):
    """What the user has picked. None is each picture's own choice, and the last iteration."""

    sample: int | None = None
    channel: int | None = None
    iteration: int | None = None


def of_node(graph_view: GraphView, node: Node, choice: Choice, with_inputs: bool) -> Data | None:
    """Returns a node's pictures with the choices that they offer, or None if it has none."""
    timeline, overlay = graph_view.timeline, graph_view.overlay
    if not (timeline and overlay and timeline.knows(node.name)):
        kernel = kernel_of(graph_view, node)
        return {"title": "Kernels", **_pictures([("", kernel)], choice)} if kernel else None
    recording, (name, _) = timeline.recording, timeline.recorded(node.name)
    content: Data = {"title": "Values", "isTraced": True, "pictures": [], "choices": []}
    if (run := timeline.run_of(name)) is None:
        return content | {"remark": _why_not(timeline, name)}
    runs = len(recording.records[name].moments) if timeline.moment is None else 1
    if choice.iteration is not None and runs > 1:
        run = min(choice.iteration, runs - 1)
    tensors = list(_outputs(graph_view, timeline, node, run))
    if with_inputs and name == node.name:
        tensors += _inputs(graph_view, timeline, node, run)
    content |= _pictures(_subjects(overlay.reader, tensors[:_MAX_PICTURES]), choice)
    if runs > 1:
        content["choices"].append({"name": "iteration", "at": run, "count": runs})
    more = len(tensors) - _MAX_PICTURES
    return content | {"remark": f"Not shown: {counted(more, 'more tensor')}." * (more > 0)}


def kernel_of(graph_view: GraphView, node: Node) -> Subject | None:
    """Returns the filter that a node is or that a convolution reads, if its values are at hand."""
    graph = graph_view.drawn_graph.whole
    is_convolution = family(node.op) == "convolution"
    held = next(weights_read_by(graph, [node]), None) if is_convolution else node
    if not (held and weight_of(graph, held) and role_of(graph, held) is not Role.WEIGHT):
        return None
    try:
        return weight_subject(graph_view.drawn_graph.model, held.name)
    except TfnbError:
        return None


def _why_not(timeline: Timeline, name: str) -> str:
    if name in timeline.recording.records:
        return "It has not run yet."
    if name in timeline.recording.program.needed:
        return "It did not run: it is in a branch that was not taken."
    return "It did not run, as the outputs do not need it."


def _outputs(
    graph_view: GraphView, timeline: Timeline, node: Node, run: int
) -> Iterator[tuple[str, Output]]:
    """Yields a node's first output, and the others that are read or fetched."""
    name, first = timeline.recorded(node.name)
    if name != node.name:
        yield "output", (name, first, run)
        return
    read = [names.split(t) for r in graph_view.readers(name) for t in r.inputs]
    used = {(name, 0), *read, *timeline.recording.program.fetches.values()}
    given = ports.output_ports(graph_view.nodes, node)
    for port in sorted(timeline.recording.records[name].last_runs):
        if (name, port) in used:
            found = ports.port_at(given, port) if given and given[1:] else None
            yield _label("output", found.name if found else ""), (name, port, run)


def _inputs(
    graph_view: GraphView, timeline: Timeline, node: Node, run: int
) -> Iterator[tuple[str, Output]]:
    """Yields the values that one run of a node was given."""
    records = timeline.recording.records
    ran, moment = records[node.name].node, records[node.name].moments[run]
    taken = ports.input_ports(graph_view.nodes, ran)
    reader = node if len(node.inputs) == len(ran.inputs) else ran
    for index in range(len(reader.inputs)):
        name, port = timeline.input_of(reader, index)
        if name in records and (earlier := records[name].run_by(moment)) is not None:
            found = ports.port_at(taken, index)
            yield _label("input", found.name if found else str(index)), (name, port, earlier)


def _label(side: str, port: str) -> str:
    """Returns a picture's label.

    >>> _label("output", "output_true"), _label("input", "input"), _label("input", "inputs[1]")
    ('output true', 'input', 'inputs[1]')
    """
    return port.replace("_", " ", 1) if port.startswith(side) else f"{side} {port}".strip()


def _subjects(reader: Reader, tensors: list[tuple[str, Output]]) -> list[tuple[str, Subject | str]]:
    """Returns each labelled output as a subject to draw, or else as words for why it is none."""
    values: dict[Run, list[Any]] = {}
    reader.recording.visit({(name, run) for _, (name, _, run) in tensors}, values.__setitem__)

    def subject(name: str, port: int, run: int) -> Subject | str:
        value = values[name, run][port]
        if isinstance(value, np.ndarray):
            return reader.subject((name, port), value)
        return "no value, as its branch was not taken" if value is DEAD else "a list or a handle"

    return [(label, subject(*output)) for label, output in tensors]


def _pictures(subjects: list[tuple[str, Subject | str]], choice: Choice) -> Data:
    """Draws some tensors. A choice holds for each that has so many samples or channels."""
    pictures, counts = [], {"sample": 1, "channel": 1}
    picked = {"sample": choice.sample, "channel": choice.channel}
    for label, subject in subjects:
        if isinstance(subject, str):
            pictures.append({"label": label, "text": subject})
            continue
        drawn = plot(subject)
        samples = 1 if subject.role.is_weight else drawn._part.samples
        sizes = {"sample": samples, "channel": drawn._part.channels}
        if fitting := {k: at for k, at in picked.items() if at is not None and 1 < sizes[k] > at}:
            drawn = plot(subject, **fitting)
        counts = {key: count if count > 1 else sizes[key] for key, count in counts.items()}
        pictures.append({"label": label, "svg": drawn.svg})
    offered = [(key, picked[key], count) for key, count in counts.items() if count > 1]
    choices = [
        {"name": key, "at": at if at is not None and at < count else None, "count": count}
        for key, at, count in offered
    ]
    return {"pictures": pictures, "choices": choices}


def plot(subject: Subject, sample: int | None = None, channel: int | None = None) -> TensorPlot:
    """Draws a tensor as wide as the panel, which names it."""
    return TensorPlot(subject, None, sample, channel, width=_WIDTH, title="")
