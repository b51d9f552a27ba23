"""Writes a file, or several, whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from tfnb.errors import TfnbError


def write(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> Path:
    """Writes chunks to a file, and returns its path.

    It writes beside the target and renames, so that a failure leaves an old file as it was.
    """
    given = Path(os.path.expanduser(path))
    with _writing(given) as file:
        file.writelines(chunks)
    return given


@contextmanager
def seekable(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file to write in any order. It becomes the one at a path if the block ends well."""
    with _writing(path) as file:
        if not _is_stream(path):
            yield file
            return
        with tempfile.TemporaryFile() as whole:
            yield whole
            whole.seek(0)
            shutil.copyfileobj(whole, file)


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file that replaces the one at a path if the block ends well."""
    require_writable(path)
    with _reporting("write", path), ExitStack() as cleanup:
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        scratch = _scratch_name(target)
        with _creating(scratch, target, cleanup) as file:
            yield file
        _replace(target, scratch)


def _is_stream(path: Path) -> bool:
    """Returns whether a path is something that cannot be replaced, such as a pipe or a device."""
    return path.exists() and not path.is_file()


def _replace(target: Path, scratch: Path) -> None:
    """Renames a scratch file to its target."""
    try:
        scratch.replace(target)
    except PermissionError:
        if os.name != "nt" or not target.exists():
            raise
        # Windows replaces no file that a loaded model holds open, but lets it be renamed.
        with ExitStack() as undo:
            old = _set_aside(target, undo)
            scratch.replace(target)
            undo.pop_all()
        with suppress(OSError):
            old.unlink()


def require_writable(path: Path, verb: str = "write") -> None:
    """Raises if a file or a folder is read-only.

    A rename would replace a read-only file, and the superuser may write anywhere, so the system
    cannot be left to refuse.
    """
    with _reporting(verb, path):
        # On Windows, the read-only mark of a folder means only that it has an icon of its own.
        if not path.exists() or (os.name == "nt" and path.is_dir()):
            return
        if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise TfnbError(
                f"cannot {verb} {path}: it is read-only. Make it writable, or pick another name"
            )


def write_all(files: Mapping[Path, Iterable[bytes]], remove: Iterable[Path] = ()) -> None:
    """Writes files in order, making their folders, and removes others: all of that, or none.

    No old file changes until every new one is written, so the chunks may be read from the old
    ones. A file in `remove` that does not exist, or that is also written, is passed over.
    """
    targets = {path: Path(os.path.realpath(path)) for path in files}
    kept = {*map(_entry, files), *targets.values()}
    removed = [path for path in remove if os.path.lexists(path) and _entry(path) not in kept]
    for path in files:
        _require_replaceable(path, "write")
    for path in removed:
        _require_replaceable(path, "remove")
    with ExitStack() as undo, ExitStack() as cleanup:
        written = []
        for path, chunks in files.items():
            with _reporting("write", path):
                target, scratch = targets[path], _scratch_name(targets[path])
                _make_folders(target.parent, undo)
                with _creating(scratch, target, cleanup) as file:
                    file.writelines(chunks)
                written.append((path, target, scratch))
        old = []
        for path, target, scratch in written:
            with _reporting("write", path):
                if target.exists():
                    old.append(_set_aside(target, undo))
                else:
                    undo.callback(target.unlink, missing_ok=True)
                scratch.replace(target)
        for path in removed:
            with _reporting("remove", path):
                old.append(_set_aside(path, undo))
        undo.pop_all()
    for path in old:
        with suppress(OSError):  # The work is done, and must not be reported as having failed.
            path.unlink()


@contextmanager
def _reporting(verb: str, path: Path) -> Iterator[None]:
    """Turns an `OSError` inside the block into a `TfnbError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise TfnbError(f"cannot {verb} {path}: there is no folder {path.parent}") from None
    except OSError as error:
        raise TfnbError(f"cannot {verb} {path}: {error.strerror}") from None


def _entry(path: Path) -> Path:
    """Returns a path with its folder resolved, so that a link stands for itself."""
    return Path(os.path.realpath(path.parent), path.name)


def _require_replaceable(path: Path, verb: str) -> None:
    """Raises unless a path is free, or is a file that may be written."""
    with _reporting(verb, path):
        if _is_stream(path):
            what = "a folder" if path.is_dir() else "no file"
            raise TfnbError(f"cannot {verb} {path}: it is {what}")
    require_writable(path, verb)


def _make_folders(folder: Path, undo: ExitStack) -> None:
    """Makes a folder and its missing parents, which `undo` removes again."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir()
        undo.callback(_remove_if_empty, missing)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _scratch_name(target: Path) -> Path:
    return target.with_name(f".tfnb-{secrets.token_hex(6)}.tmp")


@contextmanager
def _creating(scratch: Path, target: Path, cleanup: ExitStack) -> Iterator[IO[bytes]]:
    """Gives a new file with its target's permissions. `cleanup` removes it if it is still there."""
    with scratch.open("xb") as file:
        cleanup.callback(scratch.unlink, missing_ok=True)
        yield file
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, scratch)


def _set_aside(path: Path, undo: ExitStack) -> Path:
    """Renames an old file to a scratch name, from which `undo` brings it back."""
    aside = path.replace(_scratch_name(path))
    undo.callback(aside.replace, path)
    return aside
