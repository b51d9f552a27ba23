"""What one TensorFlow's tfcompile can compile, as the scripts `make_xla_*.py` found it."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple


class XlaOp(NamedTuple):
    """An op that XLA has for the CPU.

    Attributes:
        kernels: For each kernel, the dtypes that it allows, by attribute.
        constant_inputs: The names of the inputs that XLA wants to know at compile time.
        exact_inputs: Those of them that take no size of which XLA knows only a bound.
    """

    kernels: Sequence[Mapping[str, frozenset[str]]]
    constant_inputs: frozenset[str]
    exact_inputs: frozenset[str]


class Table(NamedTuple):
    """The ops by name, and the dtypes that the compiled class can take and give.

    Attributes:
        environment: The variable, with its value, without which this version refuses larger layers.
    """

    version: str
    environment: str
    ops: Mapping[str, XlaOp]
    cpp_dtypes: frozenset[str]


@cache
def table() -> Table:
    """Returns the table that comes with tfnb."""
    data = json.loads(Path(__file__).with_name("table.json").read_bytes())
    sets = [frozenset(text.split()) for text in data["dtype_sets"]]
    refused = set(json.loads(Path(__file__).with_name("sizes.json").read_bytes())["refused"])
    ops = {
        op: XlaOp(
            [{attr: sets[at] for attr, at in kernel.items()} for kernel in entry["kernels"]],
            frozenset(entry["constant_inputs"]),
            frozenset(name for name in entry["constant_inputs"] if f"{op}.{name}" in refused),
        )
        for op, entry in data["ops"].items()
    }
    return Table(data["tensorflow"], data["environment"], ops, frozenset(data["cpp_dtypes"]))
