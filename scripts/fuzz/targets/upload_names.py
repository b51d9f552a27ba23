"""Reads the name of an uploaded file, which must not lead out of its folder."""

from pathlib import Path, PurePosixPath, PureWindowsPath

from scripts.fuzz.samples import as_text
from tfnb.widgets.uploading import files


def read(data: bytes, folder: Path) -> None:
    parts = files.safe_parts(as_text(data))
    for path in (PurePosixPath(*parts), PureWindowsPath(*parts)):
        assert path.parts == parts and not path.anchor and ".." not in parts
    if parts and not files.is_litter(parts):
        assert files.original_name(files.unused(parts, {parts})[-1])


def seeds(folder: Path) -> list[bytes]:
    return [b"model copy 2/variables (1).index", b"../a\\C:b/.. /._c\n.pb"]
