"""Reads tensors' names, as a user lists them and as a function's body spells its inputs."""

from contextlib import suppress
from pathlib import Path

import tfnb
from scripts.fuzz.samples import as_text, graph
from tfnb.core import bodies
from tfnb.model.resolver import Resolver


def read(data: bytes, folder: Path) -> None:
    text, message = as_text(data), graph().to_proto()
    message.library.function[0].node_def[0].input[0] = text
    with suppress(tfnb.TfnbError):
        list(bodies.graph_and_bodies(tfnb.load(message)))
    Resolver(graph()).outputs(text)


def seeds(folder: Path) -> list[bytes]:
    return [b"top:1, 'in/x:0'", b"Neg:y:0", b"a:0", b"^w"]
