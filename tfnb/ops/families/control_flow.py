"""Branches and loops made of Switch and Merge."""

from functools import reduce
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import require
from tfnb.ops.registry import op
from tfnb.ops.state import DEAD
from tfnb.ops.tensor_info import TensorInfo


def _route_to_port(data: TensorInfo, choice: int | None, count: int) -> list[TensorInfo]:
    return [data.with_status(None, choice not in (None, port)) for port in range(count)]


def _switch_infos(data: TensorInfo, predicate: TensorInfo) -> list[TensorInfo]:
    predicate.with_rank(0, "the predicate")
    return _route_to_port(data, predicate.scalar(), 2)


@op("Switch", "RefSwitch", shape=_switch_infos, evaluated=False)
def switch(data: Any, predicate: Array) -> list[Any]:
    return [DEAD, data] if predicate else [data, DEAD]


@op("_SwitchN", shape=lambda x, at, *, num_outs: _route_to_port(x, None, num_outs), evaluated=False)
def switch_n(data: Any, index: Array, *, num_outs: int) -> list[Any]:
    chosen = int(index) if 0 <= index < num_outs else num_outs - 1
    return [data if port == chosen else DEAD for port in range(num_outs)]


def _merge_infos(inputs: list[TensorInfo]) -> list[TensorInfo]:
    require(inputs, "it has no inputs")
    # A back edge that inference has not reached yet is dead and has no dtype.
    reached = [info for info in inputs if info.dtype or not info.is_dead] or inputs
    return [reduce(TensorInfo.union, reached), TensorInfo(())]


@op("Merge", "RefMerge", shape=_merge_infos, evaluated=False)
def merge(inputs: list[Any]) -> list[Any]:
    index = 0
    while inputs[index] is DEAD:
        index += 1
    return [inputs[index], np.array(index, np.int32)]


@op(
    *("Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration"),
    shape=lambda x: x,
)
def forward(x: Any) -> Any:
    return x


@op("LoopCond", shape=lambda x: x.with_rank(0, "the condition"), evaluated=False)
def loop_condition(x: Array) -> Array:
    return x
