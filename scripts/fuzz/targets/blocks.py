"""Reads one block of a checkpoint's table. The last byte says whether it is compressed."""

import struct
from pathlib import Path

from tfnb.io.checkpoint import table
from tfnb.io.checksum import masked_crc
from tfnb.io.source import Source


def read(data: bytes, folder: Path) -> None:
    block = data + struct.pack("<I", masked_crc(data))
    handle = table._handle(0, block.ljust(5))
    index = table._encode_block([(b"z", handle)], 1)
    # It is read as a block of records, and then as the index.
    for listing in (table._handle(len(block), index), handle):
        footer = (b"\0\0" + listing).ljust(40, b"\0") + table.MAGIC
        list(table.Table(Source.of(block + index + footer, "the table")).records())


def seeds(folder: Path) -> list[bytes]:
    return [b"\4\x0c\0\0\0\0\1", table._encode_block([(b"a", b"\0\1")], 1)[:-4]]
