"""Splits the header's list of paths at its commas."""

from contextlib import chdir
from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.targets.registration.path_lists import split_paths


def read(data: bytes, folder: Path) -> None:
    # Splitting opens the files along a path, so no path may lead out of the folder.
    pieces = as_text(data).replace("..", ".").split(",")
    with chdir(folder):
        split_paths(",".join(piece.strip().lstrip("/~") for piece in pieces))


def seeds(folder: Path) -> list[bytes]:
    (folder / "a,b").mkdir()
    (folder / "c,d.meta").write_bytes(b"")
    return [b"a,b/model.pb, c,d,digits,"]
