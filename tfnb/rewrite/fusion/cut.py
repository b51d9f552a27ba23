"""The inputs and outputs of a fusion, as the user gives them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tfnb.core import names, ports
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted, listing


class CutError(TfnbError):
    """A fusion cannot be cut there.

    Attributes:
        side: `inputs` or `outputs`: which has to change.
        mend: The ends that would do instead, where they are known.
    """

    def __init__(self, message: str, side: str, mend: "Cut | None" = None) -> None:
        super().__init__(f"{message}; {mend.flags(side)} would mend it" if mend else message)
        self.side, self.mend = side, mend


@dataclass(frozen=True)
class Cut:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    absorb: bool = False

    def flags(self, side: str) -> str:
        parts = [f"--{s} {','.join(getattr(self, s))}" for s in ("inputs", "outputs") if s in side]
        return " ".join(parts + ["--absorb_outputs"] * (self.absorb and "outputs" in side))


def resolved(
    graph: Graph, inputs: str | Iterable[str], outputs: str | Iterable[str], absorb: bool
) -> Cut:
    ends = Cut(tuple(names.listed(inputs)), tuple(names.listed(outputs)), absorb)
    for side, tensors in (("inputs", ends.inputs), ("outputs", ends.outputs)):
        if not tensors:
            raise CutError(f"a fusion needs {side}: at least one tensor", side)
        for tensor in tensors:
            try:
                ports.find(graph, tensor)
            except TfnbError as error:
                raise CutError(str(error), side) from None
    twice, count = Counter(map(names.plain, ends.outputs)).most_common(1)[0]
    if count > 1:
        raise CutError(f"{twice!r} is among the outputs twice", "outputs")
    return ends


def absorbed_nodes(graph: Graph, ends: Cut) -> list[str]:
    """Returns the output nodes whose computation moves into the custom op.

    One of a node's several tensors can only be had that way, unless the node has a single input.
    """
    nodes = {names.node_of(tensor): ":" in tensor for tensor in ends.outputs}
    if ends.absorb:
        return list(nodes)
    stuck = [name for name in nodes if len(graph[name].inputs) != 1]
    moved = [n for n in stuck if nodes[n] and len(ports.output_ports(graph, graph[n]) or ()) > 1]
    movable = set(moved)
    if stuck := [name for name in stuck if name not in movable]:
        first = graph[stuck[0]]
        others = f", and so it is with {listing(stuck[1:])}" if stuck[1:] else ""
        raise CutError(
            f"an output node keeps its op and reads the custom op through its one input, but "
            f"{first.name!r} ({first.op}) has {counted(len(first.inputs), 'input')}{others}",
            "outputs",
            Cut(ends.inputs, ends.outputs, absorb=True),
        )
    return moved
