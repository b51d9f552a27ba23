"""`diff` and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfnb.analysis import costs
from tfnb.analysis.inference import InputShapes, infer
from tfnb.analysis.weights import stored_bytes
from tfnb.compare import structure
from tfnb.compare.numeric import Baseline, Comparison
from tfnb.compare.structure import Change
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.display import Sheeted
from tfnb.errors import counted
from tfnb.io.load import Model, load
from tfnb.ops.custom import Kernels
from tfnb.runtime.api import Feeds, Outputs


@dataclass(frozen=True)
class Diff(Sheeted):
    """What `diff` returns.

    Attributes:
        changes: Each difference in structure.
        comparison: Of the results, if the graphs were run.
    """

    before: Graph
    after: Graph
    changes: tuple[Change, ...]
    comparison: Comparison | None = None
    _input_shapes: InputShapes | None = None

    @cached_property
    def totals(self) -> dict[str, tuple[int | None, int | None]]:
        """Counts, sizes and costs, each before and after. None is unknown."""
        old, new = map(self._measured, (self.before, self.after))
        return {name: (old[name], new[name]) for name in old}

    def _measured(self, graph: Graph) -> dict[str, int | None]:
        given = (self._input_shapes or {}).items()
        inferred = infer(graph, {n: dims for n, dims in given if names.node_of(n) in graph}).top
        cost = costs.summed(costs.per_run(graph, inferred).values())
        return {"nodes": len(graph), "bytes": stored_bytes(graph), **cost._asdict()}

    @property
    def table(self) -> Any:
        """A DataFrame with a row for each change."""
        return Sheeted.views().table(self)

    @property
    def diagram(self) -> Any:
        """Both graphs in one `Diagram`, coloured by change."""
        return Sheeted.views().diagram(self)

    def __repr__(self) -> str:
        return f"<Diff of {counted(len(self.changes), 'change')}>"


def diff(
    before: Model,
    after: Model,
    *,
    run: bool = False,
    feeds: Feeds = None,
    outputs: Outputs = None,
    input_shapes: InputShapes | None = None,
    ops: Kernels | None = None,
    seed: int = 0,
) -> Diff:
    """Lists the nodes that were added, removed, rewired or changed, matching them by name.

    Args:
        before: Anything that `load` takes.
        after: Likewise.
        run: Also runs both, and finds each output's error and the first tensor that diverges.
        feeds: For that run, which they imply. Other inputs get seeded random values.
        outputs: For that run, which they imply. By default, the first graph's likely ones.
        input_shapes: For random inputs, and for costs.
        ops: Kernels for custom ops, as for `run`.
        seed: For random inputs and ops.
    """
    old, new, comparison = load(before), load(after), None
    if run or feeds is not None or outputs is not None:
        baseline = Baseline.of(
            old, feeds, outputs, input_shapes=input_shapes, seed=seed, ops=ops, trace=True
        )
        comparison = baseline.compared(baseline.rerun(new))
    return Diff(old, new, tuple(structure.changes(old, new)), comparison, input_shapes)
