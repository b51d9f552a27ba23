"""Puts a graph inside one RemoteFusedGraphExecute node, and takes it out again."""

from __future__ import annotations

from dataclasses import replace

from tfnb import proto, spelling
from tfnb.core import names, remote
from tfnb.core.builder import PRODUCER
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, choices, listing, warn
from tfnb.model.load import Model, load
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.targets.hexagon import tensors as tensor_specs
from tfnb.targets.hexagon.readiness import assess
from tfnb.targets.hexagon.request import Request, request

NODE_NAME = "remote_fused_graph_execute_node"
EXECUTOR = "build_hexagon_remote_fused_graph_executor"
_MAX_LISTED = 12


def embed_graph(graph: Graph, wanted: Request, *, strict: bool, experimental: bool) -> Graph:
    """Returns a graph of the inputs and one node that holds the given graph.

    A node that the DSP would refuse causes a warning, or an error if `strict`.
    """
    if any(node.op == remote.OP for node in graph):
        undo = spelling.function("extract")
        raise TfnbError(f"{graph.origin.label} is rewritten already; {undo} undoes that")
    tensors = tensor_specs.inferred_specs(graph, wanted)
    readiness = assess(graph, wanted, tensors, experimental)
    lines = list(readiness.grouped_lines())
    if lines[_MAX_LISTED:]:
        rest, report = len(lines) - _MAX_LISTED, spelling.function("hexagon_readiness")
        lines[_MAX_LISTED:] = [f"and {rest:,} more; {report} lists them all"]
    said = "\n  ".join([f"{readiness.verdict}:", *lines])
    if strict and lines:
        raise TfnbError(said)
    tensors = tensor_specs.complete_specs(graph, wanted, tensors)
    if untyped := [name for name, specs in tensors.items() if not all(s.dtype for s in specs)]:
        raise TfnbError(f"the dtypes that {listing(untyped)} gives are unknown")
    if lines:
        warn(said)
    annotated = graph.with_nodes(
        node.replace(
            attrs={
                remote.DTYPES: tuple(spec.dtype for spec in tensors[node.name]),
                remote.SHAPES: tuple(spec.shape for spec in tensors[node.name]),
            }
        )
        for node in graph
    )
    outputs = tuple(
        replace(tensors[node][port], name=tensor)
        for tensor in wanted.outputs
        for node, port in [names.split(tensor)]
    )
    inputs = [
        Node(spec.name, "Placeholder", attrs={"dtype": spec.dtype, "shape": spec.shape})
        for spec in wanted.inputs
    ]
    attrs = {
        "Tinputs": tuple(spec.dtype for spec in wanted.inputs),
        "Toutputs": tuple(spec.dtype for spec in outputs),
        remote.INFO: remote.Remote(annotated, wanted.inputs, outputs, EXECUTOR).packed(),
    }
    fed = [node.name for node in inputs]
    # The attributes are in their final form. `Node` would read TensorFlow 1.15's op table for them.
    bare = proto.NodeDef(name=names.unique(NODE_NAME, fed), op=remote.OP, input=fed)
    fused = Node.from_proto(bare, attrs)
    # The new nodes are as TensorFlow 1.15 writes them, whatever wrote the graph inside.
    rest = proto.GraphDef(versions={"producer": PRODUCER}, library=graph.rest.library)
    return Graph([*inputs, fused], graph.library, rest, Origin(label=graph.origin.label))


def rewrite_quantized_stripped_model_for_hexagon(
    graph: Graph,
    context: PassContext,
    *,
    input_shape: dict[int, str],
    input_type: dict[int, str],
    strict: bool = False,
    experimental: bool = False,
) -> Graph:
    """Embeds the whole graph in one node for the DSP.

    `input_shape0` and `input_type0` describe the first input, and so on. It never declines: a node
    that the DSP would refuse causes a warning, or an error with `strict`.
    """
    inputs = context.inputs
    if beyond := [index for index in (*input_shape, *input_type) if index >= len(inputs)]:
        raise TfnbError(
            f"there is no input {beyond[0]}: they count from 0, and are {listing(inputs)}"
        )
    shapes = {names.split(inputs[index]): Shape.parse(text) for index, text in input_shape.items()}
    dtypes = {inputs[index]: text for index, text in input_type.items()}
    wanted = request(graph, inputs, context.outputs, {**context.input_shapes, **shapes}, dtypes)
    return embed_graph(graph, wanted, strict=strict, experimental=experimental)


def extract(model: Model, node: str | None = None) -> Graph:
    """Takes the graph out of a RemoteFusedGraphExecute node, which undoes `hexagon`.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        node: The node's name, where there are several.

    Returns:
        The graph as it was before the rewrite.

    Raises:
        TfnbError: The model cannot be loaded, or has no such node, or has several and none is
            named.

    Example:
        >>> import tfnb
        >>> embedded = tfnb.hexagon("digits_eight_bit", input_shapes={"image": [1, 8, 8, 1]})
        >>> len(tfnb.extract(embedded)) == len(tfnb.load("digits_eight_bit"))
        True
    """
    graph = load(model)
    found = {other.name: other for other in graph if other.op == remote.OP}
    if node is None and len(found) == 1:
        (node,) = found
    if node not in found:
        named = "" if node is None else f" named {node!r}"
        lack = "several" if found and node is None else "no"
        raise TfnbError(
            f"{graph.origin.label} has {lack} {remote.OP} nodes{named}{choices(node or '', found)}"
        )
    inner = remote.inside(found[node]).graph
    plain = inner.with_nodes(n.without(remote.DTYPES, remote.SHAPES) for n in inner)
    return plain.with_origin(label=f"the graph inside {graph.origin.label}")
