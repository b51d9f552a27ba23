"""Reads the records of a V1 checkpoint."""

from pathlib import Path

import tfnb
from scripts.fuzz.samples import BETWEEN, read_checkpoint
from tfnb.io.checkpoint.table import Table
from tfnb.io.source import Source


def read(data: bytes, folder: Path) -> None:
    read_checkpoint(data.split(BETWEEN), folder / "v1.ckpt")


def seeds(folder: Path) -> list[bytes]:
    saved = tfnb.save_checkpoint({"a": [[1.0, 2.0]], "s": ["x", "yz"]}, folder / "seed.ckpt")
    parts = [part for record in Table(Source.open(saved)).records() for part in record]
    return [BETWEEN.join(parts[1:])]
