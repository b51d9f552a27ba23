"""The dtype and shape of every tensor."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from tfnb.analysis.inference import InputShapes, infer
from tfnb.core import names
from tfnb.core.origin import TensorSpec
from tfnb.core.shape import Shape
from tfnb.display import Displayable
from tfnb.errors import MissingKeyError, counted, suggestion
from tfnb.io.load import Model, load


class Shapes(Displayable, Mapping[str, TensorSpec]):
    """Maps each tensor's name, as `node:port`, to its `dtype` and `shape`. `node` means port 0."""

    def __init__(self, specs: Mapping[str, TensorSpec]) -> None:
        self._specs = specs

    def __getitem__(self, tensor: str) -> TensorSpec:
        name = "{}:{}".format(*names.split(str(tensor)))
        if name not in self._specs:
            raise MissingKeyError(f"no tensor {tensor!r}{suggestion(name, self._specs)}")
        return self._specs[name]

    def __contains__(self, tensor: object) -> bool:
        return "{}:{}".format(*names.split(str(tensor))) in self._specs

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    @property
    def table(self) -> Any:
        """A DataFrame with a row for each tensor."""
        return Displayable.views().table(self)

    def to_dict(self) -> dict[str, list[Any]]:
        """Returns `[dtype, dimensions]` by tensor name, with None for whatever is unknown."""
        return {
            name: [spec.dtype, None if spec.shape.dims is None else list(spec.shape.dims)]
            for name, spec in self._specs.items()
        }

    def __repr__(self) -> str:
        return f"<Shapes of {counted(len(self), 'tensor')}>"


def shapes(
    model: Model, input_shapes: InputShapes | None = None, *, function: str | None = None
) -> Shapes:
    """Infers every tensor's dtype and shape, without running the model or reading its weights.

    What cannot be known is left unknown. A contradiction is an error that names the node.

    Args:
        model: Anything that `load` takes.
        input_shapes: Dimensions by tensor name or signature key, with None for an unknown one.
        function: Gives the tensors in this library function's body instead.

    >>> from tfnb import parse
    >>> graph = parse("y = Transpose(Placeholder(dtype=float32, name='x'), [1, 0])")
    >>> print(shapes(graph, {"x": [None, 3]})["y"])
    y:0 (float32 3×?)
    """
    inference = infer(load(model), input_shapes)
    inference.top.raise_clash()
    inferred = inference.of(function)
    inferred.raise_clash()
    counts = {name: len(infos) for name, infos in inferred.outputs.items()}
    # An op that we do not know has at least the outputs that other nodes read.
    for name, port in (names.split(t) for node in inferred.graph for t in node.inputs if ":" in t):
        if (
            name in counts
            and not inferred.graph.op_signature(inferred.graph[name].op)
            and port < 4096
        ):
            counts[name] = max(counts[name], port + 1)
    specs, shape_of = {}, cache(Shape)
    for node in inferred.graph:
        infos = inferred.outputs[node.name]
        for port in range(counts[node.name]):
            name = f"{node.name}:{port}"
            info = infos[port] if port < len(infos) else inferred[name]
            specs[name] = TensorSpec(name, info.dtype, shape_of(info.dims))
    return Shapes(specs)
