"""Decides which inputs have the batch, and makes values to feed them with."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import suggest_shape
from tfnb.compare.random_inputs import RandomInput, Spread, read_inputs
from tfnb.compare.sample_feeds import resolve_samples
from tfnb.compare.subject import Subject
from tfnb.core import edits, names, traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing, suggestion
from tfnb.model.resolver import Resolver
from tfnb.ops.dims import Dims
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.runtime.plan import needed_nodes

# A float scalar is a setting. This value suits a probability, a threshold and a factor alike.
_SETTING = 0.75
_WORDS = b"the gull and 2 wrens fly over = a ( wide ) sea".split()


@dataclass(frozen=True)
class Inputs:
    """The tensors that are fed.

    Attributes:
        stated: What the graph says of each one's shape.
        dims: A shape to try each with, as complete as could be found.
        batched: Those whose first axis is the batch. The first has the most axes.
        sampled: The values that the user's samples have for some of them, a dict for each set.
    """

    dtypes: Mapping[TensorId, DType | None]
    stated: Mapping[TensorId, Dims | None]
    dims: Mapping[TensorId, Dims | None]
    batched: Sequence[TensorId]
    sampled: Sequence[Mapping[TensorId, Array]]

    @property
    def size(self) -> int | None:
        """The batch size that the inputs state, or None if it is open."""
        return next(filter(None, ((self.stated[key] or [None])[0] for key in self.batched)), None)

    @property
    def are_exact(self) -> bool:
        """Whether the graph states every dimension but the batch, so that none was made up."""
        return all(
            (self.stated[key] or ())[key in self.batched :] == (dims or ())[key in self.batched :]
            for key, dims in self.dims.items()
        )

    def stating(self, size: int | None) -> "Inputs":
        """Returns these inputs as they would be if they stated another batch size."""
        rows = {key: (size, *dims[1:]) for key in self.batched if (dims := self.stated[key])}
        return replace(self, stated={**self.stated, **rows})

    def shapes(self, size: int) -> dict[TensorId, Dims | None]:
        """Returns the shapes to try at a batch size."""
        rows = {key: (size, *(self.dims[key] or ())[1:]) for key in self.batched}
        return {**self.dims, **rows}

    def values(self, count: int, highest: int) -> dict[TensorId, Array]:
        """Returns feeds of `count` rows, or raises if there are none to be had.

        They come from the samples, or else are random with no integer above `highest`.
        """
        shapes = self.shapes(count)
        return {key: self._value(key, dims, count, highest) for key, dims in shapes.items()}

    def _value(self, key: TensorId, dims: Dims | None, count: int, highest: int) -> Array:
        dtype, has_batch = self.dtypes[key], key in self.batched
        if given := [feeds[key] for feeds in self.sampled if key in feeds]:
            if not has_batch:
                return given[0]
            rows = [
                value.reshape(-1, *value.shape[value.ndim - len(dims or ()) + 1 :])
                for value in given
            ]
            pool = [row for part in rows if part.shape[1:] == rows[0].shape[1:] for row in part]
            return np.array([pool[at % len(pool)] for at in range(count)], given[0].dtype)
        shape = Shape(dims)
        if shape.size is None or dims is None or dtype is None:
            raise TfnbError(f"the shape or the dtype of {names.join(*key)!r} is unknown")
        if dtype == "string":
            random = np.random.default_rng(0)
            texts = [b" ".join(random.choice(_WORDS, 4)) for _ in range(shape.size)]
            return np.array(texts, object).reshape([dim or 0 for dim in dims])
        if not dtype.is_numeric:
            raise TfnbError(f"{names.join(*key)!r} is a {dtype}, which cannot be fed")
        if not dims and dtype.is_floating:
            return np.asarray(_SETTING, dtype.numpy)
        source = RandomInput(key, np.dtype(dtype.numpy), dims, 0)
        if has_batch and dtype.is_integer and dtype != "uint8":
            return source.wide(Spread(highest, is_signed=False), count, 1)
        value = source.tame()
        if has_batch and (dtype.is_floating or dtype == "uint8"):
            # Rows of plain noise look alike after pooling, so each gets a brightness of its own.
            gains = np.linspace(1, 0.2, count).reshape(-1, *[1] * (value.ndim - 1))
            return np.asarray(value * gains, value.dtype)
        return value


def find_inputs(subject: Subject, context: PassContext, named: Sequence[str]) -> Inputs:
    """Returns the inputs that the outputs read, or raises if none has a batch.

    `named` are those that the user says have it.
    """
    graph = subject.graph
    told = [names.split(tensor) for text in named for tensor in Resolver(graph).inputs(text)]
    offered = [key for key in map(names.split, context.inputs) if key[0] in graph]
    for tensor in (names.join(*key) for key in told if key not in offered):
        raise TfnbError(f"{tensor!r} is not among the inputs{suggestion(tensor, context.inputs)}")
    offered = [key for key in offered if key in told or not _keeps_default(graph, key, context)]
    needed = needed_nodes(graph, list(subject.fetches.values()), offered)
    defaults = (n.inputs[0] for n in needed if n.op == "PlaceholderWithDefault")
    ends = [*subject.fetches.values(), *map(names.split, defaults)]
    keys = list(dict.fromkeys([*read_inputs(graph, ends, offered), *told]))
    sampled: list[dict[TensorId, Array]] = []
    if context.samples:
        sampled = resolve_samples(subject, context.samples)[0]
    inferred = infer(graph).top
    infos = {key: inferred[names.join(*key)] for key in keys}
    stated = {key: info.dims for key, info in infos.items()}
    dims = {key: _dims_to_try(graph, key, stated[key], context, sampled) for key in keys}
    batched = sorted(
        told or _likely_batched(graph, stated, dims), key=lambda k: -len(dims[k] or ())
    )
    for key in (key for key in batched if not dims[key]):
        said = f"{names.join(*key)!r} has no axis that could be the batch"
        if stated[key] is None:
            said += f"; give its shape with {spelling.parameter('input_shapes')}"
        raise TfnbError(said)
    sizes = {size for key in batched if (size := (stated[key] or [None])[0]) is not None}
    if len(sizes) > 1 or 0 in sizes:
        shapes = [f"{names.join(*key)!r} is {Shape(stated[key])}" for key in batched]
        raise TfnbError(f"the inputs have no batch size in common: {', '.join(shapes)}")
    return Inputs({key: info.dtype for key, info in infos.items()}, stated, dims, batched, sampled)


def _keeps_default(graph: Graph, key: TensorId, context: PassContext) -> bool:
    """Returns whether an input with a default is best left unfed.

    That is so if it is a scalar setting, or if its default is computed from another input.
    """
    node = graph[key[0]]
    if node.op != "PlaceholderWithDefault":
        return False
    behind = edits.ancestors(graph, node.sources)
    return not infer(graph).top[node.name].dims or not context.fed.isdisjoint(behind)


def _dims_to_try(
    graph: Graph,
    key: TensorId,
    stated: Dims | None,
    context: PassContext,
    sampled: Sequence[Mapping[TensorId, Array]],
) -> Dims | None:
    """Completes an input's shape from the samples, the given shapes, or what its readers take."""
    given = context.input_shapes.get(key, Shape(None)).dims
    if sample := next((feeds[key].shape for feeds in sampled if key in feeds), None):
        rank = len(stated if stated is not None else sample)
        given = (1, *sample)[-rank:] if rank else ()
    dims = given if stated is None else stated
    if dims and given and len(given) == len(dims):
        dims = tuple(new if old is None else old for old, new in zip(dims, given, strict=True))
    if dims is None or None in dims[1:]:
        with suppress(TfnbError):
            found = suggest_shape(graph, names.join(*key), {key: Shape(dims)})
            if dims is None and found and len(found) == 1 and found != [1]:
                # A Reshape takes one row as a vector too, whose length is then no batch.
                found = suggest_shape(graph, names.join(*key), {key: Shape((1, None))}) or found
            return dims if found is None else tuple(found)
    return dims and (1 if dims[0] is None else dims[0], *dims[1:])


