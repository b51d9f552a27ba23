"""Finds the tensors that a user names. Every function, command and form asks here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from tfnb import spelling
from tfnb.core import names, ports, traits
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import MissingKeyError, TfnbError, listing, reworded, type_of, warn
from tfnb.model import boundary, layer_outputs, nested

# What a user gives: names in a list or with commas between them, and dimensions by name.
Names: TypeAlias = str | Iterable[str] | None
InputShapes: TypeAlias = Mapping[str, Shape | Sequence[int | None] | None]
# What the rest of the library takes.
ResolvedShapes: TypeAlias = Mapping[TensorId, Shape]


class Resolver:
    """Turns names into the tensors of one graph.

    A name is a key of the signature, or else `node` or `node:port`, or else a scope, which stands
    for what it computes last. Spaces and quotes around it are trimmed. Tensors come back spelt as
    they were given, since some formats record that.

    Attributes:
        signature: The one asked for, or else the default one, if the graph has any.
    """

    def __init__(self, graph: Graph, signature: str | None = None) -> None:
        self._graph = graph
        default = next(iter(graph.signatures.values()), None)
        self.signature = graph.signature(signature) if signature else default
        self._input_keys = self.signature.inputs if self.signature else {}
        self._output_keys = self.signature.outputs if self.signature else {}

    def input(self, name: str) -> str:
        """Returns the tensor that one name stands for when it is fed."""
        return self._find(name, self._input_keys)[1]

    def inputs(self, given: Names) -> list[str]:
        """Returns the tensors to feed. None means the signature's, or else the likely ones."""
        if given is None:
            specs = self._input_keys.values() if self.signature else boundary.inputs(self._graph)
            return [self._default(spec, "inputs") for spec in specs]
        return [self.input(name) for name in _with_parts(_name_list(given), self._input_keys)]

    def outputs(self, given: Names, *, allow_ops: bool = False) -> list[str]:
        """Returns the tensors to fetch, as `named_outputs` finds them."""
        return [tensor for _, tensor in self.named_outputs(given, allow_ops=allow_ops)]

    def named_outputs(self, given: Names, *, allow_ops: bool = False) -> list[tuple[str, str]]:
        """Returns the name of each output, with its tensor.

        With no names, whether as None or as an empty list, they are the signature's outputs or
        else the likely ones. `allow_ops` admits a node that has no outputs, such as a train step.
        """
        if wanted := _with_parts(_name_list(given), self._output_keys):
            for name in map(str, wanted):
                self._warn_if_reassigned(name)
            return [self._find(name, self._output_keys, allow_ops) for name in wanted]
        specs = self._output_keys or {spec.name: spec for spec in boundary.outputs(self._graph)}
        if not specs:
            which = spelling.parameter("outputs")
            raise TfnbError(f"{self._graph.origin.label} has no likely outputs; give {which}")
        return [(name, self._default(spec, "outputs", allow_ops)) for name, spec in specs.items()]

    def shapes(
        self, given: InputShapes | None, *, strict: bool = False, keep_batch: bool = False
    ) -> ResolvedShapes:
        """Returns the shapes that are given for some inputs, by tensor.

        One that its Placeholder would refuse gets a warning, or with `strict` is an error.
        With `keep_batch`, a Placeholder's fixed batch size takes the place of the given one.
        """
        if not isinstance(given, Mapping | None):
            raise TfnbError(f"input shapes are a dict by name, not {type_of(given)}")
        found = {}
        for name, dims in (given or {}).items():
            try:
                tensor, shape = names.split(self.input(name)), Shape.of(dims)
            except TfnbError as error:
                raise reworded(error, f"cannot set the shape of {name!r}: {error}") from None
            found[tensor], node = shape, self._graph[tensor[0]]
            if node.op not in traits.PLACEHOLDER_OPS or shape.dims is None:
                continue
            stated = boundary.stated_shape(self._graph, node)
            clash = f"input {name!r} is {stated} in the graph, so"
            advice = "" if self._graph.origin.lite else boundary.batch_advice(stated, shape.dims)
            if advice and keep_batch and stated.dims:
                found[tensor] = Shape((stated.dims[0], *shape.dims[1:]))
            elif stated.admits(shape.dims):
                if advice:
                    warn(f"{clash} its batch stays fixed although {shape} is given{advice}")
            elif strict:
                raise TfnbError(f"{clash} it cannot be {shape}{advice}")
            else:
                warn(f"{clash} TensorFlow would refuse {shape}; it is used all the same{advice}")
        return found

    def _warn_if_reassigned(self, name: str) -> None:
        """Warns if a name fetches an earlier value than the last that it was assigned."""
        if last := self._graph.origin.aliases.reassigned.get(name):
            warn(
                f"{name!r} is assigned more than once, and its last value is {last!r}; "
                f"this is the node {name!r}, which '{name}:0' names without a warning"
            )

    def _default(self, spec: TensorSpec, side: str, allow_ops: bool = False) -> str:
        """Returns a tensor that the user did not name, or raises if a rewrite has removed it."""
        if names.node_of(spec.name) not in self._graph:
            raise MissingKeyError(
                f"the signature's {side} include {spec.name!r}, which is no longer in the graph; "
                f"give {spelling.parameter(side)}"
            )
        return self._find(spec.name, {}, allow_ops)[1]

    def _find(
        self, name: str, keys: Mapping[str, TensorSpec], allow_ops: bool = False
    ) -> tuple[str, str]:
        """Returns a name without its quotes, and the tensor that it stands for."""
        graph = self._graph
        if not isinstance(name, str):
            raise TfnbError(f"a tensor's name is a string, not {type_of(name)}")
        if name not in keys and name not in graph:
            name = names.unquoted(name)
        tensor = keys[name].name if name in keys else unaliased(graph, name)
        if (
            name not in keys
            and tensor == name
            and name not in graph
            and (given := layer_outputs.of_scope(graph, layer_outputs.full_name(graph, name)))
        ):
            tensor, *rest = given
            if rest:
                warn(f"the scope {name!r} is taken as {tensor!r}; it also gives {listing(rest)}")
        if name in graph and names.node_of(tensor) != names.node_of(name):
            warn(
                f"{name!r} is taken as the signature's key for {tensor!r}; "
                f"write '{name}:0' for the node of that name"
            )
        if (node := names.node_of(tensor)) not in graph.by_name and node in graph:
            around = [nested.describe(holder) for holder, _ in nested.holders(graph, node)]
            raise TfnbError(
                f"{node!r} is inside {next(iter(around), 'a function')}, where it can be fetched "
                "but not fed or cut at; name one of that op's inputs or outputs"
            )
        if not (allow_ops and tensor in graph):
            try:
                ports.find(graph, tensor)
            except TfnbError as error:
                raise reworded(error, "\n".join([str(error), *self._hints(name, keys)])) from None
        return name, tensor

    def _hints(self, name: str, keys: Mapping[str, TensorSpec]) -> Iterator[str]:
        """Yields sentences on what else a user may have meant by a name that is not found."""
        origin = self._graph.origin
        if keys:
            yield f"The signature has {listing(list(keys))}."
        aliases = [*origin.aliases.tensors, *origin.aliases.constants]
        if aliases and not origin.lite:
            yield f"Its text also assigns {listing(aliases)}."
        for other, signature in self._graph.signatures.items():
            spec = signature.outputs.get(name) or signature.inputs.get(name)
            if spec and signature is not self.signature:
                yield f"In the signature {other!r}, {name!r} is {spec.name!r}."
        if (flattening := origin.flattening) and flattening.left_out:
            which = spelling.parameter("signature", of="load")
            yield f"This is {flattening.signature!r}; {which} picks {listing(flattening.left_out)}."


def unaliased(graph: Graph, name: str) -> str:
    """Returns the tensor that a name from the short notation stands for, if no node has it."""
    return name if names.node_of(name) in graph else graph.origin.aliases.tensor(name)


def _with_parts(given: list[str], keys: Mapping[str, TensorSpec]) -> list[str]:
    """Returns names with the key of each sparse or ragged tensor replaced by those of its parts."""

    def parts(name: str) -> list[str]:
        return [] if name in keys else [key for key in keys if key.rpartition(".")[0] == name != ""]

    return [part for name in given for part in parts(name) or [name]]


def _name_list(given: Names) -> list[str]:
    """Returns the names that a user gave as a list, without empty ones from a string."""
    if not isinstance(given, Iterable | None):
        raise TfnbError(f"names are a string or a list of strings, not {type_of(given)}")
    if isinstance(given, str):
        return [name for name in names.listed(given) if names.unquoted(name)]
    return [] if given is None else list(given)
