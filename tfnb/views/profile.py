"""Runs a graph and lists each node's time and range of values."""

from __future__ import annotations

import pandas as pd

from tfnb.compare import random_inputs
from tfnb.io.checkpoint.api import Values
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.runtime import api
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import Feeds, loaded_feeds, resolve_feeds, with_names
from tfnb.runtime.profiler import Recorder
from tfnb.runtime.runner import Runner
from tfnb.views.dataframe import dataframe

_COLUMNS = {
    "name": "string",
    "op": "category",
    "shape": "object",
    "runs": "int64",
    "seconds": "float64",
    "min": "float64",
    "max": "float64",
    "nans": "int64",
    "infinities": "int64",
    "first_nan": "bool",
    "function": "category",
}


def profile(
    model: Model,
    feeds: Feeds = None,
    outputs: Names = None,
    *,
    input_shapes: InputShapes | None = None,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Runs a graph, and measures each node's time and range of values.

    Inputs that are not fed get seeded random values, in the graph's shapes or in `input_shapes`.
    The other arguments are those of `run`.

    Returns:
        A DataFrame with a row for each node, in the order that they finished: its `name`, `op`,
        `shape`, `runs` and `seconds`, and its values' `min`, `max`, `nans` and `infinities`.
        `first_nan` marks the first node that gave a NaN.

    Raises:
        TfnbError: The graph cannot be run, or an input that is not fed has an unknown shape.

    Example:
        >>> import tfnb
        >>> tfnb.profile("tfadd")[["name", "max"]].values.tolist()
        [['x_const', 1.0], ['y_const', 2.0], ['x_y_sum', 3.0]]
    """
    stored, recorder = load(model, checkpoint=checkpoint), Recorder()
    feeds = loaded_feeds(feeds, stored, signature)
    graph = model_for(stored, feeds, input_shapes, fetches=outputs, signature=signature)
    fetches = resolve_fetches(graph, outputs, signature)
    shapes = Resolver(graph, signature).shapes(input_shapes)
    given = resolve_feeds(graph, with_names(graph, feeds, fetches.values(), signature), signature)
    inputs = () if given else random_inputs.inner_inputs(graph, fetches.values(), signature)
    fed = random_inputs.complete_feeds(graph, given, fetches.values(), shapes, seed, inputs)
    runner = Runner(graph, seed=seed, initialize=initialize, observers=[recorder])
    api.evaluate(runner, fed, fetches, progress=True)
    rows = [
        (
            *(node.name, node.op, first.shape if first else None, r.runs, r.seconds),
            *((first.min, first.max) if first else (None, None)),
            *(r.nans, r.infinities),
            (function, node) == recorder.first_nan,
            function or None,
        )
        for (function, node), r in recorder.records.items()
        for first in [r.outputs.get(0)]
    ]
    table = dataframe(_COLUMNS, rows)
    return table if graph.library else table.drop(columns="function")
