"""Builds DataFrames with stated column types."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def dataframe(columns: Mapping[str, str], rows: Sequence[Sequence[Any]]) -> "pd.DataFrame":
    """Builds a table whose columns have their dtypes even when it has no rows."""
    # Importing pandas takes longer than most commands do, and showing a result needs none of it.
    import pandas as pd

    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    pairs = zip(columns.items(), cells, strict=True)
    return pd.DataFrame({name: pd.Series(list(cell), dtype=dtype) for (name, dtype), cell in pairs})
