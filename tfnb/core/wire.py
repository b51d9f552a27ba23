"""Finds the fields of a protobuf message without reading what is in them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from google.protobuf.descriptor import Descriptor

from tfnb.core import limits, varint

VARINT, DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_HEADER = 20
_WINDOW = 1 << 14


class Readable(Protocol):
    """Bytes that can be read in ranges."""

    @property
    def size(self) -> int: ...

    def read(self, start: int, size: int, /) -> bytes: ...


class Span:
    """A `Readable` made of a function that takes a start and a length."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self.size = read, size

    @staticmethod
    def of(data: bytes) -> "Span":
        """Returns a span of bytes in memory."""
        return Span(lambda start, size: data[start : start + size], len(data))

    def read(self, start: int, size: int) -> bytes:
        """Returns up to `size` bytes: fewer only at the end."""
        return self._read(start, max(min(size, self.size - start), 0))


class Field(NamedTuple):
    """The place of one field in a file: its tag at `head`, its value from `start` up to `end`."""

    number: int
    wire_type: int
    head: int
    start: int
    end: int

    @property
    def size(self) -> int:
        """The length of its value in bytes."""
        return self.end - self.start


class WireError(ValueError):
    """The bytes are not a protobuf message."""


def fields(source: Readable, start: int, end: int) -> Iterator[Field]:
    """Yields the fields in a range. In a message that is cut off, the last one ends past `end`."""
    end = min(end, source.size)
    window, base = b"", start
    while start < end:
        if start + _LONGEST_HEADER > base + len(window) < end:
            window, base = source.read(start, min(_WINDOW, end - start)), start
        try:
            tag, at = varint.decode(window, start - base)
            wire_type = tag & 7
            if wire_type == DELIMITED:
                size, at = varint.decode(window, at)
            elif wire_type == VARINT:
                size = varint.decode(window, at)[1] - at
            else:
                size = _FIXED_SIZES[wire_type]
        except IndexError:
            yield Field(0, VARINT, start, end, end + 1)
            return
        except (KeyError, ValueError):
            raise WireError from None
        if tag < 8:
            raise WireError
        head, start = start, base + at + size
        yield Field._make((tag >> 3, wire_type, head, base + at, start))


def missing_bytes(source: Readable) -> int:
    """Returns how far the last field reaches past the end of the data, at least."""
    end = 0
    try:
        for field in fields(source, 0, source.size):
            end = field.end
    except WireError:
        return 0
    return end - source.size


def is_too_deep(source: Readable, message: Descriptor) -> bool:
    """Returns whether messages nest further than protobuf reads, which it reports as damage."""
    pending = [(message, 0, source.size, limits.NESTING)]
    with suppress(WireError):
        while pending:
            message, start, end, room = pending.pop()
            for field in fields(source, start, end):
                known = message.fields_by_number.get(field.number)
                # Each level takes two bytes at least.
                if known and known.message_type and 2 * room <= field.size and field.end <= end:
                    if not room:
                        return True
                    pending.append((known.message_type, field.start, field.end, room - 1))
    return False
