"""Reads the data and the index of a V2 checkpoint."""

import struct
from pathlib import Path

from scripts.fuzz.samples import BETWEEN, read_checkpoint
from tfnb import proto
from tfnb.io.checksum import masked_crc


def read(data: bytes, folder: Path) -> None:
    values, _, index = data.partition(BETWEEN)
    (folder / "v2.data-00000-of-00001").write_bytes(values)
    read_checkpoint(index.split(BETWEEN), folder / "v2.index")


def seeds(folder: Path) -> list[bytes]:
    shape, values = {"dim": [{"size": 2}]}, b"\1\1\0\0\0\0ab"
    entries = [
        proto.BundleEntryProto(dtype=dtype, shape=shape, size=8, crc32c=masked_crc(values), **more)
        for dtype, more in ((1, {}), (7, {}), (21, {}), (1, {"slices": [{"extent": [{}]}]}))
    ]
    entries[1].crc32c = masked_crc(struct.pack("<2I", 1, 1), values[2:])
    header = proto.BundleHeaderProto(num_shards=1).SerializeToString()
    return [BETWEEN.join([values, header, b"a", entry.SerializeToString()]) for entry in entries]
