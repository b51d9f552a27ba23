"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from tfnb.errors import TfnbError


def write(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> Path:
    """Writes chunks to a file, and returns its path.

    It writes beside the target and renames, so that a failure leaves an old file as it was.
    """
    given = Path(os.path.expanduser(path))
    try:
        if given.exists() and not given.is_file():  # A pipe or a device cannot be replaced.
            with given.open("wb") as file:
                file.writelines(chunks)
        else:
            _replace(given.resolve(), chunks)
    except FileNotFoundError:
        raise TfnbError(f"cannot write {given}: there is no folder {given.parent}") from None
    except OSError as error:
        raise TfnbError(f"cannot write {given}: {error.strerror}") from None
    return given


def _replace(target: Path, chunks: Iterable[bytes]) -> None:
    """Writes a scratch file beside the target, and renames it over the target."""
    scratch = target.with_name(f".tfnb-{secrets.token_hex(6)}.tmp")
    try:
        with scratch.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
