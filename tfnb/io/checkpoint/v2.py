"""V2 checkpoints: an index table, and data shards that hold raw values."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from tfnb import proto
from tfnb.core import varint
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor, lazy_tensor
from tfnb.errors import TfnbError
from tfnb.io import wrong_files
from tfnb.io.checkpoint import slices, table
from tfnb.io.checkpoint.damage import DamagedCheckpointError, parsing
from tfnb.io.checkpoint.table import Table
from tfnb.io.checksum import RunningCrc, masked_crc
from tfnb.io.places import Place, extended
from tfnb.io.snapshot import Snapshot
from tfnb.io.source import Source

_BLOCK_BYTES = 1 << 22


def read(prefix: Place, snapshot: Snapshot) -> dict[str, Tensor]:
    """Returns the tensors of the checkpoint at a prefix by name. Values are read only on use."""
    index = Table(Source.open(extended(prefix, ".index")))

    def open_shard(ending: str) -> Source:
        if not (path := extended(prefix, ending)).is_file():
            raise DamagedCheckpointError(str(path), "is missing")
        shard = snapshot.keep(Source.open(path))
        wrong_files.refuse_lfs_pointer(shard)
        return shard

    with parsing(index.label):
        return _Bundle(index, open_shard).tensors()


class _Bundle:
    """An open V2 checkpoint, which TensorFlow calls a tensor bundle."""

    def __init__(self, index: Table, open_shard: Callable[[str], Source]) -> None:
        self._label = index.label
        self._header = proto.BundleHeaderProto.FromString(index.header())
        self._entries = {
            key: proto.BundleEntryProto.FromString(value) for key, value in index.records() if key
        }
        self._shards: dict[int, Source] = {}
        self._verified: set[str] = set()
        for entry in self._entries.values():
            if not entry.slices:
                self._require_room(entry, open_shard)

    def tensors(self) -> dict[str, Tensor]:
        found = {}
        for key, entry in self._entries.items():
            if not key.startswith(b"\0"):  # Such a key is a piece of another tensor.
                name, whole = key.decode(), slices.described_tensor(entry.dtype, entry.shape)
                size = whole.nbytes if whole.dtype.is_numeric else entry.size
                content = partial(self._join_pieces if entry.slices else self._content, name, entry)
                ranges = None if entry.slices else partial(self._range, name, entry)
                found[name] = lazy_tensor(whole.dtype, whole.shape, size, content, ranges)
        return found

    def _require_room(self, entry: proto.Message, open_shard: Callable[[str], Source]) -> None:
        """Opens an entry's shard, and raises if it is missing or too short to hold the entry."""
        number = entry.shard_id
        if number not in self._shards:
            self._shards[number] = open_shard(f".data-{number:05}-of-{self._header.num_shards:05}")
        shard = self._shards[number]
        if entry.offset + entry.size > shard.size:
            raise DamagedCheckpointError(shard.label, f"is cut off at {shard.size:,} bytes")

    def _join_pieces(self, name: str, entry: proto.Message) -> bytes:
        """Returns the content of a tensor that is saved in pieces."""

        def pieces() -> Iterator[tuple[proto.Message, Array]]:
            for box in entry.slices:
                if piece := self._entries.get(slices.key(name, box)):
                    own = slices.described_tensor(piece.dtype, piece.shape)
                    content = partial(self._content, name, piece)
                    yield box, lazy_tensor(own.dtype, own.shape, piece.size, content).numpy()

        whole = slices.described_tensor(entry.dtype, entry.shape)
        with parsing(self._label):
            return slices.assemble(self._label, name, whole, pieces())

    def _content(self, name: str, entry: proto.Message) -> bytes:
        """Reads one entry's content, verifying its checksum and its size."""
        shard, own = self._shards[entry.shard_id], slices.described_tensor(entry.dtype, entry.shape)
        data = shard.read(entry.offset, entry.size)
        mismatch = DamagedCheckpointError(shard.label, f"fails its checksum for {name!r}")
        try:
            content, summed = _unpack(data, own.dtype, own.size)
        except (IndexError, ValueError):
            raise mismatch from None
        if masked_crc(*summed) != entry.crc32c:
            raise mismatch
        return self._numbers(name, entry, content) if own.dtype.is_numeric else content

    def _range(self, name: str, entry: proto.Message, start: int, size: int) -> bytes:
        """Reads a part of an entry's numbers. The first call verifies the checksum of them all."""
        shard = self._shards[entry.shard_id]
        if name not in self._verified:
            crc, end = RunningCrc(), entry.offset + entry.size
            for at in range(entry.offset, end, _BLOCK_BYTES):
                crc.add(shard.read(at, min(_BLOCK_BYTES, end - at)))
            if crc.add() != entry.crc32c:
                raise DamagedCheckpointError(shard.label, f"fails its checksum for {name!r}")
            self._verified.add(name)
        return self._numbers(name, entry, shard.read(entry.offset + start, size))

    def _numbers(self, name: str, entry: proto.Message, content: bytes) -> bytes:
        """Returns some of an entry's numbers in our byte order. Raises if its size is wrong."""
        own = slices.described_tensor(entry.dtype, entry.shape)
        if entry.size != own.nbytes:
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
            summed.append(_fixed_width(length))
        # A checksum of the lengths lies between them and the strings.
        return data[:at] + data[at + 4 :], [*summed, data[at:]]
    if dtype == "variant":
        for _ in range(count):
            length, at = varint.decode(data, at)
            summed += [struct.pack("<Q", length % 2**64), data[at : at + length + 4]]
            at += length + 4
        return data, summed
    return data, [data]


