"""Decodes a `.tflite` file's tables with FlatBuffers' library, and leaves long vectors on disk.

`schema.json` says what each table holds. The library trusts every offset, so each is checked here
first.
"""

import mmap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

from tfnb.core.dtypes import Array
from tfnb.errors import TfnbError
from tfnb.io.source import Source
from tfnb.io.tflite.schema import enum_name, fields_of

# A table's fields by name. One that is absent is None, an empty vector or its default.
Record = dict[str, Any]

_PAGE_BYTES = 4096
# Offsets have 31 bits. What lies beyond them is found by its position in the file.
_MAX_BYTES = 1 << 31
_OFFSET = number_types.UOffsetTFlags
_FLAGS = {
    flags.name: flags
    for name, flags in vars(number_types).items()
    if name.endswith("Flags") and "Offset" not in name
}


class DamageError(TfnbError):
    """A file contradicts itself. The message is words that follow its name."""


class Vector(NamedTuple):
    """Numbers in the file, which are read when they are asked for.

    Attributes:
        nbytes: Their size in bytes.
        read: Takes a start and a length in bytes, and returns that part.
    """

    dtype: str
    nbytes: int
    read: Callable[[int, int], bytes]

    @staticmethod
    def of(data: bytes, dtype: str = "uint8") -> "Vector":
        """Returns a vector for bytes in memory."""
        return Vector(dtype, len(data), lambda start, size: data[start : start + size])

    def whole(self) -> bytes:
        """Returns all its bytes."""
        return self.read(0, self.nbytes)

    def array(self) -> Array:
        """Returns all its numbers."""
        return np.frombuffer(self.whole(), self.dtype)


class Decoder:
    """A decoder of one file.

    The library wants the file in memory. It gets an empty mapping of that size, in which only the
    pages that hold tables are filled, since mapping the file itself would crash the process when
    another program cuts it short.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._memory = mmap.mmap(-1, min(source.size, _MAX_BYTES))
        self._filled: set[int] = set()
        # Tables may share their parts, so a small file could stand for an endless one.
        self._allowance = 4 * source.size + (1 << 16)

    def model(self) -> Record:
        """Returns the file's root table."""
        with self._memory:
            return self._table("Model", self._follow(0))

    def spend(self, size: int) -> None:
        """Counts some bytes as decoded, and raises once there are far more than the file has."""
        self._allowance -= size
        if self._allowance < 0:
            raise DamageError("is damaged: its parts refer to one another far too often")

    def contents(self, vector: Vector) -> list[Any]:
        """Returns a vector's numbers as a list, and counts them as decoded."""
        self.spend(vector.nbytes)
        numbers: list[Any] = vector.array().tolist()
        return numbers

    def span(self, start: int, size: int, dtype: str = "uint8") -> Vector:
        """Returns a stretch of the file, without reading it."""
        self._check(start, size)
        read = self._source.read
        return Vector(dtype, size, lambda at, count: read(start + at, count))

    def _check(self, start: int, size: int) -> None:
        if start < 0:
            raise DamageError("is damaged: it points before its own start")
        if start + size > self._source.size:
            raise DamageError(
                f"is cut off or damaged: it points to byte {start + size:,}, "
                f"and has only {self._source.size:,}"
            )

    def _fill(self, start: int, size: int) -> None:
        """Makes a stretch of the file readable for the library, or raises if there is none."""
        self._check(start, size)
        if start + size > _MAX_BYTES:
            raise DamageError("is damaged: it has a table beyond the first 2 GiB")
        for page in range(start // _PAGE_BYTES, (start + size - 1) // _PAGE_BYTES + 1):
            if page not in self._filled:
                data = self._source.read(page * _PAGE_BYTES, _PAGE_BYTES)
                self._memory[page * _PAGE_BYTES : page * _PAGE_BYTES + len(data)] = data
                self._filled.add(page)

    def _get(self, flags: Any, at: int) -> Any:
        self._fill(at, flags.bytewidth)
        return Table(self._memory, 0).Get(flags, at)

    def _follow(self, at: int) -> int:
        """Returns the position that an offset points to."""
        offset: int = self._get(_OFFSET, at)
        if not offset:
            raise DamageError(f"is damaged: the offset at byte {at:,} points to itself")
        return at + offset

    def _table(self, kind: str, at: int) -> Record:
        """Decodes a table and all that is below it. The schema has no table inside itself."""
        self.spend(16)
        slots = at - self._get(number_types.SOffsetTFlags, at)
        length = self._get(number_types.VOffsetTFlags, slots)
        if length < 4 or length % 2:
            raise DamageError(f"is damaged: there is no table at byte {at:,}")
        self._fill(slots, length)
        table, record = Table(self._memory, at), Record()
        for name, field in fields_of(kind).items():
            if field["slot"] < length and (offset := table.Offset(field["slot"])):
                record[name] = self._field(field, at + offset, record.get(f"{name}_type"))
            elif field.get("is_vector"):
                record[name] = [] if "table" in field else Vector.of(b"", field["type"])
            else:
                record[name] = field.get("default")
        return record

    def _field(self, field: Record, at: int, member: int | None) -> Any:
        """Decodes a field that is present. For a union, `member` says what it holds."""
        if "default" in field:
            return self._get(_FLAGS[field["type"]], at)
        start = self._follow(at)
        if "union" in field:
            kind = enum_name(field["union"], member or 0)
            return self._table(kind, start) if kind and kind != "NONE" else None
        if "table" in field and not field.get("is_vector"):
            return self._table(field["table"], start)
        count, start = self._get(_OFFSET, start), start + _OFFSET.bytewidth
        if "table" in field:
            self._check(start, 4 * count)
            places = range(start, start + 4 * count, 4)
            return [self._table(field["table"], self._follow(place)) for place in places]
        if field["type"] == "string":
            self._fill(start, count + 1)
            if self._memory[start + count]:
                raise DamageError(f"is damaged: the text at byte {start:,} does not end")
            self.spend(count)
            return Table(self._memory, 0).String(at).decode(errors="replace")
        return self.span(start, count * np.dtype(field["type"]).itemsize, field["type"])


def item(items: list[Record], index: int, what: str) -> Record:
    """Returns the table that another refers to by its index, or raises if there is none."""
    if not 0 <= index < len(items):
        raise DamageError(f"is damaged: it refers to {what} {index:,}, and has {len(items):,}")
    return items[index]
