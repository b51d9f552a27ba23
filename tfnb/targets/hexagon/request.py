"""A graph's inputs and outputs on the DSP, where every dtype and shape is fixed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import suggest_shape
from tfnb.core import coerce, edits, names, traits
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing, suggestion, warn
from tfnb.model import boundary
from tfnb.model.resolver import InputShapes, Names, ResolvedShapes, Resolver
from tfnb.ops.dims import OpError, merge_shapes
from tfnb.runtime.plan import needed_nodes


@dataclass(frozen=True)
class Request:
    """The inputs of a graph for the DSP, with fixed dtypes and shapes, and its outputs' names."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[str, ...]

    @property
    def input_shapes(self) -> ResolvedShapes:
        """The inputs' shapes by tensor, as inference takes them."""
        return {(spec.name, 0): spec.shape for spec in self.inputs}


def ends(graph: Graph, inputs: Names, outputs: Names) -> tuple[list[str], list[str]]:
    """Returns the names of the input nodes and output tensors, finding any that are not given."""
    resolver = Resolver(graph)
    fetched = resolver.outputs(outputs)
    keys = [names.split(tensor) for tensor in fetched]
    fed = [names.split(tensor) for tensor in resolver.inputs(inputs or ())]
    reached = needed_nodes(graph, keys, fed, stop=lambda node: node.op in traits.INPUT_OPS)
    lacking = [n.name for n in graph if n in reached and n.op in traits.INPUT_OPS]
    # One with a default is a setting, unless a signature lists it or there is no other input.
    listed = {names.node_of(spec.name) for spec in boundary.inputs(graph) if graph.signatures}
    plain = [n for n in lacking if graph[n].op != "PlaceholderWithDefault" or n in listed]
    lacking = plain if plain or fed else lacking
    if partly_fed := [name for name, port in fed if name in lacking and not port]:
        raise TfnbError(
            f"the outputs need a later output of {listing(partly_fed)}, but an input of the DSP is "
            "a node's first output; choose outputs that need no other, or inputs further on"
        )
    if fed and lacking:
        raise TfnbError(f"the outputs need {listing(lacking)}, which is not among the inputs")
    for name, port in fed:
        if port:
            raise TfnbError(f"an input of the DSP is a node's first output, unlike {name}:{port}")
    return list(dict.fromkeys(name for name, _ in fed)) or lacking, fetched


def stated_request(
    graph: Graph, inputs: Names, outputs: Names, input_shapes: InputShapes | None
) -> Request:
    """Returns the request that a command's arguments make, assuming a size for an open batch."""
    shapes = Resolver(graph).shapes(input_shapes, strict=True)
    return request(graph, inputs, outputs, shapes, assume_batch=True)


def request(
    graph: Graph,
    inputs: Names,
    outputs: Names,
    input_shapes: ResolvedShapes,
    input_types: Mapping[str, str] | None = None,
    *,
    assume_batch: bool = False,
) -> Request:
    """Returns the inputs and outputs for the DSP, with each input's dtype and shape fixed.

    What is given must agree with the graph, which supplies the rest.
    """
    fed, fetched = ends(graph, inputs, outputs)
    shapes = {names.join(*tensor): shape for tensor, shape in input_shapes.items()}
    for name in shapes:
        if name not in fed:
            raise TfnbError(f"{name!r} is not among the inputs{suggestion(name, fed)}")
    dtypes = input_types or {}
    specs = (
        _spec(graph, name, index, shapes.get(name), dtypes.get(name), assume_batch)
        for index, name in enumerate(fed)
    )
    return Request(tuple(specs), tuple(fetched))


def _spec(
    graph: Graph, name: str, index: int, shape: Any, dtype: Any, assume_batch: bool
) -> TensorSpec:
    """Returns one input's dtype and full shape, or raises if they are unknown or contradictory."""
    info = infer(edits.needed_part(graph, [name])).top[name]
    wanted = info.dtype if dtype is None else coerce.dtype(dtype)
    if wanted is None:
        raise TfnbError(f"the dtype of input {name!r} is unknown, so it has to be given")
    if info.dtype not in (None, wanted):
        raise TfnbError(f"input {name!r} is {info.dtype} in the graph, so it cannot be {wanted}")
    try:
        dims = merge_shapes(info.dims, Shape.of(shape).dims)
    except OpError:
        shapes = f"{Shape(info.dims)} in the graph, so it cannot be {Shape.of(shape)}"
        raise TfnbError(f"input {name!r} is {shapes}") from None
    if assume_batch and dims and dims[0] is None and None not in dims[1:]:
        dims = (1, *dims[1:])
        which = spelling.parameter("input_shapes")
        warn(f"input {name!r} is taken as {Shape(dims)}; {which} sets another batch size")
    if dims is None or None in dims:
        example = suggest_shape(graph, name, {(name, 0): Shape(dims)})
        in_transform = f"or in a transform as input_shape{index}"
        if example is None:
            cure = f" with {spelling.parameter('input_shapes')}, {in_transform}"
        else:
            given = spelling.arguments(input_shapes={name: example})
            listed = ",".join(map(str, example))
            cure = f', as in {given}, {in_transform}="{listed}"'
            cure += "" if example else " for a scalar"
        raise TfnbError(
            f"the shape of input {name!r} is {Shape(dims)}, but the DSP needs every dimension; "
            f"give them{cure}"
        )
    return TensorSpec(name, wanted, Shape(dims))
