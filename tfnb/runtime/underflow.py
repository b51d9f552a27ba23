"""Turns subnormal results into zeros, as TensorFlow's CPU kernels do.

The difference is tiny until a logarithm or a division makes an infinity or a NaN of it. NumPy tells
when a result has underflowed, so other results cost nothing.
"""

from typing import Any

import numpy as np

# TensorFlow computes in 16 bits by way of 32, and keeps those subnormals.
_FLUSHED = (np.float32, np.float64)


class Underflow:
    """Notices underflow in the kernels that run inside `watched`."""

    def __init__(self) -> None:
        self.has_happened = False

    def watched(self) -> np.errstate:
        """Returns a context in which NumPy reports underflow here, and ignores other errors."""
        return np.errstate(all="ignore", under="call", call=self._note)

    def _note(self, kind: str, flags: int) -> None:
        self.has_happened = True

    def flushed(self, results: list[Any]) -> list[Any]:
        """Returns the results of the kernel that has just run, without subnormal numbers."""
        self.has_happened = False
        return list(map(_flushed, results))


def _flushed(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype not in _FLUSHED:
        return value
    is_tiny = np.abs(value) < np.finfo(value.dtype).smallest_normal
    return np.where(is_tiny, np.copysign(value.dtype.type(0), value), value)
