"""Runs passes one after another, checking each result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tfnb.analysis.weights import stored_bytes
from tfnb.compare import samples
from tfnb.compare.numeric import Baseline, Comparison
from tfnb.core.graph import Graph
from tfnb.display import HasTable
from tfnb.errors import TfnbError, counted, reworded, warn
from tfnb.ops.bound import FAILURES
from tfnb.rewrite.passes import BUILT_IN
from tfnb.rewrite.pipeline import registry
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.syntax import Call
from tfnb.rewrite.validate import require_sound, require_well_formed, validated


@dataclass(frozen=True)
class Step:
    """One pass that has run.

    Attributes:
        transform: As it would be written in `transforms`.
        declined: Each match that it left alone: the node's name, and why.
        failure: The error that `ignore_errors` let pass.
        comparison: Of its result's outputs with the original graph's, if they were verified.
        changed_results: Whether they differ from those before this pass.
    """

    transform: str
    before: Graph
    after: Graph
    declined: tuple[tuple[str, str], ...] = ()
    failure: str | None = None
    comparison: Comparison | None = None
    changed_results: bool | None = None

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """Of the files that the graph makes before and after."""
        return stored_bytes(self.before), stored_bytes(self.after)


@dataclass(frozen=True)
class TransformReport(HasTable, view="transform"):
    """What `transform_report` returns: the final `graph`, and the `steps` that led to it."""

    graph: Graph
    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        return f"<TransformReport of {counted(len(self.steps), 'step')}>"


def run_passes(
    graph: Graph, calls: Sequence[Call], context: PassContext, verify: bool = False
) -> TransformReport:
    passes = [registry.with_arguments(call) for call in calls]
    require_sound(graph)
    original = previous = _baseline(graph, context) if verify else None
    steps, first_inputs = [], context.inputs
    for call, (function, ignores_errors) in zip(calls, passes, strict=True):
        own, failure = replace(context, declined=[]), None
        try:
            result = _applied(call, function, graph, own)
        except Exception as error:
            if not (ignores_errors or isinstance(error, TfnbError)):
                raise
            if not ignores_errors:
                raise reworded(error, f"{call.name}: {error}") from error
            warn(f"{call.name} failed and is skipped: {error}")
            result, failure = graph, str(error)
        step = Step(str(call), graph, result, tuple(dict.fromkeys(own.declined)), failure)
        if original and previous:
            try:
                current = original.renamed(zip(first_inputs, own.inputs, strict=True)).rerun(result)
            except TfnbError as error:
                raise TfnbError(f"the graph no longer runs after {call.name}: {error}") from error
            has_changed = not previous.compared(current).is_same
            step = replace(step, comparison=original.compared(current), changed_results=has_changed)
            previous = current
        steps.append(step)
        context = replace(context, inputs=own.inputs)
        graph = result
    return TransformReport(graph, tuple(steps))


def _applied(
    call: Call, function: Callable[[Graph, PassContext], Graph], graph: Graph, context: PassContext
) -> Graph:
    try:
        result = function(graph, context)
    except TfnbError:
        raise
    except FAILURES as error:
        # A pass may assume that nodes fit their ops, so one that does not is the likely cause.
        if call.name in BUILT_IN:
            require_well_formed(graph, error)
        raise
    if not isinstance(result, Graph):
        raise TfnbError(f"it returned a {type(result).__name__} instead of a graph")
    return validated(result, "it")


def _baseline(graph: Graph, context: PassContext) -> Baseline:
    feeds = next(samples.one_by_one(graph, context.samples), None)
    return Baseline.of(
        graph, feeds, context.outputs, inputs=context.inputs, input_shapes=context.input_shapes
    )
