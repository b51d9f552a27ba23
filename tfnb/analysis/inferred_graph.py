"""Applies the shape rules to one graph or function body, until its loops settle."""

import heapq
from collections.abc import Hashable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import final

from tfnb.analysis.followed_dims import filled_in
from tfnb.analysis.lite import costs as lite_costs
from tfnb.analysis.lite import shapes as lite_shapes
from tfnb.analysis.weights import is_stripped
from tfnb.core import bodies, frames, names, op_table, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node, OpConfig
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model.boundary import stated_shape
from tfnb.ops import partial_evaluation
from tfnb.ops.bound import FAILURES, BoundOp, MalformedError, bind, explain_failure, output_dtypes
from tfnb.ops.dims import Dims, OpError, dim_sum, merge_shapes
from tfnb.ops.tensor_info import TensorInfo

_UNKNOWN = TensorInfo()
_NOT_YET = TensorInfo(is_dead=True)
_is_dead = attrgetter("is_dead")

Given = Mapping[tuple[str, int], TensorInfo]


class InferredGraph:
    """The inferred dtype, shape and known values of each tensor in a graph.

    Attributes:
        outputs: For each node by name, a `TensorInfo` for each output.
        clashes: For each node that its inputs contradict, words that follow its name.
        malformed: Those of them that have the wrong attributes or number of inputs.
        dead: The nodes in branches that are known not to be taken.
    """

    def __init__(
        self, graph: Graph, given: Given, call: object, model: Graph | None = None
    ) -> None:
        """Infers every node of a graph.

        `given` narrows some tensors. `call` infers a function's results from its arguments.
        For a function's body, `model` is the graph whose library holds it.
        """
        self.graph, self._call, self._model = graph, call, graph if model is None else model
        self.outputs: dict[str, list[TensorInfo]] = {}
        self.clashes: dict[str, str] = {}
        self.malformed: set[str] = set()
        self.dead: set[str] = set()
        self._given: dict[str, dict[int, TensorInfo]] = {}
        for (name, port), info in given.items():
            self._given.setdefault(name, {})[port] = info
        self._trusts_recorded_shapes = self._recorded_shapes_are_fresh()
        self._bound: dict[tuple[OpConfig, int], BoundOp | None] = {}
        order = walk.in_order(graph)
        if len(graph.by_name) < len(order):
            order = [node for node in order if graph.by_name[node.name] is node]
        self._infer_in_order(order)
        if walk.with_op(graph, traits.BACK_EDGE_OPS):
            self._iterate_to_fixed_point(order, walk.consumers(graph))

    def __getitem__(self, tensor: str) -> TensorInfo:
        name, port = names.split(tensor)
        infos = self.outputs.get(name)
        if infos is None:
            is_back_edge = name in self.graph and self.graph[name].op in traits.BACK_EDGE_OPS
            return _NOT_YET if is_back_edge else _UNKNOWN
        return infos[port] if port < len(infos) else _UNKNOWN

    def _recorded_shapes_are_fresh(self) -> bool:
        """Returns whether the `_output_shapes` attributes were written for inputs like these.

        Edits leave them stale.
        """
        for node in walk.with_op(self.graph, traits.PLACEHOLDER_OPS | {bodies.ARGUMENT}):
            noted = _recorded_shapes(node)
            if not noted:
                if node.op == bodies.ARGUMENT:
                    continue
                return False
            given = self._given.get(node.name, {}).get(0, _UNKNOWN)
            for dims in (stated_shape(self.graph, node).dims, given.dims):
                if dims is not None and not Shape(noted[0]).admits(dims):
                    return False
            if node.op != bodies.ARGUMENT and _is_loosened(self.graph, node, noted[0]):
                return False
        return True

    def _infer_in_order(self, order: list[Node]) -> None:
        """Infers each node once. A subclass's `_infer` is called for every one."""
        for node in order:
            self.outputs[node.name] = self._infer(node)

    def _bind(self, node: Node) -> BoundOp | None:
        """Returns a node's op bound to its attributes, or to those of a node like it."""
        key = node.op_config, len(node.inputs)
        if key not in self._bound:
            self._bound[key] = bind(self.graph, node)
        return self._bound[key]

    def _iterate_to_fixed_point(self, order: list[Node], after: dict[Node, list[Node]]) -> None:
        """Infers the nodes of TF1 loops again until nothing changes.

        This ends because a Merge only ever loses information.
        """
        place = {node: at for at, node in enumerate(order)}
        pending = [at for at, node in enumerate(order) if node.op in traits.MERGE_OPS]
        queued = set(pending)
        while pending:
            node = order[heapq.heappop(pending)]
            queued.remove(place[node])
            old, was_dead = self.outputs[node.name], node.name in self.dead
            new = self._infer(node)
            if node.op in traits.MERGE_OPS and len(old) == len(new):
                new = [a.union(b) for a, b in zip(old, new, strict=True)]
            self.outputs[node.name] = new
            if [f.key for f in old] != [f.key for f in new] or was_dead != (node.name in self.dead):
                for at in {place[n] for n in after[node] if n in place} - queued:
                    # A back edge into anything else is a broken graph, which need not settle.
                    if at > place[node] or order[at].op in traits.MERGE_OPS:
                        queued.add(at)
                        heapq.heappush(pending, at)

    def _infer(self, node: Node) -> list[TensorInfo]:
        """Returns a `TensorInfo` for each of a node's outputs, noting if it clashes or is dead."""
        inputs = [self[tensor] for tensor in node.inputs]
        if node.op in traits.MERGE_OPS:
            is_dead = all(map(_is_dead, inputs))
        else:
            is_dead = any(map(_is_dead, inputs)) or not self.dead.isdisjoint(node.control_inputs)
        (self.dead.add if is_dead else self.dead.discard)(node.name)
        self.clashes.pop(node.name, None)
        bound, infos = None, None
        try:
            bound = self._bind(node)
            if node.op in traits.PLACEHOLDER_OPS and not node.inputs:
                infos = [TensorInfo(stated_shape(self.graph, node).dims)]
            elif node.op == "Const" and self._has_lost_values(node):
                infos = [TensorInfo(Shape.of(node.attrs["value"].shape).dims)]
            elif self.graph.is_lite_op(node.op):
                infos = lite_shapes.infer(node, inputs, is_as_declared=self._trusts_recorded_shapes)
            elif bound and bound.definition.shape:
                infos = partial_evaluation.with_values(
                    bound, inputs, bound.shapes(inputs, self._call)
                )
        except FAILURES as error:
            if not is_dead:
                self.clashes[node.name] = explain_failure(node, inputs, error)
            if isinstance(error, MalformedError):
                self.malformed.add(node.name)
        dtypes = bound.dtypes if bound else output_dtypes(node, self.graph.op_signature(node.op))
        if infos is None:
            is_usable = node.name not in self.clashes and (
                self._trusts_recorded_shapes or node.op != bodies.ARGUMENT
            )
            noted = filled_in(node, _recorded_shapes(node), inputs) if is_usable else []
            count = max(len(noted), 1) if dtypes is None else len(dtypes)
            infos = [TensorInfo(dims) for dims in [*noted, *[None] * count][:count]]
        elif self._trusts_recorded_shapes and node.name not in self.clashes:
            infos = _refine(node, infos)
        for port, info in self._given.get(node.name, {}).items():
            infos += [_UNKNOWN] * (port + 1 - len(infos))
            infos[port] = self._narrow(node, infos[port], info)
        if dtypes and len(infos) == 1:
            return [infos[0].with_status(dtypes[0], is_dead or infos[0].is_dead)]
        padded = [*(dtypes or ()), *[None] * len(infos)]
        return [f.with_status(t, is_dead or f.is_dead) for f, t in zip(infos, padded, strict=False)]

    def _has_lost_values(self, constant: Node) -> bool:
        """Returns whether a constant's values were stripped, so that they are unknown."""
        value = constant.attrs.get("value")
        is_bare = isinstance(value, Tensor) and not value.has_values and value.size > 0
        return is_bare and is_stripped(self._model)

    def _narrow(self, node: Node, found: TensorInfo, given: TensorInfo) -> TensorInfo:
        """Combines what was inferred of a tensor with what was given, noting any clash."""
        try:
            dims = merge_shapes(found.dims, given.dims)
        except OpError:
            shapes = f"{Shape(found.dims)}, so it cannot be given the shape {Shape(given.dims)}"
            self.clashes[node.name], dims = f"({node.op}) is {shapes}", given.dims
        return TensorInfo(dims, None, given.elements, given.known, given.handle_data)

    def cost(self, node: Node) -> int | None:
        """Returns the multiply-adds of running the node once, or None if they are unknown."""
        if node.name in self.dead or node.op in (bodies.ARGUMENT, bodies.RESULT):
            return 0
        try:
            bound = self._bind(node)
            inputs = [self[tensor] for tensor in node.inputs]
            if bound:
                return bound.cost(inputs, self.outputs[node.name], self._call)
            if self.graph.is_lite_op(node.op):
                outputs = self.outputs[node.name]
                return lite_costs.multiply_adds(self.graph, node, inputs, outputs, self._call)
        except FAILURES:
            return None
        may_multiply = node.op in traits.LAYER_OPS or not op_table.find_signature(node.op)
        return None if may_multiply or bodies.function_refs(self.graph, node) else 0

    @cached_property
    def looped(self) -> set[str]:
        """The nodes in TF1 loops."""
        return frames.nodes_in_loops(self.graph)

    @cached_property
    def total_cost(self) -> int | None:
        """The multiply-adds of one run of the graph, or None if they are unknown."""
        costs = ((node, self.cost(node)) for node in self.graph)
        return dim_sum(None if cost and node.name in self.looped else cost for node, cost in costs)

    def raise_clash(self, error: type[TfnbError] = TfnbError) -> None:
        """Raises an error for the first node that its inputs contradict, if there is one."""
        for name, reason in self.clashes.items():
            raise error(f"{name!r} in {self.graph.origin.label} {reason}")


