"""Lists the weights of a graph or a checkpoint, with their statistics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple

import pandas as pd

from tfnb.analysis.weights import Weight, statistics, weights_of
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.lite import ops as lite_ops
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.model import roles
from tfnb.model.load import Model, load
from tfnb.model.variables import OBJECT_GRAPH_KEY, full_names, variables
from tfnb.views.dataframe import dataframe
from tfnb.views.tables.building import Part, Row, count_cell, table_of, text_cell

_KEY_COLUMN = {"checkpoint_key": "string"}
_LITE_COLUMNS = {"scale": "object", "zero_point": "object", "axis": "Int64", "tensor": "string"}


def weights(model: Model | Checkpoint, *, functions: bool = False) -> pd.DataFrame:
    """Lists a model's constants and variables, with statistics. It reads every value.

    Args:
        model: Anything that `load` takes, whose variables get their values from its checkpoint; or
            a `Checkpoint` alone.
        functions: Adds the bodies of library functions, and a `function` column that names them.

    Returns:
        A DataFrame with a row for each constant and variable.

    Raises:
        TfnbError: The model cannot be loaded, or its checkpoint is damaged.

    Example:
        >>> import tfnb
        >>> tfnb.weights("tfadd")[["name", "max"]].values.tolist()
        [['x_const', 1.0], ['y_const', 2.0]]
    """

    def rows(part: Part) -> Iterator[Row]:
        role_of, saved = roles.roles(part.graph), variables(part.graph)
        for node, weight in weights_of(part.graph, part.members, saved.values).items():
            row = _weight_row(weight, role_of[node])
            if part.graph.origin.lite:
                yield *row, *_lite_cells(node, weight)
            else:
                yield *row, saved.keys.get(node.name)

    columns = {
        "name": "string",
        "kind": "category",
        "role": "category",
        "dtype": "category",
        "shape": "object",
        "elements": "Int64",
        "bytes": "Int64",
    } | dict.fromkeys(("min", "max", "mean", "std", "sparsity"), "float64")
    if not isinstance(model, Checkpoint):
        graph = load(model)
        columns |= _LITE_COLUMNS if graph.origin.lite else _KEY_COLUMN
        return table_of(graph, functions, columns, rows)
    known = full_names(model)
    listed = [
        (*_weight_row(Weight(known.get(key, key), True, t.dtype, Shape(t.shape), t), None), key)
        for key, t in model.tensors.items()
        if key != OBJECT_GRAPH_KEY
    ]
    return dataframe(columns | _KEY_COLUMN, listed).drop(columns=["kind", "role"])


def _weight_row(weight: Weight, role: str | None) -> Row:
    return (
        weight.name,
        "variable" if weight.is_variable else "constant",
        role,
        text_cell(weight.dtype),
        weight.shape.dims,
        count_cell(weight.shape.size),
        count_cell(weight.nbytes),
        *astuple(statistics(weight.value)),
    )


def _lite_cells(node: Node, weight: Weight) -> Row:
    """Returns the cells for `_LITE_COLUMNS`. Several scales or zero points make a tuple."""
    found = weight.quantization[:3] if weight.quantization else (None,) * 3
    cells = (
        tuple(x.numpy().ravel().tolist()) or None if isinstance(x, Tensor) else x for x in found
    )
    return *cells, lite_ops.tensor_name(node)
