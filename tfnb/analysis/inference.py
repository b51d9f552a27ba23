"""Shape inference over a graph and the functions that it calls."""

from collections import Counter
from collections.abc import Hashable, Sequence

from tfnb.analysis.inferred_graph import Given, InferredGraph, MemoizedGraph
from tfnb.analysis.trip_count import trip_count
from tfnb.core import bodies, edits, garbage_collection, limits
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph, derived
from tfnb.errors import counted
from tfnb.model import roles
from tfnb.model.resolver import ResolvedShapes
from tfnb.ops import registry
from tfnb.ops.dims import OpError
from tfnb.ops.tensor_info import TensorInfo

# Calls that each pass on other values would have a body inferred exponentially often.
_MAX_INFERENCES = 256


class Inference:
    """The inferred dtypes and shapes of a graph and the functions that it calls.

    Inference never fails: a contradiction is noted in `top.clashes`, and leaves its node unknown.

    Attributes:
        top: What is known of the tensors in the top-level graph.
    """

    def __init__(self, graph: Graph, given: Given | None = None) -> None:
        self._graph = graph
        self._bodies: dict[str, Graph] = {}
        self._calls: dict[Hashable, InferredGraph] = {}
        self._arguments: dict[str, tuple[FunctionRef, list[TensorInfo]]] = {}
        self._inferences = Counter[Graph]()
        self._calling: list[str] = []
        self.top: InferredGraph = MemoizedGraph(graph, given or {}, self)

    def __call__(self, function: FunctionRef, inputs: Sequence[TensorInfo]) -> list[TensorInfo]:
        """Returns what is known of a function's results. Shape rules get this as `call`."""
        inferred = self.infer_call(function, inputs)
        if inferred is None:
            body = self._body(function)
            return [TensorInfo() for node in bodies.results(body)]
        inferred.raise_clash(OpError)
        results = bodies.results(inferred.graph)
        return [inferred[node.inputs[0]] if node.inputs else TensorInfo() for node in results]

    def cost(self, function: FunctionRef, inputs: Sequence[TensorInfo]) -> int | None:
        """Returns the multiply-adds of one call of a function, or None if they are unknown."""
        inferred = self.infer_call(function, inputs)
        if inferred is None:
            return None
        self._calling.append(function.name)
        try:
            return inferred.total_cost
        finally:
            self._calling.pop()

    def iterations(
        self,
        cond: FunctionRef,
        body: FunctionRef,
        first: Sequence[TensorInfo],
        always: Sequence[TensorInfo],
    ) -> int | None:
        """Returns how often a loop runs, given its inputs and what holds at every iteration."""
        test, step = self.infer_call(cond, always), self.infer_call(body, always)
        return trip_count(test, step, first) if test and step else None

    def graph(self, inner: Graph, given: Given) -> InferredGraph:
        """Infers a graph that a node holds."""
        return Inference(inner, given).top

    def _body(self, function: FunctionRef) -> Graph:
        """Returns a function's body as a graph, converting it only once."""
        found = self._graph.function(function.name)
        key = repr(function) if found.signature.attrs else function.name
        if key not in self._bodies:
            self._bodies[key] = bodies.body(self._graph, found, function.attrs)
        return self._bodies[key]

    def infer_call(
        self, function: FunctionRef, inputs: Sequence[TensorInfo]
    ) -> InferredGraph | None:
        """Returns a body as inferred for one call, or None if the call recurses or is too deep."""
        if function.name in self._calling or len(self._calling) >= limits.CALL_DEPTH.default:
            return None
        body = self._body(function)
        arguments = [node.name for node in bodies.arguments(body)]
        if len(arguments) != len(inputs):
            raise OpError(f"{function.name!r} takes {counted(len(arguments), 'argument')}")
        inputs = [info.with_status(info.dtype, False) for info in inputs]
        key = (body, *(info.key for info in inputs))
        if key not in self._calls and self._inferences[body] >= _MAX_INFERENCES:
            inputs = [TensorInfo() for _ in inputs]
            key = (body, *(info.key for info in inputs))
        if key not in self._calls:
            self._inferences[body] += 1
            _, earlier = self._arguments.get(function.name, (function, inputs))
            joined = [a.union(b) for a, b in zip(earlier, inputs, strict=False)]
            self._arguments[function.name] = function, joined
            given = {(name, 0): info for name, info in zip(arguments, inputs, strict=True)}
            self._calling.append(function.name)
            try:
                self._calls[key] = MemoizedGraph(body, given, self, self._graph)
            finally:
                self._calling.pop()
        return self._calls[key]

    def of(self, function: str | None) -> InferredGraph:
        """Returns what holds in a function's body at every call, or at the top level for None."""
        if function is None:
            return self.top
        ref, inputs = self._arguments.get(function, (FunctionRef(function), []))
        unknown = [TensorInfo() for node in bodies.arguments(self._body(ref))]
        inferred = self.infer_call(ref, inputs if len(inputs) == len(unknown) else unknown)
        assert inferred
        return inferred


@derived
def _model_part(graph: Graph) -> Graph:
    """Returns the graph with only the model's nodes and what they need."""
    model = roles.model_part(graph)
    needed = edits.needed_part(graph, (node.name for node in model))
    return model if len(needed) == len(model) else needed


@derived
def _inference_cache(graph: Graph) -> list[tuple[object, Inference]]:
    """Returns where a graph's last inferences are kept, with what each depended on."""
    return []


def infer_model(graph: Graph, input_shapes: ResolvedShapes | None = None) -> Inference:
    """Infers only the model's nodes, without the gradients that are most of a training graph."""
    is_whole = input_shapes or not roles.machinery(graph) or len(_model_part(graph)) == len(graph)
    return infer(graph if is_whole else _model_part(graph), input_shapes)


@garbage_collection.paused()
def infer(graph: Graph, input_shapes: ResolvedShapes | None = None) -> Inference:
    """Infers a graph's shapes, or returns one of the last two inferences if it still holds.

    Two are kept, since a table takes its shapes from one and its costs from another.
    """
    shapes = dict(input_shapes or {})
    key, latest = (shapes, dict(registry.registered)), _inference_cache(graph)
    found = next((inference for known, inference in latest if known == key), None)
    if found is None:
        given = {tensor: TensorInfo(shape.dims) for tensor, shape in shapes.items()}
        found = Inference(graph, given)
        latest[:] = [(key, found), *latest[:1]]
    return found
