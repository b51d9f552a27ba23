"""Gives each region its custom node, and the dtypes and shapes at its ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

from tfnb.analysis.inference import infer
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import counted
from tfnb.ops.dims import common_shape
from tfnb.rewrite.fusion import assemble
from tfnb.rewrite.fusion.custom_node import DefinitionError, NodeMaker
from tfnb.rewrite.fusion.part import Part
from tfnb.rewrite.fusion.region import Region
from tfnb.rewrite.fusion.shapes import ShapeRecorder, Tensors


@dataclass(frozen=True, eq=False)
class Site:
    """One place where the custom op is put.

    Attributes:
        node: The custom op's node.
        inputs: The tensors that it reads, with their dtypes and shapes.
        outputs: The tensors of the original graph that it gives.
        removed: The names of the nodes that it replaces, in file order.
        function: The function of the loop or branch that it is in, or None.
    """

    node: Node
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    removed: tuple[str, ...]
    function: str | None
    _region: Region = field(repr=False)

    def __repr__(self) -> str:
        return f"<Copy {self.node.name} at {self.outputs[0].name}>"


def make_sites(
    model: Graph,
    regions: Sequence[Region],
    maker: NodeMaker,
    dtypes: Sequence[DType] | None,
    keep_shapes: bool,
) -> tuple[list[Site], Part]:
    """Returns a site for each region, and the part that computes them all."""
    if dtypes is not None and len(dtypes) != len(regions[0].results):
        raise DefinitionError(f"output_dtypes must list {counted(len(regions[0].results), 'type')}")
    inference, grouped = infer(model), assemble.by_level(regions)
    known = {level: Tensors(level, inference) for level in grouped}
    leaving = {level: assemble.leaving(inside) for level, inside in grouped.items()}
    inputs = [tuple(map(known[region.level].spec, region.ends.inputs)) for region in regions]
    part = Part(regions[0], list(map(_common, zip(*inputs, strict=True))), len(regions) > 1)
    recorder, sites = ShapeRecorder(part), []
    for region, read in zip(regions, inputs, strict=True):
        level, tensors = region.level, known[region.level]
        outputs = tuple(map(tensors.spec, region.results))
        infos = [tensors.inferred[spec.name] for spec in read]
        node = maker.node(
            region,
            dtypes or [spec.dtype or DType("float32") for spec in outputs],
            recorder.attrs(infos, outputs) if keep_shapes else {},
        )
        # A constant that several copies share is listed with the first of them.
        removed = tuple(n.name for n in region.nodes if n.name in leaving[level])
        leaving[level].difference_update(removed)
        function = level.function.name if level.function else None
        sites.append(Site(node, read, outputs, removed, function, region))
    return sites, part


def _common(specs: Sequence[TensorSpec]) -> TensorSpec:
    """Returns the first of some tensors, with only the dimensions that they all have."""
    dims = reduce(common_shape, (spec.shape.dims for spec in specs))
    return TensorSpec(specs[0].name, specs[0].dtype, Shape(dims))
