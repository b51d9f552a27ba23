"""The formats that graphs are read from, by name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tfnb.core.graph import Graph
from tfnb.core.origin import Origin
from tfnb.io import archives, locate, places, side_files, wrong_files
from tfnb.io.checkpoint.api import saved_with
from tfnb.io.formats import binary, events, textproto, tfjs, tflite
from tfnb.io.open_file import unlocking_on_error
from tfnb.io.places import Place
from tfnb.io.source import Source, reading


class Reader(NamedTuple):
    """The functions that recognise and read one format.

    Attributes:
        recognises: Tells from a file's content, and not its name, whether it is in this format.
        read: Takes the file and `load`'s `index`, and returns the graphs that `tags` picks among.
    """

    recognises: Callable[[Source], bool]
    read: Callable[[Source, int], list[Graph]]


def _is_archive(source: Source) -> bool:
    return archives.kind_of(source) is not None


def _read_archive(source: Source, index: int) -> list[Graph]:
    """Returns the graphs in a compressed file, or of the model in a zip or tar archive."""
    source = archives.decompressed(source)
    if not (root := archives.root_of(source)):
        return read(source, index)
    try:
        files = locate.in_archive(root)
    except locate.NoModelError:
        wrong_files.refuse_foreign(source)  # Keras and PyTorch save zip archives.
        if len(files := list(places.files_under(root))) != 1:
            raise
    return _read_files(files, index)


# The first reader that recognises a file reads it. The last takes any text, so it stays last.
READERS = {
    "TensorFlow Lite": Reader(tflite.recognises, tflite.read),
    "event file": Reader(events.recognises, events.read),
    "binary protobuf": Reader(binary.recognises, binary.read),
    "archive": Reader(_is_archive, _read_archive),
    "TensorFlow.js": Reader(tfjs.recognises, tfjs.read),
    "text protobuf": Reader(textproto.recognises, textproto.read),
}


def read(source: Source, index: int = 0) -> list[Graph]:
    """Returns the graphs in a file, or raises an error that says what the file is instead."""
    for reader in READERS.values():
        if reader.recognises(source):
            graphs = reader.read(source, index)
            return graphs if _is_archive(source) else _with_their_files(graphs, source)
    wrong_files.refuse_foreign(source)
    raise wrong_files.binary_error(source)


@unlocking_on_error()
def read_path(path: Path, index: int = 0, other_names: Sequence[str] = ()) -> list[Graph]:
    """Returns the graphs at a path, which may be a folder or lead into an archive."""
    with reading(path):
        return _read_files(locate.graph_files(path, other_names), index)


def _read_files(files: Sequence[Place], index: int) -> list[Graph]:
    """Returns the graphs in a model's one file, or in a log's several."""
    return read(Source.open(files[0]), index) if len(files) == 1 else events.read_all(files, index)


def _with_their_files(graphs: list[Graph], source: Source) -> list[Graph]:
    """Gives a file's graphs the variables and assets that lie beside it."""
    if source.place is None or graphs[0].origin.meta is None:
        return graphs
    found = with_neighbours(graphs[0].origin, source.place)
    return [graph.with_origin(checkpoint=found.checkpoint, files=found.files) for graph in graphs]


def with_neighbours(origin: Origin, graph_file: Place) -> Origin:
    """Returns an origin with the checkpoint and the side files that are beside a file now."""
    files = None if origin.saved_model is None else side_files.beside(graph_file)
    return replace(origin, checkpoint=saved_with(graph_file, origin), files=files)
