"""Advises on inputs' shapes: one to try where it is open, and that a given one has no effect."""

import math
from collections.abc import Iterable
from itertools import chain

from tfnb import spelling
from tfnb.analysis.inference import Inference, infer
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.errors import warn
from tfnb.model import boundary
from tfnb.model.resolver import ResolvedShapes, Resolver
from tfnb.ops.dims import Dims
from tfnb.ops.tensor_info import TensorInfo

_IMAGE_SIDE = 224
_LENGTH = 8
_MAX_RANK = 5
# Every trial infers the whole graph. These bound the work that one message costs.
_NODE_BUDGET = 60_000
_FEWEST_TRIALS = 12


def advice(graph: Graph, tensor: str, input_shapes: ResolvedShapes | None = None) -> str:
    """Returns the words that follow "give its shape", with an example if one is found.

    The example calls an input by its key in the signature, if it has one.
    """
    dims = suggest_shape(graph, tensor, input_shapes)
    if dims is None:
        return f" with {spelling.parameter('input_shapes')}"
    example = spelling.arguments(input_shapes={input_name(graph, tensor): dims})
    return f", as in {example}" if dims else f", as in {example} for a scalar"


def input_name(graph: Graph, tensor: str) -> str:
    """Returns a tensor's key among the inputs of the default signature, or else its own name."""
    signature = Resolver(graph).signature
    inputs = signature.inputs if signature else {}
    keys = (key for key, spec in inputs.items() if names.split(spec.name) == names.split(tensor))
    return next(keys, tensor)


def warn_of_fixed_batches(graph: Graph, input_shapes: ResolvedShapes) -> None:
    """Warns of each computed tensor that is given an open batch, which the graph has fixed.

    `Resolver.shapes` does so for Placeholders, which need no inference.
    """
    for key, shape in input_shapes.items():
        if graph[key[0]].op not in traits.PLACEHOLDER_OPS and shape.dims and shape.dims[0] is None:
            found = Shape(infer(graph).top[tensor := names.join(*key)].dims)
            if words := boundary.batch_advice(found, shape.dims):
                warn(
                    f"{tensor!r} is {found} in the graph, so its batch stays fixed although "
                    f"{shape} is given{words}"
                )


def suggest_shape(
    graph: Graph, tensor: str, input_shapes: ResolvedShapes | None = None
) -> list[int] | None:
    """Returns a full shape that an input's readers accept, or None if none is found.

    It keeps what the graph and `input_shapes` say. An open rank is the lowest that fits, and an
    open dimension that the readers restrict, such as a filter's depth, is the smallest that fits.

    >>> import tfnb
    >>> suggest_shape(tfnb.load("digits"), "image")
    [1, 8, 8, 1]
    """
    trials = _Trials(graph, tensor, input_shapes or {})
    stated = trials.inferred[tensor].dims
    starts = [(None,) * rank for rank in range(_MAX_RANK + 1)] if stated is None else [stated]
    for start in filter(trials.fits, starts):
        if (dims := _complete(trials, start)) is not None:
            return [dim or 0 for dim in dims]
    return None


def _complete(trials: "_Trials", dims: Dims) -> Dims | None:
    """Fills in the open dimensions: the restricted ones, the batch, and the rest with one size."""
    sizes = trials.sizes()
    if len(dims) > 1 and dims[-1] is None and not trials.fill(dims, [-1], [_IMAGE_SIDE]):
        dims = trials.fill(dims, [-1], sizes) or dims
    is_one_image = dims == (None, None, 3)
    if dims and dims[0] is None and not is_one_image:
        dims = trials.fill(dims, [0], [1]) or dims
    if len(dims) > 3 and dims.count(None) > 2 and not trials.fill(dims, [1], [_IMAGE_SIDE]):
        dims = trials.fill(dims, [1], sizes) or dims  # The channels come first.
    rest = [axis for axis, dim in enumerate(dims) if dim is None]
    usual = _IMAGE_SIDE if len(rest) == 2 else _LENGTH
    return trials.fill(dims, rest, chain([usual], sizes, range(2, _IMAGE_SIDE))) if rest else dims


class _Trials:
    """Tells whether shapes of one tensor contradict a graph, until its budget is spent."""

    def __init__(self, graph: Graph, tensor: str, input_shapes: ResolvedShapes) -> None:
        self._graph, self._tensor = graph, names.split(tensor)
        self._given = {key: TensorInfo(shape.dims) for key, shape in input_shapes.items()}
        self._left = max(_NODE_BUDGET // (len(graph) + len(graph.library.nodes)), _FEWEST_TRIALS)
        self.inferred = infer(graph, input_shapes).top

    def fits(self, dims: Dims) -> bool:
        """Returns whether the shape adds no clash to those that the graph has anyway."""
        self._left -= 1
        if self._left < 0:
            return False
        tried = Inference(self._graph, self._given | {self._tensor: TensorInfo(dims)})
        return tried.top.clashes.keys() <= self.inferred.clashes.keys()

    def fill(self, dims: Dims, axes: list[int], sizes: Iterable[int]) -> Dims | None:
        """Returns the shape with the first of the sizes that fits on all those axes."""
        chosen = {axis % len(dims) for axis in axes}
        tried = (
            tuple(size if axis in chosen else dim for axis, dim in enumerate(dims))
            for size in dict.fromkeys(sizes)
        )
        return next(filter(self.fits, tried), None)

    def sizes(self) -> list[int]:
        """Returns the sizes that the readers' other inputs mention, in their shapes or values."""
        readers = walk.consumers(self._graph)
        found = {1, 3}
        for node in walk.reachable([self._graph[self._tensor[0]]], lambda n: readers.get(n, ())):
            for info in map(self.inferred.__getitem__, node.inputs):
                found.update(filter(None, info.dims or ()))
                if info.rank == 1 and info.elements is not None and info.elements.dtype.kind == "i":
                    target = [dim for dim in info.ints() or () if dim and dim > 0]
                    found.update(target, [math.prod(target)])
        return sorted(found)
