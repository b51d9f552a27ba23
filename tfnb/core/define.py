"""Turns a function's body, as `bodies.body` gives it, back into a function."""

from collections.abc import Iterable

from tfnb import proto
from tfnb.core import attrs, bodies, names, ports
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError


def define(
    name: str, body: Graph, effects: Iterable[str], like: Function | None = None
) -> Function:
    """Returns the function of that name whose body is the graph.

    `effects` are the nodes that must run on every call. `like` is a function with the same
    arguments, whose attributes it takes over.
    """

    def function_spelling(tensor: str) -> str:
        """Returns a `node:port` name as functions spell it: `node:output:index`."""
        source, index = names.split(tensor)
        node = body[source]
        if node.op == bodies.ARGUMENT:
            return source
        port = ports.port_at(ports.output_ports(body, node), index)
        if port is None:
            raise TfnbError(f"cannot rewrite {body.origin.label}: op {node.op!r} is unknown")
        return f"{source}:{port.arg.name}:{port.position}"

    rest = proto.FunctionDef(signature={"name": name})
    nodes: list[Node] = []
    for node in sorted(body, key=lambda n: n.attrs["index"] if _is_boundary(n) else 0):
        if node.op == bodies.ARGUMENT:
            rest.signature.input_arg.add(name=node.name, type=node.attrs["T"].number)
            if shapes := node.attrs.get("_output_shapes"):
                noted = rest.arg_attr[node.attrs["index"]].attr
                noted["_output_shapes"].CopyFrom(attrs.encode(shapes))
        elif node.op == bodies.RESULT:
            rest.signature.output_arg.add(name=node.name, type=node.attrs["T"].number)
            rest.ret[node.name] = function_spelling(node.inputs[0])
        else:
            nodes.append(node.replace(inputs=map(function_spelling, node.inputs)))
            signature = body.op_signature(node.op)
            if signature and signature.is_stateful:
                rest.signature.is_stateful = True
    for effect in effects:
        rest.signature.control_output.append(effect)
        rest.control_ret[effect] = effect
    if like:
        like.copy_notes_into(rest)
    return Function(rest, nodes)


def _is_boundary(node: Node) -> bool:
    return node.op in (bodies.ARGUMENT, bodies.RESULT)
