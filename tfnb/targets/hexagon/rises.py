"""Finds which of a preparation's replacements have added multiply-adds, and how many."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tfnb.analysis import costs
from tfnb.analysis.inference import infer
from tfnb.core.graph import Graph
from tfnb.rewrite.pipeline.runner import Step

DILATED = "dilated convolution"


class Rise(NamedTuple):
    """The multiply-adds that replacing one kind of node has added.

    Attributes:
        kind: The nodes' op, or `DILATED`.
        nodes: How many of them have become costlier.
        multiply_adds: By how much, together.
    """

    kind: str
    nodes: int
    multiply_adds: int


def rises(steps: Iterable[Step]) -> list[Rise]:
    """Returns each cause of more multiply-adds, the largest first. Unknown costs are left out."""
    added = defaultdict[str, list[int]](list)
    for step in steps:
        if step.transform == "flatten_atrous_conv":
            old, new = _multiply_adds(step.before), _multiply_adds(step.after)
            for name, count in new.items():
                # The flat convolution has the name of the BatchToSpaceND behind the old one.
                was = name
                if name in step.before and step.before[name].op == "BatchToSpaceND":
                    was = step.before[name].sources[0]
                if was in old and count > old[was]:
                    added[DILATED].append(count - old[was])
        elif step.transform.startswith("replace_for_hexagon"):
            old, new = _multiply_adds(step.before), _multiply_adds(step.after)
            for name, count in new.items():
                was = _replaced(name, step.before)
                if was in old and count > old[was]:
                    added[step.before[was].op].append(count - old[was])
    found = (Rise(kind, len(counts), sum(counts)) for kind, counts in added.items())
    return sorted(found, key=lambda rise: -rise.multiply_adds)


def _multiply_adds(graph: Graph) -> dict[str, int]:
    """Returns the multiply-adds of each node for which they are known."""
    found = costs.per_run(graph, infer(graph).top).items()
    return {n.name: cost.multiply_adds for n, cost in found if cost.multiply_adds is not None}


def _replaced(name: str, before: Graph) -> str:
    """Returns the node that a new one stands for, which is the one that it is named under."""
    while name and name not in before:
        name = name.rpartition("/")[0]
    return name
