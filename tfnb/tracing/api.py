"""`trace`, which runs a model and keeps what flowed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tfnb import spelling
from tfnb.compare import random_inputs
from tfnb.core import names, ports
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import MissingKeyError, TfnbError, counted
from tfnb.io.checkpoint.api import Values
from tfnb.io.class_names import ClassNames, load_class_names
from tfnb.model import layer_outputs, nested
from tfnb.model.choose import model_for, usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.ops.custom import Kernels, definitions
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import Feeds, loaded_feeds, resolve_feeds, with_names
from tfnb.runtime.session import Session
from tfnb.runtime.steps import CONTROL
from tfnb.tracing.program import Program
from tfnb.tracing.recording import Recording

if TYPE_CHECKING:
    import pandas as pd

    from tfnb.views.pictures.plot import TensorPlot


class Request(NamedTuple):
    """What was asked of a trace, beside its program.

    Attributes:
        drawn: The graph to draw it on: as it was loaded, if diagrams draw that as the one that ran.
        outputs: Those that were named, if any.
        is_random: Whether the inputs were made up.
        settings: The other arguments that a run of an edited graph would take.
    """

    drawn: Graph
    outputs: list[str] | None
    labels: list[str] | None
    is_random: bool
    settings: dict[str, Any]


class Trace(HasTable, HasDiagram, Mapping[str, Array], view="trace"):
    """The values of one run, by tensor name, as `tfnb.trace` returns them.

    A tensor in a loop gives its last value. A signature's key or a layer's name works as a name
    too. A value that was dropped to save memory is computed again.

    Attributes:
        graph: The model that ran.
        outputs: The arrays that `run` would have returned.
        first_nan: The name of the first tensor that held a NaN, or None.
        table: A DataFrame with each tensor's statistics.
        diagram: The graph with the values on its edges.
    """

    # As a Mapping, it would compute every value to compare them.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, recording: Recording, request: Request) -> None:
        self._recording, self._request = recording, request
        self.graph = recording.program.graph
        self.first_nan = recording.first_nan[0] if recording.first_nan else None

    @property
    def outputs(self) -> dict[str, Array]:
        """Returns the arrays that `run` would have returned, under the same names."""
        fetches = self._recording.program.fetches.items()
        return {name: self[f"{node}:{port}"] for name, (node, port) in fetches if port != CONTROL}

    def __getitem__(self, name: str) -> Array:
        return self._value(self._tensor(name), None)

    def __contains__(self, name: object) -> bool:
        try:
            node, port = self._tensor(str(name))
        except TfnbError:
            return False
        return port in self._recording.records[node].tallies

    def __iter__(self) -> Iterator[str]:
        records = self._recording.records.items()
        return (names.join(name, port) for name, record in records for port in record.tallies)

    def __len__(self) -> int:
        return sum(len(record.tallies) for record in self._recording.records.values())

    def _tensor(self, name: str) -> TensorId:
        """Returns the tensor that a name stands for, or raises if it had no value."""
        records, (node, port) = self._recording.records, _resolve(self._recording, name)
        if node in records and port in records[node].last_runs:
            return node, port
        if node in records and not ports.output_ports(self.graph, records[node].node):
            raise MissingKeyError(f"{name!r} ran, but gives no value")
        if node in records or node in self._recording.program.needed:
            raise MissingKeyError(f"{name!r} has no value: it is in a branch that was not taken")
        raise MissingKeyError(
            f"{name!r} did not run, as the outputs do not need it; name it in "
            f"{spelling.parameter('outputs', of='trace')}"
        )

    def _run(self, tensor: TensorId, iteration: int | None) -> int:
        """Returns which of a node's runs an iteration means. None is the last with a value."""
        record = self._recording.records[tensor[0]]
        count = record.last_runs[tensor[1]] + 1
        if iteration is not None and not -count <= iteration < count:
            raise TfnbError(
                f"there is no iteration {iteration} of {names.join(*tensor)!r}, which has "
                f"{counted(count, 'value')}, counted from 0"
            )
        return count - 1 if iteration is None else iteration % count

    def _value(self, tensor: TensorId, iteration: int | None) -> Array:
        return self._recording.value(*tensor, self._run(tensor, iteration))

    def show(
        self,
        name: str | None = None,
        *,
        kind: str | None = None,
        sample: int | None = None,
        channel: int | None = None,
        iteration: int | None = None,
        labels: ClassNames = None,
    ) -> TensorPlot:
        """Draws one tensor in the way that suits it.

        Args:
            name: The tensor. By default, the first output.
            kind: Another picture than the one that suits it. `tfnb.show` lists them.
            sample: Which example of the batch.
            channel: One channel to show large, in place of them all.
            iteration: Which value of a tensor in a loop, counted from 0. By default, the last.
            labels: The classes' names, in place of those that `trace` was given.

        Returns:
            A `TensorPlot`, which a notebook shows and `save` writes.

        Raises:
            TfnbError: The tensor has no value, or no such sample, channel or iteration.
        """
        plot: TensorPlot = self._view_module().show(
            self, name, kind, sample, channel, iteration, load_class_names(labels)
        )
        return plot

    def steps(self, loop: str | None = None, tensors: Names = None) -> pd.DataFrame:
        """Lists what a loop did, with a row for each iteration.

        Args:
            loop: A While node, a TF1 loop's frame, or a scope around one. It may be left out if
                only one loop ran.
            tensors: The columns. By default they are the variables that the loop changes, as each
                iteration starts, and then what it computes.

        Returns:
            A DataFrame by `iteration`, and by that of each loop around this one. A cell is a
            number or an array, and is missing if its node did not run.

        Raises:
            TfnbError: No such loop ran.
        """
        table: pd.DataFrame = self._view_module().steps(self, loop, tensors)
        return table

    def __repr__(self) -> str:
        return f"<Trace of {self.graph.origin.label}, with {counted(len(self), 'tensor')}>"


