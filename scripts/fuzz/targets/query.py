"""Reads the words in the explorer's search box."""

from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.views.explorer.query import Query, Text, labels_in

SHOWN = Text("block_1/conv2d", "filter 1×7×?×192 stride 3, axis=[1, -2]")


def read(data: bytes, folder: Path) -> None:
    Query(as_text(data), labels_in(SHOWN.shown)).matching([(None, SHOWN)])


def seeds(folder: Path) -> list[bytes]:
    return [query.encode() for query in ("CONV… 1x7×?,", "stride 3 axis = 1")]
