"""One place where a pattern fits, and what each of its names stands for there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from tfnb.core import names, ports
from tfnb.core.binding import Literal
from tfnb.core.dtypes import Array, DType
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, choices, listing
from tfnb.rewrite.patterns import values
from tfnb.rewrite.patterns.scene import Scene
from tfnb.rewrite.patterns.terms import Call, Pattern

# A tensor, a tuple of tensors or an `Attribute` for each name, and a node for each call.
Bindings = dict[Any, Any]


class Attribute(NamedTuple):
    """The value that a name in an attribute stands for."""

    value: Any


@dataclass(frozen=True)
class MatchedTensor:
    """The tensor that a name in a pattern stands for.

    Attributes:
        tensor: Its name.
    """

    tensor: str
    _scene: Scene = field(repr=False)

    def __eq__(self, other: object) -> bool:
        # A condition such as `k == 0.5` would else be false for every match, without a word.
        if isinstance(other, Number | np.ndarray | list):
            raise TfnbError(f"{self.tensor!r} is a tensor; to compare its value, add `.value`")
        return isinstance(other, MatchedTensor) and vars(self) == vars(other)

    @property
    def node(self) -> Node:
        """The node that gives it, behind any Identity nodes and variable reads."""
        return self._scene.node(self._scene.behind(self.tensor)) or self._scene.graph[self.tensor]

    @property
    def value(self) -> Array | None:
        """Its value if it is a constant or a saved variable, and else None."""
        found = self._scene.constant(self.tensor)
        return None if found is None else found.numpy()

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """Its dimensions, with None for an unknown one. It is None if the rank is unknown."""
        found = self._scene.constant(self.tensor)
        return self._scene.infer()[self.tensor].dims if found is None else found.shape

    @property
    def dtype(self) -> DType | None:
        """Its dtype, or None if that is unknown."""
        node = self._scene.node(self.tensor)
        given = node and ports.output_ports(self._scene.graph, node)
        port = ports.port_at(given or None, names.split(self.tensor)[1])
        return port.dtype if port else None


@dataclass(frozen=True, eq=False)
class Match(Mapping[str, Any]):
    """One match of a pattern, which maps each of its names to what it stands for.

    A name in an input gives an object with `tensor`, `node`, `value`, `shape` and `dtype`, or a
    list of them for `*name`. A name in an attribute gives the attribute's value.

    Attributes:
        nodes: The nodes of the pattern's ops, outermost first.
        outputs: The names of the tensors that it gives.
    """

    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    _pattern: Pattern
    _bound: Bindings
    _scene: Scene

    @property
    def node(self) -> Node:
        """The outermost node."""
        return self.nodes[0]

    @property
    def function(self) -> str | None:
        """The library function that it is in, or None at the top level."""
        return self._scene.function

    def __getitem__(self, name: str) -> Any:
        if name not in self._bound:
            raise MissingKeyError(f"the match has no name {name!r}{choices(str(name), self)}")
        found = self._bound[name]
        if isinstance(found, Attribute):
            return values.plain(found.value)
        if isinstance(found, tuple):
            return [MatchedTensor(tensor, self._scene) for tensor in found]
        return MatchedTensor(found, self._scene)

    def arguments(self) -> dict[str, Any]:
        """Returns what each name stands for, as `Splicer.build` takes it."""
        found = {name: self._bound[name] for name in self}
        for name, value in found.items():
            if isinstance(value, tuple):
                found[name] = Literal(value.value) if isinstance(value, Attribute) else list(value)
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._bound

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._pattern.names if name in self._bound)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Match at {listing(self.outputs)}>"


def calls_in(bound: Bindings) -> Iterator[tuple[Call, Node]]:
    """Yields each call that has been matched with its node, outermost first."""
    return ((key, node) for key, node in bound.items() if isinstance(key, Call))