def _fixed_width(length: int) -> bytes:
    """Returns a string's length as its checksum counts it."""
    return length.to_bytes(4 if length < 2**32 else 10, "little")[:8]


def files(prefix: Path, tensors: Mapping[str, Tensor]) -> dict[Path, Iterable[bytes]]:
    """Returns the chunks of a checkpoint's data shard and of its index, to be written in order.

    Each tensor is read when its turn comes. The index can be made only after the shard.
    """
    for name, tensor in tensors.items():
        if not name or name.startswith("\0"):  # Those are the keys of the header and of pieces.
            raise TfnbError(f"{name!r} cannot name a tensor in a V2 checkpoint")
        if not tensor.dtype.is_numeric and tensor.dtype not in ("string", "variant"):
            raise TfnbError(f"a V2 checkpoint cannot hold {name!r}, which is {tensor.dtype}")
    entries: dict[bytes, bytes] = {}

    def shard() -> Iterator[bytes]:
        offset = 0
        for name in sorted(tensors, key=str.encode):
            tensor = tensors[name]
            data, crc = _pack(tensor)
            entries[name.encode()] = proto.BundleEntryProto(
                dtype=tensor.dtype.number,
                shape=Shape(tensor.shape).to_proto(),
                offset=offset,
                size=len(data),
                crc32c=crc,
            ).SerializeToString()
            offset += len(data)
            yield data
            del data  # Before the next tensor is read.

    def index() -> Iterator[bytes]:
        assert len(entries) == len(tensors), "the data shard must be written first"
        header = proto.BundleHeaderProto(num_shards=1, version={"producer": 1})
        yield from table.encode([(b"", header.SerializeToString()), *entries.items()])

    return {Path(f"{prefix}.data-00000-of-00001"): shard(), Path(f"{prefix}.index"): index()}


def _pack(tensor: Tensor) -> tuple[bytes, int]:
    """Returns a tensor's bytes in a data shard, and their checksum."""
    if tensor.dtype == "string":
        strings = list(tensor.numpy().flat)
        lengths = b"".join(varint.encode(len(string)) for string in strings)
        check = masked_crc(*(_fixed_width(len(string)) for string in strings))
        data = b"".join([lengths, struct.pack("<I", check), *strings])
    elif tensor.dtype == "variant":
        # One that was read from a checkpoint is still in the shard's form.
        data = tensor.to_proto().tensor_content or _pack_variants(tensor.numpy().flat)
    else:
        data = tensor.numpy().tobytes()
    return data, masked_crc(*_unpack(data, tensor.dtype, tensor.size)[1])


def _pack_variants(messages: Iterable[bytes]) -> bytes:
    """Writes each message after its length, and before a checksum of all that came so far."""
    parts, crc = [], RunningCrc()
    for message in messages:
        check = struct.pack("<I", crc.add(struct.pack("<Q", len(message)), message))
        crc.add(check)
        parts += [varint.encode(len(message)), message, check]
    return b"".join(parts)
