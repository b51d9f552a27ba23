"""Reads the files that lie beside a SavedModel's graph, such as its vocabularies.

They are found by listing the model's folder. A name in a graph only ever picks from that list, so
a graph cannot lead to any other file.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfnb.core.origin import Origin
from tfnb.errors import TfnbError

ASSETS = "assets"
KERAS_METADATA = "keras_metadata.pb"
_SUBFOLDERS = (ASSETS, "assets.extra")


def folder_of(graph_file: Path) -> Path:
    """Returns a SavedModel's folder. For a link that stands alone, that is its target's."""
    is_whole = any(graph_file.with_name(name).is_dir() for name in ("variables", ASSETS))
    is_own_name = graph_file.stem == "saved_model" or not graph_file.is_symlink()
    return graph_file.parent if is_whole and is_own_name else graph_file.resolve().parent


def files_of(origin: Origin) -> Mapping[str, bytes]:
    """Returns a model's side files by their paths in its folder, such as `assets/words.txt`."""
    if origin.files is not None:
        return origin.files
    return _Folder(origin.path) if origin.path and origin.kind == "SavedModel" else {}


class _Folder(Mapping[str, bytes]):
    """The side files of the SavedModel whose graph is in a file. Each is read when asked for."""

    def __init__(self, graph_file: Path) -> None:
        folder = folder_of(graph_file)
        # A download cache links all of a model's files, its graph too, into one other folder.
        self._roots = folder.resolve(), graph_file.resolve().parent
        found = [folder / KERAS_METADATA]
        for subfolder in _SUBFOLDERS:
            found += (Path(at, n) for at, _, names in os.walk(folder / subfolder) for n in names)
        self._paths = {p.relative_to(folder).as_posix(): p for p in sorted(found) if p.is_file()}

    def __getitem__(self, name: str) -> bytes:
        path = self._paths[name]
        if not any(path.resolve().is_relative_to(root) for root in self._roots):
            raise TfnbError(
                f"{path} is a link that leads out of the model's folder, so it is not read; "
                "put a copy of the file in its place"
            )
        try:
            return path.read_bytes()
        except OSError as error:
            raise TfnbError(f"cannot read {path}: {error.strerror}") from None

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
