"""Function calls, and the branches and loops made of them."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np

from tfnb.core import limits
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, OpError, dim_sum, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.state import State
from tfnb.ops.tensor_info import TensorInfo


class Call(Protocol):
    """Infers a function for some arguments."""

    def __call__(self, function: FunctionRef, inputs: Sequence[TensorInfo]) -> list[TensorInfo]: ...

    def cost(self, function: FunctionRef, inputs: Sequence[TensorInfo]) -> Dim: ...

    def iterations(
        self,
        cond: FunctionRef,
        body: FunctionRef,
        first: Sequence[TensorInfo],
        always: Sequence[TensorInfo],
    ) -> Dim: ...


@op(
    *("PartitionedCall", "StatefulPartitionedCall"),
    shape=lambda inputs, *, f, call: call(f, inputs),
    cost=lambda inputs, *, f, call: call.cost(f, inputs),
)
def call_function(inputs: list[Any], *, f: FunctionRef, state: State) -> list[Any]:
    return state.call(f, inputs)


def _is_true(value: Array) -> bool:
    """Returns the truth of a tensor as a condition.

    A scalar is true unless it is zero or "", and any other tensor unless it is empty.
    """
    return bool(value.size if value.ndim else value.item())


@op("ToBool", shape=lambda x: ())
def to_bool(x: Array) -> bool:
    return _is_true(x)


def _with_declared_shapes(infos: list[TensorInfo], shapes: Sequence[Shape]) -> list[TensorInfo]:
    """Adds what the node says of its own outputs, where the bodies leave that open."""
    result = list(infos)
    for port, (info, shape) in enumerate(zip(infos, shapes, strict=False)):
        if info.fully_defined_dims is None and (info.dims is None or shape.admits(info.dims)):
            result[port] = TensorInfo(
                merge_shapes(info.dims, shape.dims), handle_data=info.handle_data
            )
    return result


def _possible_branches(
    choice: TensorInfo,
    then: FunctionRef | None,
    other: FunctionRef | None,
    cases: Sequence[FunctionRef],
) -> Sequence[FunctionRef]:
    """Returns the branches that may be taken."""
    if then and other:
        is_true = None if choice.value is None else _is_true(choice.value)
        return [then, other] if is_true is None else [then if is_true else other]
    require(cases, "it has no branches")
    return cases if (index := choice.scalar()) is None else [_select_branch(cases, index)]


def _select_branch(branches: Sequence[FunctionRef], index: int) -> FunctionRef:
    return branches[index if 0 <= index < len(branches) else -1]


def _branch_infos(
    choice: TensorInfo,
    inputs: list[TensorInfo],
    *,
    call: Call,
    then_branch: FunctionRef | None = None,
    else_branch: FunctionRef | None = None,
    branches: Sequence[FunctionRef] = (),
    output_shapes: Sequence[Shape] = (),
) -> list[TensorInfo]:
    """Returns what holds of the outputs whichever branch is taken.

    A branch that cannot take these inputs is one that a working graph does not choose.
    """
    results, errors = [], []
    for arm in _possible_branches(choice, then_branch, else_branch, branches):
        try:
            results.append(call(arm, inputs))
        except OpError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    require(len(set(map(len, results))) == 1, "its branches give different numbers of results")
    joined = [reduce(TensorInfo.union, infos) for infos in zip(*results, strict=True)]
    return _with_declared_shapes(joined, output_shapes)


def _branch_cost(
    choice: TensorInfo,
    inputs: list[TensorInfo],
    *,
    call: Call,
    then_branch: FunctionRef | None = None,
    else_branch: FunctionRef | None = None,
    branches: Sequence[FunctionRef] = (),
) -> Dim:
    costs = {
        call.cost(arm, inputs)
        for arm in _possible_branches(choice, then_branch, else_branch, branches)
    }
    return costs.pop() if len(costs) == 1 else None


@op("If", "StatelessIf", shape=_branch_infos, cost=_branch_cost)
def branch(
    condition: Array,
    inputs: list[Any],
    *,
    then_branch: FunctionRef,
    else_branch: FunctionRef,
    state: State,
) -> list[Any]:
    return state.call(then_branch if _is_true(condition) else else_branch, inputs)


@op("Case", "StatelessCase", shape=_branch_infos, cost=_branch_cost)
def case(
    index: Array, inputs: list[Any], *, branches: Sequence[FunctionRef], state: State
) -> list[Any]:
    return state.call(_select_branch(branches, index.item()), inputs)


def _loop_invariants(infos: list[TensorInfo], body: FunctionRef, call: Call) -> list[TensorInfo]:
    """Returns what holds at every iteration. Each round only forgets, so this ends."""
    while True:
        results = call(body, infos)
        require(len(results) == len(infos), "its body does not return all that it takes")
        joined = [a.union(b) for a, b in zip(infos, results, strict=True)]
        if [info.key for info in joined] == [info.key for info in infos]:
            return infos
        infos = joined


def _loop_infos(
    inputs: list[TensorInfo],
    *,
    cond: FunctionRef,
    body: FunctionRef,
    call: Call,
    output_shapes: Sequence[Shape] = (),
) -> list[TensorInfo]:
    infos = _loop_invariants(inputs, body, call)
    call(cond, infos)
    return _with_declared_shapes(infos, output_shapes)


def _loop_cost(
    inputs: list[TensorInfo], *, cond: FunctionRef, body: FunctionRef, call: Call
) -> Dim:
    """Returns the cost of all iterations, or None if they have one and their number is unknown."""
    infos = _loop_invariants(inputs, body, call)
    test, step = call.cost(cond, infos), call.cost(body, infos)
    if test is None or step is None or test == step == 0:
        return dim_sum([test, step])
    count = call.iterations(cond, body, inputs, infos)
    return None if count is None else count * step + (count + 1) * test


@op("While", "StatelessWhile", shape=_loop_infos, cost=_loop_cost)
def loop(values: list[Any], *, cond: FunctionRef, body: FunctionRef, state: State) -> list[Any]:
    with state.session.loops.entered(state.node) as iterations:
        for _ in iterations:
            (condition,) = state.call(cond, values)
            if not _is_true(condition):
                return values
            values = state.call(body, values)
    raise limits.ITERATIONS.error("the loop")


@op("FakeParam", shape=lambda *, shape: shape.dims)
def fake_parameter(*, dtype: DType, shape: Shape) -> Array:
    """Stands for a value that only the other branch computes, and that nothing reads."""
    return np.zeros([dim or 0 for dim in shape.dims or ()], dtype.numpy)
