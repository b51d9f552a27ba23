"""What a pattern is laid over."""

from collections.abc import Callable, Collection, Hashable, Mapping

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import names
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor


class Scene:
    """The nodes of a graph, which may be changing, taken just as they are.

    A pass needs that. `places.Place` is the scene in which ops that do the same look the same.

    Attributes:
        graph: Where ops' signatures come from.
        constant: Returns the constant behind a tensor, if there is one.
        infer: Returns the shapes.
        function: The function whose body this is, if it is one.
    """

    function: str | None = None

    def __init__(
        self,
        graph: Graph,
        nodes: Editor | Mapping[str, Node],
        constant: Callable[[str], Tensor | None],
        infer: Callable[[], InferredGraph],
    ) -> None:
        self.graph, self._nodes, self.constant, self.infer = graph, nodes, constant, infer

    def node(self, tensor: str) -> Node | None:
        """Returns the node that gives a tensor, which a broken graph may lack."""
        name = names.node_of(tensor)
        return None if name not in self._nodes else self._nodes[name]  # noqa: SIM401

    def spellings(self, op: str) -> Collection[str]:
        """Returns the ops that an op in a pattern stands for."""
        return (op,)

    def behind(self, tensor: str, wanted: Collection[str] = ()) -> str:
        """Returns the tensor at which to look for one of the `wanted` ops."""
        return tensor

    def label(self, tensor: str) -> str:
        """Returns the name that people know a tensor by, such as its weight's for a read."""
        return tensor

    def identity(self, tensor: str) -> Hashable:
        """Returns something that is equal for tensors that count as the same."""
        return names.split(tensor)
