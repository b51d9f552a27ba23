"""Tells whether nodes, constants and functions are the same, whatever their names."""

import hashlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from tfnb.core import bodies, names, ports, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor

# These name a loop or its lists, or say how it is to be run. They have no bearing on values.
_LABELS = frozenset({"frame_name", "tensor_array_name", "parallel_iterations"})


class Likeness:
    """Gives keys that are equal for things that compute the same, within one model."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._numbers: dict[Hashable, int] = {}
        self._settings: dict[Node, dict[str, Hashable]] = {}
        self._constants: dict[Node, Hashable] = {}
        self._functions: dict[str, Hashable] = {}

    def settings(self, node: Node) -> dict[str, Hashable]:
        """Returns a key for each attribute that a node's results depend on, defaults included."""
        if node not in self._settings:
            signature = self._graph.op_signature(node.op)
            keys = {*node.attrs, *(signature.attrs if signature else ())} - _LABELS
            keys -= {"output_shapes"} if bodies.parts(node) else set()
            self._settings[node] = {
                key: self._key(ports.attr_or_default(node, signature, key))
                for key in sorted(keys)
                if not key.startswith("_")
            }
        return self._settings[node]

    def constant(self, graph: Graph, tensor: str) -> Hashable:
        """Returns a key for a tensor that is computed from constants."""

        def key(name: str) -> Hashable:
            source, port = names.split(name)
            return self._constants.get(graph[source]), port

        def sources(node: Node) -> list[Node]:
            return [] if node in self._constants else [graph[names.node_of(t)] for t in node.inputs]

        for node in walk.postorder([graph[names.node_of(tensor)]], sources):
            if node not in self._constants:
                op = "Const" if node.op in traits.CONSTANT_OPS else node.op
                settings = tuple(self.settings(node).items())
                self._constants[node] = self._number((op, settings, *map(key, node.inputs)))
        return key(tensor)

    def _number(self, key: Hashable) -> int:
        """Returns a number for a key, so that keys inside keys do not grow."""
        return self._numbers.setdefault(key, len(self._numbers))

    def _key(self, value: Any) -> Hashable:
        if isinstance(value, tuple):
            return tuple(map(self._key, value))
        if isinstance(value, FunctionRef):
            return self._function(value)
        if isinstance(value, float):
            return str(np.float32(value))  # A file holds it so, but the op's default is exact.
        if not isinstance(value, Tensor):
            return repr(value)
        if value.defect() or not value.dtype.is_numeric:
            return bytes(value.to_proto().SerializeToString(deterministic=True))
        digest = hashlib.sha256()
        for piece in value.pieces():
            digest.update(piece.tobytes())
        return value.dtype, value.shape, digest.digest()

    def _function(self, target: FunctionRef) -> Hashable:
        """Returns a key for a function, from its nodes in the order of their use."""
        name = repr(target)
        if name not in self._functions:
            self._functions[name] = name  # For a function that calls itself, or is missing.
            if function := self._graph.functions.get(target.name):
                body = bodies.body(self._graph, function, target.attrs)
                ends = [*bodies.boundary(body), *bodies.effects(body, function)]
                order = walk.postorder(ends, lambda n: body[n].sources if n in body else ())
                place = {other: at for at, other in enumerate(order)}
                described = (
                    (
                        node.op,
                        tuple(self.settings(node).items()),
                        tuple((place[n], port) for n, port in map(names.split, node.inputs)),
                        frozenset(place[other] for other in node.control_inputs),
                    )
                    for node in filter(None, map(body.by_name.get, order))
                )
                self._functions[name] = self._number(tuple(described))
        return self._functions[name]
