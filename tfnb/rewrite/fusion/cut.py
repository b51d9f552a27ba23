"""The inputs and outputs of a fusion, as the user gives them."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tfnb import spelling
from tfnb.core import names, ports
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted, listing
from tfnb.model.resolver import Names, Resolver


class CutError(TfnbError):
    """A fusion cannot be cut there.

    Attributes:
        side: `inputs` or `outputs`: which has to change.
        mend: The ends that would do instead, where they are known.
    """

    def __init__(self, message: str, side: str, mend: "Cut | None" = None) -> None:
        super().__init__(f"{message}; {mend.as_arguments(side)} would mend it" if mend else message)
        self.side, self.mend = side, mend


@dataclass(frozen=True)
class Cut:
    """The tensors at which a fusion begins and ends, and whether it absorbs its output nodes."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    absorb: bool = False

    def as_arguments(self, side: str) -> str:
        """Spells one side of the cut, or both, as the user would give them."""
        values: dict[str, object] = {
            name: ",".join(getattr(self, name)) for name in ("inputs", "outputs") if name in side
        }
        if self.absorb and "outputs" in side:
            values["absorb_outputs"] = True
        return spelling.arguments(**values)


class MissingEndError(CutError, KeyError):
    """An end of the cut is not in the graph."""


def resolve_cut(graph: Graph, inputs: Names, outputs: Names, absorb: bool) -> Cut:
    """Returns the cut that the user's names describe."""
    resolver, side = Resolver(graph), "inputs"
    try:
        fed = resolver.inputs(inputs)
        side = "outputs"
        ends = Cut(tuple(fed), tuple(resolver.outputs(outputs)), absorb)
    except TfnbError as error:
        kind = MissingEndError if isinstance(error, KeyError) else CutError
        raise kind(str(error), side) from None
    if not ends.inputs:
        raise CutError("a fusion needs inputs: at least one tensor", "inputs")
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


def rewired_nodes(ends: Cut, absorbed: Iterable[str]) -> dict[str, None]:
    """Returns the output nodes that keep their op, and read the custom op."""
    moved = set(absorbed)
    return {name: None for name in map(names.node_of, ends.outputs) if name not in moved}


def results_of(graph: Graph, ends: Cut, absorbed: Collection[str]) -> list[str]:
    """Returns the tensors that the custom op has to give.

    Several tensors of one node that keeps its op take a single result.
    """
    results: dict[str, str] = {}
    for tensor in ends.outputs:
        node = graph[names.node_of(tensor)]
        if node.name in absorbed:
            results[names.plain(tensor)] = names.plain(tensor)
        else:
            results[node.name] = names.plain(node.inputs[0])
    return list(results.values())
