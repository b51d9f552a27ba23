"""`show`, which draws a weight or an array without running anything."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tfnb import spelling
from tfnb.analysis.weights import weight_of
from tfnb.core import names, walk
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import MissingKeyError, TfnbError, listing, suggestion, type_of
from tfnb.io.class_names import ClassNames, load_class_names
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.model.variables import variables
from tfnb.runtime.feeds import as_array
from tfnb.tracing.api import Trace
from tfnb.views.families import family
from tfnb.views.pictures.plot import TensorPlot
from tfnb.views.pictures.subject import Role, Subject

_LAYER_FAMILIES = ("convolution", "matrix")
_PREPARING_FAMILIES = ("weight", "shape", "quantization", "control")


def show(
    source: Model | Array | Tensor | Trace,
    name: str | None = None,
    *,
    kind: str | None = None,
    sample: int | None = None,
    channel: int | None = None,
    labels: ClassNames = None,
    signature: str | None = None,
) -> TensorPlot:
    """Draws one of a model's weights, or any array, in the way that suits it.

    It runs nothing. `tfnb.trace` gives the tensors that a model computes.

    Args:
        source: Anything that `load` takes, an array, or a `Trace` for its own `show`.
        name: A constant or a variable; or an op or a layer, for its weights. By default, the
            model's first layer.
        kind: Another picture than the one that suits it: `numbers`, `image`, `feature maps`,
            `attention`, `heat map`, `spectrogram`, `waveform`, `classes`, `mask` or `kernels`.
        sample: Which example of the batch.
        channel: One channel or filter to show large, in place of them all.
        labels: The classes' names: a list, or a text file with one on each line.
        signature: Which of a SavedModel's.

    Returns:
        A `TensorPlot`, which a notebook shows and `save` writes.

    Raises:
        TfnbError: The name has no weight, or there is no such kind, sample or channel.

    Example:
        >>> import tfnb
        >>> tfnb.show("digits", "conv_1").kind
        'kernels'
    """
    if isinstance(source, Trace):
        return source.show(name, kind=kind, sample=sample, channel=channel, labels=labels)
    if isinstance(source, Tensor | list | tuple | int | float) or hasattr(source, "__array__"):
        subject = Subject(_as_array(source), name or "")
    else:
        subject = weight_subject(usual_model(load(source), signature), name)
    return TensorPlot(replace(subject, labels=load_class_names(labels)), kind, sample, channel)


def _as_array(source: Any) -> Array:
    array = as_array(source, None)
    if array.dtype == object and not all(isinstance(item, bytes) for item in np.ravel(array)):
        raise TfnbError(f"cannot show {type_of(source)}, which holds more than numbers or text")
    return array


def weight_subject(graph: Graph, name: str | None) -> Subject:
    """Returns the weight that a name stands for, or raises if it has none with a value."""
    node = _weight_node(graph, name)
    weight = weight_of(graph, node)
    assert weight
    value = variables(graph).values.get(node.name) if weight.is_variable else weight.value
    if value is None:
        option = spelling.parameter("checkpoint", of="load")
        raise TfnbError(f"the variable {node.name!r} has no value; {option} gives it one")
    if value.size and weight.parameters and not value.has_values:
        raise TfnbError(f"the file holds no values for {node.name!r}")
    return Subject(value.numpy(), node.name, Role.WEIGHT, dtype=value.dtype)


def _weight_node(graph: Graph, name: str | None) -> Node:
    """Returns a weight by its own name, or the largest that an op or a layer reads."""
    nodes = list(graph)
    if name is not None:
        name = name if name in graph else names.node_of(names.unquoted(name)).rstrip("/")
        nodes = [graph[name]] if name in graph else _in_scope(graph, name)
        if len(nodes) == 1 and weight_of(graph, nodes[0]):
            return nodes[0]
    layers = [node for node in nodes if family(node.op) in _LAYER_FAMILIES]
    for readers in [[layer] for layer in layers] + [nodes]:
        if found := weight_read_by(graph, readers):
            return found
    raise TfnbError(
        f"{graph.origin.label if name is None else repr(name)} has no weights; "
        f"{spelling.function('trace')} shows the values that a model computes"
    )


def _in_scope(graph: Graph, scope: str) -> list[Node]:
    """Returns the nodes in a scope, which the end of its name may stand for."""
    scopes = dict.fromkeys(found for node in graph for found in names.scopes_of(node.name))
    meant = [scope] if scope in scopes else [s for s in scopes if s.endswith(f"/{scope}")]
    if not meant:
        hint = suggestion(scope, [*graph.by_name, *scopes])
        raise MissingKeyError(f"no node or layer {scope!r} in {graph.origin.label}{hint}")
    if meant[1:]:
        raise TfnbError(f"{scope!r} may be {listing(meant)}; give more of its name")
    return [node for node in graph if names.is_within(node.name, meant[0])]


def weight_read_by(graph: Graph, readers: list[Node]) -> Node | None:
    """Returns the largest learnt weight that some nodes read, as it is or prepared, if any."""

    def sources(node: Node) -> list[Node]:
        is_open = node in readers or family(node.op) in _PREPARING_FAMILIES
        inputs = node.inputs if node in readers else node.inputs[:1]
        return [graph[n] for n in map(names.node_of, inputs if is_open else ()) if n in graph]

    weights = ((node, weight_of(graph, node)) for node in walk.postorder(readers, sources))
    sizes = {node: weight.parameters for node, weight in weights if weight and weight.parameters}
    return max(sizes, key=sizes.__getitem__, default=None)
