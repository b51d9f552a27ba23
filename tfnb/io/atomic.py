"""Writes a file, or several, whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tfnb.errors import TfnbError


def write(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> Path:
    """Writes chunks to a file, and returns its path.

    It writes beside the target and renames, so that a failure leaves an old file as it was.
    """
    given = Path(os.path.expanduser(path))
    with _reporting("write", given), ExitStack() as cleanup:
        if given.exists() and not given.is_file():  # A pipe or a device cannot be replaced.
            with given.open("wb") as file:
                file.writelines(chunks)
        else:
            target = Path(os.path.realpath(given))
            _write_scratch(target, chunks, cleanup).replace(target)
    return given


def write_all(files: Mapping[Path, Iterable[bytes]], remove: Iterable[Path] = ()) -> None:
    """Writes files in order, making their folders, and removes others: all of that, or none.

    No old file changes until every new one is written, so the chunks may be read from the old
    ones. A file in `remove` that does not exist, or that is also written, is passed over.
    """
    with ExitStack() as undo, ExitStack() as cleanup:
        written = []
        for path, chunks in files.items():
            with _reporting("write", path):
                target = Path(os.path.realpath(path))
                _require_replaceable(target, "write")
                _make_folders(target.parent, undo)
                written.append((path, target, _write_scratch(target, chunks, cleanup)))
        kept = {_entry(path) for path in files} | {target for _, target, _ in written}
        old = []
        for path, target, scratch in written:
            with _reporting("write", path):
                if target.exists():
                    old.append(_set_aside(target, undo))
                else:
                    undo.callback(target.unlink, missing_ok=True)
                scratch.replace(target)
        for path in remove:
            with _reporting("remove", path):
                if os.path.lexists(path) and _entry(path) not in kept:
                    _require_replaceable(path, "remove")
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
    if path.exists() and not path.is_file():
        raise TfnbError(f"cannot {verb} {path}: it is {'a folder' if path.is_dir() else 'no file'}")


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


def _write_scratch(target: Path, chunks: Iterable[bytes], cleanup: ExitStack) -> Path:
    """Writes a scratch file beside the target, which `cleanup` removes if it is still there."""
    scratch = _scratch_name(target)
    with scratch.open("xb") as file:
        cleanup.callback(scratch.unlink, missing_ok=True)
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, scratch)
    return scratch


def _set_aside(path: Path, undo: ExitStack) -> Path:
    """Renames an old file to a scratch name, from which `undo` brings it back."""
    aside = path.replace(_scratch_name(path))
    undo.callback(aside.replace, path)
    return aside
