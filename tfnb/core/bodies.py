"""Converts function bodies to ordinary graphs, and finds the functions that nodes call."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from tfnb.core import limits, names, ports, traits, walk
from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.function import Function
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node

ARGUMENT = "_Arg"
RESULT = "_Retval"

Targets = Callable[[Node], Iterable[FunctionRef]]


def body(graph: Graph, function: Function, attrs: Mapping[str, Any] | None = None) -> Graph:
    """Returns a function's body with inputs spelt `node:port`, as in a top-level graph.

    An `_Arg` node for each argument comes first and a `_Retval` node for each result last, as
    when TensorFlow instantiates a function. `attrs` fill in the function's own attributes.
    """
    signature = function.signature
    call = Node("", function.name, attrs=attrs)
    nodes = bound_nodes(function, attrs)
    by_name = {node.name: node for node in nodes}
    arguments = ports.expand(call, signature, signature.inputs)
    results = ports.expand(call, signature, signature.outputs)
    if arguments is None or results is None:
        arguments = [ports.Port(arg, 0, arg.dtype) for arg in signature.inputs]
        results = [ports.Port(arg, 0, arg.dtype) for arg in signature.outputs]
    by_argument: dict[str, list[str]] = {}
    for port in arguments:
        members = by_argument.setdefault(port.arg.name, [])
        members.append(f"{port.arg.name}_{port.position}" if port.position else port.arg.name)

    @cache
    def outputs(name: str, arg: str) -> list[str]:
        found = ports.output_ports(graph, by_name[name]) if name in by_name else None
        return [names.join(name, at) for at, port in enumerate(found or ()) if port.arg.name == arg]

    def flatten_input(tensor: str) -> list[str]:
        """Returns the `node:port` names behind an input, which may name a whole list of tensors."""
        name, *rest = tensor.split(":")
        index = int(rest.pop()) if rest and rest[-1].isdecimal() else None
        found = outputs(name, rest[0]) if rest else by_argument.get(name, [])
        if index is not None:
            found = found[index : index + 1]
        return found or [names.join(name, index or 0)]

    flattened = []
    for index, port in enumerate(arguments):
        shape = function.argument_shape(index)
        known = {} if shape.dims is None else {"_output_shapes": (shape,)}
        name = by_argument[port.arg.name][port.position]
        flattened.append(Node(name, ARGUMENT, (), _boundary_attrs(port, index) | known))
    flattened += [
        node.replace(inputs=[t for i in node.inputs for t in flatten_input(i)]) for node in nodes
    ]
    taken = {node.name for node in flattened}
    returns = function.returns
    for index, port in enumerate(results):
        name = names.unique(port.arg.name, taken)
        taken.add(name)
        sources = flatten_input(returns[port.arg.name]) if port.arg.name in returns else []
        inputs = sources[port.position : port.position + 1]
        flattened.append(Node(name, RESULT, inputs, _boundary_attrs(port, index)))
    origin = replace(graph.origin, label=f"function {function.name!r}", flattening=None)
    return Graph(flattened, graph.library, graph.rest, origin)


def _boundary_attrs(port: ports.Port, index: int) -> dict[str, Any]:
    dtype = port.dtype or AttrRef(port.arg.type_attr or port.arg.type_list_attr)
    return {"T": dtype, "index": index}


def bound_nodes(function: Function, attrs: Mapping[str, Any] | None) -> list[Node]:
    """Returns a function's nodes, with the values of its own attributes filled in."""
    if not function.signature.attrs:
        return list(function.nodes)
    call = Node("", function.name, attrs=attrs)

    def bind(value: Any) -> Any:
        if isinstance(value, AttrRef):
            given = ports.attr_or_default(call, function.signature, value.name)
            return value if given is None else given
        if isinstance(value, FunctionRef):
            return FunctionRef(value.name, {key: bind(v) for key, v in value.attrs.items()})
        return tuple(map(bind, value)) if isinstance(value, tuple) else value

    return [n.replace(attrs={k: bind(v) for k, v in n.attrs.items()}) for n in function.nodes]


def graph_and_bodies(graph: Graph) -> Iterator[tuple[str | None, Graph]]:
    """Yields the graph under the name None, then each function's body under its name."""
    yield None, graph
    for function in graph.library:
        yield function.name, body(graph, function)


def callee(graph: Graph, node: Node) -> FunctionRef | None:
    """Returns the library function that a node simply calls, by its op or through a call op."""
    if node.op in graph.functions:
        return FunctionRef(node.op, node.attrs)
    target = node.attrs.get("f") if node.op in traits.CALL_OPS else None
    return target if isinstance(target, FunctionRef) and target.name in graph.functions else None


def parts(node: Node) -> dict[str, FunctionRef]:
    """Returns the functions of a loop or a branch by their labels. A loop's body comes first."""
    found: dict[str, object] = {}
    if node.op in traits.LOOP_OPS:
        found = {label: node.attrs.get(label) for label in ("body", "cond")}
    elif node.op in traits.BRANCH_OPS and isinstance(cases := node.attrs.get("branches"), tuple):
        found = {f"case_{index}": case for index, case in enumerate(cases)}
    elif node.op in traits.BRANCH_OPS:
        found = {label: node.attrs.get(f"{label}_branch") for label in ("then", "else", "init")}
    return {label: ref for label, ref in found.items() if isinstance(ref, FunctionRef)}


