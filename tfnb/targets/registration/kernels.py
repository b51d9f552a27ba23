"""Picks the kernel that TensorFlow would run a node with on a CPU."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tfnb.core import bodies, ports
from tfnb.core.attrs import FunctionRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.core.op_table import Kernel, OpTable


@lru_cache(maxsize=4096)
def _entry(table: OpTable, op: str) -> tuple[OpSignature | None, list[Kernel], list[str]]:
    """Returns an op's signature, its kernels, and the attributes that those constrain."""
    kernels = table.kernels(op)
    return table.signature(op), kernels, sorted({key for k in kernels for key in k.constraints})


def deciding_attrs(table: OpTable, node: Node) -> dict[str, Any]:
    """Returns the attributes that its op's kernels differ by, with defaults filled in."""
    signature, _, keys = _entry(table, node.op)
    return {key: ports.attr_or_default(node, signature, key) for key in keys}


def kernel_class(table: OpTable, node: Node) -> str | None:
    """Returns the C++ class of the kernel that would run a node, or None if none is known.

    The node's device is ignored: on a phone, every node runs on the CPU.
    """
    label, attrs = node.attrs.get("_kernel", ""), deciding_attrs(table, node)
    matching = [
        kernel
        for kernel in _entry(table, node.op)[1]
        if kernel.label == label
        and all(
            item in allowed
            for key, allowed in kernel.constraints.items()
            for item in (attrs[key] if isinstance(attrs[key], tuple) else (attrs[key],))
        )
    ]
    best = max(matching, key=lambda k: (not k.is_fallback, k.priority), default=None)
    return (best and best.class_name) or None


def all_nodes(graph: Graph) -> Iterator[tuple[str | None, Node]]:
    """Yields each node that is an op, with the name of its function if it is in one.

    A function with attributes of its own comes once for each way in which it is called.
    """
    parts: list[tuple[str | None, Any]] = [(None, graph.nodes)]
    parts += [(f.name, f.nodes) for f in graph.library if not f.signature.attrs]
    generic = {function.name: function for function in graph.library if function.signature.attrs}
    seen = set()
    for name, nodes in parts:
        for node in nodes:
            if node.op not in graph.functions:
                yield name, node
            for call in _calls(node) if generic else ():
                if call.name in generic and (key := repr(call)) not in seen:
                    seen.add(key)
                    parts.append((call.name, bodies.bound_nodes(generic[call.name], call.attrs)))
    called = {name for name, _ in parts}
    for name in generic.keys() - called:
        yield from ((name, node) for node in generic[name].nodes if node.op not in graph.functions)


def _calls(node: Node) -> Iterator[FunctionRef]:
    """Yields every function that a node might call: its op, and those in its attributes."""
    yield FunctionRef(node.op, dict(node.attrs))
    for value in node.attrs.values():
        items = value if isinstance(value, tuple) else (value,)
        yield from (item for item in items if isinstance(item, FunctionRef))
