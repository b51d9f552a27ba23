"""Reads folders into dicts of bytes by path, and packs such dicts."""

import io
import zipfile
from pathlib import Path


def files_in(folder, prefix=""):
    """Returns the bytes of each file under a folder, by its path from there."""
    found = (file for file in sorted(Path(folder).rglob("*")) if file.is_file())
    return {prefix + file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """Returns the bytes of a zip archive that holds some files."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
