"""Reads TensorFlow Lite files."""

from pathlib import Path
from random import Random

import tfnb
from tests.helpers import lite


def read(data: bytes, folder: Path) -> None:
    graph = tfnb.load(data[:4].ljust(4, b"\0") + b"TFL3" + data[8:])
    str(tfnb.summary(graph))
    str(tfnb.diagram(graph))
    for node in (*graph, *graph.library.nodes):
        node.to_proto()
    tfnb.weights(graph, functions=True)
    tfnb.shapes(graph)


def seeds(folder: Path) -> list[bytes]:
    return list(lite.samples())


def mutate(data: bytes, chance: Random) -> bytes:
    """Changes a whole field."""
    tfnb.load(data)  # LiteRT's classes would not stop at a vector of billions.
    return bytes(lite.mutated(data, chance))
