"""Finds the weight that a name stands for, and reads it for drawing."""

from collections.abc import Iterator

from tfnb import spelling
from tfnb.analysis.weights import weight_of
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, listing, suggestion
from tfnb.model import layer_outputs
from tfnb.model.variables import variables
from tfnb.views.families import family
from tfnb.views.pictures.roles import role_of
from tfnb.views.pictures.subject import Subject

_LAYER_FAMILIES = ("convolution", "matrix")
_PREPARING_FAMILIES = ("weight", "shape", "quantization", "control")


def weight_subject(graph: Graph, name: str | None) -> Subject:
    """Returns the weight that a name stands for, or raises if it has none with a value."""
    node, *others = _weights_named(graph, name)
    weight = weight_of(graph, node)
    assert weight
    value = variables(graph).values.get(node.name) if weight.is_variable else weight.value
    if value is None:
        option = spelling.parameter("checkpoint", of="load")
        raise TfnbError(f"the variable {node.name!r} has no value; {option} gives it one")
    if value.size and weight.parameters and not value.has_values:
        raise TfnbError(f"the file holds no values for {node.name!r}")
    also = f"the layer also has {listing([other.name for other in others], limit=4)}"
    remark = also if name and others else ""
    array, role = value.numpy(), role_of(graph, node)
    if weight.quantization:
        array = weight.quantization.real(array)
        remark = "; ".join(
            filter(None, ["shown as the real numbers that its codes stand for", remark])
        )
    return Subject(array, node.name, role, dtype=value.dtype, remark=remark)


def _weights_named(graph: Graph, name: str | None) -> list[Node]:
    """Returns a weight by its own name, or those of an op or a layer, with the main one first."""
    if name is not None:
        name = name if name in graph else names.node_of(names.unquoted(name)).rstrip("/")
        if name in graph and weight_of(graph, graph[name]):
            return [graph[name]]
    nodes = walk.execution_order(walk.producers(graph))
    if name is not None:
        scope = layer_outputs.full_name(graph, name)
        nodes = (
            [graph[name]] if name in graph else [n for n in nodes if names.is_within(n.name, scope)]
        )
        if not nodes:
            hint = suggestion(name, [s for n in graph for s in (n.name, *names.scopes_of(n.name))])
            raise MissingKeyError(f"no node or layer {name!r} in {graph.origin.label}{hint}")
    layers = (n for n in nodes if family(n.op) in _LAYER_FAMILIES or n.op in traits.LOOP_OPS)
    main = next((weight for layer in layers for weight in weights_read_by(graph, [layer])), None)
    if found := list(dict.fromkeys([*filter(None, [main]), *weights_read_by(graph, nodes)])):
        return found
    raise TfnbError(
        f"{graph.origin.label if name is None else repr(name)} has no weights; "
        f"{spelling.function('trace')} shows the values that a model computes"
    )


def weights_read_by(graph: Graph, readers: list[Node]) -> Iterator[Node]:
    """Yields the learnt weights that some nodes read, as they are or prepared, matrices first."""
    own = set(readers)

    def sources(node: Node) -> list[Node]:
        inputs = (
            node.inputs if node in own else node.inputs[: family(node.op) in _PREPARING_FAMILIES]
        )
        return [graph[name] for name in map(names.node_of, inputs) if name in graph]

    weights = ((node, weight_of(graph, node)) for node in walk.postorder(readers, sources))
    shapes = {node: w.shape.dims or () for node, w in weights if w and w.parameters}
    # A GRU's bias has two rows.
    yield from sorted(shapes, key=lambda node: sum((dim or 0) > 2 for dim in shapes[node]) < 2)
