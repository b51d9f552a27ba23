"""Reads a `.npy` file, alone and as the one array of an `.npz` file."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from tfnb import TfnbError
from tfnb.io import arrays
from tfnb.io.source import Source


def read(data: bytes, folder: Path) -> None:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("x.npy", data)
    with suppress(TfnbError):
        arrays.read_arrays(Source.of(packed.getvalue(), "the arrays"))
    arrays.read_array(Source.of(data, "the array"))


def seeds(folder: Path) -> list[bytes]:
    found = []
    for array in (np.eye(2, dtype="float32"), np.array(["ab"]), np.zeros(1, "i2,f4")):
        np.save(file := io.BytesIO(), array)
        found.append(file.getvalue())
    return found
