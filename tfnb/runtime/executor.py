"""Runs the steps of a plan."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy import asarray

from tfnb.core import limits, traits
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.ops.bound import FAILURES, explain_failure
from tfnb.ops.state import DEAD, Session, State, Variable
from tfnb.ops.tensor_info import TensorInfo
from tfnb.runtime import layers
from tfnb.runtime.memory import MemoryBudget
from tfnb.runtime.optimizer import Optimizer
from tfnb.runtime.plan import Plan
from tfnb.runtime.steps import CONTROL, Item, Layer, Loop, Step
from tfnb.runtime.underflow import Underflow

# Is told of each node that has run: its function or "", its outputs, and the seconds it took.
# The run goes on with what is in that list afterwards, so an observer may replace an output.
Observer = Callable[[str, Node, list[Any], float], None]
# An output up to this size is counted against the limit only once it has been made.
_SMALL_BYTES = 1 << 16


class NodeError(TfnbError):
    """A node failed. The message names it."""


@dataclass(slots=True)
class _Frame:
    """One run of a plan: its values by slot, and the function that it is the body of, or ""."""

    plan: Plan
    values: list[Any]
    function: str


class Executor:
    """An executor, which runs the plans of one session step by step.

    A plan that has run once is optimized for later runs, unless an observer has to see each node.

    Attributes:
        constants: The values of the Const nodes that are not read again at each use.
        progress: Is told how many more nodes have run. One that runs again counts as none.
    """

    def __init__(
        self, session: Session, observers: Sequence[Observer], memory: MemoryBudget
    ) -> None:
        self._session, self._observers, self._memory = session, observers, memory
        self._states: dict[Node, State] = {}
        self._optimizer = Optimizer()
        self._optimized: dict[Plan, Plan | None] = {}
        self.constants: dict[Node, list[Any]] = {}
        self.underflow = Underflow()
        self.progress: Callable[[int], object] | None = None
        self.start_run()

    def start_run(self) -> None:
        """Starts to count the calls, iterations and progress of a new run."""
        self._repeats_left = limits.REPEATS.value
        self._counted: set[int] = set()

    def count_repeat(self) -> None:
        """Counts one more call or iteration, and raises if the run is over its limit.

        Loops and calls inside one another multiply, while each stays within its own limit.
        """
        self._repeats_left -= 1
        if self._repeats_left < 0:
            raise limits.REPEATS.error("the run")
        if self.progress:
            self.progress(0)

    def run(self, plan: Plan, fed: Iterable[Any], function: str = "") -> list[Any]:
        """Runs a plan on a value for each tensor that it is fed, and returns its fetches' values.

        `function` names the body that it is for.
        """
        if plan.calls > self._repeats_left:
            raise limits.REPEATS.error(f"the run, with {plan.calls:,} calls still to make,")
        chosen = self._fastest(plan)
        values = chosen.start.copy()
        for slot, value in zip(chosen.fed_slots, fed, strict=True):
            values[slot] = value
        items = self._reported(chosen.steps, plan.steps, len(plan.steps) - len(chosen.steps))
        self._run_frame(items, _Frame(chosen, values, function), repeats=bool(function))
        self._optimized.setdefault(plan, None)
        return [values[slot] for slot in chosen.fetched_slots]

    def _fastest(self, plan: Plan) -> Plan:
        """Returns the plan to run in place of one, which may be that one."""
        if self._observers or plan not in self._optimized:
            return plan
        if (optimized := self._optimized[plan]) is None:

            def fold(steps: list[Step], values: list[Any]) -> None:
                self._run_frame(steps, _Frame(plan, values, ""), repeats=True)

            optimized = self._optimized[plan] = self._optimizer.optimize(plan, fold)
        return optimized

    def _reported(self, items: list[Item], key: object, skipped: int = 0) -> Iterable[Item]:
        """Returns items that report their progress, unless those for `key` have in this run."""
        if not self.progress or id(key) in self._counted:
            return items
        self._counted.add(id(key))
        return _with_progress(items, skipped, self.progress)

    def _run_frame(self, items: Iterable[Item], frame: _Frame, repeats: bool) -> None:
        self._memory.stores.append(frame.values)
        try:
            self._run_items(items, frame, repeats)
        finally:
            self._memory.stores.pop()

    def _run_items(self, items: Iterable[Item], frame: _Frame, repeats: bool) -> None:
        """Runs items in order, filling their slots and emptying those that are done with."""
        values = frame.values
        for item in items:
            if type(item) is Step:
                self._run_step(item, frame, repeats)
            elif type(item) is Loop:
                self._run_loop(item, frame)
            elif type(item) is Layer:
                self._run_layer(item, frame)
            for slot in item.done:
                values[slot] = None

    def _run_loop(self, loop: Loop, frame: _Frame) -> None:
        """Runs a TF1 loop until no NextIteration node has a value."""
        values = frame.values
        for slot in (*loop.carried, *loop.writes):
            values[slot] = DEAD
        with self._session.loops.entered(loop.name) as iterations:
            for _ in iterations:
                self.count_repeat()
                self._run_items(self._reported(loop.body, loop), frame, repeats=True)
                if all(values[slot] is DEAD for slot in loop.carried):
                    return
                for slot in loop.first_only:
                    values[slot] = DEAD
        raise limits.ITERATIONS.error(f"the loop {loop.name!r}")

    def _run_layer(self, layer: Layer, frame: _Frame) -> None:
        """Runs a layer as one step, or node by node if its inputs are unlike the last."""
        inputs, accepted = [frame.values[slot] for slot in layer.reads], layer.fused.accepted
        if accepted and accepted.admits(inputs, [value.shape for value in inputs]):
            self._run_step(layer.fused, frame, repeats=False)
        else:
            self._run_items(layer.steps, frame, repeats=False)
            layers.accept(layer, inputs)

    def _run_step(self, step: Step, frame: _Frame, repeats: bool) -> None:
        """Runs one node's kernel and fills its slots, or raises an error that names the node.

        A loop pays for every line here at each of its steps, so the usual path calls little.
        """
        values, inputs, shapes = frame.values, [], []
        for slot in step.inputs:
            inputs.append(value := values[slot])
            shapes.append(value.shape)
        if (step.controls or DEAD.shape in shapes) and _is_dead(step, shapes, values):
            if step.node.op not in traits.EXIT_OPS:
                for _, slot in step.outputs:
                    values[slot] = DEAD
            return
        if inputs or (results := self.constants.get(step.node)) is None:
            start = time.perf_counter() if self._observers else 0
            try:
                if step.references:
                    _read_variables(step, inputs, shapes)
                accepted = step.accepted
                if not (accepted and accepted.admits(inputs, shapes)):
                    accepted = step.accept(inputs)
                if accepted.new_bytes > _SMALL_BYTES:
                    self._memory.reserve(accepted.new_bytes)
                if accepted.takes_state:
                    result = accepted.kernel(*inputs, state=self._state(step.node))
                else:
                    result = accepted.kernel(*inputs)
                if getattr(result, "dtype", "") is accepted.only_dtype:
                    results = [asarray(result)]
                else:
                    results = step.results(result, accepted)
                if self.underflow.has_happened:
                    results = self.underflow.flushed(results)
                self._memory.add(results)
            except NodeError:
                raise
            except FAILURES as error:
                raise _failure(step.node, inputs, frame.plan, error) from error
            for observe in self._observers:
                observe(frame.function, step.node, results, time.perf_counter() - start)
            if repeats and not inputs and step.node.op == "Const":
                self.constants[step.node] = results
        for port, slot in step.outputs:
            values[slot] = True if port == CONTROL else results[port]

    def _state(self, node: Node) -> State:
        if node not in self._states:
            memory = self._session.node_memory.setdefault(node, {})
            self._states[node] = State(node.name, self._session, memory)
        return self._states[node]


def _with_progress(
    items: list[Item], skipped: int, progress: Callable[[int], object]
) -> Iterator[Item]:
    """Yields items, and counts each when it has run. The `skipped` nodes need no step."""
    progress(skipped)
    for item in items:
        yield item
        progress(type(item) is not Loop)


def _read_variables(step: Step, inputs: list[Any], shapes: list[Any]) -> None:
    """Replaces each reference among a step's inputs by the value that it has now."""
    for at in step.references:
        if isinstance(inputs[at], Variable):
            inputs[at] = inputs[at].read()
            shapes[at] = inputs[at].shape


def _failure(node: Node, inputs: list[Any], plan: Plan, error: BaseException) -> NodeError:
    reason = explain_failure(node, [TensorInfo(value.shape) for value in inputs], error)
    return NodeError(f"{node.name!r} in {plan.graph.origin.label} {reason}")


def _is_dead(step: Step, shapes: list[Any], values: list[Any]) -> bool:
    """Returns whether a step is in a branch that was not taken, and so does not run."""
    if step.node.op in traits.MERGE_OPS:
        return shapes.count(DEAD.shape) == len(shapes)
    if step.node.op == "ControlTrigger":
        return False
    for slot in step.controls:
        if values[slot] is DEAD:
            return True
    return DEAD.shape in shapes
