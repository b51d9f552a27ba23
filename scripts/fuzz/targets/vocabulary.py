"""Reads a vocabulary file. The first byte picks the column, and the second its dtype."""

from pathlib import Path

from tfnb.core.dtypes import DType
from tfnb.ops.support import vocabulary

DTYPES = [DType(name) for name in ("string", "int32", "int64", "float32", "float64")]


def read(data: bytes, folder: Path) -> None:
    index, dtype = data[:2].ljust(2)
    rows = vocabulary.lines(data[2:], -1)
    vocabulary.column(rows, index % 4 - 2, DTYPES[dtype % len(DTYPES)], "\t", 1)


def seeds(folder: Path) -> list[bytes]:
    return [bytes([3, dtype]) + b"a\t1\r\nb\t-2147483648\n" for dtype in range(len(DTYPES))]
