"""Passes that set where a graph begins and ends."""

from functools import cache, partial

from tfnb.core import edits, frames, names, op_table, traits
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, suggestion, warn
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import ports_read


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
    is only one of the outputs that are needed of its node.
    """
    if any(len(values) not in (0, len(name)) for values in (type_for_name, shape_for_name)):
        raise TfnbError("each `name` needs its own type_for_name and shape_for_name")
    told = [names.plain(tensor) for tensor in name]
    if strange := [tensor for tensor in told if tensor not in context.inputs]:
        hint = suggestion(strange[0], context.inputs)
        raise TfnbError(f"name={strange[0]} is not among the inputs{hint}")
    dtypes, shapes = (dict(zip(told, v, strict=False)) for v in (type_for_name, shape_for_name))
    outputs = [*map(names.node_of, context.outputs), *context.initializers]
    needed = edits.ancestors(graph, outputs, context.fed)
    # A Placeholder that is fed waits for nothing.
    fed = context.fed
    part = (n.replace(control_inputs=()) if n.name in fed else n for n in graph if n.name in needed)
    editor, inferred = Editor(graph.with_nodes(part)), cache(partial(context.infer, graph))
    is_reshaped = False
    looped, renamed = frames.nodes_in_loops(graph), {}
    for node in (node for node in editor if node.name in fed and node.op != "Placeholder"):
        if node.name in looped:
            raise TfnbError(f"the input {node.name!r} is inside a loop, where nothing can be fed")
        wanted = [names.split(t)[1] for t in context.outputs if names.node_of(t) == node.name]
        moved = {}
        for port in sorted({0, *wanted, *ports_read(editor, node.name)}):
            tensor = names.join(node.name, port)
            if port and (tensor not in context.inputs or port in wanted):
                raise TfnbError(f"the outputs need {tensor!r}, but only a part of that node is fed")
            info = inferred()[tensor]
            attrs = _placeholder_attrs(
                info, tensor, dtypes.get(tensor, type), shapes.get(tensor, shape)
            )
            is_reshaped |= attrs["shape"] != Shape(info.dims)
            new_name = editor.unique_name(f"{node.name}_{port}") if port else node.name
            moved[port] = renamed[tensor] = editor.put(Node(new_name, "Placeholder", (), attrs))
            if port:
                warn(f"the input {tensor!r} is now the Placeholder {new_name!r}")
        editor.redirect(node.name, moved)
    context.inputs = tuple(renamed.get(tensor, tensor) for tensor in context.inputs)
    result = edits.prune(editor.graph(), outputs)
    # TensorFlow refuses a graph whose noted shapes contradict its inputs.
    return result.with_nodes(map(without_noted_shapes, result)) if is_reshaped else result


def without_noted_shapes(node: Node) -> Node:
    """Returns a node without its `_output_shapes`.

    Of an unknown op or an input, the noted shapes are all we have, so those stay.
    """
    is_only_source = node.op in traits.INPUT_OPS or not op_table.find_signature(node.op)
    return node if is_only_source else node.without("_output_shapes")


def _placeholder_attrs(
    info: TensorInfo, tensor: str, dtype: str | None, shape: str | None
) -> dict[str, object]:
    """Returns the `dtype` and `shape` attributes of the Placeholder for an input.

    A shape may differ from the inferred one, since many networks take any size.
    """
    wanted = info.dtype if dtype is None else DType.parse(dtype)
    if wanted is None:
        raise TfnbError(f"the dtype of {tensor!r} is unknown; give it, as in type=float")
    if info.dtype not in (None, wanted):
        raise TfnbError(f"the nodes that read {tensor!r} take {info.dtype}, not {wanted}")
    return {"dtype": wanted, "shape": Shape(info.dims) if shape is None else Shape.parse(shape)}


def set_input_shapes(graph: Graph, context: PassContext) -> Graph:
    """Writes the given input shapes into the Placeholders, so that fold_constants can use them.

    Other nodes stay as they are. It raises if the shapes contradict the graph.
    """
    inferred = context.infer(graph)
    inferred.raise_clash()

    def set_shape(node: Node) -> Node:
        shape = Shape(inferred[node.name].dims)
        is_given = node.op == "Placeholder" and (node.name, 0) in context.input_shapes
        if not is_given or shape == node.attrs.get("shape"):
            return node
        return node.replace(attrs={"shape": shape}).without("_output_shapes")

    return graph.with_nodes(map(set_shape, graph))
