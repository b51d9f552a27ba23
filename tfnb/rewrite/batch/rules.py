"""Finds the mends for a node that is given the batch, and would lose it or refuse it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfnb.core import ports, traits
from tfnb.core.node import Node
from tfnb.ops.dims import Dims, OpError, dim_product
from tfnb.ops.support.arrays import reshape_dims
from tfnb.rewrite.batch.mends import RESHAPE_OPS, SIZE_INPUT, Mend, PerRow, Sizes

if TYPE_CHECKING:
    from tfnb.rewrite.batch.probe import Probe

_AXIS_INPUTS = ("axis", "concat_dim", "dim", "dimension", "reduction_indices", "split_dim")
_RESIZE_OPS = ("ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor")


class Reading(NamedTuple):
    """One way to understand what a node does to the batch.

    `outer` and `dropped_by` are those of the node's `Mark`, or None where its inputs' hold.
    """

    mend: Mend = Mend()
    outer: int | None = None
    dropped_by: str | None = None


def readings(probe: Probe, node: Node) -> list[Reading]:
    """Returns the ways to carry the batch through a node, the likeliest first."""
    found: Iterator[Reading] = iter(())
    if node.op in RESHAPE_OPS and len(node.inputs) > 1:
        found = _reshaped(probe, node)
    elif all(probe.layout(tensor) is None for tensor in node.inputs):
        pass
    elif node.op == "Squeeze":
        found = _squeezed(probe, node)
    elif any(probe.mark(tensor).dropped_by for tensor in node.inputs):
        found = _with_added_axis(probe, node)
    elif node.op in SIZE_INPUT:
        found = _resized(probe, node)
    return list(found) or [Reading()]


def refuse_misuse(probe: Probe, node: Node) -> None:
    """Raises if a node shows that the first axis is no batch, or that its size cannot change."""
    trail = probe.trail
    is_spatial = node.op in _RESIZE_OPS or {"strides", "padding"} <= node.attrs.keys()
    if is_spatial and node.inputs and node.op not in SIZE_INPUT:
        layout = probe.layout(node.inputs[0])
        if layout and layout.axis and trail.axis(probe.tried(node, Mend())[0].dims) is None:
            reason = "takes that axis for a side or the depth of an image, so it is no batch"
            raise probe.obstacle(node, reason)
    if node.op in traits.ASSIGN_OPS and (layout := probe.layout(node.inputs[-1])):
        variable = probe[node.inputs[0]]
        dims = variable.handle_data.dims if variable.handle_data else variable.dims
        if not dims or not any(dims[layout.axis : layout.axis + 1]) or not trail.is_mending:
            return
        reason = f"keeps a state for each row in the variable {node.inputs[0]!r}, of a fixed size"
        raise probe.obstacle(node, reason, is_final=True)


def _scaled(probe: Probe, sizes: Dims, at: int) -> Sizes:
    """Returns the change that makes one of some sizes follow the batch."""
    factor = PerRow((sizes[at] or 0) // probe.trail.base)
    return tuple(factor if place == at else None for place in range(len(sizes)))


def _reshaped(probe: Probe, node: Node) -> Iterator[Reading]:
    """Yields a reading for each axis of a Reshape's result that the batch can land in.

    Elements keep their order, so the sizes ahead of the batch have the same product on both sides.
    """
    trail, layout = probe.trail, probe.layout(node.inputs[0])
    dims, target = probe[node.inputs[0]].dims, probe[node.inputs[1]].ints()
    if not target and not (target == () and layout):
        return
    assert target is not None
    told = trail.axis(target)
    if dims is None or layout is None:
        is_vague = probe.mark(node.inputs[0]).is_touched and (dims is None or None in dims)
        if is_vague and told is None and (target[0] or 0) > 0 == (target[0] or 0) % trail.base:
            guess = Reading(Mend(sizes={1: _scaled(probe, target, 0)}))
            yield from (guess, Reading()) if trail.inputs.size else (Reading(), guess)
        return
    ahead = dim_product((*dims[: layout.axis], layout.outer))
    try:
        sizes = reshape_dims(dims if told is not None else trail.original(dims), target)
    except OpError:
        return
    if ahead is None or told is not None:
        before = dim_product(sizes[:told])
        yield Reading(outer=max(ahead // before, 1) if ahead and before else 1, dropped_by="")
        return
    found: list[tuple[bool, Reading]] = []
    is_by_channel = _starts_layer_norm(probe, node, target)
    for at, size in enumerate(sizes):
        before = dim_product(sizes[:at])
        if not before or ahead % before:
            break
        outer = ahead // before
        if size is not None and size % (outer * trail.base):
            continue
        mend = Mend()
        if target[at] not in (-1, None):
            mend = Mend(
                sizes={1: _without_wildcard(probe, _scaled(probe, target, at), target, sizes)}
            )
        # An axis of just the batch's size is likelier to be the batch than a part of a merged one.
        is_likely = at == 1 if is_by_channel else size == trail.base and outer == 1
        found.append((is_likely, Reading(mend, outer, "")))
    found.sort(key=lambda pair: not pair[0])
    if trail.base == ahead == 1 and None not in target and -1 not in target:
        added = Reading(Mend(sizes={1: (PerRow(1), *target)}), 1, node.name)
        is_likely = len(target) <= 1 and target != (1,)
        found.insert(0 if is_likely else len(found), (False, added))
    yield from (reading for _, reading in found)


def _starts_layer_norm(probe: Probe, node: Node, target: Dims) -> bool:
    """Returns whether a Reshape makes the rows a batch norm's channels, as Keras 2 does."""
    return (
        len(target) == 4
        and target[0] == target[3] == 1
        and any(
            other.op in traits.BATCH_NORM_OPS
            and other.inputs[:1] == (node.name,)
            and other.attrs.get("data_format") == "NCHW"
            and other.attrs.get("is_training", True)
            for other in probe.graph
        )
    )


