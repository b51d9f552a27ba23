"""What a `.tflite` file holds beside its nodes, and the guard that refuses such a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tfnb import spelling
from tfnb.core.node import Node
from tfnb.core.payload import Payload
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.errors import TfnbError

if TYPE_CHECKING:
    from tfnb.core.graph import Graph

KIND = "TensorFlow Lite model"


@dataclass(frozen=True)
class Entry:
    """A subgraph that can be run from outside: a signature's, or else the first.

    Attributes:
        subgraph: Its index in the file.
        nodes: Its nodes, in the order in which they run.
        tensors: The index in that subgraph of each tensor, by its name in the graph.
    """

    subgraph: int
    nodes: tuple[Node, ...]
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    tensors: Mapping[str, int]


@dataclass(frozen=True)
class LiteModel:
    """The part of a TensorFlow Lite model that is not in its graph. It is `graph.origin.lite`.

    Attributes:
        content: The whole file, for the interpreter.
        signatures: By name, with the default one first.
        entries: What each signature runs. A file that has none has one entry, named "".
        facts: What the file says of itself, as text by label.
        notes: Sentences about what the graph does not show.
    """

    content: Payload
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    entries: Mapping[str, Entry] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def entry(self) -> Entry:
        """What the default signature runs."""
        return next(iter(self.entries.values()))

    def only(self, signature: str) -> "LiteModel":
        """Returns the model with one of its signatures."""
        signatures, entries = self.signatures[signature], self.entries[signature]
        return replace(self, signatures={signature: signatures}, entries={signature: entries})

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (vars(self) | {"content": self.content.read()},)


def _unpickle(fields: dict[str, Any]) -> LiteModel:
    fields["content"] = Payload.of(0, [fields["content"]])
    return LiteModel(**fields)


def require_tensorflow(graph: "Graph") -> "Graph":
    """Returns a graph as it is, or raises if it is a TensorFlow Lite model."""
    if graph.origin.lite:
        works = ", ".join(map(spelling.function, ("summary", "diagram", "shapes", "run")))
        raise TfnbError(
            f"{graph.origin.label} is a {KIND}, and this needs a TensorFlow graph. Open or change "
            "the source, which is the model that it was converted from, and convert that again. "
            f"A .tflite file can be inspected, run and compared, with {works} and "
            f"{spelling.function('diff')}"
        )
    return graph
