"""V1 checkpoints: one table, or several shards, with the values inside the records."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from tfnb import proto
from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor, lazy_tensor, to_list_proto
from tfnb.errors import TfnbError
from tfnb.io.checkpoint import slices, table
from tfnb.io.checkpoint.damage import DamagedCheckpointError, parsing
from tfnb.io.checkpoint.table import Table

# The dtypes that TensorFlow can restore from this format.
_DTYPES = frozenset(
    [
        "bool",
        "complex128",
        "complex64",
        "float16",
        "float32",
        "float64",
        "int16",
        "int32",
        "int64",
        "int8",
        "qint32",
        "qint8",
        "quint8",
        "string",
        "uint16",
        "uint8",
    ]
)
_MAX_RECORD_BYTES = 2**31 - 1


def read(shards: Sequence[Table]) -> dict[str, Tensor]:
    """Returns the tensors in a checkpoint's shards by name. Numbers are read only on use."""
    found: dict[str, tuple[Tensor, list[Table]]] = {}
    for shard in shards:
        with parsing(shard.label):
            header = proto.SavedTensorSlices.FromString(shard.header())
        if not header.HasField("meta"):
            raise DamagedCheckpointError(shard.label, "does not list its tensors")
        for meta in header.meta.tensor:
            whole = slices.described_tensor(meta.type, meta.shape)
            found.setdefault(meta.name, (whole, []))[1].append(shard)
    tensors = {}
    for name, (whole, holders) in found.items():
        content = partial(_content, name, whole, holders)
        size = whole.nbytes if whole.dtype.is_numeric else len(content())
        tensors[name] = lazy_tensor(whole.dtype, whole.shape, size, content)
    return tensors


def _content(name: str, whole: Tensor, shards: list[Table]) -> bytes:
    """Reads a tensor's pieces from the shards, and returns its content."""

    def pieces() -> Iterator[tuple[proto.Message, Array]]:
        for shard in shards:
            for _, record in shard.records(slices.key_prefix(name)):
                saved = proto.SavedTensorSlices.FromString(record).data
                saved.data.dtype = whole.dtype.number
                yield saved.slice, Tensor(saved.data).listed_values()

    with parsing(shards[0].label):
        return slices.assemble(shards[0].label, name, whole, pieces())


def encode(tensors: Mapping[str, Tensor]) -> Iterator[bytes]:
    """Yields the pieces of a single-file checkpoint."""
    header = proto.SavedTensorSlices(meta={"versions": {"producer": 1}})
    boxes = {}
    for name, tensor in sorted(tensors.items()):
        if tensor.dtype not in _DTYPES:
            raise TfnbError(f"a V1 checkpoint cannot hold {name!r}, which is {tensor.dtype}")
        meta = header.meta.tensor.add(
            name=name, shape=Shape(tensor.shape).to_proto(), type=tensor.dtype.number
        )
        boxes[name] = meta.slice.add(extent=[{}] * len(tensor.shape))

    def records() -> Iterator[table.Record]:
        yield b"", header.SerializeToString()
        for name in sorted(boxes, key=slices.key_prefix):
            tensor = tensors[name]
            if tensor.nbytes > _MAX_RECORD_BYTES:
                raise TfnbError(f"a V1 checkpoint cannot hold {name!r}, which is over 2 GB")
            data = to_list_proto(np.ravel(tensor.numpy()), tensor.dtype)
            saved = proto.SavedTensorSlices(data={"name": name, "slice": boxes[name], "data": data})
            yield slices.key(name, boxes[name]), saved.SerializeToString()

    return table.encode(records())
