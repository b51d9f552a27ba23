"""Lists a traced loop's values, with a row for each iteration."""

from typing import Any

import numpy as np
import pandas as pd

from tfnb.core import names
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted, warn
from tfnb.model.resolver import Names
from tfnb.runtime.statistics import Tally
from tfnb.tracing import loops
from tfnb.tracing.api import Trace
from tfnb.tracing.cache import Run
from tfnb.tracing.recording import Recording
from tfnb.views import formatting
from tfnb.views.pictures.plot import range_text


def loop_table(trace: Trace, name: str | None, tensors: Names) -> pd.DataFrame:
    """Returns the table that `Trace.steps` documents."""
    recording = trace._recording
    loop = loops.find(recording, name)
    iterations = loops.iterations(recording, loop)
    columns = loops.columns(recording, loop) if tensors is None else _named(trace, loop, tensors)
    # The cells that each run fills: the row, the column and the port.
    places: dict[Run, list[tuple[int, str, int]]] = {}
    for column, (node, port) in columns.items():
        record = recording.records[node]
        for row, iteration in enumerate(iterations):
            run = record.run_by(iteration.moments.stop - 1)
            if run is not None and record.moments[run] in iteration.moments:
                places.setdefault((node, run), []).append((row, column, port))
    cells: dict[str, list[Any]] = {column: [None] * len(iterations) for column in columns}
    room, described = recording.cache.limit, 0

    def take(run: Run, values: list[Any]) -> None:
        nonlocal room, described
        for row, column, port in places[run]:
            if isinstance(value := values[port], np.ndarray):
                if not value.ndim or value.nbytes <= room:
                    cells[column][row] = value.copy()[()]
                    room -= value.nbytes
                else:
                    cells[column][row] = _described(value)
                    described += 1

    recording.visit(places, take)
    if described:
        warn(
            f"to keep the table under {formatting.size(recording.cache.limit)}, "
            f"{counted(described, 'cell')} give only a shape and a range; name fewer tensors"
        )
    table = pd.DataFrame({column: _series(values) for column, values in cells.items()})
    return table.reindex(range(len(iterations))).set_axis(_index(recording, loop, iterations))


def _named(trace: Trace, loop: str, tensors: Names) -> dict[str, TensorId]:
    """Returns the tensors that a user has named, or raises if one is not in the loop."""
    usual = loops.columns(trace._recording, loop)
    found = {name: usual.get(name) or trace._tensor(name) for name in names.listed(tensors or ())}
    for name, (node, _) in found.items():
        if loop not in trace._recording.records[node].loops:
            raise TfnbError(f"{name!r} is not in the loop {loops.short_name(loop)!r}")
    return found


def _described(array: np.ndarray[Any, Any]) -> str:
    return f"{Shape(array.shape)}: {range_text(Tally.of(array))}"


def _series(values: list[Any]) -> pd.Series:
    """Returns a column, which has its numbers' own dtype if every cell is one."""
    if all(isinstance(value, np.number | np.bool_) for value in values):
        return pd.Series(np.array(values))
    return pd.Series(values, dtype=object)


def _index(recording: Recording, loop: str, iterations: list[loops.Iteration]) -> pd.Index:
    """Returns each row's iteration, after that of each loop around this one."""
    nesting = next(r.loops for r in recording.records.values() if r.loops[-1:] == (loop,))
    counts = [[iteration.position[at][1] for iteration in iterations] for at in range(len(nesting))]
    if len(nesting) == 1:
        return pd.Index(counts[0], dtype="int64", name="iteration")
    return pd.MultiIndex.from_arrays(
        counts, names=[*map(loops.short_name, nesting[:-1]), "iteration"]
    )
