"""Computes ahead of time what does not depend on the inputs."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from tfnb.core import bodies, edits, frames, traits, walk
from tfnb.core.dtypes import Array, DType
from tfnb.core.effects import is_effectful, without_idle_controls
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.ops.bound import FAILURES, BoundOp, bind, takes
from tfnb.ops.support.arrays import size_in_bytes
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo
from tfnb.rewrite.editing.references import without_noted_shapes
from tfnb.rewrite.passes import fold_limits
from tfnb.rewrite.passes.branches import without_dead_branches
from tfnb.rewrite.passes.wiring import fingerprint
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace, ports_read


def fold_constants(
    graph: Graph,
    context: PassContext,
    *,
    exclude_op: tuple[str, ...] = (),
    max_constant_size_in_bytes: int = fold_limits.DEFAULT_MAX_BYTES,
    clear_output_shapes: bool = True,
) -> Graph:
    """Computes what does not depend on the inputs, and drops the nodes that are then unused.

    It replaces constant expressions and fixed shapes by constants, and removes the branches that a
    constant predicate never takes. It leaves the ops in `exclude_op` alone. It declines a node that
    has state, that tfnb cannot run, that fails or that would take long, and one whose result is
    over `max_constant_size_in_bytes`. Unless that is raised, it declines to make the file larger.
    """
    # Only shapes that the graph itself fixes may be built in.
    own = replace(context, input_shapes={})
    # What fills a table with vectors hides their shape behind a PlaceholderWithDefault.
    staying = context.fed.union(*(graph[name].sources for name in context.initializers))
    graph = edits.updated(graph, (_prepare_node(n, staying, clear_output_shapes) for n in graph))
    prune = lru_cache(maxsize=1)(partial(edits.prune, ends=context.kept))
    while True:
        graph = without_idle_controls(prune(graph))
        folder = _ConstantFolder(Workspace(graph, own), exclude_op, max_constant_size_in_bytes)
        graph = prune(folder.fold())
        fewer = without_dead_branches(graph, own)
        if fewer is graph:
            return prune(without_idle_controls(graph))
        graph = fewer


def _prepare_node(node: Node, staying: frozenset[str], clears_shapes: bool) -> Node:
    """Returns a node ready for folding, with its recorded shapes cleared if that is asked for.

    A PlaceholderWithDefault that is not `staying` becomes an Identity of its default.
    """
    if node.op == "PlaceholderWithDefault" and node.name not in staying and "dtype" in node.attrs:
        typed = {"T": node.attrs["dtype"]}
        return Node(node.name, "Identity", node.inputs, typed, control_inputs=node.control_inputs)
    return without_noted_shapes(node) if clears_shapes else node


@dataclass
class _FoldResult:
    """A node's outputs, and the nodes that a constant in its place has to wait for."""

    values: list[Tensor]
    waits: dict[str, None] = field(default_factory=dict)