def _without_wildcard(probe: Probe, change: Sizes, target: Dims, sizes: Dims) -> Sizes:
    """Spells out a Reshape's -1 where it is always the same, which frees it for the batch."""
    if not probe.trail.inputs.are_exact:
        return change
    triples = zip(change, target, sizes, strict=True)
    return tuple(size if stated == -1 else new for new, stated, size in triples)


def _squeezed(probe: Probe, node: Node) -> Iterator[Reading]:
    """Yields the reading of a Squeeze that leaves the batch axis, whatever its size."""
    trail, dims, layout = probe.trail, probe[node.inputs[0]].dims, probe.layout(node.inputs[0])
    assert dims and layout
    listed = node.attrs.get("squeeze_dims") or ()
    if not listed and None in dims:
        return
    axes = [at + layout.is_added if at >= 0 else at + len(dims) for at in listed]
    if not listed:
        axes = [at for at, dim in enumerate(trail.original(dims)) if dim == 1]
    kept = tuple(at for at in axes if at != layout.axis)
    if listed and kept == tuple(at % len(dims) for at in listed):
        return
    if layout.axis in axes and any(at not in axes for at in range(layout.axis)):
        return
    changed = node.replace(attrs={"squeeze_dims": kept})
    if not kept:
        changed = node.without("squeeze_dims").replace(op="Identity")
    yield Reading(Mend(changed), dropped_by=node.name if layout.axis in axes else None)


def _with_added_axis(probe: Probe, node: Node) -> Iterator[Reading]:
    """Yields the reading of a node whose input has a first axis that it lacked in the original."""
    if node.op in ("Shape", "Size", "Rank"):
        yield Reading(Mend(first_row=(0,)))
    target = probe[node.inputs[1]].ints() if node.op == "BroadcastTo" else None
    if target and target[0] == 1 and len(target) == probe[node.inputs[0]].rank:
        yield Reading(Mend(sizes={1: _scaled(probe, target, 0)}), dropped_by="")
    changed = None
    if node.op == "GatherV2":
        # Its axis is one of the table's, which need not have the batch that the indices have.
        has_table, has_indices = (bool(probe.mark(t).dropped_by) for t in node.inputs[:2])
        if not has_table:
            return
        if has_indices:
            changed = node.replace(attrs={"batch_dims": node.attrs.get("batch_dims", 0) + 1})
    for place, port in enumerate(ports.input_ports(probe.graph, node) or ()):
        axes = probe[node.inputs[place]].ints()
        if port.arg.name not in (*_AXIS_INPUTS, "perm") or not axes or None in axes:
            continue
        shifted = tuple(axis + (axis >= 0) for axis in axes if axis is not None)
        if node.op == "ExpandDims" and axes == (0,):
            same = node.without("Tdim").replace(op="Identity", inputs=node.inputs[:1])
            yield Reading(Mend(same), dropped_by="")
        elif port.arg.name == "perm":
            yield Reading(Mend(sizes={place: (0, *shifted)}))
        elif shifted != axes or changed:
            yield Reading(Mend(changed, sizes={place: shifted}))


def _resized(probe: Probe, node: Node) -> Iterator[Reading]:
    """Yields the reading of an op that is told sizes, one of which has to follow the batch."""
    trail, place = probe.trail, SIZE_INPUT[node.op]

    def keeps_batch(mend: Mend) -> bool:
        dims = probe.tried(node, mend)[0].dims
        return node.name not in probe.clashes and trail.axis(dims) is not None

    sizes = probe[node.inputs[place]].ints() if place < len(node.inputs) else None
    if not sizes or keeps_batch(Mend()):
        return
    for at, size in enumerate(sizes):
        mend = Mend(sizes={place: _scaled(probe, sizes, at)})
        if size and size > 0 and size % trail.base == 0 and keeps_batch(mend):
            # Where the batch is open, a slice of some of its rows may be meant.
            if trail.inputs.size or node.op not in ("Slice", "StridedSlice"):
                yield Reading(mend)
            return
    if node.op == "StridedSlice" and trail.inputs.size == 1:
        masks = {key: node.attrs.get(f"{key}_mask", 0) for key in ("shrink_axis", "begin", "end")}
        whole = {f"{key}_mask": mask | 1 for key, mask in masks.items()}
        whole["shrink_axis_mask"] = masks["shrink_axis"] & ~1
        mend = Mend(node.replace(attrs=whole))
        if masks["shrink_axis"] & 1 and keeps_batch(mend):
            yield Reading(mend, dropped_by=node.name)
