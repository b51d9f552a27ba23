"""Offers a TF2 SavedModel's saved functions as signatures, by their Python names."""

from collections.abc import Mapping
from contextlib import suppress

from tfnb import proto
from tfnb.core import names, ports, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph, derived
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError
from tfnb.model import resources, signatures
from tfnb.model.variables import saved_objects, variables

_CALL = "__call__"
# What TensorFlow and Keras attach for their own use.
_MACHINERY = ("signatures", "keras_api", "call_and_return_all_conditional_losses")


@derived
def offered(graph: Graph) -> Mapping[str, str]:
    """Maps each saved function's Python name to its library function, the likeliest first.

    A function that was traced several times is `f`, `f:1`, `f:2` and so on.
    """
    objects = () if graph.origin.meta is None else graph.origin.meta.object_graph_def.nodes
    found: dict[str, str] = {}
    pending, seen = [("", 0)] if objects else [], {0}
    for prefix, at in pending:
        for child in sorted(objects[at].children, key=lambda child: child.local_name != _CALL):
            name = child.local_name
            is_hidden = name in _MACHINERY or (name.startswith("_") and name != _CALL)
            if is_hidden or child.node_id in seen or not 0 <= child.node_id < len(objects):
                continue
            seen.add(child.node_id)
            saved = objects[child.node_id]
            if saved.HasField("user_object"):
                pending.append((f"{prefix}{name}.", child.node_id))
            traces = [*saved.function.concrete_functions]
            traces.append(saved.bare_concrete_function.concrete_function_name)
            for index, trace in enumerate(t for t in traces if t in graph.functions):
                found[names.join(prefix + name, index)] = trace
    return found


def with_signature(graph: Graph, name: str) -> Graph:
    """Returns a stored graph with a call of a saved function, and a signature of that name."""
    function = graph.function(offered(graph)[name])
    assert graph.origin.meta is not None
    saved = graph.origin.meta.object_graph_def.concrete_functions.get(function.name)
    captured = [_captured(graph, name, at) for at in (saved.bound_inputs if saved else ())]
    editor, scope = Editor(graph), "".join(c if names.is_valid(c) else "_" for c in name).strip("_")
    inputs: dict[str, TensorSpec] = {}
    arguments = function.signature.inputs
    for at, arg in enumerate(arguments[: len(arguments) - len(captured)]):
        shape = function.argument_shape(at)
        node = editor.add(
            f"{scope or 'call'}_{arg.name}", "Placeholder", dtype=arg.dtype, shape=shape
        )
        inputs[names.unique(function.argument_name(at), inputs)] = TensorSpec(
            node, arg.dtype, shape
        )
    dtypes = tuple(arg.dtype for arg in function.signature.outputs)
    call = editor.add(
        "StatefulPartitionedCall",
        "StatefulPartitionedCall",
        *(spec.name for spec in inputs.values()),
        *captured,
        Tin=tuple(arg.dtype for arg in arguments),
        Tout=dtypes,
        f=FunctionRef(function.name),
    )
    described = _results(saved.output_signature) if saved else {}
    if len(described) != len(dtypes):
        described = {f"output_{at}": Shape(None) for at in range(len(dtypes))}
    outputs = {
        key: TensorSpec(names.join(call, at), dtypes[at], shape)
        for at, (key, shape) in enumerate(described.items())
    }
    made = {name: signatures.message_for(inputs, outputs)}
    return signatures.replaced(editor.graph(), signatures.messages(graph) | made)


def _results(structure: proto.Message) -> dict[str, Shape]:
    """Returns the shape of each tensor that a function returns, by the key that it is served as."""
    found: dict[str, Shape] = {}
    pending: list[tuple[tuple[str, ...], proto.Message]] = [((), structure)]
    while pending:
        path, value = pending.pop()
        if value.HasField("tensor_spec_value"):
            key = names.unique(".".join(path) or f"output_{len(found)}", found)
            found[key] = Shape.from_proto(value.tensor_spec_value.shape)
        named = [(pair.key, pair.value) for pair in value.named_tuple_value.values]
        inner = [((*path, k), v) for k, v in (*sorted(value.dict_value.fields.items()), *named)]
        inner += [(path, item) for item in (*value.list_value.values, *value.tuple_value.values)]
        pending += reversed(inner)
    return found


def _captured(graph: Graph, function: str, at: int) -> str:
    """Returns the top-level tensor for an object that a function captures."""
    assert graph.origin.meta is not None
    meta, found = graph.origin.meta, None
    with suppress(IndexError):
        saved = meta.object_graph_def.nodes[at]
        match saved.WhichOneof("kind"):
            case "constant":
                found = saved.constant.operation
            case "asset":
                found = meta.asset_file_def[saved.asset.asset_file_def_index].tensor_info.name
            case "variable":
                found = _variable(graph, at, saved.variable.name)
            case "resource":
                found = _resource(graph, saved)
    if not found or names.node_of(found) not in graph:
        raise TfnbError(f"the function {function!r} uses an object that the stored graph lacks")
    return str(found)


def _variable(graph: Graph, at: int, name: str) -> str | None:
    """Returns the node of a saved variable. Names may repeat, so its checkpoint key decides."""
    node = graph.by_name.get(name)
    named = name if node and node.op in traits.VARIABLE_OPS else None
    return _restored_variables(graph).get(at) or named


@derived
def _restored_variables(graph: Graph) -> Mapping[int, str]:
    """Maps each saved object that is restored into a variable to that variable's node."""
    saved = variables(graph)
    by_key = {key: node for node, key in saved.keys.items()}
    found: dict[int, str] = {}
    for at, described in enumerate(saved_objects(saved.checkpoint)):
        for tensor in described.attributes:
            if tensor.checkpoint_key in by_key:
                found.setdefault(at, by_key[tensor.checkpoint_key])
    return found


def _resource(graph: Graph, saved: proto.Message) -> str | None:
    """Returns the node that makes the same table, or other resource, as a saved object does."""
    assert graph.origin.meta is not None
    objects = graph.origin.meta.object_graph_def.nodes
    makers = (objects[c.node_id] for c in saved.children if c.local_name == "_create_resource")
    traces = (trace for maker in makers for trace in maker.function.concrete_functions)
    made = resources.made_by(graph, (node for t in traces for node in graph.function(t).nodes))
    handles = (n for n in graph if not n.inputs and ports.dtype_of(graph, n.name) == "resource")
    return next((node.name for node in handles if resources.made_by(graph, [node]) == made), None)
