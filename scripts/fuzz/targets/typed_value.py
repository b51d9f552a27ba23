"""Reads the new value of a weight, as it is typed in the explorer."""

from contextlib import chdir
from pathlib import Path
from random import Random

from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import as_text
from tfnb.core.shape import Shape
from tfnb.views.explorer.editing.values import value_for

TYPED = ("[[1, -2.5], [3e9, 1j]]", "0.5", "w", "'w.npy'")


def read(data: bytes, folder: Path) -> None:
    # A text may name a file, so no path may lead out of the folder.
    with chdir(folder):
        value_for(as_text(data.translate(None, b"/~\\")), Shape((2, 2)), {"w": [1.0]})


def seeds(folder: Path) -> list[bytes]:
    return [text.encode() for text in TYPED]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, " ".join(TYPED))
