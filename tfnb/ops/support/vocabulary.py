"""Reads the columns of a vocabulary file as TensorFlow does."""

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import OpError, require
from tfnb.ops.support.numerals import number_reader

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
    read = bytes if dtype == "string" else number_reader(dtype)
    separator, fields = delimiter.encode(), []
    for number, row in enumerate(rows, 1):
        try:
            fields.append(read(row if index == _WHOLE_LINE else row.split(separator)[index]))
        except IndexError:
            raise OpError(
                f"line {number:,} of the file has no column {index}; columns are separated by "
                f"{delimiter!r}"
            ) from None
        except OpError as error:
            raise OpError(f"on line {number:,} of the file, {error}") from None
    values = np.array(fields, dtype.numpy)
    return values + offset if dtype == "int32" else values  # TensorFlow offsets no other column.
