"""The names that the short notation assigned, but that no node has."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tfnb.core import names
from tfnb.core.node import Node


@dataclass(frozen=True)
class Aliases:
    """Further names by which a graph's values can be fetched.

    Attributes:
        tensors: The tensors that each name stands for. `name:1` is the second.
        constants: A node for each plain value that the graph itself has no use for.
        reassigned: For each name whose node is not its last value, the name of that value.
    """

    tensors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    constants: Mapping[str, Node] = field(default_factory=dict)
    reassigned: Mapping[str, str] = field(default_factory=dict)

    def tensor(self, given: str) -> str:
        """Returns the tensor that an alias stands for, or any other name as it is.

        >>> aliases = Aliases({"b": ("Split:1",)})
        >>> aliases.tensor("b:0"), aliases.tensor("x")
        ('Split:1', 'x')
        """
        name, port = names.split(given)
        tensors = self.tensors.get(name, ())
        return tensors[port] if port < len(tensors) else given


NO_ALIASES = Aliases()
