"""Finds the form that each layer's result has in a graph, so that two graphs' can be paired."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnb.compare.influence import influential
from tfnb.compare.places import places
from tfnb.core import bodies, edits, names, ports, remote, traits, walk
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.ops.support import quantization

# What quantize_nodes and TensorFlow's older quantize_graph add to the name of a float node.
_EIGHT_BIT_SUFFIX = re.compile(
    r"(/eightbit(/requantize)?|_eightbit_(quantized\w*|requantize|quantize_down))$"
)
_ABSORBING_OPS = traits.BATCH_NORM_OPS | {"Mul", "BatchToSpaceND"}
_REARRANGING_OPS = {"Identity", "ConcatV2", "Reshape", "Squeeze"}
_PASSED_OPS = _ABSORBING_OPS | _REARRANGING_OPS | traits.ADD_OPS | {"BiasAdd", "Sub"}


class Form(NamedTuple):
    """A tensor that holds a layer's result: plain values, or codes with their range behind them."""

    node: Node
    port: int = 0
    is_quantized: bool = False

    @property
    def tensor(self) -> str:
        """The tensor's name."""
        return names.join(self.node.name, self.port)

    def read(self, outputs: Sequence[Any]) -> Array | None:
        """Returns the values among the node's outputs, or None if they are no array."""
        if self.port >= len(outputs) or not isinstance(outputs[self.port], np.ndarray | np.generic):
            return None
        if not self.is_quantized:
            return np.asarray(outputs[self.port])
        codes, low, high = map(np.asarray, outputs)
        if low.size != 1:
            return None
        if codes.itemsize < 4:
            return quantization.dequantize(codes, low, high)
        # Sums fill so little of their range that Dequantize's float32 arithmetic would blur them.
        middle, step = (high.item() + low.item()) / 2, (high.item() - low.item()) / 2**32
        return np.asarray(middle + codes * step, np.float32)

    def write(self, outputs: list[Any], values: Array) -> None:
        """Puts other values in their place among the node's outputs."""
        old = outputs[self.port]
        if self.is_quantized:
            outputs[0] = quantization.quantize_in_double(values, outputs[1], outputs[2], old.dtype)
        else:
            outputs[self.port] = values.astype(old.dtype, copy=False)


