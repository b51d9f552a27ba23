"""Passes that change what nodes say, and not how they are wired."""

import itertools
import string
from collections.abc import Callable, Iterator

from tfnb.core import edits, op_table, traits
from tfnb.core.builder import PRODUCER
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.rewrite.pipeline.context import PassContext


def _map_nodes(graph: Graph, op: str, change: Callable[[Node], Node]) -> Graph:
    """Returns the graph with a change applied to each node of an op, or to all for "*"."""
    return edits.updated(graph, (change(n) if op in ("*", n.op) else n for n in graph))


def add_default_attributes(graph: Graph, context: PassContext) -> Graph:
    """Adds to each node the attributes that it leaves at their defaults.

    A TF1 graph gets only those of TensorFlow 1.15, which would refuse newer ones. A node of an
    unknown op stays as it is.
    """
    oldest = op_table.shipped_table(op_table.SHIPPED[-1])

    def add_defaults(node: Node) -> Node:
        old = oldest.signature(node.op) if graph.producer <= PRODUCER else None
        signature = old or graph.op_signature(node.op)
        specs = signature.attrs.items() if signature else ()
        lacking = {k: s.default for k, s in specs if s.default is not None and k not in node.attrs}
        return node.replace(attrs=lacking) if lacking else node

    return _map_nodes(graph, "*", add_defaults)


def remove_attribute(
    graph: Graph, context: PassContext, *, attribute_name: str, op_name: str = "*"
) -> Graph:
    """Removes an attribute from each node that has it, or only from nodes of the op `op_name`."""
    return _map_nodes(graph, op_name, lambda node: node.without(attribute_name))


def rename_attribute(
    graph: Graph,
    context: PassContext,
    *,
    old_attribute_name: str,
    new_attribute_name: str,
    op_name: str = "*",
) -> Graph:
    """Renames an attribute in each node that has it, or only in nodes of the op `op_name`."""

    def rename(node: Node) -> Node:
        if old_attribute_name not in node.attrs:
            return node
        value = node.attrs[old_attribute_name]
        return node.without(old_attribute_name).replace(attrs={new_attribute_name: value})

    return _map_nodes(graph, op_name, rename)


def rename_op(graph: Graph, context: PassContext, *, old_op_name: str, new_op_name: str) -> Graph:
    """Gives each node of one op another op, without checking that its inputs or attributes fit."""
    if not new_op_name:
        raise TfnbError("the new op needs a name")
    return graph.with_nodes(n.replace(op=new_op_name) if n.op == old_op_name else n for n in graph)


def remove_device(graph: Graph, context: PassContext) -> Graph:
    """Clears every node's requested device."""
    return set_device(graph, context, device="")


def set_device(
    graph: Graph, context: PassContext, *, device: str, if_default: bool = False
) -> Graph:
    """Sets every node's device or, with `if_default`, only that of nodes which have none."""

    def place(node: Node) -> Node:
        stays = node.device == device or (if_default and node.device)
        return node if stays else node.replace(device=device)

    return _map_nodes(graph, "*", place)


def _short_names() -> Iterator[str]:
    """Yields all strings of letters and digits, the shortest first."""
    letters = string.digits + string.ascii_letters
    for length in itertools.count(1):
        yield from map("".join, itertools.product(letters, repeat=length))


def obfuscate_names(graph: Graph, context: PassContext) -> Graph:
    """Gives nodes and TF1 loops short names. Inputs, outputs and variables keep theirs.

    It reports each variable as declined, since checkpoints know a variable by its name.
    """
    kept = set(context.kept)
    for node in graph:
        if node.op in traits.VARIABLE_OPS and node.name not in kept:
            context.decline(node, "checkpoints know a variable by its name")
            kept.add(node.name)
    free = (name for name in _short_names() if name not in kept)
    graph = edits.rename_nodes(
        graph, {node.name: next(free) for node in graph if node.name not in kept}
    )
    loops: dict[object, str] = {}

    def anonymize(node: Node) -> Node:
        # A new node lacks the debugging fields, which hold the old names.
        attrs = dict(node.attrs)
        if "frame_name" in attrs:
            attrs["frame_name"] = loops.setdefault(attrs["frame_name"], str(len(loops)))
        waits = node.control_inputs
        return Node(
            node.name, node.op, node.inputs, attrs, control_inputs=waits, device=node.device
        )

    return _map_nodes(graph, "*", anonymize)
