"""Passes that set where a graph begins and ends."""

from dataclasses import replace
from functools import cache, partial

from tfnb.core import edits, frames, names, traits
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, suggestion, warn
from tfnb.model import boundary, initializers
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.editing.references import without_noted_shapes
from tfnb.rewrite.pipeline.context import PassContext


def strip_unused_nodes(
    graph: Graph,
    context: PassContext,
    *,
    type: str | None = None,
    shape: str | None = None,
    name: tuple[str, ...] = (),
    type_for_name: tuple[str, ...] = (),
    shape_for_name: tuple[str, ...] = (),
) -> Graph:
    """Keeps what the outputs need, and makes a Placeholder of each input that is not one.

    It never declines. It raises if an input is inside a loop, has an unknown or a wrong dtype, or
    is the first output of a node whose other outputs are needed and not fed.
    """
    if any(len(values) not in (0, len(name)) for values in (type_for_name, shape_for_name)):
        raise TfnbError("each `name` needs its own type_for_name and shape_for_name")
    told = [names.plain(tensor) for tensor in name]
    if strange := [tensor for tensor in told if tensor not in context.inputs]:
        hint = suggestion(strange[0], context.inputs)
        raise TfnbError(f"name={strange[0]} is not among the inputs{hint}")
    dtypes, shapes = (dict(zip(told, v, strict=False)) for v in (type_for_name, shape_for_name))
    fed, fetched = set(context.inputs), set(map(names.plain, context.outputs))
    part = _needed_part(graph, context)
    editor, inferred = Editor(part), cache(partial(context.infer, graph))
    editor.unique_name.taken.update(fed)
    inputs = [tensor for node in part for tensor in node.inputs]
    read = fetched.union(names.plain(t) for t in inputs if t in fed or ":" in t)
    if lost := sorted(tensor for tensor in read - fed if names.node_of(tensor) in fed):
        raise TfnbError(f"the outputs need {lost[0]!r}, but only a part of that node is fed")
    is_reshaped, looped, renamed = False, frames.nodes_in_loops(graph), {}
    for tensor in dict.fromkeys(context.inputs):
        source, port = names.split(tensor)
        # An unread input gets its new name too, or later passes would take its node for fed.
        new_name = renamed[tensor] = editor.unique_name(f"{source}_{port}") if port else source
        is_needed = tensor in read if port else source in part
        if is_needed and graph[source].op == "Placeholder":
            _warn_of_unused_shape(graph, graph[source], shapes.get(tensor, shape))
        if not is_needed or graph[source].op == "Placeholder":
            continue
        if source in looped:
            raise TfnbError(f"the input {tensor!r} is inside a loop, where nothing can be fed")
        if port and tensor in fetched:
            raise TfnbError(f"{tensor!r} is an input, so it loses its name and cannot be an output")
        info = inferred()[tensor]
        attrs = _placeholder_attrs(
            info, tensor, dtypes.get(tensor, type), shapes.get(tensor, shape)
        )
        is_reshaped |= attrs["shape"] != Shape(info.dims)
        editor.put(Node(new_name, "Placeholder", (), attrs))
        if port:
            editor.redirect(source, {port: new_name})
            warn(f"the input {tensor!r} is now the Placeholder {new_name!r}")
    context.inputs = tuple(renamed[tensor] for tensor in context.inputs)
    result = edits.clean_up(editor.graph())
    # TensorFlow refuses a graph whose noted shapes contradict its inputs.
    return result.with_nodes(map(without_noted_shapes, result)) if is_reshaped else result


def _warn_of_unused_shape(graph: Graph, node: Node, shape: str | None) -> None:
    """Warns if a Placeholder, which stays as it is, was meant to get another batch size."""
    stated = boundary.stated_shape(graph, node)
    if shape is not None and (advice := boundary.batch_advice(stated, Shape.parse(shape).dims)):
        warn(f"{node.name!r} is a Placeholder already, so it stays {stated}{advice}")


