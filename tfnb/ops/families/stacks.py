"""Stacks, in which a TF1 loop keeps each iteration's values for its gradient."""

from collections.abc import Iterable
from typing import Any

from tfnb.core.dtypes import Array
from tfnb.ops.dims import OpError, require
from tfnb.ops.registry import op
from tfnb.ops.state import Handle
from tfnb.ops.support.op_names import with_v2


class Stack(Handle):
    """Holds tensors, or the handles of an inner loop. A negative `max_size` is no limit."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.values: list[Any] = []

    def contents(self) -> Iterable[Any]:
        return self.values


def _as_stack(handle: Any) -> Stack:
    if not isinstance(handle, Stack):
        raise OpError("its first input is not a stack")
    return handle


@op(*with_v2("Stack"), shape=lambda *max_size: (2,))
def create(max_size: Array | None = None) -> Stack:
    return Stack(-1 if max_size is None else int(max_size.item()))


@op(*with_v2("StackPush"), shape=lambda handle, value: value)
def push(handle: Any, value: Any) -> Any:
    stack = _as_stack(handle)
    require(len(stack.values) != stack.max_size, "the stack is full")
    stack.values.append(value)
    return value


@op(*with_v2("StackPop"), shape=lambda handle: None)
def pop(handle: Any) -> Any:
    require(_as_stack(handle).values, "the stack is empty")
    return handle.values.pop()


@op(*with_v2("StackClose"), shape=lambda handle: [])
def close(handle: Any) -> None:
    _as_stack(handle).values.clear()
