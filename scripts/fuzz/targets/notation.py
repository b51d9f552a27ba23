"""Reads the short notation."""

from pathlib import Path
from random import Random

import tfnb
from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import NOTATION, as_text


def read(data: bytes, folder: Path) -> None:
    tfnb.parse(as_text(data)).to_proto()


def seeds(folder: Path) -> list[bytes]:
    return [text.encode() for text in (NOTATION, *NOTATION.splitlines())]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, f"{NOTATION} Pack Cast If IdentityN NoOp Unpack num Tout")
