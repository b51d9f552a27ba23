"""The dtype and shape of every tensor, which the DSP has to be told."""

import numpy as np

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.core import limits, names
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing
from tfnb.ops.state import DEAD
from tfnb.runtime.runner import Runner
from tfnb.targets.hexagon.request import Request

Tensors = dict[str, list[TensorSpec]]


def inferred_specs(graph: Graph, request: Request) -> Tensors:
    """Returns each node's outputs. Those whose shapes depend on data are left partly unknown."""
    inferred = infer(graph, request.input_shapes).top
    inferred.raise_clash()
    given = {spec.name: spec for spec in request.inputs}
    found = {}
    for name, infos in inferred.outputs.items():
        tensors = (names.join(name, port) for port in range(len(infos)))
        pairs = zip(tensors, infos, strict=True)
        found[name] = [given.get(t) or TensorSpec(t, f.dtype, Shape(f.dims)) for t, f in pairs]
    return found


def complete_specs(graph: Graph, request: Request, tensors: Tensors) -> Tensors:
    """Returns the specs with the shapes that inference left open filled in.

    They are learnt from a run on zeros, as TensorFlow learns everything.
    """
    specs = (spec for outputs in tensors.values() for spec in outputs)
    vague = [spec.name for spec in specs if spec.dtype is None or spec.shape.size is None]
    if not vague:
        return tensors
    try:
        fed = {(spec.name, 0): _zeros(spec) for spec in request.inputs}
        values = Runner(graph).run([names.split(tensor) for tensor in vague], fed)
        if dead := [t for t, value in zip(vague, values, strict=True) if value is DEAD]:
            raise TfnbError(f"{listing(dead)} is in a branch that was not taken")
    except TfnbError as error:
        cures = spelling.term("strip_unused_nodes"), spelling.function("prepare_for_hexagon")
        raise TfnbError(
            f"the shape of {listing(vague, limit=3)} can only be learnt by running the graph on "
            f"zeros, which failed: {error}\nIf the outputs do not need those nodes, "
            f"{' or '.join(dict.fromkeys(cures))} removes them."
        ) from None
    shapes = {tensor: Shape(value.shape) for tensor, value in zip(vague, values, strict=True)}
    return {
        name: [TensorSpec(s.name, s.dtype, shapes.get(s.name, s.shape)) for s in outputs]
        for name, outputs in tensors.items()
    }


def _zeros(spec: TensorSpec) -> object:
    assert spec.dtype
    if (spec.shape.size or 0) * spec.dtype.numpy.itemsize > limits.TENSOR_BYTES.value:
        raise limits.TENSOR_BYTES.error(f"an input of shape {spec.shape}")
    dims = [dim or 0 for dim in spec.shape.dims or ()]
    return np.full(dims, b"" if spec.dtype == "string" else 0, spec.dtype.numpy)
