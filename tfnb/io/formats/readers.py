"""The formats that graphs are read from, by name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfnb.core.graph import Graph
from tfnb.io import locate, wrong_files
from tfnb.io.formats import binary, events, textproto
from tfnb.io.source import Source


class Reader(NamedTuple):
    """The functions that recognise and read one format.

    Attributes:
        recognises: Tells from a file's content, and not its name, whether it is in this format.
        read: Takes the file and `load`'s `index`, and returns the graphs that `tags` picks among.
    """

    recognises: Callable[[Source], bool]
    read: Callable[[Source, int], list[Graph]]


# The first reader that recognises a file reads it. The last takes any text, so it stays last.
READERS = {
    "event file": Reader(events.recognises, events.read),
    "binary protobuf": Reader(binary.recognises, binary.read),
    "text protobuf": Reader(textproto.recognises, textproto.read),
}


def read(source: Source, index: int = 0) -> list[Graph]:
    """Returns the graphs in a file, or raises an error that says what the file is instead."""
    for reader in READERS.values():
        if reader.recognises(source):
            return reader.read(source, index)
    wrong_files.refuse_foreign(source)
    raise wrong_files.binary_error(source)


def read_path(path: Path, index: int = 0, other_names: Sequence[str] = ()) -> list[Graph]:
    """Returns the graphs at a path. In a log folder, they are in the newest file that has any."""
    *newer, oldest = locate.graph_files(path, other_names)
    for file in newer:
        try:
            return read(Source.open(file), index)
        except events.NoGraphError:
            continue
    return read(Source.open(oldest), index)
