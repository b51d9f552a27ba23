"""A run as a table."""

import pandas as pd

from tfnb.analysis.inference import InputShapes
from tfnb.compare import samples
from tfnb.io.checkpoint.api import Values
from tfnb.io.load import Model, load
from tfnb.runtime import api
from tfnb.runtime.profiler import Recorder
from tfnb.runtime.session import Session
from tfnb.views.tables import frame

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
    feeds: api.Feeds = None,
    outputs: api.Outputs = None,
    *,
    input_shapes: InputShapes | None = None,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Runs a graph, and returns each node's time and range of values, in the order they finished.

    `first_nan` marks the first node that gave a NaN. Inputs that are not fed get seeded random
    values, in the graph's shapes or in `input_shapes`. The other arguments are those of `run`.
    """
    graph, recorder = load(model, checkpoint=checkpoint), Recorder()
    fetches = api.fetched(graph, outputs, signature)
    fed = samples.completed(
        graph, api.given(graph, feeds, signature), fetches.values(), input_shapes, seed
    )
    session = Session(graph, seed=seed, initialize=initialize, observers=[recorder])
    api.evaluate(session, fed, fetches, progress=True)
    rows = [
        (
            *(node.name, node.op, r.shape, r.runs, r.seconds, r.min, r.max, r.nans, r.infinities),
            (function, node) == recorder.first_nan,
            function or None,
        )
        for (function, node), r in recorder.records.items()
    ]
    table = frame(_COLUMNS, rows)
    return table if graph.library else table.drop(columns="function")
