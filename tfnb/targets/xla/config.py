"""The `tf2xla.Config` that tells tfcompile a graph's feeds and fetches."""

from collections.abc import Iterable, Mapping, Sequence

from google.protobuf import text_format

from tfnb import proto
from tfnb.analysis.inference import infer
from tfnb.core import names, ports, walk
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.display import Text
from tfnb.errors import TfnbError, listing
from tfnb.io.load import Model, load

Feeds = Mapping[str, Sequence[int] | None] | Iterable[str]


def tfcompile_config(model: Model, feeds: Feeds, fetches: Iterable[str]) -> str:
    """Returns the text of the config that tfcompile needs beside a graph.

    Args:
        model: A `Graph`, or anything `load` takes.
        feeds: Tensor names, or a dict that gives their shapes. A shape that the graph fixes may
            be None.
        fetches: Tensor names.
    """
    graph = load(model)
    shapes = feeds if isinstance(feeds, Mapping) else dict.fromkeys(names.listed(feeds))
    fed = {ports.find(graph, name): shape for name, shape in shapes.items()}
    wanted = [ports.find(graph, name) for name in names.listed(fetches)]
    if not wanted:
        raise TfnbError("tfcompile needs at least one fetch")
    _require_fed(graph, set(fed), wanted)
    config = proto.Tf2XlaConfig()
    for (node, port), given in fed.items():
        shape = _fixed_shape(graph, node, port, given).to_proto()
        config.feed.add(id={"node_name": node, "output_index": port}, shape=shape)
    for node, port in wanted:
        config.fetch.add(id={"node_name": node, "output_index": port})
    return Text(text_format.MessageToString(config, as_utf8=False))


def _require_fed(graph: Graph, fed: set[tuple[str, int]], wanted: list[tuple[str, int]]) -> None:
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


def _fixed_shape(graph: Graph, name: str, port: int, given: Sequence[int] | None) -> Shape:
    tensor = names.join(name, port)
    known = Shape(infer(graph).top[tensor].dims)
    shape = known if given is None else Shape.of(given)
    cure = f"; tfcompile needs it fixed, so give the shape, as in --input_shape {tensor}=1,4"
    if shape.dims is None:
        raise TfnbError(f"the shape of feed {tensor!r} is unknown{cure}")
    if not known.admits(shape.dims):
        raise TfnbError(f"feed {tensor!r} is {known} in the graph, so it cannot be {shape}")
    if None in shape.dims:
        at = shape.dims.index(None)
        raise TfnbError(f"dimension {at} of feed {tensor!r} ({shape}) is unknown{cure}")
    return shape
