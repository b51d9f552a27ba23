"""An op's definition, tied to one node's attributes."""

import inspect
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tfnb.core import ports
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted
from tfnb.ops import registry
from tfnb.ops.dims import OpError
from tfnb.ops.registry import InPlaceKernel, OpDefinition, OpFunction
from tfnb.ops.state import Handle
from tfnb.ops.tensor_info import TensorInfo

# What NumPy and Python raise at values, or at attributes, that an op cannot take.
FAILURES = (
    *(TfnbError, ArithmeticError, AttributeError, LookupError),
    *(MemoryError, RecursionError, TypeError, ValueError),
)
# Keywords that the caller supplies. Any other is an attribute.
_SUPPLIED = frozenset({"out", "state", "call"})
_NO_KEYWORDS: tuple[dict[str, bool], bool] = {}, False


class MalformedError(OpError):
    """A node does not fit its op's signature, whatever its inputs are."""


@cache
def _keywords(function: OpFunction) -> tuple[dict[str, bool], bool]:
    """Returns a function's keyword-only parameters, and whether it takes `**kwargs`.

    Each parameter's name maps to whether it is required.
    """
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # It is written in C.
        return {}, False
    named = {p.name: p.default is p.empty for p in parameters if p.kind is p.KEYWORD_ONLY}
    is_python = not isinstance(function, np.ufunc)
    return named, is_python and any(p.kind is p.VAR_KEYWORD for p in parameters)


def takes(function: OpFunction | None, keyword: str) -> bool:
    """Returns whether a function has a keyword-only parameter of that name."""
    return function is not None and keyword in _keywords(function)[0]


class BoundOp:
    """An op bound to one node. It calls the op's functions, and checks what they return.

    Attributes:
        dtypes: Of each output, or None if not even their number is known.
        groups: Where each argument is among the inputs, or None if none is a list.
    """

    __slots__ = ("_attrs", "definition", "dtypes", "groups", "node", "signature")

    def __init__(self, definition: OpDefinition, node: Node, signature: OpSignature | None) -> None:
        self.definition, self.node, self.signature = definition, node, signature
        self.dtypes: Sequence[DType | None] | None
        self.dtypes = definition.dtypes or output_dtypes(node, signature)
        self._attrs: dict[OpFunction, tuple[dict[str, Any], list[str]]] = {}
        self.groups = _groups(node, signature) if signature and not definition.is_custom else None

    def _call(self, function: OpFunction, inputs: Sequence[Any], **supplied: Any) -> Any:
        """Calls one of the op's functions with grouped inputs and the keywords that it takes."""
        if self.groups is None and _keywords(function) == _NO_KEYWORDS:
            return function(*inputs)
        if function not in self._attrs:
            wanted = [key for key in _keywords(function)[0] if key in _SUPPLIED]
            self._attrs[function] = self._attrs_for(function), wanted
        attrs, wanted = self._attrs[function]
        if wanted:
            attrs = attrs | {key: supplied[key] for key in wanted}
        grouped = inputs if self.groups is None else [inputs[at] for at in self.groups]
        return function(*grouped, **attrs)

    def _attrs_for(self, function: OpFunction) -> dict[str, Any]:
        """Returns the node's attributes that a function takes, with defaults filled in."""
        named, takes_any = _keywords(function)
        attrs = {k: v for k, v in self.node.attrs.items() if k[:1] != "_"} if takes_any else {}
        for name, is_needed in named.items():
            if name == "node" and not self.definition.is_custom:
                attrs[name] = self.node
                continue
            value = ports.attr_or_default(self.node, self.signature, name)
            spec = self.signature and self.signature.attrs.get(name)
            if value is None and spec and spec.kind.startswith("list") and name in self.node.attrs:
                value = ()
            if name == "op" or value is not None:
                attrs[name] = self.node.op if name == "op" else value
            elif is_needed and name not in _SUPPLIED:
                raise MalformedError(f"it lacks the attribute {name!r}")
        return attrs

    def run(self, inputs: list[Any], state: object = None) -> list[Any]:
        """Runs the kernel, and returns its outputs: arrays of the right dtypes, or handles."""
        assert self.definition.kernel
        return self.results(self._call(self.definition.kernel, inputs, state=state))

    def kernel(self) -> OpFunction:
        """Returns the kernel with its attributes filled in, for a node that runs many times.

        It takes the node's inputs in order, and `state` if the kernel does.
        """
        assert self.definition.kernel
        attrs, groups = self._attrs_for(self.definition.kernel), self.groups
        kernel = partial(self.definition.kernel, **attrs) if attrs else self.definition.kernel
        if groups is None:
            return kernel

        def grouping(*inputs: Any, **state: Any) -> Any:
            listed = list(inputs)
            return kernel(*[listed[at] for at in groups], **state)

        return grouping

    def shortcut(self, inputs: list[TensorInfo], outputs: list[TensorInfo]) -> OpFunction | None:
        """Returns a faster kernel for all inputs that fit some infos, if the op has one."""
        assert self.definition.shortcut
        kernel: OpFunction | None = self._call(self.definition.shortcut, inputs, out=outputs[0])
        return kernel

    def in_place(self) -> InPlaceKernel | None:
        """Returns the kernel in a form that overwrites the first input, if the node has one."""
        choose = self.definition.in_place
        return choose(**self._attrs_for(choose)) if choose else None

    def results(self, result: Any) -> list[Any]:
        """Returns what the kernel gave as the node's outputs."""
        values = result if type(result) in (list, tuple) else [] if result is None else [result]
        if self.dtypes is None:
            return [np.asarray(value) for value in values]
        if len(values) != len(self.dtypes):
            raise OpError(f"it gave {counted(len(values), 'output')} instead of {len(self.dtypes)}")
        return list(map(_cast_result, self.dtypes, values))

    def shapes(self, inputs: list[TensorInfo], call: object = None) -> list[TensorInfo]:
        """Applies the shape rule, and returns a `TensorInfo` for each output."""
        if self.definition.shape is None:
            return [TensorInfo() for _ in self.dtypes or ()]
        result = self._call(self.definition.shape, inputs, call=call)
        results = result if isinstance(result, list) else [result]
        if self.dtypes is not None and len(results) != len(self.dtypes):
            raise OpError(f"it has {counted(len(self.dtypes), 'output')}, not {len(results)}")
        infos = [item if isinstance(item, TensorInfo) else TensorInfo(item) for item in results]
        for info in infos:
            for dim in info.dims or ():
                if dim is not None and (type(dim) is not int or dim < 0):
                    info.dims = _check_dims(info.dims or ())
                    break
        return infos

    def cost(
        self, inputs: list[TensorInfo], outputs: list[TensorInfo], call: object = None
    ) -> int | None:
        """Returns the node's number of multiply-adds, or None if that is unknown."""
        if self.definition.cost is None:
            return None if self.definition.is_custom else 0
        out = outputs[0] if outputs else TensorInfo()
        count: int | None = self._call(self.definition.cost, inputs, out=out, call=call)
        return count

    def work(self, inputs: list[TensorInfo], outputs: list[TensorInfo]) -> int | None:
        """Returns about how many steps the kernel takes, where that is more than its sizes."""
        if self.definition.work is None:
            return self.cost(inputs, outputs)
        count: int | None = self._call(self.definition.work, inputs, out=outputs[0])
        return count


