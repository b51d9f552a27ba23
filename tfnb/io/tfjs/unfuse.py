"""Replaces the ops that the TensorFlow.js converter fused by the plain ops that they stand for.

TensorFlow has no Prelu or FusedDepthwiseConv2dNative, and runs its own fused ops with only some
activations. The last of the plain ops takes the fused node's name.

The converter also calls any addition after a layer BiasAdd, since in TensorFlow.js that broadcasts.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from tfnb.core import names, op_table
from tfnb.core.dtypes import DType
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor

_FIRST_STEPS = {
    "_FusedConv2D": "Conv2D",
    "_FusedMatMul": "MatMul",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "_FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
}
# How many of the fused node's extra inputs each later step takes.
_EXTRA_INPUTS = {"BiasAdd": 1, "Add": 1, "Prelu": 1} | dict.fromkeys(
    ("Relu", "Relu6", "Elu", "LeakyRelu", "Sigmoid", "Tanh"), 0
)


def unfuse(nodes: Iterable[Node], *, in_function: bool) -> tuple[list[Node], dict[str, str]]:
    """Returns the nodes with plain ops for fused ones, and what reads each node that it replaced.

    In a function, a tensor is spelt `node:output:index`, and the plain op may call its output
    something else. A fused node with a step that is not known here stays as it is.
    """
    nodes = list(nodes)
    namer = names.Namer(node.name for node in nodes)
    vectors = {node.name for node in nodes if _is_vector(node)}
    result, tensors = [], {}
    for node in nodes:
        steps = _steps(node)
        if "BiasAdd" in steps and node.attrs.get("data_format") != "NCHW":
            bias = node.inputs[1 if node.op == "BiasAdd" else 2]
            if bias.partition(":")[0] not in vectors:
                steps[steps.index("BiasAdd")] = "AddV2"
        if steps and steps != ["BiasAdd"]:
            chain = _Chain(node, namer, in_function)
            tensors[node.name] = chain.build(steps)
            result += chain.nodes
        else:
            result.append(node)
    return result, tensors


def _is_vector(node: Node) -> bool:
    """Returns whether a node is a constant that TensorFlow's BiasAdd takes as its bias."""
    value = node.attrs.get("value") if node.op == "Const" else None
    return isinstance(value, Tensor) and len(value.shape) == 1 and value.size > 1


def _steps(node: Node) -> list[str]:
    """Returns the ops that a node fuses, or none if it is not a sound fused node."""
    if node.op in ("Prelu", "BiasAdd") and len(node.inputs) == 2:
        return [node.op]
    fused = node.attrs.get("fused_ops", ()) if node.op in _FIRST_STEPS else None
    if not isinstance(fused, tuple):
        return []
    later = [step for step in fused if step != "NoOp"]  # NoOp stands for a missing bias.
    if not all(isinstance(step, str) and step in _EXTRA_INPUTS for step in later):
        return []
    is_complete = len(node.inputs) == 2 + sum(_EXTRA_INPUTS[step] for step in later)
    return [_FIRST_STEPS[node.op], *later] if is_complete else []


class _Chain:
    """Builds the plain nodes for one fused node."""

    def __init__(self, fused: Node, namer: names.Namer, in_function: bool) -> None:
        self.nodes: list[Node] = []
        self._fused, self._namer, self._in_function = fused, namer, in_function

    def build(self, steps: list[str]) -> str:
        """Adds the nodes, and returns the tensor that is their result."""
        value, *waiting = self._fused.inputs
        for step in steps:
            extra = [waiting.pop(0) for _ in range(_EXTRA_INPUTS.get(step, 1))]
            if step == "Prelu":
                below = self._add("Mul", self._add("Relu", self._add("Neg", value)), *extra)
                value = self._add("Sub", self._add("Relu", value), below)
            else:
                value = self._add(step, value, *extra)
        controls = self._fused.control_inputs
        self.nodes[0] = self.nodes[0].replace(control_inputs=controls)
        self.nodes[-1] = self.nodes[-1].replace(name=self._fused.name)
        return self._tensor(self.nodes[-1])

    def _add(self, op: str, *inputs: str) -> str:
        """Adds a node with those of the fused node's attributes that its op has."""
        fused, signature = self._fused, op_table.find_signature(op)
        assert signature
        given: Mapping[str, Any] = {"T": DType("float32"), **fused.attrs}
        attrs = {name: given[name] for name in signature.attrs if name in given}
        if op == "LeakyRelu" and "leakyrelu_alpha" in given:
            attrs["alpha"] = given["leakyrelu_alpha"]
        name = self._namer(f"{fused.name}/{op}")
        self.nodes.append(Node(name, op, inputs, attrs, device=fused.device))
        return self._tensor(self.nodes[-1])

    def _tensor(self, node: Node) -> str:
        signature = op_table.find_signature(node.op)
        assert signature
        return f"{node.name}:{signature.outputs[0].name}:0" if self._in_function else node.name
