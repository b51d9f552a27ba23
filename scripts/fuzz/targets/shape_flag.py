"""Reads the value of `--input_shape`."""

from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.commands.flag_values import parse_input_shapes


def read(data: bytes, folder: Path) -> None:
    parse_input_shapes([as_text(data)])


def seeds(folder: Path) -> list[bytes]:
    return [flag.encode() for flag in ("a:0=?,224,-1", "'b=[None, 3×2x1]'", "c=")]
