"""Counts the iterations of a loop that only counts up to a bound, as a recurrent layer's does."""

from collections.abc import Sequence

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, walk
from tfnb.core.node import Node
from tfnb.ops.tensor_info import TensorInfo


def trip_count(cond: InferredGraph, body: InferredGraph, first: Sequence[TensorInfo]) -> int | None:
    """Returns how often a loop's body runs, or None if that is unknown.

    `cond` and `body` are inferred for any iteration, and `first` are the loop's inputs. It is known
    if the condition is one or more tests `counter < bound`, and each counter grows by a constant.
    """
    counts = []
    tests = [node.inputs[0] for node in bodies.results(cond.graph) if node.inputs]
    for tensor in tests:
        test, _ = walk.source(cond.graph, tensor)
        if test and test.op == "LogicalAnd" and len(tests) < len(cond.graph):
            tests += test.inputs
        elif test and test.op == "Less" and len(test.inputs) == 2:
            counts.append(_steps_to_bound(cond, body, first, test))
        else:
            return None
    known = [count for count in counts if count is not None]
    return min(known) if known and len(known) == len(counts) else None


def _steps_to_bound(
    cond: InferredGraph, body: InferredGraph, first: Sequence[TensorInfo], test: Node
) -> int | None:
    """Returns the number of iterations for which one `counter < bound` holds, or None."""
    counter, _ = walk.source(cond.graph, test.inputs[0])
    if not counter or counter.op != bodies.ARGUMENT or counter.attrs["T"] not in ("int32", "int64"):
        return None
    at = counter.attrs["index"]
    argument, result = (
        [node for node in body.graph if node.op == op][at]
        for op in (bodies.ARGUMENT, bodies.RESULT)
    )
    total, _ = walk.source(body.graph, result.inputs[0])
    if not total or total.op not in ("Add", "AddV2"):
        return None
    steps = [
        body[t].scalar() for t in total.inputs if walk.source(body.graph, t)[0] is not argument
    ]
    start, bound = first[at].scalar(), cond[test.inputs[1]].scalar()
    if len(steps) != 1 or not steps[0] or steps[0] < 0 or start is None or bound is None:
        return None
    return len(range(start, bound, steps[0]))
