"""`diff` and its result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tfnb.analysis import costs
from tfnb.analysis.inference import infer
from tfnb.compare import structure
from tfnb.compare.batch import Trial
from tfnb.compare.comparison import Comparison, compare
from tfnb.compare.lite import proof as lite
from tfnb.compare.samples import Labels, Samples, load_samples, split_labels
from tfnb.compare.size import model_bytes
from tfnb.compare.structure import Change
from tfnb.compare.subject import Subject
from tfnb.compare.trial import trial_for
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import MissingKeyError, TfnbError, counted, warn
from tfnb.model.choose import model_for, usual_model
from tfnb.model.flat import flat_model, with_every_signature
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, ResolvedShapes, Resolver
from tfnb.ops.custom import Kernels
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import Feeds, loaded_feeds


@dataclass(frozen=True)
class Diff(HasTable, HasDiagram, view="diff"):
    """The differences between two graphs, as `diff` returns them.

    `table` lists them in a DataFrame, and `diagram` draws them.

    Attributes:
        before: The first graph.
        after: The second graph.
        changes: Each difference in structure.
        comparison: How their results differ, or None if the graphs were not run.
    """

    before: Graph
    after: Graph
    changes: tuple[Change, ...]
    comparison: Comparison | None = None
    _input_shapes: tuple[ResolvedShapes, ResolvedShapes] = ({}, {})

    @cached_property
    def totals(self) -> dict[str, tuple[int | None, int | None]]:
        """A pair of figures, before and after, for each count, size and cost. None is unknown."""
        old, new = map(_totals, (self.before, self.after), self._one_example or self._input_shapes)
        return {name: (old[name], new[name]) for name in old}

    @cached_property
    def _one_example(self) -> list[ResolvedShapes]:
        """Both graphs' input shapes for one example, or nothing if neither has an open batch."""
        found = list(map(costs.one_example, (self.before, self.after), self._input_shapes))
        pairs = zip(found, self._input_shapes, strict=True)
        return [one or given for one, given in pairs] if any(found) else []

    @property
    def is_per_example(self) -> bool:
        """Whether the costs in `totals` are for one example, as the batch size is open."""
        return bool(self._one_example)

    def __repr__(self) -> str:
        return f"<Diff of {counted(len(self.changes), 'change')}>"


def diff(
    before: Model,
    after: Model,
    *,
    run: bool = False,
    feeds: Feeds = None,
    samples: Samples = None,
    labels: Labels = None,
    outputs: Names = None,
    input_shapes: InputShapes | None = None,
    ops: Kernels | None = None,
    seed: int = 0,
) -> Diff:
    """Lists the nodes that were added, removed, rewired or changed, matching them by name.

    Of a SavedModel it compares each signature's flat model, and runs the default one. Either
    may be a `.tflite` file, which LiteRT runs: see `docs/tflite-files.md`.

    Args:
        before: Anything that `load` takes.
        after: Likewise.
        run: Also runs both, and measures the error in each output and each layer. Giving feeds,
            samples or outputs turns it on. Inputs without values get seeded random ones.
        feeds: Values for every run, by the first graph's names.
        samples: The inputs to compare on: feeds with any number of rows, or a list of them.
        labels: Each sample's true class, for the accuracy: a key of the samples, or an array.
            For several outputs, a dict of those by output name.
        outputs: What to compare. By default, the first graph's: its signature's or the likely ones.
        input_shapes: For random inputs, and for costs.
        ops: Kernels for custom ops, as for `run`.
        seed: For random inputs and ops.

    Returns:
        A `Diff`, with the `changes` and, after a run, the `comparison`.

    Raises:
        TfnbError: A model cannot be loaded, or a run that is asked for fails.

    Example:
        >>> import tfnb
        >>> folded = tfnb.transform("digits", transforms="fold_old_batch_norms")
        >>> tfnb.diff("digits", folded, run=True).comparison.is_same
        True
    """
    stored = load(before), load(after)
    feeds = feeds if feeds is None else loaded_feeds(feeds, stored[0])
    sets: Sequence[Mapping[str, Any]] = load_samples(samples, stored[0])
    if samples is not None and not any(sets):
        raise TfnbError("the samples are empty")
    named = [name for one in sets for name in one if names.node_of(name) in stored[0].by_name]
    has_lite = any(graph.origin.lite for graph in stored)
    if has_lite:
        old, new = lite.models(*stored, [names.node_of(name) for name in (*named, *(feeds or ()))])
    else:
        old, new = _models(*stored, feeds, named, outputs)
    comparison = None
    shapes = _shapes_for_both(old, new, input_shapes or {})
    sets, truth = split_labels(old, sets, labels)
    if run or sets or feeds is not None or outputs is not None:
        if has_lite:
            both = lite.subjects(old, new, outputs, seed, ops)
            trial = lite.trial(both, sets, feeds, truth, shapes[0])
        else:
            first = Subject(old, resolve_fetches(old, outputs), seed, ops)
            both = first, first.counterpart(new)
            trial = trial_for(both, sets, feeds=feeds, labels=truth, input_shapes=shapes[0])
        trial = replace(trial, notes=(*trial.notes, *_other_shapes(trial, shapes[0])))
        comparison = compare(trial, *both)
    changes = (*structure.changes(old, new), *_in_other_signatures(*stored, old))
    return Diff(old, new, changes, comparison, shapes)


