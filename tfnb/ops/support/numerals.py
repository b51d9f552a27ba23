"""Reads numbers from text as TensorFlow does."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tfnb.core.dtypes import DType
from tfnb.ops.dims import OpError


def number_reader(dtype: DType) -> Callable[[bytes], float]:
    """Returns a function that reads one number of a dtype, or raises `OpError`."""
    span = np.iinfo(dtype.numpy) if dtype.is_integer else None

    def read(text: bytes) -> float:
        with suppress(OverflowError, ValueError):
            if span is None:
                number = float.fromhex(text.decode()) if b"0x" in text.lower() else float(text)
            else:
                number = int(text)
            if b"_" not in text and (span is None or span.min <= number <= span.max):
                return number
        raise OpError(f"{text[:40].decode(errors='surrogateescape')!r} is not a number of {dtype}")

    return read
