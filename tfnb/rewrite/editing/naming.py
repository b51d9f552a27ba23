"""Finds the nodes, tensors and scopes that an edit names, and works out what a renaming changes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from tfnb.analysis.inference import infer
from tfnb.core import edits, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.errors import MissingKeyError, TfnbError, listing, reworded, suggestion, type_of
from tfnb.model import layer_outputs, resources, signatures
from tfnb.model.resolver import unaliased
from tfnb.rewrite.editing import parts, references


class Layer(NamedTuple):
    """A node or a scope, by the tensor that it gives and those that it takes.

    `is_merging` says that a scope takes several tensors of the dtype that it gives.
    """

    output: str
    inputs: tuple[str, ...]
    is_scope: bool
    is_merging: bool = False


def tensor(graph: Graph, name: str) -> str:
    """Returns the tensor that a name stands for: its own, a signature's key, or a scope."""
    if (found := _exactly(graph, name)) is not None:
        return found
    scope = _scope(graph, name)
    given = layer_outputs.of_scope(graph, scope) or layer_outputs.in_functions(graph, scope)
    given = [t for t in given if graph[names.node_of(t)].op not in traits.VARIABLE_OPS]
    if len(given) > 1:
        raise TfnbError(f"the scope {scope!r} gives {listing(given)}; name one of them")
    if not given:
        raise _missing(graph, name)
    return given[0]


def _scope(graph: Graph, name: str) -> str:
    """Returns the scope that a name stands for, which may leave out a Keras model's own name."""
    return layer_outputs.full_name(graph, names.unquoted(name).rstrip("/"))


def node(graph: Graph, name: str, offered: Callable[[list[str]], list[str]] = list) -> str:
    """Returns the node that a name stands for, which is not that of a scope.

    The error for a scope lists the names that `offered` gives for its nodes.
    """
    if (found := _exactly(graph, name)) is not None:
        return names.node_of(found)
    if inside := _within(graph, name):
        inside = offered(inside) or inside
        raise MissingKeyError(f"{name!r} is a scope; name one of its nodes: {listing(inside)}")
    raise _missing(graph, name)


def layer(graph: Graph, name: str) -> Layer:
    """Returns a node, or a scope.

    A scope's inputs leave out weights. They are in the order in which its ops take them, but those
    of another dtype than its output, such as a mask or a shape, come last.
    """
    output = tensor(graph, name)
    part = parts.around(graph, output)
    if _exactly(graph, name) is not None:
        return Layer(output, part[names.node_of(output)].inputs, False)
    scope = _scope(graph, name) + "/"

    def read_by(tensor: str) -> Iterable[str]:
        inputs = part[names.node_of(tensor)].inputs
        return map(names.plain, inputs) if tensor.startswith(scope) else ()

    def is_data(tensor: str) -> bool:
        before = edits.ancestors(part, [names.node_of(tensor)])
        is_fed = any(part[name].op in traits.INPUT_OPS for name in before)
        return is_fed and not resources.is_handle(part, tensor)

    entering = (t for t in walk.postorder([output], read_by) if not t.startswith(scope))
    inputs = list(filter(is_data, entering))
    inferred = infer(part).top
    alike = [t for t in inputs if inferred[t].dtype == inferred[output].dtype]
    return Layer(output, (*alike, *(t for t in inputs if t not in alike)), True, len(alike) > 1)


