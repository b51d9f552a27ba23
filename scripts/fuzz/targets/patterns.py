"""Reads a pattern, and looks for it in a graph."""

from pathlib import Path
from random import Random

import tfnb
from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import as_text, graph

PATTERNS = (
    "Mul(x, [0.5, -inf, 2, 3e9]) | Mul(_, 1 / 6)",
    "(Neg | Relu)(y := Placeholder(dtype=float32, shape=[None, n]) | x, name='*')",
    "Conv2D(x, w := Const(dtype=float32), strides=[1, s, s, 1], padding=SAME)",
    "a, b = Split(1, x)\nTopKV2(ConcatV2([_, b, *rest], axis), k).indices",
    "k = 2\nMerge([TopKV2(x, k)[0], ...]), While([x, *rest], cond=g, device='')",
)


def read(data: bytes, folder: Path) -> None:
    str(tfnb.find(graph(), as_text(data)))


def seeds(folder: Path) -> list[bytes]:
    return [pattern.encode() for pattern in PATTERNS]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, " ".join(PATTERNS))
