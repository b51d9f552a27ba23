"""Reads an einsum equation, whose shape rule and kernel must agree. Two bytes pick the shapes."""

from pathlib import Path

import numpy as np

from scripts.fuzz.samples import as_text
from tfnb.ops.families import einsum
from tfnb.ops.tensor_info import TensorInfo

SHAPES = ((), (2,), (2, 2), (2, 3), (3, 2), (1, 2, 3), (2, 3, 2), (0, 2))


def read(data: bytes, folder: Path) -> None:
    equation = as_text(data[2:])
    shapes = [SHAPES[byte % len(SHAPES)] for byte in data[: 2 if "," in equation else 1]]
    infos = list(map(TensorInfo, shapes))
    dims = einsum._dims(infos, equation=equation)
    einsum._cost(infos, equation=equation)
    if len(dims or ()) <= 12:  # A label that the output repeats multiplies its size.
        assert einsum.einsum(list(map(np.ones, shapes)), equation=equation).shape == dims


def seeds(folder: Path) -> list[bytes]:
    return [b"\3\4ij,jk->ik", b"\5\6...ij,...jk->...ki", b"\2\0ii->ii", b"\1\0i,->"]
