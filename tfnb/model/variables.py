"""Matches a graph's variables to the tensors of its checkpoint."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import bodies, traits, walk
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor, lazy_tensor
from tfnb.errors import TfnbError
from tfnb.io.checkpoint.api import checkpoint_of
from tfnb.model.boundary import stated_shape

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
# The name of a checkpoint that holds values which no file has.
EDITED = "the edited values"


@dataclass(frozen=True)
class Variables:
    """The values that a checkpoint holds for a graph's variables.

    Attributes:
        values: By the name of the variable's node.
        keys: The name in the checkpoint of each of those.
        misfits: Why a variable's saved value is not among them.
    """

    checkpoint: Checkpoint | None = None
    values: dict[str, Tensor] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    misfits: dict[str, str] = field(default_factory=dict)


@derived
def variables(graph: Graph) -> Variables:
    """Returns the saved values of a graph's variables, which are none without a checkpoint.

    Raises:
        TfnbError: The checkpoint is damaged.
    """
    nodes = walk.with_op(graph, traits.VARIABLE_OPS)
    checkpoint = checkpoint_of(graph.origin) if nodes else None
    return Variables() if checkpoint is None else _match(graph, nodes, checkpoint)


def _match(graph: Graph, nodes: list[Node], checkpoint: Checkpoint) -> Variables:
    """Finds each variable's value in a checkpoint, and notes those that do not fit.

    The graph's own restore ops know best. Without them, names decide.
    """
    result = Variables(checkpoint)
    restored = restore_keys(graph)
    spoken_for = {key for found in restored.values() for key, _ in found}
    by_full_name = {n: key for key, n in full_names(checkpoint).items() if key not in spoken_for}
    for node in nodes:
        own = [node.name, str(node.attrs.get("shared_name"))]
        guesses = [(key, "") for key in (*own, *map(by_full_name.get, own)) if key]
        saved = (pair for pair in (*restored.get(node.name, ()), *guesses) if pair[0] in checkpoint)
        if not (found := next(saved, None)):
            continue
        value = _part(checkpoint.tensors[found[0]], found[1])
        dtype, shape = node.attrs.get("dtype"), stated_shape(graph, node)
        if shape.dims == () and node.op == "Variable":  # This op cannot say "unknown" otherwise.
            shape = Shape(None)
        if (
            not isinstance(dtype, DType)
            or dtype.base != value.dtype
            or not shape.admits(value.shape)
        ):
            result.misfits[node.name] = (
                f"is {dtype} {shape}, but {found[0]!r} in {checkpoint.name} is {value.dtype} "
                f"{Shape(value.shape)}"
            )
        else:
            result.values[node.name], result.keys[node.name] = value, found[0]
    return result


def with_values(graph: Graph, values: Mapping[str, Tensor]) -> Graph:
    """Returns a graph whose checkpoint gives some variables these values, by their nodes' names."""
    if not values:
        return graph
    saved, restored = variables(graph), restore_keys(graph)
    if all(saved.values.get(name) is value for name, value in values.items()):
        return graph
    tensors = dict(saved.checkpoint.tensors) if saved.checkpoint is not None else {}
    for name, value in values.items():
        found = restored.get(name, ())
        present = (pair for pair in found if pair[0] in tensors)
        whole_keys = ((key, "") for key, part in found if not part)
        key, part = next(present, None) or next(whole_keys, (saved.keys.get(name, name), ""))
        if not part:
            tensors[key] = value
        elif _part(tensors[key], part).numpy().tobytes() != value.numpy().tobytes():
            whole = tensors[key].numpy().copy()
            if whole[_box(part)].shape != value.shape:
                raise TfnbError(f"{name!r} is one part of {key!r}, so its shape cannot change")
            whole[_box(part)] = value.numpy()
            tensors[key] = Tensor.from_array(whole, value.dtype)
    return graph.with_origin(checkpoint=Checkpoint(EDITED, None, tensors))


