"""Makes a faster plan out of one that has run, and that gives the same values.

It drops the nodes that only pass a value on, computes constants once, and joins layers.
"""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tfnb.core import limits, traits
from tfnb.core.node import Node
from tfnb.ops.families import constants, control_flow
from tfnb.runtime import layers
from tfnb.runtime.memory import reuse_freed_arrays
from tfnb.runtime.plan import Plan
from tfnb.runtime.steps import Item, Layer, Loop, Step, all_steps, mark_last_uses

_FORWARDING_KERNELS = (constants.identity, control_flow.loop_condition)
# Resident constants may take this part of what a run may hold.
_RESIDENT_SHARE = 4


class Optimizer:
    """Optimizes the plans of one session, which share its room for resident constants."""

    def __init__(self) -> None:
        self._room = limits.RUN_BYTES.value // _RESIDENT_SHARE
        self._resident: set[Node] = set()

    def optimize(self, plan: Plan, run: Callable[[list[Step], list[Any]], None]) -> Plan:
        """Returns the faster plan. `run` runs some steps on a list of values."""
        optimized, sources = copy.copy(plan), _forwarded(plan)
        optimized.fetched_slots = [sources.get(slot, slot) for slot in plan.fetched_slots]
        folded, rest = self._split_constants(_rewired(plan.steps, sources))
        readers = Counter(slot for step in all_steps(rest) for slot in step.reads)
        readers.update(optimized.fetched_slots)
        optimized.start = plan.start.copy()
        mark_last_uses(folded, kept=readers)
        run(folded, optimized.start)
        optimized.steps = _with_layers(rest, readers, set(optimized.fetched_slots))
        if any(isinstance(item, Layer) for item in optimized.steps):
            reuse_freed_arrays()
        return optimized

    def _split_constants(self, items: list[Item]) -> tuple[list[Step], list[Item]]:
        """Returns the steps that give the same at every run and that fit, and the other items."""
        folded, rest, known = list[Step](), list[Item](), set[int]()
        for item in items:
            if (
                isinstance(item, Step)
                and known.issuperset(item.reads)
                and _is_pure(item)
                and self._admit(item)
            ):
                folded.append(item)
                known.update(item.writes)
            else:
                rest.append(item)
        return folded, rest

    def _admit(self, step: Step) -> bool:
        """Takes room for a step's outputs, if there is enough. Plans share a Const's value."""
        size = 0 if step.node in self._resident or not step.accepted else step.accepted.new_bytes
        if size > self._room:
            return False
        self._room -= size
        if step.node.op == "Const":
            self._resident.add(step.node)
        return True


def _is_pure(step: Step) -> bool:
    """Returns whether a step has run, and gives arrays that depend on its inputs alone."""
    bound = step.bound
    return bool(
        step.accepted
        and not (step.accepted.takes_state or bound.definition.is_custom)
        and step.node.op not in traits.CONTROL_FLOW_OPS
        and bound.signature
        and not bound.signature.is_stateful
        and all(dtype and (dtype.is_numeric or dtype == "string") for dtype in bound.dtypes or ())
    )


def _forwarded(plan: Plan) -> dict[int, int]:
    """Maps each slot that only gets another's value, as an Identity's does, to that other."""
    steps = list(all_steps(plan.steps))
    # An Identity gives its dtype to what a user's kernel returns.
    untyped = {slot for step in steps if step.bound.dtypes is None for slot in step.writes}
    sources: dict[int, int] = {}
    for step in steps:
        is_forwarding = step.bound.definition.kernel in _FORWARDING_KERNELS
        if is_forwarding and not (step.controls or step.references or step.inputs[0] in untyped):
            source = sources.get(step.inputs[0], step.inputs[0])
            sources.update(dict.fromkeys(step.writes, source))
    return sources


def _rewired(items: Sequence[Item], sources: dict[int, int]) -> list[Item]:
    """Returns copies of the items that read from `sources`, less the steps that this replaces."""
    copies: list[Item] = []
    for item in items:
        if isinstance(item, Loop):
            copies.append(replace(item, body=_rewired(item.body, sources)))
        elif isinstance(item, Step) and not any(slot in sources for slot in item.writes):
            inputs = [sources.get(slot, slot) for slot in item.inputs]
            controls = [sources.get(slot, slot) for slot in item.controls]
            copies.append(replace(item, inputs=inputs, controls=controls))
    return copies


def _with_layers(items: list[Item], readers: Counter[int], kept: set[int]) -> list[Item]:
    """Joins each convolution with the steps that alone read its result, one after another."""
    groups: dict[Item, list[Step]] = {}
    open_ends: dict[int, Step] = {}
    for item in items:
        groups[item] = []
        if isinstance(item, Loop):
            item.body = _with_layers(item.body, readers, {*item.carried, *item.writes})
        elif isinstance(item, Step):
            ends = (s for s in item.inputs if s in open_ends)
            end = next((s for s in ends if layers.can_follow(item, open_ends[s])), None)
            if end is not None:
                groups[item] = [*groups.pop(open_ends.pop(end)), item]
            elif layers.can_start(item):
                groups[item] = [item]
            if groups[item] and readers[item.writes[0]] == 1:
                open_ends[item.writes[0]] = item
    joined = [layers.layer_of(steps) or item for item, steps in groups.items()]
    mark_last_uses(joined, kept)
    return joined
