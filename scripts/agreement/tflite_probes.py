"""Builds the one-op graphs from which the table of TensorFlow Lite's converter is learnt."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tests.helpers.op_cases import FAMILIES, Case, cases_of
from tfnb.core import coerce, names, op_table, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import Arg, AttrSpec
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor

TABLE = op_table.shipped_table("2.22")
FLOAT = DType("float32")
_STARTS_PER_OP = 4
_USUAL_DTYPES = {"float32", "int32", "bool", "string"}


@dataclass(frozen=True)
class Input:
    """An input of a probe. It is a constant if `is_constant`, which needs a `value`."""

    arg: Arg
    dtype: DType
    dims: tuple[int | None, ...] | None = None
    value: Tensor | None = None
    is_constant: bool = False

    def retyped(self, dtype: DType) -> "Input":
        if not (self.is_constant and self.value):
            return replace(self, dtype=dtype)
        plain = np.abs(self.value.numpy()) if dtype.startswith("uint") else self.value.numpy()
        value = (
            plain.astype(bytes).astype(object) if dtype == "string" else plain.astype(dtype.numpy)
        )
        return replace(self, dtype=dtype, value=coerce.tensor(value, dtype))


@dataclass(frozen=True)
class Probe:
    """One node, whose other inputs come from a custom op so that nothing can be folded."""

    op: str
    inputs: tuple[Input, ...]
    attrs: Mapping[str, Any]
    reads_every_output: bool = True

    def with_attr(self, name: str, value: Any) -> "Probe":
        """Returns it with another value of an attribute, and with inputs of that dtype."""
        inputs = (i.retyped(value) if i.arg.type_attr == name else i for i in self.inputs)
        attrs = {**self.attrs, name: value}
        if name == "padding" and "explicit_paddings" in attrs:
            attrs["explicit_paddings"] = (0, 0, 1, 0, 0, 1, 0, 0) * (value == "EXPLICIT")
        return replace(self, inputs=tuple(inputs), attrs=attrs)

    def with_constants(self, args: set[str]) -> "Probe":
        inputs = (replace(i, is_constant=i.arg.name in args) for i in self.inputs)
        return replace(self, inputs=tuple(inputs))

    def with_open_batch(self) -> "Probe":
        """Returns it with an unknown first dimension in each input shaped like the first."""
        first = next((i.dims for i in self.inputs if i.dims and not i.is_constant), None)
        inputs = (
            replace(i, dims=(None, *first[1:])) if first and i.dims == first else i
            for i in self.inputs
        )
        return replace(self, inputs=tuple(inputs))

    def job(self) -> dict[str, str]:
        nodes = [Node("x", "Placeholder", (), {"dtype": FLOAT})]
        for at, given in enumerate(self.inputs):
            if given.is_constant:
                attrs = {"dtype": given.dtype, "value": given.value}
                nodes.append(Node(f"input_{at}", "Const", (), attrs))
            else:
                attrs = {"T": given.dtype, "_output_shapes": (Shape(given.dims),)}
                nodes.append(Node(f"input_{at}", "Source", ["x"], attrs))
        node = Node("op", self.op, [node.name for node in nodes[1:]], self.attrs)
        dtypes = tuple(port.dtype for port in ports.output_ports(Graph([node]), node) or ())
        dtypes = dtypes if self.reads_every_output else dtypes[:1]
        read = [names.join("op", port) for port in range(len(dtypes))]
        sink = Node("y", "Sink", read, {"T": dtypes}, control_inputs=[] if read else ["op"])
        message = Graph([*nodes, node, sink]).to_proto()
        message.versions.producer = 2000
        return {"graph": base64.b64encode(message.SerializeToString(deterministic=True)).decode()}


def from_case(case: Case) -> Probe:
    graph = case.graph()
    node, signature = graph["op"], TABLE.signature(case.op)
    values = [graph[names.node_of(tensor)].attrs["value"] for tensor in node.inputs]
    inputs = (
        Input(port.arg, value.dtype, tuple(value.shape), value)
        for port, value in zip(ports.input_ports(graph, node), values, strict=True)
    )
    defaults = {k: spec.default for k, spec in signature.attrs.items() if spec.default is not None}
    return Probe(case.op, tuple(inputs), defaults | dict(node.attrs))


def starts() -> dict[str, list[Probe]]:
    """Returns a few valid nodes of each op, from which its probes vary one thing at a time."""
    found: dict[str, list[Probe]] = {}
    seeded = (case for family in FAMILIES for case in cases_of(family).values())
    for case in (*_plain_cases(), *seeded):
        is_one_op = not case.fails and sum(node.op != "Const" for node in case.graph()) == 1
        if is_one_op and case.judge == "tf2" and TABLE.signature(case.op):
            probe = from_case(case)
            if all(given.value.size for given in probe.inputs):
                found.setdefault(case.op, []).append(probe)
    for op, probes in found.items():
        probes.sort(key=lambda p: sum(i.dtype not in _USUAL_DTYPES for i in p.inputs))
        found[op] = probes[:_STARTS_PER_OP]
    return {op: found.get(op) or list(_made_up(op)) for op in sorted(TABLE.ops)}


def _ones(*dims: int) -> np.ndarray:
    return np.full(dims, 2, "float32")


def _plain_cases() -> Iterator[Case]:
    """Yields nodes whose shapes stay valid under every padding and data format."""
    image, window = _ones(2, 4, 4, 4), {"strides": [1, 1, 1, 1], "padding": "SAME"}
    yield Case("Conv2D", image, _ones(3, 3, 4, 4), **window)
    yield Case("DepthwiseConv2dNative", image, _ones(3, 3, 4, 1), **window)
    yield Case("Conv2DBackpropInput", [2, 4, 4, 4], _ones(1, 1, 4, 4), image, **window)
    yield Case("BiasAdd", image, _ones(4))
    for op in ("MaxPool", "AvgPool"):
        yield Case(op, image, ksize=[1, 1, 2, 1], **window)
    for op in traits.FUSED_BATCH_NORM_OPS:
        given = {} if op == "FusedBatchNorm" else {"U": "float32"}
        yield Case(op, image, *[_ones(4)] * 4, is_training=False, **given)
    for op in ("Atan2", "Pow"):
        yield Case(op, _ones(2, 3), _ones(2, 3))
    low, high = np.float32(-1), np.float32(1)
    yield Case("FakeQuantWithMinMaxVars", image, low, high)
    yield Case("FakeQuantWithMinMaxVarsPerChannel", image, -_ones(4), _ones(4))
    for op in ("MatrixDiagV2", "MatrixDiagV3"):
        yield Case(op, _ones(2, 3), 0, -1, -1, np.float32(0))
    yield Case("StridedSlice", _ones(4, 4), [1, 1], [3, 3], [1, 1])


def _made_up(op: str) -> Iterator[Probe]:
    """Yields a node of an op that has no seeded case, with inputs of unknown shape."""
    signature = TABLE.signature(op)
    attrs = {name: _any_value(spec) for name, spec in signature.attrs.items()}
    for arg in (*signature.inputs, *signature.outputs):  # An op without tensors would vanish.
        if arg.number_attr:
            attrs[arg.number_attr] = attrs[arg.number_attr] or 1
        if arg.type_list_attr:
            spec = replace(signature.attrs[arg.type_list_attr], default=None)
            attrs[arg.type_list_attr] = attrs[arg.type_list_attr] or _any_value(spec)
    if None not in attrs.values():
        node = Node("op", op, (), attrs)
        inputs = ports.input_ports(Graph([node]), node) or ()
        yield Probe(op, tuple(Input(port.arg, port.dtype) for port in inputs), attrs)


def _any_value(spec: AttrSpec) -> Any:
    """Returns a value that an attribute may have, or None for a function or a tensor."""
    if spec.default is not None:
        return spec.default
    kind = spec.kind.removeprefix("list(").removesuffix(")")
    usual = {
        "type": FLOAT,
        "int": 1,
        "float": 1.0,
        "bool": False,
        "string": "s",
        "shape": Shape(None),
    }
    if (value := usual.get(kind)) is None:
        return None
    value = value if not spec.allowed or value in spec.allowed else spec.allowed[0]
    if kind != spec.kind:
        value = Shape(()) if kind == "shape" else value
        return (value,) * max(spec.minimum or 0, 4 if kind == "int" else 1)
    return max(value, spec.minimum or 0) if kind == "int" else value


def of_rank(start: Probe, rank: int) -> Probe | None:
    """Returns a node of the same op on a tensor of some rank, or None if rank is not probed for it.

    An op that can broadcast its inputs does.
    """
    op, x, axes = start.op, _ones(*[2] * rank), list(range(rank))
    if op in traits.BROADCASTING_OPS or op == "SelectV2":
        shapes = [(1, *x.shape[1:]), (*x.shape[:-1], 1), x.shape]
        inputs = (replace(i, dims=dims) for i, dims in zip(start.inputs, shapes, strict=False))
        return replace(start, inputs=tuple(inputs))
    padding, zeros, ones = [[1, 0]] * rank, [0] * rank, [1] * rank
    others = {
        **dict.fromkeys((*traits.REDUCTION_OPS - {"All", "Any"}, "ReverseV2"), ([1],)),
        **dict.fromkeys(("ArgMax", "ArgMin", "Cumsum", "ExpandDims"), (1,)),
        **dict.fromkeys(("Softmax", "LogSoftmax"), ()),
        **dict.fromkeys(("Pad", "MirrorPad"), (padding,)),
        "PadV2": (padding, np.float32(1)),
        "Transpose": (axes[::-1],),
        "Slice": (zeros, ones),
        "StridedSlice": (zeros, ones, ones),
        "Tile": ([2] * rank,),
        "Reshape": ([4, *x.shape[2:], 1],),
        "BroadcastTo": (list(x.shape),),
        "GatherV2": ([1, 0, 1], 1),
        "BatchMatMulV2": (x,),
    }
    if op not in others:
        return None
    x = x[:1] if op == "BroadcastTo" else x
    probe = from_case(
        Case(op, x, *others[op], **({"mode": "REFLECT"} if op == "MirrorPad" else {}))
    )
    return probe.with_constants({i.arg.name for i in probe.inputs if i.dtype != "float32"})
