"""Finds the loops and branches in which a tensor has no one shape, as XLA needs."""

from collections.abc import Iterator, Sequence

from tfnb.analysis.inference import Inference
from tfnb.core import bodies, names, traits, walk
from tfnb.core.shape import Shape
from tfnb.ops.dims import OpError
from tfnb.ops.tensor_info import TensorInfo
from tfnb.targets.survey import Site

_ONE_RANK = "reshape them to one rank"
_ONE_SHAPE = "start it at its full size, and write into it"


def changing_shapes(site: Site, inference: Inference) -> Iterator[tuple[str, str]]:
    """Yields a reason and a cure for a loop variable that grows, or a result of two ranks."""
    node = site.node
    if node.op in traits.MERGE_OPS:
        yield from _of_merge(site)
    elif parts := bodies.parts(node):
        passed = [site.inferred[tensor] for tensor in bodies.passed(node)]
        try:
            results = {label: inference(ref, passed) for label, ref in parts.items()}
        except OpError:
            return  # The node inside that has the wrong inputs gets the blocker.
        if node.op in traits.BRANCH_OPS:
            for alternatives in zip(*results.values(), strict=False):
                yield from _of_alternatives(alternatives)
            return
        for before, after in zip(passed, results.get("body", ()), strict=False):
            start = before.fully_defined_dims
            if start is not None and not Shape(after.dims).admits(start):
                change = f"from {Shape(before.dims)} to {Shape(after.dims)}"
                yield f"a variable of the loop changes its shape, {change}", _ONE_SHAPE


def _of_merge(site: Site) -> Iterator[tuple[str, str]]:
    """Yields a reason and a cure if the Merge of a TF1 loop or branch has no one shape."""
    graph = site.inferred.graph
    sources = [graph[names.node_of(tensor)] for tensor in site.node.inputs]
    back_edges = [source for source in sources if source.op in traits.BACK_EDGE_OPS]
    if not back_edges:
        yield from _of_alternatives(site.inputs)
    # Here an open dimension may be one that inference has lost, so only a concatenation counts.
    elif site.outputs[0].fully_defined_dims is None and site.inputs[0].size is not None:
        step, _ = walk.source(graph, back_edges[0].inputs[0])
        if step and step.op in ("Concat", "ConcatV2") and _reads(site, step.inputs):
            yield f"a variable of the loop grows at {step.name!r}", _ONE_SHAPE


def _reads(merge: Site, tensors: Sequence[str]) -> bool:
    """Returns whether one of some tensors is the loop variable that a Merge carries."""
    sources = (walk.source(merge.inferred.graph, tensor)[0] for tensor in tensors)
    return any(s and s.op in traits.SWITCH_OPS and s.inputs[0] == merge.node.name for s in sources)


def _of_alternatives(results: Sequence[TensorInfo]) -> Iterator[tuple[str, str]]:
    shapes = {len(info.dims): Shape(info.dims) for info in results if info.dims is not None}
    if len(shapes) > 1:
        listed = " and ".join(map(str, shapes.values()))
        yield f"its branches give results of different ranks, {listed}", _ONE_RANK
