"""Compares the results of two models, of which at least one is a TensorFlow Lite model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tfnb import spelling
from tfnb.compare.batch import Trial
from tfnb.compare.lite import ends, layers, running
from tfnb.compare.lite.ends import Pairing
from tfnb.compare.subject import Subject
from tfnb.compare.trial import trial_for
from tfnb.core import names, traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.errors import MissingKeyError, TfnbError, listing
from tfnb.model.choose import usual_model
from tfnb.model.flat import offered
from tfnb.model.resolver import Names, ResolvedShapes, Resolver
from tfnb.ops.custom import Kernels
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import UNNAMED
from tfnb.runtime.lite.api import has_variables

_FROM_THE_START = (
    "each run starts from the model's first state, so what one call leaves for the next is not "
    "compared, and errors may add up in a stream"
)
_SUPPRESSION_OPS = ("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
_PADDED = (
    "TensorFlow Lite's non-max suppression pads its result to the largest size, so the rows after "
    "the real detections mean nothing"
)


def models(old: Graph, new: Graph, named: Sequence[str]) -> tuple[Graph, Graph]:
    """Returns the flat models of a signature that both have, or else of each one's default.

    `named` are stored nodes to keep.
    """
    shared = next((name for name in offered(old) if name in offered(new)), None)
    first, second = (
        usual_model(g, shared, [n for n in named if n in g.by_name]) for g in (old, new)
    )
    return first, second


def subjects(
    old: Graph, new: Graph, outputs: Names, seed: int, ops: Kernels | None
) -> tuple[Subject, Subject]:
    """Returns both models as subjects, with their inputs and outputs paired.

    By default the outputs are those that both have.
    """
    taken, given = ends.paired(old, new, "inputs"), ends.paired(old, new, "outputs")
    if taken.unpaired[1] and new.origin.lite:
        raise _unpaired_error(old, new, taken, "input")
    renamed = {a.tensor: b.tensor for a, b in taken.pairs}
    same = {a.tensor: b.tensor for a, b in given.pairs}
    notes = list(_guesses(taken, "input"))
    if outputs:
        fetches = resolve_fetches(old, outputs)
        known = {names.join(*a): names.join(*b) for a, b in (renamed | same).items()}
        found = layers.paired(old, new, known)
        inner = ((a, b) for a, b in found.tensors.items() if a not in found.reshaped)
        same = {names.split(a): names.split(b) for a, b in inner} | same
        if lacking := [name for name, key in fetches.items() if key not in same]:
            raise MissingKeyError(
                f"{new.origin.label} has no tensor that stands for {listing(lacking)}, as "
                "converting fuses and renames ops; the comparison's layers are those that both have"
            )
    elif given.pairs:
        fetches = {a.label: a.tensor for a, _ in given.pairs}
        for which, rest in zip(("first", "second"), given.unpaired, strict=True):
            if rest:
                only = listing([end.label for end in rest])
                notes.append(f"not compared, as only the {which} model has it: {only}")
    else:
        raise _unpaired_error(old, new, given, "output")
    notes += _guesses(given, "output")
    second = Subject(
        new, {n: same[key] for n, key in fetches.items()}, seed, ops, renamed, "", notes
    )
    return _for_real_numbers(Subject(old, fetches, seed, ops)), _for_real_numbers(second)


def _for_real_numbers(subject: Subject) -> Subject:
    graph = subject.graph
    if not graph.origin.lite:
        return subject
    return replace(subject, graph=running.with_real_inputs(graph), lite=graph)


def _guesses(pairing: Pairing, side: str) -> Iterator[str]:
    for a, b in pairing.guessed:
        yield f"the {side} {a.label!r} is paired with {b.label!r}, as only that has its shape"


def _unpaired_error(old: Graph, new: Graph, pairing: Pairing, side: str) -> TfnbError:
    first, second = (
        ", ".join(f"{end.label!r} ({end.shape})" for end in rest[:8]) or "no other"
        for rest in pairing.unpaired
    )
    return TfnbError(
        f"cannot pair the {side}s by key, name or shape: {old.origin.label} has {first}, and "
        f"{new.origin.label} has {second}. Compare a .tflite file with the model that it was "
        f"converted from, and with the same {spelling.parameter('signature', of='load')}"
    )


def trial(
    both: tuple[Subject, Subject],
    sets: Sequence[Mapping[str, Any]],
    feeds: Mapping[str, Any] | None,
    labels: Array | None,
    input_shapes: ResolvedShapes,
) -> Trial:
    """Returns the inputs to compare on, with notes on what is quantized for the comparison."""
    first = both[0]
    cut_at = [key for key in both[1].renamed if first.graph[key[0]].op not in traits.INPUT_OPS]
    found = trial_for(
        both,
        [_real(first, one) for one in sets],
        feeds=feeds and _real(first, feeds),
        labels=labels,
        inputs=[names.join(*key) for key in cut_at],
        input_shapes=input_shapes,
    )
    notes, doubts = list(found.notes), list(found.doubts)
    for subject in both:
        if subject.lite:
            notes += [_FROM_THE_START] if has_variables(subject.lite) else []
            doubts += [_PADDED] if any(n.op in _SUPPRESSION_OPS for n in subject.lite) else []
            own = subject.own_inputs(found.inputs).items()
            fed = [{to: b.fed[key] for key, to in own if key in b.fed} for b in found.batches]
            notes += running.notes(subject.lite, fed, subject.fetches)
    return replace(found, notes=list(dict.fromkeys(notes)), doubts=list(dict.fromkeys(doubts)))


def _real(subject: Subject, feeds: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns feeds in which an array of a quantized input's own dtype is taken as its codes."""
    if not subject.lite:
        return feeds
    found, resolver = dict(feeds), Resolver(subject.lite)
    inputs = resolver.inputs(None)
    for name, value in feeds.items():
        if isinstance(value, np.ndarray):
            with suppress(TfnbError):  # The name may be that of labels.
                is_only = name == UNNAMED and len(inputs) == 1
                tensor = inputs[0] if is_only else resolver.input(name)
                found[name] = running.real(subject.lite, names.split(tensor), value)
    return found
