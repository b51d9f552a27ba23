"""A model's top level and the bodies of its functions, as `find` and `replace` see them."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from tfnb.analysis.inference import infer
from tfnb.core import bodies, names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.model import assets, roles
from tfnb.model.variables import variables
from tfnb.ops.bound import FAILURES, bind, takes
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS
from tfnb.rewrite.patterns.scene import Scene

T = TypeVar("T", bound=Hashable)
# TensorFlow makes a new Const for each mention of an axis or a shape, so equal ones are the same.
_MAX_COMPARED = 16
# `tf.custom_gradient`, and so swish, leaves an IdentityN.
_COPYING_OPS = traits.READ_OPS | traits.IDENTITY_OPS
_NEVER_COMPUTED = traits.INPUT_OPS | traits.CONTROL_FLOW_OPS | traits.LAYER_OPS


class Places(list["Place"]):
    """The top level of a model, and then each of its functions."""

    def __init__(self, model: Graph) -> None:
        self.model = model
        # For a place and a tensor: whether it rests on constants alone, and if so its value.
        self.fixed: dict[tuple[Place, str], bool] = {}
        self.values: dict[tuple[Place, str], Tensor | None] = {}
        super().__init__(Place(self, *pair) for pair in bodies.graph_and_bodies(model))
        self.by_function = {place.function: place for place in self}

    @cached_property
    def callers(self) -> Mapping[str, tuple["Place", Node]]:
        """The node that uses each function, for the functions that only one node uses."""
        uses = [
            (name, (place, node))
            for place in self
            for node in place.graph
            for name in set(bodies.functions_used(self.model, node))
        ]
        counts = Counter(name for name, _ in uses)
        return {name: caller for name, caller in uses if counts[name] == 1}

    @cached_property
    def weights(self) -> Mapping[str, Tensor]:
        """The saved value of each variable that running the model does not change."""
        found = dict(variables(self.model).values)
        running = roles.model_nodes(self.model) if found else []
        reached = bodies.functions_reached(self.model, running)
        inner = [self.by_function[function.name] for function in reached]
        for place, nodes in [(self[0], running), *((p, p.graph.nodes) for p in inner)]:
            for node in filter(place.is_update, nodes):
                where, tensor = place.origin(node.inputs[0])
                target = where.node(tensor)
                if target and target.op not in {*traits.VARIABLE_OPS, "TemporaryVariable"}:
                    return {}  # There is no telling which variable it changes.
                found.pop(tensor, None)
        return found


class Place(Scene):
    """The top level or one function's body, in which ops that do the same look the same.

    Attributes:
        fed: The nodes that are given values from outside, whatever their ops.
    """

    def __init__(self, places: Places, function: str | None, graph: Graph) -> None:
        super().__init__(
            graph, graph.by_name, self._constant, lambda: infer(places.model).of(function)
        )
        self._places, self.function = places, function
        self.fed: set[str] = set()
        if function is None:
            given = (s.name for one in graph.signatures.values() for s in one.inputs.values())
            self.fed = {*map(names.node_of, given), *assets.paths(graph)}
        self._behind: dict[frozenset[str], dict[str, str]] = {}
        self._origins: dict[tuple[Place, str], tuple[Place, str]] = {}

    def spellings(self, op: str) -> Collection[str]:
        return traits.synonyms(op)

    def behind(self, tensor: str, wanted: Collection[str] = ()) -> str:
        skipped = _COPYING_OPS.difference(wanted)
        step = partial(self.copied, ops=skipped)
        return _follow(tensor, step, self._behind.setdefault(skipped, {}))

    def copied(self, tensor: str, ops: Collection[str] = _COPYING_OPS) -> str | None:
        """Returns the input that a tensor is a copy or a read of, if one of some ops gives it."""
        node, port = self.node(tensor), names.split(tensor)[1]
        if node and node.op in ops and port < len(node.inputs) and node.name not in self.fed:
            return node.inputs[port]
        return None

    def origin(self, tensor: str) -> tuple["Place", str]:
        """Returns where a value comes from, which may be outside this loop, branch or function."""
        return _follow((self, names.plain(tensor)), lambda at: at[0]._step(at[1]), self._origins)

    def _step(self, tensor: str) -> tuple["Place", str] | None:
        """Returns the tensor whose value a tensor only hands on, if there is one."""
        node, port = self.node(tensor), names.split(tensor)[1]
        if node is None or node.name in self.fed:
            return None
        if node.op == bodies.ARGUMENT:
            return self._passed(node.attrs["index"])
        is_entry = node.op in traits.ENTER_OPS and node.attrs.get("is_constant")
        if node.op in ("Identity", "RefIdentity", *traits.SWITCH_OPS) or is_entry:
            port = 0
        elif node.op != "IdentityN":
            return None
        return (self, names.plain(node.inputs[port])) if port < len(node.inputs) else None

    def _passed(self, index: int) -> tuple["Place", str] | None:
        """Returns the tensor that an argument always is, if there is one."""
        if not (caller := self._places.callers.get(self.function or "")):
            return None
        outer, node = caller
        parts = bodies.parts(node)
        if node.op in traits.LOOP_OPS:
            body = self._places.by_function.get(parts["body"].name) if "body" in parts else None
            if not (body and index in body._handed_on):
                return None
        elif not (parts or bodies.callee(self.graph, node)):
            return None
        given = bodies.passed(node)
        return (outer, names.plain(given[index])) if index < len(given) else None

    @cached_property
    def _handed_on(self) -> set[int]:
        """The positions at which this body's result is just its argument."""
        results = (node for node in bodies.results(self.graph) if node.inputs)
        pairs = ((node, self.node(self.behind(node.inputs[0]))) for node in results)
        return {
            index
            for result, source in pairs
            if source and source.op == bodies.ARGUMENT
            if (index := source.attrs["index"]) == result.attrs["index"]
        }

    def is_update(self, node: Node) -> bool:
        """Returns whether a node changes the variable at its first input."""
        if node.op in traits.VARIABLE_UPDATE_OPS:
            return bool(node.inputs)
        signature = self.graph.op_signature(node.op)
        gives_ref = signature and signature.outputs and signature.outputs[0].is_ref
        return bool(gives_ref and node.inputs and not self._step(node.name))

    def _source(self, tensor: str) -> tuple["Place", str]:
        """Returns a value's `origin`, or the weight's variable if that is a read of one."""
        place, tensor = self.origin(tensor)
        node = place.node(tensor)
        if node and node.op == "ReadVariableOp" and node.inputs:
            top, variable = place.origin(node.inputs[0])
            if top.function is None and variable in self._places.weights:
                return top, variable
        return place, tensor

    def label(self, tensor: str) -> str:
        place, source = self._source(tensor)
        node = self.node(self.behind(tensor))
        is_passed = node and node.op == bodies.ARGUMENT
        return source if is_passed or place._stored(source) is not None else tensor

    def identity(self, tensor: str) -> Hashable:
        place, source = self._source(tensor)
        value = place._stated(source)
        if value is not None and value.size <= _MAX_COMPARED and not value.defect():
            return value.dtype, value.shape, repr(value.numpy().tolist())
        return place.function, source

    def _stated(self, tensor: str) -> Tensor | None:
        """Returns the value of a Const node."""
        node = self.node(tensor)
        is_constant = node and node.op in traits.CONSTANT_OPS and node.name not in self.fed
        value = node.attrs.get("value") if node and is_constant else None
        return value if isinstance(value, Tensor) else None

    def _constant(self, tensor: str) -> Tensor | None:
        """Returns the value of a Const, of a weight, or of a little arithmetic on those."""
        start, fixed, known = self._source(tensor), self._places.fixed, self._places.values
        # No arithmetic is done until the whole of it is known to rest on constants.
        for at in walk.postorder([start], lambda at: [] if at in fixed else at[0]._operands(at[1])):
            if at not in fixed:
                given = at[0]._operands(at[1])
                fixed[at] = (
                    all(map(fixed.get, given)) if given else at[0]._stored(at[1]) is not None
                )
        if not fixed[start]:
            return None
        for at in walk.postorder([start], lambda at: [] if at in known else at[0]._operands(at[1])):
            if at not in known:
                place, source = at
                inputs = [known[operand] for operand in place._operands(source)]
                known[at] = place._computed(source, inputs) if inputs else place._stored(source)
        return known[start]

    def _stored(self, tensor: str) -> Tensor | None:
        """Returns the value of a Const node or of a weight."""
        node = self.node(tensor)
        is_weight = node and node.op in traits.VARIABLE_OPS and self.function is None
        return self._places.weights.get(tensor) if is_weight else self._stated(tensor)

    def _operands(self, tensor: str) -> list[tuple["Place", str]]:
        """Returns the source of each input, if a tensor is cheap and depends on nothing else."""
        node = self.node(tensor)
        if node is None or node.name in self.fed or node.op in _NEVER_COMPUTED:
            return []
        signature = self.graph.op_signature(node.op)
        if not signature or signature.is_stateful or bodies.functions_used(self.graph, node):
            return []
        return list(map(self._source, node.inputs))

    def _computed(self, tensor: str, inputs: list[Tensor | None]) -> Tensor | None:
        """Returns a tensor's value, unless it is much larger than its inputs or cannot be had."""
        given = [value for value in inputs if value is not None and not value.defect()]
        info = self.infer()[tensor]
        limit = max(MAX_EVALUATED_ELEMENTS, sum(value.size for value in given))
        if len(given) < len(inputs) or info.size is None or info.size > limit:
            return None
        with suppress(*FAILURES), np.errstate(all="ignore"):
            op = bind(self.graph, self.graph[tensor])
            if op and (kernel := op.definition.kernel) and not takes(kernel, "state"):
                results = op.run([value.numpy() for value in given])
                return Tensor.from_array(results[names.split(tensor)[1]], info.dtype)
        return None


def _follow(start: T, step: Callable[[T], T | None], ends: dict[T, T]) -> T:
    """Returns where steps lead. `ends` remembers that, so that a long chain is walked once."""
    passed: dict[T, None] = {}
    while start not in ends and start not in passed and (following := step(start)) is not None:
        passed[start], start = None, following
    end = ends.get(start, start)
    ends.update(dict.fromkeys(passed, end))
    return end
