"""Decodes a string as the string ops do: as a number, as base 64 and as Unicode."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from tfnb import TfnbError
from tfnb.core.dtypes import DType
from tfnb.ops.families import strings, text


def read(data: bytes, folder: Path) -> None:
    x = np.array([data], object)
    for dtype in ("float32", "float64", "int32", "int64"):
        with suppress(TfnbError):
            strings.to_number(x, out_type=DType(dtype))
    with suppress(TfnbError):
        strings.decode_base64(x)
    encodings = ("UTF-8", "UTF-16-BE", "UTF-32LE")
    for errors, encoding in product(("replace", "ignore", "strict"), encodings):
        with suppress(TfnbError):
            *_, offsets = text.decode(
                x,
                op="UnicodeDecodeWithOffsets",
                input_encoding=encoding,
                errors=errors,
                replacement_char=0xFFFD,
                replace_control_characters=True,
            )
            assert (offsets < len(data)).all()


def seeds(folder: Path) -> list[bytes]:
    return [b"-12", b" 0x1.8p3", b"1e-3", b"YWI=", "é\n😀".encode(), "é😀".encode("utf-16-be")]
