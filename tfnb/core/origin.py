"""Where a graph came from, and what its file said about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfnb import proto
from tfnb.core.checkpoint import Checkpoint


@dataclass(frozen=True)
class Origin:
    """The file or object that a graph was read from.

    Attributes:
        kind: The format, such as `GraphDef`, `SavedModel` or `event file`. If tfnb writes it
            too, this is its writer's name.
        label: What messages call the graph.
        path: The file that holds it.
        size: That file's size in bytes.
        is_text: Whether it was in text format.
        meta: The MetaGraphDef around the graph, less the graph itself.
        saved_model: The SavedModel around that, less its meta graphs.
        logged: Its index among an event file's graphs, and how many there are.
        checkpoint: Values that were given for its variables, in place of any saved beside it.
        files: A SavedModel's assets and other side files by their paths in its folder, in place of
            those beside it.
    """

    kind: str = "GraphDef"
    label: str = "the graph"
    path: Path | None = None
    size: int | None = None
    is_text: bool = False
    meta: proto.Message | None = None
    saved_model: proto.Message | None = None
    logged: tuple[int, int] = (0, 1)
    checkpoint: Checkpoint | None = None
    files: Mapping[str, bytes] | None = None