@final
class MemoizedGraph(InferredGraph):
    """An inference that applies a rule only once to like nodes that have like inputs.

    Tensors of which the same is known share one `TensorInfo`, so like inputs are identical.
    """

    def _infer_in_order(self, order: list[Node]) -> None:
        outputs, given, dead = self.outputs, self._given, self.dead
        distinct: dict[Hashable, TensorInfo] = {}
        results: dict[tuple[object, ...], list[TensorInfo]] = {}
        for node in order:
            name = node.name
            if name in given or (dead and not dead.isdisjoint(node.control_inputs)):
                outputs[name] = self._infer(node)
                continue
            parts: list[object] = [node.op_config]
            for tensor in node.inputs:
                source = None if ":" in tensor else outputs.get(tensor)
                parts.append(source[0] if source else self[tensor])
            key = tuple(parts)
            infos = results.get(key)
            if infos is None:
                infos = [distinct.setdefault(i.key, i) for i in self._infer(node)]
                if name not in dead and name not in self.clashes:
                    results[key] = infos
            outputs[name] = infos


def _recorded_shapes(node: Node) -> list[Dims | None]:
    """Returns the dimensions that a node's attributes record for each of its outputs."""
    attrs = node.attrs
    # Queues, iterators and datasets state their shapes in an attribute of their own.
    listed = attrs.get("_output_shapes") or (
        node.op in traits.ITERATOR_READ_OPS and attrs.get("output_shapes")
    )
    if not isinstance(listed, tuple):
        return []
    return [shape.dims if isinstance(shape, Shape) else None for shape in listed]


def _is_loosened(graph: Graph, node: Node, noted: Dims | None) -> bool:
    """Returns whether a placeholder's `shape` says less than its recorded output shape.

    People free a batch size by editing the placeholder's `shape` alone.
    """
    stated = stated_shape(graph, node).dims
    return stated is not None and noted is not None and merge_shapes(stated, noted) != stated


def _refine(node: Node, infos: list[TensorInfo]) -> list[TensorInfo]:
    """Adds what the graph's author declared with `set_shape`, where nothing contradicts it."""
    if not any(info.dims is None or None in info.dims for info in infos):
        return infos
    refined = list(infos)
    for port, (info, dims) in enumerate(zip(infos, _recorded_shapes(node), strict=False)):
        if dims is not None and info.elements is None and Shape(info.dims).admits(dims):
            refined[port] = TensorInfo(
                merge_shapes(info.dims, dims), None, None, None, info.handle_data, info.is_dead
            )
    return refined
