"""A file that stays open, and is read at any position from any thread or forked process."""

import os
import sys
import threading
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

# On Windows, no program can replace an open file, or rename or remove the folder that it is in.
OPENING_LOCKS = sys.platform == "win32"
# macOS refuses to read more at once, and Linux stops short.
_MAX_READ_BYTES = 0x7FFFF000
_SAMPLES, _SAMPLE_BYTES, _MIN_SAMPLE_STEP = 64, 4096, 256 << 10


class OpenFile:
    """An unbuffered file, which is closed when nothing refers to it.

    Forked processes share one file offset, and inherit locks that no thread of theirs will release.
    So reading uses neither, except on Windows, which cannot fork.

    Attributes:
        size: Its length in bytes when it was opened, and what has been appended here since.
    """

    def __init__(self, file: BinaryIO) -> None:
        weakref.finalize(self, file.close)
        self._file, self._seeking = file, threading.Lock()
        self._status = os.fstat(file.fileno())
        self.size = self._status.st_size
        self._fingerprint = self._sample()
        _OPEN.add(self)

    @staticmethod
    def at(path: Path) -> "OpenFile":
        """Opens a file for reading.

        One that is open already, and has not changed, is shared, unless opening locks it.
        """
        file = OpenFile(open(path, "rb", buffering=0, opener=_open_removable))  # noqa: SIM115
        if OPENING_LOCKS:
            _LOCKED.get(weakref.WeakSet()).add(file)
            return file
        now = file._status
        version = (now.st_size, now.st_mtime_ns, now.st_ctime_ns, file._fingerprint)
        return _BY_IDENTITY.setdefault((path, now.st_dev, now.st_ino, version), file)

    def read(self, start: int, size: int) -> bytes:
        """Returns up to `size` bytes: fewer only at the end of the file."""
        parts = []
        while size and (part := self._read_some(start, min(size, _MAX_READ_BYTES))):
            parts.append(part)
            start, size = start + len(part), size - len(part)
        return b"".join(parts)

    def append(self, data: bytes) -> None:
        """Writes bytes at the end. Only the thread that made the file may do so."""
        with self._seeking:
            self._file.seek(self.size)
            while data:
                written = self._file.write(data)
                self.size, data = self.size + written, data[written:]

    def has_changed(self) -> bool:
        """Returns whether it has been written to since it was opened."""
        now, then = os.fstat(self._file.fileno()), self._status
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            return True
        # `cp -p` can bring the old modification time back, but not the time of the last change
        # of status. A rename or a removal sets that too, so the content has to decide.
        if now.st_ctime_ns != then.st_ctime_ns and self._sample() != self._fingerprint:
            return True
        self._status = now
        return False

    def _sample(self) -> int:
        """Returns a checksum of blocks from all over the file."""
        starts = range(0, self.size, max(self.size // _SAMPLES, _MIN_SAMPLE_STEP))
        return zlib.crc32(b"".join(self.read(start, _SAMPLE_BYTES) for start in starts))

    def _read_some(self, start: int, size: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._file.fileno(), size, start)
        with self._seeking:
            self._file.seek(start)
            return self._file.read(size)


_OPEN: weakref.WeakSet[OpenFile] = weakref.WeakSet()
_BY_IDENTITY: weakref.WeakValueDictionary[object, OpenFile] = weakref.WeakValueDictionary()
_LOCKED: ContextVar[weakref.WeakSet[OpenFile]] = ContextVar("locked")


@contextmanager
def unlocking_on_error() -> Iterator[None]:
    """Closes the files that were locked inside the block, if it fails.

    A notebook keeps the last traceback, whose frames would keep them open.
    """
    token = _LOCKED.set(locked := weakref.WeakSet[OpenFile]())
    try:
        yield
    except BaseException:
        for file in locked:
            file._file.close()
        raise
    finally:
        _LOCKED.reset(token)


def too_many_are_open() -> bool:
    """Returns whether these files take over half of the descriptors that the process may have."""
    allowed = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192  # As on Windows.
    return 0 < allowed < 2 * len(_OPEN)


def _open_removable(path: str, flags: int) -> int:
    """Opens a file for reading, so that it can still be renamed or removed, on Windows too."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        access, share_all = _winapi.GENERIC_READ, 7
        handle = _winapi.CreateFile(str(path), access, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, flags)
    return os.open(path, flags)
