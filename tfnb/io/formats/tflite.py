"""Reads TensorFlow Lite's `.tflite` files."""

from tfnb.core.graph import Graph
from tfnb.core.lite.model import KIND
from tfnb.errors import TfnbError
from tfnb.io import snapshot
from tfnb.io.formats import binary
from tfnb.io.source import Source


def recognises(source: Source) -> bool:
    """Returns whether a file has TensorFlow Lite's identifier after its first offset."""
    return source.head()[4:8] == b"TFL3"


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graph in a file. A large file is kept, since its weights stay in it."""
    from tfnb.io.tflite.decoder import DamageError
    from tfnb.io.tflite.model import graph_of

    if source.size > binary.LAZY_FILE_BYTES:
        kept = snapshot.Snapshot(0).keep(source)
    else:
        kept = source.in_memory()
    try:
        return [graph_of(kept)]
    except DamageError as error:
        raise TfnbError(
            f"{source.label} is a {KIND} that {error}. Download or copy it again, as binary"
        ) from None
