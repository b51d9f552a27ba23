"""Finds the tensor that a layer gives, since diagrams and tables name a layer by its scope."""

from tfnb.core import bodies, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.model import roles

_HOLDING_OPS = traits.CONSTANT_OPS | traits.VARIABLE_OPS | traits.READ_OPS


def full_name(graph: Graph, name: str) -> str:
    """Returns the one scope of ops whose name is or ends in a layer's, or else that name.

    Keras puts the ops of the layer `conv` in `model/conv`, and only its weights in `conv`.
    """
    nodes = [*graph, *(graph.library.nodes_by_name.values() if graph.origin.flattening else ())]
    near = (
        node for node in nodes if f"/{name}/" in f"/{node.name}" and node.op not in _HOLDING_OPS
    )
    scopes = {scope for node in near for scope in names.scopes_of(node.name)}
    found = sorted((scope for scope in scopes if scope.endswith(f"/{name}")), key=len)
    is_one = found and all(names.is_within(other, found[0]) for other in found[1:])
    return found[0] if is_one and name not in scopes else name


def of_scope(graph: Graph, scope: str) -> list[str]:
    """Returns the tensors that a scope gives, the one computed last first, or none if it is none.

    Weights count only if it gives nothing else.
    """
    prefix = f"{scope}/"
    if not any(node.name.startswith(prefix) for node in graph):
        return []
    model = roles.model_nodes(graph)
    inside = {node for node in model if node.name.startswith(prefix)}
    after = walk.consumers(graph)
    leaving: dict[str, set[int]] = {node.name: set() for node in inside}
    for node in model:
        for name, port in map(names.split, () if node in inside else node.inputs):
            leaving.get(name, set()).add(port)
    for node in inside:
        if not after[node] and ports.output_ports(graph, node) != []:
            leaving[node.name].add(0)
    fed = walk.reachable((n for n in graph if n.op in traits.INPUT_OPS), after.__getitem__)
    latest_first = [node for node in reversed(walk.in_order(graph)) if node in inside]
    last = [node for node in latest_first if leaving[node.name]]
    if not last:  # Others only wait for it, as for an assertion.
        return [node.name for node in latest_first if ports.output_ports(graph, node) != []][:1]
    computed = [node for node in last if node in fed] or last
    return [names.join(node.name, port) for node in computed for port in sorted(leaving[node.name])]


def in_functions(graph: Graph, scope: str) -> list[str]:
    """Returns the tensors that a scope gives, if it is wholly inside a loop or a branch."""
    prefix = f"{scope}/"
    if not any(node.name.startswith(prefix) for node in graph):
        for function in graph.library:
            if any(node.name.startswith(prefix) for node in function.nodes):
                return of_scope(bodies.body(graph, function), scope)
    return []