def _models(
    before: Graph, after: Graph, feeds: Feeds, named: Sequence[str], outputs: Names
) -> tuple[Graph, Graph]:
    """Returns the views of two TensorFlow graphs that are compared."""
    old, new = (model_for(graph, feeds, named, fetches=outputs) for graph in (before, after))
    if not (old.origin.flattening or new.origin.flattening):
        return old, new
    old, new = usual_model(old), usual_model(new)  # Only like can be compared with like.
    return _as_wide(before, old, new), _as_wide(after, new, old)


def _as_wide(stored: Graph, model: Graph, other: Graph) -> Graph:
    """Returns a stored graph's flat model, with every signature if the other has kept them."""
    extra = (other.signatures.keys() & stored.signatures.keys()) - model.signatures.keys()
    wide = with_every_signature(stored) if extra and not stored.origin.flattening else model
    return wide if model.by_name.keys() <= wide.by_name.keys() else model


def _other_shapes(trial: Trial, given: ResolvedShapes) -> Iterator[str]:
    """Yields a note for each input that is run on another shape than the costs are for."""
    for key, shape in given.items():
        fed = (batch.fed[key].shape for batch in trial.batches if key in batch.fed)
        if shape.dims and (other := next((d for d in fed if not _fits(d, shape.dims)), None)):
            yield (
                f"{names.join(*key)!r} is run as {Shape(other)}, "
                f"but the costs are for the shape that was given, {shape}"
            )


def _fits(fed: Sequence[int], dims: Sequence[int | None]) -> bool:
    """Returns whether values have the given dimensions, whatever their batch size."""
    pairs = zip(fed[1:], dims[1:], strict=False)
    return len(fed) == len(dims) and all(size in (None, actual) for actual, size in pairs)


def _in_other_signatures(old: Graph, new: Graph, model: Graph) -> Iterator[Change]:
    """Yields the changes in the signatures that two stored graphs share, and `model` leaves out."""
    is_flat = model.origin.flattening or model.origin.lite
    for name in old.signatures if is_flat and not new.origin.flattening else ():
        if name in new.signatures and name not in model.signatures:
            found = structure.changes(flat_model(old, name), flat_model(new, name))
            yield from (replace(change, function=f"signature {name}") for change in found)


def _shapes_for_both(
    old: Graph, new: Graph, given: InputShapes
) -> tuple[ResolvedShapes, ResolvedShapes]:
    """Resolves input shapes for two graphs, of which only one may have an input or its key."""
    found: dict[TensorId, Shape] = {}
    for name, dims in given.items():
        errors = []
        for graph in (old, new):
            try:
                found |= Resolver(graph).shapes({name: dims})
            except MissingKeyError as error:
                errors.append(error)
        if len(errors) == 2:
            warn(str(errors[0]))
    return (
        {tensor: shape for tensor, shape in found.items() if tensor[0] in old},
        {tensor: shape for tensor, shape in found.items() if tensor[0] in new},
    )


def _totals(graph: Graph, input_shapes: ResolvedShapes) -> dict[str, int | None]:
    """Returns a graph's node count, stored size and summed costs, by name."""
    cost = costs.sum_costs(costs.per_run(graph, infer(graph, input_shapes).top).values())
    if graph.origin.lite:  # Tensors that share a buffer count once, as in the summary.
        cost = cost._replace(parameters=costs.parameters(graph))
    return {"nodes": len(graph), "bytes": model_bytes(graph), **cost._asdict()}
