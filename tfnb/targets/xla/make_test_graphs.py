"""Writes tfcompile's test graphs, with their configs and checkpoints."""

from __future__ import annotations

import os
from pathlib import Path

from google.protobuf import text_format

from tfnb import proto
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError
from tfnb.examples.tfcompile import EXAMPLES, PREFIX, Example, tfcompile_graph
from tfnb.io import atomic
from tfnb.io.checkpoint.api import save_checkpoint
from tfnb.io.checkpoint.paths import STATE_FILE
from tfnb.io.formats import writers
from tfnb.targets.xla.compilation import Compilation, Feed, Fetch
from tfnb.targets.xla.variables import to_declare


def write_tfcompile_graphs(out_dir: str | os.PathLike[str]) -> list[Path]:
    """Writes tfcompile's 17 test graphs, with their configs and checkpoints.

    Args:
        out_dir: The folder, which is made if need be.

    Returns:
        The paths that were written.

    Raises:
        TfnbError: The folder or a file cannot be written.

    Example:
        >>> import tfnb
        >>> tfnb.write_tfcompile_graphs("graphs")[0].name
        'test_graph_tfadd.pb'
    """
    folder = Path(out_dir).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TfnbError(f"cannot make the folder {folder}: {error.strerror}") from None
    written = []

    def write(name: str, data: bytes) -> None:
        written.append(atomic.write(folder / name, [data]))

    for name, example in EXAMPLES.items():
        graph, stem = tfcompile_graph(name), PREFIX + name
        written.append(writers.write(graph, folder / f"{stem}.pb"))
        write(f"{stem}.config.pbtxt", _config(graph, example).encode())
        if graph.origin.checkpoint and graph.origin.meta:
            written.append(save_checkpoint(graph.origin.checkpoint, folder / f"{stem}.ckpt"))
            written.append(writers.write(graph, folder / f"{stem}.ckpt.meta"))
            if name.endswith("_saver"):
                write(f"{stem}.saver", graph.origin.meta.saver_def.SerializeToString())
                state = proto.CheckpointState(
                    model_checkpoint_path=f"{stem}.ckpt",
                    all_model_checkpoint_paths=[f"{stem}.ckpt"],
                )
                write(STATE_FILE, text_format.MessageToString(state).encode())
    return written


def _config(graph: Graph, example: Example) -> str:
    """Returns a test graph's config, which also declares a variable that the fetches do not use."""
    named = example.names.get
    compilation = Compilation(
        graph,
        [Feed((node, 0), Shape(dims), named(node, "")) for node, dims in example.feeds.items()],
        [Fetch((node, 0), named(node, "")) for node in example.fetches],
    )
    handles = [node for node in graph if node.op == "VarHandleOp"]
    return compilation.config(to_declare(graph, [*handles, *compilation.needed]))