@derived
def restore_keys(graph: Graph) -> Mapping[str, Sequence[tuple[str, str]]]:
    """Maps each variable to the keys that the graph restores it from, each with its part."""
    if graph.origin.flattening:
        return graph.origin.flattening.variable_keys
    restored: dict[str, list[tuple[str, str]]] = {}
    for variable, key, part in _find_restores(graph, {}, ()):
        restored.setdefault(variable, []).append((key, part))
    return restored


def saved_objects(checkpoint: Checkpoint | None) -> Sequence[proto.Message]:
    """Returns the objects that a TF2 checkpoint describes, or none for any other checkpoint."""
    if checkpoint is None or OBJECT_GRAPH_KEY not in checkpoint:
        return ()
    try:
        return list(
            proto.TrackableObjectGraph.FromString(checkpoint[OBJECT_GRAPH_KEY].item()).nodes
        )
    except (DecodeError, TypeError, ValueError):
        return ()


def full_names(checkpoint: Checkpoint) -> dict[str, str]:
    """Maps a TF2 checkpoint's keys, which are paths between objects, to the variables' names."""
    saved = (tensor for node in saved_objects(checkpoint) for tensor in node.attributes)
    return {tensor.checkpoint_key: tensor.full_name for tensor in saved if tensor.full_name}


def _find_restores(
    graph: Graph, handles: Mapping[str, str], calling: tuple[str, ...]
) -> Iterator[tuple[str, str, str]]:
    """Yields a variable, the key it is restored from, and which part of that tensor it is.

    `handles` gives the variable behind each argument, where `graph` is a function's body.
    """

    def variable(tensor: str) -> str | None:
        node, _ = walk.source(graph, tensor)
        if node is None:
            return None
        return node.name if node.op in traits.VARIABLE_OPS else handles.get(node.name)

    for node in graph:
        if node.op in traits.ASSIGN_OPS and len(node.inputs) == 2:
            restore, port = walk.source(graph, node.inputs[1])
            if (
                restore
                and restore.op in traits.RESTORE_OPS
                and (target := variable(node.inputs[0]))
            ):
                key, part = (string_input(graph, restore, at, port) for at in (1, 2))
                yield target, key, part
        elif graph.library and (called := bodies.callee(graph, node)):
            restores = any(n.op in traits.RESTORE_OPS for n in bodies.with_called(graph, [node]))
            if restores and called.name not in calling:
                body = bodies.body(graph, graph.functions[called.name], called.attrs)
                passed = zip(body, map(variable, node.inputs), strict=False)
                bound = {argument.name: name for argument, name in passed if name}
                yield from _find_restores(body, bound, (*calling, called.name))


def string_input(graph: Graph, node: Node, index: int, position: int) -> str:
    """Returns one element of the string constant that is a node's input, or "" if it has none."""
    source = walk.source(graph, node.inputs[index])[0] if index < len(node.inputs) else None
    value = source.attrs.get("value") if source else None
    if not isinstance(value, Tensor) or value.dtype != "string" or position >= value.size:
        return ""
    return str(value.item(position).decode(errors="replace"))


def _box(spec: str) -> tuple[slice, ...]:
    """Returns the index of a tensor's part. `8 4 0,2:-` is rows 0 and 1 of an 8×4 tensor."""
    pairs = [[int(n) for n in e.split(",") if n != "-"] for e in spec.split()[-1].split(":")]
    return tuple(slice(pair[0], sum(pair)) if pair else slice(None) for pair in pairs)


def _part(whole: Tensor, spec: str) -> Tensor:
    """Cuts out what a partitioned variable holds."""
    if not spec:
        return whole
    try:
        box = _box(spec)
        shape = np.broadcast_to(0, whole.shape)[box].shape
    except (IndexError, ValueError):
        raise TfnbError(f"{spec!r} does not describe a part of {whole!r}") from None
    if not whole.dtype.is_numeric:
        return Tensor.from_array(whole.numpy()[box], whole.dtype)
    size = math.prod(shape) * whole.dtype.numpy.itemsize
    return lazy_tensor(whole.dtype, shape, size, lambda: whole.numpy()[box].tobytes())
