"""Completes the graphs of pickles that hold a model's path in place of its variables and assets."""

from dataclasses import replace

from tfnb.core.origin import Origin
from tfnb.io.formats.readers import with_neighbours


def completed(origin: Origin) -> Origin:
    """Returns an origin with the checkpoint and the side files that are at its path now."""
    if origin.path is None or origin.kind not in ("SavedModel", "MetaGraphDef"):
        return origin
    found = with_neighbours(origin, origin.path)
    return replace(
        origin,
        checkpoint=found.checkpoint if origin.checkpoint is None else origin.checkpoint,
        files=found.files if origin.files is None else origin.files,
    )
