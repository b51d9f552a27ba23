"""Reads the graph inside a RemoteFusedGraphExecute node, with its weights left in place."""

from pathlib import Path
from unittest.mock import patch

import tfnb
from scripts.fuzz.samples import read_all
from tfnb.core import hollow, remote


def read(data: bytes, folder: Path) -> None:
    node = tfnb.Node("fused", remote.OP, (), {remote.INFO: data})
    with patch.object(hollow, "_MIN_BYTES", 8):
        read_all(tfnb.extract(tfnb.Graph([node])))


def seeds(folder: Path) -> list[bytes]:
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[4])\ny = Add(x, [1.0, 2, 3, 4])")
    return [tfnb.hexagon(graph).to_proto().node[-1].attr[remote.INFO].s]
