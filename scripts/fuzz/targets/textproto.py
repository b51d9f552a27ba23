"""Reads graphs in protobuf's text format, which tfnb scans before and after the library does."""

from pathlib import Path
from random import Random

import tfnb
from scripts.fuzz.mutators import swap_word
from scripts.fuzz.samples import read_all

GRAPH = """\
node { name: "c" op: 'Const' unknown < a: 1 > # A comment.
  attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } }
    float_val: [1, -inf] } } } }
node { name: "n" op: "f" input: "c:0" input: "^c" attr { key: "s" value { s: "\\377}" } } }
library { function { signature { name: "f" input_arg { name: "a" type: DT_STRING } } } }
"""
META = """\
meta_info_def { tags: "serve" any_info { [type.googleapis.com/some.Type] { a { b: 1 } } } }
graph_def { node { name: "x" op: "NoOp" } }
"""


def read(data: bytes, folder: Path) -> None:
    read_all(tfnb.load(data))


def seeds(folder: Path) -> list[bytes]:
    return [GRAPH.encode(), META.encode(), f"meta_graphs {{ {META} }}".encode("utf-16")]


def mutate(data: bytes, chance: Random) -> bytes:
    return swap_word(data, chance, GRAPH + META)
