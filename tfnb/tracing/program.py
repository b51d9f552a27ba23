"""Runs a graph on fixed feeds as often as need be, and tells of each node's outputs."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from tfnb.core import bodies, traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.model import nested
from tfnb.ops.registry import OpDefinition
from tfnb.ops.state import DEAD, Position, Variable
from tfnb.runtime.memory import MemoryBudget, Spare
from tfnb.runtime.plan import needed_nodes
from tfnb.runtime.runner import Runner
from tfnb.runtime.steps import CONTROL


class Event(NamedTuple):
    """One run of a node. A feed is a run too, and so is each test of a While's condition.

    Attributes:
        moment: How many events came before.
        run: How many of those were this node's.
        values: Its outputs. A While's are its variables, and a variable's is its present value.
    """

    moment: int
    node: Node
    run: int
    position: Position
    values: list[Any]


class Finished(BaseException):
    """Ends a run early. It is no `Exception`, which the ops around a node would explain."""


@dataclass(frozen=True)
class Program:
    """A run that gives the same events each time, as it starts from fresh variables and seeds."""

    graph: Graph
    fetches: Mapping[str, TensorId]
    fed: Mapping[TensorId, Array]
    custom: Mapping[str, OpDefinition]
    initialize: bool
    seed: int

    @cached_property
    def ends(self) -> list[TensorId]:
        """What to run: each fetch, or the loop or branch that it is in."""
        around = ((key, nested.holders(self.graph, key[0])) for key in self.fetches.values())
        return [(holders[0][0].name, CONTROL) if holders else key for key, holders in around]

    @cached_property
    def needed(self) -> frozenset[str]:
        """The names of the nodes that would run if every branch were taken."""
        nodes = list(needed_nodes(self.graph, self.ends, self.fed))
        is_flat = self.graph.origin.flattening
        return frozenset(
            n.name for n in (bodies.with_called(self.graph, nodes) if is_flat else nodes)
        )

    def play(
        self,
        listen: Callable[[Event], object],
        spare: Spare,
        add_time: Callable[[str, float], object] = lambda name, seconds: None,
    ) -> None:
        """Runs the graph until it ends or `listen` raises `Finished`.

        `spare` shares the run's bound on memory. `add_time` is told how long each node took.
        """
        runner = Runner(
            self.graph,
            seed=self.seed,
            initialize=self.initialize,
            custom=self.custom,
            memory=MemoryBudget(spare),
        )
        runs, moments = Counter[str](), itertools.count()

        def emit(node: Node, values: Sequence[Any]) -> None:
            shown = [self.fed.get((node.name, at), _value_of(v)) for at, v in enumerate(values)]
            runs[node.name] += 1
            listen(Event(next(moments), node, runs[node.name] - 1, runner.loops.position, shown))

        def observe(function: str, node: Node, values: list[Any], seconds: float) -> None:
            if self._has_own_name(function, node):
                if node.op not in traits.LOOP_OPS:
                    emit(node, values)
                add_time(node.name, seconds)

        def on_call(function: str, arguments: Sequence[Any]) -> None:
            is_named = runner.loops.position and (self.graph.origin.flattening or not runner.calls)
            if is_named and (name := runner.loops.position[-1][0]) in self.graph:
                condition = bodies.parts(self.graph[name]).get("cond")
                if condition and condition.name == function:
                    emit(self.graph[name], arguments)

        runner.on_call = on_call
        with (
            suppress(Finished),
            runner.showing_progress(self.ends, self.fed),
            runner.observed(observe),
        ):
            for name, last_port in dict(sorted(self.fed, key=lambda key: key[1])).items():
                emit(self.graph[name], [DEAD] * (last_port + 1))
            runner.run(self.ends, self.fed)

    def _has_own_name(self, function: str, node: Node) -> bool:
        """Returns whether a node's name stands for it alone, as in a flat model."""
        if function:
            flattening = self.graph.origin.flattening
            return bool(flattening and function in flattening.function_sources)
        # One that the graph lacks is inside a Hexagon node.
        return self.graph.by_name.get(node.name, node) is node


def _value_of(value: Any) -> Any:
    """Returns a variable's present value if it has one, and anything else as it is."""
    if isinstance(value, Variable):
        with suppress(TfnbError):
            return value.read()
    return value