def with_parts(node: Node, functions: Mapping[str, FunctionRef]) -> Node:
    """Returns a loop or a branch with other functions, given by their labels in `parts`."""
    merged = parts(node) | dict(functions)
    if "branches" in node.attrs:
        return node.replace(attrs={"branches": tuple(merged.values())})
    suffix = "" if node.op in traits.LOOP_OPS else "_branch"
    return node.replace(attrs={label + suffix: ref for label, ref in merged.items()})


def first_passed(node: Node) -> int:
    """Returns the index of the input that becomes the first argument of a node's functions."""
    return 1 if node.op in traits.BRANCH_OPS else 0


def passed(node: Node) -> tuple[str, ...]:
    """Returns the tensors that a loop or a branch passes to its functions."""
    return node.inputs[first_passed(node) :]


def arguments(body: Graph) -> list[Node]:
    """Returns the nodes that stand for a body's arguments, in file order."""
    return [node for node in body if node.op == ARGUMENT]


def results(body: Graph) -> list[Node]:
    """Returns the nodes that stand for a body's results, in file order."""
    return [node for node in body if node.op == RESULT]


def boundary(body: Graph) -> list[str]:
    """Returns the names of a body's arguments and results."""
    return [node.name for node in body if node.op in (ARGUMENT, RESULT)]


@derived
def invariants(body: Graph) -> frozenset[int]:
    """Returns the indices of the loop variables that a loop's body passes on unchanged."""
    given = (node for node in results(body) if node.inputs)
    pairs = ((node.attrs["index"], walk.source(body, node.inputs[0])[0]) for node in given)
    return frozenset(at for at, n in pairs if n and n.op == ARGUMENT and n.attrs["index"] == at)


def count_called_nodes(graph: Graph, nodes: Iterable[Node], targets: Targets | None = None) -> int:
    """Counts the nodes behind some nodes' calls, once for each call. A few can hide billions."""
    calls = count_calls(graph, nodes, targets)
    return sum(times * len(graph.functions[name].nodes) for name, times in calls.items())


def count_copied_nodes(graph: Graph, nodes: Iterable[Node], targets: Targets | None = None) -> int:
    """Counts the nodes that inlining would make beyond one copy of each function."""
    calls = count_calls(graph, nodes, targets)
    return sum((times - 1) * len(graph.functions[name].nodes) for name, times in calls.items())


def count_calls(
    graph: Graph, nodes: Iterable[Node], targets: Targets | None = None
) -> Counter[str]:
    """Counts how often each function is called behind some nodes, at any depth.

    `targets` gives the functions behind a node. By default only plain calls count.
    """
    behind = targets or (lambda node: filter(None, [callee(graph, node)]))

    def callees(members: Iterable[Node]) -> Counter[str]:
        found = (target.name for node in members for target in behind(node))
        return Counter(name for name in found if name in graph.functions)

    if not graph.library:
        return Counter()
    inside = cache(lambda name: callees(graph.functions[name].nodes))
    calls, level = Counter[str](), callees(nodes)
    # Only recursion goes deeper than there are functions.
    for _ in range(min(len(graph.library), limits.CALL_DEPTH.value)):
        below = Counter[str]()
        for name, times in level.items():
            calls[name] += times
            below.update({other: times * count for other, count in inside(name).items()})
        level = below
    return calls


def effects(body: Graph, function: Function) -> list[str]:
    """Returns the names of the nodes that run on every call.

    Old functions do not list them, so there they are the nodes that update variables.
    """
    stated = [name for name in function.control_returns if name in body]
    return stated or [node.name for node in body if node.op in traits.VARIABLE_UPDATE_OPS]


def functions_used(graph: Graph, node: Node) -> list[str]:
    """Returns the names of the functions in `function_refs`."""
    return [function.name for function in function_refs(graph, node)]


def function_refs(graph: Graph, node: Node) -> list[FunctionRef]:
    """Returns every function that a node calls or names, present or not."""
    if node.op in graph.functions:
        return [FunctionRef(node.op, node.attrs)]
    signature = graph.op_signature(node.op)
    if signature:
        keys = [key for key, spec in signature.attrs.items() if "func" in spec.kind]
    else:
        keys = list(node.attrs)
    values = [node.attrs.get(key) for key in keys]
    items = [item for v in values for item in (v if isinstance(v, tuple) else (v,))]
    return [item for item in items if isinstance(item, FunctionRef) and item.name]


def functions_reached(graph: Graph, nodes: Iterable[Node]) -> list[Function]:
    """Returns the functions that running these nodes could call, at any depth."""
    found: dict[str, Function] = {}
    pending = list(nodes)
    while pending:
        for name in functions_used(graph, pending.pop()):
            if name in graph.functions and name not in found:
                found[name] = graph.functions[name]
                pending.extend(found[name].nodes)
    return list(found.values())


def with_called(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """Returns some nodes, and those of the functions that running them could call."""
    listed = list(nodes)
    reached = functions_reached(graph, listed) if graph.library else ()
    return listed + [node for function in reached for node in function.nodes]
