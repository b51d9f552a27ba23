"""Reads the table of what TensorFlow Lite's converter makes of each op.

`scripts/make_tflite_table.py` writes it, by asking the real converter. A verdict is `builtin`
if the op becomes builtin ops or none, `select` for a Select TF op, `custom`, or `refused` if no
setting of the converter helps.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

BUILTIN, SELECT, CUSTOM, REFUSED = VERDICTS = "builtin", "select", "custom", "refused"


@dataclass(frozen=True)
class Entry:
    """What becomes of one op. The later fields give the verdict where it is another.

    Attributes:
        verdict: The best verdict that a node of it can get.
        attrs: For each attribute that matters, the values that give each verdict.
        constants: The verdict if an input, by its argument's name, is not constant.
        outputs: The verdict if an output after the first is read.
        open: The verdict if an input's shape is not fixed.
        broadcast: The verdict if the inputs' shapes differ.
        rank: The highest rank that the builtin takes, and the verdict above that.
    """

    verdict: str
    attrs: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)
    outputs: str = BUILTIN
    open: str = BUILTIN
    broadcast: str = BUILTIN
    rank: tuple[int, str] | None = None


@dataclass(frozen=True)
class Table:
    """What one version of the converter takes.

    Attributes:
        version: TensorFlow's.
        dtypes: Those that a tensor in a `.tflite` file can have.
        graph_input_dtypes: Those that an input of a frozen graph can have.
        ops: The entry of each op that could be probed.
    """

    version: str
    dtypes: Sequence[str]
    graph_input_dtypes: Sequence[str]
    ops: Mapping[str, Entry]


@cache
def table() -> Table:
    """Returns the table that comes with tfnb."""
    data = json.loads(Path(__file__).with_name("table.json").read_bytes())
    return Table(**data | {"ops": {op: Entry(**entry) for op, entry in data["ops"].items()}})
