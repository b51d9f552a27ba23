"""A file that stays open, and is read at any position from any thread."""

import os
import threading
import weakref
from typing import BinaryIO


class OpenFile:
    """An unbuffered file, which is closed when nothing refers to it.

    Attributes:
        size: Its length in bytes when it was opened, and what has been appended here since.
    """

    def __init__(self, file: BinaryIO) -> None:
        weakref.finalize(self, file.close)
        self._file = file
        self._lock = threading.Lock()
        self._stamp = self._current_stamp()
        self.size = self._stamp[0]

    def read(self, start: int, size: int) -> bytes:
        """Returns up to `size` bytes: fewer only at the end of the file."""
        parts = []
        with self._lock:
            self._file.seek(start)
            while size and (part := self._file.read(size)):
                parts.append(part)
                size -= len(part)
        return b"".join(parts)

    def append(self, data: bytes) -> None:
        """Writes bytes at the end."""
        with self._lock:
            self._file.seek(self.size)
            while data:
                written = self._file.write(data)
                self.size, data = self.size + written, data[written:]

    def has_changed(self) -> bool:
        """Returns whether its size or its modification time differs from when it was opened."""
        return self._current_stamp() != self._stamp

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns
