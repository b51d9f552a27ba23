"""Reads the columns of a vocabulary file as TensorFlow does."""

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import OpError, require

# In place of a column's index.
_WHOLE_LINE, _LINE_NUMBER = -2, -1


def lines(content: bytes, count: int) -> list[bytes]:
    """Returns a file's first `count` lines, or all for -1. Carriage returns do not count."""
    found = content.replace(b"\r", b"").split(b"\n")
    if not found[-1]:
        found.pop()
    require(len(found) >= count, f"the file has {len(found):,} lines, but vocab_size is {count:,}")
    found = found if count < 0 else found[:count]
    if b"" in found:
        raise OpError(f"line {found.index(b'') + 1:,} of the file is empty")
    return found


def column(rows: list[bytes], index: int, dtype: DType, delimiter: str, offset: int) -> Array:
    """Returns one field of each line, the whole lines, or their numbers from `offset` on."""
    if index == _LINE_NUMBER:
        return np.arange(offset, offset + len(rows), dtype=np.int64)
    try:
        fields = (
            rows if index == _WHOLE_LINE else [r.split(delimiter.encode())[index] for r in rows]
        )
    except IndexError:
        raise OpError(f"a line of the file has no column {index}") from None
    if dtype == "string":
        return np.array(fields, object)
    numbers = np.array(list(map(float if dtype.is_floating else int, fields)), dtype.numpy)
    return numbers + offset if dtype == "int32" else numbers  # TensorFlow offsets no other column.
