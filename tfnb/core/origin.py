"""Where a graph came from, and what its file said about it."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfnb import proto
from tfnb.core.aliases import NO_ALIASES, Aliases
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.lite.model import LiteModel


@dataclass(frozen=True)
class Flattening:
    """What a flat model remembers of the stored graph that it was made from.

    Attributes:
        signature: The one that it computes, or None if the stored graph offers none.
        variable_keys: For each variable, each checkpoint key that the stored graph restores it
            from, with the part of that tensor that it is.
        table_keys: For each table that is restored, the checkpoint keys of its keys and values.
        otherwise_restored: The other resources that the stored graph restores.
        assets: The paths of the assets that it declares.
        left_out: The stored graph's signatures that it does not compute.
        stand_ins: The nodes that only keep the name of an inlined call.
        function_sources: For each function made for a loop or a branch, the one that it copies.
    """

    signature: str | None
    variable_keys: Mapping[str, Sequence[tuple[str, str]]]
    table_keys: Mapping[str, tuple[str, str]]
    otherwise_restored: frozenset[str]
    assets: frozenset[str]
    left_out: tuple[str, ...]
    stand_ins: frozenset[str]
    function_sources: Mapping[str, str]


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
        checkpoint: The values of its variables: those that were given, or else those that were
            saved beside it when it was loaded.
        files: A SavedModel's assets and other side files as they were then, by their paths in its
            folder.
        flattening: How it relates to the stored graph, if it is a flat model or was made from one.
        aliases: The names that its text in the short notation or its `.tflite` file gives to
            tensors, but that no node has.
        lite: The rest of its file if it is a TensorFlow Lite model, and else None.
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
    flattening: Flattening | None = None
    aliases: Aliases = NO_ALIASES
    lite: LiteModel | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled `Path` names its system's own class, which the other systems cannot make.
        return _unpickle, (vars(self) | {"path": self.path and str(self.path)},)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Reads a pickle of the kind that leaves a model's variables and assets at its path."""
        vars(self).update(state)
        vars(self).update(vars(importlib.import_module("tfnb.io.old_pickles").completed(self)))


def _unpickle(fields: dict[str, Any]) -> Origin:
    fields["path"] = fields["path"] and Path(fields["path"])
    return Origin(**fields)
