"""Opens up loops and branches, so that a picture shows what they compute.

A flat model has no calls left. Those of a graph that cannot be flattened are opened here too.

The result is for drawing, not for running: a loop's condition steers nothing, and both arms of a
branch are simply there.
"""

from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress

from tfnb.analysis.inference import Inference
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, limits, names, remote, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Flattening
from tfnb.core.splice import scope_for, scope_of_part, splice
from tfnb.errors import TfnbError
from tfnb.ops.tensor_info import TensorInfo

_MAX_NODES = 200_000

# For each node from an opened call, where its shapes are: the inferred body, and its name there.
ShapeSources = dict[str, tuple[InferredGraph, str]]


class Opener:
    """Replaces loops, branches and calls by the nodes of their functions, working through a queue.

    Attributes:
        shape_sources: Where the shapes of the new nodes are.
        stands_for: The loop, or its output, behind each node that is only there to draw the loop.
        conditions: The LoopCond node that ends each opened loop's condition. Nothing reads it.
    """

    def __init__(
        self,
        graph: Graph,
        inference: Inference,
        flattening: Flattening | None,
        keeps_functions: bool,
    ) -> None:
        """`flattening` is that of the flat model which the graph is a part of, if there is one.

        With `keeps_functions`, only Hexagon nodes are opened.
        """
        self._keeps_functions = keeps_functions
        self.graph, self.inference = graph, inference
        # Nodes that only keep the name of an inlined call are left out.
        self._stand_ins: Collection[str] = flattening.stand_ins if flattening else ()
        # The nodes of these functions have their names in the model already, whatever their scope.
        self._named: Collection[str] = flattening.function_sources if flattening else ()
        self.stands_for: dict[str, str] = {}
        self.conditions: list[str] = []
        self.unique_name = names.Namer(graph.by_name)
        self.shape_sources: ShapeSources = {}
        self.alias: dict[tuple[str, int], str] = {}
        # For each opened node, what to wait for in its place.
        self._effects: dict[str, list[str]] = {}
        # Each node comes with the functions that it is inside of, to leave recursion closed.
        self.pending: deque[tuple[Node, tuple[str, ...]]] = deque((node, ()) for node in graph)

    def nodes(self) -> list[Node]:
        """Returns the nodes of the opened graph."""
        kept = []
        # The first levels of so many calls would take long to draw, and show only more calls.
        copies = bodies.count_copied_nodes(
            self.graph, self.graph, lambda n: self._targets(n).values()
        )
        limit = 0 if copies > limits.COPIED_NODES.value else _MAX_NODES
        while self.pending:
            node, inside = self.pending.popleft()
            if len(self.unique_name.taken) < limit and self._open(node, inside):
                self._effects.setdefault(node.name, [])
            else:
                kept.append(node)
        present = {node.name for node in kept}

        def inside_of(name: str) -> list[str]:
            return [] if name in present else self._effects.get(name, [])

        def waits(node: Node) -> list[str]:
            own = self._effects.get(node.name, ())  # A branch stays, and waits for its arms.
            found = walk.postorder([*node.control_inputs, *own], inside_of)
            return [name for name in found if name in present or name not in self._effects]

        return [
            node.replace(
                inputs=map(self.resolve, node.inputs),
                control_inputs=waits(node),
            )
            for node in kept
        ]

    def resolve(self, tensor: str) -> str:
        """Returns the tensor that takes the place of one that an opened node gave."""
        seen = set()
        while (key := names.split(tensor)) in self.alias and key not in seen:
            seen.add(key)
            tensor = self.alias[key]
        return tensor

    def _open(self, node: Node, inside: tuple[str, ...]) -> bool:
        """Queues the nodes inside a node, and returns whether it could be opened."""
        if node.op == remote.OP and not inside:
            return self._open_embedded(node)
        if node.name in self._stand_ins and node.inputs:
            self.alias |= {(node.name, port): tensor for port, tensor in enumerate(node.inputs)}
            return True
        targets = self._targets(node)
        known = self.graph.functions
        if not targets or any(t.name not in known or t.name in inside for t in targets.values()):
            return False
        if node.op in traits.LOOP_OPS:
            results = self._open_loop(node, targets, inside)
        elif node.op in traits.BRANCH_OPS:
            results = self._open_branches(node, targets, inside)
        else:
            infos = self._input_infos(node)
            results = self._splice(node, targets[""], scope_for(node), node.inputs, inside, infos)
        self.alias |= {(node.name, port): result for port, result in enumerate(results)}
        return True

    def _open_embedded(self, node: Node) -> bool:
        """Queues the graph inside a Hexagon node, and returns whether it could be read."""
        try:
            inner = remote.inside(node)
        except TfnbError:
            return False
        nodes, results = splice(inner.as_body(), "", node.inputs, self.unique_name)
        self.pending += ((other, (node.name,)) for other in nodes.values())
        given = {names.split(spec.name): TensorInfo(spec.shape.dims) for spec in inner.inputs}
        inferred = self.inference.graph(inner.graph, given)
        self.shape_sources |= {other.name: (inferred, name) for name, other in nodes.items()}
        self.alias |= {(node.name, port): result for port, result in enumerate(results)}
        return True

    def _targets(self, node: Node) -> dict[str, FunctionRef]:
        """Returns the functions to draw in a node's place, by their labels."""
        if self._keeps_functions:
            return {}
        if called := bodies.callee(self.graph, node):
            return {"": called}
        return bodies.parts(node)

    def _open_loop(
        self, node: Node, targets: dict[str, FunctionRef], inside: tuple[str, ...]
    ) -> list[str]:
        """Queues a loop's body and condition, and returns its results.

        Each value that changes is drawn as a TF1 loop would have it: a Merge with a back edge.
        """
        states = [self.unique_name(f"{node.name}/Merge") for _ in node.inputs]
        inferred, name = self.shape_sources.get(node.name, (self.inference.top, node.name))
        infos = inferred.outputs.get(name, [])
        spliced = {
            label: self._splice(node, target, scope_of_part(node, label), states, inside, infos)
            for label, target in targets.items()
        }
        if goes_on := spliced.get("cond"):
            self.conditions.append(self._add(f"{node.name}/LoopCond", "LoopCond", goes_on))
            self.stands_for[self.conditions[-1]] = node.name
        results = spliced.get("body", [])
        self.shape_sources |= {state: (inferred, f"{name}:{at}") for at, state in enumerate(states)}
        for at, (state, first, result) in enumerate(
            zip(states, node.inputs, results, strict=False)
        ):
            if result == state:
                self.alias[state, 0] = first
            else:
                back = self._add(f"{node.name}/NextIteration", "NextIteration", [result])
                self.pending.append((Node(state, "Merge", [first, back]), ()))
                self.stands_for |= dict.fromkeys((state, back), f"{node.name}:{at}")
        return results

    def _open_branches(
        self, node: Node, targets: dict[str, FunctionRef], inside: tuple[str, ...]
    ) -> list[str]:
        """Queues every arm of a branch. Returns no results, since the node itself stays."""
        arms = [
            self._splice(
                node,
                target,
                scope_of_part(node, arm),
                node.inputs[1:],
                inside,
                self._input_infos(node)[1:],
            )
            for arm, target in targets.items()
        ]
        # The node stays, as the place where the predicate picks one arm's results.
        inputs = [*node.inputs[:1], *(result for arm in arms for result in arm)]
        self.pending.append(
            (node.replace(inputs=inputs), (*inside, *(t.name for t in targets.values())))
        )
        return []

    def _splice(
        self,
        holder: Node,
        target: FunctionRef,
        scope: str,
        arguments: Sequence[str],
        inside: tuple[str, ...],
        infos: list[TensorInfo],
    ) -> list[str]:
        """Adds a function's nodes under a scope, and returns its results."""
        body = bodies.body(self.graph, self.graph.functions[target.name], target.attrs)
        scope = "" if target.name in self._named else scope
        nodes, results = splice(body, scope, arguments, self.unique_name)
        self.pending += ((node, (*inside, target.name)) for node in nodes.values())
        effects = bodies.effects(body, self.graph.functions[target.name])
        acting = (nodes[name].name for name in effects if name in nodes and acts(body, body[name]))
        self._effects.setdefault(holder.name, []).extend(acting)
        with suppress(TfnbError):
            if inferred := self.inference.infer_call(target, infos):
                self.shape_sources |= {node.name: (inferred, name) for name, node in nodes.items()}
        # Tracing wraps every result in an Identity.
        wrapped = {n.name: n.inputs[0] for n in nodes.values() if n.op == "Identity" and n.inputs}
        return [wrapped.get(result, result) for result in results if result]

    def _input_infos(self, node: Node) -> list[TensorInfo]:
        """Returns what is inferred about each of a node's inputs."""
        inferred, name = self.shape_sources.get(node.name, (self.inference.top, node.name))
        return [inferred[t] for t in inferred.graph[name].inputs] if name in inferred.graph else []

    def _add(self, name: str, op: str, inputs: list[str]) -> str:
        """Queues a new node, and returns the unique name that it was given."""
        node = Node(self.unique_name(name), op, inputs)
        self.pending.append((node, ()))
        return node.name
