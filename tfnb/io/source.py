"""Bytes that are read in pieces, from memory or from a file that may change under us."""

import io
import os
import threading
import weakref
from pathlib import Path
from typing import BinaryIO

from tfnb.core import limits
from tfnb.core.origin import Origin
from tfnb.errors import TfnbError


class Source:
    """Random access to a file or to bytes.

    A file stays open while anything refers to it, so it can be removed or replaced by a rename
    without harm. It is not memory-mapped, because truncating a mapped file kills the process.
    """

    def __init__(self, file: BinaryIO, label: str, path: Path | None = None) -> None:
        self.label = label
        self.path = path
        self.size = file.seek(0, os.SEEK_END)
        self._file = file
        self._lock = threading.Lock()
        self._stamp = self._current_stamp()
        weakref.finalize(self, file.close)

    @staticmethod
    def open(path: Path) -> "Source":
        """Opens a file, or reads a pipe to its end."""
        try:
            if not path.is_file():
                return Source(_read_pipe(path), str(path))
            return Source(path.open("rb", buffering=0), str(path), path.absolute())
        except OSError as error:
            raise TfnbError(f"cannot read {path}: {error.strerror}") from None

    @staticmethod
    def of(data: bytes, label: str) -> "Source":
        """Returns a source for bytes in memory."""
        return Source(io.BytesIO(data), label)

    def read(self, start: int, size: int) -> bytes:
        """Returns up to `size` bytes: fewer only at the end of the data."""
        size = min(size, self.size - start)
        if size <= 0:
            return b""
        parts = []
        try:
            with self._lock:
                self._file.seek(start)
                while size and (part := self._file.read(size)):
                    parts.append(part)
                    size -= len(part)
            changed = size or self._current_stamp() != self._stamp
        except OSError as error:
            raise TfnbError(f"cannot read {self.label}: {error.strerror}") from None
        if changed:
            raise TfnbError(f"{self.label} has changed since it was loaded; load it again")
        return b"".join(parts)

    def head(self) -> bytes:
        """Returns the first few kilobytes, by which formats are told apart."""
        return self.read(0, 4096)

    def origin(self, kind: str, *, is_text: bool = False) -> Origin:
        """Returns the origin of a graph that is read from here."""
        return Origin(kind, self.label, self.path, self.size, is_text)

    def whole(self) -> bytes:
        """Returns all the bytes, or raises if they are over the limit for a file."""
        limits.FILE_BYTES.check(self.size, self.label)
        return self.read(0, self.size)

    def _current_stamp(self) -> tuple[int, int] | None:
        """Returns the file's size and modification time, which show whether it has changed."""
        if self.path is None:
            return None
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


def _read_pipe(pipe: Path) -> io.BytesIO:
    """Reads a pipe into memory, up to the limit for a file.

    A pipe can be read only once, and may never end.
    """
    data = io.BytesIO()
    with pipe.open("rb") as file:
        while data.write(file.read(1 << 20)):
            limits.FILE_BYTES.check(data.tell(), str(pipe))
    return data
