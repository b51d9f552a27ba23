"""Keeps the files that lie beside a SavedModel's graph, such as its vocabularies.

They are found by listing the model's folder. A name in a graph only ever picks from that list, so
a graph cannot lead to any other file.
"""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from tfnb.core.origin import Origin
from tfnb.errors import TfnbError
from tfnb.io import places, snapshot
from tfnb.io.places import AnyPlace, Place
from tfnb.io.scratch import UnpackingError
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
    return {} if origin.files is None else origin.files


def beside(graph_file: Place) -> "SideFiles":
    """Returns the side files of the SavedModel whose graph is in a file, as they are now."""
    folder, kept = folder_of(graph_file), snapshot.Snapshot(snapshot.ASSET_BYTES)
    found = [folder / KERAS_METADATA]
    for subfolder in SUBFOLDERS:
        found += places.files_under(folder / subfolder, lambda f: not f.is_symlink())
    files: dict[str, Source | bytes | str] = {}
    for file in sorted(filter(places.is_reachable_file, found), key=lambda file: file.parts):
        name = places.relative(file, folder)
        try:
            files[name] = kept.keep(open_within(file, folder, graph_file))
        except UnpackingError:
            raise
        except TfnbError as error:
            files[name] = str(error)
    return SideFiles(files)


def open_within(file: Place, folder: Place, graph_file: Place) -> Source:
    """Opens a file in a model's folder, unless it is a link that leads elsewhere."""
    # A download cache links all of a model's files, its graph too, into one other folder.
    if not any(places.is_within(file, root) for root in (folder, graph_file.resolve().parent)):
        raise TfnbError(
            f"{file} is a link that leads out of the model's folder, so it is not read; "
            "put a copy of the file in its place"
        )
    return Source.open(file)


class SideFiles(Mapping[str, bytes]):
    """The contents of a model's side files. One that could not be read is an error only on use."""

    def __init__(self, files: Mapping[str, Source | bytes | str]) -> None:
        """Takes each file's source, or its bytes, or the reason why it could not be read."""
        self._files = files

    def __getitem__(self, name: str) -> bytes:
        if isinstance(content := _content(self._files[name]), str):
            raise TfnbError(content)
        return content

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __eq__(self, other: object) -> bool:
        """Compares one file at a time. Two that cannot be read, for one reason, are equal."""
        if not isinstance(other, SideFiles):
            return super().__eq__(other)
        return self.keys() == other.keys() and all(
            _content(file) == _content(other._files[name]) for name, file in self._files.items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SideFiles, ({name: _content(file) for name, file in self._files.items()},)


def _content(file: Source | bytes | str) -> bytes | str:
    return file.read(0, file.size) if isinstance(file, Source) else file


class _Folder(SideFiles):
    """Side files in a pickle that holds only their graph's path. Such pickles use this name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._files = beside(state["_graph_file"])._files
