"""Chooses the inputs on which graphs are compared: every sample, or several random draws."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from tfnb.analysis.inference import infer
from tfnb.compare.batch import Batch, Trial
from tfnb.compare.cutting import Cutter
from tfnb.compare.draws import Draws
from tfnb.compare.random_inputs import RandomInput, inner_inputs, read_inputs
from tfnb.compare.sample_feeds import resolve_samples
from tfnb.compare.subject import Subject
from tfnb.core import bodies, edits, limits, names
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.errors import MissingKeyError, TfnbError, choices, counted, listing
from tfnb.model.resolver import ResolvedShapes, Resolver
from tfnb.runtime.feeds import Feeds, resolve_feeds, with_names

# Roughly the most that one run may compute, where the batch size is open.
_BATCH_BYTES = 256 << 20


def trial_for(
    subjects: Sequence[Subject],
    sets: Sequence[Mapping[str, Any]] = (),
    *,
    feeds: Feeds = None,
    labels: Array | None = None,
    inputs: Iterable[str] = (),
    input_shapes: ResolvedShapes | None = None,
) -> Trial:
    """Returns inputs that all the subjects take. The first one's names are used.

    Args:
        subjects: The graphs to run.
        sets: The samples, as `load_samples` gives them.
        feeds: Values that go with every sample.
        labels: Those of the samples.
        inputs: Tensors that get random values as Placeholders do, unless they are given some.
        input_shapes: For random values, and to fix the batch size.
    """
    trial = _inputs(subjects, sets, feeds, labels, inputs, input_shapes)
    notes = (*trial.notes, *subjects[-1].notes)
    return replace(trial, notes=notes, doubts=(*trial.doubts, *_chance(subjects, trial.inputs)))


def _chance(subjects: Sequence[Subject], fed: Iterable[TensorId]) -> Iterator[str]:
    """Yields a remark if the outputs depend on random ops that state no seed."""
    graph, ends = subjects[0].graph, (name for name, _ in subjects[0].fetches.values())
    needed = map(graph.by_name.__getitem__, edits.ancestors(graph, ends, {name for name, _ in fed}))
    drawing = sorted(
        node.name
        for node in bodies.with_called(graph, list(needed))
        if (signature := graph.op_signature(node.op)) and "seed2" in signature.attrs
        if not (node.attrs.get("seed") or node.attrs.get("seed2"))
    )
    if drawing:
        why = "are the same in both graphs only while the names are"
        if subjects[-1].lite:
            why = "LiteRT draws in its own way"
        yield f"the graph draws random numbers in {listing(drawing, limit=2)}, which {why}"


def _inputs(
    subjects: Sequence[Subject],
    sets: Sequence[Mapping[str, Any]],
    feeds: Feeds,
    labels: Array | None,
    inputs: Iterable[str],
    input_shapes: ResolvedShapes | None,
) -> Trial:
    """Returns the samples in batches or, without any, random draws."""
    first = subjects[0]
    cutter = Cutter(subjects, input_shapes, min(_BATCH_BYTES, limits.RUN_BYTES.value // 2))
    feeds = with_names(first.graph, feeds, first.fetches.values())
    given = resolve_feeds(first.graph, feeds, any_shape=not sets)
    offered = list(map(names.split, inputs))
    if not (given or sets or offered):
        offered = list(map(names.split, inner_inputs(first.graph, first.fetches.values())))
        offered += _defaults_to_replace(subjects, offered, input_shapes)

    @cache
    def lacking(fed: tuple[TensorId, ...]) -> list[RandomInput]:
        read = read_inputs(first.graph, first.fetches.values(), [*fed, *offered])
        found = (
            RandomInput.of(first.graph, k, input_shapes, first.seed) for k in read if k not in fed
        )
        return [source._replace(dims=tuple(cutter.dims(source.key) or ())) for source in found]

    if not sets and (sources := lacking(tuple(given))):
        return Draws(subjects, resolve_feeds(first.graph, feeds), sources, cutter).trial()
    if not (sets or given):
        return Trial([Batch({}, [0])], "1 run, as the outputs need no input")
    resolved, unused = resolve_samples(first, sets, given)
    batches: list[Batch] = []
    drawn: dict[str, None] = {}
    for batch in cutter.batches(resolved or [given], given if sets else {}):
        fed = {**given, **batch.fed}
        filled = {s.key: s.tame(batch.rows or 1, batch.samples[0]) for s in lacking(tuple(fed))}
        batches.append(replace(batch, fed=fed | filled))
        drawn |= dict.fromkeys(names.join(*key) for key in filled)
    notes = [f"not used, as no input has that name: {listing(unused)}"] if unused else []
    if drawn:
        notes.append(f"the samples have no {listing(list(drawn))}, so its values are random")
    return Trial(_with_labels(batches, _as_reported(labels, first)), _described(batches), notes)


def _defaults_to_replace(
    subjects: Sequence[Subject], offered: Sequence[TensorId], input_shapes: ResolvedShapes | None
) -> list[TensorId]:
    """Returns the inputs that have a default, and should get random values all the same.

    Those are the signature's, the ones that another graph needs fed, and any if there is no other.
    The rest, such as a training flag, are likely settings.
    """
    first, last = subjects[0], subjects[-1]
    signature, inferred = Resolver(first.graph).signature, infer(first.graph, input_shapes).top
    defaults = [
        (node.name, 0)
        for node in first.graph
        if node.op == "PlaceholderWithDefault"
        and (info := inferred[node.name]).dims is not None
        and None not in info.dims[1:]
        and info.dtype
        and info.dtype.is_numeric
    ]
    if not read_inputs(first.graph, first.fetches.values(), offered):
        return defaults
    wanted = {names.split(spec.name) for spec in signature.inputs.values()} if signature else set()
    theirs = last.own_inputs(defaults).items()
    wanted |= {key for key, own in theirs if last.graph[own[0]].op == "Placeholder"}
    return [key for key in defaults if key in wanted]


def _as_reported(labels: Array | None, subject: Subject) -> Array | None:
    """Returns labels by output under the names that those outputs are reported by."""
    if labels is None or not labels.dtype.names:
        return labels
    by_tensor = {key: name for name, key in subject.fetches.items()}
    found = []
    for output in labels.dtype.names:
        name = output if output in subject.fetches else None
        with suppress(TfnbError):
            name = name or by_tensor.get(names.split(Resolver(subject.graph).outputs([output])[0]))
        if name is None:
            hint = choices(output, subject.fetches)
            raise MissingKeyError(f"the labels are for {output!r}, which is not compared{hint}")
        if name in found:
            raise TfnbError(f"the output {name!r} is given labels twice")
        found.append(name)
    fields = [labels.dtype[output] for output in labels.dtype.names]
    return labels.astype(np.dtype(list(zip(found, fields, strict=True))))


def _with_labels(batches: Sequence[Batch], labels: Array | None) -> Sequence[Batch]:
    """Returns the batches with their samples' labels, or raises unless each has one."""
    if labels is None:
        return batches
    count = sum(batch.count for batch in batches)
    if len(labels) != count:
        raise TfnbError(f"there are {counted(len(labels), 'label')} for {counted(count, 'sample')}")
    return [replace(b, labels=labels[b.samples[0] : b.samples[-1] + 1]) for b in batches]


def _described(batches: Sequence[Batch]) -> str:
    """Says how many samples there are and, if they were cut, into what."""
    samples = counted(sum(batch.count for batch in batches), "sample")
    if len(batches) == 1 and batches[0].rows <= batches[0].count:
        return samples
    rows = max(batch.rows for batch in batches)
    if rows <= 1:
        return f"{samples}, one at a time"
    is_padded = any(batch.rows > batch.count for batch in batches)
    padding = " (the last is filled up with repeats, which are not counted)" if is_padded else ""
    return f"{samples}, in batches of {rows:,}{padding}"