def _needed_part(graph: Graph, context: PassContext) -> Graph:
    """Returns the nodes that the outputs need, as far back as the input tensors.

    A node whose first output is fed loses its edges. One of which only later outputs are fed still
    has to compute any other that is read.
    """
    fed = set(context.inputs)
    later_ports = {(name, port) for name, port in map(names.split, fed) if port}
    cut = graph
    if later_ports:
        cut = graph.with_nodes(
            node.replace(inputs=[t for t in node.inputs if names.split(t) not in later_ports])
            for node in graph
        )
    needed = edits.ancestors(cut, map(names.node_of, context.outputs), fed)
    computed = [node for node in graph if node.name in needed and node.name not in fed]
    filling = initializers.needed_by(graph, computed)
    needed |= edits.ancestors(cut, (node.name for node in filling), fed)
    part = (
        node.replace(inputs=(), control_inputs=()) if node.name in fed and node.sources else node
        for node in graph
        if node.name in needed
    )
    return edits.updated(graph, part)


def _placeholder_attrs(
    info: TensorInfo, tensor: str, dtype: str | None, shape: str | None
) -> dict[str, object]:
    """Returns the `dtype` and `shape` attributes of the Placeholder for an input.

    A shape may differ from the inferred one, since many networks take any size.
    """
    wanted = info.dtype if dtype is None else DType.parse(dtype)
    if wanted is None:
        how = "the pass strip_unused_nodes(type=float) can give it"
        raise TfnbError(f"the dtype of {tensor!r} is unknown; {how}")
    if info.dtype not in (None, wanted):
        raise TfnbError(f"the nodes that read {tensor!r} take {info.dtype}, not {wanted}")
    return {"dtype": wanted, "shape": Shape(info.dims) if shape is None else Shape.parse(shape)}


def set_input_shapes(graph: Graph, context: PassContext) -> Graph:
    """Writes the given input shapes into the Placeholders, so that fold_constants can use them.

    Other nodes stay as they are. It raises if the shapes contradict the graph.
    """
    inferred = context.infer(graph)
    for (name, _), shape in context.input_shapes.items():
        if name in inferred.clashes and graph[name].op in traits.PLACEHOLDER_OPS:
            advice = boundary.batch_advice(boundary.stated_shape(graph, graph[name]), shape.dims)
            raise TfnbError(f"{name!r} in {graph.origin.label} {inferred.clashes[name]}{advice}")
    if tie := _tie_to_one_row(graph, context):
        if inferred.clashes:
            raise TfnbError(tie)
        warn(tie)
    inferred.raise_clash()

    def set_shape(node: Node) -> Node:
        shape = Shape(inferred[node.name].dims)
        is_given = node.op == "Placeholder" and (node.name, 0) in context.input_shapes
        if not is_given or shape == node.attrs.get("shape"):
            return node
        return node.replace(attrs={"shape": shape}).without("_output_shapes")

    return graph.with_nodes(map(set_shape, graph))


def _tie_to_one_row(graph: Graph, context: PassContext) -> str:
    """Returns a message if a node takes a batch of 1, and not the batch that is given."""
    given = {key: s.dims for key, s in context.input_shapes.items() if len(s.dims or ()) > 1}
    sizes = {dims[0] for dims in given.values() if dims}
    if len(sizes) != 1 or (size := sizes.pop()) == 1:
        return ""

    def clashes(rows: int) -> list[str]:
        shapes = {key: Shape((rows, *dims[1:])) for key, dims in given.items() if dims}
        trial = replace(context, input_shapes={**context.input_shapes, **shapes})
        return list(trial.infer(graph).clashes)

    # Of an input that is itself fixed, the user has been told already.
    if not (tied := clashes(size or 2)) or any(name in tied for name, _ in given) or clashes(1):
        return ""
    advice = boundary.batch_advice(Shape((1,)), (size,))
    return f"{tied[0]!r} ({graph[tied[0]].op}) is tied to a batch of 1{advice}"
