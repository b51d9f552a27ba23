"""Runs passes one after another, checking each result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tfnb.compare.size import model_bytes
from tfnb.core.graph import Graph
from tfnb.display import HasTable
from tfnb.errors import TfnbError, counted, reworded, type_of, warn
from tfnb.model import initializers
from tfnb.rewrite.passes import BUILT_IN
from tfnb.rewrite.pipeline import registry
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.syntax import Call
from tfnb.rewrite.validate import blaming_misfits, require_sound, validate_result

if TYPE_CHECKING:
    from tfnb.compare.comparison import Comparison


@dataclass(frozen=True)
class Step:
    """One pass that has run.

    Attributes:
        transform: The pass, as it would be written in `transforms`.
        before: The graph that it was given.
        after: The graph that it gave.
        declined: Each match that it left alone: the node's name, and why.
        failure: The message of the error that `ignore_errors` let pass, or None.
        comparison: How its outputs differ from the original graph's, or None without `verify`.
        changed_results: Whether they differ from those before this pass. None without `verify`, or
            if the outputs cannot tell.
        notes: What else the pass has to tell, such as how it proved its result.
    """

    transform: str
    before: Graph
    after: Graph
    declined: tuple[tuple[str, str], ...] = ()
    failure: str | None = None
    comparison: Comparison | None = None
    changed_results: bool | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The size in bytes before and after the pass, as `Diff.totals` measures it."""
        return model_bytes(self.before), model_bytes(self.after)


@dataclass(frozen=True)
class TransformReport(HasTable, view="transform"):
    """What each pass did to a graph, as `transform_report` returns it.

    `table` is a DataFrame with a row for each pass.

    Attributes:
        graph: The graph that the last pass gave.
        steps: A `Step` for each pass, in order.
    """

    graph: Graph
    steps: tuple[Step, ...]
    # The model as it was before its variables became constants for the first pass.
    _given: Graph | None = None

    def __repr__(self) -> str:
        return f"<TransformReport of {counted(len(self.steps), 'step')}>"


def run_passes(
    graph: Graph, calls: Sequence[Call], context: PassContext
) -> tuple[list[Step], list[PassContext]]:
    """Applies passes in order, and returns what each did and the context at each stage."""
    passes = [registry.with_arguments(call) for call in calls]
    require_sound(graph)
    steps, contexts = [], [context]
    for call, (function, ignores_errors) in zip(calls, passes, strict=True):
        starting = initializers.for_outputs(graph, context.outputs, context.fed)
        own, failure = replace(context, declined=[], notes=[], initializers=tuple(starting)), None
        try:
            result = _apply_pass(call, function, graph, own)
        except Exception as error:
            if not (ignores_errors or isinstance(error, TfnbError)):
                raise
            if not ignores_errors:
                raise reworded(error, f"{call.name}: {error}") from error
            warn(f"{call.name} failed and is skipped: {error}")
            result, failure = graph, str(error)
        declined = tuple(dict.fromkeys(own.declined))
        steps.append(Step(str(call), graph, result, declined, failure, notes=tuple(own.notes)))
        graph, context = result, own if failure is None else context
        contexts.append(context)
    return steps, contexts


def _apply_pass(
    call: Call, function: Callable[[Graph, PassContext], Graph], graph: Graph, context: PassContext
) -> Graph:
    """Applies one pass and returns its graph, or raises if that is broken."""
    # A built-in pass may assume that nodes fit their ops, so one that does not is the likely cause.
    with blaming_misfits(graph) if call.name in BUILT_IN else nullcontext():
        result = function(graph, context)
    if not isinstance(result, Graph):
        raise TfnbError(f"it returned {type_of(result)} instead of a graph")
    return validate_result(result, "it")
