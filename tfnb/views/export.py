"""Tables as aligned text, CSV and JSON."""

import json
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.views import words

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def _rows(table: pd.DataFrame) -> Iterator[list[Any]]:
    """Yields plain Python values, with None for what is missing."""
    columns = [
        [
            None if absent else value
            for value, absent in zip(cells.tolist(), cells.isna(), strict=True)
        ]
        for _, cells in table.items()
    ]
    return map(list, zip(*columns, strict=True))


def cell(column: str, value: Any) -> str:
    """Words one cell for reading."""
    if value is None:
        return ""
    if column == "shape":
        return str(Shape(value))
    if isinstance(value, str):
        return value
    if isinstance(value, tuple) and column != "value":
        return ", ".join(map(str, value))
    return words.value(value)


def as_text(table: pd.DataFrame) -> str:
    header = [str(name) for name in table.columns]
    lines = [header] + [
        [words.printable(cell(name, value)) for name, value in zip(header, row, strict=True)]
        for row in _rows(table)
    ]
    numeric = [at for at, dtype in enumerate(table.dtypes) if dtype.kind in "iuf"]
    return "".join(f"{line}\n" for line in words.aligned(lines, right=numeric))


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def guarded(column: str, value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        is_list = column == "shape" or (column == "value" and isinstance(value, tuple))
        text = json.dumps(_plain(value)) if is_list and value is not None else cell(column, value)
        # An unquoted carriage return would start a new row, and CSV is printed to terminals too.
        text = words.printable(text)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text

    header = [str(name) for name in table.columns]
    rows = [[guarded(*pair) for pair in zip(header, row, strict=True)] for row in _rows(table)]
    return pd.DataFrame(rows, columns=header, dtype=object).to_csv(index=False, lineterminator="\n")


def as_json(table: pd.DataFrame) -> str:
    """Returns a list with an object for each row."""
    records = (dict(zip(table.columns, map(_plain, row), strict=True)) for row in _rows(table))
    return "[\n" + ",\n".join(json.dumps(record) for record in records) + "\n]\n"


def _plain(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return str(value)  # JSON has no infinity.
        case tuple():
            return [_plain(item) for item in value]
        case Shape(dims):
            return _plain(dims)
        case bytes() | Tensor() | FunctionRef() | AttrRef():
            return words.value(value)
    return value
