"""Pairs the inputs and the outputs of two models, of which at least one is a conversion."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tfnb.analysis.inference import infer
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.model import boundary
from tfnb.model.resolver import Resolver


class End(NamedTuple):
    """An input or an output.

    Attributes:
        key: Its key in the signature, or "".
        name: Its tensor's name, as the file has it.
    """

    tensor: TensorId
    key: str
    name: str
    shape: Shape

    @property
    def label(self) -> str:
        """What a user calls it."""
        return self.key or names.join(*self.tensor)


class Pairing(NamedTuple):
    """The ends of two models on one side.

    Attributes:
        pairs: The first model's end and the second's.
        guessed: Those of the pairs that have no key or name in common.
        unpaired: What is left of the first model's, and of the second's.
    """

    pairs: list[tuple[End, End]]
    guessed: list[tuple[End, End]]
    unpaired: tuple[list[End], list[End]]


def paired(old: Graph, new: Graph, side: str) -> Pairing:
    """Pairs two models' "inputs" or "outputs": by key, by name, and else where only one fits."""
    left, right = list(_ends(old, side)), list(_ends(new, side))
    pairs: list[tuple[End, End]] = []

    def take(fits: Callable[[End, End], object]) -> list[tuple[End, End]]:
        found = [(a, b) for a in left for b in right if fits(a, b)]
        firsts, seconds = [a for a, _ in found], [b for _, b in found]
        sure = [(a, b) for a, b in found if firsts.count(a) == seconds.count(b) == 1]
        for a, b in sure:
            left.remove(a)
            right.remove(b)
        pairs.extend(sure)
        return sure

    take(lambda a, b: a.key and a.key == b.key)
    take(lambda a, b: not (a.key and b.key) and ({a.key, a.name} & {b.key, b.name}) - {""})
    # A conversion may start or end inside its source.
    pairs += ((inner, end) for end, inner in _inside(old, right))
    pairs += _inside(new, left)
    guessed = take(lambda a, b: a.shape.dims is None or _unbatched(b.shape).admits(a.shape.dims))
    return Pairing(pairs, guessed, (left, right))


def _unbatched(shape: Shape) -> Shape:
    return Shape((None, *shape.dims[1:])) if shape.dims else shape


def _inside(source: Graph, ends: list[End]) -> Iterator[tuple[End, End]]:
    """Yields each end that has the name of a tensor of the source with that one, and removes it."""
    for end in () if source.origin.lite else list(ends):
        if not end.key and names.node_of(end.name) in source.by_name:
            ends.remove(end)
            yield end, end._replace(tensor=names.split(end.name))


def _ends(graph: Graph, side: str) -> Iterator[End]:
    signature = Resolver(graph).signature
    specs = (boundary.inputs if side == "inputs" else boundary.outputs)(graph)
    keys: Sequence[str] = list(getattr(signature, side)) if signature else [""] * len(specs)
    for key, spec in zip(keys, specs, strict=True):
        node, port = tensor = names.split(spec.name)
        stored = ops.tensor_name(graph[node], port) if node in graph else ""
        shape = Shape(infer(graph).top[spec.name].dims)
        yield End(tensor, key, names.plain(stored or spec.name), shape)
