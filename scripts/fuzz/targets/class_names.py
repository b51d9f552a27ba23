"""Reads a file of class names."""

from pathlib import Path

from tfnb.io.class_names import read_class_names
from tfnb.io.source import Source


def read(data: bytes, folder: Path) -> None:
    read_class_names(Source.of(data, "the labels"))


def seeds(folder: Path) -> list[bytes]:
    return ["cat\r\n\r\ncafé \r\n".encode(encoding) for encoding in ("utf-8-sig", "utf-16")]
