"""Reads which part of a saved tensor a partitioned variable holds, as in `8 4 0,2:-`."""

from pathlib import Path

import numpy as np

import tfnb
from scripts.fuzz.samples import as_text
from tfnb.model.variables import _part

SAVED = [
    tfnb.Tensor.from_array(np.full((8, 4), value, kind))
    for value, kind in ((1, "f4"), (b"a", object))
]


def read(data: bytes, folder: Path) -> None:
    for whole in SAVED:
        _part(whole, as_text(data)).numpy()


def seeds(folder: Path) -> list[bytes]:
    return [b"8 4 0,2:-", b"8 4 -:1,3"]
