"""Checks each node against its op's signature."""

from collections.abc import Collection, Iterator
from functools import cache

from tfnb.core import bodies, coerce, names, op_table, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.tensor import Tensor
from tfnb.errors import counted, listing, suggestion

Fault = tuple[str, str]


def faults(graph: Graph, nodes: Collection[Node] | None = None) -> Iterator[tuple[str, str, str]]:
    """Yields the kind of each fault, the node's name and a message that follows that name.

    `nodes` limits it to those.
    """
    named = graph.by_name.get
    # A node is sound if a like one that reads the outputs of like nodes is.
    sound: set[tuple[object, ...]] = set()
    for node in graph.nodes if nodes is None else nodes:
        parts: list[object] = [node.op_config]
        for tensor in node.inputs:
            name, port = names.split(tensor)
            source = named(name)
            parts += source and source.op_config, port
        if (key := tuple(parts)) not in sound:
            found = list(_node_faults(graph, node))
            yield from ((kind, node.name, message) for kind, message in found)
            if not found:
                sound.add(key)


def _node_faults(graph: Graph, node: Node) -> Iterator[Fault]:
    """Yields the kind and the message of each way in which a node does not fit its op."""
    if node.op not in graph.functions and not op_table.find_signature(node.op):
        yield "unknown op", f"has op {node.op!r}, which TensorFlow lacks{_near_op(node.op)}"
    for name in bodies.functions_used(graph, node):
        if name not in graph.functions and not op_table.find_signature(name):
            yield "missing function", f"uses function {name!r}, which is not in the library"
    signature = graph.op_signature(node.op)
    expected = None
    if signature:
        yield from _attr_faults(node, signature)
        expected = ports.expand(node, signature, signature.inputs)
    if expected is not None and len(expected) != len(node.inputs):
        takes = listing([port.name for port in expected]) or "none"
        has = counted(len(node.inputs), "input")
        yield "wrong arity", f"has {has}, but {node.op} takes {len(expected)} ({takes})"
        expected = None
    for index, tensor in enumerate(node.inputs):
        source, number = names.split(tensor)
        given = ports.output_ports(graph, graph[source]) if source in graph.by_name else None
        if given is None:
            continue
        if number >= len(given):
            has = counted(len(given), "output")
            yield "missing output", f"reads {tensor!r}, but {source!r} has {has}"
        elif expected:
            want, got = expected[index], given[number]
            if want.dtype and got.dtype and want.dtype != got.dtype:
                message = f"takes {want.dtype} as {want.name}, but {tensor!r} is {got.dtype}"
                yield "dtype clash", message
            elif want.arg.is_ref and not got.arg.is_ref:
                yield "dtype clash", f"changes its {want.name}, but {tensor!r} is not a variable"
    if node.op in traits.CONSTANT_OPS and isinstance(value := node.attrs.get("value"), Tensor):
        dtype = node.attrs.get("dtype")
        if defect := value.defect():
            yield "bad tensor", f"cannot be read: {defect}"
        elif isinstance(dtype, DType) and dtype != value.dtype:
            yield "dtype clash", f"has dtype {dtype}, but its value is {value.dtype}"


@cache
def _near_op(op: str) -> str:
    return suggestion(op, op_table.known_ops())


def _attr_faults(node: Node, signature: OpSignature) -> Iterator[Fault]:
    """Yields a fault for each attribute that is missing or has a wrong value."""
    stated = node.attrs
    for name, spec in signature.attrs.items():
        if name not in stated:
            if spec.default is None:
                others = (other for other in stated if other not in signature.attrs)
                hint = suggestion(name, others).replace("did you mean", "is it misspelt as")
                yield "missing attribute", f"lacks {name!r}, which {node.op} needs{hint}"
        elif problem := coerce.attr_problem(stated[name], spec):
            yield "bad attribute", f"has a wrong {name!r}: {problem}"
