"""Reads the weights that a TensorFlow.js model lists in its manifest and keeps in shards."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PureWindowsPath
from typing import Any, NoReturn

import numpy as np

from tfnb.core import limits
from tfnb.core.dtypes import Array, DType
from tfnb.core.tensor import Tensor, lazy_tensor
from tfnb.errors import TfnbError, warn
from tfnb.io import side_files, wrong_files
from tfnb.io.snapshot import Snapshot
from tfnb.io.source import Source

_STORED_DTYPES = ("float32", "int32", "bool", "complex64", "float16", "uint8", "uint16")
_LENGTH_BYTES = 4


@dataclass(frozen=True)
class Weight:
    """One weight as it is stored.

    Attributes:
        stored: The dtype of its elements in the shards.
        read: Returns its flat elements from one index up to another.
        scaling: If it is quantized to integers, the size of one step and the value of zero.
        is_integer: Whether it stands for integers.
    """

    name: str
    shape: tuple[int, ...]
    stored: DType
    read: Callable[[int, int], Array]
    scaling: tuple[float, float] | None = None
    is_integer: bool = False

    def tensor(self, dtype: DType) -> Tensor:
        """Returns its value in the graph's dtype, which may be wider: int64 is stored as int32."""
        is_text, count = self.stored == "string", math.prod(self.shape)
        if is_text != (dtype == "string") or not (is_text or dtype.is_numeric):
            raise TfnbError(
                f"the weight {self.name!r} is stored as {self.stored}, but used as {dtype}"
            )
        if is_text or count <= 1:
            values = self._values(self.read(0, count), dtype)
            return Tensor.from_array(values.reshape(self.shape), dtype)
        width = dtype.numpy.itemsize
        total = count * width

        def read(start: int = 0, size: int = total) -> bytes:
            stored = self.read(start // width, (start + size) // width)
            return self._values(stored, dtype).tobytes()

        return lazy_tensor(dtype, self.shape, total, read, read)

    def _values(self, values: Array, dtype: DType) -> Array:
        with np.errstate(all="ignore"):
            if self.scaling:
                # As JavaScript does it: in double precision, and with halves rounded up.
                values = values.astype(np.float64) * self.scaling[0] + self.scaling[1]
                values = np.floor(values + 0.5) if self.is_integer else values.astype(np.float32)
            return values.astype(dtype.numpy, copy=False)


def read(manifest: Any, model: Source) -> dict[str, Weight]:
    """Returns the weights by name. A group's shards, joined, hold its weights in order."""
    weights = {}
    for group in manifest:
        if not isinstance(group["paths"], list):
            raise TypeError("`paths` is not a list")
        shards, room = [], limits.UNPACKED_BYTES.value
        for path in group["paths"]:
            shard = _open_shard(path, model)
            if (room := room - shard.size) < 0:
                raise limits.UNPACKED_BYTES.error(model.label)
            # Converters overwrite shards in place, so each is copied, whatever its size.
            shards.append(Snapshot(shard.size).keep(shard))
        data, at = _joined(shards, model.label), 0
        try:
            for entry in group["weights"]:
                weights[entry["name"]], at = _weight(entry, data, at)
        except EOFError:
            _refuse_short(shards, model)
        if at < data.size:
            warn(
                f"the shards of {model.label} hold {data.size:,} bytes, but it lists weights for "
                f"{at:,}; they may be another model's, or damaged"
            )
    return weights


def _open_shard(path: str, model: Source) -> Source:
    """Opens a shard by its path from the model's folder, which it may not leave."""
    named = PureWindowsPath(path)
    if named.anchor or ".." in named.parts or "://" in path:
        raise TfnbError(
            f"{model.label} names the shard {path!r}, which is outside its folder and so is not "
            "read; put the file beside it, and correct the path"
        )
    if model.place is None:
        raise TfnbError(
            f"{model.label} is a TensorFlow.js model, whose weights are in other files, such as "
            f"{path!r}. Open it by its path, or in an archive with those files"
        )
    for folder in (model.place.parent, model.place.resolve().parent):
        if (shard := folder / named.as_posix()).is_file():
            return side_files.open_within(shard, folder, model.place)
    raise TfnbError(f"{model.label} keeps weights in {path!r}, which is missing from its folder")


def _joined(shards: list[Source], label: str) -> Source:
    """Returns a source that reads the shards as one file."""
    starts = list(accumulate((shard.size for shard in shards), initial=0))

    def read(start: int, size: int) -> bytes:
        parts = []
        for index in range(bisect_right(starts, start) - 1, bisect_left(starts, start + size)):
            skipped = max(start - starts[index], 0)
            parts.append(shards[index].read(skipped, start + size - starts[index] - skipped))
        return b"".join(parts)

    return Source(read, starts[-1], label)


def _refuse_short(shards: list[Source], model: Source) -> NoReturn:
    """Raises an error that says why some shards hold less than their weights take."""
    for shard in shards:
        wrong_files.refuse_lfs_pointer(shard)
        if re.match(rb"(?i)\s*<(!doctype )?html", shard.head()):
            raise TfnbError(f"{shard.label} is an HTML page, not weights. Download the raw file")
    # All shards but the last have one size.
    short = next((s for s in shards if s.size < max(s.size for s in shards)), [model, *shards][-1])
    raise TfnbError(
        f"the weights of {model.label} are cut off, probably in {short.label}. "
        "Download or copy it again"
    )


def _weight(entry: Mapping[str, Any], data: Source, at: int) -> tuple[Weight, int]:
    """Returns the weight that starts at a position, and the position after it."""
    name, shape, quantization = entry["name"], tuple(entry["shape"]), entry.get("quantization")
    if not all(isinstance(dim, int) and dim >= 0 for dim in shape):
        raise ValueError(f"{name!r} has the shape {entry['shape']}")
    count, dtype = math.prod(shape), (quantization or entry)["dtype"]
    if dtype == "string":
        strings = []
        for _ in range(count):
            start = at + _LENGTH_BYTES
            at = start + int.from_bytes(data.read(at, _LENGTH_BYTES), "little")
            if at > data.size:
                raise EOFError
            strings.append(data.read(start, at - start))
        array = np.array(strings, object)
        return Weight(name, shape, DType("string"), lambda start, stop: array[start:stop]), at
    if dtype not in _STORED_DTYPES:
        raise ValueError(f"{name!r} is stored as {dtype!r}")
    width = np.dtype(dtype).itemsize
    if (end := at + count * width) > data.size:
        raise EOFError
    scaling = None
    if quantization and dtype != "float16":
        scaling = float(quantization["scale"]), float(quantization["min"])

    def read(start: int, stop: int) -> Array:
        return np.frombuffer(data.read(at + start * width, (stop - start) * width), dtype)

    return Weight(name, shape, DType(dtype), read, scaling, entry["dtype"] == "int32"), end
