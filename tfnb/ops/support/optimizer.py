"""Applies an optimizer's rule to reference and resource variables, whole or row by row."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, require
from tfnb.ops.state import Variable
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import check_indices, with_rank_at_least
from tfnb.ops.tensor_info import HandleData, TensorInfo

Values: TypeAlias = Sequence[Array]
Rule: TypeAlias = Callable[..., Values]


def _distinct_rounds(indices: Array) -> Iterator[Array]:
    """Yields the places of each index's first occurrence, then of its second, and so on.

    TensorFlow takes a step for each occurrence, and does not add up their gradients.
    """
    order = np.argsort(indices, kind="stable")
    ordered = indices[order]
    occurrences = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    ends = np.cumsum(np.bincount(occurrences))
    yield from np.split(order[np.argsort(occurrences, kind="stable")], ends[:-1])


class Optimizer:
    """The kernel and the shape rule that the forms of one optimizer share.

    The first `count` inputs are variables. A sparse form has its indices after the gradient.
    """

    def __init__(self, rule: Rule, count: int) -> None:
        parameters = inspect.signature(rule).parameters
        self._rule, self._count, self._gradient_at = rule, count, list(parameters).index("grad")
        self._attrs = [name for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY]

    def shapes(self, *inputs: TensorInfo, op: str) -> Dims | list[TensorInfo] | None:
        """Checks the inputs' shapes, and returns the variable's. A resource op has no output."""
        if not op.startswith("Resource"):
            return self._variable_dims(inputs, op)
        held = [TensorInfo((x.handle_data or HandleData()).dims) for x in inputs[: self._count]]
        self._variable_dims([*held, *inputs[self._count :]], op)
        return []

    def _variable_dims(self, inputs: Sequence[TensorInfo], op: str) -> Dims | None:
        """Returns the shape that the variables share, given their values and the other inputs."""
        at, is_sparse = self._gradient_at, "Sparse" in op
        for scalar in (*inputs[self._count : at], *inputs[at + 1 + is_sparse :]):
            scalar.with_rank(0, "a hyperparameter")
        dims = merge_shapes(*(variable.dims for variable in inputs[: self._count]))
        if not is_sparse:
            return merge_shapes(dims, inputs[at].dims)
        (count,) = inputs[at + 1].with_rank(1, "the indices")
        if not (rows := with_rank_at_least(inputs[at], 1)):
            return with_rank_at_least(TensorInfo(dims), 1)
        merge_dim(rows[0], count, "the counts of rows and indices")
        return merge_shapes(dims, (None, *rows[1:]))

    def apply(self, *inputs: Any, op: str, **attrs: Any) -> Variable | None:
        """Takes one step, and returns the variable unless it is a resource."""
        variables = inputs[: self._count]
        require(
            all(isinstance(variable, Variable) for variable in variables),
            "an input that it updates is not a variable",
        )
        old = [variable.read() for variable in variables]
        values = [upcast(value) for value in (*old, *inputs[self._count :])]
        # The executor applies no shape rule to handles.
        self._variable_dims([TensorInfo(value.shape) for value in values], op)
        attrs = {name: attrs[name] for name in self._attrs if name in attrs}
        new = self._step_rows(values, attrs) if "Sparse" in op else self._rule(*values, **attrs)
        for variable, before, after in zip(variables, old, new, strict=True):
            variable.value = np.asarray(after).astype(before.dtype, copy=False)
        return None if op.startswith("Resource") else variables[0]

    def _step_rows(self, values: list[Array], attrs: dict[str, Any]) -> Values:
        """Returns copies of the variables' values, with the rule applied to the indexed rows."""
        indices = values.pop(self._gradient_at + 1)
        check_indices(indices, len(values[0]))
        results, gradient = [v.copy() for v in values[: self._count]], values[self._gradient_at]
        for places in _distinct_rounds(indices):
            rows = indices[places]
            values[: self._count] = [result[rows] for result in results]
            values[self._gradient_at] = gradient[places]
            for result, part in zip(results, self._rule(*values, **attrs), strict=True):
                result[rows] = part
        return results
