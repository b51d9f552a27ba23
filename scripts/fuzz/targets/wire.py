"""Reads binary graphs, with their weights left in the file."""

from pathlib import Path
from unittest.mock import patch

import tfnb
from scripts.fuzz.samples import graph, read_all
from tfnb import proto
from tfnb.core import hollow
from tfnb.io.formats import binary


def read(data: bytes, folder: Path) -> None:
    with patch.object(binary, "LAZY_FILE_BYTES", 0), patch.object(hollow, "_MIN_BYTES", 8):
        read_all(tfnb.load(data))


def seeds(folder: Path) -> list[bytes]:
    meta = proto.MetaGraphDef(graph_def=graph().to_proto())
    messages = meta.graph_def, meta, proto.SavedModel(meta_graphs=[meta])
    return [message.SerializeToString() for message in messages]
