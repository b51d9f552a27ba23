"""Lists the nodes that a converter or a compiler would meet in a model, with what it would know."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tfnb.analysis.inference import Inference, infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.effects import is_effectful
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import initializers, resources
from tfnb.model.choose import model_for, usual_model
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.ops.tensor_info import TensorInfo
from tfnb.runtime.plan import needed_nodes
from tfnb.targets.handles import changed_resources, running_nodes

_VARIABLE_READS = frozenset({"ReadVariableOp", "ResourceGather", "ResourceGatherNd"})


class Site(NamedTuple):
    """A node, with what is known of it before the model runs.

    Attributes:
        inferred: The graph or function body that holds it, with the dtypes and shapes there.
        constant_inputs: For each input, whether its value follows from constants and fixed shapes.
        is_constant: The same holds of all its outputs, so folding can remove it.
        is_dead: It is in a branch that is known not to be taken.
        caller: The loop, branch or call whose function holds it, or None at the top level.
    """

    node: Node
    inferred: InferredGraph
    constant_inputs: tuple[bool, ...]
    is_constant: bool
    is_dead: bool
    caller: "Site | None"

    @property
    def inputs(self) -> list[TensorInfo]:
        """What is known of each input."""
        return [self.inferred[tensor] for tensor in self.node.inputs]

    @property
    def outputs(self) -> list[TensorInfo]:
        """What is known of each output."""
        return self.inferred.outputs[self.node.name]

    def readers(self, node: Node) -> list[Node]:
        """Returns the nodes that read or wait for a node of the same graph."""
        return walk.consumers(self.inferred.graph)[node]


@dataclass(frozen=True)
class Survey:
    """The part of a model that some outputs need.

    Attributes:
        graph: The model, with its calls inlined wherever they can be.
        inputs: What is known of each tensor that is fed, by its name.
        outputs: The tensors that are fetched.
        initializers: The nodes that run once before them, such as those that fill tables.
        sites: The needed nodes in an order to run them. A function's nodes follow their caller.
            A node that is fed is not among them, nor a function's arguments and results.
        changed: The variables and tables that the needed nodes change, by `resources.name_of`.
    """

    graph: Graph
    inputs: dict[str, TensorInfo]
    outputs: list[str]
    initializers: list[str]
    sites: list[Site]
    changed: set[str]

    def is_changed(self, node: Node) -> bool:
        """Returns whether the needed nodes change a variable or a table."""
        return resources.name_of(node) in self.changed

    def is_only_waited_for(self, site: Site) -> bool:
        """Returns whether a node is needed only through control edges that can safely go.

        None can in a model that changes its state, since they order the updates.
        """
        return not (site.caller or self.changed or site.node.name in self._computed)

    @cached_property
    def _computed(self) -> set[str]:
        """The top-level nodes that would still be needed without plain control edges."""
        graph, fed = self.graph, set(map(names.split, self.inputs))
        readers = walk.consumers(graph)
        flow = walk.with_op(graph, traits.CONTROL_FLOW_OPS)
        # An edge from a TF1 loop or branch may be what keeps its reader there.
        guards = {node.name for node in walk.reachable(flow, readers.__getitem__)}

        def sources(name: str) -> Iterator[str]:
            yield from (t[0] for t in map(names.split, graph[name].inputs) if t not in fed)
            yield from guards.intersection(graph[name].control_inputs)

        return walk.reachable(map(names.node_of, [*self.outputs, *self.initializers]), sources)


def survey(
    stored: Graph,
    inputs: Names,
    outputs: Names,
    input_shapes: InputShapes | None,
    *,
    unfolded: Collection[str] = (),
) -> Survey:
    """Surveys a model. Any Placeholder that the outputs need counts as an input.

    A variable that the model only reads counts as a constant. The `unfolded` ops never give one.
    """
    graph = usual_model(model_for(stored, inputs, outputs, input_shapes))
    resolver = Resolver(graph)
    fetched = resolver.outputs(outputs)
    shapes = resolver.shapes(input_shapes, strict=True)
    given = resolver.inputs(inputs or (None if resolver.signature and not outputs else ()))
    fed = dict.fromkeys(map(names.split, given), Shape(None)) | dict(shapes)
    starting = [*initializers.for_outputs(graph, fetched, {name for name, _ in fed})]
    needed = needed_nodes(graph, map(names.split, [*fetched, *starting]), fed)
    unfed = [n for n in needed if n.op in traits.PLACEHOLDER_OPS and not n.inputs]
    fed |= dict.fromkeys(((node.name, 0) for node in unfed), Shape(None))
    inference = infer(graph, fed)
    nodes = [node for node in needed if (node.name, 0) not in fed or node.inputs]
    changed = changed_resources(graph, nodes)
    walker = _Walker(inference, changed, unfolded)
    tensors = [names.join(*tensor) for tensor in fed]
    sites = list(walker.sites(inference.top, nodes, dict.fromkeys(tensors, False), None))
    return Survey(graph, {t: inference.top[t] for t in tensors}, fetched, starting, sites, changed)


def _is_skipped(site: Site, function: FunctionRef) -> bool:
    """Returns whether a node is known never to run one of its functions."""
    choice = site.inputs[0].value if site.node.op in traits.BRANCH_OPS else None
    if choice is None or choice.shape:
        return site.is_dead
    branches = list(bodies.parts(site.node).values())
    index = int(choice) if "branches" in site.node.attrs else int(not choice)
    return site.is_dead or function != branches[index if 0 <= index < len(branches) else -1]


class _Walker:
    """Follows constants through a graph and into its functions."""

    def __init__(self, inference: Inference, changed: set[str], unfolded: Collection[str]) -> None:
        self._inference, self._changed = inference, changed
        self._unfolded = {*traits.CONTROL_FLOW_OPS, *unfolded}
        self._entered: set[str] = set()

    def sites(
        self,
        inferred: InferredGraph,
        nodes: Sequence[Node],
        given: dict[str, bool],
        caller: Site | None,
        is_skipped: bool = False,
    ) -> Iterator[Site]:
        """Yields some nodes of one graph. `given` says which of its fed tensors are constant."""
        constant: set[str] = set()

        def is_constant(tensor: str) -> bool:
            if tensor in given:
                return given[tensor]
            return names.node_of(tensor) in constant or inferred[tensor].value is not None

        wanted = set(nodes)
        for node in walk.in_order(inferred.graph):
            if node not in wanted:
                continue
            known = tuple(map(is_constant, map(names.plain, node.inputs)))
            if self._is_constant(inferred, node, known):
                constant.add(node.name)
            is_dead = is_skipped or node.name in inferred.dead
            site = Site(node, inferred, known, node.name in constant, is_dead, caller)
            yield site
            yield from self._inside(site)

    def _is_constant(self, inferred: InferredGraph, node: Node, inputs: Sequence[bool]) -> bool:
        graph, outputs = inferred.graph, inferred.outputs[node.name]
        if node.op in traits.VARIABLE_OPS:
            return resources.name_of(node) not in self._changed
        if node.op in _VARIABLE_READS:
            return all(inputs)
        if node.op in self._unfolded or is_effectful(graph, node):
            return False
        return all(inputs) or (bool(outputs) and all(info.value is not None for info in outputs))

    def _inside(self, site: Site) -> Iterator[Site]:
        """Yields the nodes of each function that a node runs, unless another node ran it first."""
        node, graph = site.node, site.inferred.graph
        passed = site.constant_inputs[bodies.first_passed(node) :]
        if node.op in traits.LOOP_OPS:
            kept = bodies.invariants(self._inference.of(bodies.parts(node)["body"].name).graph)
            passed = tuple(known and at in kept for at, known in enumerate(passed))
        for ref in bodies.function_refs(graph, node):
            if ref.name in self._entered or ref.name not in graph.functions:
                continue
            self._entered.add(ref.name)
            inferred = self._inference.of(ref.name)
            body = inferred.graph
            arguments = [n.name for n in bodies.arguments(body)]
            given = dict.fromkeys(arguments, False)
            if len(arguments) == len(passed):
                given = dict(zip(arguments, passed, strict=True))
            nodes = running_nodes(body, graph.function(ref.name))
            yield from self.sites(inferred, nodes, given, site, _is_skipped(site, ref))
