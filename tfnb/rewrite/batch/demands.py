"""Gives the batch to tensors that are made without it, such as the first state of an RNN.

Such a tensor shows where it meets one that has the batch. From there it is traced back to the node
that sets its size.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tfnb.core import bodies, names, traits, walk
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.ops import registry
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.batch.mends import RESHAPE_OPS, SIZE_INPUT, Mend, PerRow

if TYPE_CHECKING:
    from tfnb.rewrite.batch.probe import Probe

# One input of a node: the node's probe, the node, the input's place, and what is known of it.
Edge: TypeAlias = "tuple[Probe, Node, int, TensorInfo]"

_PASSING_OPS = traits.CONTROL_FLOW_OPS | {"Identity", "PlaceholderWithDefault"}
_NOT_MAKERS = RESHAPE_OPS | {"Slice", "StridedSlice"}


class Restart(Exception):
    """A node that has been passed needs a mend, so the walk has to start again."""


def with_demanded(probe: Probe, node: Node, mend: Mend) -> Mend:
    """Returns a node's mend, with what later nodes have demanded of it."""
    for place, axis in probe.trail.demands.get(probe.site(node), {}).items():
        if SIZE_INPUT.get(node.op) == place:
            sizes = enumerate(probe[node.inputs[place]].ints() or ())
            new = tuple(
                PerRow((s or 0) // probe.trail.base) if at == axis else None for at, s in sizes
            )
            mend = replace(mend, sizes={**mend.sizes, place: new})
        else:
            mend = replace(mend, stretched={**mend.stretched, place: axis})
    return mend


def check(probe: Probe, node: Node) -> None:
    """Demands the batch of a node's inputs if it needs that, or raises if nothing would help."""
    trail, mend = probe.trail, probe.mends.get(node.name, Mend())
    inputs = [
        trail.stretch(probe[t], mend.stretched[at]) if at in mend.stretched else probe[t]
        for at, t in enumerate(node.inputs)
    ]
    if node.op in traits.MERGE_OPS:
        agree([(probe, node, at, info) for at, info in enumerate(inputs)])
    elif node.op in traits.BRANCH_OPS:
        arms = [trail.probes[f.name] for f in bodies.parts(node).values() if f.name in trail.probes]
        for ends in zip(*map(results, arms), strict=False):
            agree(ends)
    clash = probe.clashes.get(node.name)
    for place, axis, is_aligned in _lacking(probe, node, inputs):
        if clash and not is_aligned:
            probe.tried(node, replace(mend, stretched={**mend.stretched, place: axis}))
            if node.name in probe.clashes:
                continue
        # Noise that is drawn for one row would broadcast, and be the same in all.
        if clash or (is_aligned and probe.mark(node.inputs[place]).is_random):
            _demand(probe, node, place, axis)
    if clash:
        shown = clash.removeprefix(f"({node.op}) ")
        reason = f"is tied to a batch of {trail.base:,}: tried with {trail.prime} rows, it {shown}"
        if dropper := next(filter(None, (probe.mark(t).dropped_by for t in node.inputs)), None):
            reason = f"needs one row without a batch axis, which {dropper!r} removes"
        raise probe.obstacle(node, reason)


def results(probe: Probe) -> list[Edge]:
    """Returns the edges into a function's results."""
    edges = []
    for node in (node for node in bodies.results(probe.graph) if node.inputs):
        info, axis = probe[node.inputs[0]], probe.mends.get(node.name, Mend()).stretched.get(0)
        edges.append((probe, node, 0, info if axis is None else probe.trail.stretch(info, axis)))
    return edges


def agree_in_loop(probe: Probe, node: Node, inputs: Sequence[TensorInfo], body: Probe) -> None:
    """Demands the batch of each of a loop's values that has it before or after an iteration."""
    for place, (info, result) in enumerate(zip(inputs, results(body), strict=False)):
        agree([(probe, node, place, info), result])


def agree(edges: Sequence[Edge]) -> None:
    """Demands the batch of any of some tensors that lacks it, if one that it stands for has it."""
    trail = edges[0][0].trail
    for *_, having in edges:
        if having.dims and (axis := trail.axis(having.dims)) is not None:
            for probe, node, place, info in edges:
                if info.dims == trail.original(having.dims):
                    _demand(probe, node, place, axis)


def _lacking(probe: Probe, node: Node, inputs: list[TensorInfo]) -> list[tuple[int, int, bool]]:
    """Returns the inputs and axes that are as long as another input's batch was in the original.

    With each comes whether the two axes line up, which those that come first do.
    """
    trail, found = probe.trail, []
    having = next((i.dims for i in inputs if trail.axis(i.dims) is not None), None)
    if having is None or (batch := trail.axis(having)) is None or bodies.parts(node):
        return []
    wanted = trail.original(having)[batch]
    # Keras 2's layer norm is a batch norm with a channel, and so a scale, for each row.
    is_by_channel = node.op in traits.BATCH_NORM_OPS and batch > 0
    for place, info in enumerate(inputs):
        if SIZE_INPUT.get(node.op) != place and trail.axis(info.dims) is None:
            for axis, dim in enumerate(dims := info.dims or ()):
                is_aligned = len(dims) - axis == len(having) - batch or is_by_channel
                if dim == wanted and (is_aligned or dim == trail.base):
                    found.append((place, axis, is_aligned))
    return sorted(found, key=lambda item: not item[2])


def _demand(probe: Probe, reader: Node, place: int, axis: int) -> None:
    """Records where an input is to gain the batch, as far back as that can be, and restarts."""
    trail = probe.trail
    while True:
        tensor = reader.inputs[place]
        node = probe.graph[names.node_of(tensor)]
        if outer := probe.outer(tensor):
            probe, reader, place = outer
        elif not probe.scope and names.split(tensor) in trail.inputs.dims:
            reason = f"needs the batch too; add input={node.name} to those that have it"
            if axis:
                reason = f"needs the batch along its axis {axis}, and only a first axis can get it"
            raise probe.obstacle(node, reason, is_final=True)
        elif _sets_size(probe, node, axis):
            reader, place = node, SIZE_INPUT[node.op]
            break
        elif _extend_constant(probe, reader, place, axis) or not (
            step := next(_sources(probe, node, axis), None)
        ):
            break
        else:
            reader, (place, axis) = node, step
    demanded = trail.demands.setdefault(probe.site(reader), {})
    if place in demanded:
        raise probe.obstacle(reader, f"is tied to a batch of {trail.base:,} along several axes")
    demanded[place] = axis
    raise Restart


def _sets_size(probe: Probe, node: Node, axis: int) -> bool:
    """Returns whether a node is told the length of an axis, as a multiple of the batch size."""
    if node.op not in SIZE_INPUT or node.op in _NOT_MAKERS:
        return False
    sizes = probe[node.inputs[SIZE_INPUT[node.op]]].ints() or ()
    size = sizes[axis] if axis < len(sizes) else None
    return size is not None and size > 0 and size % probe.trail.base == 0


def _extend_constant(probe: Probe, reader: Node, place: int, axis: int) -> bool:
    """Returns whether an input is a constant, and raises if its rows follow no rule.

    They may be alike, or integers that count up evenly, as the rows' own indices do.
    """
    trail, node = probe.trail, walk.source(probe.graph, reader.inputs[place])[0]
    if node is None or node.op != "Const":
        return False
    value = node.attrs["value"].numpy()
    rows = np.split(value, trail.base, axis)
    if value.dtype.kind == "i" and value.shape[axis] == trail.base:
        step = rows[-1] - rows[-2] if trail.base > 1 else np.zeros_like(value)
        if value.size == 1 and not value.any():
            trail.zeros.add(probe.site(node))
            step += trail.choices.get(probe.site(node), 0)
        if step.any() and (np.diff(value, axis=axis) == step).all():
            trail.steps[probe.site(reader), place] = step
            return True
    if not all(np.array_equal(rows[0], row) for row in rows):
        shape = Shape(value.shape)
        raise probe.obstacle(
            node, f"is {shape}, and holds other values for each of the {trail.base:,} rows"
        )
    return True


def _sources(probe: Probe, node: Node, axis: int) -> Iterator[tuple[int, int]]:
    """Yields the inputs and axes that an axis of a node's result comes from."""
    if node.op in _PASSING_OPS and node.inputs:
        places = range(len(node.inputs))
        forward = (
            at
            for at in places
            if probe.graph[names.node_of(node.inputs[at])].op not in traits.BACK_EDGE_OPS
        )
        yield next(forward, 0), axis
        return
    dims, definition = probe[node.name].dims, registry.find(node.op)
    if not dims or len(probe.outputs[node.name]) > 1 or not definition or bodies.parts(node):
        return
    for place, tensor in enumerate(node.inputs):
        for at, dim in enumerate(own := probe[tensor].dims or ()):
            if dim != dims[axis] or SIZE_INPUT.get(node.op) == place:
                continue
            if definition.is_elementwise:
                is_source = len(own) - at == len(dims) - axis
            else:
                result = probe.tried(node, Mend(stretched={place: at}))[0].dims
                is_source = probe.trail.axis(result) == axis
            if is_source:
                yield place, at
