"""Reads a replacement, and puts it in the place of a match."""

from pathlib import Path
from random import Random

import tfnb
from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import as_text

GRAPH = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[2, 2])
y = LeakyRelu(AddN([Mul(x, 0.5), x, x]), alpha=0.1)
""")
PATTERN = "LeakyRelu(s := AddN([Mul(x, k := Const()), *rest]), alpha=a)"
REPLACEMENTS = (
    "s",
    "Maximum(s, Mul(s, a))",
    "LeakyRelu(AddN([x, *rest], name='sum'), alpha=k)",
    "p, q = Split(1, Mul(x, 1 / 6))\nConcatV2([q, p], -1)",
    "t = TopKV2(AddN(rest), 2)\nAdd(t.values, Cast(t[1], DstT=float32), control_inputs=[x])",
)


def read(data: bytes, folder: Path) -> None:
    str(tfnb.replace_report(GRAPH, PATTERN, as_text(data)))


def seeds(folder: Path) -> list[bytes]:
    return [replacement.encode() for replacement in REPLACEMENTS]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, " ".join(REPLACEMENTS))
