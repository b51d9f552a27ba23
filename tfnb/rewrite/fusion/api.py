"""`fuse` and `plan_fusion`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tfnb import spelling
from tfnb.core import coerce, garbage_collection
from tfnb.core.dtypes import DTypeLike
from tfnb.core.graph import Graph
from tfnb.errors import warn
from tfnb.model.choose import model_for, usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import Names
from tfnb.rewrite.freeze import with_constant_weights
from tfnb.rewrite.fusion import locate
from tfnb.rewrite.fusion.between import Between
from tfnb.rewrite.fusion.copies import Copies
from tfnb.rewrite.fusion.custom_node import DEFAULT_OP, NodeMaker
from tfnb.rewrite.fusion.cut import Cut, CutError
from tfnb.rewrite.fusion.levels import Level, levels_of
from tfnb.rewrite.fusion.plan import FusionPlan
from tfnb.rewrite.fusion.region import Region
from tfnb.rewrite.fusion.sites import make_sites
from tfnb.rewrite.fusion.weights import Structure
from tfnb.rewrite.validate import require_sound


def plan_fusion(
    model: Model,
    inputs: Names = (),
    outputs: Names = (),
    op_definition: str = "",
    *,
    scope: str | None = None,
    absorb_outputs: bool = False,
    keep_weights: bool = False,
    keep_shapes: bool = False,
    all: bool = False,
    output_dtypes: DTypeLike | Iterable[DTypeLike] | None = None,
    output_quantized: bool = False,
    op_name: str | None = None,
    op_type: str = DEFAULT_OP,
) -> FusionPlan:
    """Works out what `fuse` would do, without doing it.

    The arguments are those of `fuse`.

    Returns:
        A `FusionPlan`, which can be looked at, tested and applied.

    Raises:
        TfnbError: `fuse` would raise it.

    Example:
        >>> import tfnb
        >>> tfnb.plan_fusion("digits", "pool", "probabilities")
        <FusionPlan of 6 nodes into CustomTfLiteOp>
    """
    if scope is not None and (inputs or outputs):
        both = " and ".join(map(spelling.parameter, ("inputs", "outputs")))
        raise CutError(f"{spelling.parameter('scope')} takes the place of {both}", "scope")
    graph = model_for(load(model), inputs, outputs)
    graph = with_constant_weights(usual_model(graph) if all or scope is not None else graph)
    require_sound(graph)
    with garbage_collection.paused():
        levels = levels_of(graph)
        if scope is None:
            level, ends = locate.cut_at(levels, inputs, outputs, absorb_outputs)
        else:
            level, ends = locate.cut_around(levels, scope)
            ends = ends if keep_weights or all else locate.with_passed_in(level, ends)
        given, structure = _region(level, ends, keep_weights or all)
        copies = Copies(levels, structure) if all and structure else None
        regions = copies.regions if copies else [given]
        freed = set() if all else given.removed.difference(given.absorbed)
        taken = {node.name for other in levels for node in other.graph} - freed
        maker = NodeMaker(op_name, op_type, op_definition, bool(output_quantized), taken)
        dtypes = None if output_dtypes is None else coerce.dtypes(output_dtypes)
        sites, part = make_sites(graph, regions, maker, dtypes, keep_shapes or all)
        return FusionPlan(graph, ends, given, sites, part, copies.skipped if copies else None)


def _region(level: Level, ends: Cut, keep_weights: bool) -> tuple[Region, Structure | None]:
    """Returns the region between some ends and, if its weights become inputs, its structure."""
    structure = None
    if keep_weights:
        between = Between(level, ends, takes_stored=True)
        structure = Structure(level, ends, between.members, between.results)
        ends = replace(ends, inputs=(*ends.inputs, *structure.carriers()))
    return Region(level, ends, Between(level, ends).members), structure


def fuse(
    model: Model,
    inputs: Names = (),
    outputs: Names = (),
    op_definition: str = "",
    *,
    scope: str | None = None,
    absorb_outputs: bool = False,
    keep_weights: bool = False,
    keep_shapes: bool = False,
    all: bool = False,
    output_dtypes: DTypeLike | Iterable[DTypeLike] | None = None,
    output_quantized: bool = False,
    op_name: str | None = None,
    op_type: str = DEFAULT_OP,
) -> Graph:
    """Replaces the nodes between some inputs and outputs with one custom op.

    A cut that would break the graph is an error, which says what ends would mend it.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        inputs: The tensors that the custom op reads, in order.
        outputs: Nodes or tensors. Each node keeps its op and reads one output of the custom op.
        op_definition: A NodeDef in text format, merged over the new node.
        scope: In place of `inputs` and `outputs`, a name scope whose nodes are all to be fused.
        absorb_outputs: Moves the output nodes' work into the op, and leaves an Identity for each.
        keep_weights: Makes the region's weights further inputs of the op. Otherwise they leave the
            graph with the region, and a warning names them.
        keep_shapes: Records the op's output shapes, so that those after it stay known.
        all: Also fuses every other region with the same structure, in loops and branches too.
            It implies `keep_weights` and `keep_shapes`. Constants that differ between the copies
            become inputs, and a warning gives the reason for each region that is skipped.
        output_dtypes: In place of the inferred ones.
        output_quantized: Sets the attribute `_output_quantized`.
        op_name: The new node's name; by default `fused`. Copies get `fused_1` and so on.
        op_type: Its op.

    Returns:
        The graph with the custom op in it.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, the cut would break the graph,
            or the definition is wrong.

    Example:
        >>> import tfnb
        >>> graph = tfnb.parse("y = Identity(Neg(Relu(Placeholder(dtype=float32, name='x'))))")
        >>> tfnb.fuse(graph, "x", "y", 'op: "NegRelu"').nodes[1:]
        (<Node fused = NegRelu(x)>, <Node y = Identity(fused)>)
    """
    plan = plan_fusion(
        model,
        inputs,
        outputs,
        op_definition,
        scope=scope,
        absorb_outputs=absorb_outputs,
        keep_weights=keep_weights,
        keep_shapes=keep_shapes,
        all=all,
        output_dtypes=output_dtypes,
        output_quantized=output_quantized,
        op_name=op_name,
        op_type=op_type,
    )
    fused = plan.apply()
    for note in plan._warnings:
        warn(note)
    return fused
