"""Collects the pieces of one upload."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tfnb.errors import TfnbError
from tfnb.io.open_file import OpenFile
from tfnb.io.places import Parts
from tfnb.io.source import Source
from tfnb.widgets.uploading import store
from tfnb.widgets.uploading.files import Files, is_litter, safe_parts, unused


class Incoming:
    """An upload that is on its way.

    Its bytes go into one file that has no name, so nothing is left if it is refused or broken off,
    even by the death of the kernel.

    Attributes:
        wanted: The positions, among the names that were announced, of the files to send.
    """

    def __init__(self, names: Sequence[str]) -> None:
        paths: dict[Parts, int] = {}
        for position, parts in enumerate(map(safe_parts, names)):
            if parts and not is_litter(parts):
                paths[unused(parts, paths)] = position
        if not paths:
            raise TfnbError("there are no files in that, or only hidden ones such as .DS_Store")
        self._paths = {position: parts for parts, position in paths.items()}
        self.wanted = list(self._paths)
        self._spans: dict[int, range] = {}
        with _storing():
            self._data = OpenFile(tempfile.TemporaryFile(buffering=0, dir=store.writable_folder()))  # noqa: SIM115

    def add(self, position: int, piece: bytes) -> None:
        """Adds the next piece of a file. The files come one after another."""
        start = self._spans[position].start if position in self._spans else self._data.size
        with _storing():
            self._data.append(piece)
        self._spans[position] = range(start, self._data.size)

    def files(self) -> Files:
        """Returns what has come."""
        return {self._paths[position]: self._source(position) for position in self._spans}

    def _source(self, position: int) -> Source:
        data, span, label = self._data, self._spans[position], "/".join(self._paths[position])
        return Source(lambda start, size: data.read(span.start + start, size), len(span), label)


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise store.write_error(error.strerror) from None
