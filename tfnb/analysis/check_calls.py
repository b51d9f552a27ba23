"""Checks each call, branch and loop against the functions that it names."""

from collections.abc import Iterator, Sequence

from tfnb.core import bodies, ports, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import counted

# None stands for a dtype that is unknown, or for any dtype.
_DTypes = Sequence[DType | None]
_BOOL, _INDEX = DType("bool"), DType("int32")
_CALLING_OPS = traits.CALL_OPS | traits.LOOP_OPS | traits.BRANCH_OPS | {"For"}
_LABELS = {"then": "then_branch", "else": "else_branch"}


def faults(graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Yields the kind of each fault, the node's name and a message that follows that name."""
    for node in walk.with_op(graph, _CALLING_OPS):
        for message in _node_faults(graph, node):
            yield "function clash", node.name, message


def _node_faults(graph: Graph, node: Node) -> list[str]:
    """Returns the ways in which a node's functions do not fit it."""
    functions = _functions(node)
    if not functions:
        return []
    inputs, outputs = ports.input_ports(graph, node), ports.output_ports(graph, node)
    if inputs is None or outputs is None:
        return []
    passed = [port.dtype for port in inputs if port.arg.is_list]
    if node.op == "For":
        passed.insert(0, _INDEX)
    wanted = {key: [port.dtype for port in outputs] for key in functions}
    # Any value can be a condition, unless TensorFlow is to turn the node into Switch and Merge.
    is_lowered = node.attrs.get("_lower_using_switch_merge")
    if node.op in traits.LOOP_OPS:
        wanted["cond"] = [_BOOL if is_lowered else None]

    def misfits(named: dict[str, FunctionRef]) -> list[str]:
        return [m for key, f in named.items() for m in _misfits(graph, key, f, passed, wanted[key])]

    found = misfits(functions)
    if found and functions.keys() == {"cond", "body"}:
        cond, body = functions["cond"], functions["body"]
        if not misfits({"cond": body, "body": cond}):
            return [f"has its cond {cond.name!r} and its body {body.name!r} swapped"]
    if is_lowered and (condition := node.attrs.get("Tcond", _BOOL)) != _BOOL:
        found.append(f"has _lower_using_switch_merge, so it needs a bool and not {condition}")
    return found


def _functions(node: Node) -> dict[str, FunctionRef]:
    """Returns the functions to which a node passes its list of inputs, by what they are to it."""
    if node.op in traits.CALL_OPS or node.op == "For":
        label, key = ("body", "body") if node.op == "For" else ("function", "f")
        function = node.attrs.get(key)
        return {label: function} if isinstance(function, FunctionRef) else {}
    return {_LABELS.get(key, key): function for key, function in bodies.parts(node).items()}


def _misfits(
    graph: Graph, label: str, function: FunctionRef, passed: _DTypes, wanted: _DTypes
) -> Iterator[str]:
    """Yields the first difference in a function's arguments, and the first in its results."""
    if function.name not in graph.functions:
        return
    call, its = Node("", function.name, attrs=function.attrs), f"its {label} {function.name!r}"
    arguments, results = ports.input_ports(graph, call), ports.output_ports(graph, call)
    if arguments is not None and len(arguments) != len(passed):
        yield f"passes {counted(len(passed), 'argument')}, but {its} takes {len(arguments)}"
    elif arguments and (at := _first_difference(arguments, passed)) is not None:
        yield f"passes {passed[at]} as argument {at}, but {its} takes {arguments[at].dtype}"
    if results is not None and len(results) != len(wanted):
        yield f"needs {counted(len(wanted), 'result')}, but {its} gives {len(results)}"
    elif results and (at := _first_difference(results, wanted)) is not None:
        yield f"needs {wanted[at]} as result {at}, but {its} gives {results[at].dtype}"


def _first_difference(stated: Sequence[ports.Port], dtypes: _DTypes) -> int | None:
    """Returns the first position at which two known dtypes differ."""
    pairs = enumerate(zip(stated, dtypes, strict=True))
    return next((at for at, (p, dtype) in pairs if p.dtype and dtype and p.dtype != dtype), None)
