"""Opens a graph, whatever it is kept in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from tfnb.core import limits
from tfnb.core.graph import Graph
from tfnb.core.origin import Origin
from tfnb.errors import TfnbError, warn
from tfnb.io import live, proto_text
from tfnb.io.checkpoint.api import Values, load_checkpoint
from tfnb.io.formats import binary, readers
from tfnb.io.formats.messages import graphs_in
from tfnb.io.source import Source
from tfnb.model.flat import flat_model
from tfnb.model.lookup import GraphWithViews

# Anything that `load` takes.
Model: TypeAlias = Graph | str | os.PathLike[str] | bytes | bytearray | memoryview | live.LiveModel
Tags: TypeAlias = str | Iterable[str] | None


def load(
    model: Model,
    *,
    tags: Tags = None,
    index: int = 0,
    checkpoint: Values | None = None,
    signature: str | None = None,
) -> Graph:
    """Opens a model. Its content tells what kind it is, not its name.

    A graph that TensorFlow would refuse still loads; `check` lists what is wrong with it. The
    graph keeps its variables and assets as they are now, whatever is saved in their place later.

    Args:
        model: A path or the bytes of a GraphDef, MetaGraphDef or SavedModel (binary or text) or of
            a TensorBoard event file; a TensorFlow.js graph model; a folder or an archive that holds
            one; the name of an example; or a live GraphDef, `tf.Graph` or concrete function. A
            `Graph` is returned as it is.
        tags: Picks one of a SavedModel's graphs, as in `"serve,gpu"`.
        index: Picks one of a log's graphs: newest file first, then as logged; -1 is the last.
        checkpoint: Values for its variables: anything that `load_checkpoint` takes. A SavedModel or
            a `.meta` file finds its own.
        signature: Gives what this signature computes as one flat graph, with its calls inlined and
            its variables, tables and assets bound. A saved function's Python name works too.

    Returns:
        The graph as it is stored or, with `signature`, the flat model.

    Raises:
        TfnbError: The file is missing, damaged or of another kind, or has no graph with those
            tags, that index or that signature.

    Example:
        >>> import tfnb
        >>> tfnb.load("digits")
        <Graph of 49 nodes, 0 functions>
    """
    if isinstance(model, GraphWithViews):
        model = model.stored
    if isinstance(model, Graph) and tags is None:
        graph = model
    else:
        graph = _pick(_graphs(model, index), tags)
    if checkpoint is not None:
        graph = graph.with_origin(checkpoint=load_checkpoint(checkpoint))
    return graph if signature is None else flat_model(graph, signature)


def _is_bare_name(model: str) -> bool:
    """Returns whether a string may name an example. A file or checkpoint of that name wins."""
    return model.isidentifier() and not any(map(os.path.exists, (model, f"{model}.meta")))


def _graphs(model: Model, index: int) -> list[Graph]:
    """Returns all the graphs that a model holds, for its tags to pick from."""
    if isinstance(model, Graph):
        return [model.siblings.get(at, model) for at in range(len(model.siblings) + 1)]
    if isinstance(model, bytes | bytearray | memoryview):
        return readers.read(Source.of(bytes(model), "the data"), index)
    if isinstance(model, str) and ("\n" in model or "\0" in model):
        raise TfnbError("`load` takes a path; use `tfnb.parse` for the text of a graph")
    if isinstance(model, str) and _is_bare_name(model):
        from tfnb import examples

        if model in examples.NAMES:
            return [examples.example(model)]
        return readers.read_path(Path(model), index, other_names=examples.NAMES)
    if isinstance(model, str | os.PathLike):
        return readers.read_path(Path(os.path.expanduser(model)), index)
    kind, data = live.serialise(model)
    return binary.read_as(Source.of(data, "the graph"), kind, Origin(kind))


def from_text(content: str, variables: Mapping[str, Any], label: str, first_line: int = 1) -> Graph:
    """Reads a graph in protobuf's text format, or in the short notation."""
    limits.TEXT_BYTES.check(len(content), label)
    if proto_text.starts_with_field(content):
        kind = proto_text.kind_of(content) or "GraphDef"
        message = proto_text.parse(content, kind, label, first_line)
        graph = _pick(graphs_in(message, Origin(kind, label, is_text=True)), None)
    else:
        from tfnb.io import notation

        graph = notation.read(content, variables, label, first_line)
    if not graph.nodes and not graph.library:
        example = "`x = Placeholder(dtype=float32)`, or `node { name: ... op: ... }`"
        raise TfnbError(f"{label} has no nodes; write {example}")
    return graph


def _pick(graphs: list[Graph], tags: Tags) -> Graph:
    """Returns the graph that has the tags, with the others as its siblings."""
    origin = graphs[0].origin
    offered = " or ".join(repr(",".join(graph.tags)) for graph in graphs)
    if tags is None:
        # Fewest tags first, so that "serve" wins over "serve,gpu".
        chosen = min(graphs, key=lambda graph: ("serve" not in graph.tags, len(graph.tags)))
        if len(graphs) > 1:
            warn(f"{origin.label} has tags {offered}; this is {','.join(chosen.tags)!r}")
    else:
        wanted = {tag.strip() for tag in (tags.split(",") if isinstance(tags, str) else tags)}
        matching = [graph for graph in graphs if set(graph.tags) == wanted]
        if not matching:
            has = f"its tags are {offered}" if any(g.tags for g in graphs) else "it has no tags"
            raise TfnbError(
                f"no graph tagged {','.join(sorted(wanted))!r} in {origin.label}; {has}"
            )
        chosen = matching[0]
    if len(graphs) == 1:
        return chosen
    others = {index: graph for index, graph in enumerate(graphs) if graph is not chosen}
    return Graph(chosen.nodes, chosen.library, chosen.rest, chosen.origin, others)


def parse(text: str, variables: Mapping[str, Any] | None = None) -> Graph:
    """Reads a graph from a string, in protobuf's text format or in the short notation.

    Args:
        text: The graph. The notation has lines like `y = Relu(x)`, and is never executed.
        variables: The arrays, dtypes and other plain values that the notation may name.

    Returns:
        The graph.

    Raises:
        TfnbError: The text has a mistake. The message points at it.

    Example:
        >>> import tfnb
        >>> tfnb.parse("y = Mul(Placeholder(dtype=float32), k)", {"k": 2}).nodes[1:]
        (<Node k = Const()>, <Node y = Mul(Placeholder, k)>)
        >>> tfnb.parse('node { name: "x" op: "Placeholder" }')
        <Graph of 1 node, 0 functions>
    """
    return from_text(text, variables or {}, "the text")
