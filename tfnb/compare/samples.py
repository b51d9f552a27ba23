"""Seeded inputs, for runs in which the values hardly matter."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from tfnb.analysis import shape_advice
from tfnb.analysis.inference import infer
from tfnb.core import edits, limits, names, traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError
from tfnb.io.arrays import load_arrays
from tfnb.model.resolver import ResolvedShapes, Resolver
from tfnb.runtime.plan import needed_nodes

_Sample: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]
Samples: TypeAlias = _Sample | Iterable[_Sample] | None


def load_samples(samples: Samples) -> list[Mapping[str, Any]]:
    """Returns a list of feed dicts, given one set of feeds or several, as dicts or `.npz` files."""
    sets = (
        [samples]
        if isinstance(samples, Mapping | str | os.PathLike)
        else []
        if samples is None
        else list(samples)
    )
    if not all(isinstance(feeds, Mapping | str | os.PathLike) for feeds in sets):
        raise TfnbError("each sample is a dict of values by tensor name, or an .npz file")
    return [feeds if isinstance(feeds, Mapping) else load_arrays(feeds) for feeds in sets]


def one_by_one(graph: Graph, sets: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """Yields feeds. A batch that is larger than the graph takes is cut into batches that fit."""
    for feeds in sets:
        counts = {}
        for name, value in feeds.items():
            dims = infer(graph).top[Resolver(graph).input(name)].dims
            shape = np.shape(value)
            if dims and dims[0] and len(shape) == len(dims) and shape[0] > dims[0]:
                counts[name] = dims[0], shape[0] // dims[0]
        for at in range(min((count for _, count in counts.values()), default=1)):
            parts = {n: feeds[n][at * size : (at + 1) * size] for n, (size, _) in counts.items()}
            yield {**feeds, **parts}


def inner_inputs(
    graph: Graph, fetches: Iterable[TensorId], signature: str | None = None
) -> list[str]:
    """Returns the signature's inputs that the fetches need, and that other nodes could compute.

    A TF1 export may feed a tensor that lies after its parsing of records, for one.
    """
    chosen = Resolver(graph, signature).signature
    if chosen is None:
        return []
    tensors = [spec.name for spec in chosen.inputs.values()]
    needed = edits.ancestors(graph, (name for name, _ in fetches), set(map(names.node_of, tensors)))
    nodes = {tensor: graph[name] for tensor in tensors if (name := names.node_of(tensor)) in needed}
    return [t for t, node in nodes.items() if node.inputs and node.op not in traits.INPUT_OPS]


def complete_feeds(
    graph: Graph,
    fed: Mapping[TensorId, Array],
    fetches: Iterable[TensorId],
    input_shapes: ResolvedShapes | None,
    seed: int,
    inputs: Iterable[str] = (),
) -> dict[TensorId, Array]:
    """Returns the feeds with a random value added for each input that lacks one.

    Those are the tensors in `inputs`, and the Placeholders that the fetches need.
    """
    inferred = infer(graph, input_shapes).top
    keys = [names.split(tensor) for tensor in inputs]
    for node in needed_nodes(
        graph, fetches, [*fed, *keys], stop=lambda n: n.op in traits.INPUT_OPS
    ):
        if node.op in traits.INPUT_OPS and node.op != "PlaceholderWithDefault":
            keys += [(node.name, port) for port in range(len(inferred.outputs[node.name]))]
    lacking = {key: names.join(*key) for key in keys if key not in fed}
    return {**fed, **{key: sample(graph, t, input_shapes, seed) for key, t in lacking.items()}}


def sample(graph: Graph, tensor: str, input_shapes: ResolvedShapes | None, seed: int) -> Array:
    """Returns seeded random values for a tensor, or raises if it has to be fed.

    Floats lie in [0, 1), and an unknown batch size is 1.

    Wider integers are 0 or 1, which suits most indices, and booleans are false, which suits a
    training flag. Each tensor's values depend on its name and not on the other inputs.
    """
    info = infer(graph, input_shapes).top[tensor]
    dtype, dims = info.dtype, info.dims
    if dtype is None or not dtype.is_numeric:
        raise TfnbError(f"{tensor!r} is {dtype or 'of an unknown dtype'}, so it has to be fed")
    if dims is None or None in dims[1:]:
        raise TfnbError(
            f"the shape of {tensor!r} is {Shape(dims)}; feed it, or give its shape"
            + shape_advice.advice(graph, tensor, input_shapes)
        )
    shape = tuple(1 if dim is None else dim for dim in dims)
    if (Shape(shape).size or 0) * 8 > limits.TENSOR_BYTES.value:
        raise limits.TENSOR_BYTES.error(f"an input of shape {Shape(shape)}")
    random = np.random.default_rng([seed % 2**64, zlib.crc32(tensor.encode())])
    if dtype.is_floating or dtype.is_complex:
        return np.asarray(random.random(shape)).astype(dtype.numpy)
    limit = 1 if dtype == "bool" else 256 if dtype.numpy.itemsize == 1 else 2
    return np.asarray(random.integers(limit, size=shape)).astype(dtype.numpy)
