"""Finds the batch size at which the original graph runs."""

from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim
from tfnb.rewrite.batch.inputs import Inputs
from tfnb.rewrite.batch.probe import Trail

_MAX_SIZES_TRIED = 6


def baseline(graph: Graph, inputs: Inputs) -> Trail:
    """Returns the unmended walk at a batch size that the original takes.

    Where the inputs leave it open, that is 1 unless the graph is tied to another size. Where
    they state one that the nodes refuse, the walk's graph and inputs state the one that fits.
    """

    def walked(size: int) -> Trail:
        trail = Trail(graph, inputs, size, size)
        trail.walk()
        return trail

    first = walked(inputs.size or 1)
    if inputs.size:
        own = baseline(graph, inputs.stating(None)) if first.clashes else first
        if len(own.clashes) >= len(first.clashes):
            return first
        inputs = inputs.stating(own.base)
        shapes = {key[0]: {"shape": Shape(inputs.stated[key])} for key in inputs.batched}
        graph = graph.with_nodes(
            node.replace(attrs=shapes[node.name]) if node.name in shapes else node for node in graph
        )
        return walked(own.base)
    odd = walked(first.free_prime())
    if not odd.clashes:
        return walked(2) if first.clashes else first
    # A batch of 1 would broadcast against any other, so a larger one that fits too is the real one.
    tried = (walked(size) for size in _sizes_at_clashes(odd))
    fitting = [trail for trail in tried if len(trail.clashes) < len(odd.clashes)]
    return min([*fitting, first], key=lambda trail: len(trail.clashes))


def _sizes_at_clashes(trail: Trail) -> list[int]:
    """Returns the first few sizes above 1 that the clashing nodes' inputs have or hold."""
    found: list[Dim] = []
    for info in (info for inputs in trail.clashes.values() for info in inputs):
        is_sizes = info.rank == 1 and info.dtype and info.dtype.is_integer
        found += ((info.ints() if is_sizes else info.dims) or ())[:2]
    return [size for size in dict.fromkeys(found) if size and size > 1][:_MAX_SIZES_TRIED]
