"""Reads the files that lie beside a SavedModel's graph, such as its vocabularies.

They are found by listing the model's folder. A name in a graph only ever picks from that list, so
a graph cannot lead to any other file.
"""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from tfnb.core.origin import Origin
from tfnb.errors import TfnbError
from tfnb.io import places
from tfnb.io.places import AnyPlace, Member, Place
from tfnb.io.source import Source

ASSETS = "assets"
EXTRA_ASSETS = "assets.extra"
KERAS_METADATA = "keras_metadata.pb"
SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
SUBFOLDERS = (ASSETS, EXTRA_ASSETS)


def has_saved_model(folder: Place) -> bool:
    """Returns whether a folder holds a SavedModel's graph."""
    return any((folder / name).is_file() for name in SAVED_MODELS)


def folder_of(graph_file: AnyPlace) -> AnyPlace:
    """Returns a SavedModel's folder. For a link that stands alone, that is its target's."""
    is_whole = any((graph_file.parent / name).is_dir() for name in ("variables", ASSETS))
    is_own_name = graph_file.stem == "saved_model" or not graph_file.is_symlink()
    return cast(AnyPlace, (graph_file if is_whole and is_own_name else graph_file.resolve()).parent)


def files_of(origin: Origin) -> Mapping[str, bytes]:
    """Returns a model's side files by their paths in its folder, such as `assets/words.txt`."""
    if origin.files is not None:
        return origin.files
    return beside(origin.path) if origin.path and origin.kind == "SavedModel" else {}


def beside(graph_file: Place) -> Mapping[str, bytes]:
    """Returns the side files of the SavedModel whose graph is in a file."""
    return _Unpacked(graph_file) if isinstance(graph_file, Member) else _Folder(graph_file)


def open_within(file: Place, folder: Place, graph_file: Place) -> Source:
    """Opens a file in a model's folder, unless it is a link that leads elsewhere."""
    # A download cache links all of a model's files, its graph too, into one other folder.
    if not any(places.is_within(file, root) for root in (folder, graph_file.resolve().parent)):
        raise TfnbError(
            f"{file} is a link that leads out of the model's folder, so it is not read; "
            "put a copy of the file in its place"
        )
    return Source.open(file)


class _Folder(Mapping[str, bytes]):
    """The side files of the SavedModel whose graph is in a file. Each is read when asked for."""

    def __init__(self, graph_file: Place) -> None:
        self._graph_file, self._folder = graph_file, folder_of(graph_file)
        found = [self._folder / KERAS_METADATA]
        for subfolder in SUBFOLDERS:
            found += places.files_under(self._folder / subfolder, lambda f: not f.is_symlink())
        found.sort(key=lambda file: file.parts)
        self._files = {places.relative(f, self._folder): f for f in found if f.is_file()}

    def __getitem__(self, name: str) -> bytes:
        source = open_within(self._files[name], self._folder, self._graph_file)
        return source.read(0, source.size)

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


class _Unpacked(_Folder):
    """Side files in an archive. They are unpacked at once, so that they outlive it."""

    def __init__(self, graph_file: Member) -> None:
        super().__init__(graph_file)
        for file in self._files.values():
            Source.open(file)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
