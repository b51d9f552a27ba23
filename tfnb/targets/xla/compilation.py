"""What tfcompile is given: a graph, and the feeds, fetches and variables of its config."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from google.protobuf import text_format

from tfnb import proto
from tfnb.analysis.inference import infer
from tfnb.core import names, traits
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError
from tfnb.model import boundary
from tfnb.model.choose import model_for
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.ops.dims import OpError, merge_shapes
from tfnb.runtime.plan import needed_nodes
from tfnb.targets.xla import cpp_names
from tfnb.targets.xla.variables import Variable, to_declare


class Feed(NamedTuple):
    """A tensor that the compiled class takes, with its name in C++ if it has one."""

    tensor: TensorId
    shape: Shape
    name: str = ""


class Fetch(NamedTuple):
    """A tensor that the compiled class gives, with its name in C++ if it has one."""

    tensor: TensorId
    name: str = ""


@dataclass(frozen=True)
class Compilation:
    """A graph with its ends. A feed's shape may still be open."""

    graph: Graph
    feeds: Sequence[Feed]
    fetches: Sequence[Fetch]

    @cached_property
    def shapes(self) -> dict[TensorId, Shape]:
        """The shape of each feed."""
        return {feed.tensor: feed.shape for feed in self.feeds}

    @cached_property
    def needed(self) -> list[Node]:
        """The nodes that compute the fetches from the feeds, in an order to run them."""
        return list(needed_nodes(self.graph, (f.tensor for f in self.fetches), self.shapes))

    @cached_property
    def unfed(self) -> list[Node]:
        """The Placeholders that the fetches need and that are not fed."""
        return list(filter(is_placeholder, self.needed))

    @cached_property
    def variables(self) -> list[Variable]:
        """The variables that its config declares."""
        return to_declare(self.graph, self.needed)

    def config(self, variables: Sequence[Variable] | None = None) -> str:
        """Returns the `tf2xla.Config` in text format, with its own variables or with others."""
        config = proto.Tf2XlaConfig()
        for tensor, shape, name in self.feeds:
            config.feed.add(id=_id(tensor), shape=shape.to_proto(), name=name)
        for tensor, name in self.fetches:
            config.fetch.add(id=_id(tensor), name=name)
        declared = self.variables if variables is None else variables
        in_cpp = cpp_names.distinct([variable.shared_name for variable in declared])
        for variable, name in zip(declared, in_cpp, strict=True):
            if variable.shape.size is None:
                raise TfnbError(
                    f"variable {variable.shared_name!r} has the open shape {variable.shape}, and "
                    "no saved value to take it from; tfcompile needs it fixed"
                )
            config.variable.add(
                node_name=variable.shared_name,
                name="" if name == variable.shared_name else name,
                shape=variable.shape.to_proto(),
                type=variable.dtype.number,
                readonly=variable.is_readonly,
            )
        return text_format.MessageToString(config, as_utf8=False)


def is_placeholder(node: Node) -> bool:
    """Returns whether a node is a Placeholder without a default, and so has to be fed."""
    return node.op in traits.PLACEHOLDER_OPS and not node.inputs


