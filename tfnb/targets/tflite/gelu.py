"""Recognises the two ways of writing a GELU that the converter turns into its builtin.

They are `(x * 0.5) * (erf(x / √2) + 1)` and `(x * 0.5) * erfc(-x / √2)`, with the factors in that
order.
"""

import math
from collections.abc import Collection

from tfnb.core import traits, walk
from tfnb.core.node import Node
from tfnb.targets.survey import Site


def is_gelu(site: Site) -> bool:
    """Returns whether a node is the Erf or the Erfc of such a GELU."""
    node, graph = site.node, site.inferred.graph
    if node.op not in ("Erf", "Erfc") or site.outputs[0].dtype != "float32":
        return False
    scaled = walk.source(graph, node.inputs[0])[0]
    x = _operand(site, scaled, ["Mul"], 0.5**0.5) or _operand(site, scaled, ["RealDiv"], 2**0.5)
    if node.op == "Erfc":
        x = walk.source(graph, x.inputs[0])[0] if x and x.op == "Neg" else None
        factors = [node]
    else:
        factors = [n for n in site.readers(node) if _operand(site, n, traits.ADD_OPS, 1) is node]
    products = (
        n
        for f in factors
        for n in site.readers(f)
        if n.op == "Mul" and walk.source(graph, n.inputs[-1])[0] is f
    )
    halves = (walk.source(graph, product.inputs[0])[0] for product in products)
    return x is not None and any(_operand(site, half, ["Mul"], 0.5) is x for half in halves)


def _operand(site: Site, step: Node | None, ops: Collection[str], number: float) -> Node | None:
    """Returns the other input of a node that has one of some ops, and a number as an input."""
    if step is None or step.op not in ops or len(step.inputs) != 2:
        return None
    for at in (1, 0) if step.op in traits.COMMUTATIVE_OPS else (1,):
        value = site.inferred[step.inputs[at]].value
        if (
            value is not None
            and value.size == 1
            and math.isclose(value.item(), number, rel_tol=1e-6)
        ):
            return walk.source(site.inferred.graph, step.inputs[1 - at])[0]
    return None
