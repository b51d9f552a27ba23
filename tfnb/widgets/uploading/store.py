"""Writes uploads into `uploads/` under the working folder, and never over anything."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from tfnb.errors import TfnbError
from tfnb.io import atomic
from tfnb.io.source import CHUNK_BYTES, Source
from tfnb.widgets.uploading.files import Files

FOLDER = Path("uploads")


def write_error(reason: str | None) -> TfnbError:
    """Returns the error for an upload that cannot be stored."""
    return TfnbError(
        f"cannot keep uploads in {os.path.abspath(FOLDER)}: {reason}. Mend that, or move the "
        "kernel to another folder with %cd"
    )


def writable_folder() -> Path:
    """Returns `uploads/`, or the folder that it will be made in. Raises if that takes no files."""
    folder = FOLDER if os.path.lexists(FOLDER) else FOLDER.parent
    if not folder.is_dir():
        raise write_error("it is not a folder")
    try:
        atomic.require_writable(folder)
    except TfnbError:
        raise write_error(f"{os.path.abspath(folder)} is read-only") from None
    return folder


def keep_folder(name: str, files: Files) -> Path:
    """Writes files into a new folder, whose name gets a number if it is taken, and returns it."""
    return _keep(name, "", files)


def keep_file(name: str, file: Source) -> Path:
    """Writes one file, whose name gets a number if it is taken, and returns its path."""
    stem, dot, ending = name.partition(".")
    return _keep(stem, dot + ending, {(): file})


def can_add(folder: Path, files: Files) -> bool:
    """Returns whether a folder is an upload's, and has none of some files yet."""
    is_upload = FOLDER.resolve() in folder.resolve().parents
    return is_upload and not any(os.path.lexists(folder.joinpath(*parts)) for parts in files)


def add(folder: Path, files: Files) -> None:
    """Writes files into a folder: all of them, or none."""
    if both := {parts[:depth] for parts in files for depth in range(len(parts))} & files.keys():
        raise TfnbError(f"the upload has both a file and a folder named {'/'.join(min(both))!r}")
    atomic.write_all({folder.joinpath(*parts): _chunks(file) for parts, file in files.items()})


def _chunks(file: Source) -> Iterator[bytes]:
    return (file.read(start, CHUNK_BYTES) for start in range(0, file.size, CHUNK_BYTES))


def _keep(stem: str, ending: str, files: Files) -> Path:
    """Claims a free name and writes there. A failure leaves nothing."""
    is_file, path = () in files, None
    is_first = not FOLDER.exists()
    try:
        FOLDER.mkdir(exist_ok=True)
        path = _claim(stem, ending, is_file)
        add(path, files)
    except BaseException as error:
        with suppress(OSError):
            if path:
                (path.unlink if is_file else path.rmdir)()
            if is_first:
                FOLDER.rmdir()
        if isinstance(error, OSError):
            raise write_error(error.strerror) from None
        raise
    return path


def _claim(stem: str, ending: str, is_file: bool) -> Path:
    """Makes an empty file or folder under the first free name, so no other kernel takes it."""
    numbers = count(2)
    path = FOLDER / f"{stem}{ending}"
    while True:
        with suppress(FileExistsError):
            (path.touch if is_file else path.mkdir)(exist_ok=False)
            return path
        path = FOLDER / f"{stem}-{next(numbers)}{ending}"
