"""V2 checkpoints: an index table, and data shards that hold raw values."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tfnb import proto
from tfnb.core import varint
from tfnb.core.dtypes import Array, DType
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.io.checkpoint import slices
from tfnb.io.checkpoint.damage import DamagedCheckpointError, parsing
from tfnb.io.checkpoint.table import Table
from tfnb.io.checksum import masked_crc
from tfnb.io.source import Source

_LFS_MARK = b"version https://git-lfs"


def read(prefix: Path) -> dict[str, Tensor]:
    """Returns the tensors of the checkpoint at a prefix by name. Values are read only on use."""
    index = Table(Source.open(Path(f"{prefix}.index")))
    with parsing(index.label):
        return _Bundle(prefix, index).tensors()


class _Bundle:
    """An open V2 checkpoint, which TensorFlow calls a tensor bundle."""

    def __init__(self, prefix: Path, index: Table) -> None:
        self._prefix = prefix
        self._label = index.label
        self._header = proto.BundleHeaderProto.FromString(index.header())
        self._entries = {
            key: proto.BundleEntryProto.FromString(value) for key, value in index.records() if key
        }
        self._shards: dict[int, Source] = {}
        for entry in self._entries.values():
            if not entry.slices:
                self._require_room(entry)

    def tensors(self) -> dict[str, Tensor]:
        found = {}
        for key, entry in self._entries.items():
            if not key.startswith(b"\0"):  # Such a key is a piece of another tensor.
                name, whole = key.decode(), slices.bare_tensor(entry.dtype, entry.shape)
                size = whole.nbytes if whole.dtype.is_numeric else entry.size
                content = partial(self._join_pieces if entry.slices else self._content, name, entry)
                found[name] = slices.lazy_tensor(whole.dtype, whole.shape, size, content)
        return found

    def _require_room(self, entry: proto.Message) -> None:
        """Opens an entry's shard, and raises if it is missing or too short to hold the entry."""
        number = entry.shard_id
        if number not in self._shards:
            path = Path(f"{self._prefix}.data-{number:05}-of-{self._header.num_shards:05}")
            if not path.is_file():
                raise DamagedCheckpointError(str(path), "is missing")
            self._shards[number] = Source.open(path)
            if self._shards[number].read(0, len(_LFS_MARK)) == _LFS_MARK:
                raise TfnbError(f"{path} is a Git LFS pointer, not weights. Run `git lfs pull`")
        shard = self._shards[number]
        if entry.offset + entry.size > shard.size:
            raise DamagedCheckpointError(shard.label, f"is cut off at {shard.size:,} bytes")

    def _join_pieces(self, name: str, entry: proto.Message) -> bytes:
        """Returns the content of a tensor that is saved in pieces."""

        def pieces() -> Iterator[tuple[proto.Message, Array]]:
            for box in entry.slices:
                if piece := self._entries.get(slices.key(name, box)):
                    own = slices.bare_tensor(piece.dtype, piece.shape)
                    content = partial(self._content, name, piece)
                    yield box, slices.lazy_tensor(own.dtype, own.shape, piece.size, content).numpy()

        whole = slices.bare_tensor(entry.dtype, entry.shape)
        with parsing(self._label):
            return slices.assemble(self._label, name, whole, pieces())

    def _content(self, name: str, entry: proto.Message) -> bytes:
        """Reads one entry's content, verifying its checksum and its size."""
        shard, own = self._shards[entry.shard_id], slices.bare_tensor(entry.dtype, entry.shape)
        data = shard.read(entry.offset, entry.size)
        mismatch = DamagedCheckpointError(shard.label, f"fails its checksum for {name!r}")
        try:
            content, summed = _unpack(data, own.dtype, own.size)
        except (IndexError, ValueError):
            raise mismatch from None
        if masked_crc(*summed) != entry.crc32c:
            raise mismatch
        if not own.dtype.is_numeric:
            return content
        if len(content) != own.nbytes:
            raise DamagedCheckpointError(self._label, f"gives the wrong size for {name!r}")
        if self._header.endianness:
            return np.frombuffer(content, own.dtype.numpy).byteswap().tobytes()
        return content


def _unpack(data: bytes, dtype: DType, count: int) -> tuple[bytes, list[bytes]]:
    """Returns a tensor's content, and what its checksum covers: lengths count at a fixed width."""
    summed, at = [], 0
    if dtype == "string":
        for _ in range(count):
            length, at = varint.decode(data, at)
            summed.append(length.to_bytes(4 if length < 2**32 else 10, "little")[:8])
        # A checksum of the lengths lies between them and the strings.
        return data[:at] + data[at + 4 :], [*summed, data[at:]]
    if dtype == "variant":
        for _ in range(count):
            length, at = varint.decode(data, at)
            summed += [struct.pack("<Q", length % 2**64), data[at : at + length + 4]]
            at += length + 4
        return data, summed
    return data, [data]
