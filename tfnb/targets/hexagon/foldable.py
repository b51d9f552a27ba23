"""Finds the nodes that never have to reach the DSP, since they can be computed ahead of time."""

from tfnb.analysis.inference import infer
from tfnb.core import names, traits, walk
from tfnb.core.effects import acts, is_effectful
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.ops import registry
from tfnb.targets.hexagon.request import Request

_FROZEN, _FIXED = "the graph is frozen", "the inputs' shapes are fixed"


def foldable(graph: Graph, request: Request, needed: set[str]) -> dict[str, set[str]]:
    """Returns the needed nodes that depend only on constants, variables and fixed shapes.

    Each comes with what has to hold before `fold_constants` can compute it, as clauses.
    """
    inputs = {spec.name for spec in request.inputs}
    inferred = infer(graph, request.input_shapes).top
    computed = needed - inputs
    order = [n for n in walk.in_order(graph) if n.name in computed]
    found: dict[str, set[str]] = {}
    for node in order:
        sources = [names.node_of(tensor) for tensor in node.inputs]
        infos = inferred.outputs[node.name]
        if node.op in traits.VARIABLE_OPS:
            if not any(r.name in computed and acts(graph, r) for r in walk.consumers(graph)[node]):
                found[node.name] = {_FROZEN}
        elif all(name in found for name in sources):
            if _only_computes(graph, node):
                found[node.name] = set().union(*(found[name] for name in sources))
        elif infos and all(f.value is not None for f in infos) and _only_computes(graph, node):
            found[node.name] = {_FIXED}
    return found


def _only_computes(graph: Graph, node: Node) -> bool:
    """Returns whether tfnb can work out a node's outputs from its inputs alone."""
    if node.op in ("PlaceholderWithDefault", "ReadVariableOp", "ResourceGather"):
        return True
    if node.op in traits.INPUT_OPS | traits.CONTROL_FLOW_OPS or is_effectful(graph, node):
        return False
    definition = registry.find(node.op)
    return bool(definition and definition.kernel)
