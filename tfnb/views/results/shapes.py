"""Shows `Shapes`."""

from collections import Counter
from typing import TYPE_CHECKING

from tfnb.analysis.shapes import Shapes
from tfnb.core.shape import Shape
from tfnb.errors import counted
from tfnb.views import formatting
from tfnb.views.dataframe import dataframe
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd


def view(shapes: Shapes) -> View:
    """Returns the dtype and shape of each tensor."""
    counts = Counter([spec.shape.dims for spec in shapes.values()])
    spelt = {dims: str(Shape(dims)) for dims in counts}
    rows = [(name, s.dtype or "unknown", spelt[s.shape.dims]) for name, s in shapes.items()]
    known = sum(count for dims, count in counts.items() if Shape(dims).size is not None)
    return View(
        "Shapes",
        f"{counted(len(rows), 'tensor')}, {known:,} fully known",
        header=("tensor", "dtype", "shape"),
        rows=rows,
        text=formatting.align_columns(
            [(name, dtype.ljust(8), shape) for name, dtype, shape in rows]
        ),
    )


def table(shapes: Shapes) -> "pd.DataFrame":
    """Returns a row for each tensor."""
    rows = [(name, s.dtype and str(s.dtype), s.shape.dims) for name, s in shapes.items()]
    return dataframe({"tensor": "string", "dtype": "category", "shape": "object"}, rows)
