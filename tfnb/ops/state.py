"""Defines what ops remember during one run."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from tfnb.core import limits
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node


class Handle:
    """Stands for a value that is not an array: a resource, a variant or a reference."""

    shape: tuple[()] | None = ()

    def contents(self) -> Iterable[Any]:
        """Returns the arrays and handles that it holds."""
        return ()


# What a Switch sends down the branch that is not taken. Nothing else is without a shape.
DEAD = Handle()
DEAD.shape = None


class Variable(Handle):
    """Holds a variable's value, which is loaded when first read.

    Assigning replaces its array, so that what was read before stays as it was.
    """

    def __init__(self, name: str, initial: Callable[[], Array], is_saved: bool) -> None:
        self.name, self._initial, self._is_saved = name, initial, is_saved
        self.value: Array | None = None

    @property
    def has_value(self) -> bool:
        return self._is_saved or self.value is not None

    def contents(self) -> Iterable[Any]:
        return [self.value]

    def read(self) -> Array:
        if self.value is None:
            self.value = self._initial()
        return self.value


# The name and the iteration of each loop that is under way, the outermost first.
Position = tuple[tuple[str, int], ...]


class LoopStack:
    """Tracks the `position` of a run in its loops."""

    def __init__(self) -> None:
        self.position: Position = ()

    @contextmanager
    def entered(self, loop: str) -> Iterator[Iterator[int]]:
        """Gives a loop's iterations, as many as the limit allows and one to find that it ends."""
        outer = self.position

        def iterations() -> Iterator[int]:
            for iteration in range(limits.ITERATIONS.value + 1):
                self.position = (*outer, (loop, iteration))
                yield iteration

        try:
            yield iterations()
        finally:
            self.position = outer


class Session(Protocol):
    """Provides what all nodes of a run share.

    `resources` holds variables and tables by shared name. `calls` has the node and the function of
    each call that is under way, the outermost first.
    """

    seed: int
    resources: dict[tuple[str, str], Any]
    node_memory: dict[Node, dict[Hashable, Any]]
    calls: list[tuple[str, str]]
    loops: LoopStack

    def variable(self, node: str) -> Variable: ...

    def saved_table(self, name: str) -> tuple[Array, Array] | None: ...

    def asset(self, path: bytes) -> bytes: ...

    def call(self, caller: str, function: FunctionRef, inputs: Sequence[Any]) -> list[Any]: ...

    def run_graph(self, graph: Graph, feeds: dict[str, Any], outputs: list[str]) -> list[Any]: ...


@dataclass
class State:
    """Holds what a kernel gets as its keyword `state`.

    Attributes:
        node: The name of the node that is running.
        memory: The node's own. It lasts from one iteration, call or run to the next.
    """

    node: str
    session: Session
    memory: dict[Hashable, Any] = field(default_factory=dict)

    def call(self, function: FunctionRef, inputs: Sequence[Any]) -> list[Any]:
        """Runs a library function on some values, and returns its results."""
        return self.session.call(self.node, function, inputs)

    @property
    def instance(self) -> Hashable:
        """Tells apart the copies of this node that TensorFlow would make.

        It makes one instance of a function that the graph calls, and inlines the calls inside.
        """
        calls = self.session.calls
        return (calls[0][1], *calls[1:]) if calls else ()

    @property
    def seeds(self) -> tuple[int, int]:
        """Returns the seeds for a random op that states none.

        They are the same for a node of that name in any graph.
        """
        return self.session.seed, zlib.crc32(self.node.encode())
