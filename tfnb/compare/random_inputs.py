"""Makes seeded random values for the inputs that are not fed."""

import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tfnb.analysis import shape_advice
from tfnb.analysis.inference import infer
from tfnb.core import edits, limits, names, traits, walk
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError
from tfnb.model.resolver import ResolvedShapes, Resolver
from tfnb.runtime.plan import needed_nodes

_LOOKUP_OPS = ("Gather", "GatherV2", "ResourceGather")


class Spread(NamedTuple):
    """How far from zero random values go, and whether to both sides."""

    size: int
    is_signed: bool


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


def read_inputs(
    graph: Graph, fetches: Iterable[TensorId], offered: Iterable[TensorId]
) -> list[TensorId]:
    """Returns the offered tensors that the fetches read, and the Placeholders that they need."""
    fetches, offered = list(fetches), list(offered)
    needed = needed_nodes(graph, fetches, offered, stop=lambda node: node.op in traits.INPUT_OPS)
    read = {*fetches, *(names.split(tensor) for node in needed for tensor in node.inputs)}
    awaited = {name for node in needed for name in node.control_inputs}
    found = [key for key in offered if key in read or key[0] in awaited]
    for node in needed:
        if node.op in traits.INPUT_OPS and node.op != "PlaceholderWithDefault":
            found += [(node.name, port) for port in range(len(infer(graph).top.outputs[node.name]))]
    return list(dict.fromkeys(found))


def index_inputs(graph: Graph, sources: Iterable["RandomInput"]) -> list[TensorId]:
    """Returns the integer inputs that look up rows of stored values, as in an embedding."""
    whole = [source.key for source in sources if source.dtype.kind in "iu"]
    lookups = [node for node in graph if node.op in _LOOKUP_OPS and whole]
    stored = (node for node in lookups if _is_stored(walk.source(graph, node.inputs[0])[0]))
    before = edits.ancestors(graph, (names.node_of(node.inputs[1]) for node in stored))
    return [key for key in whole if key[0] in before]


def _is_stored(node: Node | None) -> bool:
    ops = traits.CONSTANT_OPS | traits.VARIABLE_OPS | traits.READ_OPS | {"Dequantize"}
    return node is not None and node.op in ops


def complete_feeds(
    graph: Graph,
    fed: Mapping[TensorId, Array],
    fetches: Iterable[TensorId],
    input_shapes: ResolvedShapes | None,
    seed: int,
    inputs: Iterable[str] = (),
) -> dict[TensorId, Array]:
    """Returns the feeds with `tame` values added for each input that lacks one.

    Those are the tensors in `inputs`, and the Placeholders, as far as the fetches need them.
    """
    read = read_inputs(graph, fetches, [*fed, *map(names.split, inputs)])
    lacking = (RandomInput.of(graph, key, input_shapes, seed) for key in read if key not in fed)
    return {**fed, **{source.key: source.tame() for source in lacking}}


class RandomInput(NamedTuple):
    """A source of values for one tensor. They depend on its name, and not on the other inputs.

    Attributes:
        dims: Its dimensions, of which only the first may be unknown.
    """

    key: TensorId
    dtype: np.dtype
    dims: tuple[int | None, ...]
    seed: int

    @staticmethod
    def of(
        graph: Graph, key: TensorId, input_shapes: ResolvedShapes | None, seed: int
    ) -> "RandomInput":
        """Returns the source for a tensor, or raises if it has to be fed."""
        tensor = names.join(*key)
        info = infer(graph, input_shapes).top[tensor]
        dtype, dims = info.dtype, info.dims
        if dtype is None or not dtype.is_numeric:
            raise TfnbError(f"{tensor!r} is {dtype or 'of an unknown dtype'}, so it has to be fed")
        if dims is None or None in dims[1:]:
            raise TfnbError(
                f"the shape of {tensor!r} is {Shape(dims)}; feed it, or give its shape"
                + shape_advice.advice(graph, tensor, input_shapes)
            )
        return RandomInput(key, np.dtype(dtype.numpy), tuple(dims), seed)

    @property
    def has_open_batch(self) -> bool:
        """Whether the first dimension is unknown."""
        return self.dims[:1] == (None,)

    def tame(self, rows: int = 1, draw: int = 0) -> Array:
        """Returns values that almost any graph takes. `rows` is for an open batch size.

        Floats lie in [0, 1), and bytes take any value. Wider integers are 0 or 1, which suits most
        indices, and booleans are false, which suits a training flag.
        """
        random, shape = self._generator(draw), self._shape(rows)
        if self.dtype.kind not in "biu":
            return np.asarray(random.random(shape)).astype(self.dtype)
        limit = 1 if self.dtype == bool else 256 if self.dtype.itemsize == 1 else 2
        return np.asarray(random.integers(limit, size=shape)).astype(self.dtype)

    def wide(self, spread: Spread, rows: int, draw: int) -> Array:
        """Returns values over a spread.

        Draws 1 and 2 have opposite signs, and so on, so that even a scalar takes both.
        """
        if self.dtype.kind in "iu" and self.dtype.itemsize == 1:
            return self.tame(rows, draw)
        values = self._generator((draw + 1) // 2).uniform(-1, 1, self._shape(rows)) * (-1) ** draw
        if self.dtype == bool:
            return np.asarray(values > 0)
        if self.dtype.kind == "u" or not spread.is_signed:
            values = np.abs(values)
        values = values * spread.size
        if self.dtype.kind in "iu":
            values = np.round(values)
        return np.asarray(values).astype(self.dtype)

    def _shape(self, rows: int) -> tuple[int, ...]:
        shape = tuple(rows if dim is None else dim for dim in self.dims)
        limits.TENSOR_BYTES.check((Shape(shape).size or 0) * 8, f"an input of shape {Shape(shape)}")
        return shape

    def _generator(self, draw: int) -> np.random.Generator:
        name = zlib.crc32(names.join(*self.key).encode())
        return np.random.default_rng([self.seed % 2**64, name, draw])
