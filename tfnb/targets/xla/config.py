"""The `tf2xla.Config` that tells tfcompile a graph's feeds and fetches."""

from __future__ import annotations

from collections.abc import Mapping

from google.protobuf import text_format

from tfnb import proto
from tfnb.analysis import shape_advice
from tfnb.analysis.inference import infer
from tfnb.core import names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.display import Text
from tfnb.errors import TfnbError, listing
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver


def tfcompile_config(
    model: Model,
    feeds: Names | InputShapes,
    fetches: Names,
    *,
    input_shapes: InputShapes | None = None,
) -> str:
    """Writes the `tf2xla.Config` that tfcompile needs beside a graph.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        feeds: Tensor names or signature keys, or a dict that gives their shapes. A shape that the
            graph fixes may be None.
        fetches: Tensor names or signature keys. With none, the signature's or the likely ones.
        input_shapes: Shapes by name. These tensors are fed too.

    Returns:
        The config in text format.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, a needed Placeholder is not
            fed, or a feed's shape is not fixed.

    Example:
        >>> import tfnb
        >>> print(tfnb.tfcompile_config("tfadd", [], "x_y_sum"), end="")
        fetch {
          id {
            node_name: "x_y_sum"
          }
        }
    """
    stored = load(model)
    # A graph with variables is compiled once it is frozen, when it has the flat model's names.
    is_frozen = not any(node.op in traits.VARIABLE_OPS for node in stored)
    graph = model_for(stored, feeds, fetches, input_shapes, prefer_stored=is_frozen)
    resolver = Resolver(graph)
    if isinstance(feeds, Mapping):
        fed = dict(resolver.shapes(feeds, strict=True))
    else:
        fed = dict.fromkeys(map(names.split, resolver.inputs(feeds)), Shape(None))
    fed |= resolver.shapes(input_shapes, strict=True)
    wanted = [names.split(tensor) for tensor in resolver.outputs(fetches)]
    _require_fed(graph, set(fed), wanted)
    config = proto.Tf2XlaConfig()
    for (node, port), given in fed.items():
        shape = _fixed_shape(graph, node, port, given).to_proto()
        config.feed.add(id={"node_name": node, "output_index": port}, shape=shape)
    for node, port in wanted:
        config.fetch.add(id={"node_name": node, "output_index": port})
    return Text(text_format.MessageToString(config, as_utf8=False))


def _require_fed(graph: Graph, fed: set[tuple[str, int]], wanted: list[tuple[str, int]]) -> None:
    """Raises if the fetches need a Placeholder that is not fed."""

    def sources(name: str) -> list[str]:
        node = graph[name]
        read = [tensor for tensor in map(names.split, node.inputs) if tensor not in fed]
        return [*(source for source, _ in read), *node.control_inputs]

    needed = walk.reachable((tensor[0] for tensor in wanted if tensor not in fed), sources)
    unfed = [
        node.name
        for node in graph
        if node.name in needed and (node.name, 0) not in fed
        if node.op in ("Placeholder", "PlaceholderV2")
    ]
    if unfed:
        raise TfnbError(f"the fetches need Placeholder {listing(unfed)}, which is not fed")


def _fixed_shape(graph: Graph, name: str, port: int, given: Shape) -> Shape:
    """Returns a feed's full shape, or raises if it is unknown or contradicts the graph."""
    tensor = names.join(name, port)
    known = Shape(infer(graph).top[tensor].dims)
    shape = known if given.dims is None else given
    if shape.dims is not None and not known.admits(shape.dims):
        raise TfnbError(f"feed {tensor!r} is {known} in the graph, so it cannot be {shape}")
    if shape.dims is not None and None not in shape.dims:
        return shape
    if shape.dims is None:
        unknown = f"the shape of feed {tensor!r}"
    else:
        unknown = f"dimension {shape.dims.index(None)} of feed {tensor!r} ({shape})"
    raise TfnbError(
        f"{unknown} is unknown; tfcompile needs it fixed, so give the shape"
        + shape_advice.advice(graph, tensor, {(name, port): shape})
    )