def with_tensors(graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a text's keyword arguments, with a tensor for each string that stands for one.

    Any other string stays, since it may be an attribute's value.
    """

    def resolved(value: Any) -> Any:
        if isinstance(value, list) and all(type(item) is str for item in value):
            return [resolved(item) for item in value]
        with suppress(MissingKeyError):
            return tensor(graph, value) if type(value) is str else value
        return value

    return {key: resolved(value) for key, value in given.items()}


def tensors_in(graph: Graph, values: Iterable[Any]) -> Iterator[str]:
    """Yields the model's tensors that some keyword arguments name."""
    for value in values:
        for item in value if isinstance(value, list) else [value]:
            if type(item) is str and names.node_of(item) in graph:
                yield item


def other_names(graph: Graph) -> dict[str, str]:
    """Returns the tensor behind each signature's key and each alias that no node is called by."""
    specs = (
        s for sig in reversed(list(graph.signatures.values())) for s in (sig.outputs, sig.inputs)
    )
    keys = {key: names.plain(spec.name) for side in specs for key, spec in side.items()}
    aliases = {name: tensors[0] for name, tensors in graph.origin.aliases.tensors.items()}
    known = (aliases | keys).items()
    return {name: t for name, t in known if name not in graph and names.node_of(t) in graph}


def renaming(graph: Graph, old: str, new: str) -> Callable[[Graph], Graph]:
    """Returns what renames a node, a scope or a key, or raises if the new name will not do."""
    _require_text(old)
    _require_text(new)
    is_key = names.unquoted(old) in signatures.keys(graph)
    old, new = (names.unquoted(name).removesuffix(":0").rstrip("/") for name in (old, new))
    members = [*([old] if old in graph else []), *_within(graph, old)]
    if is_key and old not in graph:
        members = []  # Keras names an output after its layer, whose scope is another matter.
    elif not members:
        raise _missing(graph, old)
    new_names = {name: new + name[len(old) :] for name in members}
    if not new or (members and not names.is_valid(new)):
        raise TfnbError(
            f"{new!r} cannot name a node: use ASCII letters, digits and `_./-`, and start with a "
            "letter or a digit"
        )
    if taken := [name for name in new_names.values() if name in graph and name not in new_names]:
        raise TfnbError(f"there is already a node named {listing(taken)}")
    return lambda model: references.renamed(
        signatures.rekeyed(model, old, new) if is_key else model, new_names
    )


@contextmanager
def with_naming_hint(graph: Graph, text: str) -> Iterator[None]:
    """Adds to an error how to name a tensor, if a text has one in quotes or with a slash in it."""
    if not isinstance(text, str):
        raise TfnbError(f"new nodes are a string such as 'Mul(x, 2)', not {type_of(text)}")
    try:
        yield
    except TfnbError as error:
        spelt = re.findall(r"(?<=['\"])[\w./:-]+|[\w.]+/[\w./:-]+", text)
        known = (name for name in spelt if names.node_of(name) in graph or _within(graph, name))
        if not (name := next(known, None)):
            raise
        hint = f"To read the tensor {name!r}, call it `t` in the text and pass t={name!r}"
        raise reworded(error, f"{error}\n{hint}") from None


def _exactly(graph: Graph, name: str) -> str | None:
    """Returns the tensor with a name, key or alias, or None if there is none."""
    _require_text(name)
    name = name if name in graph else names.unquoted(name)
    found = other_names(graph).get(name) or unaliased(graph, name)
    if names.node_of(found) not in graph:
        return None
    if found not in graph:
        ports.find(graph, found)
    return names.plain(found)


def everything(graph: Graph) -> list[str]:
    """Returns the names of a model's nodes, with those in a flat model's functions."""
    return [*graph.by_name, *(graph.library.nodes_by_name if graph.origin.flattening else ())]


def _within(graph: Graph, scope: str) -> list[str]:
    return [name for name in everything(graph) if name.startswith(f"{scope}/")]


def _missing(graph: Graph, name: str) -> TfnbError:
    nodes = everything(graph)
    # Keras puts a layer's variables in a scope of their own, which is no layer.
    computing = (name for name in nodes if graph[name].op not in traits.VARIABLE_OPS)
    known = dict.fromkeys([*nodes, *other_names(graph), *map(names.scope_of, computing)])
    hint = suggestion(name, filter(None, known))
    return MissingKeyError(f"no node or scope {name!r} in {graph.origin.label}{hint}")


def _require_text(name: object) -> None:
    if not isinstance(name, str):
        raise TfnbError(f"a name is a string, not {type_of(name)}")
