"""Runs the steps of a plan."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfnb.core import limits, traits
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.ops.bound import FAILURES, explain_failure, takes
from tfnb.ops.state import DEAD, Session, State, Variable
from tfnb.ops.support.arithmetic import is_integer
from tfnb.ops.support.arrays import check_size
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo
from tfnb.runtime.memory import MemoryBudget
from tfnb.runtime.plan import CONTROL, Loop, Plan, Step
from tfnb.runtime.underflow import Underflow

# Is told of each node that has run: its function or "", its outputs, and the seconds it took.
# The run goes on with what is in that list afterwards, so an observer may replace an output.
Observer = Callable[[str, Node, list[Any], float], None]


class NodeError(TfnbError):
    """A node failed. The message names it."""


class Executor:
    """An executor, which runs the plans of one session step by step."""

    def __init__(
        self, session: Session, observers: Sequence[Observer], memory: MemoryBudget
    ) -> None:
        self._session, self._observers, self._memory = session, observers, memory
        self._states: dict[Step, State] = {}
        self.constants: dict[Step, list[Any]] = {}
        self.underflow = Underflow()
        self._max_bytes = limits.TENSOR_BYTES.value
        self.reset_repeats()

    def reset_repeats(self) -> None:
        """Starts to count the calls and iterations of a new run."""
        self._repeats_left = limits.REPEATS.value

    def count_repeat(self) -> None:
        """Counts one more call or iteration, and raises if the run is over its limit.

        Loops and calls inside one another multiply, while each stays within its own limit.
        """
        self._repeats_left -= 1
        if self._repeats_left < 0:
            raise limits.REPEATS.error("the run")

    def run(self, plan: Plan, fed: Mapping[TensorId, Any], function: str = "") -> list[Any]:
        """Runs a plan, and returns its fetches' values.

        `function` names the body that it is for.
        """
        if plan.calls > self._repeats_left:
            raise limits.REPEATS.error(f"the run, with {plan.calls:,} calls still to make,")
        values = dict(fed)
        self._memory.stores.append(values.values())
        try:
            self._run_steps(plan.steps, values, plan, function, repeats=bool(function))
        finally:
            self._memory.stores.pop()
        return [values.get(key) for key in plan.fetches]

    def _run_steps(
        self,
        steps: list[Step | Loop],
        values: dict[TensorId, Any],
        plan: Plan,
        function: str,
        repeats: bool,
    ) -> None:
        """Runs steps in order, adding their outputs to `values` and dropping what is done with."""
        for step in steps:
            if isinstance(step, Loop):
                self._run_loop(step, values, plan, function)
            else:
                inputs = [values[key] for key in step.inputs]
                if plan.has_branches and _is_dead(step, inputs, values):
                    if step.node.op not in traits.EXIT_OPS:
                        values.update(dict.fromkeys(step.outputs, DEAD))
                else:
                    results = self._run_node(step, inputs, plan, function, repeats)
                    for key in step.outputs:
                        values[key] = True if key[1] == CONTROL else results[key[1]]
                    del results
                del inputs
            for key in step.done:
                del values[key]

    def _run_loop(self, loop: Loop, values: dict[TensorId, Any], plan: Plan, function: str) -> None:
        """Runs a TF1 loop until no NextIteration node has a value."""
        carried = [key for step in loop.nexts for key in step.outputs]
        values.update(dict.fromkeys((*carried, *loop.outputs), DEAD))
        first_only = [s for s in loop.enters if not s.node.attrs.get("is_constant")]
        with self._session.loops.entered(loop.name) as iterations:
            for _ in iterations:
                self.count_repeat()
                self._run_steps(loop.body, values, plan, function, repeats=True)
                if all(values[key] is DEAD for key in carried):
                    return
                while first_only:
                    values.update(dict.fromkeys(first_only.pop().outputs, DEAD))
        raise limits.ITERATIONS.error(f"the loop {loop.name!r}")

    def _run_node(
        self, step: Step, inputs: list[Any], plan: Plan, function: str, repeats: bool
    ) -> list[Any]:
        """Runs one node's kernel and returns its outputs, or raises an error that names it."""
        if step in self.constants:
            return self.constants[step]
        start = time.perf_counter()
        try:
            for at in step.references:
                if isinstance(inputs[at], Variable):
                    inputs[at] = inputs[at].read()
            shapes = [self._max_bytes, *[value.shape for value in inputs]]
            if shapes != step.checked or (step.sizing and _sizes(step, inputs) != step.sizes):
                _check_inputs(step, inputs)
                step.checked, step.sizes = shapes, _sizes(step, inputs)
            if step not in self._states:
                memory = self._session.node_memory.setdefault(step.node, {})
                self._states[step] = State(step.node.name, self._session, memory)
            self._memory.reserve(step.new_bytes)
            results = self.underflow.flushed(step.bound.run(inputs, self._states[step]))
            self._memory.add(results)
            if step.outputs and step.outputs[-1][1] >= len(results):
                raise TfnbError(f"it gave no output {step.outputs[-1][1]}")
        except NodeError:
            raise
        except FAILURES as error:
            reason = explain_failure(
                step.node, [TensorInfo(value.shape) for value in inputs], error
            )
            message = f"{step.node.name!r} in {plan.graph.origin.label} {reason}"
            raise NodeError(message) from error
        for observe in self._observers:
            observe(function, step.node, results, time.perf_counter() - start)
        if repeats and step.node.op == "Const":
            self.constants[step] = results
        return results


def _check_inputs(step: Step, inputs: list[Any]) -> None:
    """Applies a step's shape rule to its inputs before the kernel runs.

    The rule refuses what TensorFlow would, and foresees too large an output.
    """
    bound, step.checked, step.sizing, step.new_bytes = step.bound, None, (), 0
    if takes(bound.definition.shape, "call") or not all(map(_is_array, inputs)):
        return
    if step.node.op == "Const":
        infos = [TensorInfo(step.node.attrs["value"].shape)]
    else:
        infos = bound.shapes([TensorInfo.of(value) for value in inputs])
    for info, dtype in zip(infos, bound.dtypes or (), strict=False):
        if dtype and (dims := info.fully_defined_dims):
            check_size(dims, dtype.numpy)
            if step.node.op not in traits.ALIASING_OPS:
                step.new_bytes += math.prod(dims) * dtype.numpy.itemsize
    small = [
        at for at, x in enumerate(inputs) if x.size <= MAX_EVALUATED_ELEMENTS and x.dtype != object
    ]
    if small and not (bound.definition.is_elementwise or bound.definition.is_custom):
        blind = bound.shapes([TensorInfo(value.shape) for value in inputs])
        if [info.dims for info in blind] != [info.dims for info in infos]:
            # Floats matter to shapes only as scalars, such as a range's bounds.
            step.sizing = [at for at in small if inputs[at].size == 1 or is_integer(inputs[at])]


def _sizes(step: Step, inputs: list[Any]) -> list[bytes]:
    """Returns the bytes of the inputs whose values decide a step's output shapes."""
    return [inputs[at].tobytes() for at in step.sizing]


def _is_array(value: Any) -> bool:
    return hasattr(value, "dtype")


def _is_dead(step: Step, inputs: list[Any], values: dict[TensorId, Any]) -> bool:
    """Returns whether a step is in a branch that was not taken, and so does not run."""
    if step.node.op in traits.MERGE_OPS:
        return all(value is DEAD for value in inputs)
    waited_for = (values[key] for key in step.controls)
    return step.node.op != "ControlTrigger" and any(v is DEAD for v in (*inputs, *waited_for))
