"""The places where files lie: on disk, or in an archive.

Code that looks for a model's files takes a `Place`, and so works alike in both.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeAlias, TypeVar

if TYPE_CHECKING:
    from tfnb.io.source import Source

Parts: TypeAlias = tuple[str, ...]


class Tree:
    """The files of one archive. `files` has a function that opens each, by its path's parts."""

    def __init__(self, label: str, files: Mapping[Parts, Callable[[Member], Source]]) -> None:
        self.label, self.files = label, files
        self.folders: dict[Parts, set[str]] = {(): set()}
        for parts in files:
            for depth, name in enumerate(parts):
                self.folders.setdefault(parts[:depth], set()).add(name)


@dataclass(frozen=True)
class Member:
    """A path in an archive, with the methods of `Path` that look for files.

    It prints as `models.zip/inner/file`. No path leads out of the archive.
    """

    tree: Tree = field(repr=False)
    parts: Parts = ()

    def __str__(self) -> str:
        return "/".join([self.tree.label, *self.parts])

    def __truediv__(self, path: str) -> Member:
        parts = self.parts
        for name in PurePosixPath(path).parts:
            parts = parts[:-1] if name == ".." else (*parts, name)
        return replace(self, parts=parts)

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else ""

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> Member:
        return self / ".."

    def is_file(self) -> bool:
        return self.parts in self.tree.files and not self.is_dir()

    def is_dir(self) -> bool:
        return self.parts in self.tree.folders

    def is_symlink(self) -> bool:
        return False

    def exists(self) -> bool:
        return self.is_file() or self.is_dir()

    def resolve(self) -> Member:
        return self

    def iterdir(self) -> Iterator[Member]:
        return (replace(self, parts=(*self.parts, name)) for name in self.tree.folders[self.parts])


Place: TypeAlias = Path | Member
AnyPlace = TypeVar("AnyPlace", bound=Place)


def extended(prefix: Place, ending: str) -> Place:
    """Returns the place whose name is a prefix's, with an ending added."""
    return prefix.parent / f"{prefix.name}{ending}"


def entries(folder: Place) -> list[Place]:
    """Returns what is in a folder, by name. A folder that cannot be listed holds nothing."""
    try:
        found: list[Place] = list(folder.iterdir()) if folder.is_dir() else []
    except PermissionError:
        return []
    return sorted(found, key=lambda entry: entry.name)


def files_under(folder: Place, enters: Callable[[Place], bool] = bool) -> Iterator[Place]:
    """Yields the files in a folder and in those below it that `enters` accepts, nearest first.

    Only a link that is directly in the folder is followed to another, so the walk always ends.
    """
    folders = [folder]
    for current in folders:
        for entry in entries(current):
            if not _is_folder(entry):
                if is_reachable_file(entry):
                    yield entry
            elif enters(entry) and (current is folder or not entry.is_symlink()):
                folders.append(entry)


def is_reachable_file(place: Place) -> bool:
    """Returns whether a place is a file. Unlike `is_file`, it never raises for a closed folder."""
    return place.is_file() if isinstance(place, Member) else os.path.isfile(place)


def _is_folder(place: Place) -> bool:
    return place.is_dir() if isinstance(place, Member) else os.path.isdir(place)


def relative(place: Place, folder: Place) -> str:
    """Returns the path, with forward slashes, from a folder to a place in it."""
    return "/".join(place.parts[len(folder.parts) :])


def is_within(place: Place, folder: Place) -> bool:
    """Returns whether a place is in a folder, once links are followed."""
    outer = folder.resolve().parts
    return place.resolve().parts[: len(outer)] == outer
