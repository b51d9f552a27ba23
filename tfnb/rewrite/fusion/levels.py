"""The graphs in which a fusion can be cut: a model's top level, and its loops' and branches'."""

from functools import cached_property

from tfnb.analysis.weights import weight_of
from tfnb.core import bodies, frames, names, traits, walk
from tfnb.core.effects import constant_nodes, is_effectful
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node


class Level:
    """A graph or a function's body, with what every region in it has to look up.

    Each look-up is worked out once, so that a region costs only as much as its own nodes.

    Attributes:
        function: The function whose body it is, if it is one.
        outer: The level with the loop or the branch that runs that function.
        holder: That loop or branch.
    """

    def __init__(
        self,
        graph: Graph,
        function: Function | None = None,
        outer: "Level | None" = None,
        holder: Node | None = None,
    ) -> None:
        self.graph, self.function, self.outer, self.holder = graph, function, outer, holder

    def node(self, tensor: str) -> Node:
        """Returns the node that gives a tensor."""
        return self.graph[names.node_of(tensor)]

    def holders(self) -> list[Node]:
        """Returns the loops and branches whose functions this level is in, innermost first."""
        return [self.holder, *self.outer.holders()] if self.holder and self.outer else []

    @cached_property
    def readers(self) -> dict[Node, list[Node]]:
        """The nodes that wait for each node, through data or control edges."""
        return walk.consumers(self.graph)

    @cached_property
    def uses(self) -> dict[str, dict[str | None, list[str]]]:
        """For each node, the readers of each of its tensors, and under None those that wait."""
        found: dict[str, dict[str | None, list[str]]] = {node.name: {} for node in self.graph}
        for node in self.graph:
            for tensor in dict.fromkeys(map(names.plain, node.inputs)):
                found[names.node_of(tensor)].setdefault(tensor, []).append(node.name)
            for name in node.control_inputs:
                found[name].setdefault(None, []).append(node.name)
        return found

    @cached_property
    def position(self) -> dict[str, int]:
        """Each node's place in the file."""
        return {node.name: at for at, node in enumerate(self.graph)}

    @cached_property
    def order(self) -> list[Node]:
        """The nodes, each after its inputs."""
        return walk.in_order(self.graph)

    @cached_property
    def loops(self) -> dict[Node, frames.Path]:
        """The TF1 loops that each node's outputs are in."""
        return frames.loop_of(self.graph)

    @cached_property
    def conditions(self) -> frames.Conditions:
        """The TF1 branches that each tensor is in."""
        return frames.Conditions(self.graph)

    @cached_property
    def constants(self) -> set[str]:
        """The nodes whose values follow from this level's own constants."""
        return constant_nodes(self.graph)

    @cached_property
    def passed(self) -> dict[str, str]:
        """The outer level's tensor for each argument that has its value whenever it is read."""
        if not (self.outer and self.holder):
            return {}
        arguments = [node.name for node in bodies.arguments(self.graph)]
        found = dict(zip(arguments, bodies.passed(self.holder), strict=False))
        if step := bodies.parts(self.holder).get("body"):
            body = bodies.body(self.graph, self.graph.function(step.name), step.attrs)
            same = bodies.invariants(body)
            return {name: tensor for at, (name, tensor) in enumerate(found.items()) if at in same}
        return found

    @cached_property
    def stored(self) -> dict[str, bool]:
        """The nodes whose values follow from constants and variables, and whether from a weight.

        Such a value may have been passed into a loop or a branch.
        """
        found: dict[str, bool] = {}
        for node in self.order:
            sources = [names.node_of(tensor) for tensor in value_inputs(node)]
            if node.op == bodies.ARGUMENT:
                given = names.node_of(self.passed.get(node.name, ""))
                if self.outer and given in self.outer.stored:
                    found[node.name] = self.outer.stored[given]
            elif all(name in found for name in sources) and self._only_hands_on(node):
                weight = weight_of(self.graph, node)
                is_weight = bool(weight and (weight.parameters or weight.is_variable))
                found[node.name] = is_weight or any(found[name] for name in sources)
        return found

    def _only_hands_on(self, node: Node) -> bool:
        """Returns whether a node gives a stored value if it reads only such values."""
        if node.name in self.constants or node.op in traits.VARIABLE_OPS | traits.READ_OPS:
            return True
        if node.op in traits.CONTROL_FLOW_OPS:
            return node.op in traits.SWITCH_OPS or bool(node.attrs.get("is_constant"))
        return node.op not in traits.INPUT_OPS and not is_effectful(self.graph, node)


def value_inputs(node: Node) -> tuple[str, ...]:
    """Returns the inputs that a node's values come from, which a Switch's predicate is not."""
    return node.inputs[:1] if node.op in traits.SWITCH_OPS else node.inputs


def levels_of(graph: Graph) -> list[Level]:
    """Returns a graph's top level, and then the bodies of its loops and branches at any depth."""
    found = [Level(graph)]
    seen: set[str] = set()
    for outer in found if graph.library else ():
        for node in outer.graph:
            for target in bodies.parts(node).values():
                if (function := graph.functions.get(target.name)) and target.name not in seen:
                    seen.add(target.name)
                    # Without signatures, whose keys could be taken for the names of arguments.
                    body = bodies.body(graph, function, target.attrs).with_origin(meta=None)
                    found.append(Level(body, function, outer, node))
    return found
