"""Measures how each pass has changed a graph's results."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tfnb.compare.comparison import compare_in_turn
from tfnb.compare.rows import run_in_batches
from tfnb.compare.subject import Subject
from tfnb.compare.trial import trial_for
from tfnb.core import names
from tfnb.core.dtypes import Array
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.runner import Step
from tfnb.runtime.api import resolve_fetches


def verified(
    steps: Sequence[Step],
    contexts: Sequence[PassContext],
    labels: Array | None,
) -> list[Step]:
    """Returns what `run_passes` gave with each step's results measured, all on the same inputs."""
    if not steps:
        return []
    context = contexts[0]
    first = Subject(steps[0].before, resolve_fetches(steps[0].before, context.outputs))
    subjects = [first]
    for step, now in zip(steps, contexts[1:], strict=True):
        subjects.append(_counterpart(first, step, context, now))
    trial = trial_for(
        subjects,
        context.samples,
        labels=labels,
        inputs=context.inputs,
        input_shapes=context.input_shapes,
    )
    return [
        replace(
            step,
            comparison=overall,
            changed_results=not own.is_same if own.is_conclusive else None,
        )
        for step, (overall, own) in zip(steps, compare_in_turn(trial, subjects), strict=True)
    ]


def _counterpart(first: Subject, step: Step, start: PassContext, now: PassContext) -> Subject:
    """Returns a step's graph as a subject, which follows any new names and batch size."""
    failure = f"the graph no longer runs after {step.transform.partition('(')[0]}"
    renames = zip((*start.inputs, *start.outputs), (*now.inputs, *now.outputs), strict=True)
    subject = first.counterpart(step.after, renames, failure)
    if now.batching is None:
        return subject
    size, places, layouts = now.batching
    by_tensor = dict(zip(map(names.split, start.outputs), layouts, strict=True))
    adapter = partial(
        run_in_batches,
        batched={names.split(start.inputs[at]) for at in places},
        size=size,
        layouts={name: by_tensor.get(key) for name, key in first.fetches.items()},
    )
    return replace(subject, adapter=adapter)
