"""The sorted key-value file that is a V1 checkpoint, or the index of a V2 one.

It is LevelDB's table format: blocks of records, a block that indexes those, and a footer.
"""

import bisect
import itertools
import operator
import struct
from collections.abc import Iterable, Iterator

from tfnb.core import varint
from tfnb.io.checkpoint.damage import DamagedCheckpointError, parsing
from tfnb.io.checksum import masked_crc
from tfnb.io.source import Source

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_BYTES = 48
_TRAILER_BYTES = 5
_PLAIN, _SNAPPY = b"\0", b"\1"
_MAX_SNAPPY_RATIO = 22  # Three bytes copy 64 at most.
_BLOCK_BYTES = 1 << 18
_RESTART_INTERVAL = 16

Record = tuple[bytes, bytes]


def is_table(source: Source) -> bool:
    """Returns whether a file ends as a table does."""
    return source.size >= _FOOTER_BYTES and source.read(source.size - 8, 8) == MAGIC


class Table:
    """A reader of a table's records, which verifies each block that it touches."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.label = source.label
        if not is_table(source):
            raise DamagedCheckpointError(self.label, "is cut off, or is not a checkpoint")
        footer = source.read(source.size - _FOOTER_BYTES, _FOOTER_BYTES)
        with parsing(self.label):
            # The first of the footer's two block handles is of no use to us.
            _, at = varint.decode(footer, varint.decode(footer, 0)[1])
            self._index = self._block(footer[at:])

    def records(self, prefix: bytes = b"") -> Iterator[Record]:
        """Yields the records whose keys start with a prefix, in order."""
        first = bisect.bisect_left(self._index, prefix, key=lambda record: record[0])
        for limit, handle in self._index[first:]:
            with parsing(self.label):
                block = self._block(handle)
            yield from (record for record in block if record[0].startswith(prefix))
            if not limit.startswith(prefix):
                return

    def header(self) -> bytes:
        """Returns the value of the first record, whose key is empty."""
        key, value = next(self.records(), (b"none", b""))
        if key:
            raise DamagedCheckpointError(self.label, "has no header")
        return value

    def _block(self, handle: bytes) -> list[Record]:
        """Returns the records of the block that a handle points to, verifying its checksum."""
        start, at = varint.decode(handle, 0)
        size, _ = varint.decode(handle, at)
        if start + size + _TRAILER_BYTES > self._source.size:
            raise DamagedCheckpointError(self.label, "points past its own end")
        data = self._source.read(start, size)
        trailer = self._source.read(start + size, _TRAILER_BYTES)
        if masked_crc(data, trailer[:1]) != int.from_bytes(trailer[1:], "little"):
            raise DamagedCheckpointError(self.label, f"fails its checksum at byte {start:,}")
        return list(_records(_unsnappy(data) if trailer[:1] == _SNAPPY else data))


def _unsnappy(data: bytes) -> bytes:
    import cramjam

    # The library allocates whatever size is declared, and aborts the process if it cannot.
    if varint.decode(data, 0)[0] > _MAX_SNAPPY_RATIO * len(data):
        raise ValueError
    try:
        return bytes(cramjam.snappy.decompress_raw(data))
    except cramjam.DecompressionError:
        raise ValueError from None


def _records(block: bytes) -> Iterator[Record]:
    """Yields the keys and values in an uncompressed block."""
    end = len(block) - 4 - 4 * int.from_bytes(block[-4:], "little")
    key, at = b"", 0
    while at < end:
        shared, at = varint.decode(block, at)
        fresh, at = varint.decode(block, at)
        size, at = varint.decode(block, at)
        key = key[:shared] + block[at : at + fresh]
        at += fresh + size
        yield key, block[at - size : at]


def encode(records: Iterable[Record]) -> Iterator[bytes]:
    """Yields the pieces of a table. The records must be sorted, with keys that start below 0xff."""
    offset, index = 0, []
    for block in _group_into_blocks(records):
        data = _encode_block(block, _RESTART_INTERVAL)
        index.append((block[-1][0], _handle(offset, data)))
        offset += len(data)
        yield data
    # Any key from the last one on will do, and TensorFlow takes the shortest.
    last, handle = index.pop()
    index.append((bytes([last[0] + 1]) if last else last, handle))
    empty, listing = _encode_block([], 1), _encode_block(index, 1)
    handles = _handle(offset, empty) + _handle(offset + len(empty), listing)
    yield empty + listing + handles.ljust(_FOOTER_BYTES - len(MAGIC), b"\0") + MAGIC


def _group_into_blocks(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yields the records in groups of about one block's size."""
    block, size = [], 0
    for key, value in records:
        block.append((key, value))
        size += len(key) + len(value)
        if size >= _BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def _handle(offset: int, block: bytes) -> bytes:
    """Returns the encoded offset and size by which the index points to a block."""
    return varint.encode(offset) + varint.encode(len(block) - _TRAILER_BYTES)


def _encode_block(records: list[Record], interval: int) -> bytes:
    parts, previous = [], b""
    for count, (key, value) in enumerate(records):
        same = itertools.takewhile(bool, map(operator.eq, key, previous))
        shared = sum(same) if count % interval else 0
        sizes = b"".join(map(varint.encode, (shared, len(key) - shared, len(value))))
        parts.append(sizes + key[shared:] + value)
        previous = key
    restarts = [0, *itertools.accumulate(map(len, parts[:-1]))][::interval]
    data = b"".join([*parts, struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))])
    return data + _PLAIN + struct.pack("<I", masked_crc(data, _PLAIN))
