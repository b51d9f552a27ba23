"""Splits a magic's line into words, and completes a line or a cell at the `@` in it."""

from contextlib import chdir
from pathlib import Path
from random import Random

from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import as_text, graph
from tfnb.magics import completion, words

TYPED = (
    "%tfgraph draw 'my model.pb' \\\n --scope=\"a\\\"@\" # It's small.",
    "y = %tfgraph transform --outputs top,l@ --in_graph g",
    "%tfgraph transform --in_graph g --transforms 'remove_nodes(op=Ne@) fold_constants'",
    "%tfgraph shapes g --input_shape in@=1,4",
    "%%tfgraph find g --@\nNeg(x)",
    "%%tfgraph h\nx = Placeholder(dtype=fl@)",
    "%%tfgraph\ny = Conv2D(x, [1], padding=@",
)


def read(data: bytes, folder: Path) -> None:
    # Completion opens the models that a line names, so no path may lead out of the folder.
    before, _, after = as_text(data.translate(None, b"/~").replace(b"..", b".")).partition("@")
    with chdir(folder):
        completion.find(before + after, len(before), {"g": graph()})
    words.split(before + after)


def seeds(folder: Path) -> list[bytes]:
    return [text.encode() for text in TYPED]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, " ".join(TYPED))