def _likely_batched(
    graph: Graph, stated: Mapping[TensorId, Dims | None], dims: Mapping[TensorId, Dims | None]
) -> list[TensorId]:
    """Returns the input with the most axes, and those whose first axis is like its, or open."""
    signature = Resolver(graph).signature
    for key, spec in signature.inputs.items() if signature else ():
        if key.endswith(".indices") and names.split(spec.name) in dims:
            raise TfnbError(
                f"{spec.name!r} belongs to the sparse input {key.rpartition('.')[0]!r}, whose "
                "batch size is in the values that are fed, and is no axis"
            )
    shaped = [key for key in dims if dims[key]]
    if not shaped:
        fed = [names.join(*key) for key in dims]
        if not fed:
            raise TfnbError("the outputs need no input, so there is no batch")
        raise TfnbError(
            f"no input has a batch, as {listing(fed)} can be a scalar; if the batch starts further "
            f"on, name that tensor in {spelling.parameter('inputs')}, and if an input has more "
            f"axes, give its shape with {spelling.parameter('input_shapes')}"
        )

    def weight(key: TensorId) -> tuple[bool, int, int]:
        is_needed = graph[key[0]].op != "PlaceholderWithDefault"
        return is_needed, len(dims[key] or ()), Shape((dims[key] or ())[1:]).size or 0

    def first(key: TensorId) -> int | None:
        return (stated[key] or [None])[0]

    main = max(shaped, key=weight)
    return [key for key in shaped if first(key) in (None, first(main))]


def inner_inputs(graph: Graph, inputs: Inputs) -> list[str]:
    """Returns the inputs with the batch that are computed by other nodes unless they are fed."""
    keys = (key for key in inputs.batched if graph[key[0]].op not in traits.PLACEHOLDER_OPS)
    return [names.join(*key) for key in keys]