class Forms:
    """The tensors that a graph computes from its inputs, even in loops and embedded graphs.

    Weights, and what is computed from them alone, are none: a change in one counts towards the
    layer that applies it. Nor is a tensor whose values cannot reach an output, such as a filler
    that nothing reads, or one of which only the shape is read.

    Attributes:
        by_layer: Each form, by the name that its tensor has in a float graph.
        ops: The op of each node.
        absorbers: What `absorbers` gives for the graph and the graphs inside it.
    """

    def __init__(
        self, graph: Graph, fetches: Iterable[TensorId], fed: Collection[TensorId]
    ) -> None:
        self.ops: dict[str, str] = {}
        self.absorbers: dict[str, str] = {}
        self._places: dict[str, int] = {}
        self._has_inputs = bool(fed)
        self._visited: set[str] = set()
        self._uses = Counter[str]()
        inputs, ends = {name for name, _ in fed}, set(fetches)
        needed = edits.ancestors(graph, (name for name, _ in ends), inputs)
        part = graph.with_nodes(node for node in graph if node.name in needed - inputs)
        self._influential = influential(part, ends)
        ranked = sorted(self._forms(part, set()), key=lambda found: found[0])
        self.by_layer = {
            layer: form
            for _, layer, form in ranked
            if self._uses[form.node.name] == 1 and (form.node.name, form.port) in self._influential
        }

    def paired_with(self, other: "Forms") -> dict[str, str]:
        """Maps each layer that another graph has too to its name there.

        That is its own name, unless names have changed and the wiring around the layer has not.
        """
        by_name = {layer: layer for layer in self.by_layer if layer in other.by_layer}
        if len(by_name) == len(self.by_layer):
            return by_name
        there = other._by_place
        moved = {layer: there[place] for place, layer in self._by_place.items() if place in there}
        taken = set(moved.values())
        return {layer: layer for layer in by_name if layer not in taken} | moved

    @property
    def _by_place(self) -> dict[tuple[int, int], str]:
        """The layers by place and port, except those that the wiring cannot tell apart."""
        counts = Counter(self._places.values())
        unique = {name for name, place in self._places.items() if counts[place] == 1}
        forms = ((layer, f) for layer, f in self.by_layer.items() if f.node.name in unique)
        return {(self._places[f.node.name], f.port): layer for layer, f in forms}

    def _forms(self, graph: Graph, weights: set[str]) -> Iterator[tuple[int, str, Form]]:
        """Yields each form in one graph or body, after its rank and its layer. The highest wins."""
        ordered, readers = walk.in_order(graph), walk.consumers(graph)
        self.absorbers |= absorbers(graph)
        for node in ordered:
            self.ops[node.name] = node.op
            self._uses[node.name] += node.op not in traits.INPUT_OPS
            found = ports.output_ports(graph, node)
            count = 1 if found is None else len(found)
            outputs = [names.join(node.name, port) for port in range(count)]
            if self._is_weight(node, weights):
                weights.update(outputs)
                continue
            if node.op == remote.OP:
                inside = remote.inside(node)
                ends = (names.split(spec.name) for spec in inside.outputs)
                self._influential |= influential(inside.graph, ends)
                yield from self._forms(inside.graph, set())
            yield from self._in_parts(graph, node, weights)
            dtypes = [port.dtype for port in found or ()]
            if len(dtypes) == 3 and dtypes[0] and dtypes[0].is_quantized:
                layer = _EIGHT_BIT_SUFFIX.sub("", node.name)
                # A Relu's input may have been given no codes for its negative values.
                is_rectified = {reader.op for reader in readers[node]} == {"QuantizedRelu"}
                rank = 2 if dtypes[0] == "qint32" else 1 if is_rectified else 3
                yield rank, layer, Form(node, is_quantized=True)
            elif node.op not in traits.INPUT_OPS | traits.CONTROL_FLOW_OPS | {bodies.RESULT}:
                # A batch norm's other outputs are its statistics, or scratch space.
                wanted = outputs[:1] if node.op in traits.BATCH_NORM_OPS else outputs
                yield from (
                    (0, t, Form(node, at)) for at, t in enumerate(wanted) if t not in weights
                )
        self._places |= places(ordered, weights)

    def _is_weight(self, node: Node, weights: Collection[str]) -> bool:
        """Returns whether a node holds weights, or computes only from them."""
        if node.op in traits.CONSTANT_OPS | traits.VARIABLE_OPS:
            return True
        is_derived = bool(node.inputs) and all(names.plain(t) in weights for t in node.inputs)
        return is_derived and (self._has_inputs or node.op in traits.READ_OPS)

    def _in_parts(
        self, graph: Graph, node: Node, weights: set[str]
    ) -> Iterator[tuple[int, str, Form]]:
        """Yields the forms in a loop or a branch, and adds the weights that a loop hands on."""
        fixed = [at for at, t in enumerate(bodies.passed(node)) if names.plain(t) in weights]
        for label, target in bodies.parts(node).items():
            if target.name in self._visited or target.name not in graph.functions:
                continue
            self._visited.add(target.name)
            body = bodies.body(graph, graph.function(target.name), target.attrs)
            arguments = bodies.arguments(body)
            if label == "body":
                fixed = [at for at in fixed if at in bodies.invariants(body)]
                weights.update(names.join(node.name, at) for at in fixed)
            yield from self._forms(body, {a.name for at, a in enumerate(arguments) if at in fixed})

    def rescaled(self, other: "Forms") -> set[str]:
        """Returns the nodes that mean something else in another graph, which has folded them."""
        there = set(other._places.values())
        absorbed = defaultdict[str, list[str]](list)
        for name, by in self.absorbers.items():
            absorbed[by].append(name)
        changed = (by for by in absorbed if other.ops.get(by) != self.ops[by])
        # A fold reaches back through an absorber that stays, such as a BatchToSpaceND.
        nearest = [name for by in changed for name in absorbed[by]]
        lost = walk.reachable(nearest, lambda name: absorbed.get(name, ()))
        return {name for name in lost if self._places.get(name) not in there}


def absorbers(graph: Graph) -> Mapping[str, str]:
    """Maps each node that a later one can be folded into to that one, such as a batch norm.

    A folded convolution may keep its name, but it no longer gives the values that it gave.
    """
    before, readers = walk.producers(graph), walk.consumers(graph)

    def sole_sources(node: Node) -> list[Node]:
        sources = before[node] if node.op in _PASSED_OPS else ()
        return [
            n for n in sources if len(readers[n]) == 1 and n.op in _PASSED_OPS | traits.LAYER_OPS
        ]

    found: dict[str, str] = {}
    for node in walk.in_order(graph):
        chain = (
            walk.reachable(sole_sources(node), sole_sources) if node.op in _ABSORBING_OPS else ()
        )
        if any(n.op in traits.LAYER_OPS for n in chain):
            found |= {n.name: node.name for n in chain if n.name not in found}
    return found
