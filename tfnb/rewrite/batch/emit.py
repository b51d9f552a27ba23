"""Writes the mends that a walk has found into the graph, for one batch size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tfnb import proto
from tfnb.core import bodies, frames, names, traits, walk
from tfnb.core.define import define
from tfnb.core.dtypes import Array
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.model import signatures
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.batch.declared import Restater
from tfnb.rewrite.batch.mends import RESHAPE_OPS, Mend, PerRow, Sizes
from tfnb.rewrite.batch.probe import Probe, Trail
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace

_ITEM = "StridedSlice(x, at, after, [1], shrink_axis_mask=1)"
# A constant that would have more elements than this is stored once, and tiled.
_MAX_STORED = 1 << 14


def rebuilt(trail: Trail, context: PassContext, size: int | None) -> Graph:
    """Returns the graph at a batch size, or with an open one for None."""
    functions = dict(trail.graph.functions)
    for name, probe in trail.probes.items():
        if name:
            functions[name] = _function(probe, functions[name], context, size)
    top = _Writer(trail.probes[""], context, size).result()
    return _with_signatures(top.with_functions(functions.values()), trail.probes[""], size)


def _with_signatures(graph: Graph, probe: Probe, size: int | None) -> Graph:
    """Returns a graph whose signatures state the new batch size."""

    def reshape(info: proto.Message) -> None:
        if info.HasField("tensor_shape") and names.node_of(info.name) in probe.graph.by_name:
            shape = Restater(probe, size).shape(Shape.from_proto(info.tensor_shape), info.name)
            info.tensor_shape.CopyFrom(shape.to_proto())

    return signatures.restated(graph, reshape)


def _function(probe: Probe, old: Function, context: PassContext, size: int | None) -> Function:
    """Returns a function at a batch size."""
    effects = bodies.effects(probe.graph, old)
    boundary = tuple(bodies.boundary(probe.graph))
    inside = replace(context, inputs=boundary, outputs=tuple(effects), initializers=())
    body = _Writer(probe, inside, size).result()
    new = old if body.nodes == probe.graph.nodes else define(old.name, body, effects, old)
    return Restater(probe, size).function(new)


class _Writer:
    """Mends the top level or one function."""

    def __init__(self, probe: Probe, context: PassContext, size: int | None) -> None:
        self._probe, self._trail, self._size = probe, probe.trail, size
        self._work = Workspace(probe.graph, context)
        self._counts: dict[str, str] = {}

    def result(self) -> Graph:
        """Returns the mended graph."""
        probe, work, restater = self._probe, self._work, Restater(self._probe, self._size)
        for node in probe.graph:
            if (restated := restater.node(node)) is not node:
                work.put(restated)
        dropped: list[str] = []
        for node in probe.graph:
            mend = probe.mends.get(node.name, Mend())
            mend = replace(mend, sizes={**mend.sizes, **restater.element_shapes(node)})
            if mend:
                self._mend(node, mend, restater)
                dropped += node.sources
        for name, _ in self._trail.inputs.batched if not probe.scope else ():
            dropped += work[name].sources
            work.put(self._input(work[name]))
        work.remove_unused(dropped, work.kept)
        return work.graph()

    def _input(self, node: Node) -> Node:
        """Returns a Placeholder with the new batch size. A default of another size is dropped."""
        inputs, key = self._trail.inputs, (node.name, 0)
        stated = inputs.stated[key]
        if stated is None and self._size is None:
            return node
        dims = (self._size, *(stated or [None] * len(inputs.dims[key] or ()))[1:])
        noted = {"_output_shapes": [Shape(dims)]} if "_output_shapes" in node.attrs else {}
        node = node.replace(attrs={"shape": Shape(dims), **noted})
        if node.op == "PlaceholderWithDefault" and self._size:
            default = self._probe[node.inputs[0]].dims
            if not default or default[0] != self._size:
                return node.replace(op="Placeholder", inputs=())
        return node

    def _mend(self, node: Node, mend: Mend, restater: Restater) -> None:
        """Applies the mend of one node."""
        changed = restater.node(mend.node or node)
        inputs = list(changed.inputs)
        for place, sizes in mend.sizes.items():
            inputs[place] = self._sizes(node, inputs[place], sizes)
        for place, axis in mend.stretched.items():
            if (step := self._trail.steps.get((self._probe.site(node), place))) is not None:
                inputs[place] = self._counting(node, inputs[place], axis, step)
            else:
                inputs[place] = self._stretched(node, inputs[place], axis)
        for place in mend.first_row:
            inputs[place] = self._build(node, _ITEM, x=inputs[place], at=[0], after=[1])
        self._work.put(changed.replace(inputs=inputs))

    def _build(self, node: Node, text: str, **given: Any) -> str:
        return self._work.build(text, node, **given)[0]

    def _sizes(self, node: Node, tensor: str, sizes: Sizes) -> str:
        """Returns an integer input of a node with some of its elements changed."""
        info, work = self._probe[tensor], self._work
        stored = work.constant_behind(tensor)
        old = [None] * len(sizes) if stored is None else stored.numpy().ravel().tolist()
        items = [old[at] if item is None else item for at, item in enumerate(sizes)]
        if self._size:
            items = [i.factor * self._size if isinstance(i, PerRow) else i for i in items]
        elif node.op == "Slice" or (node.op in RESHAPE_OPS and _admits_wildcard(info, items)):
            items = [-1 if isinstance(item, PerRow) else item for item in items]
        assert info.dtype
        most = np.iinfo(info.dtype.numpy).max
        for item in (item for item in items if isinstance(item, int) and item > most):
            reason = f"would need the size {item:,}, which no {info.dtype} holds"
            raise self._probe.obstacle(node, reason, is_final=True)
        if all(isinstance(item, int) for item in items):
            value = np.array(items if info.dims else items[0], info.dtype.numpy)
            return self._like(tensor, self._build(node, "sizes = Const(v)", v=value))
        given = {f"v{at}": self._item(node, tensor, at, item) for at, item in enumerate(items)}
        if not info.dims:
            return str(given["v0"])
        return self._like(tensor, self._build(node, f"Pack([{', '.join(given)}])", **given))

    def _item(self, node: Node, tensor: str, at: int, item: int | PerRow | None) -> str | int:
        """Returns one element of an integer input, as a number or a tensor."""
        if isinstance(item, int):
            return item
        if item is not None:
            count = self._count(node)
            if (dtype := self._probe[tensor].dtype) != "int32":
                count = self._build(node, "Cast(x, DstT=t)", x=count, t=dtype)
            return (
                count
                if item.factor == 1
                else self._build(node, "Mul(x, k)", x=count, k=item.factor)
            )
        if (source := self._work[tensor]).op == "Pack":
            return source.inputs[at]
        return self._build(node, _ITEM, x=tensor, at=[at], after=[at + 1])

    def _like(self, old: str, new: str) -> str:
        """Makes a new tensor wait for what the old one did, which may hold it in a branch."""
        self._work.wait(new, self._work.controls_behind(old))
        return new

    def _stretched(self, node: Node, tensor: str, axis: int) -> str:
        """Returns a tensor that is alike for all rows, repeated for the new batch size."""
        work, dims = self._work, self._probe[tensor].dims or ()
        each = (dims[axis] or 0) // self._trail.base
        if (stored := work.constant_behind(tensor)) is not None:
            row = stored.numpy().take(range(each), axis)
            is_whole = self._size and row.size * self._size <= _MAX_STORED
            value = np.concatenate([row] * self._size, axis) if self._size and is_whole else row
            rows = self._build(node, "rows = Const(v)", v=Tensor.from_array(value, stored.dtype))
            tensor = self._like(tensor, rows)
            if is_whole:
                return tensor
        elif self._trail.base > 1:
            size = [each if at == axis else -1 for at in range(len(dims))]
            tensor = self._build(
                node, "Slice(x, at, size)", x=tensor, at=[0] * len(dims), size=size
            )
        counts = ", ".join("n" if at == axis else "1" for at in range(len(dims)))
        if self._size:
            return self._build(node, f"Tile(x, [{counts}])", x=tensor, n=self._size)
        return self._build(node, f"Tile(x, Pack([{counts}]))", x=tensor, n=self._count(node))

    def _counting(self, node: Node, tensor: str, axis: int, step: Array) -> str:
        """Returns a constant that grows by `step` from row to row, for the new batch size."""
        stored = self._work.constant_behind(tensor)
        assert stored is not None
        row = self._build(node, "rows = Const(v)", v=stored.numpy().take([0], axis))
        return self._build(
            node,
            "AddV2(row, Mul(Reshape(Cast(Range(0, n, 1), DstT=t), shape), step))",
            row=self._like(tensor, row),
            n=self._size or self._count(node),
            t=stored.dtype,
            shape=[-1 if at == axis else 1 for at in range(step.ndim)],
            step=step,
        )

    def _count(self, node: Node) -> str:
        """Returns a tensor that gives the batch size where a node runs."""
        probe, trail = self._probe, self._trail
        found = (
            (tensor, axis, dim // trail.prime)
            for tensor in self._within_reach(node)
            for axis, dim in enumerate(probe[tensor].dims or ())
            if dim and trail.has_batch(dim) and (dim == trail.prime or trail.inputs.are_exact)
        )
        tensor, axis, factor = next(found, ("", 0, 0))
        if not tensor:
            reason = "needs the batch size, and no tensor near it has that; a fixed size may work"
            raise probe.obstacle(node, reason, is_final=True)
        if tensor not in self._counts:
            shape = self._build(node, "Shape(x)", x=tensor)
            count = self._build(node, _ITEM, x=shape, at=[axis], after=[axis + 1])
            if factor > 1:
                count = self._build(node, "FloorDiv(x, k)", x=count, k=factor)
            self._counts[tensor] = count
        return self._counts[tensor]

    def _within_reach(self, node: Node) -> Iterator[str]:
        """Yields the tensors that have a value whenever a node runs, its own inputs first."""
        graph, (runs, gives) = self._probe.graph, self._frames
        if node.op not in traits.MERGE_OPS:
            yield from node.inputs
        later = walk.reachable([node], walk.consumers(graph).__getitem__)
        taken = self._conditions.of_node(node.name)
        for name, infos in self._probe.outputs.items():
            other = graph[name]
            if other not in later and gives[other] == runs[node]:
                tensors = (names.join(name, port) for port in range(len(infos)))
                yield from (t for t in tensors if self._conditions.of_tensor(t) <= taken)

    @cached_property
    def _frames(self) -> tuple[dict[Node, frames.Path], dict[Node, frames.Path]]:
        return frames.paths(walk.producers(self._probe.graph))

    @cached_property
    def _conditions(self) -> frames.Conditions:
        return frames.Conditions(self._probe.graph)


def _admits_wildcard(info: TensorInfo, items: Sequence[int | PerRow | None]) -> bool:
    """Returns whether a Reshape's sizes are sure to have no other -1."""
    pairs = zip(items, info.ints() or (), strict=False)
    return all((old if item is None else item) not in (-1, None) for item, old in pairs)
