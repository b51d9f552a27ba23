"""Reads binary graphs, leaving the weights of large ones on disk."""

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import hollow, limits, wire
from tfnb.core.graph import Graph
from tfnb.core.origin import Origin
from tfnb.core.sharing import sharing_reader
from tfnb.errors import TfnbError, counted
from tfnb.io import snapshot, sniff
from tfnb.io.formats.messages import graphs_in
from tfnb.io.source import Source

# Smaller files are read whole, and so no longer depend on the file.
LAZY_FILE_BYTES = 16 << 20


def recognises(source: Source) -> bool:
    """Returns whether a file is a binary GraphDef, MetaGraphDef or SavedModel."""
    return sniff.binary_kind(source) is not None


def read(source: Source, index: int) -> list[Graph]:
    """Returns the graphs in a binary file. `index` is unused in this format."""
    if source.size > LAZY_FILE_BYTES:  # Its weights stay in it.
        source = snapshot.Snapshot(0).keep(source)
    kind = sniff.binary_kind(source) or "GraphDef"
    return read_as(source, kind, source.origin(kind))


def read_as(source: Source, kind: str, origin: Origin) -> list[Graph]:
    """Returns the graphs in a message whose kind is known."""
    limits.FILE_BYTES.check(source.size, source.label)
    reader = hollow.Reader(source)
    try:
        if source.size > LAZY_FILE_BYTES:
            message = reader.parse(kind)
        else:
            message = getattr(proto, kind).FromString(source.whole())
    except (DecodeError, wire.WireError) as error:
        raise _explain_damage(source, kind, error) from None
    return graphs_in(message, origin, sharing_reader(reader.to_node))


def _explain_damage(source: Source, kind: str, error: Exception) -> TfnbError:
    """Returns the error that says why a source is no message of that kind."""
    if missing := wire.missing_bytes(source):
        return TfnbError(
            f"{source.label} is a {kind} that is cut off: at least "
            f"{counted(missing, 'byte')} should follow the {source.size:,} it has. "
            "Download or copy it again"
        )
    if wire.is_too_deep(source, getattr(proto, kind).DESCRIPTOR):
        return limits.nesting_error(source.label)
    detail = f" ({error})" if str(error) else ""
    return TfnbError(
        f"{source.label} starts like a {kind} but is damaged{detail}. Copy it again, as "
        "binary: a text editor or a line-ending conversion corrupts such files"
    )
