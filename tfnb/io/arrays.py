"""Arrays in `.npz` and `.npy` files. Nothing is ever pickled or unpickled."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tfnb.core import limits
from tfnb.core.dtypes import Array
from tfnb.errors import TfnbError
from tfnb.io import atomic
from tfnb.io.open_file import unlocking_on_error
from tfnb.io.source import Source

_DAMAGE = (
    ValueError,
    EOFError,
    OSError,
    MemoryError,
    RuntimeError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@unlocking_on_error()
def load_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Returns the arrays in an `.npz` file by name."""
    return read_arrays(Source.open(Path(os.path.expanduser(path))))


def read_arrays(source: Source) -> dict[str, Array]:
    """Returns the arrays in an open `.npz` file by name."""
    limits.FILE_BYTES.check(source.size, source.label)
    stream: Any = source.stream()
    if not zipfile.is_zipfile(stream):
        raise TfnbError(
            f"{source.label} is not an .npz file; write one with `numpy.savez(file, name=array)`"
        )
    try:
        with zipfile.ZipFile(stream) as archive:
            return {
                member.filename.removesuffix(".npy"): _array(archive, member)
                for member in archive.infolist()
            }
    except _DAMAGE as error:
        hint = "; store strings with dtype 'S' or 'U'" if "pickle" in str(error) else ""
        raise TfnbError(f"cannot read the arrays in {source.label}: {error}{hint}") from None


def read_array(source: Source) -> Array:
    """Returns the array in a `.npy` file."""
    limits.TENSOR_BYTES.check(source.size, source.label)
    if not source.head().startswith(np.lib.format.MAGIC_PREFIX):
        raise TfnbError(
            f"{source.label} is not a .npy file; write one with `numpy.save(file, array)`"
        )
    try:
        return np.lib.format.read_array(source.stream(), allow_pickle=False)
    except _DAMAGE as error:
        raise TfnbError(f"cannot read the array in {source.label}: {error}") from None


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    limits.TENSOR_BYTES.check(member.file_size, f"the array {member.filename!r}")
    with archive.open(member) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def to_storable(array: Array) -> Array:
    """Returns an array in a dtype that NumPy's files can hold.

    The format has no type for strings of any length, or for floats that NumPy lacks.
    """
    if array.dtype == object:
        if any(item.endswith(b"\0") for item in array.flat):
            raise TfnbError("NumPy's files cannot hold a string that ends in a zero byte")
        return array.astype(bytes)
    if array.dtype.isbuiltin == 2:  # From ml_dtypes.
        return array.astype(np.int8 if "int" in array.dtype.name else np.float32)
    return array


def save_arrays(arrays: Mapping[str, Array], path: str | os.PathLike[str]) -> Path:
    """Writes arrays to an `.npz` file, and returns its path.

    Unlike `numpy.savez`, this takes any name, and writes the same bytes every time.
    """
    target = Path(os.path.expanduser(path))
    with atomic.seekable(target) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, to_storable(array), allow_pickle=False)
    return target
