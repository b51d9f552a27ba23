"""Writes tables as aligned text, CSV and JSON."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.views import formatting

# The columns of a .tflite file's weights that may hold thousands of numbers.
_PER_CHANNEL = ("scale", "zero_point")
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def rows_of(table: pd.DataFrame) -> Iterator[list[Any]]:
    """Yields each row as plain Python values, with None for what is missing."""
    columns = [
        [
            None if absent else value
            for value, absent in zip(cells.tolist(), cells.isna(), strict=True)
        ]
        for _, cells in table.items()
    ]
    return map(list, zip(*columns, strict=True))


def cell(column: str, value: Any) -> str:
    """Formats one cell for reading."""
    if value is None:
        return ""
    if column == "shape":
        return str(Shape(value))
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return formatting.value(value.tolist())
    if isinstance(value, tuple) and column in _PER_CHANNEL:
        ends = dict.fromkeys(map(formatting.value, (min(value), max(value))))
        return f"{' to '.join(ends)} ({len(value):,} values)"
    if isinstance(value, tuple) and column != "value":
        return ", ".join(map(str, value))
    return formatting.value(value)


def as_text(table: pd.DataFrame) -> str:
    """Returns a table as aligned columns, with numbers to the right."""
    header = [str(name) for name in table.columns]
    lines = [header] + [
        [formatting.printable(cell(name, value)) for name, value in zip(header, row, strict=True)]
        for row in rows_of(table)
    ]
    numeric = [at for at, dtype in enumerate(table.dtypes) if dtype.kind in "iuf"]
    return "".join(f"{line}\n" for line in formatting.align_columns(lines, right=numeric))


def as_csv(table: pd.DataFrame) -> str:
    """Returns a table as CSV.

    Text that a spreadsheet would take for a formula gets a leading apostrophe.
    """

    def safe_cell(column: str, value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        is_list = column == "shape" or (
            column in ("value", *_PER_CHANNEL) and isinstance(value, tuple)
        )
        text = (
            json.dumps(_json_value(value)) if is_list and value is not None else cell(column, value)
        )
        # An unquoted carriage return would start a new row, and CSV is printed to terminals too.
        text = formatting.printable(text)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text

    header = [str(name) for name in table.columns]
    rows = [[safe_cell(*pair) for pair in zip(header, row, strict=True)] for row in rows_of(table)]
    return pd.DataFrame(rows, columns=header, dtype=object).to_csv(index=False, lineterminator="\n")


def as_json(table: pd.DataFrame) -> str:
    """Returns a table as a JSON list, with an object for each row."""
    records = (
        dict(zip(table.columns, map(_json_value, row), strict=True)) for row in rows_of(table)
    )
    return "[\n" + ",\n".join(json.dumps(record) for record in records) + "\n]\n"


def _json_value(value: Any) -> Any:
    """Converts a value to one that JSON can hold."""
    match value:
        case float() if not math.isfinite(value):
            return str(value)  # JSON has no infinity.
        case np.ndarray() | np.generic():
            return _json_value(value.tolist())
        case tuple() | list():
            return [_json_value(item) for item in value]
        case Shape(dims):
            return _json_value(dims)
        case bytes() | Tensor() | FunctionRef() | AttrRef():
            return formatting.value(value)
    return value
