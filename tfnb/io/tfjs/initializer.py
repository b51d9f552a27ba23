"""Merges a TensorFlow.js model's initializer, a second graph that fills its tables, into it.

Whatever reads a table then waits for the initializer, so TensorFlow needs no separate step.
"""

from collections.abc import Mapping

from tfnb import proto
from tfnb.core import names


def merge(
    graph: proto.Message, initializer: proto.Message, captured: Mapping[str, str]
) -> dict[str, str]:
    """Adds an initializer's nodes and functions to a GraphDef, changing both messages.

    `captured` maps each placeholder that stands for a table to the initializer's tensor for it.
    Older models have the table's node in both graphs instead. It returns the new name of each
    added node whose name was taken.
    """
    own = {node.name: node for node in graph.node}
    shared = {n.name for n in initializer.node if not n.input and _is_same(n, own.get(n.name))}
    added = [node for node in initializer.node if node.name not in shared]
    namer = names.Namer([*own, *(node.name for node in added)])
    renamed = {node.name: namer(node.name) for node in added if node.name in own}

    def rename(tensor: str) -> str:
        name = names.node_of(tensor.removeprefix("^"))
        return tensor.replace(name, renamed.get(name, name), 1)

    for node in added:
        node.name, node.input[:] = rename(node.name), [rename(tensor) for tensor in node.input]
    read = {names.node_of(tensor.removeprefix("^")) for node in added for tensor in node.input}
    ends = [f"^{node.name}" for node in added if node.name not in read]
    done = proto.NodeDef(name=namer("init_all_tables"), op="NoOp", input=ends)
    tables = {name for name in shared if own[name].op != "Const"}
    for node in graph.node:
        if node.name in captured:
            dtype = proto.copy(node.attr["dtype"])
            node.op, node.input[:] = "Identity", [rename(captured[node.name]), f"^{done.name}"]
            node.attr.clear()
            node.attr["T"].CopyFrom(dtype)
        elif not tables.isdisjoint(map(names.node_of, node.input)):
            node.input.append(f"^{done.name}")
    graph.node.extend([*added, done])
    known = {function.signature.name for function in graph.library.function}
    functions = initializer.library.function
    graph.library.function.extend(f for f in functions if f.signature.name not in known)
    return renamed


def _is_same(node: proto.Message, other: proto.Message | None) -> bool:
    """Returns whether two nodes make the same table, or hold the same weight."""
    if other is None or other.input or node.op != other.op or node.op == "NoOp":
        return False
    stated = set(node.attr) & set(other.attr)  # One graph may leave out the defaults.
    return all(node.attr[name] == other.attr[name] for name in stated)
