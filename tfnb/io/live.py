"""Takes graphs from a running TensorFlow by serialising them, without importing it."""

from typing import Any, Protocol, TypeAlias

from tfnb.errors import TfnbError, type_of

_KINDS = ("GraphDef", "MetaGraphDef", "SavedModel")


class _Message(Protocol):
    """A protobuf message, such as a GraphDef."""

    def SerializeToString(self) -> bytes: ...


class _Graph(Protocol):
    """A `tf.Graph`."""

    def as_graph_def(self) -> Any: ...


class _HasGraph(Protocol):
    """A concrete function or a session."""

    @property
    def graph(self) -> Any: ...


# A GraphDef, MetaGraphDef or SavedModel message; a `tf.Graph`; or a concrete function or session.
LiveModel: TypeAlias = _Message | _Graph | _HasGraph


def serialise(model: Any) -> tuple[str, bytes]:
    """Returns the kind of message that a live object is or holds, and its bytes."""
    kind = getattr(getattr(model, "DESCRIPTOR", None), "name", None)
    if kind in _KINDS:
        return kind, model.SerializeToString()
    # A graph has `as_graph_def`; a concrete function and a session have a `graph`.
    for graph in (model, getattr(model, "graph", None)):
        if graph is not None and hasattr(graph, "as_graph_def"):
            return "GraphDef", graph.as_graph_def().SerializeToString()
    if hasattr(model, "get_concrete_function"):
        hint = "pass `function.get_concrete_function(...)`, with example arguments"
    elif hasattr(model, "signatures"):
        hint = 'pass one of its signatures, such as `model.signatures["serving_default"]`'
    elif hasattr(model, "layers"):
        hint = "pass `tf.function(model).get_concrete_function(example_input)`"
    elif hasattr(model, "result"):
        hint = "pass its `result()`"
    else:
        hint = "pass a path, bytes, a GraphDef, a tf.Graph or a concrete function"
    raise TfnbError(f"cannot read a graph from {type_of(model)}; {hint}")