def bind(
    graph: Graph, node: Node, custom: Mapping[str, OpDefinition] | None = None
) -> BoundOp | None:
    """Returns a node's op bound to its attributes, or None for an op without a definition.

    `custom` holds definitions that take precedence, by node name or by op.
    """
    if graph.is_lite_op(node.op):
        return None
    signature = graph.op_signature(node.op)
    definition = custom and (custom.get(node.name) or custom.get(node.op))
    if not definition and node.op in graph.functions:
        sides = {"Tin": ports.input_ports(graph, node), "Tout": ports.output_ports(graph, node)}
        if None in sides.values():
            raise OpError("it lacks attributes that its function needs")
        attrs = {key: tuple(port.dtype for port in side or ()) for key, side in sides.items()}
        callee = {"f": FunctionRef(node.op, node.attrs)}
        return bind(graph, node.replace(op="StatefulPartitionedCall", attrs=attrs | callee))
    definition = definition or registry.find(node.op)
    return BoundOp(definition, node, signature) if definition else None


def explain_failure(node: Node, inputs: list[TensorInfo], error: BaseException) -> str:
    """Says why a node cannot take its inputs, in words that follow its name."""
    if isinstance(error, MemoryError):
        return f"({node.op}) runs out of memory; try a smaller input or a part of the model"
    given = ", ".join(str(Shape(info.dims)) for info in inputs[:8])
    if len(inputs) > 8:
        given += ", ..."
    reason = str(error) or type(error).__name__
    return f"({node.op}) cannot take {given}: {reason}" if given else f"({node.op}) fails: {reason}"


def output_dtypes(node: Node, signature: OpSignature | None) -> list[DType | None] | None:
    """Returns the dtype of each of a node's outputs, or None if their number is unknown.

    An op with no signature may state them, as the custom ops of TensorFlow Lite do.
    """
    if signature and len(signature.outputs) == 1 and not (arg := signature.outputs[0]).is_list:
        # Nearly every node has one output, and building its port would take longer than its rule.
        dtype = arg.dtype or ports.attr_or_default(node, signature, arg.type_attr)
        return [dtype.base if isinstance(dtype, DType) else None]
    outputs = (
        ports.expand(node, signature, signature.outputs)
        if signature
        else ports.stated_outputs(node)
    )
    return None if outputs is None else [port.dtype for port in outputs]


def _check_dims(dims: Sequence[Any]) -> tuple[int | None, ...]:
    """Returns dimensions as Python ints, or raises if one is negative."""
    if any(dim is not None and dim < 0 for dim in dims):
        raise OpError(f"its output would have the negative dimension {min(filter(None, dims))}")
    return tuple(None if dim is None else int(dim) for dim in dims)


def _groups(node: Node, signature: OpSignature) -> list[int | slice] | None:
    """Returns where each argument is among a node's inputs, or None if none is a list.

    Raises if the node has the wrong number of inputs.
    """
    groups: list[int | slice] = []
    at, has_list = 0, False
    for arg in signature.inputs:
        if arg.is_list:
            count, has_list = len(ports.expand(node, signature, [arg]) or ()), True
            groups.append(slice(at, at + count))
            at += count
        else:
            groups.append(at)
            at += 1
    if at != len(node.inputs):
        raise MalformedError(f"it has {counted(len(node.inputs), 'input')}, but takes {at}")
    return groups if has_list else None


def _cast_result(dtype: DType | None, value: Any) -> Any:
    """Returns a kernel's result as an array of that dtype. A handle stays as it is."""
    if isinstance(value, Handle):
        return value
    if dtype == "string":
        return np.asarray(value, object)
    return np.asarray(value) if dtype is None else np.asarray(value).astype(dtype.numpy, copy=False)
