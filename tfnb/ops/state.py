"""Defines what ops remember during one run."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph


class Handle:
    """Stands for a value that is not an array: a resource, a variant or a reference."""

    shape = ()


# What a Switch sends down the branch that is not taken.
DEAD = Handle()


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

    def read(self) -> Array:
        if self.value is None:
            self.value = self._initial()
        return self.value


class Session(Protocol):
    """Provides what all nodes of a run share.

    `resources` holds variables and tables by shared name.
    """

    seed: int
    resources: dict[tuple[str, str], Any]

    def variable(self, node: str) -> Variable: ...

    def saved_table(self, name: str) -> tuple[Array, Array] | None: ...

    def asset(self, path: bytes) -> bytes: ...

    def call(self, function: FunctionRef, inputs: Sequence[Any]) -> list[Any]: ...

    def run_graph(self, graph: Graph, feeds: dict[str, Any], outputs: list[str]) -> list[Any]: ...


@dataclass
class State:
    """Holds what a kernel gets as its keyword `state`.

    Attributes:
        node: The name of the node that is running.
        memory: The node's own. It lasts from one iteration or call to the next.
    """

    node: str
    session: Session
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def seeds(self) -> tuple[int, int]:
        """Returns the seeds for a random op that states none.

        They are the same for a node of that name in any graph.
        """
        return self.session.seed, zlib.crc32(self.node.encode())