def _resolve(recording: Recording, name: str) -> TensorId:
    """Returns the tensor that a name stands for, also inside a loop or a branch."""
    graph, resolver = recording.program.graph, Resolver(recording.program.graph)
    if isinstance(name, str) and name.strip():
        name = name if name in graph else names.unquoted(name)
        node = names.node_of(name)
        if node not in graph.by_name and (node in graph or node in recording.records):
            return names.split(name)
        if node not in graph:
            scope = layer_outputs.full_name(graph, name)
            if inner := layer_outputs.in_functions(graph, scope):
                return names.split(inner[0])
        keys = resolver.signature
        if keys and name in keys.inputs and name not in keys.outputs:
            return names.split(resolver.input(name))
        return names.split(resolver.outputs([name], allow_ops=True)[0])
    raise MissingKeyError(f"a tensor's name is a string that is not empty, not {name!r}")


def trace(
    model: Model | Session,
    feeds: Feeds = None,
    outputs: Names = None,
    *,
    labels: ClassNames = None,
    input_shapes: InputShapes | None = None,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
    ops: Kernels | None = None,
    seed: int = 0,
) -> Trace:
    """Runs a graph, and keeps what flowed through it.

    With no feeds at all, the inputs get seeded random values, in the graph's shapes or in
    `input_shapes`. `labels` are the classes' names: a list, or a text file with one on each line.
    The other arguments are those of `run`. A `Session` is traced as it is now, and stays so.

    Returns:
        A `Trace`, which a notebook shows as a diagram with the values on its edges.

    Raises:
        TfnbError: The graph cannot be run.

    Example:
        >>> import tfnb
        >>> traced = tfnb.trace("tfadd")
        >>> traced["x_const"], traced["x_y_sum"]
        (array([1], dtype=int32), array([3], dtype=int32))
    """
    model = model.graph if isinstance(model, Session) else model
    stored, classes = load(model, checkpoint=checkpoint), load_class_names(labels)
    feeds = loaded_feeds(feeds, stored, signature)
    wanted = None if outputs is None else names.listed(outputs)
    graph, fetches = _model_and_fetches(stored, [*feeds, *(input_shapes or ())], wanted, signature)
    given = resolve_feeds(graph, with_names(graph, feeds, fetches.values()))
    # A dropped value is computed again from these, and the caller may change their arrays.
    fed = {tensor: value.copy() for tensor, value in given.items()}
    if not given:
        shapes = Resolver(graph).shapes(input_shapes)
        inputs = random_inputs.inner_inputs(graph, fetches.values())
        fed = random_inputs.complete_feeds(graph, {}, fetches.values(), shapes, seed, inputs)
    program = Program(graph, fetches, fed, definitions(ops), initialize, seed)
    drawn = stored if usual_model(stored) is graph else graph
    settings = {"initialize": initialize, "ops": ops, "seed": seed}
    request = Request(drawn, wanted, classes, bool(fed and not given), settings)
    return Trace(Recording(program), request)


def _model_and_fetches(
    stored: Graph, inputs: list[str], wanted: list[str] | None, signature: str | None
) -> tuple[Graph, dict[str, TensorId]]:
    """Returns the model that diagrams draw, and the tensors that some outputs stand for."""
    graph = model_for(stored, inputs, wanted, signature=signature)
    kept = [
        name for name in map(names.node_of, [*inputs, *(wanted or ())]) if name in graph.by_name
    ]
    graph = usual_model(graph, signature, kept)
    inner = {n: names.split(n) for n in wanted or () if nested.holders(graph, names.node_of(n))}
    outer = [name for name in wanted or () if name not in inner]
    return graph, (resolve_fetches(graph, outer) if outer or not inner else {}) | inner
