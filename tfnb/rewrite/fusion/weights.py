"""Finds the trained weights in a fusion's region, and the tensors that could carry them in."""

from tfnb.analysis.weights import weight_of
from tfnb.core import names, ports, traits, walk
from tfnb.core.effects import constant_nodes
from tfnb.rewrite.fusion.region import Region


def parameters(region: Region) -> dict[str, int]:
    """Returns the number of parameters in each weight that the region computes with."""
    graph = region.graph
    weights = (weight_of(graph, node) for node in graph if node.name in region.members)
    return {weight.name: weight.parameters for weight in weights if weight and weight.parameters}


def carriers(region: Region) -> list[str]:
    """Returns the tensors that keep the region's weights in the graph if the custom op reads them.

    Each is a weight as its layer reads it, so after any Identity or Dequantize. An eight-bit weight
    comes with the constants beside it, which hold its range. They are in the order of their use.
    """
    graph, before = region.graph, walk.producers(region.graph)
    after = walk.invert_edges(before)
    order = [node for node in walk.execution_order(before) if node.name in region.members]
    fixed = constant_nodes(graph).union(n.name for n in order if n.op in traits.VARIABLE_OPS)
    fixed.difference_update(map(names.node_of, region.ends.outputs))
    # A constant that waits for a part of the op, as in a loop, cannot come before the op.
    inner = walk.reachable((node for node in order if node.name not in fixed), after.__getitem__)
    free = {node.name for node in order if node not in inner}
    trained = free.intersection(parameters(region))
    for node in order:
        if node.name in free and not trained.isdisjoint(map(names.node_of, node.inputs)):
            trained.add(node.name)

    def is_eight_bit(tensor: str) -> bool:
        dtype = ports.dtype_of(graph, tensor)
        return bool(dtype and dtype.is_quantized)

    found: list[str] = []
    for tensors in (*(node.inputs for node in order if node in inner), region.results):
        constants = [names.plain(tensor) for tensor in tensors if names.node_of(tensor) in free]
        weights = [tensor for tensor in constants if names.node_of(tensor) in trained]
        found += constants if any(map(is_eight_bit, weights)) else weights
    given = set(map(names.plain, region.ends.inputs))
    return [tensor for tensor in dict.fromkeys(found) if tensor not in given]
