"""Holds a long field of a message apart from it, on disk or in memory."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True, slots=True)
class Payload:
    """A long field, kept out of its message.

    Attributes:
        field: Its number: that of a tensor's `tensor_content` or packed `float_val`, or of an
            attribute's string.
        size: Its length in bytes.
        read: Returns all of it.
        read_range: Takes a start and a length in bytes, both of whole elements, and returns that
            part. It is None if no part can be read without the rest.
    """

    field: int
    size: int
    read: Callable[[], bytes]
    read_range: Callable[[int, int], bytes] | None = None

    @staticmethod
    def of(field: int, chunks: Iterable[bytes]) -> "Payload":
        """Returns a payload in memory, which takes no more room than its size to put together."""
        buffer = io.BytesIO()
        buffer.writelines(chunks)
        data = buffer.getvalue()
        return Payload(field, len(data), lambda: data, lambda at, size: data[at : at + size])

    def chunks(self) -> Iterator[bytes]:
        """Yields its bytes, a few megabytes at a time."""
        whole = b"" if self.read_range else self.read()
        read = self.read_range or (lambda at, size: whole[at : at + size])
        for start in range(0, self.size, _CHUNK_BYTES):
            yield read(start, min(_CHUNK_BYTES, self.size - start))
