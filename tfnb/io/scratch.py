"""The temporary file that holds what is unpacked from one archive."""

import tempfile
from collections.abc import Iterable

from tfnb.core import limits
from tfnb.errors import TfnbError
from tfnb.io.open_file import OpenFile


class UnpackingError(TfnbError):
    """An archive is damaged or too large, or there is no room to unpack it."""


class Scratch:
    """Unpacked files, one after another in a temporary file.

    That file has no name, so nothing in an archive decides where bytes go, and the system frees it
    when the last reference goes, even if the process is killed.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        try:
            self._file = OpenFile(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        except OSError as error:
            raise self._no_room(error) from None

    def add(self, chunks: Iterable[bytes]) -> range:
        """Appends a file, and returns where it lies."""
        start, limit = self._file.size, limits.UNPACKED_BYTES
        for chunk in chunks:
            if self._file.size + len(chunk) > limit.value:
                raise UnpackingError(str(limit.error(self._label)))
            try:
                self._file.append(chunk)
            except OSError as error:
                raise self._no_room(error) from None
        return range(start, self._file.size)

    def read(self, start: int, size: int) -> bytes:
        """Returns bytes that were added."""
        return self._file.read(start, size)

    def _no_room(self, error: OSError) -> UnpackingError:
        return UnpackingError(
            f"cannot unpack {self._label} into the temporary folder: {error.strerror}. "
            "The environment variable TMPDIR picks another"
        )
