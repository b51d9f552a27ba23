"""Bytes that are read in pieces: from memory, an archive, or a file that may change under us."""

import copy
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tfnb.core import limits
from tfnb.core.origin import Origin
from tfnb.errors import TfnbError
from tfnb.io.open_file import OpenFile
from tfnb.io.places import Member, Place
from tfnb.io.scratch import Scratch

_HEAD_BYTES = 4096
CHUNK_BYTES = 1 << 20


class Source:
    """Random access to a file or to bytes.

    Attributes:
        label: What messages call it.
        size: Its length in bytes when it was opened.
        path: The file on disk that holds it, which may be an archive.
        place: Where it lies, for finding the files beside it.
        packing: The kinds of archive that it is in, outermost first, such as `a zip archive`.
        scratch: Where those archives are unpacked.
    """

    def __init__(
        self,
        read: Callable[[int, int], bytes],
        size: int,
        label: str,
        *,
        has_changed: Callable[[], bool] = bool,
        path: Path | None = None,
        place: Place | None = None,
        packing: tuple[str, ...] = (),
        scratch: Scratch | None = None,
    ) -> None:
        self._read, self._has_changed = read, has_changed
        self.size, self.label, self.path, self.place = size, label, path, place
        self.packing, self.scratch = packing, scratch
        self._head = self.read(0, _HEAD_BYTES, may_grow=True)

    @staticmethod
    def open(place: Place, label: str | None = None) -> "Source":
        """Opens a file, or reads a pipe to its end.

        A file stays open while anything refers to it, so it can be removed or replaced by a rename
        without harm. It is not memory-mapped, because truncating a mapped file kills the process.
        """
        if isinstance(place, Member):
            return place.tree.files[place.parts](place)
        label = label or str(place)
        if "\0" in str(place):
            raise TfnbError(f"cannot read {label!r}: no path can hold a NUL character")
        try:
            if not place.is_file():
                return Source.of(_read_pipe(place), label)
            path = place.absolute()
            file = OpenFile.at(path)
        except OSError as error:
            raise TfnbError(f"cannot read {label}: {error.strerror}") from None
        return Source(
            file.read, file.size, label, has_changed=file.has_changed, path=path, place=path
        )

    @staticmethod
    def of(data: bytes, label: str) -> "Source":
        """Returns a source for bytes in memory."""
        return Source(lambda start, size: data[start : start + size], len(data), label)

    def read(self, start: int, size: int, *, may_grow: bool = False) -> bytes:
        """Returns up to `size` bytes: fewer only at the end of the data.

        It raises if the file has changed or, with `may_grow`, only if it has become too short.
        """
        size = min(size, self.size - start)
        if size <= 0:
            return b""
        try:
            data = self._read(start, size)
            changed = len(data) < size or (not may_grow and self._has_changed())
        except OSError as error:
            raise TfnbError(f"cannot read {self.label}: {error.strerror}") from None
        if changed:
            raise TfnbError(f"{self.label} has changed since it was loaded; load it again")
        return data

    def at(self, place: Place | None) -> "Source":
        """Returns the same bytes with another place. One in an archive keeps that archive open."""
        moved = copy.copy(self)
        moved.place = place
        return moved

    def in_memory(self) -> "Source":
        """Returns the same bytes, read whole, so that they no longer depend on the file."""
        data = self.whole()
        return Source(
            lambda start, size: data[start : start + size],
            self.size,
            self.label,
            path=self.path,
            packing=self.packing,
        )

    def head(self) -> bytes:
        """Returns the first few kilobytes, by which formats are told apart."""
        return self._head

    def stream(self, *, may_grow: bool = False) -> io.RawIOBase:
        """Returns a file object over the bytes, with a position of its own."""
        return _Stream(partial(self.read, may_grow=may_grow), self.size)

    def origin(self, kind: str, *, is_text: bool = False) -> Origin:
        """Returns the origin of a graph that is read from here."""
        # No writer has such a name, so none will replace an archive by the graph alone.
        kind = f"{kind} in {self.packing[-1]}" if self.packing else kind
        return Origin(kind, self.label, self.path, self.size, is_text)

    def whole(self) -> bytes:
        """Returns all the bytes, or raises if they are over the limit for a file."""
        limits.FILE_BYTES.check(self.size, self.label)
        return self.read(0, self.size)


@contextmanager
def reading(place: Place) -> Iterator[None]:
    """Turns the system's refusal of a path, or of a file that it leads to, into a `TfnbError`."""
    try:
        yield
    except OSError as error:
        refused = str(error.filename or place)[:200]
        raise TfnbError(f"cannot read {refused}: {error.strerror}") from None


class _Stream(io.RawIOBase):
    """A seekable file object over a function that reads ranges."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size, self._at = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError("it points before its own start")
        self._at = at
        return at

    def read(self, size: int = -1) -> bytes:
        # The inherited method allocates whatever size a damaged header asks for.
        data = self._read(self._at, self._size if size < 0 else size)
        self._at += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _read_pipe(pipe: Path) -> bytes:
    """Reads a pipe into memory, up to the limit for a file.

    A pipe can be read only once, and may never end.
    """
    data = io.BytesIO()
    with pipe.open("rb") as file:
        while data.write(file.read(CHUNK_BYTES)):
            limits.FILE_BYTES.check(data.tell(), str(pipe))
    return data.getvalue()
