"""Reads the value of `--transforms`."""

from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.rewrite.pipeline import syntax


def read(data: bytes, folder: Path) -> None:
    list(map(str, syntax.parse(as_text(data))))


def seeds(folder: Path) -> list[bytes]:
    return [b"'a(op=Identity, shape=\"1,8\" b=1,-2) \\\n c # d'"]
