"""Reads TensorBoard's event files."""

import struct
from pathlib import Path

import tfnb
from scripts.fuzz.samples import BETWEEN, graph, read_all
from tfnb import proto
from tfnb.io.checksum import masked_crc


def read(data: bytes, folder: Path) -> None:
    parts = (p for r in data.split(BETWEEN) for p in (struct.pack("<Q", len(r)), r))
    whole = b"".join(part + struct.pack("<I", masked_crc(part)) for part in parts)
    read_all(tfnb.load(whole[: -1 if data.endswith(b"!") else None]))


def seeds(folder: Path) -> list[bytes]:
    meta = proto.MetaGraphDef(graph_def=graph().to_proto())
    encoded = meta.graph_def.SerializeToString()
    trace = proto.RunMetadata(function_graphs=[{"pre_optimization_graph": encoded}])
    traced = {
        "metadata": {"plugin_data": {"plugin_name": "graph_run_metadata"}},
        "tensor": {"string_val": [trace.SerializeToString()]},
    }
    logged = [
        proto.Event(graph_def=encoded),
        proto.Event(meta_graph_def=meta.SerializeToString()),
        proto.Event(summary={"value": [traced]}),
    ]
    version = proto.Event(file_version="brain.Event:2").SerializeToString()
    return [version + BETWEEN + event.SerializeToString() for event in logged]
