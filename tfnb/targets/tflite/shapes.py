"""Infers shapes as the converter does, which knows less than tfnb of those that are partly open.

A Reshape's new shape is often computed from a Shape that has both open and fixed sizes. tfnb
follows the fixed ones through any op, and the converter through only a few.
"""

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names
from tfnb.core.node import Node
from tfnb.ops.tensor_info import TensorInfo
from tfnb.targets.survey import Site, Survey

# The converter follows single elements through these, as long as they give a vector.
_FOLLOWED_OPS = frozenset({"Pack", "ConcatV2", "GatherV2"})


class ConverterShapes:
    """Tells what the converter knows of the tensors in a survey."""

    def __init__(self, found: Survey, is_frozen: bool) -> None:
        self._fed = {names.node_of(tensor) for tensor in found.inputs}
        self._is_frozen = is_frozen
        self._graphs: dict[tuple[InferredGraph, bool], InferredGraph] = {}

    def first_input(self, site: Site, *, folded: bool = False) -> TensorInfo:
        """Returns what it knows of a node's first input, or would know after `fold_constants`."""
        key = site.inferred, folded
        if key not in self._graphs:
            fed = set() if site.caller else self._fed
            self._graphs[key] = _ConverterGraph(site.inferred, fed, self._is_frozen, folded)
        return self._graphs[key][site.node.inputs[0]]


class _ConverterGraph(InferredGraph):
    """Infers one graph again. What enters it, or comes out of a function, is as tfnb has it."""

    def __init__(self, full: InferredGraph, fed: set[str], is_frozen: bool, folded: bool) -> None:
        self._full, self._fed, self._is_frozen, self._is_folded = full, fed, is_frozen, folded
        super().__init__(full.graph, {}, None)

    def _recorded_shapes_are_fresh(self) -> bool:
        """Returns False, as the converter ignores what `set_shape` declared."""
        return False

    def _infer(self, node: Node) -> list[TensorInfo]:
        full = self._full.outputs[node.name]
        if (
            node.name in self._fed
            or not node.inputs
            or bodies.function_refs(self.graph, node)
            or (self._is_folded and all(info.value is not None for info in full))
        ):
            return full
        reads_part = any(self[tensor].known is not None for tensor in node.inputs)
        return [
            TensorInfo(info.dims, info.dtype, handle_data=info.handle_data, is_dead=info.is_dead)
            if (reads_part or info.known is not None) and not self._follows(node, info)
            else info
            for info in super()._infer(node)
        ]

    def _follows(self, node: Node, result: TensorInfo) -> bool:
        """Returns whether the converter finds the known elements of a node's result.

        It finds more in a frozen graph, which TensorFlow's own optimizer goes over first.
        """
        if node.op in ("StridedSlice", "Unpack"):
            source = self.graph.by_name.get(names.node_of(node.inputs[0]))
            is_folded = node.op == "StridedSlice" and result.value is not None
            return source is not None and source.op == "Shape" and (is_folded or self._is_frozen)
        if node.op == "Cast":
            return self._is_frozen
        return node.op == "Shape" or (node.op in _FOLLOWED_OPS and result.rank == 1)
