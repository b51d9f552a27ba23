"""Reads an op table, and picks a graph's kernels from it."""

import gzip
import json
from pathlib import Path

import tfnb
from scripts.fuzz.mutators import swap_value
from scripts.fuzz.samples import graph
from tfnb.core import op_table


def read(data: bytes, folder: Path) -> None:
    (table := folder / "table.json.gz").write_bytes(gzip.compress(data, 0))
    str(tfnb.header(graph(), op_table=table))


def seeds(folder: Path) -> list[bytes]:
    shipped = Path(op_table.__file__).with_name("tables") / "tensorflow-2.22.json.gz"
    table = json.loads(gzip.decompress(shipped.read_bytes()))
    ops = {op: table["ops"][op] for op in ("Placeholder", "Conv2D", "TopKV2", "While", "NoOp")}
    few = [{op: entry | {"kernels": entry["kernels"][:2]}} for op, entry in ops.items()]
    return [json.dumps(table | {"ops": one}).encode() for one in few]


mutate = swap_value