class _ConstantFolder:
    """One round of constant folding over a graph, in execution order."""

    def __init__(self, work: Workspace, excluded: tuple[str, ...], max_bytes: int) -> None:
        self.work, self.graph = work, work.original
        self.excluded, self.max_bytes = excluded, max_bytes
        self.conditions = frames.Conditions(self.graph)
        self.looped = frames.nodes_in_loops(self.graph)
        self.made: dict[Hashable, str] = {}

    def fold(self) -> Graph:
        """Returns the graph with a constant in place of each node that can be folded."""
        work = self.work
        staying = {"Const", *self.excluded, *traits.INPUT_OPS, *traits.CONTROL_FLOW_OPS}
        for node in walk.in_order(self.graph):
            if node.op in staying or node.name in work.fed:
                continue
            try:
                if known := self._try_fold(work[node.name]):
                    self._put(work[node.name], known)
            except _Unfoldable:
                continue
            except Declined as reason:
                work.context.decline(node, str(reason))
        return work.graph()

    def _try_fold(self, node: Node) -> _FoldResult | None:
        """Returns a node's outputs if they follow from constants or inference, or else None."""
        sources = [self.work[tensor] for tensor in node.inputs]
        if all(source.op == "Const" and source.name not in self.work.fed for source in sources):
            waits = [
                *node.control_inputs,
                *(n for source in sources for n in source.control_inputs),
            ]
            return _FoldResult(self._evaluate(node, sources), dict.fromkeys(waits))
        inferred = self.work.inferred
        infos = inferred.outputs[node.name]
        values = [
            Tensor.from_array(f.value, f.dtype) for f in infos if f.value is not None and f.dtype
        ]
        if not infos or len(values) < len(infos) or node.name in inferred.dead:
            return None
        if is_effectful(self.graph, node) or bodies.function_refs(self.graph, node):
            return None
        is_enclosed = self.conditions.of_node(node.name) or node.name in self.looped
        if is_enclosed and any(source.op in traits.SWITCH_OPS for source in sources):
            return None  # It marks a branch, which a constant could only do by waiting for it.
        return _FoldResult(
            values, dict.fromkeys(node.sources if is_enclosed else node.control_inputs)
        )

    def _evaluate(self, node: Node, sources: list[Node]) -> list[Tensor]:
        """Runs a node on its constant inputs and returns its outputs, or declines."""
        stored = [t for source in sources if isinstance(t := source.attrs.get("value"), Tensor)]
        if len(stored) < len(sources):
            raise Declined("a constant that it reads has no value")
        if node.op == "Identity":
            return stored
        try:
            bound = bind(self.graph, node)
            kernel = bound and bound.definition.kernel
            if not (bound and kernel) or is_effectful(self.graph, node) or takes(kernel, "state"):
                reason = "it has state" if kernel else "tfnb cannot run its op"
                raise Declined(reason) if sources else _Unfoldable
            dtypes = [dtype for dtype in bound.dtypes or () if dtype]
            if not dtypes or any(dtype in ("resource", "variant") for dtype in dtypes):
                raise _Unfoldable
            results = self._run(bound, stored, dtypes)
        except Declined:
            raise
        except FAILURES as error:
            raise Declined(f"running it fails: {error}") from None
        values = [
            _compact_tensor(array, dtype) for array, dtype in zip(results, dtypes, strict=True)
        ]
        # A constant that other nodes read stays in the file, so only its share is saved.
        saved = sum(
            self._size(source, tensor) / self.work.count_readers(source.name)
            for source, tensor in dict(zip(sources, stored, strict=True)).items()
        )
        growth = sum(map(fold_limits.stored_bytes, values)) - saved
        fold_limits.require_little_growth(growth, self.max_bytes)
        return values

    def _run(self, bound: BoundOp, stored: list[Tensor], dtypes: list[DType]) -> list[Array]:
        """Runs a kernel within the limits. Shapes tell most of that before any weight is read."""
        inputs = [
            TensorInfo.of(t.numpy())
            if t.size <= MAX_EVALUATED_ELEMENTS
            else TensorInfo(t.shape, t.dtype)
            for t in stored
        ]
        outputs = bound.shapes(inputs)
        sizes = ((f.size or 0) * t.numpy.itemsize for f, t in zip(outputs, dtypes, strict=True))
        fold_limits.require_small(sum(sizes), self.max_bytes)
        fold_limits.require_quick(bound, set(stored), inputs, outputs)
        arrays = {tensor: tensor.numpy() for tensor in set(stored)}
        with np.errstate(all="ignore"):
            results = bound.run([arrays[tensor] for tensor in stored])
        fold_limits.require_small(sum(map(size_in_bytes, results)), self.max_bytes)
        return results

    def _size(self, source: Node, tensor: Tensor) -> int:
        """Returns the bytes that a constant counts for when its size is compared with a result's.

        A modest weight that the author stored as one repeated value may be spelt out.
        """
        is_authored = source.name in self.graph and self.graph[source.name].op == "Const"
        spelt_out = min(tensor.nbytes, 1 << 20) if is_authored else 0
        return max(fold_limits.stored_bytes(tensor), spelt_out)

    def _put(self, node: Node, known: _FoldResult) -> None:
        """Puts constants in a node's place, sharing any equal ones that were made before."""
        work, is_kept = self.work, node.name in self.work.kept
        is_copy = node.op == "Identity" and work[node.inputs[0]].op == "Const"
        if is_copy and not is_kept and not node.control_inputs:
            work.bypass(node.name)
        elif is_kept and known.values[1:]:
            raise Declined("it is an output that has several tensors")
        else:
            moved = {}
            for port in sorted({0, *ports_read(work, node.name)}):
                name = work.unique_name(f"{node.name}/output_{port}") if port else node.name
                made = edits.constant(name, known.values[port])
                work.put(made.replace(control_inputs=known.waits, device=node.device))
                key = fingerprint(known.values[port]), frozenset(known.waits), node.device
                moved[port] = self.made.setdefault(key, name)
            work.redirect(node.name, moved)


class _Unfoldable(Declined):
    """A node is left alone without a report, since nobody would expect it to be folded."""


def _compact_tensor(array: Array, dtype: DType) -> Tensor:
    """Returns an array as a tensor, which stores one element if they are all alike."""
    flat = array.reshape(-1)
    if (
        flat.size > 1
        and dtype.is_numeric
        and "float8" not in dtype
        and flat[1:].tobytes() == flat[:-1].tobytes()
    ):
        return Tensor.filled(array.shape, flat[:1], dtype)
    return Tensor.from_array(array, dtype)