def resolve(
    stored: Graph,
    feeds: Names | InputShapes,
    fetches: Names,
    input_shapes: InputShapes | None,
    *,
    is_bundled: bool = False,
) -> Compilation:
    """Finds the ends that a user names. `NAME=TENSOR` gives one a name in C++.

    Feeds of None are the signature's inputs and the Placeholders, as far as the fetches need them.
    An end is otherwise named after its key in the signature, or in a bundle after its tensor.
    `input_shapes` may call a feed by the name that it is given here.
    """
    feeds, feed_labels = _unlabelled(feeds)
    wanted, fetch_labels = _unlabelled(fetches)
    if isinstance(input_shapes, Mapping):
        labelled = {text: name for name, text in feed_labels.items()}
        input_shapes = {labelled.get(name, name): dims for name, dims in input_shapes.items()}
    # A graph that is yet to be frozen will then have the flat model's names.
    is_final = not (is_bundled or any(node.op in traits.VARIABLE_OPS for node in stored))
    graph = model_for(stored, feeds, wanted, input_shapes, prefer_stored=is_final)
    resolver = Resolver(graph)
    signature = resolver.signature
    inputs, outputs = (signature.inputs, signature.outputs) if signature else ({}, {})
    if isinstance(feeds, Mapping):
        fed = dict(resolver.shapes(feeds, strict=True))
    else:
        fed = dict.fromkeys(map(names.split, resolver.inputs(feeds or ())), Shape(None))
    fed |= resolver.shapes(input_shapes, strict=True)
    if not (wanted or outputs or boundary.outputs(graph)):
        raise TfnbError(f"{graph.origin.label} has no likely outputs; name the tensors to fetch")
    fetched = resolver.named_outputs(wanted)
    if feeds is None:
        fed = _with_default_feeds(graph, fed, [names.split(t) for _, t in fetched], inputs)

    def label(tensor: TensorId, keys: Mapping[str, TensorSpec]) -> str:
        own = (key for key, spec in keys.items() if names.split(spec.name) == tensor)
        return next(own, names.join(*tensor) if is_bundled else "")

    stated = {names.split(resolver.input(name)): text for name, text in feed_labels.items()}
    feed_names = cpp_names.distinct(
        [label(tensor, inputs) for tensor in fed], [stated.get(tensor, "") for tensor in fed]
    )
    fetch_names = cpp_names.distinct(
        [name if name in outputs else label(names.split(t), outputs) for name, t in fetched],
        [fetch_labels.get(name, "") for name, _ in fetched],
    )
    return Compilation(
        graph,
        [
            Feed(tensor, _narrowed(graph, tensor, shape), name)
            for (tensor, shape), name in zip(fed.items(), feed_names, strict=True)
        ],
        [Fetch(names.split(t), name) for (_, t), name in zip(fetched, fetch_names, strict=True)],
    )


def _id(tensor: TensorId) -> dict[str, object]:
    return {"node_name": tensor[0], "output_index": tensor[1]}


def _unlabelled(given: Names | InputShapes) -> tuple[Names | InputShapes, dict[str, str]]:
    """Takes `NAME=` off each name. Returns the names in the same form, and those labels by name."""
    labels = {}

    def bare(name: str) -> str:
        if not isinstance(name, str) or "=" not in name:
            return name
        label, tensor = map(names.unquoted, name.split("=", 1))
        labels[tensor] = label
        return tensor

    if isinstance(given, Mapping):
        return {bare(name): dims for name, dims in given.items()}, labels
    if isinstance(given, Collection):
        return [name for name in map(bare, names.listed(given)) if name != ""], labels
    return given, labels


def _with_default_feeds(
    graph: Graph,
    given: Mapping[TensorId, Shape],
    fetches: Sequence[TensorId],
    inputs: Mapping[str, TensorSpec],
) -> dict[TensorId, Shape]:
    """Adds the signature's inputs and the Placeholders that the fetches need, in their order."""
    offered = [names.split(spec.name) for spec in inputs.values()]
    offered += [(node.name, 0) for node in graph if is_placeholder(node)]
    needed = needed_nodes(graph, fetches, [*offered, *given])
    used = {*fetches, *given, *(names.split(t) for node in needed for t in node.inputs)}
    used |= {(name, 0) for node in needed for name in node.control_inputs}
    return dict.fromkeys(filter(used.__contains__, offered), Shape(None)) | dict(given)


def _narrowed(graph: Graph, tensor: TensorId, given: Shape) -> Shape:
    """Returns what the graph and the user say of a feed's shape, or raises if they differ."""
    name, node = names.join(*tensor), graph[tensor[0]]
    if is_placeholder(node):
        known = boundary.stated_shape(graph, node)
    else:
        known = Shape(infer(graph).top[name].dims)
    try:
        return Shape(merge_shapes(known.dims, given.dims))
    except OpError:
        raise TfnbError(f"feed {name!r} is {known} in the graph, so it cannot be {given}") from None
