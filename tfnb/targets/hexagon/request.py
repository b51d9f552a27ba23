"""A graph's inputs and outputs on the DSP, where every dtype and shape is fixed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tfnb.analysis.families import family
from tfnb.analysis.inference import InputShapes, infer
from tfnb.core import coerce, edits, names, ports
from tfnb.core.graph import Graph
from tfnb.core.origin import TensorSpec
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing, suggestion, warn
from tfnb.model import boundary
from tfnb.ops.dims import OpError, merge_shapes
from tfnb.runtime.plan import needed

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Request:
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[str, ...]

    @property
    def input_shapes(self) -> dict[str, Shape]:
        return {spec.name: spec.shape for spec in self.inputs}


def ends(graph: Graph, inputs: Names, outputs: Names) -> tuple[list[str], list[str]]:
    """Finds in the graph whichever are not given."""
    fetched = names.listed(outputs or ()) or [spec.name for spec in boundary.outputs(graph)]
    fetched = [
        name if names.node_of(name) in graph else names.join(*boundary.find_output(graph, name))
        for name in fetched
    ]
    if not fetched:
        raise TfnbError("say which outputs the DSP is to compute")
    keys = [ports.find(graph, tensor) for tensor in fetched]
    fed = [boundary.find_input(graph, tensor) for tensor in names.listed(inputs or ())]
    reached = needed(graph, keys, fed, stop=lambda node: family(node.op) == "input")
    lacking = [n.name for n in graph if n in reached and family(n.op) == "input"]
    # One with a default is a setting, unless a signature lists it or there is no other input.
    listed = {names.node_of(spec.name) for spec in boundary.inputs(graph) if graph.signatures}
    plain = [n for n in lacking if graph[n].op != "PlaceholderWithDefault" or n in listed]
    lacking = plain if plain or fed else lacking
    if fed and lacking:
        raise TfnbError(f"the outputs need {listing(lacking)}, which is not among the inputs")
    for name, port in fed:
        if port:
            raise TfnbError(f"an input of the DSP is a node's first output, unlike {name}:{port}")
    return list(dict.fromkeys(name for name, _ in fed)) or lacking, fetched


def request(
    graph: Graph,
    inputs: Names,
    outputs: Names,
    input_shapes: InputShapes | None = None,
    input_types: Mapping[str, Any] | None = None,
    *,
    assume_batch: bool = False,
) -> Request:
    """What is given must agree with the graph, which supplies the rest."""
    fed, fetched = ends(graph, inputs, outputs)
    shapes, dtypes = (_by_input(graph, given or {}, fed) for given in (input_shapes, input_types))
    specs = (_spec(graph, name, shapes.get(name), dtypes.get(name), assume_batch) for name in fed)
    return Request(tuple(specs), tuple(fetched))


def _by_input(graph: Graph, given: Mapping[str, Any], inputs: list[str]) -> dict[str, Any]:
    found = {names.join(*boundary.find_input(graph, name)): value for name, value in given.items()}
    for name in found:
        if name not in inputs:
            raise TfnbError(f"{name!r} is not among the inputs{suggestion(name, inputs)}")
    return found


def _spec(graph: Graph, name: str, shape: Any, dtype: Any, assume_batch: bool) -> TensorSpec:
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
        warn(f"input {name!r} is taken as {Shape(dims)}; --input_shape sets another batch size")
    if dims is None or None in dims:
        raise TfnbError(
            f"the shape of input {name!r} is {Shape(dims)}, but the DSP needs every dimension; "
            f'give them, as in --input_shape {name}=1,224,224,3 or input_shape0="1,224,224,3"'
        )
    return TensorSpec(name, wanted, Shape(dims))
