"""`save`, which writes a model to a file."""

from __future__ import annotations

import os
from pathlib import Path

from tfnb.io.formats import writers
from tfnb.model.load import Model, load


def save(model: Model, path: str | os.PathLike[str], *, text: bool | None = None) -> Path:
    """Writes a graph as a GraphDef. A failure leaves any file already there as it was.

    A graph that came in a MetaGraphDef or SavedModel keeps that wrapping, with its tags and
    signatures, if the file is named `*.meta`, `saved_model.pb` or `saved_model.pbtxt`. Variables'
    values are in separate files, which are not copied.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        path: The file to write.
        text: Whether to use text format. By default a name ending in `.pbtxt` does.

    Returns:
        The path that was written.

    Raises:
        TfnbError: The model cannot be loaded, or the file cannot be written.

    Example:
        >>> import tfnb
        >>> tfnb.save("tfadd", "sum.pbtxt").name
        'sum.pbtxt'
    """
    return writers.write(load(model), Path(os.path.expanduser(path)), text)
