"""The dtype and shape of every tensor."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cache
from typing import Any

from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import warn_of_fixed_batches
from tfnb.core import garbage_collection, names
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.display import HasTable
from tfnb.errors import MissingKeyError, counted, suggestion
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Resolver

# A damaged graph may read any port, and each port below it would be listed.
_MAX_OUTPUTS = 4096


class Shapes(HasTable, Mapping[str, TensorSpec], view="shapes"):
    """A read-only mapping from each tensor's name to its `TensorSpec`, as `shapes` returns it.

    Names are spelt `node:port`, and `node` alone means port 0. Looking up a name that does not
    exist raises an error that is both a `KeyError` and a `TfnbError`. `table` is the same as a
    DataFrame.
    """

    def __init__(self, specs: Mapping[str, TensorSpec]) -> None:
        self._specs = specs

    def __getitem__(self, tensor: str) -> TensorSpec:
        name = names.with_port(str(tensor))
        if name not in self._specs:
            raise MissingKeyError(f"no tensor {tensor!r}{suggestion(name, self._specs)}")
        return self._specs[name]

    def __contains__(self, tensor: object) -> bool:
        return names.with_port(str(tensor)) in self._specs

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def items(self) -> ItemsView[str, TensorSpec]:
        """Returns the pairs of a tensor's name and its `TensorSpec`."""
        return self._specs.items()

    def values(self) -> ValuesView[TensorSpec]:
        """Returns each tensor's `TensorSpec`."""
        return self._specs.values()

    def to_dict(self) -> dict[str, list[Any]]:
        """Returns `[dtype, dimensions]` by tensor name, with None for whatever is unknown."""
        return {
            name: [spec.dtype, None if spec.shape.dims is None else list(spec.shape.dims)]
            for name, spec in self._specs.items()
        }

    def __repr__(self) -> str:
        return f"<Shapes of {counted(len(self), 'tensor')}>"


@garbage_collection.paused()
def shapes(
    model: Model, input_shapes: InputShapes | None = None, *, function: str | None = None
) -> Shapes:
    """Infers every tensor's dtype and shape, without running the model or reading its weights.

    What cannot be known is left unknown. A contradiction is an error that names the node.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        input_shapes: Dimensions by tensor name or signature key, with None for an unknown one.
        function: Gives the tensors in this library function's body instead.

    Returns:
        `Shapes`, a mapping from tensor names to their dtypes and shapes.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, or shapes contradict each
            other.

    Example:
        >>> import tfnb
        >>> print(tfnb.shapes("digits", {"image": [5, 8, 8, 1]})["probabilities"])
        probabilities:0 (float32 5×10)
    """
    graph = model_for(load(model), input_shapes, prefer_stored=True, takes_lite=True)
    given = Resolver(graph).shapes(input_shapes, strict=True)
    warn_of_fixed_batches(graph, given)
    inference = infer(graph, given)
    inference.top.raise_clash()
    inferred = inference.of(function)
    inferred.raise_clash()
    counts = {name: len(infos) for name, infos in inferred.outputs.items()}
    # An op that we do not know has at least the outputs that other nodes read.
    for name, port in (names.split(t) for node in inferred.graph for t in node.inputs if ":" in t):
        if (
            name in counts
            and not inferred.graph.op_signature(inferred.graph[name].op)
            and port < _MAX_OUTPUTS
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
