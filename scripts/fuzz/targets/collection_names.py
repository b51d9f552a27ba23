"""Renames the nodes that a meta graph's collection names, in bytes of an unknown message."""

from pathlib import Path

from tfnb import proto
from tfnb.core import mentions, varint


def read(data: bytes, folder: Path) -> None:
    meta = proto.MetaGraphDef(collection_def={"variables": {"bytes_list": {"value": [data]}}})
    assert mentions.renamed(meta, lambda name: name) == meta
    mentions.renamed(meta, lambda name: f"scope/{name}")


def seeds(folder: Path) -> list[bytes]:
    variable = varint.delimited(1, b"w:0") + varint.delimited(2, b"w/Assign") + b"\x38\1"
    return [variable, varint.delimited(9, variable) + varint.delimited(3, b"\xff no name")]
