"""Reads the log of ranges that `freeze_requantization_ranges` takes."""

from pathlib import Path
from random import Random

import tfnb
from scripts.fuzz.mutators import swap_word

GRAPH = tfnb.parse("""
x = Placeholder(dtype=qint32)
r = RequantizationRange(x, -1.0, 1.0)
y = Requantize(x, -1.0, 1.0, r[0], r[1], out_type=quint8)
""")


def read(data: bytes, folder: Path) -> None:
    (log := folder / "log.txt").write_bytes(data)
    passes = f"freeze_requantization_ranges(min_max_log_file='{log}')"
    tfnb.transform(GRAPH, inputs="x", outputs="y", transforms=passes)


def seeds(folder: Path) -> list[bytes]:
    line = b"I logging_ops.cc:79] ;r__print__;__requant_min_max:[%s][%s]\n"
    return [line % (b"-1.5", b"2e-05") + line % (b"0", b"+3")]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, "r x 1e38 1e39 1e308 nan inf")
